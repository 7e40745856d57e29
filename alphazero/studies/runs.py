"""What a report needs of a run folder. A run may be read while it trains."""

from collections import deque
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from alphazero.config.file import load_config
from alphazero.config.sections import Config
from alphazero.data.games import Games
from alphazero.nn.model import checkpoints, load_model
from alphazero.players.policy import PolicyPlayer
from alphazero.training.run.folder import CONFIG, RunFolder, stored_games
from alphazero.training.run.history import Call
from alphazero.training.run.metrics import Report, read_metrics
from gomoku import Board, GomokuError, Point
from gomoku.errors import require

_MODELS = 5
_GAMES = 4


@dataclass(frozen=True, slots=True)
class Run:
    """A run as a report shows it."""

    name: str
    config: Config
    reports: list[Report]
    openings: list[Board]
    policies: list[tuple[int, list[dict[Point, float]]]]
    """For a few of its models: the step, and the policy in each of `openings`."""

    games: list[Games]
    """The latest games, one in each."""

    warnings: list[str]
    calls: list[Call]


def read_run(path: Path, name: str) -> Run:
    """Read a run. A damaged part becomes a warning."""
    require((path / CONFIG).is_file(), f"{path} is not a run folder: it has no {CONFIG}")
    config, reports = load_config(path / CONFIG), read_metrics(path)
    require(bool(reports), f"{path} has no metrics yet")
    warnings = [f"at {each['seconds'] / 60:.1f} min: {text}" for each in reports for text in each.get("warnings", ())]
    empty, opened = Board(*config.game.variants[0]), Board(*config.game.variants[0])
    opened.push((empty.size // 2, empty.size // 2))
    models, policies, games = checkpoints(path), [], []
    for index in sorted(set(np.linspace(0, len(models) - 1, min(_MODELS, len(models))).round().astype(int))):
        try:
            model = load_model(models[index])
        except GomokuError as error:
            warnings.append(str(error))
            continue
        player = PolicyPlayer(model, device="cpu")
        policies.append((model.trained["steps"], [player.choose(board).policy for board in (empty, opened)]))
    calls: list[Call] = []
    try:
        if checkpoint := RunFolder(path).load(lambda _: None):
            calls = checkpoint.header["calls"]
        games = list(
            deque((game for part in stored_games(path, warnings.append) for game in part.split()), maxlen=_GAMES)
        )
    except GomokuError as error:
        warnings.append(str(error))
    return Run(name, config, reports, [empty, opened], policies, games, warnings, calls)
