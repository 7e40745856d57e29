"""Which moves are legal: renju's forbidden points."""

from gomoku.grid import BLACK, EMPTY, STEPS, Grid, is_full, lift, pattern_of, place, row_start
from gomoku.jit import as_int, kernel
from gomoku.patterns import FAIR, FOULS, MAKES_FIVE, OPEN_FOUR, OPEN_THREE, SUSPECT, THREE_THREE


@kernel
def is_legal(grid: Grid, cell: int, side: int) -> bool:
    """Whether `side` may play a cell."""
    if grid.cells[cell] != EMPTY:
        return False
    if not grid.renju or side != BLACK or FOULS[grid.codes[BLACK, cell]] == FAIR:
        return True
    return foul(grid, cell) == FAIR


@kernel
def can_move(grid: Grid) -> bool:
    """Whether the side to move has a legal point. If not, the game is drawn."""
    if not grid.renju or grid.turn != BLACK:
        return not is_full(grid)
    for cell in range(row_start(0), row_start(grid.width)):  # noqa: SIM110
        if is_legal(grid, cell, grid.turn):
            return True
    return False


@kernel
def foul(grid: Grid, cell: int) -> int:
    """Judge black's move on an empty cell in renju: `FAIR`, `THREE_THREE`, `FOUR_FOUR` or `TOO_LONG`."""
    return _foul(grid, as_int(cell))


@kernel
def _foul(grid: Grid, cell: int) -> int:
    code = grid.codes[BLACK, cell]
    verdict = as_int(FOULS[code])
    if verdict != SUSPECT:
        return verdict
    threes = 0
    place(grid, cell, as_int(BLACK))
    for line in range(4):
        if pattern_of(code, line) != OPEN_THREE:
            continue
        # A straight four through the new stone can be completed only at the first gap on either side of it.
        for step in (STEPS[line], -STEPS[line]):
            gap = cell + step
            while grid.cells[gap] == BLACK:
                gap += step
            if (
                grid.cells[gap] == EMPTY
                and pattern_of(grid.codes[BLACK, gap], line) == OPEN_FOUR
                and grid.threats[BLACK, gap] != MAKES_FIVE
                and _foul(grid, as_int(gap)) == FAIR
            ):
                threes += 1
                break
    lift(grid, cell)
    return THREE_THREE if threes > 1 else FAIR
