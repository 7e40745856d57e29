"""How `net` analyses a position: one line or several, with the solver beside the search."""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from time import monotonic

import numpy as np

from alphazero.players.base import Analysis, Limit
from alphazero.players.candidates import read_analysis, read_candidates
from alphazero.players.lines import listed
from alphazero.players.policy import CANDIDATES
from alphazero.players.solver import AnalysisSolver, led_by_win
from gomoku import Board, Point
from gomoku.rules import index_of
from gomoku.vcf import find_vcf
from mcts.lines import LinePlanner
from mcts.threads import SearchThreads

REPORT_SECONDS = 0.05


class OneLine:
    """The search that `net` plays with, which looks only for the best move."""

    def __init__(self, threads: SearchThreads, board: Board, budget: int, policy: dict[Point, float]) -> None:
        self._threads, self._search, self._board, self._policy = threads, threads.search, board, policy
        self._search.start(0, board, budget, search_only_move=True)

    def advance(self, deadline: float, threads: int) -> bool:
        """Search until `deadline`, and return whether there is more to do."""
        self._threads.run(deadline, threads)
        return self._search.running

    def read(self) -> Analysis:
        """Return what has been found so far."""
        return read_analysis(self._search, 0, self._board, CANDIDATES, self._policy)


class SeveralLines:
    """A search of `moves` alone, in which each of the `limit.lines` best has its share of the simulations."""

    def __init__(
        self,
        threads: SearchThreads,
        board: Board,
        budget: int,
        policy: dict[Point, float],
        moves: list[Point],
        limit: Limit,
    ) -> None:
        self._threads, self._search, self._board, self._policy = threads, threads.search, board, policy
        self._budget, self._lines = budget, limit.lines
        moves = sorted(moves, key=lambda move: index_of(move, board.size))
        priors = np.array([policy[move] + 1e-30 for move in moves]) ** (1 / self._search.config.policy_temperature)
        self._planner = LinePlanner(priors, limit.lines, limit.target)
        self._search.start_planned(board, [index_of(move, board.size) for move in moves])
        # The search of one line looks for a win by fours at its root, and so must this.
        fours = tuple(find_vcf(board) or ()) if limit.target is None else ()
        self._fours = fours if fours and fours[0] not in limit.exclude else ()

    def advance(self, deadline: float, threads: int) -> bool:
        """Search until `deadline`, and return whether there is more to do."""
        while self._search.running or self._plan_round():
            self._threads.run(deadline, threads)
            if self._search.running or monotonic() >= deadline:
                return self._search.running or self._plan_round()
        return False

    def read(self) -> Analysis:
        """Return what has been found so far."""
        result = self._search.result(0)
        candidates = read_candidates(self._search, 0, self._board, result, self._planner.ranked(result.rows), True)
        full = bool(self._search.out_of_memory[0])
        analysis = Analysis(
            candidates=candidates, nodes=result.simulations, policy=self._policy, out_of_memory=full, lines=self._lines
        )
        return led_by_win(analysis, self._fours)

    def _plan_round(self) -> bool:
        left = 0 if self._search.out_of_memory[0] else self._budget - self._search.simulations(0)
        rows, simulations = self._planner.next_round(self._search.result(0).rows)
        if simulations := min(simulations, left):
            self._search.plan(rows, simulations)
        return simulations > 0


def run_analysis(
    search: OneLine | SeveralLines,
    solver: AnalysisSolver | None,
    board: Board,
    limit: Limit,
    deadline: float,
    threads: int,
) -> Generator[Analysis, None, None]:
    """Yield improving analyses. The search of a line ends at its first proof; the solver seeks shorter ones.

    On one thread the solver takes turns with the search. With several it has one to itself, for as long as it has work.
    """
    analysis, unfinished = None, True
    with ThreadPoolExecutor(1, "solver") as solver_thread:
        while unfinished:
            # A shared search reports half as often, since its threads stand still meanwhile.
            seconds = REPORT_SECONDS if threads > 1 else REPORT_SECONDS / 2
            pause, solving = min(monotonic() + seconds, deadline), None
            if solver and analysis and threads > 1 and solver.running:
                solving = solver_thread.submit(solver.advance_until, pause)
            unfinished = search.advance(pause, threads - bool(solving)) and pause < deadline
            analysis = search.read()
            if solver:
                if solver.must_compile(analysis):
                    yield listed(analysis, board, limit)
                solver.load(analysis)
                if solving:
                    solving.result()
                elif threads == 1:
                    solver.catch_up(analysis, seconds)
                analysis = solver.lead(analysis)
                unfinished |= solver.wants_more(analysis)
            yield listed(analysis, board, limit)
