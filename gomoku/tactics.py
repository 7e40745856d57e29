"""Forced moves, and the moves near the stones."""

import numpy as np
from numpy.typing import NDArray

from gomoku.grid import (
    BLACK,
    CELLS,
    HALF,
    NO_CELL,
    STEPS,
    STRIDE,
    WHITE,
    Grid,
    empties,
    find_threat,
    key_for,
    keys_of,
    pattern_at,
    pattern_of,
    toggle,
    track_of,
)
from gomoku.jit import as_int, inner, kernel, lowest_bit
from gomoku.patterns import (
    FAIR,
    FIVE,
    FOULS,
    FOUR,
    MAKES_FIVE,
    MAKES_FOUR,
    MAKES_WIN,
    REACH,
    SHUTTING_OFFSETS,
    SPAN,
    THREATS,
)
from gomoku.renju import can_move, is_legal

_CROWDED = 16
_FIVE, _WIN, _START = map(as_int, (MAKES_FIVE, MAKES_WIN, NO_CELL))

_IN_LINE = np.zeros(CELLS, np.uint8)
_IN_LINE[STEPS[:, None] * np.arange(-4, 5)] = 1
"""By the difference of two cells, modulo `CELLS`: whether a five can hold both."""


@kernel
def forced_moves(grid: Grid, cells: NDArray[np.int16]) -> tuple[int, int]:
    """Write into `cells` the moves that threats leave to the side to move, in a game that is not over.

    Return `(count, plies)`. A count of 0 means that nothing is forced. With `plies` > 0 the one move written wins:
    the five comes in that many plies. With `plies` < 0 every move loses in `-plies`, and the one written resists.
    With `plies` == 0 every move that is left out loses by force.
    """
    side, other = grid.turn, grid.turn ^ 1
    if grid.counts[side, _FIVE]:
        cells[0] = find_threat(grid, side, _FIVE, _START)
        return 1, 1
    if grid.counts[other, _FIVE]:
        block, second_block = blocks_of(grid, other)
        if second_block:
            cells[0], cells[1] = block, second_block
            return 2, 0
        stopped = _resist(grid, cells, block or find_threat(grid, other, _FIVE, _START)) and block != NO_CELL
        return 1, 0 if stopped else -2
    win = _winning_four(grid)
    if win:
        cells[0] = win
        return 1, 3
    return _defences(grid, cells) if grid.counts[other, _WIN] else (0, 0)


@kernel
def blocks_of(grid: Grid, side: int) -> tuple[int, int]:
    """Return the cells, at most two, on which one enemy stone stops every five that `side` threatens to make.

    `NO_CELL` fills the pair from its end. The cells may be forbidden to the enemy.
    """
    five = find_threat(grid, side, _FIVE, _START)
    if not (five and grid.shutting):
        return five if grid.counts[side, _FIVE] == 1 else _START, _START
    first, second = five, shutting_cell(grid, five, side)
    for _ in range(grid.counts[side, _FIVE] - 1):
        five = find_threat(grid, side, _FIVE, five)
        end = shutting_cell(grid, five, side)
        first = first if first in (five, end) else _START
        second = second if second in (five, end) else _START
    return (first, second) if first else (second, _START)


@kernel
def shutting_cell(grid: Grid, five: int, side: int) -> int:
    """Return the cell on which an enemy stone shuts the five that `side` would make on `five`, or `NO_CELL`."""
    end, rows = _START, 0
    for line in range(4):
        if pattern_of(as_int(grid.codes[side, five]), line) == FIVE:
            track, at = track_of(five, line)
            offset = as_int(SHUTTING_OFFSETS[grid.kinds[side], key_for(keys_of(grid.tracks[track], at), side)])
            end, rows = five + offset * STEPS[line] if offset else _START, rows + 1
    return end if rows == 1 else _START


@inner
def in_line(cell: int, other: int) -> bool:
    """Whether one five can hold both cells."""
    return bool(_IN_LINE[cell - other & CELLS - 1])


@kernel
def legal_moves(grid: Grid, cells: NDArray[np.int16]) -> int:
    """Write every legal cell of the side to move into `cells`, in row-major order, and return their number."""
    count = 0
    for row in range(REACH, REACH + grid.width):
        count = _list_legal(grid, row, as_int(-1), cells, count)
    return count


@kernel
def near_moves(grid: Grid, reach: int, far: bool, cells: NDArray[np.int16]) -> int:
    """Like `legal_moves`, for those within `reach` of a stone or that make a four; or for the `far` rest.

    `reach` is at most `REACH`. On an empty board the centre counts as a stone.
    """
    count, centre = 0, REACH + grid.width // 2
    for row in range(REACH, REACH + grid.width):
        columns = 0 if grid.stones or abs(row - centre) > reach else 1 << centre
        for around in range(row - reach, row + reach + 1):
            columns |= grid.rows[around & 31]
        for _ in range(reach):
            columns |= columns << 1 | columns >> 1
        columns |= _fours(grid, row)
        count = _list_legal(grid, row, ~columns if far else columns, cells, count)
    return count


@inner
def _list_legal(grid: Grid, row: int, columns: int, cells: NDArray[np.int16], count: int) -> int:
    columns &= empties(grid.tracks[row])
    fouls = grid.renju and grid.turn == BLACK
    while columns:
        cell = row * STRIDE + lowest_bit(columns)
        columns &= columns - 1
        if not fouls or is_legal(grid, cell, grid.turn):
            cells[np.uint64(count)] = cell
            count += 1
    return count


@inner
def _fours(grid: Grid, row: int) -> int:
    """Return the columns of a row where the side to move makes a four, or more."""
    columns = 0
    for threat in range(MAKES_FOUR, MAKES_FIVE + 1):
        columns |= as_int(grid.marks[grid.turn & 1, threat, row & 31])
    return columns


@inner
def _winning_four(grid: Grid) -> int:
    """Return a cell where the side to move makes an open or double four that wins, if the opponent has no four."""
    cell = find_threat(grid, grid.turn, _WIN, _START)
    while cell and (not is_legal(grid, cell, grid.turn) or _stalemates(grid, cell)):
        cell = find_threat(grid, grid.turn, _WIN, cell)
    return cell


@inner
def _defences(grid: Grid, cells: NDArray[np.int16]) -> tuple[int, int]:
    """Against a coming open or double four, only one's own fours and moves that spoil every such point will do."""
    side, other = grid.turn, grid.turn ^ 1
    if grid.renju and side == BLACK and _is_crowded(grid, cells):
        return 0, 0  # Black may yet be saved by having no legal point.
    count, first = 0, _START
    threat = find_threat(grid, other, _WIN, _START)
    while threat:
        # Whether a suspect point is legal can turn on a stone far from its lines, so it forces nothing.
        if not (grid.renju and other == BLACK and FOULS[grid.codes[BLACK, threat]] != FAIR):
            if not first:
                first, count = threat, _possible_defences(grid, threat, cells)
            kept = 0
            for index in range(count):
                cell = as_int(cells[index])
                if grid.threats[side, cell] >= MAKES_FOUR or _spoils(grid, cell, threat):
                    cells[kept] = cell
                    kept += 1
            count = kept
        threat = find_threat(grid, other, _WIN, threat)
    if first and not count:
        _resist(grid, cells, first)
        return 1, -4
    return count, 0


@inner
def _is_crowded(grid: Grid, cells: NDArray[np.int16]) -> bool:
    count = 0
    for row in range(REACH, REACH + grid.width):
        count = _list_legal(grid, row, as_int(-1), cells, count)
        if count >= _CROWDED:
            return False
    return True


@inner
def _possible_defences(grid: Grid, threat: int, cells: NDArray[np.int16]) -> int:
    """List one's own fours, and the moves near a threat on the lines where it makes a four."""
    count, x, code = 0, threat & 31, as_int(grid.codes[grid.turn ^ 1, threat])
    for row in range(REACH, REACH + grid.width):
        columns, down = _fours(grid, row), row - (threat >> 5)
        if down == 0:
            columns |= SPAN << x - REACH if pattern_of(code, 0) >= FOUR else 1 << x
        elif abs(down) <= REACH:
            for line in range(1, 4):
                columns |= as_int(pattern_of(code, line) >= FOUR) << x + down * (STEPS[line] - STRIDE)
        count = _list_legal(grid, row, columns, cells, count)
    return count


@inner
def _spoils(grid: Grid, cell: int, threat: int) -> bool:
    """Whether a stone of the side to move on `cell` stops the opponent from winning on `threat`."""
    other = grid.turn ^ 1
    for line in range(4):
        (track, at), (its_track, its_place) = track_of(threat, line), track_of(cell, line)
        if track == its_track:
            pattern = pattern_at(grid, grid.tracks[track] | 1 << its_place + HALF * grid.turn, at, other)
            code = as_int(grid.codes[other, threat]) & ~(15 << 4 * line) | pattern << 4 * line
            return cell == threat or bool(THREATS[0, code] < MAKES_WIN)
    return False


@inner
def _stalemates(grid: Grid, cell: int) -> bool:
    """Whether white's move leaves black with forbidden points only, which draws."""
    if not grid.renju or grid.turn != WHITE:
        return False
    toggle(grid, cell, grid.turn)
    stuck = not can_move(grid, grid.turn ^ 1)
    toggle(grid, cell, grid.turn)
    return stuck


@inner
def _resist(grid: Grid, cells: NDArray[np.int16], block: int) -> bool:
    """Write a block first into `cells` and return True; or if it is forbidden, the first legal move."""
    if is_legal(grid, block, grid.turn):
        cells[0] = block
        return True
    legal_moves(grid, cells)
    return False
