"""Forced moves, and the moves near the stones."""

import numpy as np
from numpy.typing import NDArray

from gomoku.grid import (
    BLACK,
    EMPTY,
    NO_CELL,
    STEPS,
    STRIDE,
    WHITE,
    Grid,
    find_threat,
    play,
    row_start,
    undo,
)
from gomoku.jit import as_int, kernel
from gomoku.patterns import (
    BLOCKED,
    FAIR,
    FOULS,
    MAKES_FIVE,
    MAKES_FOUR,
    MAKES_WIN,
    OFFSETS,
    PATTERNS,
    REACH,
    THREATS,
    WEIGHTS,
)
from gomoku.renju import can_move, is_legal

_CROWDED = 16


@kernel
def forced_moves(grid: Grid, cells: NDArray[np.int16]) -> tuple[int, int]:
    """Write into `cells` the moves that threats leave to the side to move, in a game that is not over.

    Return `(count, plies)`. A count of 0 means that nothing is forced. With `plies` > 0 the one move written wins:
    the five comes in that many plies. With `plies` < 0 every move loses in `-plies`, and the one written resists.
    With `plies` == 0 every move that is left out loses by force.
    """
    side, other = grid.turn, grid.turn ^ 1
    five = find_threat(grid, side, MAKES_FIVE, NO_CELL)
    if five:
        cells[0] = five
        return 1, 1
    block = find_threat(grid, other, MAKES_FIVE, NO_CELL)
    if block:
        if not is_legal(grid, block, side):
            cells[0] = _first_legal(grid)
            return 1, -2
        cells[0] = block
        return 1, -2 if grid.counts[other, MAKES_FIVE] > 1 else 0
    win = winning_four(grid)
    if win:
        cells[0] = win
        return 1, 3
    return _defences(grid, cells) if grid.counts[other, MAKES_WIN] else (0, 0)


@kernel
def winning_four(grid: Grid) -> int:
    """Return a cell where the side to move makes an open or double four that wins, if the opponent has no four."""
    cell = find_threat(grid, grid.turn, MAKES_WIN, NO_CELL)
    while cell:
        if is_legal(grid, cell, grid.turn) and not _stalemates(grid, cell):
            break
        cell = find_threat(grid, grid.turn, MAKES_WIN, cell)
    return cell


@kernel
def legal_moves(grid: Grid, cells: NDArray[np.int16]) -> int:
    """Write every legal cell of the side to move into `cells`, and return their number."""
    count = 0
    fouls = grid.renju and grid.turn == BLACK
    for y in range(grid.width):
        for cell in range(row_start(y), row_start(y) + grid.width):
            if grid.cells[cell] == EMPTY and (not fouls or is_legal(grid, cell, grid.turn)):
                cells[count] = cell
                count += 1
    return count


@kernel
def near_moves(grid: Grid, reach: int, cells: NDArray[np.int16], count: int) -> int:
    """Move to the front of `cells[:count]` those within `reach` of a stone or that make a four; return how many.

    `reach` is at most `REACH`, and the cells are in row-major order. On an empty board the centre counts as a stone.
    """
    near, row, mask, centre = 0, -1, 0, REACH + grid.width // 2
    for index in range(count):
        cell = cells[index]
        if cell // STRIDE != row:
            row, columns = cell // STRIDE, 0
            for y in range(row - reach, row + reach + 1):
                columns |= grid.rows[y] if grid.stones else (y == centre) << centre
            mask = columns
            for shift in range(1, reach + 1):
                mask |= columns << shift | columns >> shift
        if mask >> cell % STRIDE & 1 or grid.threats[grid.turn, cell] >= MAKES_FOUR:
            cells[index], cells[near] = cells[near], cell
            near += 1
    return near


@kernel
def _defences(grid: Grid, cells: NDArray[np.int16]) -> tuple[int, int]:
    """Against a coming open or double four, only one's own fours and moves that spoil every such point will do."""
    side, other = grid.turn, grid.turn ^ 1
    if grid.renju and side == BLACK and legal_moves(grid, cells) < _CROWDED:
        return 0, 0  # Black may yet be saved by having no legal point.
    count, first = 0, NO_CELL
    threat = find_threat(grid, other, MAKES_WIN, NO_CELL)
    while threat:
        # Whether a suspect point is legal can turn on a stone far from its lines, so it forces nothing.
        if not (grid.renju and other == BLACK and FOULS[grid.codes[BLACK, threat]] != FAIR):
            if not first:
                first, count = threat, legal_moves(grid, cells)
            kept = 0
            for index in range(count):
                cell = cells[index]
                if grid.threats[side, cell] >= MAKES_FOUR or _spoils(grid, cell, threat):
                    cells[kept] = cell
                    kept += 1
            count = kept
        threat = find_threat(grid, other, MAKES_WIN, threat)
    if first and not count:
        cells[0] = first if is_legal(grid, first, side) else _first_legal(grid)
        return 1, -4
    return count, 0


@kernel
def _spoils(grid: Grid, cell: int, threat: int) -> bool:
    """Whether a stone of the side to move on `cell` stops the opponent from winning on `threat`."""
    dx, dy = cell % STRIDE - threat % STRIDE, cell // STRIDE - threat // STRIDE
    if max(abs(dx), abs(dy)) > REACH or (dx and dy and abs(dx) != abs(dy)):
        return False
    if cell == threat:
        return True
    other = grid.turn ^ 1
    line = 0 if dy == 0 else 1 if dx == 0 else 2 if dx == dy else 3
    offset = (cell - threat) // STEPS[line]
    key = grid.keys[threat, line, other] + BLOCKED * WEIGHTS[offset - OFFSETS[0] - (offset > 0)]
    code = grid.codes[other, threat] & ~(15 << 4 * line) | as_int(PATTERNS[grid.kinds[other], key]) << 4 * line
    return bool(THREATS[0, code] < MAKES_WIN)


@kernel
def _stalemates(grid: Grid, cell: int) -> bool:
    """Whether white's move leaves black with forbidden points only, which draws."""
    if not grid.renju or grid.turn != WHITE:
        return False
    play(grid, cell)
    stuck = not can_move(grid)
    undo(grid, cell)
    return stuck


@kernel
def _first_legal(grid: Grid) -> int:
    for cell in range(row_start(0), row_start(grid.width)):
        if is_legal(grid, cell, grid.turn):
            return cell
    return NO_CELL
