"""The replay buffer: the newest positions, from which batches are drawn under random symmetries."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from alphazero.config.sections import Config, LearnerConfig
from alphazero.selfplay.packed import CONNECT, PLIES, RESULT, RULE, SIZE, PackedGames
from gomoku.jit import kernel
from gomoku.playback import encode_games
from gomoku.rules import RULES, Rule
from gomoku.symmetry import SYMMETRIES, move_maps

_RULES: list[tuple[Rule, int]] = [*((rule, 5) for rule in RULES), ("freestyle", 4), ("freestyle", 3)]
_ROW = np.dtype(
    [
        ("start", "i8"),  # Of its game, among all moves ever added.
        ("entry", "i8"),  # Of its policy, among all entries ever added.
        ("value", "f4"),
        ("plies", "i2"),
        ("entries", "u1"),
        ("size", "u1"),
        ("rule", "u1"),
    ]
)


class Batch(NamedTuple):
    """Positions of one size."""

    planes: NDArray[np.uint8]  # [B, C, H, W]
    policy: NDArray[np.float32]  # [B, H * W]: sums to 1
    values: NDArray[np.float32]  # [B]


class Replay:
    """Positions are kept as moves and sparse targets; planes are rebuilt when they are sampled.

    Several threads may sample at once, while none adds.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        self._rows, self._moves = _Queue(_ROW), _Queue(np.int16)
        self._policy_moves, self._policy = _Queue(np.int16), _Queue(np.float16)

    def __len__(self) -> int:
        return len(self._rows.items)

    @property
    def nbytes(self) -> int:
        """The memory that it holds."""
        return sum(queue.store.nbytes for queue in (self._rows, self._moves, self._policy_moves, self._policy))

    def add(self, games: PackedGames, window: int) -> None:
        """Add finished games, and keep the newest `window` positions."""
        rows = self._rows_of(games)[-window:]
        self._rows.extend(rows, self._rows.end + len(rows) - window)
        if len(self):
            oldest = self._rows.items[0]
            self._moves.extend(games.arrays["moves"], int(oldest["start"]))
            self._policy_moves.extend(games.arrays["policy_moves"], int(oldest["entry"]))
            self._policy.extend(games.arrays["policy"], int(oldest["entry"]))

    def sample(self, count: int, rng: np.random.Generator, share: slice = slice(None)) -> Batch:
        """Draw positions evenly, and return a `share` of them. A batch has one size, that of its first position."""
        items = self._rows.items
        picks = rng.integers(len(items), size=count)
        size = int(items["size"][picks[0]])
        picks = picks[items["size"][picks] == size]
        while len(picks) < count:
            more = rng.integers(len(items), size=4 * count)
            picks = np.concatenate([picks, more[items["size"][more] == size]])[:count]
        return self.batch(picks[share], rng.integers(SYMMETRIES, size=count)[share], size)

    def game_of(self, position: int) -> int:
        """Return a number that a position shares with those of its game, and no others."""
        return int(self._rows.items["start"][position])

    def batch(self, picks: NDArray[np.int64], symmetries: NDArray[np.int64], size: int | None = None) -> Batch:
        """Return positions of one size, counted from the oldest, each under its symmetry."""
        rows = self._rows.items.take(picks)
        size = size or int(rows["size"][0])
        samples = np.stack([rows["rule"], rows["start"] - self._moves.first, rows["plies"], symmetries], 1)
        planes = encode_games(size, _RULES, self._moves.items, samples, self._config.network.features)
        return Batch(planes, self._dense_policy(rows, symmetries, size), rows["value"].copy())

    def _dense_policy(self, rows: NDArray[Any], symmetries: NDArray[np.int64], size: int) -> NDArray[np.float32]:
        counts = rows["entries"].astype(np.int64)
        owners = np.repeat(np.arange(len(rows)), counts)
        entries = np.arange(len(owners)) + (rows["entry"] - self._policy.first - counts.cumsum() + counts)[owners]
        policy = np.zeros((len(rows), size * size), np.float32)
        moves = move_maps(size)[symmetries[owners], self._policy_moves.items[entries]]
        policy[owners, moves] = self._policy.items[entries]
        policy /= policy.sum(1, keepdims=True)
        return policy

    def _rows_of(self, games: PackedGames) -> NDArray[Any]:
        table, counts = games.arrays["games"], games.arrays["counts"]
        learned = np.flatnonzero(counts)
        owners = np.repeat(np.arange(len(table)), table[:, PLIES])[learned]
        starts = (np.cumsum(table[:, PLIES]) - table[:, PLIES])[owners]
        rules = np.where(table[:, CONNECT] == 5, table[:, RULE], len(RULES) + 4 - table[:, CONNECT])
        entries = counts[learned]
        rows = np.empty(len(learned), _ROW)
        rows["start"], rows["plies"] = self._moves.end + starts, learned - starts
        rows["entry"], rows["entries"] = self._policy.end + np.cumsum(entries, dtype=np.int64) - entries, entries
        rows["size"], rows["rule"] = table[owners, SIZE], rules[owners]
        rows["value"] = value_targets(games, self._config.learner)[learned]
        return rows


def value_targets(games: PackedGames, config: LearnerConfig) -> NDArray[np.float32]:
    """Return the target `[ply]` of the position before each move, seen by the side to move.

    Backwards from the result, `target = (1 - lambda) * value + lambda * -next target`. A move with no search passes
    the next target through.
    """
    keep = 1.0 if config.value_target == "result" else float(config.td_lambda)
    targets = games.arrays["leaf_values" if config.value_target == "td_leaf" else "values"].astype(np.float32)
    _blend_backwards(games.arrays["games"].astype(np.int64), keep, targets)
    return targets


@kernel
def _blend_backwards(games: NDArray[np.int64], keep: float, values: NDArray[np.float32]) -> None:
    end = 0
    for game in range(len(games)):
        plies = games[game, PLIES]
        end += plies
        target = float(-games[game, RESULT] if plies & 1 else games[game, RESULT])
        for ply in range(end - 1, end - 1 - plies, -1):
            target = -target if math.isnan(values[ply]) else (1 - keep) * values[ply] - keep * target
            values[ply] = target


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


def _copy(items: NDArray[Any], target: NDArray[Any]) -> None:
    # As bytes, since NumPy copies records a field at a time.
    target[: len(items)].view(np.uint8)[:] = np.ascontiguousarray(items).view(np.uint8)
