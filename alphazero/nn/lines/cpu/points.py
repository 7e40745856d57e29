"""From a position's stones to its points and windows. Cells are numbered as in a `Grid`."""

from typing import NamedTuple

import numpy as np

from alphazero.nn.architecture import Architecture
from alphazero.nn.lines.cpu.forms import MOST_ROWS
from alphazero.nn.lines.cpu.pointers import Pointer, Struct, at, c_function, cast_like, clear_bytes, copy_bytes
from alphazero.nn.lines.cpu.promise import keep_most_promising, new_promise_memory
from alphazero.nn.lines.gates import CODES, KINDS, gates_for
from alphazero.nn.lines.layout import DIRECTIONS, NEAR, WINDOW
from gomoku.features import BOARD, OPPONENT, OWN, PLANES
from gomoku.grid import CELLS, STRIDE
from gomoku.jit import inner, lowest_bit
from gomoku.patterns import REACH
from gomoku.rules import MAX_SIZE

INPUT_BYTES = 64
"""The room for a point's inputs, a whole number of vectors."""

MOST_WINDOWS, WINDOW_FIELDS = len(DIRECTIONS) * MAX_SIZE * (MAX_SIZE - WINDOW + 1), 1 + 2 * WINDOW

INDEX_SCALE = 16
"""A window's fields are multiplied by this, so that x86 can turn them into a vector's address within the load."""

# A cell has one of the first three bits set, so that a sum over cells counts each; from the last on, a point's row.
_OWN, _OPPONENT, _POINT, _ROW = 0, WINDOW, 2 * WINDOW, 14

_KIND = np.zeros(1 << _POINT, np.int16)
_KIND[[own << _OWN | theirs << _OPPONENT for own, theirs in KINDS]] = INDEX_SCALE * np.arange(len(KINDS))
_GATE = (INDEX_SCALE * gates_for(True).numbers).astype(np.int16).ravel()


class Points(NamedTuple):
    """One position's points and windows. Each point has a *row* of the activations."""

    size: int
    planes: int
    patterns: int
    limit: int  # The most points; 0 for no limit.
    stones: Pointer  # [y + REACH]: bit `x + REACH` for a stone of the side to move, `STRIDE` higher for the opponent's
    near: Pointer  # [y + REACH]: bit `x + REACH` for a point
    cells: Pointer  # [cell]
    promises: Pointer  # Scratch for `keep_most_promising`
    counts: Pointer  # [1 + WINDOW]: the points; then the windows that hold one of them, two, and so on
    cells_of_rows: Pointer  # [row]: the point's cell
    moves: Pointer  # [row]
    inputs: Pointer  # [row, INPUT_BYTES]: whole numbers, before `STONE_WEIGHT` and `WINDOW_WEIGHT`
    windows: Pointer  # [points - 1, MOST_WINDOWS, WINDOW_FIELDS]: the kind, the points' rows, their gates


def new_points(size: int, architecture: Architecture) -> Struct:
    """Allocate `Points` for a size of board."""
    points = Points(
        size,
        PLANES[architecture.features],
        int(architecture.patterns),
        architecture.points,
        stones=np.zeros(STRIDE, np.int64),
        near=np.zeros(STRIDE, np.int64),
        cells=np.zeros(CELLS, np.int32),
        promises=new_promise_memory(),
        counts=np.zeros(1 + WINDOW, np.int64),
        cells_of_rows=np.zeros(MOST_ROWS, np.int32),
        moves=np.zeros(MOST_ROWS, np.int32),
        inputs=np.zeros((MOST_ROWS, INPUT_BYTES), np.uint8),
        windows=np.zeros((WINDOW, MOST_WINDOWS, WINDOW_FIELDS), np.int16),
    )
    return Struct(points)


@c_function
def find_points(struct: Pointer) -> float:
    """Fill all of `Points` from its `stones`, except for the inputs that come from other planes, which stay zero."""
    size, planes, patterns, limit, stones, near, cells, promises = struct[0][:8]
    counts, cells_of_rows, moves, inputs, windows = struct[0][8:]
    board, anywhere, rows = (1 << size) - 1 << REACH, 0, 0
    clear_bytes(cells, 4 * CELLS)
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
        near[y] = bits & board & ~(stones[y] | stones[y] >> STRIDE)
    if limit:
        keep_most_promising(near, limit, size, stones, promises)

    for y in range(REACH, REACH + size):
        bits = near[y]
        while bits:
            x = lowest_bit(bits)
            cell, row, around = y * STRIDE + x, at(inputs, rows * INPUT_BYTES), 0
            for offset in (-STRIDE, 0, STRIDE):
                around += cells[cell + offset - 1] + cells[cell + offset] + cells[cell + offset + 1]
            clear_bytes(row, INPUT_BYTES)
            row[OWN], row[OPPONENT] = around >> _OWN & 15, around >> _OPPONENT & 15
            cells_of_rows[rows], moves[rows] = cell, (y - REACH) * size + x - REACH
            rows += 1
            bits &= bits - 1
    for index in range(rows):
        cells[cells_of_rows[index]] = 1 << _POINT | index * INDEX_SCALE << _ROW

    clear_bytes(counts, 8 * (1 + WINDOW))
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


@c_function
def read_planes(struct: Pointer, planes: Pointer) -> float:
    """Fill all of `Points` from one position's planes `[C, H * W]`."""
    points = struct[0]
    size, area = points.size, points.size * points.size
    for y in range(size):
        own, theirs, bits = at(planes, OWN * area + y * size), at(planes, OPPONENT * area + y * size), 0
        for x in range(size):
            bits |= ((own[x] != 0) + ((theirs[x] != 0) << STRIDE)) << x
        points.stones[y + REACH] = bits << REACH
    find_points(struct)
    rows = points.counts[0]
    for plane in range(BOARD, points.planes, 2):  # Two at a time: there is an even number.
        source, inputs = at(planes, plane * area), at(points.inputs, plane)
        for row in range(rows):
            move = points.moves[row]
            inputs[row * INPUT_BYTES], inputs[row * INPUT_BYTES + 1] = source[move], source[area + move]
    return 0.0


@inner
def list_bytes(points: Points) -> int:
    """Return the memory that `copy_lists` needs."""
    windows = 0
    for count in range(2, WINDOW + 1):
        windows += points.counts[count]
    return 8 * (1 + WINDOW) + 4 * points.counts[0] + 2 * WINDOW_FIELDS * windows  # type: ignore[no-any-return]


@inner
def copy_lists(points: Points, memory: Pointer, save: bool) -> None:
    """Save what the backward pass needs of `Points` to `memory`, or load it from there."""
    end = _copy(points.counts, cast_like(memory, points.inputs), 8 * (1 + WINDOW), save)
    end = _copy(points.moves, end, 4 * points.counts[0], save)
    for count in range(2, WINDOW + 1):  # A window with one point carries no message.
        windows = at(points.windows, (count - 1) * MOST_WINDOWS * WINDOW_FIELDS)
        end = _copy(windows, end, 2 * WINDOW_FIELDS * points.counts[count], save)


@inner
def _copy(field: Pointer, memory: Pointer, count: int, save: bool) -> Pointer:
    if save:
        copy_bytes(memory, field, count)
    else:
        copy_bytes(field, memory, count)
    return at(memory, count)
