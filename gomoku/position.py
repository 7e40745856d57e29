"""The state that kernels work on, and its incremental update.

A *cell* indexes a 32 x 32 grid whose walls are wide enough that no line needs a bounds test. A *move* is
`y * width + x`, as networks and files know it.
"""

from functools import cache
from typing import Protocol, cast

import numpy as np
from numpy.typing import NDArray

from gomoku.jit import as_int, kernel
from gomoku.patterns import (
    BLOCKED,
    EXACTLY_FIVE,
    FIVE_OR_MORE,
    FOUR_OR_MORE,
    MAKES_FIVE,
    OFFSETS,
    OWN,
    PATTERNS,
    REACH,
    THREATS,
    THREE_OR_MORE,
    WEIGHTS,
)
from gomoku.rules import MAX_SIZE, Point

BLACK, WHITE, EMPTY, WALL = range(4)
STRIDE = MAX_SIZE + 2 * REACH
CELLS = STRIDE * STRIDE
STEPS = np.array([1, STRIDE, STRIDE + 1, STRIDE - 1])
NO_CELL = 0
"""Lies in the wall, so it can stand for "none"."""

_ZOBRIST = np.random.default_rng(0).integers(1, 2**63, (2, CELLS))
_WHITE_TO_MOVE = int(_ZOBRIST[WHITE, NO_CELL])


class Position(Protocol):
    """Mirrors `POSITION`. Keys, codes and threats hold for empty cells only: a stone's stay as they were when it was
    placed, which is right again once it is lifted, provided that stones are lifted in reverse order."""

    hash: int
    width: int
    connect: int
    renju: int
    turn: int
    stones: int
    kinds: NDArray[np.int64]  # [side]: the kind of row that wins
    counts: NDArray[np.int64]  # [side, threat]: empty cells with that threat
    rows: NDArray[np.int64]  # [cell // STRIDE]: a bit for each stone
    cells: NDArray[np.uint8]  # [cell]
    keys: NDArray[np.uint16]  # [cell, line, side]
    codes: NDArray[np.uint16]  # [side, cell]
    threats: NDArray[np.uint8]  # [side, cell]


POSITION = np.dtype(
    (
        np.record,
        [
            *((name, np.int64) for name in ("hash", "width", "connect", "renju", "turn", "stones")),
            ("kinds", np.int64, 2),
            ("counts", np.int64, (2, 8)),
            ("rows", np.int64, STRIDE),
            ("cells", np.uint8, CELLS),
            ("keys", np.uint16, (CELLS, 4, 2)),
            ("codes", np.uint16, (2, CELLS)),
            ("threats", np.uint8, (2, CELLS)),
        ],
    ),
    align=True,
)


def new_position(size: int, rule: str, connect: int) -> Position:
    """Return an empty board with black to move."""
    return copy_position(_empty_position(size, rule, connect))


def copy_position(pos: Position) -> Position:
    """Return a position that shares no memory with `pos`."""
    return cast(Position, memory_of(pos).copy().view(POSITION)[0])


def memory_of(pos: Position) -> NDArray[np.uint8]:
    """Return a position's bytes, not copied."""
    return np.frombuffer(cast(bytes, pos), np.uint8)


def cell_at(point: Point) -> int:
    """Convert a point to a cell."""
    return (point[1] + REACH) * STRIDE + point[0] + REACH


def point_at(cell: int) -> Point:
    """Convert a cell to a point."""
    return cell % STRIDE - REACH, cell // STRIDE - REACH


@kernel
def cell_of(pos: Position, move: int) -> int:
    """Convert a move to a cell."""
    return (move // pos.width + REACH) * STRIDE + move % pos.width + REACH


@kernel
def move_of(pos: Position, cell: int) -> int:
    """Convert a cell to a move."""
    return (cell // STRIDE - REACH) * pos.width + cell % STRIDE - REACH


@kernel
def row_start(y: int) -> int:
    """Return the leftmost cell of a row."""
    return (y + REACH) * STRIDE + REACH


@kernel
def play(pos: Position, cell: int) -> None:
    """Put a stone of the side to move on an empty cell."""
    place(pos, cell, pos.turn)
    pass_turn(pos)


@kernel
def undo(pos: Position, cell: int) -> None:
    """Take back the last `play`."""
    lift(pos, cell)
    pass_turn(pos)


@kernel
def pass_turn(pos: Position) -> None:
    """Give the move to the other side."""
    pos.turn ^= 1
    pos.hash ^= _WHITE_TO_MOVE


@kernel
def place(pos: Position, cell: int, side: int) -> None:
    """Put a stone on an empty cell, leaving the turn alone."""
    pos.cells[cell] = side
    _update(pos, cell, as_int(side), as_int(1))


@kernel
def lift(pos: Position, cell: int) -> None:
    """Take off the stone that was placed last."""
    side = as_int(pos.cells[cell])
    pos.cells[cell] = EMPTY
    _update(pos, cell, side, as_int(-1))


@kernel
def is_full(pos: Position) -> bool:
    """Whether no empty cell is left."""
    return pos.stones == pos.width * pos.width


@kernel
def makes_five(pos: Position, cell: int) -> bool:
    """Whether the side to move wins on the spot by playing an empty cell."""
    return bool(pos.threats[pos.turn, cell] == MAKES_FIVE)


@kernel
def pattern_of(code: int, line: int) -> int:
    """Return one line's pattern from a code."""
    return (code >> 4 * line) & 15


@kernel
def find_threat(pos: Position, side: int, threat: int, after: int) -> int:
    """Return the first empty cell past `after` where `side` makes `threat`, or `NO_CELL`."""
    if pos.counts[side, threat]:
        for cell in range(max(after + 1, row_start(0)), row_start(pos.width)):
            if pos.threats[side, cell] == threat and pos.cells[cell] == EMPTY:
                return cell
    return NO_CELL


@kernel
def _update(pos: Position, cell: int, side: int, sign: int) -> None:
    pos.stones += sign
    pos.hash ^= _ZOBRIST[side, cell]
    pos.rows[cell // STRIDE] ^= 1 << cell % STRIDE
    for viewer in range(2):
        pos.counts[viewer, pos.threats[viewer, cell]] -= sign
    for line in range(4):
        for index in range(2 * REACH):
            neighbour = cell - OFFSETS[index] * STEPS[line]
            if pos.cells[neighbour] != EMPTY:
                continue
            for viewer in range(2):
                key = pos.keys[neighbour, line, viewer] + sign * WEIGHTS[index] * (OWN if viewer == side else BLOCKED)
                pos.keys[neighbour, line, viewer] = key
                old = pos.codes[viewer, neighbour]
                code = old & ~(15 << 4 * line) | as_int(PATTERNS[pos.kinds[viewer], np.uint64(key)]) << 4 * line
                pos.codes[viewer, neighbour] = code
                threat = THREATS[pos.renju & (viewer ^ 1), np.uint64(code)]
                if threat != pos.threats[viewer, neighbour]:
                    pos.counts[viewer, pos.threats[viewer, neighbour]] -= 1
                    pos.counts[viewer, threat] += 1
                    pos.threats[viewer, neighbour] = threat


@cache
def _empty_position(size: int, rule: str, connect: int) -> Position:
    pos = cast(Position, np.zeros(1, POSITION)[0])
    pos.width, pos.connect, pos.renju = size, connect, rule == "renju"
    loose = {5: FIVE_OR_MORE, 4: FOUR_OR_MORE, 3: THREE_OR_MORE}[connect]
    pos.kinds[BLACK] = loose if rule == "freestyle" else EXACTLY_FIVE
    pos.kinds[WHITE] = EXACTLY_FIVE if rule == "standard" else loose
    pos.cells[:] = WALL
    pos.cells.reshape(STRIDE, STRIDE)[REACH : REACH + size, REACH : REACH + size] = EMPTY
    empty = np.flatnonzero(pos.cells == EMPTY)
    walls = pos.cells[empty[:, None, None] + STEPS[:, None] * OFFSETS] == WALL
    keys = (walls * BLOCKED * WEIGHTS).sum(-1)
    for side in (BLACK, WHITE):
        pos.keys[empty, :, side] = keys
        codes = (PATTERNS[pos.kinds[side], keys].astype(np.int64) << 4 * np.arange(4)).sum(-1)
        pos.codes[side, empty] = codes
        pos.threats[side, empty] = THREATS[int(pos.renju and side == BLACK), codes]
        pos.counts[side] = np.bincount(pos.threats[side, empty], minlength=8)
    return pos
