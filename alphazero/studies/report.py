"""The report: one HTML page that needs no other file."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

from matplotlib.figure import Figure

from alphazero.config.file import flatten, format_value
from alphazero.studies import figures
from alphazero.studies.runs import Run, read_run
from gomoku.files import write_atomically

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1150px; margin: 2em auto; padding: 0 1em; color: #222 }
img { max-width: 100% } h2 { margin-top: 1.8em; border-bottom: 1px solid #ccc }
table { border-collapse: collapse } td, th { padding: .2em .9em; text-align: right; border-bottom: 1px solid #eee }
td:first-child, th:first-child { text-align: left } li { color: #9a3b00 }
"""


def write_report(paths: Sequence[Path], out: Path, pictures: Path | None = None) -> None:
    """Write the page for some runs, and each of its plots into the folder `pictures` if there is one."""
    names = [path.resolve().name for path in paths]
    names = names if len(set(names)) == len(names) else [str(path) for path in paths]
    runs = [read_run(path, name) for path, name in zip(paths, names, strict=True)]

    def image(name: str, figure: Figure) -> str:
        data = figures.png(figure)
        if pictures:
            pictures.mkdir(parents=True, exist_ok=True)
            write_atomically(pictures / f"{name}.png", data)
        return f'<p><img alt="{name}" src="data:image/png;base64,{base64.b64encode(data).decode()}"></p>'

    title = escape(f"Gomoku Zero: {', '.join(names)}")
    parts = [f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style>']
    parts += [f"<h1>{title}</h1>", _totals(runs), _differences(runs)]
    parts += ["<h2>Strength</h2>", image("elo", figures.elo(runs))]
    parts += ["<h2>Learning</h2>", image("curves", figures.curves(runs))]
    for number, run in enumerate(runs, 1):
        warnings = "".join(f"<li>{escape(warning)}</li>" for warning in run.warnings)
        parts += [f"<h2>{escape(run.name)}</h2>", f"<ul>{warnings}</ul>" if warnings else "<p>No warnings.</p>"]
        if run.policies:
            parts += ["<h3>The opening policy</h3>", image(f"policy-{number}", figures.policies(run))]
        if run.games:
            parts += ["<h3>The latest games</h3>", image(f"games-{number}", figures.games(run))]
    write_atomically(out, "\n".join([*parts, "</html>\n"]).encode(errors="replace"))


def _totals(runs: Sequence[Run]) -> str:
    rows = []
    for run in runs:
        last, rated = run.reports[-1], [report for report in run.reports if "elo" in report]
        elo = "{elo:+.0f} ({elo_low:+.0f} to {elo_high:+.0f})".format(**rated[-1]) if rated else ""
        counts = [f"{last[name]:,}" for name in ("games", "positions", "steps")]
        rows.append([run.name, str(run.config.game), f"{last['seconds'] / 60:.1f}", *counts, elo])
    return _table(["run", "game", "minutes", "games", "positions", "steps", "Elo"], rows)


def _differences(runs: Sequence[Run]) -> str:
    settings = [flatten(run.config) for run in runs]
    keys = [key for key in settings[0] if len({each[key] for each in settings}) > 1]
    rows = [[key, *(format_value(each[key]) for each in settings)] for key in keys]
    return "<h2>Settings that differ</h2>" + _table(["setting", *(run.name for run in runs)], rows) if rows else ""


def _table(head: list[str], rows: Iterable[list[str]]) -> str:
    def row(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return "<table>" + row("th", head) + "".join(row("td", cells) for cells in rows) + "</table>"
