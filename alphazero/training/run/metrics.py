"""Writing `metrics.jsonl`: a line of JSON for each report."""

import json
from pathlib import Path

from alphazero.system.metrics import FILE, VERSION, Report, read_metrics
from gomoku.files import set_aside, write_atomically

__all__ = ["MetricsLog", "Report", "read_metrics"]


class MetricsLog:
    """Opens a run's metrics with only their first `keep` lines, since later ones tell of work that was lost."""

    def __init__(self, folder: Path, keep: int) -> None:
        self._path, reports = folder / FILE, read_metrics(folder)
        if not reports:
            set_aside(self._path)
        self.kept = reports[:keep]
        self.lines = len(self.kept)
        write_atomically(self._path, "".join(json.dumps(report) + "\n" for report in self.kept).encode())

    def write(self, report: Report) -> None:
        """Add a line."""
        report = {"version": VERSION, **{k: float(f"{v:.6g}") if type(v) is float else v for k, v in report.items()}}
        try:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(report) + "\n")
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._path)) from None
        self.lines += 1
