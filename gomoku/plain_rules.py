"""The rules in plain Python.

`Board` needs Numba, which takes a second to load and a minute to compile the first time. The engine must follow the
game and give legal moves meanwhile.
"""

from collections.abc import Iterator
from itertools import product

from gomoku.errors import GomokuError
from gomoku.position import Position
from gomoku.rules import RULE_SETS, Colour, Point, other

DIRECTIONS = ((1, 0), (0, 1), (1, 1), (1, -1))


class PlainBoard:
    """Judges a position of five in a row, which need not be one that a game could have had."""

    def __init__(self, position: Position) -> None:
        self.size, self.turn, self.colours = position.size, position.turn, position.stones()
        self._rules = RULE_SETS[position.rule]

    def is_empty(self, point: Point) -> bool:
        """Whether a point is on the board and free."""
        return 0 <= point[0] < self.size and 0 <= point[1] < self.size and point not in self.colours

    def empty_points(self) -> list[Point]:
        """Return the free points in row-major order."""
        return [(x, y) for y, x in product(range(self.size), repeat=2) if (x, y) not in self.colours]

    def wins(self, point: Point, colour: Colour) -> bool:
        """Whether a stone of `colour` on `point` is, or would be, part of a winning row."""
        row = self._rules.winning_row(colour)
        return any(row.wins(self._length(point, way, colour), self._is_shut(point, way, colour)) for way in DIRECTIONS)

    def is_legal(self, point: Point) -> bool:
        """Whether the side to move may play on an empty point."""
        return not (self._rules.fouls and self.turn == "black" and self._is_foul(point))

    def check_unfinished(self) -> None:
        """Refuse a position that has no move to give."""
        for point, colour in self.colours.items():
            if self.wins(point, colour):
                raise GomokuError(f"the game is over: {colour} has won")
        if not any(self.is_legal(point) for point in self.empty_points()):
            raise GomokuError("the game is over: no legal move is left")

    def _length(self, point: Point, direction: Point, colour: Colour) -> int:
        return 1 + self._reach(point, direction, 1, colour) + self._reach(point, direction, -1, colour)

    def _is_shut(self, point: Point, direction: Point, colour: Colour) -> bool:
        """Whether enemy stones lie directly beyond both ends of the row through `point`."""
        ends = (shift(point, direction, sign * (self._reach(point, direction, sign, colour) + 1)) for sign in (1, -1))
        return all(self.colours.get(end) == other(colour) for end in ends)

    def _reach(self, point: Point, direction: Point, sign: int, colour: Colour) -> int:
        count = 0
        while self.colours.get(shift(point, direction, sign * (count + 1))) == colour:
            count += 1
        return count

    def _ends(self, point: Point, direction: Point) -> Iterator[Point]:
        """Yield the empty points at the two ends of the black row through `point`."""
        for sign in (1, -1):
            end = shift(point, direction, sign * (self._reach(point, direction, sign, "black") + 1))
            if self.is_empty(end):
                yield end

    def _completions(self, point: Point, direction: Point) -> int:
        return sum(self._length(end, direction, "black") == 5 for end in self._ends(point, direction))

    def _is_foul(self, point: Point) -> bool:
        lengths = [self._length(point, direction, "black") for direction in DIRECTIONS]
        if max(lengths) >= 5:
            return 5 not in lengths
        self.colours[point] = "black"
        try:
            fours = [self._completions(point, direction) for direction in DIRECTIONS]
            # Both ends of an unbroken four complete the same four.
            if sum(min(count, 1) if length == 4 else count for count, length in zip(fours, lengths, strict=True)) > 1:
                return True
            quiet = [direction for direction, count in zip(DIRECTIONS, fours, strict=True) if not count]
            return sum(self._has_three(point, direction) for direction in quiet) > 1
        finally:
            del self.colours[point]

    def _has_three(self, point: Point, direction: Point) -> bool:
        for end in self._ends(point, direction):
            if self._length(end, direction, "black") == 4:
                self.colours[end] = "black"
                straight = self._completions(end, direction) == 2
                del self.colours[end]
                if straight and not self.wins(end, "black") and not self._is_foul(end):
                    return True
        return False


def shift(point: Point, direction: Point, steps: int) -> Point:
    """Return the point that lies `steps` along a direction."""
    return point[0] + steps * direction[0], point[1] + steps * direction[1]
