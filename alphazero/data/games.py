"""`Games`: any number of games with all that was recorded about them, in a thread, between ranks and on disk."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from alphazero.data.fields import COUNTED_BY, FIELD, FIELDS, Axis, fields_along
from alphazero.system.storage import Arrays
from gomoku.rules import RULES, Variant


class PointValues(NamedTuple):
    """A number for each point of some positions, stored for the few points at which it is not `fill`."""

    counts: NDArray[Any]  # [position]: how many of the entries belong to it
    points: NDArray[np.int16]  # [entry]
    values: NDArray[Any]  # [entry]
    fill: float = 0.0
    flat: bool = True
    """Whether a batch holds them as `[B, H * W]` rather than `[B, H, W]`."""


@dataclass(frozen=True, slots=True, eq=False)
class Games:
    """One flat array for each row of `FIELDS`, in which the games lie end to end.

    No method runs Python for each game or move, except `split`.
    """

    arrays: Arrays

    @staticmethod
    def of(**given: ArrayLike) -> "Games":
        """Return games with the given fields, and the `missing` value in every other. With none, there are no games."""
        arrays: Arrays = {}
        for field in FIELDS:  # An axis's count comes before its fields.
            if field.name in given:
                arrays[field.name] = np.ascontiguousarray(given[field.name], field.dtype)
            elif field.axis == "game":
                arrays[field.name] = np.full(np.size(given.get("length", ())), field.missing, field.dtype)
            else:
                rows = int(arrays[COUNTED_BY[field.axis].name].sum())
                arrays[field.name] = np.full(rows, field.missing, field.dtype)
        return Games(arrays)

    @staticmethod
    def single(variant: Variant, move: Sequence[int], **given: ArrayLike) -> "Games":
        """Return one game, from its moves and any other fields."""
        size, rule, connect = variant
        return Games.of(size=size, rule=RULES.index(rule), connect=connect, length=len(move), move=move, **given)

    @staticmethod
    def join(parts: Sequence["Games"]) -> "Games":
        """Put games end to end."""
        if len(parts) < 2:
            return parts[0] if parts else Games.of()
        return Games({name: np.concatenate([part.arrays[name] for part in parts]) for name in FIELD})

    def __len__(self) -> int:
        return len(self.arrays["length"])

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.arrays[name]

    @property
    def positions(self) -> int:
        """How many positions they give the learner."""
        return int(np.count_nonzero(self["policy_count"]))

    @property
    def searched(self) -> NDArray[np.intp]:
        """The rows of the ply axis that have targets: one for each of the `positions`."""
        return np.flatnonzero(self["policy_count"])

    def variants(self) -> tuple[list[Variant], NDArray[np.intp]]:
        """Return the different variants that were played, and each game's index into that list."""
        columns = np.stack([self["size"], self["rule"], self["connect"]], 1)
        _, firsts, indices = np.unique(columns @ [1 << 32, 1 << 16, 1], return_index=True, return_inverse=True)
        return [Variant(size, RULES[rule], connect) for size, rule, connect in columns[firsts].tolist()], indices

    def along(self, axis: Axis, per_game: NDArray[Any]) -> NDArray[Any]:
        """Repeat each game's item for every row that the game has along an axis."""
        if axis == "game":
            return per_game
        count = COUNTED_BY[axis]
        return np.repeat(self.along(count.axis, per_game), self[count.name])

    def bounds(self, axis: Axis) -> NDArray[np.int64]:
        """Return `[games + 1]`: each game's first row along an axis, and then the end of the last game."""
        if axis == "game":
            return np.arange(len(self) + 1)
        count = COUNTED_BY[axis]
        return np.concatenate([[0], np.cumsum(self[count.name], dtype=np.int64)])[self.bounds(count.axis)]

    def places(self) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
        """Return for each of the `positions`: its game, that game's first row along the ply axis, and its ply."""
        searched = self.searched
        owners = self.along("ply", np.arange(len(self)))[searched]
        starts = self.bounds("ply")[owners]
        return owners, starts, searched - starts

    def by_point(self, name: str) -> PointValues:
        """Return a field of the policy axis or the root axis, for each of the `positions`."""
        field = FIELD[name]
        (points,) = (each for each in fields_along(field.axis) if each.symmetry == "point")
        counts = self[COUNTED_BY[field.axis].name][self.searched]
        return PointValues(counts, self[points.name], self[name], field.missing)

    def select(self, wanted: NDArray[np.bool_]) -> "Games":
        """Return the games that a mask `[game]` marks."""
        masks = {axis: self.along(axis, wanted) for axis in ("game", *COUNTED_BY)}
        return Games({field.name: self[field.name][masks[field.axis]] for field in FIELDS})

    def split(self) -> Iterator["Games"]:
        """Yield the games one at a time, as views of these arrays."""
        bounds = {axis: self.bounds(axis).tolist() for axis in ("game", *COUNTED_BY)}
        for game in range(len(self)):
            rows = {axis: slice(*each[game : game + 2]) for axis, each in bounds.items()}
            yield Games({field.name: self[field.name][rows[field.axis]] for field in FIELDS})


class NewestGames:
    """Collects games, and forgets those that are too old to matter."""

    def __init__(self) -> None:
        self._parts: deque[tuple[Games, int]] = deque()
        self._total = 0

    def add(self, games: Games, amount: int, keep: float) -> None:
        """Add games that count as `amount`, in any unit, and hold on to at least the newest `keep` of that unit."""
        if len(games):
            self._parts.append((games, amount))
            self._total += amount
        while self._parts and self._total - self._parts[0][1] >= keep:
            self._total -= self._parts.popleft()[1]

    def joined(self) -> Games:
        """Return the games, oldest first."""
        return Games.join([games for games, _ in self._parts])
