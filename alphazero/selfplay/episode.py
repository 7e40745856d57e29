"""A game with its training targets, and how games are packed for files and messages."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alphazero.system.storage import Arrays
from gomoku import Board
from gomoku.rules import RULES, Variant

POLICY_MOVES = 255
"""The most moves in a policy target, as its count is one byte. Up to 15x15 that is all of them."""

UNFINISHED = 2

_NUMBERS = ("opening", "result", "sparring")
_ARRAYS = {
    "moves": np.int16,
    "values": np.float16,
    "leaf_values": np.float16,
    "counts": np.uint8,
    "policy_moves": np.int16,
    "policy": np.float16,
}


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Episode:
    """Black moves first. Values are seen by the side that made the move, and NaN where there was no search."""

    variant: Variant
    opening: int
    """Plies that were given, not played."""

    result: int
    """1 if black won, -1 if white did, 0 for a draw, or `UNFINISHED`."""

    sparring: int = 0
    """1 if a fixed opponent played black, -1 if it played white."""

    moves: NDArray[np.int16]  # [ply]
    values: NDArray[np.float16]  # [ply]
    leaf_values: NDArray[np.float16]  # [ply]: at the end of the search's main line
    counts: NDArray[np.uint8]  # [ply]: moves in its policy target; 0 for a position that is not learned from
    policy_moves: NDArray[np.int16]  # [sum of counts]
    policy: NDArray[np.float16]  # [sum of counts]

    @property
    def positions(self) -> int:
        """How many positions it gives the learner."""
        return int(np.count_nonzero(self.counts))

    def board(self, plies: int | None = None) -> Board:
        """Return the board after some plies, by default all."""
        board = Board(*self.variant)
        for move in self.moves[:plies].tolist():
            board.push(board.point(move))
        return board


@dataclass(slots=True)
class Experience:
    """What some self-play gave, and what it cost."""

    episodes: list[Episode] = field(default_factory=list)
    simulations: int = 0
    evaluations: int = 0
    batches: int = 0

    def add(self, other: "Experience") -> None:
        """Take in more."""
        self.episodes += other.episodes
        self.simulations += other.simulations
        self.evaluations += other.evaluations
        self.batches += other.batches


class EpisodeWriter:
    """Builds an episode move by move."""

    def __init__(self, variant: Variant, opening: Sequence[int] = (), sparring: int = 0) -> None:
        self.board = Board(*variant)
        self.variant, self.opening, self.sparring = variant, len(opening), sparring
        self._lists: dict[str, list[float]] = {name: [] for name in _ARRAYS}
        for move in opening:
            self.push(move)

    @classmethod
    def resume(cls, episode: Episode) -> "EpisodeWriter":
        """Go on with an unfinished episode."""
        writer = cls(episode.variant, (), episode.sparring)
        writer.board, writer.opening = episode.board(), episode.opening
        writer._lists = {name: getattr(episode, name).tolist() for name in _ARRAYS}
        return writer

    def __len__(self) -> int:
        return len(self._lists["moves"])

    def push(
        self,
        move: int,
        value: float = np.nan,
        leaf_value: float = np.nan,
        policy_moves: Sequence[int] = (),
        policy: Sequence[float] = (),
    ) -> None:
        """Play a move. A position with a policy is learned from."""
        self.board.push(self.board.point(move))
        lists = self._lists
        lists["moves"].append(move)
        lists["values"].append(value)
        lists["leaf_values"].append(leaf_value)
        lists["counts"].append(len(policy))
        lists["policy_moves"] += policy_moves
        lists["policy"] += policy

    def episode(self, result: int) -> Episode:
        """Return the game so far."""
        arrays: Arrays = {name: np.array(self._lists[name], kind) for name, kind in _ARRAYS.items()}
        return Episode(variant=self.variant, opening=self.opening, result=result, sparring=self.sparring, **arrays)


RESULTS = {"black": 1, "white": -1, "draw": 0}


def pack(episodes: Sequence[Episode]) -> Arrays:
    """Return episodes as a few flat arrays."""
    games = [
        (
            e.variant.size,
            RULES.index(e.variant.rule),
            e.variant.connect,
            len(e.moves),
            *(getattr(e, n) for n in _NUMBERS),
        )
        for e in episodes
    ]
    arrays: Arrays = {"games": np.array(games, np.int16).reshape(-1, 4 + len(_NUMBERS))}
    for name, kind in _ARRAYS.items():
        arrays[name] = np.concatenate([np.empty(0, kind), *(getattr(episode, name) for episode in episodes)])
    return arrays


def unpack(arrays: Arrays) -> list[Episode]:
    """Undo `pack`."""
    episodes, ply, entry = [], 0, 0
    for size, rule, connect, length, *numbers in arrays["games"].tolist():
        plies = slice(ply, ply + length)
        entries = slice(entry, entry + int(arrays["counts"][plies].sum()))
        parts: dict[str, Any] = {
            name: arrays[name][entries if name.startswith("policy") else plies] for name in _ARRAYS
        }
        variant = Variant(size, RULES[rule], connect)
        episodes.append(Episode(variant=variant, **dict(zip(_NUMBERS, numbers, strict=True)), **parts))
        ply, entry = plies.stop, entries.stop
    return episodes
