"""The overlay: the fours and open threes on the board, and the points that would make one, or a fork."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product, takewhile

from alphazero.gui.ruling import board_of, judge
from gomoku.plain_rules import DIRECTIONS, shift
from gomoku.position import Position
from gomoku.rules import COLOURS, Colour, Point

MEANINGS = {
    "5": "five",
    "44": "an open four, or two fours",
    "43": "a four and an open three",
    "33": "two open threes",
    "4": "a four",
    "3": "an open three",
}
FORKS = ("5", "44", "43", "33")


@dataclass(frozen=True, slots=True)
class Threats:
    """Of both sides, whoever is to move."""

    rows: frozenset[tuple[Point, Point, bool]] = frozenset()
    """The end stones of each four and open three, and whether it is a four."""

    points: tuple[tuple[Point, Colour, str], ...] = ()
    """What a stone would make, as a key of `MEANINGS`. Black's forbidden points are left out."""


@lru_cache(maxsize=64)
def find_threats(position: Position) -> Threats:
    """Read the board's own patterns. The rules must have loaded."""
    from gomoku import patterns
    from gomoku.grid import cell_at

    if judge(position).outcome:
        return Threats()
    board, stones, rows, points = board_of(position), position.stones(), set(), []
    signs = {patterns.MAKES_FIVE: "5", patterns.MAKES_WIN: "44", patterns.MAKES_FOUR_THREE: "43"}
    signs |= {patterns.MAKES_THREES: "33", patterns.MAKES_FOUR: "4", patterns.MAKES_THREE: "3"}
    for point, (side, colour) in product(map(board.point, range(board.size**2)), enumerate(COLOURS)):
        sign = signs.get(int(board.grid.threats[side, cell_at(point)]))
        if sign is None or point in stones or (colour == "black" and board.foul(point)):
            continue
        points.append((point, colour, sign))
        for index, direction in enumerate(DIRECTIONS):
            pattern = int(board.grid.codes[side, cell_at(point)]) >> 4 * index & 15
            if pattern == (patterns.FIVE if sign == "5" else patterns.OPEN_FOUR):
                row = sorted(_row_through(point, direction, stones, colour))
                rows.add((row[0], row[-1], sign == "5"))
    return Threats(frozenset(rows), tuple(points))


def _row_through(point: Point, direction: Point, stones: dict[Point, Colour], colour: Colour) -> list[Point]:
    rays = ((shift(point, direction, sign * steps) for steps in range(1, 6)) for sign in (1, -1))
    return [stone for ray in rays for stone in takewhile(lambda each: stones.get(each) == colour, ray)]
