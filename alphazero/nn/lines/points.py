"""From a position's planes to its points, their inputs, and its windows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from alphazero.nn.lines.layout import DIRECTIONS, KINDS, NEAR, STONE_WEIGHT, WINDOW, WINDOW_WEIGHT, Floats
from alphazero.nn.lines.vectors import unit
from gomoku.features import OPPONENT, OWN
from gomoku.jit import kernel
from gomoku.rules import MAX_SIZE

SPARE_ROWS = 4 + WINDOW
"""Rows beyond the points: products round up to four, and each place in a window has a row for "no point"."""

_STRIDE = MAX_SIZE + 2
_OWN, _OPPONENT, _POINT = 1, 8, 64  # What a cell adds to a sum over cells.
_KIND = np.full(_POINT, -1, np.int64)
_KIND[[own * _OWN + opponent * _OPPONENT for own, opponent in KINDS]] = range(len(KINDS))
_COUNT_BITS = 6


class Points(NamedTuple):
    """Room for one position."""

    moves: NDArray[np.int32]  # [point]
    inputs: Floats  # [point, input]
    windows: NDArray[np.int32]  # [window, 6]: the rows of its five places, and its kind
    counts: NDArray[np.int64]  # [row]: a counter of windows for each kind
    cells: NDArray[np.int32]  # [2, cell]: what is there, and its row
    near: NDArray[np.int64]  # [y + NEAR]: a bit for each x


def new_points(size: int, planes: int, kind: DTypeLike = np.float32) -> Points:
    """Allocate room for a board of a size."""
    rows = size * size + SPARE_ROWS
    return Points(
        np.zeros(rows, np.int32),
        np.zeros((rows, planes + len(KINDS)), kind),
        np.zeros((len(DIRECTIONS) * size * size, WINDOW + 1), np.int32),
        np.zeros(rows, np.int64),
        np.zeros((2, _STRIDE * _STRIDE), np.int32),
        np.zeros(size + 2 * NEAR, np.int64),
    )


@kernel
def find_points(planes: NDArray[np.uint8], size: int, points: Points) -> tuple[int, int]:
    """Fill `points` from planes `[C, H * W]`; return the number of points, and of windows with two or more."""
    cells, rows, near = points.cells[0], points.cells[1], points.near
    near[:] = anywhere = 0
    for y in range(size):
        stones = 0
        for x in range(size):
            move = np.uint64(y * size + x)  # Unsigned indices spare the test for a negative one.
            cell = planes[OWN, move] * _OWN + planes[OPPONENT, move] * _OPPONENT
            cells[np.uint64((y + 1) * _STRIDE + x + 1)] = cell
            stones |= (cell > 0) << x
        for around in range(y, y + 2 * NEAR + 1):
            near[around] |= stones
        anywhere |= stones
    if not anywhere:
        near[size // 2 : size // 2 + 2 * NEAR + 1] = 1 << size // 2
    count, nowhere = 0, len(points.moves) - WINDOW
    for y in range(size):
        columns = 0
        for shift in range(NEAR + 1):
            columns |= near[y + NEAR] << shift | near[y + NEAR] >> shift
        for x in range(size):
            at = np.uint64((y + 1) * _STRIDE + x + 1)
            is_point = columns >> x & (cells[at] == 0)
            cells[at] += is_point * _POINT
            rows[at] = count if is_point else nowhere
            points.moves[np.uint64(count)] = y * size + x
            count += is_point
    points.counts[:count] = 0
    windows = _find_windows(size, points)
    _fill_inputs(planes, size, points, count)
    return count, windows


@kernel
def _find_windows(size: int, points: Points) -> int:
    cells, rows, count, nowhere = points.cells[0], points.cells[1], 0, len(points.moves) - WINDOW
    for dx, dy in DIRECTIONS:
        step, span = dy * _STRIDE + dx, WINDOW - 1
        for y in range(size - span * dy):
            for x in range(span * (dx < 0), size - span * (dx > 0)):
                first, held = (y + 1) * _STRIDE + x + 1, 0
                for place in range(WINDOW):
                    held += cells[np.uint64(first + place * step)]
                kind = _KIND[np.uint64(held) % np.uint64(_POINT)]
                if held < _POINT or kind < 0:
                    continue
                for place in range(WINDOW):
                    row = rows[np.uint64(first + place * step)]
                    row += place * (row == nowhere)
                    points.windows[np.uint64(count), place] = row
                    points.counts[np.uint64(row)] += 1 << _COUNT_BITS * kind
                points.windows[np.uint64(count), WINDOW] = kind
                count += held >= 2 * _POINT
    return count


@kernel
def _fill_inputs(planes: NDArray[np.uint8], size: int, points: Points, count: int) -> None:
    cells, one = points.cells[0], unit(points.inputs)
    stone, window = np.float32(STONE_WEIGHT * one), np.float32(WINDOW_WEIGHT * one)
    for point in range(count):
        move, inputs = np.uint32(points.moves[point]), points.inputs[point]
        for plane in range(len(planes)):
            inputs[plane] = planes[plane, move] * one
        corner, own, opponent = move + move // np.uint32(size) * (_STRIDE - size), 0, 0
        for y in range(3):
            for x in range(3):
                cell = cells[np.uint64(corner + y * _STRIDE + x)]
                own += cell == _OWN
                opponent += cell == _OPPONENT
        inputs[OWN], inputs[OPPONENT] = np.float32(own) * stone, np.float32(opponent) * stone
        for kind in range(len(KINDS)):
            windows = np.int32(points.counts[point] >> _COUNT_BITS * kind & (1 << _COUNT_BITS) - 1)
            inputs[np.uint64(len(planes) + kind)] = np.float32(windows) * window
