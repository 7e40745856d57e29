"""The player that searches with a network."""

import math
import warnings
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from alphazero.nn.model import Model
from alphazero.players.base import Analysis, Candidate, Limit, bounds_of, check_unfinished
from alphazero.players.candidates import read_analysis
from alphazero.players.lines import distinct_moves, earned_values
from alphazero.players.net_analysis import REPORT_SECONDS, OneLine, SeveralLines, run_analysis
from alphazero.players.policy import CANDIDATES, NetworkPlayer
from alphazero.players.search_settings import checked, play_config
from alphazero.players.solver import AnalysisSolver
from gomoku import Board
from gomoku.errors import require
from gomoku.vcf import find_vcf
from mcts.search import ENDLESS, Search
from mcts.threads import SearchThreads

DEFAULT_SIMULATIONS = 400
INTERIM_CANDIDATES = 8
"""The most moves in a report during play. Every thread waits while their lines are read."""

_DEFAULT_MEGABYTES = 1024
_SOLVERS_SHARE = 0.25
"""The share of the memory that the solver has in an analysis."""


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
        self._single: SearchThreads | None = None
        self._batch_search: Search | None = None
        self._batch_overflowed = False
        """Whether the trees of a batch have run out of memory. From then on, games are searched one at a time."""

    def prepare(self, board: Board) -> None:
        super().prepare(board)
        if self._single is None or self._single.search.size != board.size:
            search = self._renew_single(board.size)
            # Load or compile every kernel of play now, so that the first move does not pay for it.
            empty = Board(board.size, board.rule, board.connect)
            if warm_up := getattr(self._backend, "warm_up", None):
                warm_up(search.planes[0])
            with _cleared_on_error(search):
                search.start(0, empty, 2)
                search.run(self._backend)
            read_analysis(search, 0, empty, CANDIDATES, self._policies([empty])[0][0])
            find_vcf(empty)
            empty.push((0, 0))
            empty.pop()
            search.forget()

    def think(self, board: Board, limit: Limit | None = None) -> Generator[Analysis, None, None]:
        self.prepare(board)
        check_unfinished(board)
        asked, limit, started = limit or Limit(), bounds_of(self._own_limit, limit), monotonic()
        assert self._single is not None
        single, search = self._single, self._single.search
        if not asked.selective and (first := self._opening_move(board)):
            yield first
            return
        default_budget = ENDLESS if limit.time is not None or limit.analyse else DEFAULT_SIMULATIONS
        budget = max(1, min(default_budget if limit.nodes is None else limit.nodes, ENDLESS))
        deadline = math.inf if limit.time is None else started + limit.time
        require(search.config.root == "puct" or budget < ENDLESS, "root=gumbel plans its visits, so it needs sims")
        with _cleared_on_error(search):
            if asked.analyse or asked.selective:
                yield from self._analyse(single, board, budget, deadline, asked)
                return
            search.memory = self._memory
            self._start(search, 0, board, budget)
            while True:
                pause = min(monotonic() + REPORT_SECONDS, deadline)
                single.run(pause)
                if not search.running or pause == deadline:
                    break
                yield earned_values(read_analysis(search, 0, board, INTERIM_CANDIDATES, {}))
        yield self._choose_move(search, 0, board, CANDIDATES)

    def choose_many(self, boards: Sequence[Board | None]) -> list[Analysis | None]:
        active = {index: board for index, board in enumerate(boards) if board is not None}
        for board in active.values():
            check_unfinished(board)
        chosen = (
            self._choose_in_batch(active, len(boards)) if active and self.batches and not self._batch_overflowed else {}
        )
        for index, board in active.items():
            if index not in chosen:
                if self._single and len(boards) > 1:  # Its tree belongs to another game.
                    self._single.search.forget()
                chosen[index] = self.choose(board)
        return [chosen.get(index) for index in range(len(boards))]

    def forget(self) -> None:
        # Build new trees rather than clear the old ones. A tree that pauses to allocate memory ends its batch of leaves
        # early, so one that has already grown could give another answer.
        if self._single:
            self._renew_single(self._single.search.size)
        self._batch_search, self._batch_overflowed = None, False

    def close(self) -> None:
        if self._single:
            self._single.close()
        self._single = self._batch_search = None

    def _renew_single(self, size: int) -> Search:
        """Replace the search of a single game, and return the new one."""
        if self._single:
            self._single.close()
        first_batch = 2 if self._device == "cpu" else 32
        self._single = SearchThreads(self._new_search(size), self._backend, self._threads, first_batch)
        return self._single.search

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
        self, single: SearchThreads, board: Board, budget: int, deadline: float, limit: Limit
    ) -> Generator[Analysis, None, None]:
        policy, solver, solvers_memory = self._policies([board])[0][0], None, 0
        if limit.analyse and limit.solver and limit.target is None:
            solvers_memory = max(min(int(_SOLVERS_SHARE * self._memory), self._memory - single.search.nbytes), 0)
            solver = AnalysisSolver(
                board, self._backend, budget, deadline, solvers_memory, limit.exclude, self._threads
            )
        single.search.memory = self._memory - solvers_memory
        search: OneLine | SeveralLines
        if limit.selective:
            moves, centre = distinct_moves(board, limit, policy), self._fixed_move(board)
            if centre and centre in moves and limit.target is None:
                moves = [centre]
            search = SeveralLines(single, board, budget, policy, moves, limit)
        else:
            search = OneLine(single, board, budget, policy)
        return run_analysis(search, solver, board, limit, deadline, self._threads)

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
            return earned_values(analysis)
        visits = np.array([each.visits for each in playable])
        weights = (visits / visits.max()) ** (1 / config.temperature)
        chosen = playable[self._random.choice(len(playable), p=weights / weights.sum())]
        others = (each for each in analysis.candidates if each is not chosen)
        return earned_values(replace(analysis, candidates=(chosen, *others)))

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
            config, size, games=games or 1, features=features, leaves=leaves, threads=self._threads, memory=self._memory
        )


@contextmanager
def _cleared_on_error(search: Search) -> Iterator[None]:
    """Keep a player usable after Ctrl+C or an error in its evaluator, when some leaves still await their values."""
    try:
        yield
    except (Exception, KeyboardInterrupt):
        search.forget()
        raise
