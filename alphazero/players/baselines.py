"""Opponents that need no network: `alphabeta`, `mcts` and `perfect`."""

import math
import operator
import random
from collections.abc import Generator, Iterator
from functools import cache
from time import monotonic

import numpy as np

from alphazero.players.base import Analysis, Limit, Player, bounds_of, candidate_of, check_unfinished
from gomoku import Board, Point
from gomoku.errors import GomokuError
from gomoku.exact import check_solvable, solve_moves
from gomoku.minimax import Minimax
from gomoku.tactics import forced_moves
from mcts.rollout import MAX_SIMULATIONS, NODE, RolloutSearch

_DEPTH, _SIMS = 8, 1000
_TABLE_MB, _MAX_TABLE_MB = 8, 256
_TREE_MB, _MAX_TREE_MB = 64, 4096
_ANALYSED_LINES = 5
_SCORE_SCALE = 600  # The evaluation that stands for a value of tanh(1).
_REPORT_SECONDS, _SLICE_SECONDS = 0.05, 0.002
_MARGIN_SECONDS = 0.03  # Kept back for writing the last report.


class AlphaBetaPlayer(Player):
    """Alpha-beta to `depth` plies, for `time` seconds or for `nodes` nodes, whichever ends first; by default depth 8.

    `memory` is the transposition table's size in MB.
    """

    name = "alphabeta"

    def __init__(
        self, depth: int | None = None, time: float | None = None, nodes: int | None = None, memory: int | None = None
    ) -> None:
        self._own = Limit(depth=_count("depth", depth), time=_seconds(time), nodes=_count("nodes", nodes))
        self._memory = min(_count("memory", memory) or _TABLE_MB, _MAX_TABLE_MB) << 20

    def prepare(self, board: Board) -> None:
        _compile_alphabeta()

    def think(self, board: Board, limit: Limit | None = None) -> Generator[Analysis, None, None]:
        check_unfinished(board)
        self.prepare(board)
        start, limit = monotonic(), bounds_of(self._own, limit)
        depth = _DEPTH if limit == Limit() else board.size**2 if limit.depth is None else max(limit.depth, 1)
        search = Minimax(board, depth, self._memory, _ANALYSED_LINES if limit.analyse else 1, hurry=not limit.analyse)
        for _ in _run(search, start, limit.time, limit.nodes):
            candidates = (candidate_of(line.moves, _value_of(line.score), line.plies) for line in search.lines)
            yield Analysis(candidates=tuple(candidates), nodes=search.nodes)


class RolloutPlayer(Player):
    """Pure MCTS for `sims` simulations or `time` seconds, whichever ends first; by default 1,000 simulations.

    `memory` bounds the tree, in MB.
    """

    name = "mcts"

    def __init__(
        self, sims: int | None = None, time: float | None = None, seed: int = 0, memory: int | None = None
    ) -> None:
        self._own = Limit(nodes=_count("sims", sims), time=_seconds(time))
        self._capacity = (min(_count("memory", memory) or _TREE_MB, _MAX_TREE_MB) << 20) // NODE.itemsize
        self._random = random.Random(int(seed))

    def prepare(self, board: Board) -> None:
        _compile_rollouts()

    def think(self, board: Board, limit: Limit | None = None) -> Generator[Analysis, None, None]:
        check_unfinished(board)
        self.prepare(board)
        start, limit, board = monotonic(), bounds_of(self._own, limit), board.copy()
        sims = MAX_SIMULATIONS if limit.nodes is None else max(limit.nodes, 1)
        if limit.nodes is None and limit.time is None:
            sims = self._capacity if limit.analyse else _SIMS
        if not limit.analyse and len(board.legal_moves()) == 1:
            sims = 1
        search = RolloutSearch(board, min(sims, self._capacity), self._random.getrandbits(63))
        # A plain win or loss is reported, but has no say in the choice of move.
        _, plies = forced_moves(board.grid, np.zeros(board.size**2, np.int16))
        fives = {move for move in board.legal_moves() if _wins(board, move)} if plies == 1 else set()
        for _ in _run(search, start, limit.time, sims):
            candidates = (
                candidate_of(moves, value, 1 if moves[0] in fives else min(plies, 0), visits)
                for moves, visits, value in search.branches()
            )
            yield Analysis(candidates=tuple(candidates), nodes=search.nodes)


class PerfectPlayer(Player):
    """Exact play on 3x3 and 4x4: the quickest win, else a draw, else the slowest loss. `seed` picks among equals."""

    name = "perfect"

    def __init__(self, seed: int = 0) -> None:
        self._random = random.Random(int(seed))

    def prepare(self, board: Board) -> None:
        check_solvable(board)
        _compile_solver()

    def think(self, board: Board, limit: Limit | None = None) -> Generator[Analysis, None, None]:
        check_unfinished(board)
        solved = list(solve_moves(board).items())
        self._random.shuffle(solved)
        solved.sort(key=lambda item: -1 / item[1] if item[1] else 0)
        yield Analysis(candidates=tuple(candidate_of((move,), 0.0, plies) for move, plies in solved))


def _run(search: Minimax | RolloutSearch, start: float, time: float | None, nodes: int | None) -> Iterator[None]:
    """Advance a search in short slices until a bound is reached. Yield when a report is due, and at the end."""
    deadline = math.inf if time is None else start + time - min(time / 10, _MARGIN_SECONDS)
    step, reported = 16, start
    while True:
        before = monotonic()
        search.advance(step if nodes is None else min(step, nodes - search.nodes))
        now = monotonic()
        if search.finished or now + (now - before) >= deadline or (nodes is not None and search.nodes >= nodes):
            break
        step = step * 2 if now - before < _SLICE_SECONDS else max(step // 2, 1)
        if now - reported >= _REPORT_SECONDS:
            yield
            reported = monotonic()
    yield


def _value_of(score: int | None) -> float | None:
    return None if score is None else math.tanh(score / _SCORE_SCALE)


def _wins(board: Board, move: Point) -> bool:
    mover = board.turn
    board.push(move)
    won = board.outcome == mover
    board.pop()
    return won


def _count(name: str, value: int | None) -> int | None:
    if value is not None and not (hasattr(value, "__index__") and value >= 1):
        raise GomokuError(f"{name} must be a whole number of at least 1, got {value!r}")
    return None if value is None else operator.index(value)


def _seconds(value: float | None) -> float | None:
    if value is not None and not (hasattr(value, "__float__") and 0 < value < math.inf):
        raise GomokuError(f"time must be a positive number of seconds, got {value!r}")
    return value


@cache
def _compile_alphabeta() -> None:
    for stones in (["a1"], ["b1", "c1", "d1"]):  # One position to search, and one that fours decide.
        Minimax(Board.from_stones(stones, size=7, turn="black"), 1, 1024).advance(1)


@cache
def _compile_rollouts() -> None:
    board = Board(5)
    search = RolloutSearch(board, 1, 0)
    search.advance(1)
    search.branches()
    forced_moves(board.grid, np.zeros(board.size**2, np.int16))
    _wins(board, board.legal_moves()[0])


@cache
def _compile_solver() -> None:
    solve_moves(Board(3))
