"""`metrics.jsonl`: a line of JSON for each report."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from gomoku.errors import require
from gomoku.files import set_aside, write_atomically

VERSION = 1
FILE = "metrics.jsonl"
_COUNTS, _RATING = {"seconds", "games", "positions", "steps"}, {"elo", "elo_low", "elo_high"}

Report = dict[str, Any]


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


def read_metrics(folder: Path) -> list[Report]:
    """Return a run's reports, without any line that is damaged or that a crash cut short."""
    reports = []
    for line in (folder / FILE).read_bytes().splitlines() if (folder / FILE).exists() else []:
        with suppress(ValueError, RecursionError):
            reports.append(json.loads(line))
    reports = list(filter(_is_report, reports))
    newest = max((report.get("version", VERSION) for report in reports), default=VERSION)
    require(newest <= VERSION, f"{folder / FILE} is in format {newest}; upgrade gomoku-zero to read it")
    return reports


def _is_report(line: Any) -> bool:
    if not isinstance(line, dict) or not line.keys() >= _COUNTS or len(line.keys() & _RATING) not in (0, len(_RATING)):
        return False
    figures = [line[name] for name in line.keys() & {"version", *_COUNTS, *_RATING}]
    return isinstance(line.get("warnings", []), list) and all(type(figure) in (int, float) for figure in figures)
