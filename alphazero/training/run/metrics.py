"""`metrics.jsonl`, and its copy for TensorBoard."""

import json
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from gomoku.errors import require
from gomoku.files import write_atomically

VERSION = 1
FILE = "metrics.jsonl"

Report = dict[str, Any]


class MetricsLog:
    """Opens a run's metrics with only their first `keep` lines, since later ones tell of work that was lost."""

    def __init__(self, folder: Path, keep: int) -> None:
        self._path, self._events = folder / FILE, folder / "tensorboard" / f"events.out.tfevents.{int(time.time())}"
        reports = read_metrics(folder)[:keep]
        self.lines = len(reports)
        write_atomically(self._path, "".join(json.dumps(report) + "\n" for report in reports).encode())
        self._events.parent.mkdir(exist_ok=True)
        for old in self._events.parent.glob("events.out.tfevents.*"):
            old.unlink()
        self._write_events(reports, restart=True)

    def write(self, report: Report) -> None:
        """Add a line."""
        report = {"version": VERSION, **{k: float(f"{v:.6g}") if type(v) is float else v for k, v in report.items()}}
        try:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(report) + "\n")
            self._write_events([report], restart=False)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._path)) from None
        self.lines += 1

    def _write_events(self, reports: Iterable[Report], restart: bool) -> None:
        # Written here and now: SummaryWriter's thread would meet a full disk with a traceback.
        try:
            from tensorboard.compat.proto.event_pb2 import Event, SessionLog
            from tensorboard.summary.writer.record_writer import RecordWriter
        except ImportError:  # A bare cluster image; metrics.jsonl holds it all, and a later resume writes the events.
            return
        events = []
        if restart:  # Tells a TensorBoard that is watching to drop what it has.
            events = [Event(file_version="brain.Event:2"), Event(session_log=SessionLog(status=SessionLog.START))]
        for report in reports:
            events.append(Event(step=report["positions"], wall_time=report.get("time", 0)))
            for name, value in report.items():
                if type(value) in (int, float) and name not in ("version", "time"):
                    events[-1].summary.value.add(tag=name, simple_value=value)
        with self._events.open("ab") as file:
            for event in events:
                RecordWriter(file).write(event.SerializeToString())


def read_metrics(folder: Path) -> list[Report]:
    """Return a run's reports, without any line that a crash cut short."""
    reports = []
    for line in (folder / FILE).read_bytes().splitlines() if (folder / FILE).exists() else []:
        with suppress(ValueError):
            reports.append(json.loads(line))
    reports = [report for report in reports if isinstance(report, dict) and "positions" in report]
    newest = max((report.get("version", VERSION) for report in reports), default=VERSION)
    require(newest <= VERSION, f"{folder / FILE} is in format {newest}; upgrade gomoku-zero to read it")
    return reports
