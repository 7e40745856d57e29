"""The points and windows of a batch of positions, as tensors, and the passing of messages along them.

The sums over the windows are laid out in two ways, with the same results:

- `WholeBoard` has fixed shapes, which a CUDA graph needs. A sum is one product with a constant matrix. On a GPU the
  time goes to memory traffic, and that product reads each activation once, where a gather would write it 13 times.
- `PointsOnly` is for an ONNX file, which may have shapes that depend on the data, and mostly runs on a CPU, where the
  time goes to arithmetic. It keeps only the cells that are points, and gathers along their lines.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from alphazero.nn.lines.gates import KINDS, gates_for
from alphazero.nn.lines.layout import DIRECTIONS, NEAR, STONE_WEIGHT, WINDOW, WINDOW_WEIGHT
from gomoku.features import OPPONENT, OWN

_ALIGNMENT = 8
"""Cells, windows and gates are padded to a multiple of this, since tensor cores are fastest on such matrices."""

_STEPS = [step for step in range(1 - WINDOW, WINDOW) if step]
"""The steps along a line from a point to the cells that share a window with it."""

_PLACE_VALUES = [
    [2 ** (place + step) if 0 <= place + step < WINDOW else 0 for step in _STEPS] for place in range(WINDOW)
]
"""`[place, step]`: what a stone of the side to move adds to the code of the window that has the point at that place."""


def find_windows(planes: Tensor, patterns: bool, dtype: torch.dtype) -> "Windows":
    """Return the points and windows of planes `[B, C, H, W]`, in the floating-point type `dtype`."""
    layout = PointsOnly if torch.jit.is_tracing() else WholeBoard  # type: ignore[attr-defined, no-untyped-call]
    return layout(planes, patterns, dtype)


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
        """
        raise NotImplementedError

    def on_board(self, numbers: Tensor, elsewhere: float) -> Tensor:
        """Turn a head's output `[cell, B, 1]` into `[B, H * W]`, with `elsewhere` on the cells that are not points."""
        return (
            self._board_cells(torch.where(self.is_point > 0, numbers, elsewhere))[:, :, 0].transpose(0, 1).contiguous()
        )

    def _board_cells(self, rows: Tensor) -> Tensor:
        """Return the row of each cell of the board, in row-major order."""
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
        gates = functional.pad(gates, (0, 0, 0, self._one_hot_gates.shape[-1] - gates.shape[0]))
        # The gradient of a gather adds into the same few rows from every window, which a product does much faster.
        window_gates = (
            self._one_hot_gates @ gates if gates.requires_grad else functional.embedding(self._gate_numbers, gates)
        )
        messages = window_gates * _product(self._cells_to_windows, sent)[:, None]  # [window, message, B, C]
        own_messages = (self._own_gate_mixture @ gates * sent).flatten(1)
        return own_messages.addmm_(self._messages_to_cells, messages.flatten(2).flatten(0, 1)).view_as(sent)

    def _board_cells(self, rows: Tensor) -> Tensor:
        return rows[: self._area]

    def _by_cell(self, planes: Tensor) -> Tensor:
        """Turn `[B, C, H, W]` into `[cell, B, C]`."""
        padding = self._cells_to_windows.shape[1] - self._area
        return functional.pad(planes.flatten(2), (0, padding)).permute(2, 0, 1).contiguous()


class PointsOnly(Windows):
    """A cell has a row if it is a point in any position of the batch. All others share row 0, which is no point.

    Cells are numbered on a board with a margin, so that the lines through every point have the same offsets.
    """

    def __init__(self, planes: Tensor, patterns: bool, dtype: torch.dtype) -> None:
        is_point, bits, plane_inputs = _read_planes(planes.to(dtype))
        size, margin, gates = planes.shape[-1], WINDOW - 1, gates_for(patterns)
        used = is_point.amax(0).flatten()
        self._rows = (used.cumsum(0) * used).long()  # [H * W]
        points = used.nonzero()[:, 0]
        moves = functional.pad(points, (1, 0))  # Row 0 borrows the inputs of the first cell.
        self.is_point = functional.pad(is_point.flatten(2).permute(2, 0, 1)[points], (0, 0, 0, 0, 1, 0))

        stride, along, directions = size + 2 * margin, torch.arange(size) + margin, torch.tensor(DIRECTIONS)
        offsets = (directions[:, :1] + stride * directions[:, 1:]) * torch.tensor(_STEPS)
        lines = (offsets.view(-1, 1) + (stride * along[:, None] + along).flatten()[moves]).flatten()
        rows = functional.pad(self._rows.view(size, size), (margin,) * 4)
        self._line_rows = rows.flatten().gather(0, lines)  # [direction * step * cell]

        # The margin holds stones of both sides, so a window that leaves the board has no gate.
        bits = functional.pad(bits, (margin,) * 4, value=1 + 2**WINDOW).flatten(1)
        bits = bits.gather(1, lines.expand(bits.shape[0], -1)).transpose(0, 1).reshape(len(DIRECTIONS), len(_STEPS), -1)
        place_values = torch.tensor(_PLACE_VALUES, dtype=dtype)
        entries = (WINDOW * place_values) @ bits + torch.arange(WINDOW, dtype=dtype)[:, None]
        self._gate_numbers = torch.tensor(gates.numbers.ravel()).gather(0, entries.long().flatten())
        self._in_window = place_values.sign()  # [place, step]

        plane_inputs = plane_inputs.flatten(2).permute(2, 0, 1)[moves]
        counts = _gates_to_inputs(patterns, len(gates.kinds) + 1).to(dtype)[self._gate_numbers]
        counts = counts.view(len(DIRECTIONS) * WINDOW, -1, planes.shape[0], len(KINDS)).sum(0)
        self.inputs = torch.cat([plane_inputs, counts], 2)

    def pass_messages(self, sent: Tensor, gates: Tensor) -> Tensor:
        window_gates = torch.cat([gates, 0 * gates[:1]])[self._gate_numbers].view(len(DIRECTIONS), WINDOW, -1)
        others = self._in_window @ sent[self._line_rows].view(len(DIRECTIONS), len(_STEPS), -1)
        return (window_gates * others).sum((0, 1)).view_as(sent) + gates[-1] * sent

    def _board_cells(self, rows: Tensor) -> Tensor:
        return rows[self._rows]


def _read_planes(planes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return, as planes: 1 on the points; each stone's bit in the code of a window that it begins; and the inputs."""
    stones, size = planes[:, OWN : OPPONENT + 1], planes.shape[-1]
    occupied = stones.sum(1, keepdim=True, dtype=planes.dtype)
    middle = (torch.arange(size, device=planes.device) == size // 2).to(planes.dtype)
    seeds = occupied + middle[:, None] * middle * (1 - occupied.amax((2, 3), keepdim=True))
    is_point = functional.max_pool2d(seeds, 2 * NEAR + 1, 1, NEAR) * (1 - occupied)
    neighbours = STONE_WEIGHT * 9 * functional.avg_pool2d(stones, 3, 1, 1)
    bits = stones[:, :1] + 2**WINDOW * stones[:, 1:]
    return is_point, bits, torch.cat([neighbours, planes[:, OPPONENT + 1 :]], 1)


def _gates_to_inputs(patterns: bool, rows: int) -> Tensor:
    """Return `[rows, kind]`: what a window with each gate adds to a cell's inputs, and then zeros."""
    kinds = gates_for(patterns).kinds
    return torch.tensor(WINDOW_WEIGHT * np.eye(len(KINDS) + 1)[np.pad(kinds, (0, rows - len(kinds)), "edge"), :-1])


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
        gates_to_inputs=_gates_to_inputs(patterns, len(one_hot)),
    )
    return _Geometry._make(each.to(device, dtype if each.is_floating_point() else None) for each in geometry)


def _product(matrix: Tensor, x: Tensor) -> Tensor:
    """Multiply `[M, N]` by `[N, I, J]`."""
    return (matrix @ x.flatten(1)).view(matrix.shape[0], x.shape[1], x.shape[2])


def _padded(count: int) -> int:
    """Return the next multiple of the alignment. It leaves at least one spare row."""
    return (count // _ALIGNMENT + 1) * _ALIGNMENT
