"""What a match is to play, and what it has played."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from alphazero.arena.play import points_of
from alphazero.arena.rating import Pair
from gomoku.records import GameRecord
from gomoku.rules import Colour


class Fixture(NamedTuple):
    """One game of a match. Two players meet twice in a round, on that round's opening."""

    round: int
    black: str
    white: str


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

    @property
    def fixture(self) -> Fixture:
        """The game's place in the schedule."""
        return Fixture(self.round, self.record.black, self.record.white)

    def colour_of(self, name: str) -> Colour:
        """Return the side that a player had."""
        return "black" if name == self.record.black else "white"

    def points(self, name: str) -> float:
        """Return what a player took."""
        assert self.record.result is not None
        return points_of(self.record.result, self.colour_of(name))

    def moves_by(self, name: str) -> int:
        """Return how many moves a player chose."""
        parity = self.colour_of(name) == "white"
        return sum(ply % 2 == parity for ply in range(self.opening_plies, len(self.record.moves)))


def schedule(names: Sequence[str], rounds: int, *, gauntlet: bool) -> list[Fixture]:
    """Return a match's games, pairing by pairing: all against all, or the first player against the rest."""
    return [
        Fixture(number, black, white)
        for index, first in enumerate(names[:1] if gauntlet else names)
        for second in names[index + 1 :]
        for number in range(rounds)
        for black, white in ((first, second), (second, first))
    ]


def distinct_pairs(games: Iterable[PlayedGame]) -> tuple[list[Pair], int]:
    """Return the complete pairs, and how many more were left out as move-for-move repeats of one of them.

    Deterministic players who meet an opening again play the same two games again, which proves nothing new.
    """
    halves: dict[Fixture, PlayedGame] = {}
    pairs: dict[object, Pair] = {}
    complete = 0
    for game in games:
        number, black, white = game.fixture
        first = halves.pop(Fixture(number, white, black), None)
        if first is None:
            halves[game.fixture] = game
            continue
        complete += 1
        pairs.setdefault(course_of(first, game), Pair(white, black, first.points(white) + game.points(white)))
    return list(pairs.values()), complete - len(pairs)


def course_of(*games: PlayedGame) -> object:
    """Return a key that two pairs share if the same players made the same moves in them."""
    return frozenset((game.record.black, game.record.result, tuple(game.record.moves)) for game in games)
