"""Training from Python."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from alphazero.nn.model import LATEST
from alphazero.training.display import Display
from alphazero.training.plan import plan_run
from alphazero.training.run.metrics import Report, read_metrics
from alphazero.training.schedule import Schedule, scheduled_rate
from gomoku.errors import require


@dataclass(frozen=True, slots=True)
class TrainResult:
    """What `train` leaves behind."""

    run: Path
    """The run folder."""

    model: Path
    """The file of the model that plays."""

    metrics: list[Report] = field(repr=False)
    """The lines of `metrics.jsonl`, from all calls."""

    warnings: list[str]
    """The warnings of this call."""


def train(
    config: str | Path | None = None,
    run: str | Path | None = None,
    *,
    seed: int | None = None,
    minutes: float | None = None,
    init: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    callback: Callable[[Report], object] | None = None,
    schedule: Schedule | None = None,
    verbose: bool = False,
) -> TrainResult:
    """Train by self-play in this process, as `gomoku-zero train` does. An existing run folder resumes.

    `config` is a preset or a TOML file; by default the run's own, or else `quick`. `settings` changes it, as in
    `{"network.kind": "conv", "run.games": 100}`. `minutes` limits this call, and `init` is a model to start from.
    A run that resumes keeps its own settings, apart from those that this call names. In a sweep, give each its `run`.

    `schedule(step)` returns the learning rate of each step, counted from 0 over all calls of the run. It replaces
    `learner.rate`, the warm-up and `learner.schedule` in this call, so pass it again when you resume.

    `callback` gets each line of metrics, a dict. If it returns true, the run saves and stops. Nothing is printed
    unless `verbose`. No signal is handled, so an interrupt loses the work since the last save.
    """
    started = time.monotonic()
    require(settings is None or isinstance(settings, Mapping), 'settings is a dict, such as {"run.games": 100}')
    if schedule is not None:
        require(callable(schedule), "schedule is a function from a step to its learning rate")
        scheduled_rate(schedule, 0)
    own = {"run.seed": seed, "run.minutes": minutes}
    changes = [*(settings or {}).items(), *((key, value) for key, value in own.items() if value is not None)]
    path = None if run is None else Path(run).expanduser()
    plan = plan_run(config, path, changes, init, may_change_unnamed=False)

    from alphazero.training import launch  # It loads torch, which a mistake need not wait for.

    listener = _Listener(callback, verbose)
    launch.train(*plan, started=started, display=listener, stopped=lambda: listener.stopped, schedule=schedule)
    return TrainResult(plan.path, plan.path / LATEST, read_metrics(plan.path), listener.warnings)


class _Listener(Display):
    def __init__(self, callback: Callable[[Report], object] | None, verbose: bool) -> None:
        self._callback, self._verbose = callback, verbose
        self.stopped = False
        self.warnings: list[str] = []

    def say(self, message: str) -> None:
        if self._verbose:
            print(message, flush=True)

    def warn(self, message: str) -> None:
        self.warnings.append(message)
        self.say(f"warning: {message}")

    def report(self, report: Report) -> None:
        losses = "".join(f", {name} {value:.3f}" for name, value in report.items() if name.endswith("_loss"))
        self.say("{seconds:.0f} s: {games:,} games, {steps:,} steps".format(**report) + losses)
        if self._callback and self._callback(dict(report)):
            self.stopped = True
