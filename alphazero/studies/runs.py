"""What a report needs of a run folder. A run may be read while it trains."""

from collections import deque
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

from alphazero.arena.plots import RatedModel
from alphazero.config.file import load_config
from alphazero.config.sections import Config
from alphazero.data.games import Games
from alphazero.nn.model import checkpoints, load_model
from alphazero.players.policy import PolicyPlayer
from alphazero.training.ladder import Ladder, model_name
from alphazero.training.run.folder import CONFIG, RunFolder, stored_games
from alphazero.training.run.history import Call
from alphazero.training.run.metrics import Report, read_metrics
from alphazero.training.verdicts import title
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
    ratings: list[RatedModel]
    zero: str
    """The player whose rating is 0."""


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
    ladder = Ladder()
    try:
        if checkpoint := RunFolder(path).load(lambda _: None):
            calls, ladder = checkpoint.header["calls"], Ladder(**checkpoint.header["ladder"])
        games = list(
            deque((game for part in stored_games(path, warnings.append) for game in part.split()), maxlen=_GAMES)
        )
    except GomokuError as error:
        warnings.append(str(error))
    zero = title(ladder.zero or next((each["elo_zero"] for each in reports if "elo_zero" in each), "the first anchor"))
    return Run(
        name, config, reports, [empty, opened], policies, games, warnings, calls, _ratings(reports, ladder), zero
    )


def _ratings(reports: list[Report], ladder: Ladder) -> list[RatedModel]:
    """Return a run's ratings from one fit of all its games, in which later games sharpen the earlier ratings.

    A rating that the checkpoint lacks, or that came before such fits were made, stands as it was reported.
    """
    fitted, ratings = ladder.fit(ladder.zero), []
    for report in filter(lambda report: "elo" in report, reports):
        name = model_name(report["rated_steps"]) if "rated_steps" in report else ""
        work = ladder.models.get(name) or report
        elo = astuple(fitted[name]) if name in fitted else (report["elo"], report["elo_low"], report["elo_high"])
        ratings.append(RatedModel(work["steps"], work["seconds"] / 3600, work["positions"], *elo))
    return ratings
