"""The players that a network guides."""

import math
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from time import monotonic

import numpy as np
from numpy.typing import NDArray

from alphazero.models import Model, load_model, model_path
from alphazero.nn.backend import open_backend, pick_device
from alphazero.players.base import Analysis, Candidate, Limit, Player
from gomoku import Board, Point
from gomoku.errors import require
from gomoku.features import encode_board
from gomoku.vcf import find_vcf
from mcts.config import SearchConfig
from mcts.evaluator import Evaluation
from mcts.result import Result
from mcts.search import ENDLESS, Search

DEFAULT_SIMULATIONS = 400
_DEFAULT_MEGABYTES = 1024
_REPORT_SECONDS = 0.05
_CANDIDATES = 24
_SIMULATIONS_A_LEAF = 32
_SEARCH = SearchConfig(root="puct", c_puct=0.65, c_puct_growth=0.2)
_POLICY_TEMPERATURE = 1.4
"""A policy that learned from searches of a few simulations is too sure of itself for longer ones."""


class _NetworkPlayer(Player):
    """Loads a model when it is first needed."""

    batches = True
    _exact = False

    def __init__(self, model: Model | str | Path | None = None, device: str = "auto") -> None:
        self._source = model if isinstance(model, Model) else model_path(model)
        self._device, self._loaded = device, False

    def prepare(self, board: Board) -> None:
        if not self._loaded:
            self._model = self._source if isinstance(self._source, Model) else load_model(self._source)
            self._device = pick_device(self._device, self._model.architecture)
            self._backend = open_backend(self._model, self._device, self._exact)
            self._loaded = True

    def _opens_in_centre(self, board: Board) -> bool:
        """Whether the first move is simply the centre. It is for a model that searches near the stones, which
        would pick any of the points around the centre, and not the one that people expect."""
        return bool(self._model.search.get("near")) and board.size > 5 and not board.moves and not board.setup

    def _policies(self, boards: Sequence[Board]) -> list[tuple[dict[Point, float], float]]:
        """Return the network's probabilities of the legal moves, and its value, for each board."""
        planes = np.stack([encode_board(board, self._model.architecture.features) for board in boards])
        answers = []
        for board, logits, value in zip(boards, *self._backend(planes), strict=True):
            moves = board.legal_moves()
            require(bool(moves), "the game is over")
            legal = logits[[y * board.size + x for x, y in moves]]
            odds = np.exp(legal - legal.max())
            answers.append((dict(zip(moves, (odds / odds.sum()).tolist(), strict=True)), float(value)))
        return answers


class PolicyPlayer(_NetworkPlayer):
    """Plays the network's likeliest legal move, with no search at all."""

    name = "policy"
    _exact = True

    def think(self, board: Board, limit: Limit | None = None) -> Generator[Analysis, None, None]:
        yield from filter(None, self.choose_many([board]))

    def choose_many(self, boards: Sequence[Board | None]) -> list[Analysis | None]:
        active = {index: board for index, board in enumerate(boards) if board is not None}
        analyses: list[Analysis | None] = [None] * len(boards)
        if active:
            self.prepare(next(iter(active.values())))
            for index, (policy, value) in zip(active, self._policies(list(active.values())), strict=True):
                best, *others = sorted(policy, key=policy.__getitem__, reverse=True)[:_CANDIDATES]
                if self._opens_in_centre(active[index]):
                    best, others = _centre(active[index]), []
                candidates = [Candidate(move=best, value=value, pv=(best,))]
                candidates += [Candidate(move=move, pv=(move,)) for move in others]
                analyses[index] = Analysis(candidates=tuple(candidates), nodes=1, policy=policy)
        return analyses


class NetPlayer(_NetworkPlayer):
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
        self._sims, self._time, self._memory = sims, time, (memory or _DEFAULT_MEGABYTES) << 20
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
            self._analysis(self._alone, 0, empty, _CANDIDATES, self._policies([empty])[0][0])
            find_vcf(empty)
            empty.push((0, 0))
            empty.pop()
            self._alone.forget()

    def think(self, board: Board, limit: Limit | None = None) -> Generator[Analysis, None, None]:
        self.prepare(board)
        require(not board.outcome, "the game is over")
        search, limit, started = self._alone, limit or Limit(), monotonic()
        assert search is not None
        if self._opens_in_centre(board):
            yield self._first_move(board)
            return
        sims = [n for n in (limit.nodes, None if limit.analyse else self._sims) if n is not None]
        times = [t for t in (limit.time, None if limit.analyse else self._time) if t is not None]
        budget = min(sims, default=ENDLESS if times or limit.analyse else DEFAULT_SIMULATIONS)
        deadline = started + min(times, default=math.inf)
        search.start(0, board, max(1, min(budget, ENDLESS)), search_only_move=limit.analyse)
        policy = self._policies([board])[0][0] if limit.analyse else {}
        going = True
        while going:
            report = min(monotonic() + _REPORT_SECONDS, deadline)
            self._search_until(search, report)
            going = search.running and report < deadline
            yield self._analysis(search, 0, board, _CANDIDATES, policy)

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
        analyses = {index: self._first_move(board) for index, board in active.items() if self._opens_in_centre(board)}
        searched = {index: board for index, board in active.items() if index not in analyses}
        for index, board in searched.items():
            search.start(index, board, self._sims or DEFAULT_SIMULATIONS)
        search.run(self._softened)
        analyses |= {index: self._analysis(search, index, board, 1, {}) for index, board in searched.items()}
        return [analyses.get(index) for index in range(len(boards))]

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
        self._alone = self._together = self._pool = None

    def _search_until(self, search: Search, deadline: float) -> None:
        """Let all threads work on the one tree."""

        def work(lane: int) -> None:
            while search.running:
                before = monotonic()
                # Large batches save time, but waste a small tree's simulations.
                leaves = (2 if self._device == "cpu" else 32) + search.simulations(0) // _SIMULATIONS_A_LEAF
                search.step(self._softened, lane, leaves)
                if 2 * monotonic() - before >= deadline:
                    break

        pool = self._pool = self._pool or ThreadPoolExecutor(self._threads, "search")
        others = [pool.submit(work, lane) for lane in range(1, self._threads)]
        try:
            work(0)
        finally:
            for other in others:
                other.result()

    def _first_move(self, board: Board) -> Analysis:
        after, move = board.copy(), _centre(board)
        after.push(move)
        value = -self._policies([after])[0][1]
        return Analysis(
            candidates=(Candidate(move=move, value=value, visits=1, pv=(move,)),), nodes=1, policy={move: 1}
        )

    def _softened(self, planes: NDArray[np.uint8]) -> Evaluation:
        logits, values = self._backend(planes)
        return logits / np.float32(_POLICY_TEMPERATURE), values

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
            move, visits, plies, value = (
                result.rows[name][row].item() for name in ("move", "visits", "plies", "value")
            )
            line = [board.point(each) for each in search.main_line(game, row)]
            candidates.append(
                Candidate(
                    move=board.point(move),
                    value=None if math.isnan(value) else value,
                    visits=visits,
                    pv=tuple(_finished(board, line) if plies and policy else line),
                    win_in=plies if plies > 0 else None,
                    loss_in=-plies if plies < 0 else None,
                )
            )
        return Analysis(candidates=tuple(candidates), nodes=result.simulations, policy=policy)


def _centre(board: Board) -> Point:
    return board.size // 2, board.size // 2


def _ranked(result: Result) -> list[int]:
    """Return the rows worth showing: the best, then the other visited moves, those proven to lose last."""
    visits: NDArray[np.int64] = result.rows["visits"]
    order = np.lexsort((-visits, result.rows["plies"] < 0))
    return [result.best, *(int(row) for row in order if row != result.best and visits[row])]


def _finished(board: Board, line: list[Point]) -> list[Point]:
    """Extend a proven line to the five: the tree ends where the solver takes over."""
    board = board.copy()
    for move in line[:-1]:
        board.push(move)
    if rest := find_vcf(board, 2000):
        return line[:-1] + rest
    board.push(line[-1])
    return line + (find_vcf(board, 2000) or [])
