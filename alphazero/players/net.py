"""The player that searches with a network."""

import math
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from time import monotonic

import numpy as np
from numpy.typing import NDArray

from alphazero.nn.model import Model
from alphazero.players.base import Analysis, Candidate, Limit, bounds_of, candidate_of, check_unfinished
from alphazero.players.policy import CANDIDATES, NetworkPlayer
from gomoku import Board, Point
from gomoku.errors import require
from gomoku.vcf import find_vcf
from mcts.config import SearchConfig
from mcts.evaluator import native_of
from mcts.result import Result
from mcts.search import ENDLESS, Search

DEFAULT_SIMULATIONS = 400
_DEFAULT_MEGABYTES = 1024
_REPORT_SECONDS = 0.05
_SIMULATIONS_A_LEAF = 32
_NATIVE_STEP = 32
"""Evaluations between two looks at the clock, where the kernels call the network themselves."""

_SEARCH = SearchConfig(root="puct", c_puct=0.65, c_puct_growth=0.2, policy_temperature=1.4)
"""A policy that learned from searches of a few simulations is too sure of itself for longer ones."""

_DOUBT, _RIVAL_SHARE = 0.6, 0.1
"""A move's value counts less by the first over the root of its visits; it needs the second's share of the most."""


class NetPlayer(NetworkPlayer):
    """PUCT search, with the forced moves, solver and pruning that its model was trained with."""

    name = "net"

    def __init__(
        self,
        model: Model | str | Path | None = None,
        sims: int | None = None,
        time: float | None = None,
        threads: int = 1,
        memory: int | None = None,
        device: str = "auto",
    ) -> None:
        super().__init__(model, device)
        require(threads >= 1, f"threads must be at least 1, got {threads}")
        require(sims is None or 1 <= sims <= ENDLESS, f"sims must be from 1 to {ENDLESS}, got {sims}")
        require(time is None or time >= 0, f"time must not be negative, got {time}")
        self._own, self._memory = Limit(nodes=sims, time=time), (memory or _DEFAULT_MEGABYTES) << 20
        self._threads, self.batches = threads, time is None and threads == 1
        self._alone: Search | None = None
        self._together: Search | None = None
        self._pool: ThreadPoolExecutor | None = None

    def prepare(self, board: Board) -> None:
        super().prepare(board)
        if self._alone is None or self._alone.size != board.size:
            self._alone = self._new_search(board.size, 1, 16 if self._device == "cpu" else 64)
            # Load or compile every kernel now, so that the first move does not pay for it.
            empty = Board(board.size, board.rule, board.connect)
            self._alone.start(0, empty, 2)
            self._alone.run(self._backend)
            self._analysis(self._alone, 0, empty, CANDIDATES, self._policies([empty])[0][0])
            find_vcf(empty)
            empty.push((0, 0))
            empty.pop()
            self._alone.forget()

    def think(self, board: Board, limit: Limit | None = None) -> Generator[Analysis, None, None]:
        self.prepare(board)
        check_unfinished(board)
        search, limit, started = self._alone, bounds_of(self._own, limit), monotonic()
        assert search is not None
        if first := self._first_move(board):
            yield first
            return
        otherwise = ENDLESS if limit.time is not None or limit.analyse else DEFAULT_SIMULATIONS
        budget = otherwise if limit.nodes is None else limit.nodes
        deadline = math.inf if limit.time is None else started + limit.time
        search.start(0, board, max(1, min(budget, ENDLESS)), search_only_move=limit.analyse)
        policy = self._policies([board])[0][0] if limit.analyse else {}
        going = True
        while going:
            report = min(monotonic() + _REPORT_SECONDS, deadline)
            self._search_until(search, report)
            going = search.running and report < deadline
            yield self._analysis(search, 0, board, CANDIDATES, policy)

    def choose_many(self, boards: Sequence[Board | None]) -> list[Analysis | None]:
        active = {index: board for index, board in enumerate(boards) if board is not None}
        if not active or not self.batches:
            return super().choose_many(boards)
        first = next(iter(active.values()))
        super().prepare(first)
        if self._together is None or self._together.size != first.size or self._together.games < len(boards):
            # The leaves of a game do not depend on how many games there are, and so neither do its moves.
            self._together = self._new_search(first.size, len(boards), 1 if self._device == "cpu" else 4)
        search = self._together
        analyses = {index: opening for index, board in active.items() if (opening := self._first_move(board))}
        searched = {index: board for index, board in active.items() if index not in analyses}
        for index, board in searched.items():
            search.start(index, board, self._own.nodes or DEFAULT_SIMULATIONS)
        search.run(self._backend)
        analyses |= {index: self._analysis(search, index, board, 1, {}) for index, board in searched.items()}
        return [analyses.get(index) for index in range(len(boards))]

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
        self._alone = self._together = self._pool = None

    def _search_until(self, search: Search, deadline: float) -> None:
        """Let all threads work on the one tree."""
        native = self._threads == 1 and native_of(self._backend, search.size) is not None

        def work(lane: int) -> None:
            while search.running:
                before = monotonic()
                search.step(self._backend, lane, _NATIVE_STEP if native else self._batch_size(search))
                if 2 * monotonic() - before >= deadline:
                    break

        pool = self._pool = self._pool or ThreadPoolExecutor(self._threads, "search")
        others = [pool.submit(work, lane) for lane in range(1, self._threads)]
        try:
            work(0)
        finally:
            for other in others:
                other.result()

    def _batch_size(self, search: Search) -> int:
        """Large batches save time, but waste a small tree's simulations."""
        return (2 if self._device == "cpu" else 32) + search.simulations(0) // _SIMULATIONS_A_LEAF

    def _first_move(self, board: Board) -> Analysis | None:
        if not (move := self._fixed_move(board)):
            return None
        after = board.copy()
        after.push(move)
        value = -self._policies([after])[0][1]
        return Analysis(
            candidates=(Candidate(move=move, value=value, visits=1, pv=(move,)),), nodes=1, policy={move: 1}
        )

    def _new_search(self, size: int, games: int, leaves: int) -> Search:
        config = replace(_SEARCH, **self._model.search)
        features = self._model.architecture.features
        return Search(
            config, size, games=games, features=features, leaves=leaves, lanes=self._threads, memory=self._memory
        )

    def _analysis(self, search: Search, game: int, board: Board, most: int, policy: dict[Point, float]) -> Analysis:
        result = search.result(game)
        candidates = []
        for row in _ranked(result)[:most]:
            visits, plies, value = (result.rows[name][row].item() for name in ("visits", "plies", "value"))
            line = [board.point(each) for each in search.main_line(game, int(result.rows["move"][row]))]
            line = _finished(board, line) if plies and policy else line
            candidates.append(candidate_of(tuple(line), None if math.isnan(value) else value, plies, visits))
        return Analysis(candidates=tuple(candidates), nodes=result.simulations, policy=policy)


def _ranked(result: Result) -> list[int]:
    """Return the rows worth showing: the best, then the other visited moves, those proven to lose last."""
    visits: NDArray[np.int64] = result.rows["visits"]
    order = np.lexsort((-visits, result.rows["plies"] < 0))
    best = _surest(result)
    return [best, *(int(row) for row in order if row != best and visits[row])]


def _surest(result: Result) -> int:
    """Return the row with the best lower bound on its value. The most visited move may have just turned out badly."""
    visits, values = result.rows["visits"], result.rows["value"]
    rivals = np.flatnonzero((visits > _RIVAL_SHARE * visits[result.best]) & ~np.isnan(values))
    if result.proven or result.best not in rivals:
        return result.best
    return int(rivals[np.argmax(values[rivals] - _DOUBT / np.sqrt(visits[rivals]))])


def _finished(board: Board, line: list[Point]) -> list[Point]:
    """Extend a proven line to the five: the tree ends where the solver takes over."""
    board = board.copy()
    for move in line[:-1]:
        board.push(move)
    if rest := find_vcf(board, 2000):
        return line[:-1] + rest
    board.push(line[-1])
    return line + (find_vcf(board, 2000) or [])
