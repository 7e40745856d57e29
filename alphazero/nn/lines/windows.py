"""The points and windows of a batch of positions, as tensors, and the passing of messages along them.

The sums over the windows are laid out in two ways, with the same results:

- `ListedPoints` gives each position a row for each of its points, and gathers along their lines. It serves a network
  that has a limit of points. It also serves every ONNX file, whose shapes may depend on the data.
- `WholeBoard` gives each cell a row, since a CUDA graph needs fixed shapes. A sum is then one product with a constant
  matrix, which reads each activation once, where a gather would write it 13 times.
"""

from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from alphazero.nn.architecture import Architecture
from alphazero.nn.lines.gates import KINDS, gates_for
from alphazero.nn.lines.layout import DIRECTIONS, NEAR, PROMISE, STEPS, STONE_WEIGHT, WINDOW, WINDOW_WEIGHT
from gomoku.features import OPPONENT, OWN

_ALIGNMENT = 8
"""Cells, windows and gates are padded to a multiple of this, since tensor cores are fastest on such matrices."""

_MARGIN = WINDOW - 1


def find_windows(planes: Tensor, architecture: Architecture, dtype: torch.dtype) -> "Windows":
    """Return the points and windows of planes `[B, C, H, W]`, in the floating-point type `dtype`."""
    if architecture.points or torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
        return ListedPoints(planes, architecture.patterns, architecture.points, dtype)
    return WholeBoard(planes, architecture.patterns, dtype)


class Windows:
    """All that the line network derives from the planes alone. A layout decides which cells have a row."""

    is_point: Tensor
    """`[cell, B, 1]`: 1 on a point, and otherwise 0."""

    inputs: Tensor
    """`[cell, B, planes + kinds]`: the planes, of which those of the stones count the stones next to the cell; then the
    number of windows of each kind through the cell."""

    def pass_messages(self, sent: Tensor, gates: Tensor) -> Tensor:
        """Return what each cell receives `[cell, B, C]`, given what each has `sent` and the gates `[gate, C]`.

        That is the gated sum over the other cells of each of its windows, plus its own message times the last gate.
        Only points are heard.
        """
        raise NotImplementedError

    def on_board(self, numbers: Tensor, elsewhere: float) -> Tensor:
        """Turn a head's output `[cell, B, 1]` into `[B, H * W]`, with `elsewhere` on the cells that are not points."""
        raise NotImplementedError


class WholeBoard(Windows):
    """Every cell has a row, and every window a sum."""

    def __init__(self, planes: Tensor, patterns: bool, dtype: torch.dtype) -> None:
        size = planes.shape[-1]
        self._area, geometry = size * size, _geometry(size, patterns, planes.device, dtype)
        self._cells_to_windows, self._messages_to_cells = geometry.cells_to_windows, geometry.messages_to_cells
        self.is_point, bits, plane_inputs = map(self._by_cell, _read_planes(planes.to(dtype)))

        codes = (bits[:, :, 0].int()[geometry.window_cells] * geometry.place_values).sum(1)  # [window, B]
        self._gate_numbers = geometry.gate_numbers[codes].transpose(1, 2).contiguous()  # [window, message, B]
        self._one_hot_gates = functional.embedding(self._gate_numbers, geometry.one_hot)  # [window, message, B, gate]
        gate_counts = _product(self._messages_to_cells, self._one_hot_gates.flatten(0, 1))  # [cell, B, gate]
        # A window's sum includes the point that receives it. The point's gate to itself takes that share out again.
        self._own_gate_mixture = geometry.own_gate - gate_counts
        self.inputs = torch.cat([plane_inputs, gate_counts @ geometry.gates_to_inputs], 2)

    def pass_messages(self, sent: Tensor, gates: Tensor) -> Tensor:
        sent = sent * self.is_point
        gates = functional.pad(gates, (0, 0, 0, self._one_hot_gates.shape[-1] - gates.shape[0]))
        # The gradient of a gather adds into the same few rows from every window, which a product does much faster.
        window_gates = (
            self._one_hot_gates @ gates if gates.requires_grad else functional.embedding(self._gate_numbers, gates)
        )
        messages = window_gates * _product(self._cells_to_windows, sent)[:, None]  # [window, message, B, C]
        own_messages = (self._own_gate_mixture @ gates * sent).flatten(1)
        return own_messages.addmm_(self._messages_to_cells, messages.flatten(2).flatten(0, 1)).view_as(sent)

    def on_board(self, numbers: Tensor, elsewhere: float) -> Tensor:
        return torch.where(self.is_point > 0, numbers, elsewhere)[: self._area, :, 0].transpose(0, 1).contiguous()

    def _by_cell(self, planes: Tensor) -> Tensor:
        """Turn `[B, C, H, W]` into `[cell, B, C]`."""
        padding = self._cells_to_windows.shape[1] - self._area
        return functional.pad(planes.flatten(2), (0, padding)).permute(2, 0, 1).contiguous()


class ListedPoints(Windows):
    """Each position has a row for each of its points. Any further rows are no points.

    Lines are followed on a board with a margin, so that those through every cell have the same offsets.
    """

    def __init__(self, planes: Tensor, patterns: bool, limit: int, dtype: torch.dtype) -> None:
        batch, size, tables = planes.shape[0], planes.shape[-1], _tables(patterns, planes.device, dtype)
        is_near, bits, plane_inputs = _read_planes(planes.to(dtype))
        stride, along = size + 2 * _MARGIN, torch.arange(size, device=planes.device) + _MARGIN
        cells = (stride * along[:, None] + along).flatten()  # [H * W]
        offsets = tables.steps_across + stride * tables.steps_down  # [direction * step, 1]
        # The margin holds stones of both sides, so a window that leaves the board has no gate.
        bits = functional.pad(bits, (_MARGIN,) * 4, value=1 + 2**WINDOW).flatten(1).transpose(0, 1).double()

        def entries_at(lines: Tensor) -> Tensor:
            """Return `[direction * place * cell * B]`: the entry in the tables of each window through some cells."""
            # The product is in float64, which no mixed precision rounds.
            stones = bits.gather(0, lines).view(len(DIRECTIONS), len(STEPS), -1)
            return torch.baddbmm(tables.places, tables.place_values, stones).long().flatten()

        ranks = is_near.flatten(1).transpose(0, 1).float()  # [H * W, B]
        if limit:
            promises = tables.promises.gather(0, entries_at((offsets + cells).view(-1, 1).expand(-1, batch)))
            ranks = ranks * (1 + promises.view(len(DIRECTIONS) * WINDOW, -1, batch).sum(0))
        rows: Any = limit or ranks.sum(0).max().long().clamp(min=1)
        ranks, moves = functional.pad(ranks, (0, 0, 0, limit + 1)).topk(rows + 1, 0)
        chosen = ranks[:-1] > ranks[-1:]  # [row, B]. Cells that tie for the last row all go without.
        moves = torch.where(chosen, moves[:-1], 0)
        self.is_point = chosen[:, :, None].to(dtype)

        # These are indices into activations `[row * B, C]`, after which `_with_spare_row` has put one more row.
        numbers = torch.arange(moves.numel(), device=planes.device).view_as(moves)
        spare = torch.zeros_like(bits, dtype=torch.int64) + moves.numel()
        cell_rows = spare.scatter(0, torch.where(chosen, cells[moves], 0), torch.where(chosen, numbers, spare[:1]))
        lines = (offsets[:, :, None] + cells[moves]).flatten(0, 1)  # [direction * step * row, B]
        self._board_rows, self._line_rows = cell_rows[cells], cell_rows.gather(0, lines).flatten()
        self._tables = tables
        self._gate_numbers = tables.gate_numbers.gather(0, entries_at(lines)).view(len(DIRECTIONS) * WINDOW, -1, batch)

        counts = tables.gates_to_inputs[self._gate_numbers]
        plane_inputs = plane_inputs.flatten(2).permute(2, 0, 1)
        plane_inputs = plane_inputs.gather(0, moves[:, :, None].expand(-1, -1, plane_inputs.shape[2]))
        self.inputs = torch.cat([plane_inputs, counts.sum(0, dtype=dtype)], 2)

    def pass_messages(self, sent: Tensor, gates: Tensor) -> Tensor:
        window_gates = functional.embedding(self._gate_numbers, _with_spare_row(gates))
        others = self._window_sums(_with_spare_row(sent.flatten(0, 1))).view_as(window_gates)
        return (window_gates * others).sum(0, dtype=sent.dtype).addcmul(gates[-1], sent)

    def on_board(self, numbers: Tensor, elsewhere: float) -> Tensor:
        return functional.pad(numbers.flatten(), (0, 1), value=elsewhere)[self._board_rows.transpose(0, 1)]

    def _window_sums(self, sent: Tensor) -> Tensor:
        """Return `[direction, place, row, B, C]`, in some shape: the sum over the other points of each window."""
        if sent.requires_grad or torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
            on_lines = sent.index_select(0, self._line_rows).view(len(DIRECTIONS), len(STEPS), -1)
            return self._tables.in_window @ on_lines
        # This gathers and adds in one kernel. But its gradient sorts the indices, and in ONNX it becomes a loop.
        return functional.embedding_bag(self._window_rows, sent, mode="sum")

    @cached_property
    def _window_rows(self) -> Tensor:
        """`[direction * place * row * B, other cell]`."""
        on_lines = self._line_rows.int().view(len(DIRECTIONS), len(STEPS), -1)
        return on_lines[:, self._tables.window_steps].transpose(2, 3).flatten(0, 2)


def _read_planes(planes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return, as planes: 1 on the empty cells near a stone; each stone's lowest bit in a code; and the inputs."""
    stones, size = planes[:, OWN : OPPONENT + 1], planes.shape[-1]
    occupied = stones.sum(1, keepdim=True, dtype=planes.dtype)
    middle = (torch.arange(size, device=planes.device) == size // 2).to(planes.dtype)
    seeds = occupied + middle[:, None] * middle * (1 - occupied.amax((2, 3), keepdim=True))
    is_point = functional.max_pool2d(seeds, 2 * NEAR + 1, 1, NEAR) * (1 - occupied)
    neighbours = STONE_WEIGHT * 9 * functional.avg_pool2d(stones, 3, 1, 1)
    bits = stones[:, :1] + 2**WINDOW * stones[:, 1:]
    return is_point, bits, torch.cat([neighbours, planes[:, OPPONENT + 1 :]], 1)


def _gates_to_inputs(patterns: bool, rows: int) -> NDArray[np.float64]:
    """Return `[rows, kind]`: what a window with each gate adds to a cell's inputs, and then zeros."""
    kinds = gates_for(patterns).kinds
    return WINDOW_WEIGHT * np.eye(len(KINDS) + 1)[np.pad(kinds, (0, rows - len(kinds)), "edge"), :-1]


class _Tables(NamedTuple):
    """The constants of `ListedPoints`. A window's *entry* for one of its cells is `WINDOW * code + place`."""

    steps_across: Tensor  # [direction * step, 1]
    steps_down: Tensor  # [direction * step, 1]
    places: Tensor  # [place, 1]
    place_values: Tensor  # [direction, place, step]: what a stone of the side to move, at that step, adds to the entry
    in_window: Tensor  # [place, step]: 1 where the step stays in the window
    window_steps: Tensor  # [place, other cell]: those steps
    promises: Tensor  # [entry]
    gate_numbers: Tensor  # [entry]
    gates_to_inputs: Tensor  # [gate, kind]


@cache
@torch.inference_mode(False)
def _tables(patterns: bool, device: torch.device, dtype: torch.dtype) -> _Tables:
    gates, places, tensor = gates_for(patterns), np.arange(WINDOW)[:, None], partial(torch.tensor, device=device)
    in_window, promises = np.isin(places + STEPS, places), [PROMISE[sum(KINDS[kind])] for kind in gates.kinds[:-1]]
    across, down = (tensor(np.outer(each, STEPS).reshape(-1, 1)) for each in zip(*DIRECTIONS, strict=True))
    return _Tables(
        steps_across=across,
        steps_down=down,
        places=tensor(places, dtype=torch.float64),
        place_values=tensor(WINDOW * 2.0 ** (places + STEPS) * in_window).repeat(len(DIRECTIONS), 1, 1),
        in_window=tensor(in_window, dtype=dtype),
        window_steps=tensor(in_window.nonzero()[1].reshape(WINDOW, -1)),
        promises=tensor(np.pad(promises, (0, 2))[gates.numbers.ravel()], dtype=torch.float32),
        gate_numbers=tensor(gates.numbers.ravel()),
        gates_to_inputs=tensor(_gates_to_inputs(patterns, len(gates.kinds) + 1), dtype=dtype),
    )


def _with_spare_row(rows: Tensor) -> Tensor:
    return functional.pad(rows, (0, 0, 0, 1))


class _Geometry(NamedTuple):
    """The constants for one size of board. A window has one message, or with patterns one for each of its places."""

    window_cells: Tensor  # [window, place]
    place_values: Tensor  # [place, 1]: what a stone of the side to move adds to the window's code
    cells_to_windows: Tensor  # [window, cell]: 1 where the window holds the cell
    messages_to_cells: Tensor  # [cell, window * message]: 1 where the cell receives the message
    gate_numbers: Tensor  # [code, message]
    one_hot: Tensor  # [gate, gate]: the identity matrix
    own_gate: Tensor  # [gate]: 1 for a point's gate to itself
    gates_to_inputs: Tensor  # [gate, kind]: turns the counts of gates into the weighted counts of kinds


@cache
@torch.inference_mode(False)  # Learning may later need the constants that were made for playing.
def _geometry(size: int, patterns: bool, device: torch.device, dtype: torch.dtype) -> _Geometry:
    cells, places, whole_windows = torch.arange(size * size), torch.arange(WINDOW), []
    for dx, dy in DIRECTIONS:
        last_x, last_y = cells % size + (WINDOW - 1) * dx, cells // size + (WINDOW - 1) * dy
        starts = cells[(last_x >= 0) & (last_x < size) & (last_y < size)]
        whole_windows.append(starts[:, None] + places * (dy * size + dx))
    window_cells = torch.cat(whole_windows)
    padding = _padded(window_cells.shape[0]) - window_cells.shape[0]
    spare_cell = torch.zeros(padding, WINDOW, dtype=torch.int64) + size * size  # It is never a point.
    window_cells = torch.cat([window_cells, spare_cell])
    receivers = window_cells.view(1, -1) if patterns else window_cells.transpose(0, 1)  # The cells of each message.

    gates = gates_for(patterns)
    # Without patterns all empty places of a window have one gate, and a stone has a greater number than any gate.
    gate_numbers = gates.numbers if patterns else gates.numbers.min(1, keepdims=True)
    one_hot, own = torch.eye(_padded(len(gates.kinds))), len(gates.kinds) - 1
    geometry = _Geometry(
        window_cells=window_cells,
        place_values=torch.tensor([[2**place] for place in range(WINDOW)]).int(),
        cells_to_windows=torch.zeros(window_cells.shape[0], _padded(size * size)).scatter(1, window_cells, 1.0),
        messages_to_cells=torch.zeros(_padded(size * size), receivers.shape[1]).scatter(0, receivers, 1.0),
        gate_numbers=torch.tensor(gate_numbers).int(),
        one_hot=one_hot,
        own_gate=one_hot[own],
        gates_to_inputs=torch.tensor(_gates_to_inputs(patterns, len(one_hot))),
    )
    return _Geometry._make(each.to(device, dtype if each.is_floating_point() else None) for each in geometry)


def _product(matrix: Tensor, x: Tensor) -> Tensor:
    """Multiply `[M, N]` by `[N, I, J]`."""
    return (matrix @ x.flatten(1)).view(matrix.shape[0], x.shape[1], x.shape[2])


def _padded(count: int) -> int:
    """Return the next multiple of the alignment. It leaves at least one spare row."""
    return (count // _ALIGNMENT + 1) * _ALIGNMENT
