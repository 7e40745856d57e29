"""Asking a network about a position, and the player that does no more than that."""

import warnings
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from alphazero.nn.backend import open_backend, pick_device
from alphazero.nn.model import Model, load_model, model_path, names_shipped
from alphazero.players.base import Analysis, Candidate, Limit, Player, check_unfinished
from gomoku import Board, Point
from gomoku.errors import UntrainedWarning
from gomoku.features import Features, encode_board
from gomoku.rules import Variant, index_of
from mcts.evaluator import Evaluator

CANDIDATES = 24
"""The most moves in an analysis."""


class NetworkPlayer(Player):
    """Loads a model when it is first needed. Given none, it takes the network that is shipped for each game's rule."""

    batches = True
    _exact = False
    _backend: Evaluator
    _features: Features

    def __init__(self, model: Model | str | Path | None = None, device: str = "auto") -> None:
        self._source = model if isinstance(model, Model) else model_path(model)
        self._is_shipped, self._device = not isinstance(model, Model) and names_shipped(model), device
        self._model: Model | None = None
        self._trained_search: dict[str, Any] = {}
        self._games_seen: set[Variant] = set()

    def prepare(self, board: Board) -> None:
        """Load the model, and warn once for each kind of game that it has not learned."""
        if self._is_shipped and self._source != (shipped := model_path(None, board.rule)):
            self.close()  # A search tree holds the answers of the network that is being replaced.
            self._source, self._model = shipped, None
        self._load()
        if self._model and (game := Variant(board.size, board.rule, board.connect)) not in self._games_seen:
            self._games_seen.add(game)
            if warning := self._model.untrained_warning(*game):
                warnings.warn(f"{self.name}: {warning}", UntrainedWarning, stacklevel=1)

    def _load(self) -> None:
        if self._model is None:
            model = self._source if isinstance(self._source, Model) else load_model(self._source)
            self._device = pick_device(self._device, model.architecture)
            self._backend = open_backend(model, self._device, self._exact)
            self._features, self._trained_search = model.architecture.features, model.search
            self._model = model

    def _fixed_move(self, board: Board) -> Point | None:
        """Return the centre as the first move of a model that searches near the stones. It would pick any of the
        points around, and not the one that people expect."""
        opens = self._trained_search.get("near") and board.size > 5 and not board.moves and not board.setup
        return (board.size // 2, board.size // 2) if opens else None

    def _policies(self, boards: Sequence[Board]) -> list[tuple[dict[Point, float], float]]:
        """Return the network's probabilities of the legal moves, and its value, for each board."""
        planes = np.stack([encode_board(board, self._features) for board in boards])
        answers = []
        for board, logits, value in zip(boards, *self._backend(planes), strict=True):
            check_unfinished(board)
            moves = board.legal_moves()
            legal = logits[[index_of(move, board.size) for move in moves]]
            odds = np.exp(legal - legal.max())
            answers.append((dict(zip(moves, (odds / odds.sum()).tolist(), strict=True)), float(value)))
        return answers


class PolicyPlayer(NetworkPlayer):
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
                best, *others = sorted(policy, key=policy.__getitem__, reverse=True)[:CANDIDATES]
                if centre := self._fixed_move(active[index]):
                    best, others = centre, []
                candidates = [Candidate(move=best, value=value, pv=(best,))]
                candidates += [Candidate(move=move, pv=(move,)) for move in others]
                analyses[index] = Analysis(candidates=tuple(candidates), nodes=1, policy=policy)
        return analyses
