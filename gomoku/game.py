"""A game in progress, as the arena, the window and the engine keep it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from gomoku.position import Position
from gomoku.rules import COLOURS, Colour, Outcome, Point, other

if TYPE_CHECKING:
    from gomoku.board import Board
    from gomoku.records import GameRecord


@dataclass
class Game:
    """The moves so far, the time that they took, and how it ended. Only what touches `board` needs Numba."""

    position: Position
    result: Outcome | None = None
    """A result that the board need not show: a resignation, a forfeit, or what a file says."""

    reason: str = ""
    seconds: dict[Colour, float] = field(default_factory=lambda: dict.fromkeys(COLOURS, 0.0))
    """Each side's time to think."""

    @property
    def moves(self) -> tuple[Point, ...]:
        """The moves so far."""
        return self.position.moves

    @cached_property
    def board(self) -> "Board":
        """The position under the rules. It is shared: look at it, and move with `play`."""
        return self.position.board()

    @property
    def outcome(self) -> Outcome | None:
        """The winner or `"draw"`, on the board or else as declared."""
        return self.board.outcome or self.result

    def play(self, move: Point, seconds: float = 0.0) -> None:
        """Make a move that took `seconds` to choose, or raise `IllegalMoveError`. The time counts either way."""
        self.seconds[self.position.turn] += seconds
        self.board.push(move)
        self.position = replace(self.position, moves=(*self.moves, self.board.moves[-1]))

    def follow(self, move: Point) -> None:
        """Take note of a move on a free point, in a game that somebody else referees."""
        self.position = self.position.after(move)
        vars(self).pop("board", None)

    def forfeit(self, loser: Colour, reason: str) -> None:
        """End the game off the board."""
        self.result, self.reason = other(loser), reason

    def record(self, black: str, white: str) -> "GameRecord":
        """Return the game between players of these names, for a file."""
        from gomoku.records import GameRecord

        return GameRecord.from_board(self.board, black=black, white=white, result=self.outcome, reason=self.reason)
