"""Search over many games at once. It owns no network: `select` asks, and `expand` takes the answers."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gomoku import Board, GomokuError
from gomoku.features import PLANES, Features
from gomoku.grid import memory_of
from gomoku.jit import is_compiled
from mcts import simulate
from mcts.config import SearchConfig
from mcts.evaluator import Evaluator
from mcts.result import Result, main_line, read_result
from mcts.tree import DONE, EDGE, FULL, IDLE, NEW, NODE, RUNNING, SETTINGS, grown, keep_subtree, new_forest

ENDLESS = 2**30
"""A budget for a search that its caller stops."""


class Search:
    """The trees of `games` games of one size. Only `step` may be called by several threads, each with its lane.

    Each game gives up to `leaves` leaves a batch, kept apart by virtual loss; `select` and `step` can ask for fewer.
    The trees grow as needed, up to `memory` bytes in all; a search that has no more room ends early.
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
    ) -> None:
        self.config, self.size, self.games = config, size, games
        self._memory = memory
        area, slots = size * size, games * leaves
        self._forest = new_forest(games, area, 256, 16 * area)
        self._forest.settings[0] = _settings(config)
        self._planes = np.zeros((lanes, slots, PLANES[features], size, size), np.uint8)
        self._batches = [
            simulate.Leaves(
                planes.reshape(slots, -1),
                np.zeros(slots, np.int64),
                np.zeros(slots, np.int64),
                np.zeros((slots, area + 1, 2), np.int32),
            )
            for planes in self._planes
        ]
        self._leaves, self._lock = leaves, threading.Lock()
        self._status: NDArray[np.int64] = self._forest.heads["status"]
        self._simulations: NDArray[np.int64] = self._forest.heads["simulations"]
        self._grid_bytes = self._forest.grids.view(np.uint8).reshape(games, -1)
        self._rules: list[tuple[str, int] | None] = [None] * games
        self._rng: np.random.Generator | None = None
        self._waiting = [0] * lanes

    @staticmethod
    def is_compiled() -> bool:
        """Whether a search can start without waiting for the compiler."""
        return is_compiled(simulate.select)

    def start(
        self,
        game: int,
        board: Board,
        simulations: int,
        rng: np.random.Generator | None = None,
        *,
        search_only_move: bool = False,
    ) -> None:
        """Begin a search, keeping what the game's tree knows of the position. With `rng`, the search explores."""
        if board.outcome or board.size != self.size or any(self._waiting):
            raise ValueError("a search needs an unfinished game of its own size, and no leaves outstanding")
        self._grid_bytes[game] = memory_of(board.grid)
        rule, area = (board.rule, board.connect), self.size**2
        crowded = keep_subtree(self._forest, game, self._rules[game] == rule)
        self._rules[game] = rule
        if crowded and not self._grow():
            keep_subtree(self._forest, game, False)
        if rng is None:
            self._forest.noise[game] = 0
        else:
            self._rng = rng
            self._forest.noise[game] = rng.gumbel(size=area) if self.config.root == "gumbel" else self._gammas(area)
        if simulate.begin(self._forest, game, simulations, rng is not None) == 1 and not search_only_move:
            self._status[game] = DONE

    def select(self, lane: int = 0, leaves: int = ENDLESS) -> NDArray[np.uint8]:
        """Return the planes `[B, C, H, W]` of the leaves of all games, valid until the next call. B may be 0."""
        if FULL in self._status.tolist():
            self._status[self._status == FULL] = RUNNING if self._grow() else DONE
        self._waiting[lane] = simulate.select(self._forest, self._batches[lane], min(leaves, self._leaves))
        return self._planes[lane, : self._waiting[lane]]

    def expand(self, logits: NDArray[np.float32], values: NDArray[np.float32], lane: int = 0) -> None:
        """Take the network's answers to the last `select`."""
        area, waiting = self.size**2, self._waiting[lane]
        if logits.shape != (waiting, area) or values.shape != (waiting,):
            raise ValueError(f"{waiting} leaves got logits {logits.shape} and values {values.shape}")
        noisy = self.config.noise == "everywhere" and self._rng is not None
        gammas = self._gammas((waiting, area)) if noisy else np.empty((0, area), np.float32)
        logits, values = (np.ascontiguousarray(each, np.float32) for each in (logits, values))
        if not simulate.expand(self._forest, self._batches[lane], logits, values, gammas):
            raise GomokuError("the network gives values that are not numbers; it has diverged in training")
        self._waiting[lane] = 0

    def step(self, evaluator: Evaluator, lane: int = 0, leaves: int = ENDLESS) -> int:
        """Advance every search by one call of the network, and return the size of the batch."""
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
        return not {NEW, RUNNING, FULL}.isdisjoint(self._status.tolist())

    @property
    def idle(self) -> bool:
        """Whether every search has ended and has been taken."""
        return bool((self._status == IDLE).all())

    def take_finished(self) -> list[int]:
        """Return the games whose searches have ended since the last call."""
        games = [game for game, status in enumerate(self._status.tolist()) if status == DONE]
        for game in games:
            self._status[game] = IDLE
        return games

    def simulations(self, game: int) -> int:
        """Return how many simulations a game's search has begun."""
        return int(self._simulations[game])

    def result(self, game: int) -> Result:
        """Return what a game's search has found so far."""
        return read_result(self._forest, game)

    def main_line(self, game: int, row: int) -> list[int]:
        """Return the main line that begins with the move in a row of the result."""
        return main_line(self._forest, game, row)

    def forget(self) -> None:
        """End all searches and drop their trees, as is needed when the network changes."""
        self._rules = [None] * len(self._rules)
        self._status[:] = IDLE
        self._waiting = [0] * len(self._waiting)

    def _gammas(self, shape: int | tuple[int, int]) -> NDArray[np.float32]:
        assert self._rng is not None
        return self._rng.standard_gamma(self.config.noise_alpha, shape, np.float32)

    def _grow(self) -> bool:
        forest = self._forest
        games, _, nodes = forest.nodes.shape
        edges = forest.edges.shape[2]
        nodes *= 2 if 2 * forest.heads["nodes"].max() > nodes else 1
        edges *= 2 if 2 * forest.heads["edges"].max() > edges else 1
        # While it is copied, the old forest counts too.
        needed = 2 * games * (nodes * (NODE.itemsize + 4) + edges * EDGE.itemsize) + forest.edges.nbytes // 2
        if (self._memory is not None and needed > self._memory) or edges >= 2**31:
            return False
        self._forest = grown(forest, nodes, edges)
        return True


def _settings(config: SearchConfig) -> tuple[Any, ...]:
    derived = {
        "gumbel": config.root == "gumbel",
        "root_noise": config.noise_weight if (config.root, config.noise) == ("puct", "root") else 0,
        "leaf_noise": config.noise_weight,
    }
    return tuple(derived[name] if name in derived else getattr(config, name) for name in SETTINGS.names or ())
