"""The line network for a GPU: what `LineNetwork.dense` defines, with a small banded product for each direction.

Activations are `[cell, B, C]`, and cells run row by row. Folded into rows of `step` cells, the lines of a direction
become columns, so one product sums all of its windows, and nothing is gathered or transposed. Some of those *slots*
run over the board's edge; they are of no kind, and so have no gate. All shapes follow from that of the planes, and
nothing is read back, so a CUDA graph can capture both passes.

With patterns, each slot has a message for each of its places, which makes five times the traffic to memory.
"""

from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from alphazero.nn.lines import layout
from alphazero.nn.lines.gates import KINDS, WINDOW, gates_for
from alphazero.nn.lines.layout import NEAR
from alphazero.nn.module import Outputs
from gomoku.features import OPPONENT, OWN

_ALIGNMENT = 8
"""Tensor cores are fastest on rows of a multiple of this many numbers."""

_GATES = -(-(len(KINDS) + 1) // _ALIGNMENT) * _ALIGNMENT
_BASE = WINDOW + 1
"""A window's code is `own + _BASE * theirs`, which is exact in bfloat16."""


def banded(weights: dict[str, Tensor], planes: Tensor, patterns: bool) -> Outputs:
    """Return the answers under `Weights` by name, whose gates are scaled. Under autocast all is in half precision."""
    device = planes.device.type
    if not torch.amp.is_autocast_available(device) or not torch.is_autocast_enabled(device):
        return _forward(weights, planes, patterns)
    # Autocast itself would widen the trunk again at each bias, and double the traffic to memory.
    dtype = torch.get_autocast_dtype(device)
    with torch.autocast(device, enabled=False):
        return _forward({name: weight.to(dtype) for name, weight in weights.items()}, planes, patterns)


def _forward(weights: dict[str, Tensor], planes: Tensor, patterns: bool) -> Outputs:
    (batch, _, size, _), width, dtype = planes.shape, len(weights["policy"]), weights["stem"].dtype
    board = _board(size, planes.device, dtype)
    points, inputs, selectors = board.describe(planes.to(dtype))
    layers, biases = weights["layers"].unbind(), weights["biases"].view(-1, width).unbind()
    all_gates = weights["gates"].view(len(biases) - 2, -1, width)
    padded_gates = functional.pad(all_gates, (0, 0, 0, -all_gates.shape[1] % _ALIGNMENT))
    if patterns:
        selectors = board.pattern_selectors(planes).to(dtype)
    trunk = (inputs @ functional.pad(weights["stem"], (0, 0, 0, _GATES - len(KINDS)))).relu_()
    for block, gates in enumerate(padded_gates.unbind()):
        sent = torch.addmm(biases[block], trunk, layers[2 * block]).mul_(points)
        if patterns:
            heard = gates[all_gates.shape[1] - 1] * sent + board.by_pattern(sent, selectors @ gates)
        else:
            heard = _Spread.apply(sent, selectors @ gates, board)  # type: ignore[no-untyped-call]
        trunk = torch.addmm(trunk, heard.relu_(), layers[2 * block + 1]).relu_()
    survey = torch.addmm(biases[-2], trunk, layers[-2]).mul_(points).relu_().view(board.cells, batch, width)
    whole = layout.POINT_WEIGHT * survey.sum(0, dtype=torch.promote_types(dtype, torch.float32))
    pooled = torch.cat([whole.to(dtype), survey.amax(0)], 1)
    summary = torch.addmm(weights["summary_bias"], pooled, weights["summary"]).relu_()
    context = torch.addmm(biases[-1], summary, weights["context"])
    head = ((trunk @ layers[-1]).view(board.cells, batch, width) + context).relu_()
    logits = torch.where(points.view(board.cells, batch) > 0, head @ weights["policy"], layout.FAR_LOGIT)
    return Outputs(logits[: size * size].T.contiguous().float(), (summary @ weights["value"]).float())


class _Board:
    """The constants of a size of board. It has a spare row of cells, which lets the diagonals fold evenly."""

    def __init__(self, size: int, device: torch.device, dtype: torch.dtype) -> None:
        self.cells, self._size = size * (size + 1), size
        # The cells as `[groups, length, step]`, for each of `DIRECTIONS`.
        self._folds = [(size, size, 1), (1, size, size), (1, size, size + 1), (1, size + 1, size - 1)]
        self._bands, self._place_bands, self._counts, whole, place_cells = [], [], [], [], []
        for (groups, length, step), (dx, _) in zip(self._folds, layout.DIRECTIONS, strict=True):
            starts = max(0, length - WINDOW + 1)
            band = torch.ones(starts, length).triu().tril(WINDOW - 1).to(device, dtype)
            self._bands.append((_aligned(band), _aligned(band.T)))
            here = torch.eye(length)[torch.arange(starts)[:, None] + torch.arange(WINDOW)].to(device, dtype)
            self._place_bands.append((_aligned((band[:, None] - here).flatten(0, 1)), _aligned(here.flatten(0, 1).T)))
            first = torch.arange(groups * length * step).view(groups, length, step)[:, :starts].flatten()
            last, x = first + (WINDOW - 1) * step, first % size + (WINDOW - 1) * dx
            whole.append((last < size * size) & (x >= 0) & (x < size))
            self._counts.append(len(first))
            # A slot that is not whole reads the spare row instead, which has stones of both sides, and so no gate.
            five = torch.where(whole[-1][:, None], first[:, None] + step * torch.arange(WINDOW), size * size)
            place_cells.append(five.view(groups, starts, 1, step, WINDOW).expand(-1, -1, WINDOW, -1, -1))
        self.slots = sum(self._counts)
        codes = torch.tensor([own + _BASE * theirs for own, theirs in KINDS] + [-1] * (_GATES - len(KINDS)))
        self._codes = torch.where(torch.cat(whole)[:, None, None], codes, -1).to(device, dtype)
        self._place_cells = torch.cat([each.flatten(0, 3) for each in place_cells]).T.to(device)
        places = [torch.arange(WINDOW)[:, None].expand(each.shape[:4]).flatten() for each in place_cells]
        self._places = torch.cat(places)[:, None].to(device)
        gates = gates_for(True)
        selectors = torch.eye(len(gates.kinds) + 1, -(-len(gates.kinds) // _ALIGNMENT) * _ALIGNMENT, dtype=torch.bool)
        selectors[-1] = False
        self._pattern_selectors = selectors[torch.from_numpy(gates.numbers)].to(device)
        self._own_gate = torch.eye(_GATES)[len(KINDS)].to(device, dtype)
        self._centre = (torch.arange(size * size) == size // 2 * (size + 1)).view(size, size).to(device, dtype)

    def describe(self, planes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return 1 on the points `[cell * B, 1]`, their inputs, and how much of each gate a slot or a cell has."""
        batch, stones = len(planes), planes[:, OWN : OPPONENT + 1]
        occupied = stones.sum(1, keepdim=True)
        seeds = occupied + self._centre * (occupied.amax((2, 3), keepdim=True) == 0)
        points = self._by_cell(functional.max_pool2d(seeds, 2 * NEAR + 1, 1, NEAR) * (1 - occupied))
        codes = self._by_cell(torch.add(stones[:, :1], stones[:, 1:], alpha=_BASE))
        windows = (self.window_sums(codes).view(self.slots, batch, 1) == self._codes).to(planes.dtype).flatten(0, 1)
        counts = self.add_to_cells(planes.new_zeros(self.cells * batch, _GATES), windows)
        around = layout.STONE_WEIGHT * functional.avg_pool2d(stones, 3, 1, 1, divisor_override=1)
        inputs = self._by_cell(torch.cat([around, planes[:, OPPONENT + 1 :]], 1))
        # A window's sum holds the point that hears it, which the point's gate to itself takes out again.
        selectors = torch.cat([windows, self._own_gate - counts])
        return points, torch.cat([inputs, layout.WINDOW_WEIGHT * counts], 1), selectors

    def pattern_selectors(self, planes: Tensor) -> Tensor:
        """Return which gate each place of each slot has, `[WINDOW * slot * B, gate]`."""
        bits = planes[:, OWN].long() + (planes[:, OPPONENT].long() << WINDOW)
        bits = functional.pad(bits.flatten(1), (0, 1), value=1 + (1 << WINDOW)).T
        codes = torch.stack([bits[cells] << place for place, cells in enumerate(self._place_cells)]).sum(0)
        return self._pattern_selectors[codes, self._places].flatten(0, 1)

    def by_pattern(self, sent: Tensor, gates: Tensor) -> Tensor:
        """Return what each cell hears from the others, given a gate for each row of `pattern_selectors`."""
        (batch, width), heard = (len(sent) // self.cells, sent.shape[1]), torch.zeros_like(sent)
        parts = gates.split([WINDOW * count * batch for count in self._counts])
        for (others, back), (groups, length, step), part in zip(self._place_bands, self._folds, parts, strict=True):
            rows = groups * length * step * batch
            sums = others.expand(groups, -1, -1) @ sent[:rows].view(groups, length, step * batch * width)
            added = back.expand(groups, -1, -1) @ (sums * part.view_as(sums))
            heard = heard + functional.pad(added.view(rows, width), (0, 0, 0, len(sent) - rows))
        return heard

    def window_sums(self, x: Tensor) -> Tensor:
        """From `[cell * B, C]`, return the sums `[slot * B, C]`."""
        sums = x.new_empty(len(x) // self.cells * self.slots, x.shape[1])
        for (band, _), cells, slots in self._directions(x, sums):
            torch.bmm(band.expand(len(cells), -1, -1), cells, out=slots)
        return sums

    def add_to_cells(self, out: Tensor, x: Tensor) -> Tensor:
        """Add each slot of `x` to its five cells of `out`, in place: the transpose of `window_sums`."""
        for (_, band), cells, slots in self._directions(out, x):
            torch.baddbmm(cells, band.expand(len(cells), -1, -1), slots, out=cells)
        return out

    def _directions(self, cells: Tensor, slots: Tensor) -> list[tuple[tuple[Tensor, Tensor], Tensor, Tensor]]:
        batch, width, views = len(cells) // self.cells, cells.shape[1], []
        parts = slots.split([count * batch for count in self._counts])
        for bands, (groups, length, step), part in zip(self._bands, self._folds, parts, strict=True):
            folded = cells[: groups * length * step * batch].view(groups, length, step * batch * width)
            if len(part):
                views.append((bands, folded, part.view(groups, -1, step * batch * width)))
        return views

    def _by_cell(self, planes: Tensor) -> Tensor:
        return functional.pad(planes.flatten(2), (0, self._size)).permute(2, 0, 1).contiguous().flatten(0, 1)


class _Spread(torch.autograd.Function):
    """What each cell hears, given the gates of the slots and then of the cells. It is its own transpose."""

    @staticmethod
    def forward(context: Any, sent: Tensor, gates: Tensor, board: _Board) -> Tensor:
        sums = board.window_sums(sent)
        context.board = board
        context.save_for_backward(sent, gates, sums)
        return board.add_to_cells(gates[len(sums) :] * sent, gates[: len(sums)] * sums)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, heard: Tensor) -> tuple[Tensor, Tensor, None]:
        (sent, gates, sums), heard = context.saved_tensors, heard.contiguous()
        changes, to_gates = context.board.window_sums(heard), torch.empty_like(gates)
        torch.mul(changes, sums, out=to_gates[: len(sums)])
        torch.mul(heard, sent, out=to_gates[len(sums) :])
        return context.board.add_to_cells(gates[len(sums) :] * heard, changes.mul_(gates[: len(sums)])), to_gates, None


@cache
def _board(size: int, device: torch.device, dtype: torch.dtype) -> _Board:
    with torch.inference_mode(False):  # Learning may need the constants that playing made.
        return _Board(size, device, dtype)


def _aligned(matrix: Tensor) -> Tensor:
    rows, columns = matrix.shape
    return matrix.new_zeros(rows, -(-columns // _ALIGNMENT) * _ALIGNMENT)[:, :columns].copy_(matrix)
