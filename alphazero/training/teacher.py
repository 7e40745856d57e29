"""Learning from others: a model that labels the run's positions, game records, and another run's games."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alphazero.config.sections import Config, TeacherConfig
from alphazero.data.fields import RESULTS
from alphazero.data.games import Games
from alphazero.data.planes import batches_of_planes, on_empty_points
from alphazero.nn.backend import open_backend
from alphazero.nn.model import load_model_for
from alphazero.training.run.folder import stored_games
from gomoku.errors import GomokuError, escaped, require
from gomoku.records import GameRecord, scan_games
from gomoku.rules import Variant, index_of
from mcts.selfplay import MOST_LEFT_OUT


class Teacher:
    """The model of `teacher.model`. It labels each position once, and its labels are stored with the games."""

    def __init__(self, config: Config, device: str) -> None:
        try:
            model = load_model_for(config.teacher.model, config.game.variants)
        except GomokuError as error:
            raise GomokuError(f"teacher.model: {error}") from None
        self._backend, self._features = open_backend(model, device), model.architecture.features

    def label(self, games: Games) -> Games:
        """Return the games with this model's policy and value as the targets of all their positions."""
        searched, values, counts = games.searched, games["teacher_value"].copy(), np.zeros_like(games["policy_count"])
        entries: list[tuple[NDArray[Any], ...]] = [(searched[:0], searched[:0], values[:0])]
        for batch, planes in batches_of_planes(games, self._features):
            logits, values[searched[batch]] = self._backend(planes)
            rows, moves, policy = _likely_moves(on_empty_points(logits, planes))
            counts[searched[batch]] = np.bincount(rows, minlength=len(batch))
            entries.append((batch[rows], moves, policy))
        positions, moves, policy = map(np.concatenate, zip(*entries, strict=True))
        order = np.argsort(positions, kind="stable")
        labels = {"teacher_value": values, "policy_count": counts, "policy_move": moves[order], "policy": policy[order]}
        return Games.of(**games.arrays | labels)


def _likely_moves(logits: NDArray[np.float32]) -> tuple[NDArray[Any], ...]:
    """Return the position, the move and the probability of each move that is kept, as in a search's target."""
    policy = np.exp(logits - logits.max(1, keepdims=True))
    policy /= policy.sum(1, keepdims=True)
    rising = np.sort(policy, 1)
    least_kept = rising[np.arange(len(policy)), (rising.cumsum(1) > MOST_LEFT_OUT).argmax(1)]
    rows, moves = np.nonzero(policy >= least_kept[:, None])
    return rows, moves, policy[rows, moves]


def teacher_games(config: TeacherConfig, variant: Variant, say: Callable[[str], None]) -> Games:
    """Return the games that a new run starts with. A record that states no rule or size takes those of `variant`."""
    parts = list(stored_games(Path(config.replay).expanduser(), say)) if config.replay else []
    if config.records:
        parts += _from_records(Path(config.records).expanduser(), variant, say)
    games, source = Games.join(parts), config.records or config.replay
    require(not source or games.positions > 0, f"{source} holds no game to learn from")
    return games


def game_of(record: GameRecord) -> Games:
    """Turn a record into a game whose policy targets are the moves played."""
    require(not record.setup and record.first == "black", "it has set-up stones")
    result = record.board().outcome or record.result
    if result is None:
        raise GomokuError("it has no result")
    moves, ones = [index_of(point, record.size) for point in record.moves], np.ones(len(record.moves))
    variant = Variant(record.size, record.rule, record.connect)
    return Games.single(variant, moves, result=RESULTS[result], policy_count=ones, policy_move=moves, policy=ones)


def _from_records(source: Path, variant: Variant, say: Callable[[str], None]) -> Iterator[Games]:
    require(source.exists(), f"teacher.records: {source}: no such file or folder")
    games = scan_games(source, variant.rule, variant.size, on_left_out=say, on_damage=lambda _: None)
    for path, of_one_file in groupby(games, lambda found: found.path):
        reasons, count = [], 0
        for found in of_one_file:
            count += 1
            try:
                yield game_of(replace(found.game, result=found.result))
            except GomokuError as error:
                reasons.append(error)
        if reasons:
            say(f"skipped {len(reasons)} of {count} games in {escaped(str(path))}; the first because {reasons[0]}")
