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
from gomoku.rules import COLOURS, MAX_SIZE, RULE_SETS, Point, Rule

BLACK, WHITE, EMPTY, WALL = range(4)
STRIDE = MAX_SIZE + 2 * REACH
CELLS = STRIDE * STRIDE
STEPS = np.array([1, STRIDE, STRIDE + 1, STRIDE - 1])
NO_CELL = 0
"""Lies in the wall, so it can stand for "none"."""

_ZOBRIST = np.random.default_rng(0).integers(1, 2**63, (2, CELLS))
_WHITE_TO_MOVE = int(_ZOBRIST[WHITE, NO_CELL])


class Grid(Protocol):
    """Mirrors `GRID`. Keys, codes and threats hold for empty cells only: a stone's stay as they were when it was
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


GRID = np.dtype(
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


def new_grid(size: int, rule: Rule, connect: int) -> Grid:
    """Return an empty board with black to move."""
    return copy_grid(_empty_grid(size, rule, connect))


def copy_grid(grid: Grid) -> Grid:
    """Return a position that shares no memory with `grid`."""
    return cast(Grid, memory_of(grid).copy().view(GRID)[0])


def memory_of(grid: Grid) -> NDArray[np.uint8]:
    """Return a position's bytes, not copied."""
    return np.frombuffer(cast(bytes, grid), np.uint8)


def cell_at(point: Point) -> int:
    """Convert a point to a cell."""
    return (point[1] + REACH) * STRIDE + point[0] + REACH


def point_at(cell: int) -> Point:
    """Convert a cell to a point."""
    return cell % STRIDE - REACH, cell // STRIDE - REACH


@kernel
def cell_of(grid: Grid, move: int) -> int:
    """Convert a move to a cell."""
    return (move // grid.width + REACH) * STRIDE + move % grid.width + REACH


@kernel
def move_of(grid: Grid, cell: int) -> int:
    """Convert a cell to a move."""
    return (cell // STRIDE - REACH) * grid.width + cell % STRIDE - REACH


@kernel
def row_start(y: int) -> int:
    """Return the leftmost cell of a row."""
    return (y + REACH) * STRIDE + REACH


@kernel
def play(grid: Grid, cell: int) -> None:
    """Put a stone of the side to move on an empty cell."""
    place(grid, cell, grid.turn)
    pass_turn(grid)


@kernel
def undo(grid: Grid, cell: int) -> None:
    """Take back the last `play`."""
    lift(grid, cell)
    pass_turn(grid)


@kernel
def pass_turn(grid: Grid) -> None:
    """Give the move to the other side."""
    grid.turn ^= 1
    grid.hash ^= _WHITE_TO_MOVE


@kernel
def place(grid: Grid, cell: int, side: int) -> None:
    """Put a stone on an empty cell, leaving the turn alone."""
    grid.cells[cell] = side
    _update(grid, cell, as_int(side), as_int(1))


@kernel
def lift(grid: Grid, cell: int) -> None:
    """Take off the stone that was placed last."""
    side = as_int(grid.cells[cell])
    grid.cells[cell] = EMPTY
    _update(grid, cell, side, as_int(-1))


@kernel
def is_full(grid: Grid) -> bool:
    """Whether no empty cell is left."""
    return grid.stones == grid.width * grid.width


@kernel
def makes_five(grid: Grid, cell: int) -> bool:
    """Whether the side to move wins on the spot by playing an empty cell."""
    return bool(grid.threats[grid.turn, cell] == MAKES_FIVE)


@kernel
def pattern_of(code: int, line: int) -> int:
    """Return one line's pattern from a code."""
    return (code >> 4 * line) & 15


@kernel
def find_threat(grid: Grid, side: int, threat: int, after: int) -> int:
    """Return the first empty cell past `after` where `side` makes `threat`, or `NO_CELL`."""
    if grid.counts[side, threat]:
        for cell in range(max(after + 1, row_start(0)), row_start(grid.width)):
            if grid.threats[side, cell] == threat and grid.cells[cell] == EMPTY:
                return cell
    return NO_CELL


@kernel
def _update(grid: Grid, cell: int, side: int, sign: int) -> None:
    grid.stones += sign
    grid.hash ^= _ZOBRIST[side, cell]
    grid.rows[cell // STRIDE] ^= 1 << cell % STRIDE
    for viewer in range(2):
        grid.counts[viewer, grid.threats[viewer, cell]] -= sign
    for line in range(4):
        for index in range(2 * REACH):
            neighbour = cell - OFFSETS[index] * STEPS[line]
            if grid.cells[neighbour] != EMPTY:
                continue
            for viewer in range(2):
                key = grid.keys[neighbour, line, viewer] + sign * WEIGHTS[index] * (OWN if viewer == side else BLOCKED)
                grid.keys[neighbour, line, viewer] = key
                old = grid.codes[viewer, neighbour]
                code = old & ~(15 << 4 * line) | as_int(PATTERNS[grid.kinds[viewer], np.uint64(key)]) << 4 * line
                grid.codes[viewer, neighbour] = code
                threat = THREATS[grid.renju & (viewer ^ 1), np.uint64(code)]
                if threat != grid.threats[viewer, neighbour]:
                    grid.counts[viewer, grid.threats[viewer, neighbour]] -= 1
                    grid.counts[viewer, threat] += 1
                    grid.threats[viewer, neighbour] = threat


@cache
def _empty_grid(size: int, rule: Rule, connect: int) -> Grid:
    grid = cast(Grid, np.zeros(1, GRID)[0])
    grid.width, grid.connect, grid.renju = size, connect, RULE_SETS[rule].fouls
    loose = {5: FIVE_OR_MORE, 4: FOUR_OR_MORE, 3: THREE_OR_MORE}[connect]
    grid.kinds[:] = [EXACTLY_FIVE if colour in RULE_SETS[rule].exact else loose for colour in COLOURS]
    grid.cells[:] = WALL
    grid.cells.reshape(STRIDE, STRIDE)[REACH : REACH + size, REACH : REACH + size] = EMPTY
    empty = np.flatnonzero(grid.cells == EMPTY)
    walls = grid.cells[empty[:, None, None] + STEPS[:, None] * OFFSETS] == WALL
    keys = (walls * BLOCKED * WEIGHTS).sum(-1)
    for side in (BLACK, WHITE):
        grid.keys[empty, :, side] = keys
        codes = (PATTERNS[grid.kinds[side], keys].astype(np.int64) << 4 * np.arange(4)).sum(-1)
        grid.codes[side, empty] = codes
        grid.threats[side, empty] = THREATS[int(grid.renju and side == BLACK), codes]
        grid.counts[side] = np.bincount(grid.threats[side, empty], minlength=8)
    return grid
