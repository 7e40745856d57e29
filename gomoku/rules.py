"""One record for each rule; the names of colours and points; and which games exist."""

import re
from typing import Any, Literal, NamedTuple, get_args

from gomoku.errors import GomokuError, IllegalMoveError, unknown

Point = tuple[int, int]
"""`(x, y)` from the top left, from 0."""

Rule = Literal["freestyle", "standard", "renju", "caro", "caro_overline"]
"""Replay files store a rule's index in this list, so a new rule goes at its end."""

Colour = Literal["black", "white"]
Outcome = Literal["black", "white", "draw"]

RULES: tuple[Rule, ...] = get_args(Rule)
COLOURS: tuple[Colour, ...] = get_args(Colour)
MIN_SIZE = 3
MAX_SIZE = 22


class WinningRow(NamedTuple):
    """The unbroken rows that win for one side. The board's tables and the solvers' tables are generated from `wins`."""

    length: int = 5
    overline_wins: bool = True
    """Whether a longer row wins too."""

    shut_wins: bool = True
    """Whether a row of just `length` wins when it is shut: when an enemy stone lies directly beyond each of its ends.
    The edge of the board does not shut a row."""

    def wins(self, length: Any, shut: Any) -> Any:
        """Whether a row wins. The arguments are a number and a truth value, or NumPy arrays of them."""
        return (length == self.length) & (shut <= self.shut_wins) | (length > self.length) & self.overline_wins


class RuleSet(NamedTuple):
    """All that tells one rule from another: how it is played, and what each file format and protocol calls it."""

    title: str
    """Its name in menus, and in the RU property of the SGF files that we write."""

    summary: str
    """The rule in a sentence or two, for players."""

    black: WinningRow
    white: WinningRow

    code: int
    """Its number in the Gomocup protocol, which some SGF files also give as their RU property."""

    words: str
    """A regular expression that finds its names in lower-case text, such as SGF's RU property."""

    precedence: int
    """Where a text has the words of several rules, as "standard caro" does, the highest precedence decides."""

    other_codes: tuple[int, ...] = ()
    """Further numbers that Gomocup managers send for it."""

    yixin_code: int | None = None
    """Its number in Yixin-Board's protocol and files, and in Rapfi's databases."""

    leagues: tuple[str, ...] = ()
    """The Gomocup leagues that play it, in lower case, as the last line of a PSQ file names them."""

    fouls: bool = False
    """Whether black may not make two threes, two fours or an overline."""

    passing: bool = False
    """Whether a player may pass."""

    shorter_rows: bool = False
    """Whether it can also be played to three or four in a row."""

    def winning_row(self, colour: Colour, connect: int = 5) -> WinningRow:
        """Return the rows that win for a side, in a game that is played to `connect` in a row."""
        return (self.black if colour == "black" else self.white)._replace(length=connect)


_FIVE_OR_MORE = WinningRow()
_EXACTLY_FIVE = WinningRow(overline_wins=False)

RULE_SETS: dict[Rule, RuleSet] = {
    "freestyle": RuleSet(
        title="Freestyle",
        summary="Five or more in a row win.",
        black=_FIVE_OR_MORE,
        white=_FIVE_OR_MORE,
        code=0,
        words="free",
        precedence=1,
        yixin_code=0,
        leagues=("freestyle", "fastgame"),
        shorter_rows=True,
    ),
    "standard": RuleSet(
        title="Standard",
        summary="Exactly five in a row win.",
        black=_EXACTLY_FIVE,
        white=_EXACTLY_FIVE,
        code=1,
        words="standard|exact",
        precedence=0,
        yixin_code=1,
        leagues=("standard",),
    ),
    "renju": RuleSet(
        title="Renju",
        summary="Black may not make two open threes, two fours or more than five. A player may pass.",
        black=_EXACTLY_FIVE,
        white=_FIVE_OR_MORE,
        code=4,
        words=r"renju|\brif\b|soos|tara[gn]|yamaguchi|sakata",
        precedence=2,
        other_codes=(5,),
        yixin_code=2,
        leagues=("renju",),
        fouls=True,
        passing=True,
    ),
    "caro": RuleSet(
        title="Caro",
        summary="Exactly five in a row win, unless the opponent's stones shut both ends.",
        black=WinningRow(overline_wins=False, shut_wins=False),
        white=WinningRow(overline_wins=False, shut_wins=False),
        code=9,
        words="caro",
        precedence=3,
        leagues=("caro",),
    ),
    "caro_overline": RuleSet(
        title="Caro overline",
        summary="Five in a row win, unless the opponent's stones shut both ends. Six or more always win.",
        black=WinningRow(shut_wins=False),
        white=WinningRow(shut_wins=False),
        code=8,
        words=r"caro[\W_]*overline",
        precedence=4,
    ),
}

RULE_NAMES = f"{', '.join(RULES[:-1])} or {RULES[-1]}"
"""The rules as a phrase, for help texts and messages."""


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
    shorter_rows = RULE_SETS[rule].shorter_rows
    if connect is None:
        connect = min(5, size) if shorter_rows else 5
    if connect not in (3, 4, 5):
        raise GomokuError(f"connect must be 3, 4 or 5, got {connect}")
    if connect != 5 and not shorter_rows:
        raise GomokuError(f"{rule} is played to five in a row; connect={connect} needs freestyle")
    return connect


def rule_named(text: str) -> Rule | None:
    """Return the rule that a game file means by a name or a number, or None if it names no rule."""
    text = text.strip().lower()
    matching = [
        rule
        for rule, record in RULE_SETS.items()
        if text in (str(record.code), str(record.yixin_code)) or re.search(record.words, text)
    ]
    return max(matching, key=lambda rule: RULE_SETS[rule].precedence, default=None)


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
