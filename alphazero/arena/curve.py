"""A run's checkpoints as a curve: their ratings in a match against their steps of training."""

import io
import re
from collections import defaultdict
from pathlib import Path

from alphazero.arena.standings import MatchResult
from gomoku.files import write_atomically

_CHECKPOINT = re.compile(r"(.*)/step-(\d+)")
_SIGNATURE = "gomoku-zero match"


def write_curve(path: Path, result: MatchResult) -> None:
    """Draw each run that has two or more rated checkpoints, if any has. A picture from elsewhere is left alone."""
    runs: dict[str, list[tuple[int, float, float, float]]] = defaultdict(list)
    for player in result.players:
        match = _CHECKPOINT.fullmatch(player.name)
        if match and player.elo is not None and player.elo_low is not None and player.elo_high is not None:
            runs[match[1]].append((int(match[2]), player.elo, player.elo_low, player.elo_high))
    if all(len(points) < 2 for points in runs.values()):
        return
    if path.exists() and not (path.is_file() and _SIGNATURE.encode() in path.read_bytes()):
        return
    from matplotlib.figure import Figure

    figure = Figure((7, 4), layout="constrained")
    axes = figure.subplots()
    for name, points in runs.items():
        steps, elo, low, high = zip(*sorted(points), strict=True)
        [line] = axes.plot(steps, elo, marker="o", label=_plain(name))
        axes.fill_between(steps, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    axes.set(xlabel="Steps of training", ylabel="Elo, with 95% intervals", title=f"Against {_plain(result.anchor)}")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(picture := io.BytesIO(), format="png", dpi=110, metadata={"Software": _SIGNATURE})
    write_atomically(path, picture.getvalue())


def _plain(name: str) -> str:
    """Matplotlib takes dollars for mathematics, and hides a label that begins with an underscore."""
    return " " + name.replace("$", r"\$")
