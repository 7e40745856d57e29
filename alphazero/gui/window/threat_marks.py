"""The Threats overlay: the fours and open threes on the board, and the points where a stone would make a fork."""

from dataclasses import dataclass
from functools import lru_cache

from alphazero.analysis.threats import Shape, shapes_in_reach, threats_of
from alphazero.gui.ruling import board_of, judge
from gomoku.position import Position
from gomoku.rules import COLOURS, Colour, Point

SIGNS: dict[Shape, str] = {
    "five": "5",
    "open four": "O4",
    "two fours": "44",
    "four and three": "43",
    "two threes": "33",
    "four": "4",
    "open three": "3",
}


@dataclass(frozen=True, slots=True)
class Threats:
    """The threats of both sides, whoever is to move."""

    rows: frozenset[tuple[Point, Point, bool]] = frozenset()
    """The end stones of each four and open three, and whether it is a four."""

    points: tuple[tuple[Point, Colour, Shape], ...] = ()
    """What a stone would make. Black's forbidden points are left out."""


@lru_cache(maxsize=64)
def find_threats(position: Position, *, every: bool = False) -> Threats:
    """Return the real threats, or with `every` also each point that makes a lone four or open three."""
    if judge(position).outcome:
        return Threats()
    board = board_of(position)
    threats = [threat for colour in COLOURS for threat in threats_of(board, colour)]
    shapes = {colour: shapes_in_reach(board, colour, forks_only=not every) for colour in COLOURS}
    return Threats(
        frozenset((threat.stones[0], threat.stones[-1], threat.shape != "open three") for threat in threats),
        tuple((point, colour, shape) for colour in COLOURS for point, shape in shapes[colour].items()),
    )
