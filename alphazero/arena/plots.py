"""What the plots of matches and of reports share: the figure of Elo against training, and the files of a figure.

Matplotlib is slow to import, so the functions that need it import it themselves.
"""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from alphazero.system.text import spreadsheet_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SOFTWARE = "Gomoku Zero"
MARKS = {
    "png": f"Software\0{_SOFTWARE}".encode(),
    "svg": f"<dc:title>{_SOFTWARE}</dc:title>".encode(),
    "pdf": f"/Creator ({_SOFTWARE})".encode(),
}
"""For each format, the bytes that show that `render` wrote a file."""

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
"""Okabe and Ito's colours, which colour-blind readers can tell apart."""

_AXES = {"hours": "hours of training", "positions": "positions of self-play", "steps": "learning steps"}


class RatedModel(NamedTuple):
    """A point of a run's curve. A count that is not known is None."""

    steps: int
    hours: float | None
    positions: int | None
    elo: float
    elo_low: float
    elo_high: float


Curves = Mapping[str, Sequence[RatedModel]]
"""The rated models of each run, by its name."""

CURVE_COLUMNS = ("run", *RatedModel._fields)


def strength_figure(curves: Curves, zero: str) -> "Figure":
    """Draw Elo against hours and against positions, on logarithmic axes; or against steps, if neither is known."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter, StrMethodFormatter

    models = [model for curve in curves.values() for model in curve]
    units = [unit for unit in ("hours", "positions") if any(getattr(model, unit) for model in models)] or ["steps"]
    figure = Figure((1 + 5 * len(units), 3.8), layout="constrained")
    for axes, unit in zip(figure.subplots(1, len(units), sharey=True, squeeze=False)[0], units, strict=True):
        known = [getattr(model, unit) for model in models if getattr(model, unit)] or [1]
        first, last = min(known) / 1.5, max(known) * 1.5
        axes.set(xscale="log", xlim=(first, last))
        for index, (name, curve) in enumerate(curves.items()):
            points = sorted((getattr(model, unit), *model[-3:]) for model in curve if getattr(model, unit))
            work, elo, low, high = zip(*points, strict=True) if points else ((), (), (), ())
            style = line_style(index, name)
            axes.plot(work, elo, marker="os^Dv"[index % 5], markersize=4, **style)
            axes.fill_between(work, low, high, color=style["color"], alpha=0.12, linewidth=0)
            axes.vlines(work, low, high, color=style["color"], alpha=0.4, linewidth=1)
        axes.xaxis.set_major_locator(LogLocator(subs=(1,) if last > 300 * first else (1, 2, 5)))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}") if unit == "hours" else EngFormatter(sep=""))
        axes.xaxis.set_minor_formatter(NullFormatter())
        finish_axes(axes, _AXES[unit])
    axes = figure.axes[0]
    if models:  # An interval from a perfect score is thousands of Elo long, and would flatten the curves.
        elos, (bottom, top) = [model.elo for model in models], axes.get_ylim()
        axes.set_ylim(max(bottom, min(elos) - 400), min(top, max(elos) + 400))
    else:
        axes.text(0.5, 0.5, "No rating games were played", ha="center", transform=axes.transAxes)
    axes.set_ylabel(f"Elo against {literal(zero)}\n(95% intervals)")
    axes.legend()
    return figure


def curves_csv(curves: Curves) -> bytes:
    """Return the numbers of `strength_figure`."""
    return format_csv(CURVE_COLUMNS, ((name, *model) for name, curve in curves.items() for model in curve))


def format_csv(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Return a table as CSV, with floats to six digits."""

    def cell(value: object) -> object:
        return spreadsheet_text(value) if isinstance(value, str) else f"{value:g}" if type(value) is float else value

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([map(cell, row) for row in (columns, *rows)])
    return text.getvalue().encode(errors="replace")


def render(figure: "Figure", kind: str = "png") -> bytes:
    """Return a figure as a file of one of the formats in `MARKS`."""
    from matplotlib import rc_context

    with rc_context({"pdf.fonttype": 42}):  # Journals refuse the default, Type 3 fonts.
        metadata = {"Software" if kind == "png" else "Creator": _SOFTWARE}
        figure.savefig(file := io.BytesIO(), format=kind, dpi=110, metadata=metadata)
    return file.getvalue()


def line_style(index: int, name: str) -> dict[str, Any]:
    """Return the colour, the dashes and the label of one of several runs."""
    dashes = ("-", "--", ":")[index // len(COLOURS) % 3]
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": dashes, "label": literal(name)}


def literal(text: str) -> str:
    """Keep a user's text from being read as mathematics, or hidden from the legend for a leading underscore."""
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def finish_axes(axes: "Axes", unit: str, title: str = "") -> None:
    """Label a panel, and give it the look of all others."""
    axes.set_title(title, fontsize=10)
    axes.set_xlabel(unit)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
