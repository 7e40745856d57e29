"""`gomoku-zero train`."""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from gomoku.errors import require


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
    ranks: Annotated[
        int | None, Option(min=1, max=1024, help="Processes on this machine, over MPI: one for each GPU.")
    ] = None,
    restarts: Annotated[int, Option(min=0, help="With --ranks: how often to start again after a rank fails.")] = 0,
) -> None:
    """Train a network by self-play. An existing run folder resumes."""
    started = time.monotonic()
    from alphazero.cluster.environment import find_launch

    flags = [f"run.{key}={value}" for key, value in (("minutes", minutes), ("seed", seed)) if value is not None]
    settings, several = [*(settings or []), *flags], (ranks or 1) > 1
    require(several or not restarts, "--restarts needs --ranks 2 or more")
    if launch := find_launch():
        require(ranks is None, "a launcher has started the ranks already; drop either it or --ranks")
        from alphazero.cluster.guard import guard_rank

        signalled = guard_rank(launch.rank)  # Before the slow imports, during which a signal would be fatal.

        from alphazero.cluster.job import Request
        from alphazero.cluster.rank import train_rank

        train_rank(launch, Request(config, run, settings, init), signalled, started)
        return

    from alphazero.training.plan import plan_run

    plan = plan_run(config, run, settings, init)
    if ranks and several:
        from alphazero.cluster.supervisor import supervise

        options = [("run", run), ("init", init), *(("set", setting) for setting in settings)]
        words = [f"--{name}={value}" for name, value in options if value is not None]
        words += [] if config is None else ["--", config]
        raise Exit(supervise(words, ranks, restarts, plan.config.run.minutes))

    from alphazero.training.launch import train

    train(*plan, started)
