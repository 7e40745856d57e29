"""The replay buffer: the newest positions, from which batches are drawn under random symmetries."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from alphazero.config.sections import Config, LearnerConfig
from alphazero.selfplay.episode import POLICY_MOVES, Episode
from gomoku.playback import encode_games
from gomoku.rules import RULES, Rule
from gomoku.symmetry import SYMMETRIES, move_maps

_RULES: list[tuple[Rule, int]] = [*((rule, 5) for rule in RULES), ("freestyle", 4), ("freestyle", 3)]
_ROW = np.dtype(
    [
        ("start", "i8"),  # Of its game, among all moves ever added.
        ("plies", "i2"),
        ("size", "u1"),
        ("rule", "u1"),
        ("value", "f4"),
        ("moves", "i2", POLICY_MOVES),
        ("policy", "f2", POLICY_MOVES),
    ]
)


class Batch(NamedTuple):
    """Positions of one size."""

    planes: NDArray[np.uint8]  # [B, C, H, W]
    moves: NDArray[np.int64]  # [B, POLICY_MOVES]
    policy: NDArray[np.float32]  # [B, POLICY_MOVES]: sums to 1
    values: NDArray[np.float32]  # [B]


class Replay:
    """Positions are kept as moves and sparse targets; planes are rebuilt when they are sampled."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._rows, self._moves = _Queue(_ROW), _Queue(np.int16)

    def __len__(self) -> int:
        return len(self._rows.items)

    @property
    def nbytes(self) -> int:
        """The memory that it holds."""
        return self._rows.store.nbytes + self._moves.store.nbytes

    def add(self, episodes: Iterable[Episode], window: int) -> None:
        """Add finished games, and keep the newest `window` positions."""
        for episode in episodes:
            plies = np.flatnonzero(episode.counts)
            if not len(plies):
                continue
            rows = np.zeros(len(plies), _ROW)
            rows["start"], rows["plies"] = self._moves.dropped + len(self._moves.items), plies
            rows["size"], rows["rule"] = episode.variant.size, _RULES.index(episode.variant[1:])
            rows["value"] = value_targets(episode, self._config.learner)[plies]
            used = np.arange(POLICY_MOVES) < episode.counts[plies, None]
            rows["moves"][used], rows["policy"][used] = episode.policy_moves, episode.policy
            self._rows.extend(rows)
            self._moves.extend(episode.moves)
            self._rows.drop(len(self) - window)
            self._moves.drop(int(self._rows.items["start"][0]) - self._moves.dropped)

    def sample(self, count: int, rng: np.random.Generator) -> Batch:
        """Draw positions evenly. A batch has one size, that of its first position."""
        items = self._rows.items
        picks = rng.integers(len(items), size=count)
        size = int(items["size"][picks[0]])
        picks = picks[items["size"][picks] == size]
        while len(picks) < count:
            more = rng.integers(len(items), size=4 * count)
            picks = np.concatenate([picks, more[items["size"][more] == size]])[:count]
        rows, symmetries = items[picks], rng.integers(SYMMETRIES, size=count)
        samples = np.stack([rows["rule"], rows["start"] - self._moves.dropped, rows["plies"], symmetries], 1)
        policy = rows["policy"].astype(np.float32)
        return Batch(
            encode_games(size, _RULES, self._moves.items, samples, self._config.network.features),
            move_maps(size)[symmetries[:, None], rows["moves"]].astype(np.int64),
            policy / policy.sum(1, keepdims=True),
            rows["value"].copy(),
        )


def value_targets(episode: Episode, config: LearnerConfig) -> NDArray[np.float32]:
    """Return the target `[ply]` of the position before each move, seen by the side to move.

    Backwards from the result, `target = (1 - lambda) * value + lambda * -next target`. A move with no search passes
    the next target through.
    """
    keep = 1.0 if config.value_target == "result" else config.td_lambda
    values = (episode.leaf_values if config.value_target == "td_leaf" else episode.values).tolist()
    targets = np.empty(len(values), np.float32)
    target = float(episode.result * (-1) ** len(values))
    for ply in reversed(range(len(values))):
        target = -target if math.isnan(values[ply]) else (1 - keep) * values[ply] - keep * target
        targets[ply] = target
    return targets


class _Queue:
    """An array that grows at the back and shrinks at the front, with at most a quarter to spare."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.store: NDArray[Any] = np.empty(0, dtype)
        self.dropped = self._first = self._end = 0

    @property
    def items(self) -> NDArray[Any]:
        return self.store[self._first : self._end]

    def extend(self, items: NDArray[Any]) -> None:
        if self._end + len(items) > len(self.store):
            kept = self.items
            self.store = np.empty((len(kept) + len(items)) * 5 // 4, self.store.dtype)
            self._first, self._end = 0, len(kept)
            self.store[: len(kept)] = kept
        self.store[self._end : self._end + len(items)] = items
        self._end += len(items)

    def drop(self, count: int) -> None:
        self._first += max(count, 0)
        self.dropped += max(count, 0)
