"""A run's metrics and settings, for TensorBoard."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from alphazero.training.run.metrics import Report

_SUFFIX = ".gomoku-zero"
_GROUPS = {
    "loss": r".*_loss",
    "rating": r"elo.*|gating_score|rating_seconds",
    "selfplay": r"game_length|(black|draw|duplicate)_share|refused_games|weights_age_steps",
    "speed": r".*_per_second|batch_size|device_busy_share|waiting_share",
    "total": r"seconds|games|positions|simulations|steps|replay_positions",
    "learner": r".*",
}
"""A field goes to the first group that it matches."""


class EventLog:
    """One call's event file, which goes on from the `earlier` reports. Its steps are positions.

    Without the tensorboard package it does nothing: `metrics.jsonl` holds it all, and a later call catches up.
    """

    def __init__(self, run: Path, earlier: Sequence[Report], settings: Mapping[str, Any]) -> None:
        self._folder, self._writer = run / "tensorboard", None
        if not find_spec("tensorboard"):
            return
        from torch.utils.tensorboard import SummaryWriter
        from torch.utils.tensorboard.summary import hparams

        written = bool(earlier) and any(self._folder.glob(f"*{_SUFFIX}"))
        # TensorBoard forgets what it has from this step on, which tells of work that was lost.
        lost = earlier[-1]["positions"] + 1 if written else 0
        scalars = {
            key: str(value) if isinstance(value, bool | list | dict) else value for key, value in settings.items()
        }
        _, start, _ = hparams(scalars, {})  # `add_hparams` would make a run of its own, with none of the metrics.
        with self._naming_the_folder():
            writer: Any = SummaryWriter(
                self._folder.absolute(), purge_step=lost, max_queue=1000, filename_suffix=_SUFFIX
            )
            writer.file_writer.add_summary(start, lost)
        self._writer = writer
        for report in () if written else earlier:
            self.write(report)

    def write(self, report: Report) -> None:
        """Add the numbers of a report."""
        if not self._writer:
            return
        with self._naming_the_folder():
            for name, value in report.items():
                if type(value) in (int, float) and name not in ("version", "time"):
                    self._writer.add_scalar(_tag(name), value, report["positions"], report.get("time"))
            self._writer.flush()

    def close(self) -> None:
        """End the writer's thread."""
        if self._writer:
            with suppress(OSError):  # `write` has raised it.
                self._writer.close()

    @contextmanager
    def _naming_the_folder(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._folder)) from None


def _tag(name: str) -> str:
    group = next(group for group, names in _GROUPS.items() if re.fullmatch(names, name))
    return f"{group}/{name.removesuffix('_loss')}"
