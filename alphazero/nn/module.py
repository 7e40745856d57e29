"""What both kinds of PyTorch network have in common."""

import torch
from torch import nn

from alphazero.storage import Arrays


class Network(nn.Module):
    """Planes `[B, C, H, W]` of any size in; logits `[B, H * W]` out, and scores `[B]` whose tanh is the value.

    A new one answers zero. A random opinion would be the same in every game, and if it happened to favour blocking,
    both sides would learn nothing else.
    """

    def arrays(self) -> Arrays:
        """Return a copy of the weights."""
        return {name: tensor.cpu().numpy().copy() for name, tensor in self.state_dict().items()}

    def load_arrays(self, arrays: Arrays) -> None:
        """Copy weights in place, which keeps CUDA graphs valid."""
        self.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
