"""The player that searches with a network."""

import math
import warnings
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from alphazero.nn.model import Model
from alphazero.players.base import Analysis, Candidate, Limit, bounds_of, check_unfinished
from alphazero.players.candidates import read_analysis
from alphazero.players.policy import CANDIDATES, NetworkPlayer
from alphazero.players.search_settings import checked, play_config
from alphazero.players.solver import AnalysisSolver
from gomoku import Board
from gomoku.errors import require
from gomoku.vcf import find_vcf
from mcts.evaluator import native_of
from mcts.search import ENDLESS, Search

DEFAULT_SIMULATIONS = 400
_DEFAULT_MEGABYTES = 1024
_REPORT_SECONDS = 0.05
_SIMULATIONS_PER_LEAF = 32
_NATIVE_EVALUATIONS_PER_STEP = 32
"""How often the clock is checked when the kernels call the network themselves."""


class NetPlayer(NetworkPlayer):
    """PUCT search, with the forced moves, solver and pruning that its model was trained with.

    `settings` are those of `SearchConfig`, such as `c_puct=1.0`, and override the model's. `seed` drives the noise
    and the temperature, which are off unless they are set. `memory` is in MB.
    """

    name = "net"

    def __init__(
        self,
        model: Model | str | Path | None = None,
        sims: int | None = None,
        time: float | None = None,
        threads: int = 1,
        memory: int | None = None,
        device: str = "auto",
        seed: int = 0,
        **settings: Any,
    ) -> None:
        super().__init__(model, device)
        require(threads >= 1, f"threads must be at least 1, got {threads}")
        require(sims is None or 1 <= sims <= ENDLESS, f"sims must be from 1 to {ENDLESS}, got {sims}")
        require(time is None or time >= 0, f"time must not be negative, got {time}")
        require(memory is None or memory >= 1, f"memory must be at least 1, got {memory}")
        self._settings, self._random = checked(settings), np.random.default_rng(seed)
        self._own_limit, self._memory = Limit(nodes=sims, time=time), (memory or _DEFAULT_MEGABYTES) << 20
        self._threads, self.batches = threads, time is None and threads == 1
        self._single_search: Search | None = None
        self._batch_search: Search | None = None
        self._batch_overflowed = False
        """Whether the trees of a batch have run out of memory. From then on, games are searched one at a time."""

        self._pool: ThreadPoolExecutor | None = None

    def prepare(self, board: Board) -> None:
        super().prepare(board)
        if self._single_search is None or self._single_search.size != board.size:
            search = self._new_search(board.size)
            # Load or compile every kernel now, so that the first move does not pay for it.
            empty = Board(board.size, board.rule, board.connect)
            search.start(0, empty, 2)
            search.run(self._backend)
            read_analysis(search, 0, empty, CANDIDATES, self._policies([empty])[0][0])
            find_vcf(empty)
            empty.push((0, 0))
            empty.pop()
            search.forget()
            self._single_search = search

    def think(self, board: Board, limit: Limit | None = None) -> Generator[Analysis, None, None]:
        self.prepare(board)
        check_unfinished(board)
        search, limit, started = self._single_search, bounds_of(self._own_limit, limit), monotonic()
        assert search is not None
        if first := self._opening_move(board):
            yield first
            return
        default_budget = ENDLESS if limit.time is not None or limit.analyse else DEFAULT_SIMULATIONS
        budget = max(1, min(default_budget if limit.nodes is None else limit.nodes, ENDLESS))
        deadline = math.inf if limit.time is None else started + limit.time
        require(search.config.root == "puct" or budget < ENDLESS, "root=gumbel plans its visits, so it needs sims")
        if limit.analyse:
            yield from self._analyse(search, board, budget, deadline, limit.solver)
            return
        self._start(search, 0, board, budget)
        while self._search_until_report(search, deadline):
            yield read_analysis(search, 0, board, CANDIDATES, {})
        yield self._choose_move(search, 0, board, CANDIDATES)

    def choose_many(self, boards: Sequence[Board | None]) -> list[Analysis | None]:
        active = {index: board for index, board in enumerate(boards) if board is not None}
        for board in active.values():
            check_unfinished(board)
        analyses = (
            self._choose_in_batch(active, len(boards)) if active and self.batches and not self._batch_overflowed else {}
        )
        for index, board in active.items():
            if index not in analyses:
                if self._single_search and len(boards) > 1:  # Its tree belongs to another game.
                    self._single_search.forget()
                analyses[index] = self.choose(board)
        return [analyses.get(index) for index in range(len(boards))]

    def forget(self) -> None:
        # Build new trees rather than clear the old ones. A tree that pauses to allocate memory ends its batch of leaves
        # early, so one that has already grown could give another answer.
        self._single_search = self._single_search and self._new_search(self._single_search.size)
        self._batch_search, self._batch_overflowed = None, False

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
        self._single_search = self._batch_search = self._pool = None

    def _choose_in_batch(self, boards: dict[int, Board], games: int) -> dict[int, Analysis]:
        """Search games side by side, and return the analyses by index. A game that runs out of memory has none."""
        first = next(iter(boards.values()))
        super().prepare(first)
        if self._batch_search is None or self._batch_search.size != first.size or self._batch_search.games < games:
            self._batch_search = self._new_search(first.size, games)
        search = self._batch_search
        analyses = {index: opening for index, board in boards.items() if (opening := self._opening_move(board))}
        searched = {index: board for index, board in boards.items() if index not in analyses}
        with _cleared_on_error(search):
            for index, board in searched.items():
                self._start(search, index, board, self._own_limit.nodes or DEFAULT_SIMULATIONS)
            search.run(self._backend)
        for index, board in searched.items():
            if search.out_of_memory[index]:
                self._batch_search, self._batch_overflowed = None, True
            else:
                analyses[index] = self._choose_move(search, index, board, 1)
        return analyses

    def _start(self, search: Search, game: int, board: Board, budget: int) -> None:
        search.start(game, board, budget, self._random if search.config.noise_weight else None)

    def _analyse(
        self, search: Search, board: Board, budget: int, deadline: float, use_solver: bool
    ) -> Generator[Analysis, None, None]:
        """Alternate the search with the solver. The search ends at its first proof; the solver seeks shorter ones."""
        search.start(0, board, budget, search_only_move=True)
        policy = self._policies([board])[0][0]
        solver = AnalysisSolver(board, self._backend, budget, deadline, self._memory // 4)
        unfinished = True
        while unfinished:
            unfinished = self._search_until_report(search, deadline, _REPORT_SECONDS / 2)
            analysis = read_analysis(search, 0, board, CANDIDATES, policy)
            if use_solver:
                if solver.must_compile(analysis):
                    yield analysis
                analysis = solver.improve(analysis, _REPORT_SECONDS / 2)
                unfinished |= solver.wants_more(analysis)
            yield analysis

    def _choose_move(self, search: Search, game: int, board: Board, candidates: int) -> Analysis:
        """Return the analysis of a finished search, with the move to play first. A temperature samples that move."""
        config, stones = search.config, len(board.moves) + len(board.setup)
        sampled = config.root == "puct" and config.temperature and stones < config.temperature_moves
        analysis = read_analysis(search, game, board, CANDIDATES if sampled else candidates, {})
        if analysis.out_of_memory and self._own_limit.nodes:
            message = f"{self._memory >> 20} MB cannot hold {self._own_limit.nodes} simulations; raise memory="
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        playable = [each for each in analysis.candidates if each.visits and not each.loss_in]
        if not sampled or analysis.best.win_in or not playable:
            return analysis
        visits = np.array([each.visits for each in playable])
        weights = (visits / visits.max()) ** (1 / config.temperature)
        chosen = playable[self._random.choice(len(playable), p=weights / weights.sum())]
        return replace(analysis, candidates=(chosen, *(each for each in analysis.candidates if each is not chosen)))

    def _search_until_report(self, search: Search, end: float, seconds: float = _REPORT_SECONDS) -> bool:
        """Let all threads work on the one tree until a report is due. Return whether there is more to do."""
        deadline = min(monotonic() + seconds, end)
        native = self._threads == 1 and native_of(self._backend, search.size) is not None

        def work(lane: int) -> None:
            while search.running:
                before = monotonic()
                search.step(self._backend, lane, _NATIVE_EVALUATIONS_PER_STEP if native else self._batch_size(search))
                if 2 * monotonic() - before >= deadline:
                    break

        pool = self._pool = self._pool or ThreadPoolExecutor(self._threads, "search")
        others = [pool.submit(work, lane) for lane in range(1, self._threads)]
        with _cleared_on_error(search):
            try:
                work(0)
            finally:
                for other in others:
                    other.result()
        return search.running and deadline < end

    def _batch_size(self, search: Search) -> int:
        """Return how many leaves to evaluate at once. Large batches save time, but waste a small tree's simulations."""
        return (2 if self._device == "cpu" else 32) + search.simulations(0) // _SIMULATIONS_PER_LEAF

    def _opening_move(self, board: Board) -> Analysis | None:
        """Return the analysis of the first move on an empty board, if the model plays that without a search."""
        if not (move := self._fixed_move(board)):
            return None
        after = board.copy()
        after.push(move)
        value = -self._policies([after])[0][1]
        return Analysis(
            candidates=(Candidate(move=move, value=value, visits=1, pv=(move,)),), nodes=1, policy={move: 1}
        )

    def _new_search(self, size: int, games: int | None = None) -> Search:
        """Return a search for a batch of `games`, or by default for a single game."""
        # In a batch, the leaves of a game do not depend on how many games there are, and so neither do its moves.
        leaves = (1 if games else 16) * (1 if self._device == "cpu" else 4)
        config, features = play_config(self._trained_search | self._settings), self._features
        return Search(
            config, size, games=games or 1, features=features, leaves=leaves, lanes=self._threads, memory=self._memory
        )


@contextmanager
def _cleared_on_error(search: Search) -> Iterator[None]:
    """Keep a player usable after Ctrl+C or an error in its evaluator, when some leaves still await their values."""
    try:
        yield
    except BaseException:
        search.forget()
        raise
