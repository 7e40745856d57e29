"""One game, apart from any file format."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from gomoku.position import Position
from gomoku.rules import Colour, Outcome, Point, Rule, check_game

if TYPE_CHECKING:
    from gomoku import Board


class RecordWarning(UserWarning):
    """Part of a game could not be read or written; the rest was."""


@dataclass(slots=True)
class GameRecord:
    """A game, finished or not."""

    size: int
    rule: Rule
    moves: list[Point]
    connect: int = 0
    """Stones in a row to win. Left out, it is as on a `Board`: five, or the side of a smaller board."""

    setup: dict[Point, Colour] = field(default_factory=dict)
    """Stones that stood on the board before the first move."""

    first: Colour = "black"
    """Who made the first of `moves`."""

    black: str = ""
    white: str = ""
    result: Outcome | None = None
    """It may be one that the board does not show, as after a resignation or a forbidden move."""

    reason: str = ""

    def __post_init__(self) -> None:
        self.moves = list(self.moves)
        self.connect = check_game(self.size, self.rule, self.connect or None)

    @classmethod
    def from_board(cls, board: Board, **details: Any) -> Self:
        """Return the game on `board`. `details` may give `black`, `white`, `result` and `reason`."""
        position, details = Position.from_board(board), {"result": board.outcome, **details}
        return cls(board.size, board.rule, board.moves, board.connect, board.setup, position.first, **details)

    def board(self, plies: int | None = None) -> Board:
        """Return a new board with the first `plies` moves played; by default, all."""
        return position_of(self, plies).board()

    def stones(self, colour: Colour) -> list[Point]:
        """Return the set-up stones of one colour."""
        return [point for point, owner in self.setup.items() if owner == colour]


def position_of(record: GameRecord, plies: int | None = None) -> Position:
    """Return the position after a record's first `plies` moves; by default, all."""
    setup, moves = tuple(record.setup.items()), tuple(record.moves[:plies])
    return Position(
        size=record.size, rule=record.rule, connect=record.connect, setup=setup, first=record.first, moves=moves
    )
