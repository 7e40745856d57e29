"""The line network in PyTorch: its definition, the form that a GPU runs, and the source of its ONNX file.

To try another layer, edit this file and nothing else. The CPU kernels notice that the code has changed and stand
aside, so this module then learns and plays on a CPU too (see `cpu/guard.py`).

Activations are `[cell, B, C]`. Every shape follows from that of the planes, and no value is read back to the host, so
a CUDA graph can capture both the forward and the backward pass.
"""

import math

import torch
from torch import Tensor, nn

from alphazero.nn.architecture import Architecture
from alphazero.nn.lines.gates import KINDS, PATTERN_RATE, as_patterns, gates_for
from alphazero.nn.lines.layout import FAR_LOGIT, POINT_WEIGHT
from alphazero.nn.lines.windows import Windows, find_windows
from alphazero.nn.module import Network
from gomoku.features import PLANES


class LineNetwork(Network):
    """A stem, residual blocks that pass messages along the windows, global pooling, and the heads."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        width = architecture.channels
        self.stem = _linear(PLANES[architecture.features] + len(KINDS), width, gain=2, bias=False)
        self.blocks = nn.ModuleList(Block(architecture) for _ in range(architecture.blocks))
        self.pooling_layer = _linear(width, width, gain=2)
        self.summary = _linear(2 * width, 2 * width, gain=1 / 3)
        self.context = _linear(2 * width, width, gain=1 / 3)
        self.point_layer = _linear(width, width, gain=2, bias=False)
        self.policy_head = _linear(width, 1, gain=0, bias=False)
        self.value_head = _linear(2 * width, 1, gain=0, bias=False)
        self.add_further_heads(point_inputs=width, board_inputs=2 * width)

    def rate_factor(self, name: str) -> float:
        return PATTERN_RATE if self.architecture.patterns and name.endswith(".gates") else 1.0

    def outputs(self, planes: Tensor) -> dict[str, Tensor]:
        windows = find_windows(planes, self.architecture, _activation_type(self.stem.weight))
        trunk = self.stem(windows.inputs).relu()
        for block in self.blocks:
            trunk = block(trunk, windows)

        to_pool = (self.pooling_layer(trunk) * windows.is_point).relu()
        total = POINT_WEIGHT * to_pool.sum(0, dtype=torch.promote_types(trunk.dtype, torch.float32))
        summary = self.summary(torch.cat([total.to(trunk.dtype), to_pool.amax(0)], 1)).relu()  # [B, 2 * C]
        features = (self.point_layer(trunk) + self.context(summary)).relu()

        outputs = {
            "logits": windows.on_board(self.policy_head(features), elsewhere=FAR_LOGIT),
            "scores": self.value_head(summary)[:, 0],
        }
        for name in self.architecture.point_heads:
            outputs[name] = windows.on_board(self.head(name)(features), elsewhere=0.0)
        for name in self.architecture.further_board_heads:
            outputs[name] = self.head(name)(summary)[:, 0]
        return {name: output.float() for name, output in outputs.items()}


class Block(nn.Module):
    """Each point sends a message to the other points of its windows, and adds what it receives to the trunk."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        width = architecture.channels
        gates = 0.5 * torch.randn(len(KINDS) + 1, width, device="cpu")
        if architecture.patterns:
            gates = torch.from_numpy(as_patterns(gates.numpy()))
        self.gates = nn.Parameter(gates.flatten())  # `[gate * C]`: flat, so that no optimiser takes it for a matrix.
        self.send = _linear(width, width, gain=2)
        # Each block starts near the identity, so that any depth trains without normalisation.
        self.receive = _linear(width, width, gain=2 * (0.5 / architecture.blocks) ** 2, bias=False)
        self.gate_scales: Tensor
        scales = torch.tensor(gates_for(architecture.patterns).scales)
        self.register_buffer("gate_scales", scales[:, None], persistent=False)

    def forward(self, trunk: Tensor, windows: Windows) -> Tensor:
        gates = self.gates.view(-1, self.send.out_features) * self.gate_scales
        sent = self.send(trunk)
        received = windows.pass_messages(sent, gates.to(sent.dtype)).relu()
        return torch.relu(trunk + self.receive(received))


def _linear(inputs: int, outputs: int, gain: float, bias: bool = True) -> nn.Linear:
    """Return a layer whose weights have the variance `gain / inputs`, and whose bias is zero."""
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.normal_(layer.weight, std=math.sqrt(gain / inputs))
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


def _activation_type(weight: Tensor) -> torch.dtype:
    """Return the type that a layer puts out. Masks in a wider type would widen the trunk, and double its traffic."""
    device = weight.device.type
    autocast = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    return torch.get_autocast_dtype(device) if autocast else weight.dtype
