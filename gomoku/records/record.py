"""One game, apart from any file format."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import gomoku
from gomoku.rules import Colour, Outcome, Point, Rule, check_game, other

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
        moves = list(board.moves)
        first = other(board.turn) if len(moves) % 2 else board.turn
        details = {"result": board.outcome, **details}
        return cls(board.size, board.rule, moves, board.connect, dict(board.setup), first, **details)

    def board(self, plies: int | None = None) -> Board:
        """Return a new board with the first `plies` moves played; by default, all."""
        if self.setup or self.first != "black":
            board = gomoku.Board.from_stones(
                black=self.stones("black"),
                white=self.stones("white"),
                size=self.size,
                rule=self.rule,
                connect=self.connect,
                turn=self.first,
            )
        else:
            board = gomoku.Board(self.size, self.rule, self.connect)
        for move in self.moves[:plies]:
            board.push(move)
        return board

    def stones(self, colour: Colour) -> list[Point]:
        """Return the set-up stones of one colour."""
        return [point for point, owner in self.setup.items() if owner == colour]
