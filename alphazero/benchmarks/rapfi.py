"""The matches against Rapfi by which the shipped network is measured."""

from pathlib import Path
from typing import NamedTuple

from alphazero.arena.match import Progress, play_match
from alphazero.nn.model import SHIPPED, model_path

_MOST_STONES, _RAPFI_MEGABYTES = 150, 32


class Trial(NamedTuple):
    """One row of the table. Times are seconds a move."""

    rule: str
    size: int
    ours: float
    theirs: float
    games: int

    @property
    def openings(self) -> Path:
        """Even ones, on which nothing is trained or tuned."""
        return SHIPPED.with_name("openings") / f"{self.rule}{self.size}.txt"


TRIALS = (
    Trial("freestyle", 15, 0.1, 0.8, 200),
    Trial("renju", 15, 0.1, 0.8, 200),
    Trial("freestyle", 15, 0.5, 0.5, 100),
    Trial("renju", 15, 0.5, 0.5, 100),
    Trial("standard", 15, 0.5, 0.5, 50),
    Trial("freestyle", 20, 0.5, 0.5, 50),
)

HEADER = """\
| game | our time | Rapfi's | won-drawn-lost | score (95%) | forfeits, ours and Rapfi's |
|---|---|---|---|---|---|"""


def play_trial(
    trial: Trial,
    rapfi: str,
    model: str | None,
    most_games: int | None,
    out: Path | None,
    concurrency: int | None,
    progress: Progress,
) -> str:
    """Play a match, and return its row of the table."""
    result = play_match(
        [
            f"net:name=ours,time={trial.ours},model={model_path(model, trial.rule)}",
            f"engine:name=rapfi,time={trial.theirs},memory={_RAPFI_MEGABYTES},cmd={rapfi}",
        ],
        games=min(trial.games, most_games or trial.games),
        size=trial.size,
        rule=trial.rule,
        openings=trial.openings,
        max_moves=_MOST_STONES,
        out=out and out / f"{trial.rule}{trial.size}-{trial.ours}-{trial.theirs}",
        concurrency=concurrency,
        batch=1,
        progress=progress,
    )
    ours, theirs = result.players
    return (
        f"| {trial.size}x{trial.size} {trial.rule} | {trial.ours} s | {trial.theirs} s "
        f"| {ours.wins}-{ours.draws}-{ours.losses} "
        f"| {ours.score:.1%} ({100 * ours.score_low:.0f}-{100 * ours.score_high:.0f}) "
        f"| {ours.forfeits}, {theirs.forfeits} |"
    )
