"""What every kind of PyTorch network has in common."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from alphazero.nn.kinds import KINDS
from alphazero.nn.model import Architecture, Model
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

    def outputs(self, planes: Tensor) -> dict[str, Tensor]:
        """Return every output by name: `logits` `[B, H * W]`, `scores` `[B]`, and those of any further heads."""
        return dict(self(planes)._asdict())

    def own_losses(self, outputs: Mapping[str, Tensor], batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Return the scalar terms that the network itself adds to the loss. Only a user's module has any."""
        return {}

    def fused_gradients(self, planes: Tensor, policy: Tensor, values: Tensor, value_weight: float) -> Tensor | None:
        """Set each `grad` to that of `policy_loss + value_weight * value_loss`, and return the two mean losses.

        The targets are `policy` `[B, H * W]` and `values` `[B]`. With no faster way than autograd, return None.
        """
        return None

    def outputs_and_terms(self, planes: Tensor, policy: Tensor, values: Tensor) -> tuple[Outputs, dict[str, Tensor]]:
        """Return the outputs, and any terms that the network adds to the loss."""
        return self(planes), {}

    def rehearse(self, size: int) -> None:
        """Raise now what would go wrong in learning or playing on a size of board."""

    def unwrapped(self) -> nn.Module:
        """Return the module for a user, whose planes may be floats."""
        self.register_forward_pre_hook(_as_bytes)
        return self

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


def network_of(model: Model) -> Network:
    """Return a model's network, in evaluation mode."""
    with torch.random.fork_rng([]):
        network = new_network(model.architecture)
    network.load_arrays(model.weights)
    return network.eval()


def _as_bytes(_: nn.Module, inputs: tuple[Tensor, ...]) -> Tensor:
    return inputs[0].to(torch.uint8).contiguous()


def use_cores(architecture: Architecture, cores: int) -> None:
    """Let this process learn on `cores` cores."""
    Network.threads = cores
    # Idle OpenMP threads spin, and would take the cores of a network's own threads.
    torch.set_num_threads(1 if KINDS[architecture.kind].compile_kernels else cores)
