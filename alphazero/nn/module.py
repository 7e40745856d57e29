"""What every kind of PyTorch network has in common."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from alphazero.nn.architecture import Architecture
from alphazero.nn.kinds import KINDS
from alphazero.nn.snapshot import Snapshot
from alphazero.system.storage import Arrays
from gomoku.errors import require


class Outputs(NamedTuple):
    """The two outputs that play needs, as the side to move sees them."""

    logits: Tensor  # [B, H * W]
    scores: Tensor  # [B]: the value is their tanh


class Network(nn.Module):
    """A network that takes planes `[B, C, H, W]`, of bytes or floats, for any size of board.

    The heads of a new network start at zero. Random heads would have the same bias in every game, and if that happened
    to favour blocking, both sides would learn nothing else.
    """

    threads = 1
    """The number of threads among which a network with kernels of its own divides a batch."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture

    def outputs(self, planes: Tensor) -> dict[str, Tensor]:
        """Return every output by name: `logits` `[B, H * W]`, `scores` `[B]`, and those of any further heads."""
        raise NotImplementedError

    def forward(self, planes: Tensor) -> Outputs:
        outputs = self.outputs(planes)
        return Outputs(outputs["logits"], outputs["scores"])

    def rate_factor(self, name: str) -> float:
        """Return the share of the learning rate that AdamW gives the weight of that name."""
        return 1.0

    def own_losses(self, outputs: Mapping[str, Tensor], batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Return the scalar terms that the network itself adds to the loss. Only a user's module has any."""
        return {}

    def add_further_heads(self, point_inputs: int, board_inputs: int) -> None:
        """Add a linear layer `NAME_head`, with one output, for each of the architecture's further heads."""
        for name in self.architecture.further_heads:
            head = nn.Linear(point_inputs if name in self.architecture.point_heads else board_inputs, 1)
            for weight in head.parameters():
                nn.init.zeros_(weight)
            self.add_module(f"{name}_head", head)

    def head(self, name: str) -> nn.Module:
        """Return the layer of a head."""
        return self.get_submodule(f"{name}_head")

    def unwrapped(self) -> nn.Module:
        """Return the module that a user gets from `Model.module`."""
        return self

    def arrays(self) -> Arrays:
        """Return a copy of the weights."""
        return {name: tensor.cpu().numpy().copy() for name, tensor in self.state_dict().items()}

    def load_arrays(self, arrays: Arrays) -> None:
        """Copy weights in place, which keeps CUDA graphs valid."""
        own = {name: tensor.shape for name, tensor in self.state_dict().items()}
        fits = own == {name: array.shape for name, array in arrays.items()}
        require(fits, "the model's weights do not fit its architecture")
        self.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})


def new_network(architecture: Architecture) -> Network:
    """Return a network with random weights."""
    network: Network = KINDS[architecture.kind].build(architecture)
    return network


def network_of(model: Snapshot) -> Network:
    """Return a model's network, in evaluation mode."""
    with torch.random.fork_rng([]):
        network = new_network(model.architecture)
    network.load_arrays(model.weights)
    return network.eval()


def use_cores(architecture: Architecture, cores: int) -> None:
    """Let this process learn on `cores` cores."""
    Network.threads = cores
    # Idle OpenMP threads spin, and would take the cores of a network's own threads.
    torch.set_num_threads(1 if KINDS[architecture.kind].compile_kernels else cores)
