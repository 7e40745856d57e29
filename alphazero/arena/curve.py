"""A run's checkpoints as a curve: their ratings in a match against their training."""

import csv
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from alphazero.arena.plots import CURVE_COLUMNS, MARKS, RatedModel, curves_csv, render, strength_figure
from alphazero.arena.roster import Entrant
from alphazero.arena.standings import MatchResult
from alphazero.migrations.matches import OLDER_CURVE_MARK
from alphazero.system.metrics import read_metrics
from alphazero.system.text import spreadsheet_text
from gomoku.files import write_atomically

_CHECKPOINT = re.compile(r"(.*)/step-(\d+)")
_CSV_HEAD = ",".join(CURVE_COLUMNS).encode() + b"\n"

_Work = tuple[float | None, int | None]
"""A model's hours and positions."""


def write_curve(folder: Path, result: MatchResult, roster: Mapping[str, Entrant]) -> None:
    """Draw the runs in a match, if any has two or more rated checkpoints. Files from elsewhere are left alone."""
    curves: dict[str, list[RatedModel]] = defaultdict(list)
    earlier = _earlier_work(folder / "curve.csv")
    for player in result.players:
        match = _CHECKPOINT.fullmatch(player.name)
        if match and player.elo is not None and player.elo_low is not None and player.elo_high is not None:
            run, steps = match[1], int(match[2])
            work = _work(roster[player.name], steps) if player.name in roster else earlier[spreadsheet_text(run), steps]
            curves[run].append(RatedModel(steps, *work, player.elo, player.elo_low, player.elo_high))
    if all(len(curve) < 2 for curve in curves.values()):
        return
    curves = {run: sorted(curve, key=lambda model: model.steps) for run, curve in curves.items()}
    figure = strength_figure(curves, result.anchor)
    for kind, mark in {**MARKS, "csv": _CSV_HEAD}.items():
        path = folder / f"curve.{kind}"
        found = path.read_bytes() if path.is_file() else b""
        if not path.exists() or mark in found or OLDER_CURVE_MARK in found:
            write_atomically(path, curves_csv(curves) if kind == "csv" else render(figure, kind))


def _work(checkpoint: Entrant, steps: int) -> _Work:
    """Take the positions from the model, and the hours from the metrics of the run folder that holds it."""
    if not checkpoint.model_file:
        return None, None
    reports = read_metrics(checkpoint.model_file.parent.parent)
    taken, seconds = ([0, *(report[name] for report in reports)] for name in ("steps", "seconds"))
    positions = checkpoint.spec.options["model"].trained.get("positions")
    hours = float(np.interp(steps, taken, seconds)) / 3600 if reports else None
    return hours, positions if isinstance(positions, int) else None


def _earlier_work(path: Path) -> dict[tuple[str, int], _Work]:
    """Return the work of the checkpoints that played in earlier calls, which their run may have deleted since."""
    work: dict[tuple[str, int], _Work] = defaultdict(lambda: (None, None))
    with suppress(OSError, ValueError, csv.Error):
        for run, steps, hours, positions, *_ in csv.reader(path.read_text("utf-8").splitlines()[1:]):
            work[run, int(steps)] = float(hours) if hours else None, int(positions) if positions else None
    return work
