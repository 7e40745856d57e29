"""A network's weights in one tensor, so that one operation copies, averages or steps them all."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

_ALIGNMENT = 64


class FlatTensors:
    """Moves tensors into one, `data`, and leaves views of it in their place. Each group is contiguous."""

    def __init__(self, groups: Sequence[Sequence[Tensor]]) -> None:
        self.tensors = [tensor for group in groups for tensor in group]
        self.spans: list[slice] = []
        """The slice of `data` that each group takes."""

        self._starts, end = [], 0
        for group in groups:
            first = end = -(-end // _ALIGNMENT) * _ALIGNMENT
            for tensor in group:
                self._starts.append(end)
                end += tensor.numel()
            self.spans.append(slice(first, end))
        self.data = self.tensors[0].new_zeros(end)
        for tensor, view in zip(self.tensors, self.views(self.data), strict=True):
            tensor.data = view.copy_(tensor.detach())

    def views(self, flat: Tensor) -> list[Tensor]:
        """Cut a tensor like `data` into ones with the shapes and the memory layouts of `tensors`."""
        return [
            torch.as_strided(flat, tensor.shape, tensor.stride(), start)
            for tensor, start in zip(self.tensors, self._starts, strict=True)
        ]


def float_buffers(network: nn.Module) -> list[Tensor]:
    """Return the tensors that are stored but not learned, such as BatchNorm's statistics."""
    stored = network.state_dict().keys()
    return [buffer for name, buffer in network.named_buffers() if name in stored and buffer.is_floating_point()]
