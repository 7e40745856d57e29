"""The line network in PyTorch. `dense` defines it; on a CPU the kernels stand in for it, and on a GPU `banded`."""

import math
from functools import cache
from typing import Any

import numba
import torch
from torch import Tensor, nn
from torch.nn import functional

from alphazero.nn.lines import layout, learning
from alphazero.nn.lines.banded import banded
from alphazero.nn.lines.forms import Form
from alphazero.nn.lines.gates import KINDS, WINDOW, as_patterns, gates_for
from alphazero.nn.lines.layout import NEAR, Weights
from alphazero.nn.model import Architecture
from alphazero.nn.module import Network, Outputs
from gomoku.features import OPPONENT, OWN


class LineNetwork(Network):
    """Its parameters are those of `Weights`."""

    form: Form | None = None
    """That of its kernels; by default the fastest."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        blocks, shapes = architecture.blocks, layout.shapes(architecture)
        self.stem, self.layers = _random(2, shapes["stem"]), _random(2, shapes["layers"])
        with torch.no_grad():  # Each block starts near the identity, so that any depth trains without normalisation.
            self.layers[1 : 2 * blocks : 2] *= 0.5 / blocks
        self.biases = nn.Parameter(torch.zeros(shapes["biases"]))
        self.patterns, gates = architecture.patterns, 0.5 * torch.randn(blocks, len(KINDS) + 1, architecture.channels)
        self.gates = nn.Parameter((torch.from_numpy(as_patterns(gates.numpy())) if self.patterns else gates).flatten())
        self.summary = _random(1 / 3, shapes["summary"])
        self.summary_bias = nn.Parameter(torch.zeros(shapes["summary_bias"]))
        self.context = _random(1 / 3, shapes["context"])
        self.value, self.policy = (nn.Parameter(torch.zeros(shapes[name])) for name in ("value", "policy"))
        self.scales: Tensor
        scales = torch.from_numpy(layout.gate_scales(blocks, architecture.channels, self.patterns))
        self.register_buffer("scales", scales, persistent=False)

    def forward(self, planes: Tensor) -> Outputs:
        if planes.device.type != "cpu" or numba.config.DISABLE_JIT:
            return self.banded(planes)
        weights = (getattr(self, name) for name in Weights._fields)
        return Outputs(*_ByKernels.apply(planes, self.threads, self.form, *weights))  # type: ignore[no-untyped-call]

    def fused_gradients(self, planes: Tensor, policy: Tensor, values: Tensor, value_weight: float) -> Tensor | None:
        """On a CPU, take each position forward, through the losses and back in one kernel."""
        if planes.device.type != "cpu" or numba.config.DISABLE_JIT:
            return None
        parameters = [getattr(self, name) for name in Weights._fields]
        weights = Weights(*(parameter.detach().numpy() for parameter in parameters))
        batch = planes.numpy(), policy.numpy(), values.numpy()
        gradients, losses = learning.loss_gradients(weights, batch, value_weight, self.threads, self.form)
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = torch.from_numpy(gradient)
        return torch.from_numpy(losses)

    def banded(self, planes: Tensor) -> Outputs:
        """Like `forward`, in the operators that it uses on a GPU."""
        weights = {name: getattr(self, name) for name in Weights._fields}
        return banded(weights | {"gates": self.gates * self.scales}, planes, self.patterns)

    def dense(self, planes: Tensor) -> Outputs:
        """Like `forward`, but over the whole board, with masks in place of lists of points and windows."""
        size, width, planes = planes.shape[-1], len(self.policy), planes.to(self.stem.dtype)
        incidence, centre, kinds = _constants(size, planes.device, planes.dtype)  # [window, move], [move], [kind, 2]
        stones = planes[:, OWN : OPPONENT + 1]
        occupied = stones.sum(1, keepdim=True)
        seeds = occupied + centre * (occupied.sum((2, 3), keepdim=True) == 0)
        points = _by_move(functional.max_pool2d(seeds, 2 * NEAR + 1, 1, NEAR) * (1 - occupied))
        windows = ((incidence @ _by_move(stones))[:, :, None] == kinds).all(3).to(planes.dtype)  # [B, window, kind]
        counts = incidence.T @ windows
        around = functional.avg_pool2d(stones, 3, 1, 1, divisor_override=1)
        inputs = [layout.STONE_WEIGHT * _by_move(around), _by_move(planes[:, OPPONENT + 1 :])]
        trunk = (torch.cat([*inputs, layout.WINDOW_WEIGHT * counts], 2) @ self.stem).relu()
        biases = self.biases.view(-1, width)
        for block, gates in enumerate((self.gates * self.scales).view(len(biases) - 2, -1, width)):
            sent = (trunk @ self.layers[2 * block] + biases[block]) * points
            if self.patterns:
                heard = _by_pattern(sent, gates, _by_move(stones), incidence)
            else:
                heard = incidence.T @ (windows @ gates[:-1] * (incidence @ sent))
                heard = heard + (gates[-1] - counts @ gates[:-1]) * sent
            trunk = (trunk + heard.relu() @ self.layers[2 * block + 1]).relu()
        survey = (trunk @ self.layers[-2] + biases[-2]).relu() * points
        pooled = torch.cat([(layout.POINT_WEIGHT * survey).sum(1), survey.amax(1)], 1)
        summary = (pooled @ self.summary + self.summary_bias).relu()
        head = (trunk @ self.layers[-1] + (summary @ self.context + biases[-1])[:, None]).relu()
        logits = torch.where(points[:, :, 0] > 0, head @ self.policy, layout.FAR_LOGIT)
        return Outputs(logits.float(), (summary @ self.value).float())


class _ByKernels(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, planes: Tensor, threads: int, form: Form | None, *weights: Tensor) -> tuple[Tensor, ...]:
        arrays = Weights(*(weight.detach().numpy().copy() for weight in weights))
        context.inputs, context.options = (arrays, planes.numpy()), (threads, form)
        return tuple(map(torch.from_numpy, learning.answers(arrays, planes.numpy(), threads, form)))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (weights, planes), (logits, scores) = context.inputs, gradients
        sums = learning.gradients(weights, planes, logits.numpy(), scores.numpy(), *context.options)
        return None, None, None, *map(torch.from_numpy, sums)


def _by_pattern(sent: Tensor, gates: Tensor, stones: Tensor, incidence: Tensor) -> Tensor:
    """Return what each move hears, `[B, move, C]`."""
    moves = incidence.nonzero()[:, 1].view(-1, WINDOW)
    bits = 2 ** torch.arange(2 * WINDOW, device=sent.device).view(2, WINDOW).T
    codes = (stones.long()[:, moves] * bits).sum((2, 3))
    numbers = torch.from_numpy(gates_for(True).numbers).to(sent.device)[codes]  # [B, window, place]
    others = sent[:, moves].sum(2, keepdim=True) - sent[:, moves]
    messages = functional.pad(gates, (0, 0, 0, 1))[numbers] * others
    return (gates[-1] * sent).index_add(1, moves.flatten(), messages.flatten(1, 2))


def _random(gain: float, shape: tuple[int, ...]) -> nn.Parameter:
    return nn.Parameter(torch.randn(shape) * math.sqrt(gain / shape[-2]))


def _by_move(planes: Tensor) -> Tensor:
    return planes.flatten(2).mT


@cache
def _constants(size: int, device: torch.device, dtype: torch.dtype) -> tuple[Tensor, Tensor, Tensor]:
    windows = [
        [(y + place * dy) * size + x + place * dx for place in range(WINDOW)]
        for dx, dy in layout.DIRECTIONS
        for y in range(size - (WINDOW - 1) * dy)
        for x in range(size)
        if 0 <= x + (WINDOW - 1) * dx < size
    ]
    incidence, centre = torch.zeros(len(windows), size * size), torch.zeros(size, size)
    incidence.scatter_(1, torch.tensor(windows, dtype=torch.int64).view(-1, WINDOW), 1)
    centre[size // 2, size // 2] = 1
    return incidence.to(device, dtype), centre.to(device, dtype), torch.tensor(KINDS).to(device, dtype)
