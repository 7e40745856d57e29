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
    init: Annotated[str | None, Option(metavar="MODEL", help="Start every run from this model's weights.")] = None,
    minutes: Annotated[
        float, Option(min=0, help="Training of each run, on one core. With 0, run.games or run.steps is the budget.")
    ] = 3.0,
    seeds: Annotated[int, Option(min=1, max=1000, help="Runs of each variant. A later call can add more.")] = 1,
    games: Annotated[int, Option(min=2, help="Games for each pair of variants, and each seed.")] = 10,
    sims: Annotated[int, Option(min=1, help="Simulations a move in those games.")] = 32,
    out: Annotated[Path, Option(metavar="DIR", help="Runs, games, table and plot. It resumes.")] = Path(
        "runs/ablation"
    ),
) -> None:
    """Train variants of a config on equal budgets, and rate them against the unchanged one."""
    from alphazero.studies.ablation import CLASSIC, parse_variants, run_ablation
    from alphazero.training.warmup import compile_search

    def say(message: str) -> None:
        print(message, file=sys.stderr)

    parsed = parse_variants(variants or CLASSIC)
    compile_search(say)
    counts = {"games": games, "sims": sims, "seeds": seeds}
    print(run_ablation(config, settings or [], parsed, out, init=init, minutes=minutes, **counts, say=say))
    say(f"The plot is {out / 'ablation.png'}.")
