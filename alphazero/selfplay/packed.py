"""Games in bulk. Once a round is over they travel, are checked and are stored as a few flat arrays, and no Python
runs for each game or move."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from alphazero.selfplay.episode import Episode, Experience, pack, unpack
from alphazero.system.storage import Arrays

SIZE, RULE, CONNECT, PLIES, OPENING, RESULT, SPARRING = range(7)
"""The columns of the array `games`."""


@dataclass(frozen=True, slots=True, eq=False)
class PackedGames:
    """What `pack` returns: a row of `games` for each, and the arrays of `Episode` end to end."""

    arrays: Arrays

    @classmethod
    def of(cls, episodes: Sequence[Episode]) -> Self:
        """Pack episodes."""
        return cls(pack(episodes))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Put games end to end."""
        if len(parts) < 2:
            return parts[0] if parts else cls.of([])
        return cls({name: np.concatenate([part.arrays[name] for part in parts]) for name in parts[0].arrays})

    def __len__(self) -> int:
        return len(self.arrays["games"])

    @property
    def positions(self) -> int:
        """How many positions they give the learner."""
        return int(np.count_nonzero(self.arrays["counts"]))

    def episodes(self) -> list[Episode]:
        """Unpack them."""
        return unpack(self.arrays)

    def select(self, wanted: NDArray[np.bool_]) -> "PackedGames":
        """Return the games that a mask `[game]` marks."""
        plies = np.repeat(wanted, self.arrays["games"][:, PLIES])
        entries = np.repeat(plies, self.arrays["counts"])
        masks = {"games": wanted, "policy_moves": entries, "policy": entries}
        return PackedGames({name: array[masks.get(name, plies)] for name, array in self.arrays.items()})


class PackedExperience(NamedTuple):
    """An `Experience` with its games packed."""

    games: PackedGames
    simulations: int = 0
    evaluations: int = 0
    batches: int = 0

    @classmethod
    def of(cls, experience: Experience) -> "PackedExperience":
        """Pack an experience."""
        games = PackedGames.of(experience.episodes)
        return cls(games, experience.simulations, experience.evaluations, experience.batches)

    @classmethod
    def joined(cls, parts: Sequence["PackedExperience"]) -> "PackedExperience":
        """Add up one or more."""
        games, *costs = zip(*parts, strict=True)
        return cls(PackedGames.joined(games), *map(sum, costs))


class NewestGames:
    """Collects games, and forgets those that are too old to matter."""

    def __init__(self) -> None:
        self._parts: deque[tuple[PackedGames, int]] = deque()
        self._total = 0

    def add(self, games: PackedGames, amount: int, keep: int) -> None:
        """Add games that count as `amount`, in any unit, and hold on to at least the newest `keep` of that unit."""
        if len(games):
            self._parts.append((games, amount))
            self._total += amount
        while self._parts and self._total - self._parts[0][1] >= keep:
            self._total -= self._parts.popleft()[1]

    def joined(self) -> PackedGames:
        """Return the games, oldest first."""
        return PackedGames.joined([games for games, _ in self._parts])
