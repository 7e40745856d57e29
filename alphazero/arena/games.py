"""A match's schedule, and its finished games."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from alphazero.players.base import Analysis
from gomoku.procedures import Procedure
from gomoku.records import GameRecord
from gomoku.rules import Colour, Outcome

ON_TIME = "time"
"""The reason for a loss by an overrun."""

AGREED, MOVE_LIMIT = ADJUDICATED = "adjudication", "move limit"
"""The reasons for which a referee ends a game."""


class Fixture(NamedTuple):
    """One game of a match. Two players meet twice in a round, on that round's opening."""

    round: int
    black: str
    """The player who begins as black. An opening procedure may swap the colours."""

    white: str


class MoveNote(NamedTuple):
    """The time and the nodes that a move took, and its player's evaluation."""

    seconds: float
    nodes: int = 0
    value: float | None = None
    """In [-1, 1], seen by the mover."""

    proof: int = 0
    """Plies to a proven five, negative if the opponent's."""

    @classmethod
    def from_analysis(cls, analysis: Analysis, seconds: float) -> Self:
        """Return the note on an analysis's best move."""
        best = analysis.best
        value = None if best.value is None or not math.isfinite(best.value) else round(float(best.value), 4)
        return cls(round(seconds, 4), int(analysis.nodes), value, int(best.win_in or -(best.loss_in or 0)))

    def __str__(self) -> str:
        parts = [f"{self.seconds:.3f} s"]
        if self.nodes:
            parts.append(f"{self.nodes} nodes")
        if self.value is not None:
            parts.append(f"value {self.value:+.3f}")
        if self.proof:
            parts.append(f"{'win' if self.proof > 0 else 'loss'} in {abs(self.proof)}")
        return ", ".join(parts)


class Turns(NamedTuple):
    """One side's turns in a game: its moves, its decisions in an opening procedure, and a turn that it forfeited."""

    taken: int = 0
    longest: float = 0.0
    """In seconds."""

    unsearched: int = 0
    """How many answers an engine gave without a search, by its own account."""

    def after(self, seconds: float, *, unsearched: bool) -> Self:
        """Return the counts with one more turn."""
        return type(self)(self.taken + 1, max(self.longest, round(seconds, 4)), self.unsearched + unsearched)


@dataclass(frozen=True, slots=True, kw_only=True)
class PlayedGame:
    """A finished game of a match."""

    record: GameRecord
    round: int
    """From 0. Two players meet twice in a round."""

    opening_plies: int
    forfeit: bool
    """Whether the loser forfeited; `record.reason` says why."""

    seconds: dict[Colour, float]
    """Each side's time to think. Games that shared a batch share its time."""

    turns: dict[Colour, Turns] | None = None
    """None if the source of the game has no times."""

    notes: tuple[MoveNote, ...] = ()
    """One for each move after the opening; empty if the source of the game has none."""

    procedure: Procedure | None = None
    """The opening procedure's decisions. The record names the players by the colours that they ended with."""

    @property
    def fixture(self) -> Fixture:
        """The game's place in the schedule."""
        if self.procedure and self.procedure.swapped:
            return Fixture(self.round, self.record.white, self.record.black)
        return Fixture(self.round, self.record.black, self.record.white)

    def colour_of(self, name: str) -> Colour:
        """Return the side that a player had."""
        return "black" if name == self.record.black else "white"

    def points(self, name: str) -> float:
        """Return the points that a player scored: 0, 0.5 or 1."""
        assert self.record.result is not None
        return points_of(self.record.result, self.colour_of(name))


def points_of(result: Outcome, colour: Colour) -> float:
    """Return the points that a side scores with a result."""
    return 0.5 if result == "draw" else float(result == colour)


def schedule(names: Sequence[str], rounds: int, *, gauntlet: bool) -> list[Fixture]:
    """Return a match's games, round by round: all against all, or the first player against the rest."""
    return [
        Fixture(number, black, white)
        for number in range(rounds)
        for index, first in enumerate(names[:1] if gauntlet else names)
        for second in names[index + 1 :]
        for black, white in ((first, second), (second, first))
    ]
