"""The plots of reports."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from alphazero.arena.plots import COLOURS, finish_axes, line_style, literal, strength_figure
from alphazero.arena.rating import Rating
from alphazero.data.game import SelfPlayGame
from alphazero.studies.runs import Run
from gomoku import Board

_CURVES = {
    "policy_loss": "Policy loss (dotted: held out)",
    "value_loss": "Value loss (dotted: held out)",
    "explained_variance_before": "Explained variance, before an update",
    "gain": "Gain: Elo over the model at half the age",
    "learning_rate": "Learning rate",
    "game_length": "Game length",
    "black_share": "Black's share of wins",
    "simulations_per_second": "Simulations a second",
    "device_busy_share": "Devices' busy share",
}


def elo(runs: Sequence[Run]) -> Figure:
    """Each run's Elo against its training. Runs on different scales say so in their labels."""
    zeros = list(dict.fromkeys(run.zero for run in runs if run.ratings))
    if len(zeros) <= 1:
        return strength_figure({run.name: run.ratings for run in runs}, zeros[0] if zeros else "the zero")
    labelled = {run.name + f" (0 is {run.zero})" * bool(run.ratings): run.ratings for run in runs}
    return strength_figure(labelled, "each run's own zero")


def curves(runs: Sequence[Run]) -> Figure:
    """Losses, the gain, the shape of the games, and the speed."""
    figure = Figure((11, 8.2), layout="constrained")
    longest = max(run.reports[-1]["seconds"] for run in runs)
    unit, seconds = ("hours", 3600) if longest > 3 * 3600 else ("minutes", 60)
    for axes, (name, title) in zip(figure.subplots(3, 3).flat, _CURVES.items(), strict=True):
        for index, run in enumerate(runs):
            style, (times, values) = line_style(index, run.name), _series(run, name)
            axes.plot(times / seconds, values, marker="." if len(values) < 5 or name == "gain" else "", **style)
            times, held_out = _series(run, f"held_out_{name}")
            axes.plot(times / seconds, held_out, color=style["color"], linestyle=":", linewidth=1)
            if name == "gain":
                times, low, high = _series(run, "gain_low", "gain_high")
                axes.vlines(
                    times / seconds, low.clip(values - 400), high.clip(max=values + 400), style["color"], alpha=0.4
                )
                axes.axhline(0, color="grey", linewidth=1)
            for call in filter(lambda call: call["changes"], run.calls):
                axes.axvline(call["seconds"] / seconds, color=style["color"], linestyle="--", linewidth=0.7)
        finish_axes(axes, f"{unit} of training", title)
        axes.set_xlim(0, 1.03 * longest / seconds or 1)
        if name.endswith("_share"):
            axes.set_ylim(0, 1.02)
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
    axes.errorbar(rating, range(len(names)), xerr=(rating - low, high - rating), fmt="o", capsize=3, color=COLOURS[0])
    axes.set_yticks(range(len(names)), [literal(name) for name in names])
    axes.set_xlabel(f"Elo against {literal(base)}, with 95% intervals")
    axes.grid(alpha=0.25)
    return figure


def tuning(means: Sequence[Mapping[str, float]], tried: Sequence[Sequence[Mapping[str, float]]]) -> Figure:
    """How each setting moved, with each generation's candidates between the means before and after it."""
    figure = Figure((7.5, 0.6 + 2 * len(means[0])), layout="constrained")
    for axes, name in zip(figure.subplots(len(means[0]), squeeze=False).flat, means[0], strict=True):
        axes.plot([mean[name] for mean in means], marker="o", color=COLOURS[0], label="mean", clip_on=False)
        dots = [(index + 0.5, each[name]) for index, candidates in enumerate(tried) for each in candidates]
        axes.scatter(*zip(*dots, strict=True), s=10, color=COLOURS[1], label="candidates")
        axes.xaxis.get_major_locator().set_params(integer=True)
        finish_axes(axes, "generations", name)
        axes.set_xlim(left=0)
    figure.axes[0].legend()
    return figure


def _series(run: Run, *names: str) -> np.ndarray:
    """Return the seconds of the reports that have some fields, and then each field."""
    rows = [[each[name] for name in ("seconds", *names)] for each in run.reports if each.keys() >= set(names)]
    return np.array(rows, np.float64).reshape(-1, 1 + len(names)).T


def _stones(axes: Axes, board: Board, numbered: bool) -> None:
    for index, (x, y) in enumerate(board.moves):
        colour, ink = ("white", "black") if index % 2 else ("black", "white")
        axes.add_patch(Circle((x, y), 0.47, facecolor=colour, edgecolor="black", linewidth=0.4))
        if numbered:
            axes.text(
                x, y, str(index + 1), color=ink, ha="center", va="center_baseline", size=min(12, 100 / board.size)
            )
    axes.set(xlim=(-0.5, board.size - 0.5), ylim=(board.size - 0.5, -0.5), xticks=[], yticks=[], aspect="equal")
