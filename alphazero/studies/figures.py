"""The plots of reports."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from alphazero.arena.rating import Rating
from alphazero.data.game import SelfPlayGame
from alphazero.studies.runs import Run
from gomoku import Board

_SOFTWARE = "Gomoku Zero"
PNG_MARK = f"Software\0{_SOFTWARE}".encode()
"""Is in every picture that `png` draws."""

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_CURVES = {
    "policy_loss": "Policy loss",
    "value_loss": "Value loss",
    "explained_variance_before": "Explained variance, before an update",
    "game_length": "Game length",
    "black_share": "Black's share of wins",
    "simulations_per_second": "Simulations a second",
}


def png(figure: Figure) -> bytes:
    """Draw a figure."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110, metadata={"Software": _SOFTWARE})
    return buffer.getvalue()


def elo(runs: Sequence[Run]) -> Figure:
    """Elo with 95% intervals, against training time and against simulations, which do not depend on the machine."""
    figure = Figure((11, 3.8), layout="constrained")
    axes, by_work = figure.subplots(1, 2, sharey=True)
    for index, run in enumerate(runs):
        minutes, rating, low, high, simulations = _series(run, "elo", "elo_low", "elo_high", "simulations")
        for panel, spent in ((axes, minutes), (by_work, simulations / 1e6)):
            panel.errorbar(spent, rating, (rating - low, high - rating), marker="o", capsize=3, **_style(index, run))
        _mark_changes(axes, index, run)
    _finish(axes, "Elo over the first anchor, with 95% intervals")
    _finish(by_work, "The same, by search", "millions of simulations")
    if not any("elo" in report for run in runs for report in run.reports):
        axes.text(0.5, 0.5, "No rating games were played", ha="center", transform=axes.transAxes)
    axes.legend()
    return figure


def curves(runs: Sequence[Run]) -> Figure:
    """Losses and the shape of the games."""
    figure = Figure((11, 5.6), layout="constrained")
    for axes, (name, title) in zip(figure.subplots(2, 3).flat, _CURVES.items(), strict=True):
        for index, run in enumerate(runs):
            minutes, values = _series(run, name)
            axes.plot(minutes, values, marker="." if len(values) < 5 else "", **_style(index, run))
            _mark_changes(axes, index, run)
        _finish(axes, title)
        if name == "black_share":
            axes.set_ylim(0, 1)
    figure.axes[0].legend()
    return figure


def policies(run: Run) -> Figure:
    """The opening policy over time."""
    figure = Figure((2.2 * len(run.policies) + 0.3, 4.7), layout="constrained")
    grid = figure.subplots(2, len(run.policies), squeeze=False)
    for column, (step, answers) in zip(grid.T, run.policies, strict=True):
        for axes, board, policy in zip(column, run.openings, answers, strict=True):
            heat = np.zeros((board.size, board.size))
            for (x, y), probability in policy.items():
                heat[y, x] = probability
            axes.imshow(heat, cmap="Blues", vmin=0)
            _stones(axes, board, numbered=False)
            axes.set_title(f"step {step:,}, peak {heat.max():.0%}", fontsize=9)
    grid[0, 0].set_ylabel("First move")
    grid[1, 0].set_ylabel("Reply to the centre")
    return figure


def games(run: Run) -> Figure:
    """The latest games of self-play."""
    figure = Figure((3.2 * len(run.games), 3.5), layout="constrained")
    for axes, game in zip(figure.subplots(1, len(run.games), squeeze=False)[0], run.games, strict=True):
        record = SelfPlayGame(game).record
        lines = range(record.size)
        axes.set_facecolor("#e6c48a")
        for draw in (axes.hlines, axes.vlines):
            draw(lines, 0, lines[-1], colors="#7a5c2e", linewidth=0.5, zorder=0)
        _stones(axes, record.board(), numbered=True)
        result = ("drawn", "black won", "white won")[game["result"].item()]
        axes.set_title(f"{record.rule}, {result}; {game['opening'].item()} stones given", fontsize=9)
    return figure


def ablation(ratings: Mapping[str, Rating], base: str) -> Figure:
    """Each variant's Elo against the base, with 95% intervals."""
    names = sorted(ratings, key=lambda name: ratings[name].elo)
    rating, low, high = np.array([(ratings[name].elo, ratings[name].low, ratings[name].high) for name in names]).T
    figure = Figure((7.5, 1 + 0.3 * len(names)), layout="constrained")
    axes = figure.subplots()
    axes.axvline(0, color="grey", linewidth=1)
    axes.errorbar(rating, range(len(names)), xerr=(rating - low, high - rating), fmt="o", capsize=3, color=_COLOURS[0])
    axes.set_yticks(range(len(names)), [_literal(name) for name in names])
    axes.set_xlabel(f"Elo against {_literal(base)}, with 95% intervals")
    axes.grid(alpha=0.25)
    return figure


def tuning(means: Sequence[Mapping[str, float]], tried: Sequence[Sequence[Mapping[str, float]]]) -> Figure:
    """How each setting moved, with each generation's candidates between the means before and after it."""
    figure = Figure((7.5, 0.6 + 2 * len(means[0])), layout="constrained")
    for axes, name in zip(figure.subplots(len(means[0]), squeeze=False).flat, means[0], strict=True):
        axes.plot([mean[name] for mean in means], marker="o", color=_COLOURS[0], label="mean", clip_on=False)
        dots = [(index + 0.5, each[name]) for index, candidates in enumerate(tried) for each in candidates]
        axes.scatter(*zip(*dots, strict=True), s=10, color=_COLOURS[1], label="candidates")
        axes.xaxis.get_major_locator().set_params(integer=True)
        _finish(axes, name, "generations")
    figure.axes[0].legend()
    return figure


def _mark_changes(axes: Axes, index: int, run: Run) -> None:
    for call in run.calls:
        if call["changes"]:
            axes.axvline(call["seconds"] / 60, color=_style(index, run)["color"], linestyle=":", linewidth=1)


def _series(run: Run, *names: str) -> np.ndarray:
    rows = [[each["seconds"] / 60, *(each[name] for name in names)] for each in run.reports if names[0] in each]
    return np.array(rows).reshape(-1, 1 + len(names)).T


def _style(index: int, run: Run) -> dict[str, Any]:
    dashes = ("-", "--", ":")[index // len(_COLOURS) % 3]
    return {"color": _COLOURS[index % len(_COLOURS)], "linestyle": dashes, "label": _literal(run.name)}


def _literal(text: str) -> str:
    """Keep a user's text from being read as mathematics, or hidden from the legend for a leading underscore."""
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def _finish(axes: Axes, title: str, unit: str = "minutes of training") -> None:
    axes.set_title(title, fontsize=10)
    axes.set_xlabel(unit)
    axes.set_xlim(left=0)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)


def _stones(axes: Axes, board: Board, numbered: bool) -> None:
    for index, (x, y) in enumerate(board.moves):
        colour, ink = ("white", "black") if index % 2 else ("black", "white")
        axes.add_patch(Circle((x, y), 0.47, facecolor=colour, edgecolor="black", linewidth=0.4))
        if numbered:
            axes.text(
                x, y, str(index + 1), color=ink, ha="center", va="center_baseline", size=min(12, 100 / board.size)
            )
    axes.set(xlim=(-0.5, board.size - 0.5), ylim=(board.size - 0.5, -0.5), xticks=[], yticks=[], aspect="equal")
