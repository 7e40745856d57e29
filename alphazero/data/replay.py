"""The replay buffer: the newest positions, from which batches are drawn under random symmetries."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from alphazero.config.sections import Config
from alphazero.data.games import Games, PointValues
from alphazero.data.targets import make_targets
from gomoku.playback import encode_games
from gomoku.rules import Rule
from gomoku.symmetry import SYMMETRIES, move_maps

Batch = dict[str, NDArray[Any]]
"""Positions of one size: uint8 `planes` `[B, C, H, W]`, and each target as float32 under its name.

`policy` is `[B, H * W]` and sums to 1, and `value` is `[B]`.
"""

# `start` is the first move of the position's game, among all moves ever added. `rule` is an index into `Replay._rules`.
_POSITION = np.dtype([("start", "i8"), ("ply", "i2"), ("size", "u1"), ("rule", "u1")])


class ReplayState(NamedTuple):
    """All that a `Replay` holds, in plain values and arrays, for another learner to take over."""

    rules: list[tuple[Rule, int]]
    numbers: list[str]
    """The names of the targets that are one number."""

    point_values: dict[str, PointValues]
    """For each other target, one of its kind with no positions."""

    queues: list[tuple[int, NDArray[np.uint8]]]
    """For each queue, its `first`, and its items as bytes."""


class Replay:
    """Keeps each position as its game's moves and its targets, and rebuilds its planes when it is sampled.

    Several threads may sample at once, while none adds.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        self._positions, self._moves = _Queue(_POSITION), _Queue(np.int16)
        self._rules: list[tuple[Rule, int]] = []
        self._numbers: dict[str, _Queue] = {}
        self._point_values: dict[str, _PointQueue] = {}

    def __len__(self) -> int:
        return len(self._positions.items)

    @property
    def nbytes(self) -> int:
        """The memory that it holds."""
        return sum(queue.store.nbytes for queue in self._queues())

    def add(self, games: Games, window: int) -> None:
        """Add finished games, and keep the newest `window` positions."""
        positions = self._positions_of(games)
        first = self._positions.end + len(positions) - window
        for name, target in make_targets(games, self._config.learner).items():
            if isinstance(target, PointValues):
                self._point_values.setdefault(name, _PointQueue(target)).extend(target, first)
            else:
                self._numbers.setdefault(name, _Queue(np.float32)).extend(target, first)
        self._positions.extend(positions, first)
        if len(self):
            self._moves.extend(games["move"], int(self._positions.items[0]["start"]))

    def sample(self, count: int, rng: np.random.Generator, share: slice = slice(None)) -> Batch:
        """Draw positions evenly, and return a `share` of them. A batch has one size, that of its first position."""
        sizes = self._positions.items["size"]
        picks = rng.integers(len(sizes), size=count)
        size = sizes[picks[0]]
        picks = picks[sizes[picks] == size]
        while len(picks) < count:
            more = rng.integers(len(sizes), size=4 * count)
            picks = np.concatenate([picks, more[sizes[more] == size]])[:count]
        return self.batch(picks[share], rng.integers(SYMMETRIES, size=count)[share])

    def game_of(self, position: int) -> int:
        """Return a number that a position shares with those of its game, and with no others."""
        return int(self._positions.items["start"][position])

    def batch(self, picks: NDArray[np.int64], symmetries: NDArray[np.int64]) -> Batch:
        """Return positions of one size, counted from the oldest, each under its symmetry."""
        positions = self._positions.items.take(picks)
        size, starts = int(positions["size"][0]), positions["start"] - self._moves.first
        samples = np.stack([positions["rule"], starts, positions["ply"], symmetries], 1)
        batch: Batch = {
            "planes": encode_games(size, self._rules, self._moves.items, samples, self._config.network.features),
            **{name: queue.dense(picks, symmetries, size) for name, queue in self._point_values.items()},
            **{name: queue.take(picks + self._positions.first) for name, queue in self._numbers.items()},
        }
        batch["policy"] /= batch["policy"].sum(1, keepdims=True)  # A stored policy lacks its smallest moves.
        return batch

    def state(self) -> ReplayState:
        """Return all that `restore` needs."""
        kinds = {name: queue.empty for name, queue in self._point_values.items()}
        queues = [(queue.first, queue.items.view(np.uint8)) for queue in self._queues()]
        return ReplayState(self._rules, list(self._numbers), kinds, queues)

    def restore(self, state: ReplayState) -> None:
        """Fill a new buffer with the contents of another."""
        self._rules, self._numbers = state.rules, {name: _Queue(np.float32) for name in state.numbers}
        self._point_values = {name: _PointQueue(like) for name, like in state.point_values.items()}
        for queue, (first, items) in zip(self._queues(), state.queues, strict=True):
            queue.first = queue.end = first
            queue.extend(items.view(queue.store.dtype), first)

    def _queues(self) -> list["_Queue"]:
        sparse = [queue for each in self._point_values.values() for queue in (each.spans, each.points, each.values)]
        return [self._positions, self._moves, *self._numbers.values(), *sparse]

    def _positions_of(self, games: Games) -> NDArray[Any]:
        variants, indices = games.variants()
        rules = [(rule, connect) for _, rule, connect in variants]
        self._rules = list(dict.fromkeys([*self._rules, *rules]))
        owners, starts, plies = games.places()
        positions = np.empty(len(plies), _POSITION)
        positions["start"], positions["ply"] = self._moves.end + starts, plies
        positions["size"] = games["size"][owners]
        positions["rule"] = np.array([self._rules.index(rule) for rule in rules], np.uint8)[indices[owners]]
        return positions


class _Queue:
    """An array that grows at the back and shrinks at the front, with at most a quarter to spare.

    `first` and `end` count among all items ever added.
    """

    def __init__(self, dtype: DTypeLike) -> None:
        self.store: NDArray[Any] = np.empty(0, dtype)
        self.first = self.end = self._offset = 0

    @property
    def items(self) -> NDArray[Any]:
        return self.store[self.first - self._offset : self.end - self._offset]

    def take(self, indices: NDArray[np.int64]) -> NDArray[Any]:
        """Return items by their place among all that were ever added."""
        return self.store.take(indices - self._offset)

    def extend(self, items: NDArray[Any], first: int) -> None:
        """Add items, and drop those before `first`."""
        self.first = max(self.first, first)
        if self.first > self.end:
            items, self.end = items[self.first - self.end :], self.first
        if self.end - self._offset + len(items) > len(self.store):
            kept = self.items
            self.store, self._offset = np.empty((len(kept) + len(items)) * 5 // 4, self.store.dtype), self.first
            _copy(kept, self.store)
        _copy(items, self.store[self.end - self._offset :])
        self.end += len(items)


class _PointQueue:
    """A queue of `PointValues`. Each position has a span of the entries, counted among all that were ever added."""

    def __init__(self, like: PointValues) -> None:
        self.spans = _Queue([("first", "i8"), ("count", "i2")])
        self.points, self.values = _Queue(np.int16), _Queue(like.values.dtype)
        self.empty = like._replace(counts=np.zeros(0, np.int64), points=self.points.items, values=self.values.items)

    def extend(self, target: PointValues, first: int) -> None:
        """Add positions, and drop those before `first`."""
        spans = np.empty(len(target.counts), self.spans.store.dtype)
        spans["count"] = target.counts
        spans["first"] = self.points.end + np.cumsum(spans["count"], dtype=np.int64) - spans["count"]
        self.spans.extend(spans, first)
        if len(self.spans.items):
            oldest = int(self.spans.items[0]["first"])
            self.points.extend(target.points, oldest)
            self.values.extend(target.values, oldest)

    def dense(self, picks: NDArray[np.int64], symmetries: NDArray[np.int64], size: int) -> NDArray[np.float32]:
        """Return a number for every point of some positions, each turned by its symmetry."""
        spans = self.spans.items.take(picks)
        counts = spans["count"].astype(np.int64)
        owners = np.repeat(np.arange(len(picks)), counts)
        entries = np.arange(len(owners)) + (spans["first"] - counts.cumsum() + counts)[owners]
        dense = np.full((len(picks), size * size), self.empty.fill, np.float32)
        dense[owners, move_maps(size)[symmetries[owners], self.points.take(entries)]] = self.values.take(entries)
        return dense if self.empty.flat else dense.reshape(-1, size, size)


def _copy(items: NDArray[Any], target: NDArray[Any]) -> None:
    # As bytes, since NumPy copies records a field at a time.
    target[: len(items)].view(np.uint8)[:] = np.ascontiguousarray(items).view(np.uint8)
