"""From a position's stones to its points and windows. Cells are numbered as in a `Grid`."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils

from alphazero.nn.lines.forms import ROWS
from alphazero.nn.lines.gates import CODES, KINDS, WINDOW, gates_for
from alphazero.nn.lines.layout import DIRECTIONS, NEAR
from alphazero.nn.lines.pointers import Pointer, Struct, at, c_function
from alphazero.nn.lines.vectors import intrinsic
from gomoku.features import OPPONENT, OWN
from gomoku.grid import CELLS, STRIDE
from gomoku.jit import lowest_bit
from gomoku.patterns import REACH
from gomoku.rules import MAX_SIZE

INPUT_BYTES = 64
"""The room for a point's inputs, a whole number of vectors."""

MOST_WINDOWS, WINDOW_FIELDS = len(DIRECTIONS) * MAX_SIZE * (MAX_SIZE - WINDOW + 1), 1 + 2 * WINDOW

INDEX_SCALE = 16
"""A window's fields are multiplied by this, so that x86 can scale them to the address of a vector for nothing."""

# A cell has one of the first three bits set, so that a sum over cells counts each; from the last on, a point's row.
_OWN, _OPPONENT, _POINT, _ROW = 0, WINDOW, 2 * WINDOW, 14

_KIND = np.zeros(1 << _POINT, np.int16)
_KIND[[own << _OWN | theirs << _OPPONENT for own, theirs in KINDS]] = INDEX_SCALE * np.arange(len(KINDS))
_GATE = (INDEX_SCALE * gates_for(True).numbers).astype(np.int16).ravel()


class Points(NamedTuple):
    """Room for one position."""

    size: int
    planes: int
    patterns: int
    stones: Pointer  # [y + REACH]: bit `x + REACH` for a stone of the side to move, `STRIDE` higher for the opponent's
    near: Pointer  # [y + REACH]: bit `x + REACH` for a point
    cells: Pointer  # [cell]
    counts: Pointer  # [1 + WINDOW]: the points; then the windows that hold one of them, two, and so on
    places: Pointer  # [row]: the point's cell
    moves: Pointer  # [row]
    inputs: Pointer  # [row, INPUT_BYTES]: whole numbers, not yet weighed
    windows: Pointer  # [points - 1, MOST_WINDOWS, WINDOW_FIELDS]: the kind, the points' rows, their gates


def new_points(size: int, planes: int, patterns: bool) -> Struct:
    """Allocate room for a board of a size."""
    points = Points(
        size,
        planes,
        int(patterns),
        stones=np.zeros(STRIDE, np.int64),
        near=np.zeros(STRIDE, np.int64),
        cells=np.zeros(CELLS, np.int32),
        counts=np.zeros(1 + WINDOW, np.int64),
        places=np.zeros(ROWS, np.int32),
        moves=np.zeros(ROWS, np.int32),
        inputs=np.zeros((ROWS, INPUT_BYTES), np.uint8),
        windows=np.zeros((WINDOW, MOST_WINDOWS, WINDOW_FIELDS), np.int16),
    )
    return Struct(points)


@intrinsic
def _clear(_: Any, pointer: Any, size: Any) -> Any:
    """Zero some bytes."""
    return types.void(pointer, types.int64), lambda _, builder, __, each: cgutils.memset(builder, *each, 0)


@c_function
def find_points(struct: Pointer) -> float:
    """Fill all of `Points` from its `stones`, but for the inputs that the other planes give. Those are left zero."""
    size, planes, patterns, stones, near, cells, counts, places, moves, inputs, windows = struct[0]
    board, anywhere, rows = (1 << size) - 1 << REACH, 0, 0
    _clear(cells, 4 * CELLS)
    for y in range(REACH, REACH + size):
        bits = stones[y]
        anywhere |= bits
        while bits:
            bit = lowest_bit(bits)
            cells[y * STRIDE + (bit & STRIDE - 1)] = 1 << (_OWN if bit < STRIDE else _OPPONENT)
            bits &= bits - 1

    centre = REACH + size // 2
    for y in range(REACH, REACH + size):
        seeds, bits = (not anywhere and abs(y - centre) <= NEAR) << centre, 0
        for offset in range(-NEAR, NEAR + 1):
            seeds |= stones[y + offset]
        seeds |= seeds >> STRIDE
        for offset in range(NEAR + 1):
            bits |= seeds << offset | seeds >> offset
        near[y] = bits = bits & board & ~(stones[y] | stones[y] >> STRIDE)
        while bits:
            x = lowest_bit(bits)
            cell, row, around = y * STRIDE + x, at(inputs, rows * INPUT_BYTES), 0
            for offset in (-STRIDE, 0, STRIDE):
                around += cells[cell + offset - 1] + cells[cell + offset] + cells[cell + offset + 1]
            _clear(row, INPUT_BYTES)
            row[OWN], row[OPPONENT] = around >> _OWN & 15, around >> _OPPONENT & 15
            places[rows], moves[rows] = cell, (y - REACH) * size + x - REACH
            rows += 1
            bits &= bits - 1
    for index in range(rows):
        cells[places[index]] = 1 << _POINT | index * INDEX_SCALE << _ROW

    _clear(counts, 8 * (1 + WINDOW))
    counts[0] = rows
    for y in range(REACH, REACH + size):
        for dx, dy in DIRECTIONS:
            # A window starts where five cells lie on the board, and hold a point and the stones of one side at most.
            bits, held, reached = board if y + (WINDOW - 1) * dy < REACH + size else 0, 0, 0
            right, left = max(dx, 0), max(-dx, 0)
            for place in range(WINDOW):
                bits &= board >> place * right << place * left
                held |= stones[y + place * dy] >> place * right << place * left
                reached |= near[y + place * dy] >> place * right << place * left
            bits &= reached & ~(held & held >> STRIDE)
            while bits:
                first, step = at(cells, y * STRIDE + lowest_bit(bits)), dy * STRIDE + dx
                five = first[0], first[step], first[2 * step], first[3 * step], first[4 * step]
                flags = five[0] + five[1] + five[2] + five[3] + five[4]
                points = flags >> _POINT & 15
                window, field = at(windows, ((points - 1) * MOST_WINDOWS + counts[points]) * WINDOW_FIELDS), 1
                counts[points] += 1
                window[0] = _KIND[flags & len(_KIND) - 1]
                for content in five:  # The next cell overwrites one that is no point, which spares a branch.
                    window[field] = content >> _ROW
                    field += content >> _POINT & 1
                if patterns:
                    code = five[0] + 2 * five[1] + 4 * five[2] + 8 * five[3] + 16 * five[4] & CODES - 1
                    field = 1 + WINDOW
                    for place, content in enumerate(five):
                        window[field] = _GATE[np.uint64(code * WINDOW + place)]
                        field += content >> _POINT & 1
                bits &= bits - 1

    for points in range(1, WINDOW + 1):
        for index in range(counts[points]):
            window = at(windows, ((points - 1) * MOST_WINDOWS + index) * WINDOW_FIELDS)
            column = at(inputs, planes + window[0] // INDEX_SCALE)
            for field in range(1, points + 1):
                column[window[field] * (INPUT_BYTES // INDEX_SCALE)] += 1
    return 0.0
