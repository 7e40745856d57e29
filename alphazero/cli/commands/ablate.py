"""`gomoku-zero ablate`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    config: Annotated[str, Argument(help="A preset or a TOML file.")] = "freestyle11",
    variants: Annotated[
        list[str] | None,
        Option("--variant", metavar="'NAME: SETTING...'", help="A variant to try. Default: the classic methods."),
    ] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="SECTION.KEY=VALUE", help="Change a setting in all variants.")
    ] = None,
    minutes: Annotated[float, Option(min=0.01, help="Training of each variant, on one core.")] = 3.0,
    games: Annotated[int, Option(min=2, help="Games for each pair of variants.")] = 10,
    sims: Annotated[int, Option(min=1, help="Simulations a move in those games.")] = 32,
    out: Annotated[Path, Option(metavar="DIR", help="Runs, games, table and plot. It resumes.")] = Path(
        "runs/ablation"
    ),
) -> None:
    """Train variants of a config for equal CPU time, and rate them in one tournament."""
    from alphazero.studies.ablation import CLASSIC, parse_variants, run_ablation
    from alphazero.training.warmup import compile_search

    def say(message: str) -> None:
        print(message, file=sys.stderr)

    parsed = parse_variants(variants or CLASSIC)
    compile_search(say)
    print(run_ablation(config, settings or [], parsed, out, minutes=minutes, games=games, sims=sims, say=say))
    say(f"The plot is {out / 'ablation.png'}.")
