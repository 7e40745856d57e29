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
_SIMULATIONS_A_LEAF = 32
_NATIVE_STEP = 32
"""Evaluations between two looks at the clock, where the kernels call the network themselves."""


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
        self._own, self._memory = Limit(nodes=sims, time=time), (memory or _DEFAULT_MEGABYTES) << 20
        self._threads, self.batches = threads, time is None and threads == 1
        self._alone: Search | None = None
        self._together: Search | None = None
        self._crowded = False
        """The games of a batch have not fitted in memory together."""

        self._pool: ThreadPoolExecutor | None = None

    def prepare(self, board: Board) -> None:
        super().prepare(board)
        if self._alone is None or self._alone.size != board.size:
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
            self._alone = search

    def think(self, board: Board, limit: Limit | None = None) -> Generator[Analysis, None, None]:
        self.prepare(board)
        check_unfinished(board)
        search, limit, started = self._alone, bounds_of(self._own, limit), monotonic()
        assert search is not None
        if first := self._first_move(board):
            yield first
            return
        otherwise = ENDLESS if limit.time is not None or limit.analyse else DEFAULT_SIMULATIONS
        budget = max(1, min(otherwise if limit.nodes is None else limit.nodes, ENDLESS))
        deadline = math.inf if limit.time is None else started + limit.time
        require(search.config.root == "puct" or budget < ENDLESS, "root=gumbel plans its visits, so it needs sims")
        if limit.analyse:
            yield from self._analyse(search, board, budget, deadline, limit.solver)
            return
        self._start(search, 0, board, budget)
        while self._search_a_while(search, deadline):
            yield read_analysis(search, 0, board, CANDIDATES, {})
        yield self._decision(search, 0, board, CANDIDATES)

    def choose_many(self, boards: Sequence[Board | None]) -> list[Analysis | None]:
        active = {index: board for index, board in enumerate(boards) if board is not None}
        for board in active.values():
            check_unfinished(board)
        analyses = self._choose_together(active, len(boards)) if active and self.batches and not self._crowded else {}
        for index, board in active.items():
            if index not in analyses:
                if self._alone and len(boards) > 1:  # Its tree is another game's.
                    self._alone.forget()
                analyses[index] = self.choose(board)
        return [analyses.get(index) for index in range(len(boards))]

    def forget(self) -> None:
        # Fresh trees, and not emptied ones: a halt to grow ends a batch of leaves early, which shows in the answer.
        self._alone = self._alone and self._new_search(self._alone.size)
        self._together, self._crowded = None, False

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
        self._alone = self._together = self._pool = None

    def _choose_together(self, boards: dict[int, Board], games: int) -> dict[int, Analysis]:
        """Search games side by side. Those that run out of memory are left out, as all are from then on."""
        first = next(iter(boards.values()))
        super().prepare(first)
        if self._together is None or self._together.size != first.size or self._together.games < games:
            self._together = self._new_search(first.size, games)
        search = self._together
        analyses = {index: opening for index, board in boards.items() if (opening := self._first_move(board))}
        searched = {index: board for index, board in boards.items() if index not in analyses}
        with _emptied_on_error(search):
            for index, board in searched.items():
                self._start(search, index, board, self._own.nodes or DEFAULT_SIMULATIONS)
            search.run(self._backend)
        for index, board in searched.items():
            if search.out_of_memory[index]:
                self._together, self._crowded = None, True
            else:
                analyses[index] = self._decision(search, index, board, 1)
        return analyses

    def _start(self, search: Search, game: int, board: Board, budget: int) -> None:
        search.start(game, board, budget, self._random if search.config.noise_weight else None)

    def _analyse(
        self, search: Search, board: Board, budget: int, deadline: float, solving: bool
    ) -> Generator[Analysis, None, None]:
        """Search with the solver alongside. The tree stops at its first proof; the solver goes on to shorter ones."""
        search.start(0, board, budget, search_only_move=True)
        policy = self._policies([board])[0][0]
        solver = AnalysisSolver(board, self._backend, budget, deadline, self._memory // 4)
        going = True
        while going:
            going = self._search_a_while(search, deadline, _REPORT_SECONDS / 2)
            analysis = read_analysis(search, 0, board, CANDIDATES, policy)
            if solving:
                if solver.must_compile(analysis):
                    yield analysis
                analysis = solver.improve(analysis, _REPORT_SECONDS / 2)
                going |= solver.wants_more(analysis)
            yield analysis

    def _decision(self, search: Search, game: int, board: Board, most: int) -> Analysis:
        """Return the analysis of a finished search, led by the move to play."""
        config, stones = search.config, len(board.moves) + len(board.setup)
        drawn = config.root == "puct" and config.temperature and stones < config.temperature_moves
        analysis = read_analysis(search, game, board, CANDIDATES if drawn else most, {})
        if analysis.out_of_memory and self._own.nodes:
            message = f"{self._memory >> 20} MB cannot hold {self._own.nodes} simulations; raise memory="
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        fair = [each for each in analysis.candidates if each.visits and not each.loss_in]
        if not drawn or analysis.best.win_in or not fair:
            return analysis
        visits = np.array([each.visits for each in fair])
        odds = (visits / visits.max()) ** (1 / config.temperature)
        chosen = fair[self._random.choice(len(fair), p=odds / odds.sum())]
        return replace(analysis, candidates=(chosen, *(each for each in analysis.candidates if each is not chosen)))

    def _search_a_while(self, search: Search, end: float, seconds: float = _REPORT_SECONDS) -> bool:
        """Let all threads work on the one tree until a report is due. Return whether there is more to do."""
        deadline = min(monotonic() + seconds, end)
        native = self._threads == 1 and native_of(self._backend, search.size) is not None

        def work(lane: int) -> None:
            while search.running:
                before = monotonic()
                search.step(self._backend, lane, _NATIVE_STEP if native else self._batch_size(search))
                if 2 * monotonic() - before >= deadline:
                    break

        pool = self._pool = self._pool or ThreadPoolExecutor(self._threads, "search")
        others = [pool.submit(work, lane) for lane in range(1, self._threads)]
        with _emptied_on_error(search):
            try:
                work(0)
            finally:
                for other in others:
                    other.result()
        return search.running and deadline < end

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

    def _new_search(self, size: int, games: int | None = None) -> Search:
        """Return the trees for a batch of `games`, or else for one game that is searched alone."""
        # In a batch, the leaves of a game do not depend on how many games there are, and so neither do its moves.
        leaves = (1 if games else 16) * (1 if self._device == "cpu" else 4)
        config, features = play_config(self._trained_search | self._settings), self._features
        return Search(
            config, size, games=games or 1, features=features, leaves=leaves, lanes=self._threads, memory=self._memory
        )


@contextmanager
def _emptied_on_error(search: Search) -> Iterator[None]:
    """Keep a player usable after Ctrl+C or a fault of its evaluator, which leave leaves waiting."""
    try:
        yield
    except BaseException:
        search.forget()
        raise
