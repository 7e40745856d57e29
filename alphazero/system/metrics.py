"""Reading a run's `metrics.jsonl`, which has a line of JSON for each report."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from gomoku.errors import require

VERSION = 1
FILE = "metrics.jsonl"
_COUNTS = {"seconds", "games", "positions", "steps"}
_ELO, _GAIN = {"elo", "elo_low", "elo_high"}, {"gain", "gain_low", "gain_high"}

Report = dict[str, Any]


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
    if not isinstance(line, dict) or not line.keys() >= _COUNTS:
        return False
    if any(0 < len(line.keys() & interval) < len(interval) for interval in (_ELO, _GAIN)):
        return False
    figures = [line[name] for name in line.keys() & {"version", "rated_steps", *_COUNTS, *_ELO, *_GAIN}]
    return isinstance(line.get("warnings", []), list) and all(type(figure) in (int, float) for figure in figures)
