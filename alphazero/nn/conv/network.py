"""The convolutional residual network. `graph.py` builds the same function for ONNX."""

import torch
from torch import Tensor, nn

from alphazero.nn.model import NORM_EPSILON, Architecture
from alphazero.nn.module import Network, Outputs
from gomoku.features import PLANES


class ConvolutionalNetwork(Network):
    """Convolutions and global pooling only, so that it takes any size of board."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        width, norm = architecture.channels, architecture.batch_norm
        # Threat planes already describe a point's surroundings.
        self.stem = _Conv(PLANES[architecture.features], width, 3 if architecture.features == "raw" else 1, norm)
        self.blocks = nn.Sequential(*(_Block(architecture) for _ in range(architecture.blocks)))
        self.survey = _Conv(width, width, 1, norm)
        self.summary = nn.Linear(2 * width, 2 * width)
        self.value = nn.Linear(2 * width, 1)
        self.context = nn.Linear(2 * width, width)
        self.head = _Conv(width, width, 1, norm)
        self.policy = _Conv(width, 1, 1, norm=False)
        for output in (self.value, self.policy):
            nn.init.zeros_(output.weight)
        nn.init.zeros_(self.value.bias)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, planes: Tensor) -> Outputs:
        planes = planes.contiguous(memory_format=torch.channels_last).to(self.stem.weight.dtype)
        trunk = self.blocks(self.stem(planes).relu_())
        survey = self.survey(trunk).relu_()
        summary = self.summary(torch.cat([survey.mean((2, 3)), survey.amax((2, 3))], 1)).relu_()
        head = (self.head(trunk) + self.context(summary)[:, :, None, None]).relu_()
        return Outputs(self.policy(head).flatten(1).float(), self.value(summary).squeeze(1).float())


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
        change: Tensor = self.second(self.first(trunk).relu_())
        if self.squeeze and self.excite:
            change = change * self.excite(self.squeeze(change.mean((2, 3))).relu_()).sigmoid()[:, :, None, None]
        return change.add_(trunk).relu_()
