"""Monte Carlo tree search over many games at once.

The search owns no network: `select` returns the positions to evaluate, and `expand` takes their evaluations.
"""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gomoku import Board, GomokuError
from gomoku.features import PLANES, Features
from gomoku.grid import memory_of
from mcts import simulate
from mcts.config import SearchConfig
from mcts.evaluator import Evaluator, native_of
from mcts.result import Result, main_line, read_result
from mcts.tree import DONE, HEAD, IDLE, NEW, RUNNING, SETTINGS, Capacity, grown, keep_subtree, new_forest

ENDLESS = 2**30
"""A number of simulations so large that the search runs until its caller stops it."""


class Search:
    """The search trees of `games` games on boards of one size.

    Each game adds at most `leaves` leaves to a batch, kept apart by virtual loss; `select` and `step` can ask for
    fewer. A lane is the buffer of one batch. Several threads may call `step`, and no other method, at the same time if
    each uses its own lane.

    Each tree begins with room for `nodes` nodes, a power of two. The trees grow as needed, up to `memory` bytes in all.
    A search that has no more room ends early, and sets `out_of_memory`.
    """

    def __init__(
        self,
        config: SearchConfig,
        size: int,
        *,
        games: int = 1,
        features: Features = "threats",
        leaves: int = 1,
        lanes: int = 1,
        memory: int | None = None,
        nodes: int = 256,
    ) -> None:
        self.config, self.size, self.games = config, size, games
        self._memory = memory
        area, slots = size * size, games * leaves
        self._capacity = Capacity(nodes, edges=4 * nodes + 12 * area, moves=48 * nodes + 4 * area)
        self.forest = new_forest(games, area, self._capacity)
        self.forest.settings[0] = _settings(config)
        self.planes = np.zeros((lanes, slots, PLANES[features], size, size), np.uint8)
        self.batches = [
            simulate.Leaves(
                planes.reshape(slots, -1),
                np.zeros(slots, np.int64),
                np.zeros(slots, np.int64),
                np.zeros((slots, area + 1, 3), np.int32),
                np.zeros(area, np.float32),
            )
            for planes in self.planes
        ]
        self._leaves, self._lock = leaves, threading.Lock()
        self._heads: dict[str, NDArray[np.int64]] = {name: self.forest.heads[name] for name in HEAD.names or ()}
        self._status = self._heads["status"]
        self._grid_bytes = self.forest.grids.view(np.uint8).reshape(games, -1)
        self._rules: list[tuple[str, int] | None] = [None] * games
        self._waiting = [0] * lanes
        self.out_of_memory = np.zeros(games, np.bool_)
        """For each game, whether its search ended early for lack of room."""

    def start(
        self,
        game: int,
        board: Board,
        simulations: int,
        rng: np.random.Generator | None = None,
        *,
        search_only_move: bool = False,
    ) -> None:
        """Begin a search of `board`, reusing the part of the game's tree that lies below that position.

        With `rng`, the search adds exploration noise. A position with one move is not searched, unless
        `search_only_move` is set.
        """
        if board.outcome or board.size != self.size or any(self._waiting):
            raise ValueError("a search needs an unfinished game of its own size, and no leaves outstanding")
        self._grid_bytes[game] = memory_of(board.grid)
        rule = board.rule, board.connect
        crowded = keep_subtree(self.forest, game, self._rules[game] == rule)
        self._rules[game], self.out_of_memory[game] = rule, False
        if crowded and not self.grow():
            keep_subtree(self.forest, game, False)
        if rng is not None:
            self._heads["random"][game] = rng.integers(2**63)
        if simulate.begin(self.forest, game, simulations, rng is not None) == 1 and not search_only_move:
            self._status[game] = DONE

    def select(self, lane: int = 0, leaves: int = ENDLESS) -> NDArray[np.uint8]:
        """Return the planes `[B, C, H, W]` of the leaves of all games, valid until the next call. B may be 0."""
        self._waiting[lane] = self._select(lane, min(leaves, self._leaves), 0, 0)
        return self.planes[lane, : self._waiting[lane]]

    def expand(self, logits: NDArray[np.float32], values: NDArray[np.float32], lane: int = 0) -> None:
        """Take the network's answers to the last `select`."""
        self.answer(self._waiting[lane], logits, values, lane)
        self._waiting[lane] = 0

    def answer(self, waiting: int, logits: NDArray[np.float32], values: NDArray[np.float32], lane: int = 0) -> None:
        """Like `expand`, for `waiting` leaves that the self-play kernel selected without calling `select` here."""
        if logits.shape != (waiting, self.size**2) or values.shape != (waiting,):
            raise ValueError(f"{waiting} leaves got logits {logits.shape} and values {values.shape}")
        logits, values = np.ascontiguousarray(logits, np.float32), np.ascontiguousarray(values, np.float32)
        if not simulate.expand(self.forest, self.batches[lane], logits, values):
            raise diverged()

    def step(self, evaluator: Evaluator, lane: int = 0, leaves: int = ENDLESS) -> int:
        """Advance every search by up to `leaves` evaluations, and return how many there were in all.

        The leaves are evaluated as one batch. But if there is one lane and the evaluator has a native form, the kernel
        calls it directly for each leaf.
        """
        if len(self.batches) == 1 and (native := native_of(evaluator, self.size)):
            return self._select(lane, min(leaves, simulate.NATIVE_LEAVES), native.function, native.context)
        with self._lock:
            planes = self.select(lane, leaves)
        if len(planes):
            answers = evaluator(planes)
            with self._lock:
                self.expand(*answers, lane)
        return len(planes)

    def run(self, evaluator: Evaluator) -> None:
        """Finish every search."""
        while self.running:
            self.step(evaluator)

    @property
    def running(self) -> bool:
        """Whether any search is unfinished."""
        return not {NEW, RUNNING}.isdisjoint(self._status.tolist())

    def simulations(self, game: int) -> int:
        """Return how many simulations a game's search has begun."""
        return int(self._heads["simulations"][game])

    def result(self, game: int) -> Result:
        """Return what a game's search has found so far."""
        return read_result(self.forest, game)

    def main_line(self, game: int, move: int) -> list[int]:
        """Return the main line that begins with a root move."""
        return main_line(self.forest, game, move)

    def forget(self) -> None:
        """End all searches and drop their trees, as is needed when the network changes."""
        self._rules = [None] * len(self._rules)
        self._status[:] = IDLE
        self._waiting = [0] * len(self._waiting)

    def grow(self) -> bool:
        """Double each buffer that is over half full. Return False if `memory` does not allow that."""
        old = self._capacity
        new = Capacity(
            *(room * 2 if 2 * self._heads[name].max() > room else room for name, room in old._asdict().items())
        )
        # During the copy the old forest is still in memory, so the half of it that is in use counts too.
        if max(new) >= 2**31 or (self._memory and self.games * (new.nbytes + old.nbytes // 2) > self._memory):
            return False
        self._capacity, self.forest = new, grown(self.forest, new)
        self._heads["full"][:] = False
        return True

    def _select(self, lane: int, most: int, function: int, context: int) -> int:
        full = self._heads["full"]
        if 1 in full.tolist() and not self.grow():
            self.out_of_memory |= full == 1
            self._status[full == 1], full[:] = DONE, False
        count = simulate.select(self.forest, self.batches[lane], 0, self.games, 0, most, function, context)
        if count == simulate.DIVERGED:
            raise diverged()
        return count


def diverged() -> GomokuError:
    """Return the error for a network whose answers are not numbers."""
    return GomokuError("the network gives values that are not numbers; it has diverged in training")


def _settings(config: SearchConfig) -> tuple[Any, ...]:
    derived = {
        "gumbel": config.root == "gumbel",
        "root_noise": config.noise_weight if (config.root, config.noise) == ("puct", "root") else 0,
        "leaf_noise": config.noise_weight if config.noise == "everywhere" else 0,
    }
    return tuple(derived[name] if name in derived else getattr(config, name) for name in SETTINGS.names or ())
