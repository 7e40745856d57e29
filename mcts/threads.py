"""Searching one game on several threads, until a deadline."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from time import monotonic

from mcts import simulate
from mcts.evaluator import Evaluator, native_of
from mcts.search import Search, diverged
from mcts.tree import PER_THREAD, PROVEN, RUNNING, Forest

_LEAVES_BETWEEN_CLOCKS = 32
"""How many leaves the calling thread evaluates natively before it looks at the clock."""

_SIMULATIONS_PER_THREAD = 128
"""A thread joins a search for each so many simulations that it has had."""

_GROWTH_PER_STRETCH = 1 / 8
"""The threads meet whenever they may have added this share of the simulations so far. A thread that the system has
suspended keeps the others off its leaf, which is often on the best line, so they must not go far without it."""

_SIMULATIONS_PER_LEAF = 32
"""A batch grows by a leaf for each so many simulations. Large batches save time, but waste a small tree's budget."""


class SearchThreads:
    """Runs the search of a single game on the calling thread, helped by up to `threads - 1` others.

    With a native evaluator, all of them search the one tree in compiled code, and the helpers stay there until they are
    paused. With any other they take turns on the tree, and evaluate their batches at the same time. Those begin at
    `first_batch` leaves.
    """

    def __init__(self, search: Search, evaluator: Evaluator, threads: int, first_batch: int = 2) -> None:
        self.search, self._evaluator, self._first_batch = search, evaluator, first_batch
        self.threads = threads
        self._pool = ThreadPoolExecutor(max(threads - 1, 1), "search")

    def run(self, deadline: float, threads: int | None = None) -> None:
        """Search until the budget is spent or `monotonic()` reaches `deadline`. `threads` leaves some unused."""
        search, threads = self.search, threads or self.threads
        if native_of(self._evaluator, search.size) is None:
            self._on_threads(threads, lambda lane: self._search_in_batches(lane, deadline))
            return
        while search.running:
            before, team = monotonic(), min(threads, search.simulations(0) // _SIMULATIONS_PER_THREAD)
            # One thread alone prepares the root, makes room, and ends the search.
            search.step(self._evaluator, 0, 0 if team > 1 else _LEAVES_BETWEEN_CLOCKS)
            if team > 1 and _can_go_on(search.forest):
                self._share_tree(team, deadline)
                before = monotonic()
            if _no_time_for_another(before, deadline):
                break

    def close(self) -> None:
        """End the helper threads."""
        self._pool.shutdown()

    def _share_tree(self, threads: int, deadline: float) -> None:
        """Search together for one stretch. It ends early at the deadline, or if the tree must stand still."""
        forest = self.search.forest
        head = forest.heads[0]
        quota = int(_GROWTH_PER_STRETCH * head.simulations / threads)
        views = [forest, *(_with_own_scratch(forest) for _ in range(1, threads))]

        def work(lane: int) -> None:
            native = native_of(self._evaluator, self.search.size)
            assert native is not None
            leaves, left = self.search.batches[lane], quota
            try:
                while left > 0 and not head.paused and _can_go_on(forest):
                    before, most = monotonic(), left if lane else min(left, _LEAVES_BETWEEN_CLOCKS)
                    evaluated = simulate.select(views[lane], leaves, 0, 1, 0, most, *native[:2])
                    if evaluated == simulate.DIVERGED:
                        raise diverged()
                    left -= evaluated
                    if not lane and _no_time_for_another(before, deadline):
                        break
            finally:
                head.paused = True

        head.helpers = threads - 1
        try:
            self._on_threads(threads, work, lambda: setattr(head, "paused", True))
        finally:
            head.helpers = head.paused = 0

    def _search_in_batches(self, lane: int, deadline: float) -> None:
        while self.search.running:
            before = monotonic()
            leaves = self._first_batch + self.search.simulations(0) // _SIMULATIONS_PER_LEAF
            self.search.step(self._evaluator, lane, leaves)
            if _no_time_for_another(before, deadline):
                break

    def _on_threads(self, threads: int, work: Callable[[int], None], stop: Callable[[], None] = lambda: None) -> None:
        """Call `work` with each lane. Whatever happens, call `stop` and wait until no helper touches the tree."""
        helpers = []
        try:
            for lane in range(1, threads):
                helpers.append(self._pool.submit(work, lane))
            work(0)
        finally:
            stop()
            wait(helpers)
        for helper in helpers:
            helper.result()


def _with_own_scratch(forest: Forest) -> Forest:
    """Return the same trees for another thread."""
    return forest._replace(**{name: getattr(forest, name).copy() for name in PER_THREAD})


def _can_go_on(forest: Forest) -> bool:
    """Whether threads can add simulations to the tree as it is."""
    head = forest.heads[0]
    unsettled = forest.nodes["state"][0, head.half, 0] != PROVEN
    return bool(head.status == RUNNING and head.simulations < head.budget and not head.full and unsettled)


def _no_time_for_another(started: float, deadline: float) -> bool:
    """Whether a step as long as the one that began at `started` would end after the deadline."""
    return 2 * monotonic() - started >= deadline
