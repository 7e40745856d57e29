"""The convolutional residual network. `graph.py` builds the same function for ONNX Runtime."""

from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from alphazero.nn.architecture import Architecture
from alphazero.nn.module import Network
from alphazero.nn.snapshot import NORM_EPSILON, Snapshot
from alphazero.system.storage import Arrays
from gomoku.features import PLANES


class ConvolutionalNetwork(Network):
    """Convolutions and global pooling only, so that it takes any size of board."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        width, norm = architecture.channels, architecture.batch_norm
        # Threat planes already describe a point's surroundings.
        self.stem = _Conv(PLANES[architecture.features], width, 3 if architecture.features == "raw" else 1, norm)
        self.blocks = nn.Sequential(*(_Block(architecture) for _ in range(architecture.blocks)))
        self.pooling_layer = _Conv(width, width, 1, norm)
        self.summary = nn.Linear(2 * width, 2 * width)
        self.value_head = nn.Linear(2 * width, 1)
        self.context = nn.Linear(2 * width, width)
        self.point_layer = _Conv(width, width, 1, norm)
        self.policy_head = _Conv(width, 1, 1, norm=False)
        for output in (self.value_head, self.policy_head):
            nn.init.zeros_(output.weight)
        nn.init.zeros_(self.value_head.bias)
        self.add_further_heads(point_inputs=width, board_inputs=2 * width)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def outputs(self, planes: Tensor) -> dict[str, Tensor]:
        planes = planes.contiguous(memory_format=torch.channels_last).to(self.stem.weight.dtype)
        trunk = self.blocks(self.stem.with_relu(planes))
        to_pool = self.pooling_layer.with_relu(trunk)
        summary = self.summary(torch.cat([to_pool.mean((2, 3)), to_pool.amax((2, 3))], 1)).relu_()
        features = (self.point_layer(trunk) + self.context(summary)[:, :, None, None]).relu_()
        outputs = {"logits": self.policy_head(features).flatten(1), "scores": self.value_head(summary).squeeze(1)}
        for name in self.architecture.point_heads:
            outputs[name] = self.head(name)(features.permute(0, 2, 3, 1)).flatten(1)
        for name in self.architecture.board_heads:
            outputs[name] = self.head(name)(summary).squeeze(1)
        return {name: output.float() for name, output in outputs.items()}


def grown_weights(parent: Snapshot, architecture: Architecture, fresh: Arrays) -> Arrays:
    """Return a parent's weights for a network that differs from it only in its further heads. New heads are `fresh`."""
    return fresh | parent.keeping_heads(architecture.point_heads, architecture.board_heads).weights


def multiply_adds(model: Snapshot, planes: NDArray[np.uint8]) -> float:
    """Return the multiply-adds of the convolutions, for one position."""
    return float(planes[0, 0].size * sum(array.size for array in model.weights.values() if array.ndim == 4))


class _Conv(nn.Conv2d):
    def __init__(self, inputs: int, outputs: int, size: int, norm: bool, gain: float = 1.0) -> None:
        super().__init__(inputs, outputs, size, padding=size // 2)
        self.norm = nn.BatchNorm2d(outputs, NORM_EPSILON) if norm else nn.Identity()
        nn.init.kaiming_normal_(self.weight, nonlinearity="relu")
        with torch.no_grad():
            (self.norm.weight if isinstance(self.norm, nn.BatchNorm2d) else self.weight).mul_(gain)

    def forward(self, input: Tensor) -> Tensor:
        output: Tensor = self.norm(super().forward(input))
        return output

    def with_relu(self, input: Tensor, skip: Tensor | None = None) -> Tensor:
        """Return `relu(self(input) + skip)`. In play on a GPU that is one call of cuDNN, and one pass over memory."""
        plain = isinstance(self.norm, nn.Identity) and not (self._forward_hooks or self._forward_pre_hooks)
        if plain and not torch.is_grad_enabled() and cudnn_can_fuse(input):
            geometry = self.stride, cast(tuple[int, int], self.padding), self.dilation, self.groups
            if skip is None:
                return torch.cudnn_convolution_relu(input, self.weight, self.bias, *geometry)
            return torch.cudnn_convolution_add_relu(input, self.weight, skip, 1, self.bias, *geometry)
        output: Tensor = self(input)
        return (output if skip is None else output.add_(skip)).relu_()


def cudnn_can_fuse(input: Tensor) -> bool:
    """Whether cuDNN's fused calls take this input. They ignore autocast, and ROCm has others."""
    usable = torch.backends.cudnn.is_acceptable(input) and not torch.version.hip
    return bool(usable and input.dtype == torch.float16 and not torch.is_autocast_enabled("cuda"))


class _Block(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        width, norm = architecture.channels, architecture.batch_norm
        self.first = _Conv(width, width, 3, norm)
        # Each block starts near the identity, so that any depth trains without normalisation.
        self.second = _Conv(width, width, 3, norm, gain=0.5 / architecture.blocks)
        self.squeeze = nn.Linear(width, width // 4) if architecture.squeeze else None
        self.excite = nn.Linear(width // 4, width) if architecture.squeeze else None

    def forward(self, trunk: Tensor) -> Tensor:
        hidden = self.first.with_relu(trunk)
        if not (self.squeeze and self.excite):
            return self.second.with_relu(hidden, skip=trunk)
        change: Tensor = self.second(hidden)
        gates: Tensor = self.excite(self.squeeze(change.mean((2, 3))).relu_()).sigmoid()
        return (change * gates[:, :, None, None]).add_(trunk).relu_()
