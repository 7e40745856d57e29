"""The state that kernels work on, and its incremental update.

A *cell* indexes a 32 x 32 grid whose walls are wide enough that no line needs a bounds test. A *move* is
`y * width + x`, as networks and files know it.
"""

from functools import cache
from typing import Any, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from gomoku.jit import as_int, inner, kernel, lowest_bit, record
from gomoku.patterns import (
    KEY_BITS,
    KEY_MASK,
    KEYS_AFTER,
    KEYS_BEFORE,
    MAKES_FIVE,
    PATTERNS,
    REACH,
    SPAN,
    THREATS,
    WINNING_ROWS,
)
from gomoku.rules import COLOURS, MAX_SIZE, RULE_SETS, Point, Rule

BLACK, WHITE, EMPTY, WALL = range(4)
STRIDE = MAX_SIZE + 2 * REACH
CELLS = STRIDE * STRIDE
STEPS = np.array([1, STRIDE, STRIDE + 1, STRIDE - 1])
NO_CELL = 0
"""Lies in the wall, so it can stand for "none"."""

ZOBRIST = np.random.default_rng(0).integers(1, 2**63, (2, CELLS))
WHITE_TO_MOVE = int(ZOBRIST[WHITE, NO_CELL])

TRACKS = 4 * 2 * STRIDE
HALF = 32
"""A *track* is a whole row, column or diagonal, as one word. Bit `n` is set where its `n`th cell holds a black stone,
bit `HALF + n` where it holds a white one, and both in the wall."""


class Grid(Protocol):
    """Mirrors `GRID`. Codes and threats hold for empty cells only: a stone's stay as they were when it was placed,
    which is right again once it is lifted, provided that stones are lifted in reverse order."""

    hash: int
    width: int
    connect: int
    renju: int
    shutting: int  # Whether a five can be shut, as in caro. A four may then have two blocks.
    turn: int
    stones: int
    reach: int  # The span of the neighbours whose patterns a stone can change.
    kinds: NDArray[np.uint32]  # [side]: the index of its winning row in `WINNING_ROWS`
    counts: NDArray[np.int64]  # [side, threat]: empty cells with that threat
    rows: NDArray[np.int64]  # [cell // STRIDE]: a bit for each stone
    tracks: NDArray[np.int64]  # [track]
    marks: NDArray[np.uint32]  # [side, threat, cell // STRIDE]: a bit for each empty cell with that threat
    cells: NDArray[np.uint8]  # [cell]
    codes: NDArray[np.uint16]  # [side, cell]
    threats: NDArray[np.uint8]  # [side, cell]


GRID = record(
    **dict.fromkeys(("hash", "width", "connect", "renju", "shutting", "turn", "stones", "reach"), np.int64),
    kinds=(np.uint32, 2),
    counts=(np.int64, (2, 8)),
    rows=(np.int64, STRIDE),
    tracks=(np.int64, TRACKS),
    marks=(np.uint32, (2, 8, STRIDE)),
    cells=(np.uint8, CELLS),
    codes=(np.uint16, (2, CELLS)),
    threats=(np.uint8, (2, CELLS)),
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
    return ((cell >> 5) - REACH) * grid.width + (cell & 31) - REACH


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
    grid.hash ^= WHITE_TO_MOVE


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
def makes_five(grid: Grid, cell: int) -> bool:
    """Whether the side to move wins on the spot by playing an empty cell."""
    return bool(grid.threats[grid.turn, cell] == MAKES_FIVE)


@kernel
def pattern_of(code: int, line: int) -> int:
    """Return one line's pattern from a code."""
    return (code >> 4 * line) & 15


@inner
def track_of(cell: int, line: int) -> tuple[int, int]:
    """Return the track through a cell in one of the four directions, and the cell's place on it."""
    y, x = cell >> 5 & 31, cell & 31
    if line == 0:
        return y, x
    return 2 * STRIDE * line + (x if line == 1 else x - y + STRIDE if line == 2 else x + y), y


@inner
def toggle(grid: Grid, cell: int, side: int) -> None:
    """Put a stone on the tracks alone, or take it off. That is all that the solver and the fouls look at."""
    for line in range(4):
        track, at = track_of(cell, line)
        grid.tracks[track] ^= 1 << at + HALF * side


@inner
def spans_of(word: int, at: int, side: int) -> tuple[int, int]:
    """Return the spans, around a place on a track, of a side's stones and of the cells that it cannot use."""
    shift = at - REACH
    blocked = word >> shift + HALF * (side ^ 1) & SPAN
    return word >> shift + HALF * side & SPAN & ~blocked, blocked


def _keys_of(word: Any, at: Any) -> Any:
    """Return both sides' keys of a place on a track, packed. NumPy runs this on arrays, and kernels on numbers."""
    bits, mask = word >> at - REACH, (1 << REACH) - 1
    before = bits & mask | bits >> HALF - REACH & mask << REACH
    after = bits >> REACH + 1 & mask | bits >> HALF + 1 & mask << REACH
    return KEYS_BEFORE[before] + KEYS_AFTER[after]


keys_of = inner(_keys_of)


@inner
def key_for(keys: int, side: int) -> int:
    """Return one side's key from the packed pair."""
    return as_int(keys) >> KEY_BITS * side & KEY_MASK


@inner
def pattern_at(grid: Grid, word: int, at: int, side: int) -> int:
    """Return what a stone of `side` would make at a place on a track."""
    return as_int(PATTERNS[grid.kinds[side], key_for(keys_of(word, at), side)])


@inner
def empties(word: int) -> int:
    """Return a bit for each empty cell of a track. A row's track has the row's own number."""
    return ~(word | word >> HALF) & (1 << HALF) - 1


@kernel
def find_threat(grid: Grid, side: int, threat: int, after: int) -> int:
    """Return the first empty cell past `after` where `side` makes `threat`, or `NO_CELL`."""
    if grid.counts[side, threat]:
        later = -2 << (after & 31)
        for row in range(after >> 5, REACH + grid.width):
            found = as_int(grid.marks[side, threat, row]) & later
            if found:
                return row * STRIDE + lowest_bit(found)
            later = -1
    return NO_CELL


@kernel
def _update(grid: Grid, cell: int, side: int, sign: int) -> None:
    cell &= CELLS - 1  # Masks tell the compiler that no index is negative.
    grid.stones += sign
    grid.hash ^= ZOBRIST[side, cell]
    grid.rows[cell >> 5] ^= 1 << (cell & 31)
    for viewer in range(2):
        _mark(grid, viewer, as_int(grid.threats[viewer, cell]), cell, -sign)
    # Written out, so that each direction's step and shifts are constants. That is measurably faster.
    _update_line(grid, cell, side, as_int(0))
    _update_line(grid, cell, side, as_int(1))
    _update_line(grid, cell, side, as_int(2))
    _update_line(grid, cell, side, as_int(3))


@inner
def _update_line(grid: Grid, cell: int, side: int, line: int) -> None:
    """Toggle a stone on one of its tracks, and update the codes and threats of the empty cells within its reach."""
    patterns = PATTERNS[grid.kinds[BLACK]], PATTERNS[grid.kinds[WHITE]]
    threats = THREATS[grid.renju & 1], THREATS[0]
    track, at = track_of(cell, line)
    word = grid.tracks[track] = grid.tracks[track] ^ 1 << at + HALF * side
    free = empties(word) & grid.reach << at - REACH
    while free:
        there = lowest_bit(free)
        free &= free - 1
        neighbour, keys = cell + (there - at) * STEPS[line] & CELLS - 1, keys_of(word, there)
        for viewer in range(2):
            code = as_int(grid.codes[viewer, neighbour]) & ~(15 << 4 * line)
            code = (code | as_int(patterns[viewer][key_for(keys, viewer)]) << 4 * line) & 0xFFFF
            grid.codes[viewer, neighbour] = code
            threat = as_int(threats[viewer][code])
            if threat != grid.threats[viewer, neighbour]:
                _mark(grid, viewer, as_int(grid.threats[viewer, neighbour]), neighbour, -1)
                _mark(grid, viewer, threat, neighbour, 1)
                grid.threats[viewer, neighbour] = threat


@inner
def _mark(grid: Grid, side: int, threat: int, cell: int, sign: int) -> None:
    grid.counts[side, threat] += sign
    grid.marks[side, threat, cell >> 5] ^= 1 << (cell & 31)


@cache
def _empty_grid(size: int, rule: Rule, connect: int) -> Grid:
    grid = cast(Grid, np.zeros(1, GRID)[0])
    rows = [RULE_SETS[rule].winning_row(colour, connect) for colour in COLOURS]
    grid.width, grid.connect, grid.renju = size, connect, RULE_SETS[rule].fouls
    grid.kinds[:], grid.shutting = [WINNING_ROWS.index(row) for row in rows], not all(row.shut_wins for row in rows)
    # The cells beyond the ends of a five matter only where they can spoil it.
    reach = connect - 1 if all(row.overline_wins and row.shut_wins for row in rows) else REACH
    grid.reach = sum(1 << REACH + offset for offset in range(-reach, reach + 1) if offset)
    grid.cells[:] = WALL
    grid.cells.reshape(STRIDE, STRIDE)[REACH : REACH + size, REACH : REACH + size] = EMPTY
    empty = np.flatnonzero(grid.cells == EMPTY)
    y, x = np.divmod(empty, STRIDE)
    grid.tracks[:] = -1
    tracks = np.stack([y, x, x - y + STRIDE, x + y], -1) + 2 * STRIDE * np.arange(4)  # [cell, line]
    places = np.stack([x, y, y, y], -1)
    np.bitwise_xor.at(grid.tracks, tracks, 1 << places | 1 << places + HALF)
    for side in (BLACK, WHITE):
        keys = _keys_of(grid.tracks[tracks], places) >> KEY_BITS * side & KEY_MASK
        codes = (PATTERNS[grid.kinds[side], keys].astype(np.int64) << 4 * np.arange(4)).sum(-1)
        grid.codes[side, empty] = codes
        threats = grid.threats[side, empty] = THREATS[int(grid.renju and side == BLACK), codes]
        grid.counts[side] = np.bincount(threats, minlength=8)
        np.bitwise_or.at(grid.marks[side], (threats, y), (1 << x).astype(np.uint32))
    return grid
