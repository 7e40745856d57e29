"""The report: one HTML page that needs no other file."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

from matplotlib.figure import Figure

from alphazero.arena.plots import CURVE_COLUMNS, MARKS, curves_csv, format_csv, render
from alphazero.arena.rating import Rating
from alphazero.config.file import flatten, format_value
from alphazero.studies import figures
from alphazero.studies.runs import Run, read_run
from alphazero.training.run.history import describe_changes
from alphazero.training.verdicts import format_elo
from gomoku.files import require_replaceable, write_atomically

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1150px; margin: 2em auto; padding: 0 1em; color: #222 }
img { max-width: 100% } h2 { margin-top: 1.8em; border-bottom: 1px solid #ccc }
table { border-collapse: collapse } td, th { padding: .2em .9em; text-align: right; border-bottom: 1px solid #eee }
td:first-child, th:first-child { text-align: left } li { color: #9a3b00 }
"""
_FIRST_COLUMNS = ("run", "seconds", "games", "positions", "simulations", "steps")
_CSV_MARKS = {"elo.csv": ",".join(CURVE_COLUMNS).encode(), "curves.csv": ",".join(_FIRST_COLUMNS).encode()}


def write_report(paths: Sequence[Path], out: Path, pictures: Path | None = None) -> None:
    """Write the page for some runs, and its plots and their numbers into the folder `pictures` if there is one."""
    require_replaceable(out, b"<title>Gomoku Zero: ")
    drawn: dict[str, bytes] = {}
    names = [path.resolve().name for path in paths]
    names = names if len(set(names)) == len(names) else [str(path) for path in paths]
    runs = [read_run(path, name) for path, name in zip(paths, names, strict=True)]

    def image(name: str, figure: Figure, *vector_formats: str) -> str:
        data = drawn[f"{name}.png"] = render(figure)
        drawn.update({f"{name}.{kind}": render(figure, kind) for kind in vector_formats if pictures})
        return f'<p><img alt="{name}" src="data:image/png;base64,{base64.b64encode(data).decode()}"></p>'

    title = escape(f"Gomoku Zero: {', '.join(names)}")
    parts = [f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style>']
    parts += [f"<h1>{title}</h1>", _totals(runs), _differences(runs)]
    parts += ["<h2>Strength</h2>", image("elo", figures.elo(runs), "svg", "pdf")]
    parts += ["<h2>Learning</h2>", image("curves", figures.curves(runs), "svg", "pdf")]
    for number, run in enumerate(runs, 1):
        warnings = "".join(f"<li>{escape(warning)}</li>" for warning in run.warnings)
        parts += [f"<h2>{escape(run.name)}</h2>", f"<ul>{warnings}</ul>" if warnings else "<p>No warnings.</p>"]
        parts.append(_calls(run))
        if run.policies:
            parts += ["<h3>The opening policy</h3>", image(f"policy-{number}", figures.policies(run))]
        if run.games:
            parts += ["<h3>The latest games</h3>", image(f"games-{number}", figures.games(run))]
    if pictures:
        drawn |= {"elo.csv": curves_csv({run.name: run.ratings for run in runs}), "curves.csv": _metrics_csv(runs)}
        _write_pictures(pictures, drawn, out.read_bytes() if out.is_file() else b"")
    write_atomically(out, "\n".join([*parts, "</html>\n"]).encode(errors="replace"))


def _write_pictures(folder: Path, drawn: dict[str, bytes], old_page: bytes) -> None:
    files = {folder / name: data for name, data in drawn.items()}
    for path in files:
        # A picture with no mark is still ours if the page that is being replaced shows it.
        if not path.is_file() or base64.b64encode(path.read_bytes()) not in old_page:
            require_replaceable(path, _CSV_MARKS.get(path.name) or MARKS[path.suffix[1:]])
    folder.mkdir(parents=True, exist_ok=True)
    for path, data in files.items():
        write_atomically(path, data)


def _metrics_csv(runs: Sequence[Run]) -> bytes:
    """Return every number of the runs' metrics, with a row for each report."""
    reports = [
        {"run": run.name} | {k: v for k, v in each.items() if type(v) in (int, float)}
        for run in runs
        for each in run.reports
    ]
    columns = list(
        dict.fromkeys([*_FIRST_COLUMNS, *(name for report in reports for name in report if name != "version")])
    )
    return format_csv(columns, ([report.get(name) for name in columns] for report in reports))


def _calls(run: Run) -> str:
    rows = [
        [
            f"{call['seconds'] / 60:.1f}",
            f"{call['steps']:,}",
            call["release"],
            call["hardware"],
            "; ".join(describe_changes(call["changes"])),
        ]
        for call in run.calls
    ]
    head = ["from minute", "from step", "release", "hardware", "changes"]
    return (
        "<h3>Releases, hardware, and changes of settings (dashed in the plots)</h3>" + _table(head, rows)
        if rows
        else ""
    )


def _totals(runs: Sequence[Run]) -> str:
    rows = []
    for run in runs:
        last, gains = run.reports[-1], [report for report in run.reports if "gain" in report]
        elo = f"{format_elo(Rating(*run.ratings[-1][-3:]))} against {run.zero}" if run.ratings else ""
        gain = format_elo(Rating(*(gains[-1][name] for name in ("gain", "gain_low", "gain_high")))) if gains else ""
        counts = [f"{last[name]:,}" for name in ("games", "positions", "steps")]
        rows.append([run.name, str(run.config.game), f"{last['seconds'] / 60:.1f}", *counts, elo, gain])
    return _table(["run", "game", "minutes", "games", "positions", "steps", "rating", "gain since half its age"], rows)


def _differences(runs: Sequence[Run]) -> str:
    settings = [flatten(run.config) for run in runs]
    keys = [key for key in settings[0] if len({format_value(each[key]) for each in settings}) > 1]
    rows = [[key, *(format_value(each[key]) for each in settings)] for key in keys]
    return (
        "<h2>Settings that differ, as they last were</h2>" + _table(["setting", *(run.name for run in runs)], rows)
        if rows
        else ""
    )


def _table(head: list[str], rows: Iterable[list[str]]) -> str:
    def row(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return "<table>" + row("th", head) + "".join(row("td", cells) for cells in rows) + "</table>"
