"""Monte Carlo tree search over many games at once.

The search owns no network: `select` returns the positions to evaluate, and `expand` takes their evaluations.
"""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gomoku import Board, GomokuError
from gomoku.features import PLANES, Features
from gomoku.grid import cell_at, memory_of
from mcts import simulate
from mcts.config import SearchConfig
from mcts.evaluator import Evaluator, native_of
from mcts.result import Result, main_line, read_result
from mcts.tree import DONE, HEAD, IDLE, NEW, RUNNING, SETTINGS, Capacity, copy_subtree, grown, keep_subtree, new_forest

ENDLESS = 2**30
"""A number of simulations so large that the search runs until its caller stops it."""

_CROWDED, _AFTER_PRUNING = 0.75, 0.5
"""A search begins with a tree that is at most the first share full. Pruning leaves at most the second."""

_LARGEST_TO_COPY = 0.6
"""Growing holds a tree and a copy of its half that is in use, so only one within this share of the memory can grow."""


class Search:
    """The search trees of `games` games on boards of one size.

    Each game adds at most `leaves` leaves to a batch, kept apart by virtual loss; `select` and `step` can ask for
    fewer. A lane is the buffer of one batch, and there is one for each of `threads`; `mcts.threads` runs them.

    Each tree begins with room for `nodes` nodes. The trees grow as needed, up to `memory` bytes in all. The tree of a
    single game is then pruned, and its search goes on. Among several games, a search that has no more room ends early
    and sets `out_of_memory`.
    """

    def __init__(
        self,
        config: SearchConfig,
        size: int,
        *,
        games: int = 1,
        features: Features = "threats",
        leaves: int = 1,
        threads: int = 1,
        memory: int | None = None,
        nodes: int = 256,
    ) -> None:
        self.config, self.size, self.games = config, size, games
        self.memory = memory
        area, slots = size * size, games * leaves
        # What `has_room` keeps free. A buffer begins at over twice that, so one that is full is also over half full.
        self._reserve = reserve = Capacity(2 * threads, 6 * area * threads, 2 * area * threads)
        self._capacity = Capacity(
            max(nodes, 2 * reserve.nodes), 4 * nodes + 2 * reserve.edges, 48 * nodes + 2 * reserve.moves
        )
        self.forest = new_forest(games, area, self._capacity)
        self.forest.settings[0] = _settings(config)
        self.planes = np.zeros((threads, slots, PLANES[features], size, size), np.uint8)
        self.batches = [
            simulate.Leaves(
                planes.reshape(slots, -1),
                np.zeros(slots, np.int64),
                np.zeros(slots, np.int64),
                np.zeros((slots, area + 1, 3), np.int32),
                np.zeros(area + 1, np.float32),
            )
            for planes in self.planes
        ]
        self._leaves, self._lock = leaves, threading.Lock()
        self._heads: dict[str, NDArray[np.int64]] = {name: self.forest.heads[name] for name in HEAD.names or ()}
        self._status = self._heads["status"]
        self._grid_bytes = self.forest.grids.view(np.uint8).reshape(games, -1)
        self._rules: list[tuple[str, int] | None] = [None] * games
        self._waiting = [0] * threads
        self._least_visits = 0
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
        self._move_root(game, board)
        if rng is not None:
            self._heads["random"][game] = rng.integers(2**63)
        if simulate.begin(self.forest, game, simulations, rng is not None) == 1 and not search_only_move:
            self._status[game] = DONE

    def start_planned(self, board: Board, moves: Sequence[int]) -> None:
        """Begin a search of a single game in which the root has only these legal moves, and follows `plan`.

        `moves` are in ascending order, which is also that of the result's rows.
        """
        self._move_root(0, board)
        simulate.begin_planned(self.forest, 0, np.array([cell_at(board.point(move)) for move in moves], np.int16))

    def plan(self, rows: NDArray[np.int64], simulations: int) -> None:
        """Give a planned search more simulations. They follow in a cycle the root moves that `rows` index."""
        done = self.simulations(0)
        self.forest.plan[: len(rows)] = np.roll(rows, done)
        self._heads["plan_length"][0], self._heads["budget"][0], self._status[0] = (
            len(rows),
            done + simulations,
            RUNNING,
        )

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

        The leaves are evaluated as one batch. Several threads may do that at once, each in its own lane. But if the
        evaluator has a native form, the kernel calls it directly for each leaf, and only one thread may call this.
        """
        if native := native_of(evaluator, self.size):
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

    @property
    def nbytes(self) -> int:
        """The memory that the trees may fill without growing."""
        return sum(array.nbytes for array in self.forest)

    def grow(self) -> bool:
        """Double each buffer that is over half full. Return False if `memory` allows no more growth."""
        old, used = self._capacity, self._used()
        new = Capacity(*(room * 2 if 2 * taken > room else room for taken, room in zip(used, old, strict=True)))
        if self.memory:
            allowed = (self.memory - self.nbytes) // self.games + old.nbytes
            if old.nbytes > _LARGEST_TO_COPY * allowed:
                return False
            if new.nbytes > _LARGEST_TO_COPY * allowed:
                # This is the last growth, so it takes all the memory, shared out as the tree has used it so far.
                needed = Capacity(*(taken + kept for taken, kept in zip(used, self._reserve, strict=True)))
                scale = allowed / (needed.nbytes + 4 * needed.slots)  # The table's size is rounded up.
                new = Capacity(*(int(each * scale) for each in needed))
                if scale <= 1 or new == old:
                    return False
        if max(new) >= 2**31:
            return False
        self._capacity, self.forest = new, grown(self.forest, new)
        self._heads["full"][:] = False
        return True

    def _prune(self) -> bool:
        """Drop a single game's least visited nodes until half the room is free. Return whether enough is."""
        if self.games > 1:
            return False
        self._least_visits = max(self._least_visits, 2)
        copy_subtree(self.forest, 0, 0, self._least_visits)
        while self._fuller_than(_AFTER_PRUNING) and self._least_visits < ENDLESS:
            self._least_visits += self._least_visits // 2
            copy_subtree(self.forest, 0, 0, self._least_visits)
        return not self._fuller_than(_CROWDED)

    def _used(self) -> Capacity:
        return Capacity(*(int(self._heads[name].max()) for name in Capacity._fields))

    def _fuller_than(self, share: float, game: int = 0) -> bool:
        """Whether a game's tree takes more than a share of the room that is not kept in reserve."""
        buffers = zip(Capacity._fields, self._capacity, self._reserve, strict=True)
        return any(self._heads[name][game] > share * (room - kept) for name, room, kept in buffers)

    def _move_root(self, game: int, board: Board) -> None:
        """Put `board` at the root of a game's tree, and see that there is room for a search to begin."""
        if board.outcome or board.size != self.size or any(self._waiting):
            raise ValueError("a search needs an unfinished game of its own size, and no leaves outstanding")
        self._grid_bytes[game] = memory_of(board.grid)
        rule = board.rule, board.connect
        keep_subtree(self.forest, game, self._rules[game] == rule)
        self._rules[game], self.out_of_memory[game], self._least_visits = rule, False, 0
        if self._fuller_than(_CROWDED, game) and not (self.grow() or self._prune()):
            keep_subtree(self.forest, game, False)

    def _select(self, lane: int, most: int, function: int, context: int) -> int:
        full = self._heads["full"]
        if 1 in full.tolist() and not self.grow():
            if self.games == 1 and any(self._waiting):  # Pruning renumbers the nodes on the paths of waiting leaves.
                return 0
            ended = full == 1
            if not self._prune():
                self.out_of_memory |= ended
                self._status[ended], full[:] = DONE, False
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
