"""Which moves are legal: renju's forbidden points."""

from gomoku.jit import as_int, kernel
from gomoku.patterns import FAIR, FOULS, MAKES_FIVE, OPEN_FOUR, OPEN_THREE, SUSPECT, THREE_THREE
from gomoku.position import BLACK, EMPTY, STEPS, Position, is_full, lift, pattern_of, place, row_start


@kernel
def is_legal(pos: Position, cell: int, side: int) -> bool:
    """Whether `side` may play a cell."""
    if pos.cells[cell] != EMPTY:
        return False
    if not pos.renju or side != BLACK or FOULS[pos.codes[BLACK, cell]] == FAIR:
        return True
    return foul(pos, cell) == FAIR


@kernel
def can_move(pos: Position) -> bool:
    """Whether the side to move has a legal point. If not, the game is drawn."""
    if not pos.renju or pos.turn != BLACK:
        return not is_full(pos)
    for cell in range(row_start(0), row_start(pos.width)):  # noqa: SIM110
        if is_legal(pos, cell, pos.turn):
            return True
    return False


@kernel
def foul(pos: Position, cell: int) -> int:
    """Judge black's move on an empty cell in renju: `FAIR`, `THREE_THREE`, `FOUR_FOUR` or `TOO_LONG`."""
    return _foul(pos, as_int(cell))


@kernel
def _foul(pos: Position, cell: int) -> int:
    code = pos.codes[BLACK, cell]
    verdict = as_int(FOULS[code])
    if verdict != SUSPECT:
        return verdict
    threes = 0
    place(pos, cell, as_int(BLACK))
    for line in range(4):
        if pattern_of(code, line) != OPEN_THREE:
            continue
        # A straight four through the new stone can be completed only at the first gap on either side of it.
        for step in (STEPS[line], -STEPS[line]):
            gap = cell + step
            while pos.cells[gap] == BLACK:
                gap += step
            if (
                pos.cells[gap] == EMPTY
                and pattern_of(pos.codes[BLACK, gap], line) == OPEN_FOUR
                and pos.threats[BLACK, gap] != MAKES_FIVE
                and _foul(pos, as_int(gap)) == FAIR
            ):
                threes += 1
                break
    lift(pos, cell)
    return THREE_THREE if threes > 1 else FAIR
