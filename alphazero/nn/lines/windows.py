"""The points and windows of a batch of positions, as tensors of fixed shapes, and the passing of messages along them.

A sum over each window's cells is one product with a constant matrix. On a GPU the time goes to memory traffic, and
that product reads each activation once and writes each sum once, where a gather would write each activation 13 times.
"""

from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from alphazero.nn.lines.gates import KINDS, gates_for
from alphazero.nn.lines.layout import DIRECTIONS, NEAR, STONE_WEIGHT, WINDOW, WINDOW_WEIGHT
from gomoku.features import OPPONENT, OWN

_ALIGNMENT = 8
"""Cells, windows and gates are padded to a multiple of this, since tensor cores are fastest on such matrices."""


class Windows:
    """All that the line network derives from the planes `[B, C, H, W]` alone, in the floating-point type `dtype`."""

    def __init__(self, planes: Tensor, patterns: bool, dtype: torch.dtype) -> None:
        size = planes.shape[-1]
        self._area = size * size
        # In an export the size is a variable, so the graph itself must work out the geometry.
        make_geometry = _geometry.__wrapped__ if torch.jit.is_tracing() else _geometry  # type: ignore[attr-defined, no-untyped-call]
        geometry = make_geometry(size, patterns, planes.device, dtype)
        self._cells_to_windows, self._messages_to_cells = geometry.cells_to_windows, geometry.messages_to_cells

        planes = planes.to(dtype)
        stones = planes[:, OWN : OPPONENT + 1]
        occupied = stones.sum(1, keepdim=True, dtype=dtype)
        seeds = occupied + geometry.centre * (1 - occupied.amax((2, 3), keepdim=True))
        self.is_point = self._by_cell(functional.max_pool2d(seeds, 2 * NEAR + 1, 1, NEAR) * (1 - occupied))
        """`[cell, B, 1]`: 1 on a point, and otherwise 0."""

        bits = self._by_cell(stones[:, :1] + 2**WINDOW * stones[:, 1:])[:, :, 0].long()
        codes = (bits[geometry.window_cells] * geometry.place_values).sum(1)  # [window, B]
        self._gate_numbers = geometry.gate_numbers[codes].transpose(1, 2)  # [window, message, B]
        self._one_hot_gates = geometry.one_hot[self._gate_numbers.contiguous()]  # [window, message, B, gate]
        gate_counts = _product(self._messages_to_cells, self._one_hot_gates.flatten(0, 1))  # [cell, B, gate]
        # A window's sum includes the point that receives it. The point's gate to itself takes that share out again.
        self._own_gate_mixture = geometry.own_gate - gate_counts

        neighbours = STONE_WEIGHT * 9 * functional.avg_pool2d(stones, 3, 1, 1)
        plane_inputs = self._by_cell(torch.cat([neighbours, planes[:, OPPONENT + 1 :]], 1))
        self.inputs = torch.cat([plane_inputs, gate_counts @ geometry.gates_to_inputs], 2)
        """`[cell, B, planes + kinds]`: the planes, of which those of the stones count the stones next to the cell; then
        the number of windows of each kind through the cell."""

    def pass_messages(self, sent: Tensor, gates: Tensor) -> Tensor:
        """Return what each cell receives `[cell, B, C]`, given what each has `sent` and the gates `[gate, C]`.

        That is the gated sum over the other cells of each of its windows, plus its own message times the last gate.
        """
        gates = functional.pad(gates, (0, 0, 0, self._one_hot_gates.shape[-1] - gates.shape[0]))
        # The gradient of a gather adds into the same few rows from every window, which a product does much faster.
        window_gates = (
            self._one_hot_gates @ gates if gates.requires_grad else functional.embedding(self._gate_numbers, gates)
        )
        messages = window_gates * _product(self._cells_to_windows, sent)[:, None]  # [window, message, B, C]
        return torch.addcmul(
            _product(self._messages_to_cells, messages.flatten(0, 1)), self._own_gate_mixture @ gates, sent
        )

    def on_board(self, numbers: Tensor, elsewhere: float) -> Tensor:
        """Turn a head's output `[cell, B, 1]` into `[B, H * W]`, with `elsewhere` on the cells that are not points."""
        return torch.where(self.is_point > 0, numbers, elsewhere)[: self._area, :, 0].transpose(0, 1).contiguous()

    def _by_cell(self, planes: Tensor) -> Tensor:
        """Turn `[B, C, H, W]` into `[cell, B, C]`."""
        padding = self._cells_to_windows.shape[1] - self._area
        return functional.pad(planes.flatten(2), (0, padding)).permute(2, 0, 1).contiguous()


class _Geometry(NamedTuple):
    """The constants for one size of board. A window has one message, or with patterns one for each of its places."""

    centre: Tensor  # [H, W]: 1 on the central cell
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
    kinds = torch.eye(len(KINDS) + 1)[gates.kinds.tolist(), :-1]
    geometry = _Geometry(
        centre=(cells == size // 2 * (size + 1)).view(size, size).float(),
        window_cells=window_cells,
        place_values=torch.tensor([[2**place] for place in range(WINDOW)]),
        cells_to_windows=torch.zeros(window_cells.shape[0], _padded(size * size)).scatter(1, window_cells, 1.0),
        messages_to_cells=torch.zeros(_padded(size * size), receivers.shape[1]).scatter(0, receivers, 1.0),
        gate_numbers=torch.tensor(gate_numbers),
        one_hot=one_hot,
        own_gate=one_hot[own],
        gates_to_inputs=functional.pad(WINDOW_WEIGHT * kinds, (0, 0, 0, one_hot.shape[0] - own - 1)),
    )
    return _Geometry._make(each.to(device, dtype if each.is_floating_point() else None) for each in geometry)


def _product(matrix: Tensor, x: Tensor) -> Tensor:
    """Multiply `[M, N]` by `[N, B, C]`."""
    return (matrix @ x.flatten(1)).view(matrix.shape[0], x.shape[1], x.shape[2])


def _padded(count: int) -> int:
    """Return the next multiple of the alignment. It leaves at least one spare row."""
    return (count // _ALIGNMENT + 1) * _ALIGNMENT
