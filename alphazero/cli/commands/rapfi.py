"""`gomoku-zero rapfi`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    program: Annotated[str, Argument(metavar="PATH", help="Rapfi's program, with its config.toml beside it.")],
    model: Annotated[str | None, Option(help="A model file or run folder.", show_default="the shipped network")] = None,
    games: Annotated[
        int | None, Option(min=2, help="At most this many games a row; even.", show_default="50 to 200")
    ] = None,
    out: Annotated[Path | None, Option(help="Keep the matches in this folder, and resume from it.")] = None,
    concurrency: Annotated[int | None, Option(help="Games at a time.", show_default="one a core")] = None,
) -> None:
    """Measure a network against Rapfi, and print the table. It takes about three core-hours of an idle machine."""
    from alphazero.benchmarks.rapfi import HEADER, TRIALS, play_trial
    from alphazero.cli.match_progress import MatchProgress

    rows = []
    try:
        for trial in TRIALS:
            with MatchProgress() as progress:
                rows.append(play_trial(trial, program, model, games, out, concurrency, progress))
    finally:
        if rows:
            print(HEADER, *rows, sep="\n")
