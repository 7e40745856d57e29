"""The names of rules, colours and points, and which games exist."""

import re
from typing import Literal, NamedTuple, get_args

from gomoku.errors import GomokuError, IllegalMoveError, unknown

Point = tuple[int, int]
"""`(x, y)` from the top left, from 0."""

Rule = Literal["freestyle", "standard", "renju"]
Colour = Literal["black", "white"]
Outcome = Literal["black", "white", "draw"]

RULES: tuple[Rule, ...] = get_args(Rule)
COLOURS: tuple[Colour, ...] = get_args(Colour)
MIN_SIZE = 3
MAX_SIZE = 22


class RuleSet(NamedTuple):
    """All that tells one rule from another."""

    exact: tuple[Colour, ...]
    """The sides for which a longer row does not win."""

    fouls: bool
    """Whether black may not make two threes, two fours or an overline."""

    code: int
    """Its number in the Gomocup protocol."""

    def wins(self, colour: Colour, length: int, connect: int = 5) -> bool:
        """Whether an unbroken row of a length wins."""
        return length == connect or (length > connect and colour not in self.exact)


RULE_SETS: dict[Rule, RuleSet] = {
    "freestyle": RuleSet(exact=(), fouls=False, code=0),
    "standard": RuleSet(exact=("black", "white"), fouls=False, code=1),
    "renju": RuleSet(exact=("black",), fouls=True, code=4),
}


class Variant(NamedTuple):
    """One game, as `Board` takes it."""

    size: int
    rule: Rule
    connect: int


def check_game(size: int, rule: str, connect: int | None = None) -> int:
    """Refuse a game that does not exist. Return the row that wins: by default 5, or the side of a smaller board."""
    if rule not in RULES:
        raise unknown("rule", rule, RULES)
    _check_size(size)
    if connect is None:
        connect = min(5, size) if rule == "freestyle" else 5
    if connect not in (3, 4, 5):
        raise GomokuError(f"connect must be 3, 4 or 5, got {connect}")
    if connect != 5 and rule != "freestyle":
        raise GomokuError(f"{rule} is played to five in a row; connect={connect} needs freestyle")
    return connect


def other(colour: Colour) -> Colour:
    """Return the opponent's colour."""
    return "white" if colour == "black" else "black"


def index_of(point: Point, size: int) -> int:
    """Return a point's row-major index, the order of a network's policy."""
    return point[1] * size + point[0]


def parse_size(text: str) -> int:
    """Read `15` or `15x15`."""
    match = re.fullmatch(r"\s*(\d{1,9})(?:\s*[xX]\s*(\d{1,9}))?\s*", text)
    if not match:
        raise GomokuError(f"a size is a number such as 15, got {text!r}")
    if match[2] and int(match[1]) != int(match[2]):
        raise GomokuError(f"boards are square, got {text.strip()}")
    _check_size(int(match[1]))
    return int(match[1])


def parse_point(text: str, size: int) -> Point:
    """Read `h8`: the column's letter, `i` included, and the row counted from 1 at the bottom."""
    match = re.fullmatch(r"([a-z])([0-9]{1,2})", text.strip().lower())
    if not match:
        raise IllegalMoveError(f"{text!r} is not a point such as h8")
    x, y = ord(match[1]) - ord("a"), size - int(match[2])
    if not (x < size and 0 <= y < size):
        raise IllegalMoveError(f"{match[0]} is off the {size}x{size} board")
    return x, y


def format_point(point: Point, size: int) -> str:
    """Write a point as `parse_point` reads it."""
    return f"{chr(ord('a') + point[0])}{size - point[1]}"


def _check_size(size: int) -> None:
    if not hasattr(size, "__index__") or not MIN_SIZE <= size <= MAX_SIZE:
        raise GomokuError(f"boards are square, with a size from {MIN_SIZE} to {MAX_SIZE}; got {size!r}")
