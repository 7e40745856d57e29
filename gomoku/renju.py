"""Which moves are legal: renju's forbidden points."""

import numpy as np
from numpy.typing import NDArray

from gomoku.grid import BLACK, EMPTY, STEPS, STRIDE, Grid, empties, pattern_at, pattern_of, spans_of, toggle, track_of
from gomoku.jit import as_int, inner, kernel, lowest_bit
from gomoku.patterns import FAIR, FOULS, MAKES_FIVE, OPEN_FOUR, OPEN_THREE, REACH, SUSPECT, THREATS, THREE_THREE


@kernel
def is_legal(grid: Grid, cell: int, side: int) -> bool:
    """Whether `side` may play a cell."""
    if grid.cells[cell] != EMPTY:
        return False
    if not grid.renju or side != BLACK or FOULS[grid.codes[BLACK, cell]] == FAIR:
        return True
    return foul(grid, as_int(cell)) == FAIR


@kernel
def forbidden_cells(grid: Grid, cells: NDArray[np.int16]) -> int:
    """Write the empty cells that black may not play into `cells`, in row-major order, and return their number."""
    count = 0
    for row in range(REACH, REACH + grid.width):
        free = empties(grid.tracks[row])
        while free:
            cell = row * STRIDE + lowest_bit(free)
            free &= free - 1
            if not is_legal(grid, cell, as_int(BLACK)):
                cells[count] = cell
                count += 1
    return count


@inner
def can_move(grid: Grid, side: int) -> bool:
    """Whether `side` has a legal point, by the tracks alone. If the side to move has none, the game is drawn."""
    for row in range(REACH, REACH + grid.width):
        free = empties(grid.tracks[row])
        while free:
            if not grid.renju or side != BLACK or foul(grid, row * STRIDE + lowest_bit(free)) == FAIR:
                return True
            free &= free - 1
    return False


@kernel
def foul(grid: Grid, cell: int) -> int:
    """Judge black's move on an empty cell, by the tracks alone: `FAIR`, `THREE_THREE`, `FOUR_FOUR` or `TOO_LONG`.

    It calls itself, so `cell` must be an int64.
    """
    code = _code(grid, cell)
    verdict = as_int(FOULS[code])
    if verdict != SUSPECT:
        return verdict
    threes = 0
    toggle(grid, cell, as_int(BLACK))
    for line in range(4):
        if pattern_of(code, line) != OPEN_THREE:
            continue
        track, at = track_of(cell, line)
        own, blocked = spans_of(grid.tracks[track], at, as_int(BLACK))
        # A straight four through the new stone can be completed only at the first gap on either side of it.
        for way in (1, -1):
            offset = way
            while own >> REACH + offset & 1:
                offset += way
            if blocked >> REACH + offset & 1:
                continue
            gap = cell + offset * STEPS[line]
            made = _code(grid, gap)
            if pattern_of(made, line) == OPEN_FOUR and THREATS[0, made] != MAKES_FIVE and foul(grid, gap) == FAIR:
                threes += 1
                break
    toggle(grid, cell, as_int(BLACK))
    return THREE_THREE if threes > 1 else FAIR


@inner
def _code(grid: Grid, cell: int) -> int:
    code = 0
    for line in range(4):
        track, at = track_of(cell, line)
        code |= pattern_at(grid, grid.tracks[track], at, as_int(BLACK)) << 4 * line
    return code & 0xFFFF
