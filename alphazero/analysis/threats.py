"""The fours and open threes on a board, and what a stone on an empty point would make.

They are read from the board's own patterns. Importing this module does not load Numba.
"""

from dataclasses import dataclass, replace
from itertools import takewhile
from typing import TYPE_CHECKING, Literal

from gomoku.plain_rules import DIRECTIONS, shift
from gomoku.position import Position
from gomoku.rules import COLOURS, Colour, Point, format_point

if TYPE_CHECKING:
    from gomoku import Board

Shape = Literal["five", "open four", "two fours", "four and three", "two threes", "four", "open three", "open two"]

SHAPE_WORDS: dict[Shape, str] = {
    "five": "a winning row",
    "open four": "an open four",
    "two fours": "two fours at once",
    "four and three": "a four and a three at once",
    "two threes": "two open threes at once",
    "four": "a four",
    "open three": "an open three",
    "open two": "an open two",
}
FORKS: tuple[Shape, ...] = ("open four", "two fours", "four and three", "two threes")
"""The shapes that threaten in two places, the strongest first."""


@dataclass(frozen=True, slots=True)
class Threat:
    """A four, which one more stone makes a five, or an open three, which one more makes an open four."""

    shape: Shape
    stones: tuple[Point, ...]
    """In order along the line."""

    direction: Point
    points: tuple[Point, ...]
    """Where that one more stone may legally go."""

    def is_in_line_with(self, point: Point) -> bool:
        """Whether a point lies on the threat's row, column or diagonal."""
        (x, y), (dx, dy) = self.stones[0], self.direction
        return (point[0] - x) * dy == (point[1] - y) * dx


def threats_of(board: "Board", colour: Colour) -> list[Threat]:
    """Return a side's fours and open threes, whoever is to move. The fours come first."""
    from gomoku import patterns

    found: dict[tuple[bool, tuple[Point, ...], Point], list[Point]] = {}
    for point in strong_points(board, colour, patterns.MAKES_WIN):
        lines = line_patterns(board, point, colour)
        wanted = patterns.FIVE if patterns.FIVE in lines.values() else patterns.OPEN_FOUR
        for direction in (direction for direction, pattern in lines.items() if pattern == wanted):
            stones = _stones_beside(board, point, direction, colour)
            found.setdefault((wanted != patterns.FIVE, stones, direction), []).append(point)
    threats: list[Threat] = []
    for (is_three, stones, direction), points in sorted(found.items()):
        shape: Shape = "open three" if is_three else "open four" if len(points) > 1 else "four"
        # Three of a four's stones are not a threat of their own.
        if not (is_three and any(each.direction == direction and {*stones} & {*each.stones} for each in threats)):
            threats.append(Threat(shape, stones, direction, tuple(points)))
    return threats


def threats_made(board: "Board", point: Point, colour: Colour) -> list[Threat]:
    """Return the threats that a stone on an empty point would be part of, whoever is to move."""
    return [threat for threat in threats_of(with_turn(board, colour, point), colour) if point in threat.stones]


def shape_of(threats: list[Threat]) -> Shape | None:
    """Return the name for the threats that one stone makes, as `threats_made` lists them."""
    shapes = [threat.shape for threat in threats]
    fours, threes = shapes.count("four"), shapes.count("open three")
    if "open four" in shapes or fours > 1:
        return "open four" if "open four" in shapes else "two fours"
    if fours:
        return "four and three" if threes else "four"
    return "two threes" if threes > 1 else "open three" if threes else None


def shapes_in_reach(board: "Board", colour: Colour, *, forks_only: bool = False) -> dict[Point, Shape]:
    """Return what a side's next stone could make, from an open three upwards, on each point where it is legal."""
    from gomoku import patterns
    from gomoku.fives import five_points

    shapes: dict[Point, Shape] = dict.fromkeys(five_points(board, colour), "five")
    own_turn = with_turn(board, colour)
    for point in strong_points(board, colour, patterns.MAKES_THREES if forks_only else patterns.MAKES_THREE):
        shape = None if point in shapes else shape_of(threats_made(own_turn, point, colour))
        if shape and (shape in FORKS or not forks_only):
            shapes[point] = shape
    return shapes


def strong_points(board: "Board", colour: Colour, least: int) -> list[Point]:
    """Return the legal points where a side's stone makes `least` or more, as `gomoku.patterns` ranks the threats."""
    from gomoku.grid import EMPTY, point_at

    strong = (board.grid.threats[COLOURS.index(colour)] >= least) & (board.grid.cells == EMPTY)
    points = map(point_at, strong.nonzero()[0].tolist())
    return [point for point in points if colour == "white" or not board.foul(point)]


def line_patterns(board: "Board", point: Point, colour: Colour) -> dict[Point, int]:
    """Return the pattern of `gomoku.patterns` that a stone on an empty point would make in each direction."""
    from gomoku.grid import cell_at

    code = int(board.grid.codes[COLOURS.index(colour), cell_at(point)])
    return {direction: code >> 4 * index & 15 for index, direction in enumerate(DIRECTIONS)}


def with_turn(board: "Board", colour: Colour, move: Point | None = None) -> "Board":
    """Return a new board on which `colour` has the turn, or with `move` has just used it."""
    if board.turn == colour:
        board = board.copy()
    else:
        position = Position.from_board(board)
        board = replace(position, setup=tuple(position.stones().items()), first=colour, moves=()).board()
    if move:
        board.push(move)
    return board


def line_name(point: Point, direction: Point, size: int) -> str:
    """Return `row 5`, `column h` or `a diagonal`."""
    name = format_point(point, size)
    if not all(direction):
        return f"row {name[1:]}" if direction[0] else f"column {name[0]}"
    return "a diagonal"


def _stones_beside(board: "Board", point: Point, direction: Point, colour: Colour) -> tuple[Point, ...]:
    """Return the stones that a stone on `point` would join into one unbroken row."""

    def is_own(each: Point) -> bool:
        return min(each) >= 0 and max(each) < board.size and board.stone(each) == colour

    rays = ((shift(point, direction, sign * steps) for steps in range(1, 6)) for sign in (1, -1))
    return tuple(sorted(stone for ray in rays for stone in takewhile(is_own, ray)))
