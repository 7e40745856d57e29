"""What every kind of PyTorch network has in common."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from alphazero.nn.kinds import KINDS
from alphazero.nn.model import Architecture
from alphazero.system.storage import Arrays


class Outputs(NamedTuple):
    """What a network puts out, for the side to move."""

    logits: Tensor  # [B, H * W]
    scores: Tensor  # [B]: the value is their tanh


class Network(nn.Module):
    """Planes `[B, C, H, W]` of any size in, `Outputs` out.

    A new one answers zero. A random opinion would be the same in every game, and if it happened to favour blocking,
    both sides would learn nothing else.
    """

    threads = 1
    """The cores among which a network with kernels of its own shares a batch."""

    def fused_gradients(
        self, planes: Tensor, moves: Tensor, policy: Tensor, values: Tensor, value_weight: float
    ) -> Tensor | None:
        """Set each `grad` to that of `policy_loss + value_weight * value_loss`, and return the two mean losses.

        `policy` `[B, K]` is the target on `moves` `[B, K]`. A network with no faster way than autograd returns None.
        """
        return None

    def arrays(self) -> Arrays:
        """Return a copy of the weights."""
        return {name: tensor.cpu().numpy().copy() for name, tensor in self.state_dict().items()}

    def load_arrays(self, arrays: Arrays) -> None:
        """Copy weights in place, which keeps CUDA graphs valid."""
        self.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})


def new_network(architecture: Architecture) -> Network:
    """Return a network with random weights."""
    network: Network = KINDS[architecture.kind].build(architecture)
    return network


def use_cores(architecture: Architecture, cores: int) -> None:
    """Let this process learn on `cores` cores."""
    Network.threads = cores
    # Idle OpenMP threads spin, and would take the cores of a network's own threads.
    torch.set_num_threads(1 if KINDS[architecture.kind].compile_kernels else cores)
