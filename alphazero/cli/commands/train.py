"""`gomoku-zero train`."""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    config: Annotated[
        str | None, Argument(help="A preset or a TOML file. Default: the run folder's own config, or else quick.")
    ] = None,
    run: Annotated[Path | None, Option(metavar="DIR", help="The run folder. Default: runs/NAME.")] = None,
    minutes: Annotated[float | None, Option(help="Wall-clock minutes of this call; 0 for no limit.")] = None,
    seed: Annotated[int | None, Option(help="The seed of a new run.")] = None,
    init: Annotated[str | None, Option(metavar="MODEL", help="Start a new run from this model's weights.")] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="SECTION.KEY=VALUE", help="Change a setting.")
    ] = None,
) -> None:
    """Train a network by self-play. An existing run folder resumes."""
    started = time.monotonic()
    from alphazero.training.plan import plan_run

    flags = [f"run.{key}={value}" for key, value in (("minutes", minutes), ("seed", seed)) if value is not None]
    plan = plan_run(config, run, [*(settings or []), *flags], init)

    from alphazero.training.launch import train

    train(*plan, started)
