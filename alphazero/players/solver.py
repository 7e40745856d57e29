"""Find the win: the solver, with the shipped network to order its moves."""

import math
from collections import deque
from collections.abc import Collection, Generator
from dataclasses import replace
from functools import cache
from pathlib import Path
from time import monotonic

from alphazero.nn.backend import Backend, open_backend
from alphazero.nn.model import load_model, model_path
from alphazero.players.base import Analysis, Candidate
from gomoku import Board, Point
from gomoku.errors import require
from mcts.config import SearchConfig
from mcts.evaluator import Evaluator, native_of
from mcts.search import ENDLESS, Search
from mcts.solver.search import ProofSearch, Solution, solver_is_compiled

_STEP = 64
"""Nodes between two looks at the clock."""

_REPORT_SECONDS = 0.1

_SHARE = 2
"""In analysis, the nodes that the solver gets for each simulation."""

_SHORTENING, _MOST_SHORTENING = 25, 200_000
"""Once there is a win, it gets the first for each simulation of the budget, and at most the second."""

_COMPILE_SECONDS = 60
"""An analysis with less time left does not wait for the compiler."""


def solve(
    board: Board, time: float | None = 10.0, *, fours: bool = False, nodes: int | None = None, memory: int = 1024
) -> Solution:
    """Look for a forced win by the side to move: by threes and fours (VCT), or by `fours` alone (VCF).

    After the first win it looks for shorter ones, until `time` seconds or `nodes` positions are spent, `memory` MB
    are full or the answer is final. It uses one thread. The first call ever compiles, off the clock.
    """
    return deque(solving(board, time, fours=fours, nodes=nodes, memory=memory), maxlen=1)[0]


def solving(
    board: Board, time: float | None = 10.0, *, fours: bool = False, nodes: int | None = None, memory: int = 1024
) -> Generator[Solution, None, None]:
    """Like `solve`, but yield the answer so far about ten times a second; close the generator to stop."""
    require(time is None or 0 < time < math.inf, f"time must be a positive number of seconds, got {time}")
    require(nodes is None or nodes >= 1, f"nodes must be at least 1, got {nodes}")
    require(memory >= 1, f"memory must be at least 1, got {memory}")
    network = None if fours else native_of(shipped_network(board.rule), board.size)
    search = ProofSearch(board, network, fours=fours, memory=memory << 20)
    compile_solver()
    started = reported = monotonic()
    while search.running and search.nodes != nodes:
        search.advance(_STEP if nodes is None else min(_STEP, nodes - search.nodes))
        now = monotonic()
        if time is not None and now - started >= time:
            break
        if now - reported >= _REPORT_SECONDS:
            yield replace(search.solution(), seconds=now - started)
            reported = monotonic()
    yield replace(search.solution(), seconds=monotonic() - started)


class AnalysisSolver:
    """The solver's part in an analysis of `budget` simulations that ends by `deadline`, in `memory` bytes.

    On one thread its nodes are counted from the tree's simulations, so that without a clock the answer is always the
    same. It stops at a win that begins with a move of `exclude`.
    """

    def __init__(
        self,
        board: Board,
        network: Evaluator,
        budget: int,
        deadline: float,
        memory: int,
        exclude: Collection[Point],
        threads: int,
    ) -> None:
        self._board, self._network, self._memory = board, network, memory
        self._budget, self._deadline, self._exclude = budget, deadline, exclude
        self._threads, self._loaded = threads, False
        self._search: ProofSearch | None = None

    def must_compile(self, analysis: Analysis) -> bool:
        """Whether `load` will wait for the compiler: for a count of simulations, or with a win and time to spare."""
        if self._loaded or solver_is_compiled():
            return False
        counted = self._deadline == math.inf and self._budget < ENDLESS
        return counted or (analysis.best.win_in is not None and self._deadline - monotonic() > _COMPILE_SECONDS)

    @property
    def running(self) -> bool:
        """Whether it is loaded, and its answer is not yet final."""
        return self._loaded and (self._search is None or self._search.running)

    def load(self, analysis: Analysis) -> None:
        """Load the kernels, unless that would mean a wait for the compiler which is not worth it."""
        if not self._loaded and (solver_is_compiled() or self.must_compile(analysis)):
            compile_solver()
            self._loaded = True

    def catch_up(self, analysis: Analysis, seconds: float) -> None:
        """Search the nodes that are due to it after this much analysis, for up to `seconds`."""
        pause = min(monotonic() + seconds, self._deadline)
        while (owed := self._owed(analysis)) and monotonic() < pause:
            self._advance(min(_STEP, owed))

    def advance_until(self, pause: float) -> None:
        """Search without counting nodes, on a thread that is the solver's alone."""
        while self.running and monotonic() < pause:
            self._advance(_STEP)

    def lead(self, analysis: Analysis) -> Analysis:
        """Return the tree's analysis, led by the shortest win that is known."""
        line = self._search.solution().pv if self._search else ()
        if self._search and line and line[0] in self._exclude:
            self._search.running, line = False, ()
        return led_by_win(analysis, line)

    def wants_more(self, analysis: Analysis) -> bool:
        """Whether it has nodes and time left."""
        return self._owed(analysis) > 0 and monotonic() < self._deadline

    def _advance(self, nodes: int) -> None:
        # A native network belongs to one thread, so the search is made by the thread that runs it.
        if self._search is None:
            self._search = ProofSearch(self._board, native_of(self._network, self._board.size), memory=self._memory)
        self._search.advance(nodes)

    def _owed(self, analysis: Analysis) -> int:
        if not self.running:
            return 0
        share = _SHARE * analysis.nodes // self._threads
        if analysis.best.win_in or (self._search and self._search.has_won):
            share = max(share, min(_SHORTENING * self._budget, _MOST_SHORTENING))
        return max(0, share - (self._search.nodes if self._search else 0))


@cache
def compile_solver() -> None:
    """Load or compile the kernels that only analysis needs: the solver's, and the root of a search of several lines."""
    board = Board.from_stones(["b2", "c2", "d2"], size=7, turn="black")
    search = ProofSearch(board)
    search.advance(1)
    search.grow()
    search.solution()
    Search(SearchConfig(), board.size).start_planned(board, [0])


def led_by_win(analysis: Analysis, line: tuple[Point, ...]) -> Analysis:
    """Return the analysis with a proven line first, unless it has a win that is as short."""
    if not line or (analysis.best.win_in or math.inf) <= len(line):
        return analysis
    others = {candidate.move: candidate for candidate in analysis.candidates}
    win = replace(others.pop(line[0], Candidate(move=line[0])), value=1.0, pv=line, win_in=len(line), loss_in=None)
    return replace(analysis, candidates=(win, *others.values()))


def shipped_network(rule: str) -> Backend:
    """Return the network that orders the solver's moves under a rule."""
    return _network_at(model_path(None, rule))


@cache
def _network_at(path: Path) -> Backend:
    return open_backend(load_model(path), "cpu")
