"""A run's metrics and settings, for TensorBoard."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard.summary import hparams

from alphazero.training.run.metrics import Report

_SUFFIX = ".gomoku-zero"
_GROUPS = {
    "loss": r".*_loss",
    "rating": r"elo.*|gain.*|rated_steps|gating_score|rating_seconds",
    "selfplay": r"game_length|(black|draw|duplicate)_share|refused_games|weights_age_steps",
    "speed": r".*_per_second|batch_size|device_busy_share|waiting_share",
    "total": r"seconds|games|positions|simulations|steps|taught_steps|replay_positions",
    "learner": r".*",
}
"""A field goes to the first group that it matches."""


class EventLog:
    """The event file of one call of `train`, which continues the `earlier` reports. Its steps are positions,
    plus the learning steps on a teacher's games, during which no position is played.

    Events are written on the calling thread. `SummaryWriter` writes on its own, where a full disk prints a traceback.
    """

    def __init__(self, run: Path, earlier: Sequence[Report], settings: Mapping[str, Any]) -> None:
        self._folder = run / "tensorboard"
        written = bool(earlier) and any(self._folder.glob(f"*{_SUFFIX}"))
        first_step = _step(earlier[-1]) + 1 if written else 0
        scalars = {
            key: str(value) if isinstance(value, bool | list | dict) else value for key, value in settings.items()
        }
        with self._naming_the_folder():
            self._folder.mkdir(parents=True, exist_ok=True)
            # TensorBoard reads a folder's files in the order of their names.
            self._writer = RecordWriter((self._folder / f"events.out.tfevents.{time.time():.6f}{_SUFFIX}").open("wb"))
        self._add(first_step, file_version="brain.Event:2")
        # This makes TensorBoard drop what it has from that step on: reports of work that no checkpoint kept.
        self._add(first_step, session_log=SessionLog(status=SessionLog.START))
        _, session_start, _ = hparams(scalars, {})
        self._add(first_step, summary=session_start)
        for report in () if written else earlier:
            self.write(report)

    def write(self, report: Report) -> None:
        """Add the numbers of a report."""
        values = [
            Summary.Value(tag=_tag(name), simple_value=value)
            for name, value in report.items()
            if type(value) in (int, float) and name not in ("version", "time")
        ]
        self._add(_step(report), report.get("time"), summary=Summary(value=values))

    def close(self) -> None:
        """Close the file."""
        with suppress(OSError):  # Every event is flushed, so `_add` has raised this error already.
            self._writer.close()

    def _add(self, step: int, wall_time: float | None = None, **content: Any) -> None:
        with self._naming_the_folder():
            self._writer.write(Event(step=step, wall_time=wall_time or time.time(), **content).SerializeToString())
            self._writer.flush()

    @contextmanager
    def _naming_the_folder(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._folder)) from None


def _step(report: Report) -> int:
    return int(report["positions"] + report.get("taught_steps", 0))


def _tag(name: str) -> str:
    group = next(group for group, names in _GROUPS.items() if re.fullmatch(names, name))
    return f"{group}/{name.removesuffix('_loss')}"
