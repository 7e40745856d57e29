"""The player behind `level:n=1` to `level:n=10`."""

from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from random import Random

from alphazero.nn.model import Model
from alphazero.players.base import Analysis, Candidate, Limit, Player
from alphazero.players.levels import DEFAULT_NUMBER, TEN_LEVELS
from alphazero.players.net import NetPlayer
from alphazero.players.policy import PolicyPlayer
from gomoku import Board, Point
from gomoku.errors import require
from gomoku.fives import blocks, five_points
from gomoku.position import Position
from gomoku.rules import other

_OPENING_STONES = 4
"""With fewer stones than this, every level without a search samples widely, so that its games differ."""

_MAX_DISTANCE = 3
"""A sampled move lies at most this far from a stone. The network orders its unlikely moves almost at random."""


class LevelPlayer(Player):
    """A network, by default the shipped one, at one of ten strengths. With no `seed`, its games differ."""

    def __init__(
        self,
        n: int = DEFAULT_NUMBER,
        seed: int | None = None,
        time: float | None = None,
        model: Model | str | Path | None = None,
    ) -> None:
        require(n in range(1, len(TEN_LEVELS) + 1), f"n must be from 1 to {len(TEN_LEVELS)}, got {n!r}")
        self._level = level = TEN_LEVELS[int(n) - 1]
        self.name, self._random = level.name, Random(seed)
        self._player: Player = PolicyPlayer(model, device="cpu")
        if level.sims:
            seed = self._random.getrandbits(63)
            self._player = NetPlayer(model, sims=level.sims, time=time, device="cpu", seed=seed, **level.search)

    def prepare(self, board: Board) -> None:
        self._player.prepare(board)

    def think(self, board: Board, limit: Limit | None = None) -> Generator[Analysis, None, None]:
        if self._level.sims or (limit and limit.analyse):
            yield from self._player.think(board, limit)
            return
        analysis = self._player.choose(board)
        move = self._win_or_block(board) or self._sample_move(board, analysis)
        others = [each for each in analysis.candidates if each.move != move]
        yield replace(analysis, candidates=(Candidate(move=move, value=analysis.best.value, pv=(move,)), *others))

    def forget(self) -> None:
        self._player.forget()

    def close(self) -> None:
        self._player.close()

    def _win_or_block(self, board: Board) -> Point | None:
        """Return a move that makes a five or blocks the opponent's, unless the player overlooks it."""
        threatened = blocks(board) or filter(board.is_legal, five_points(board, other(board.turn)))
        points = [*five_points(board, board.turn), *threatened]
        return points[0] if points and self._random.random() < self._level.alertness else None

    def _sample_move(self, board: Board, analysis: Analysis) -> Point:
        """Sample one of the network's likeliest moves."""
        choices, temperature = self._level.choices, self._level.temperature
        if len(board.moves) + len(board.setup) < _OPENING_STONES:
            choices, temperature = max(choices, 8), max(temperature, 1.5)
        moves = [candidate.move for candidate in analysis.candidates[:choices]]
        stones = Position.from_board(board).stones()
        moves = [
            (x, y) for x, y in moves if any(max(abs(x - a), abs(y - b)) <= _MAX_DISTANCE for a, b in stones)
        ] or moves
        weights = [max(analysis.policy[move], 1e-30) ** (1 / temperature) for move in moves]
        return self._random.choices(moves, weights)[0]
