"""`gomoku-zero train`."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from alphazero.cluster.environment import Launch, find_launch
from alphazero.system.signals import STOP_SIGNALS, caught_signals
from alphazero.system.text import join_words
from gomoku.errors import require

if TYPE_CHECKING:
    from alphazero.config.sections import Config
    from alphazero.training.peers import Peers
    from alphazero.training.plan import Plan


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
    ranks: Annotated[int | None, Option(min=1, max=1024, help="Processes on this machine: one for each GPU.")] = None,
    restarts: Annotated[int, Option(min=0, help="With --ranks: how often to start again after a rank fails.")] = 0,
) -> None:
    """Train a network by self-play. An existing run folder resumes, with its own settings."""
    started = time.monotonic()
    flags = [f"run.{key}={value}" for key, value in (("minutes", minutes), ("seed", seed)) if value is not None]
    settings, several = [*(settings or []), *flags], (ranks or 1) > 1
    require(several or not restarts, "--restarts needs --ranks 2 or more")
    if launch := find_launch():
        require(ranks is None, "a launcher has started the ranks already; drop either it or --ranks")
        from alphazero.cluster.guard import guard_rank

        signalled = guard_rank(launch.rank)  # Before the slow imports, during which a signal would be fatal.

        _train_rank(launch, (config, run, settings, init), signalled, started)
        return

    from alphazero.training.plan import plan_run

    plan = plan_run(config, run, settings, init)
    if ranks and several:
        from alphazero.cluster.supervisor import supervise

        options = [("run", run), ("init", init), *(("set", setting) for setting in settings)]
        words = [f"--{name}={value}" for name, value in options if value is not None]
        words += [] if config is None else ["--", config]
        raise Exit(supervise(words, ranks, restarts, plan.config.run.minutes))

    _train(plan, started)


def epilog() -> str:
    """Return the end of `--help`: the presets, and where the settings are described."""
    from alphazero.config.presets import preset_summaries

    presets = [f"{name}: {summary}" for name, summary in preset_summaries().items()]
    where = "Every setting is described in docs/configuration.md, and a run's config.toml lists them with their values."
    return "\n\n".join(["The presets:", *presets, where])


def _train_rank(launch: Launch, request: tuple[Any, ...], signalled: Callable[[], bool], started: float) -> None:
    """Run the training loop on rank 0, and work for it on any other."""
    from alphazero.cluster.job import Request, join_job
    from alphazero.cluster.worker import Worker

    with join_job(launch, Request(*request), signalled) as job:
        started += job.warm_up()
        if job.world.rank:
            Worker(job).run()
        else:
            from alphazero.cluster.leader import Leader

            _train(job.plan, started, Leader(job))


def _train(plan: "Plan", started: float, peers: "Peers | None" = None) -> None:
    from alphazero.cli.training_display import TerminalDisplay
    from alphazero.training.launch import train
    from alphazero.training.placement import run_device

    display = TerminalDisplay(devices=peers is not None or run_device(plan.config) != "cpu")
    # On a rank, `guard_rank` has installed the signal handlers already.
    with display, caught_signals(() if peers else STOP_SIGNALS) as caught:
        learned = train(*plan, started=started, display=display, stopped=lambda: bool(caught), peers=peers)
        for line in _closing_lines(plan.config, plan.path) if learned else [f"Saved in {plan.path}."]:
            display.say(line)


def _closing_lines(config: "Config", path: Path) -> list[str]:
    """Return what is printed after a run: where it is saved, and the commands that play it and test it."""
    from alphazero.nn.model import DISTILLED
    from alphazero.players.spec import quoted

    size, rule, connect = config.game.variants[0]
    game = f"--size {size} --rule {rule}" + (f" --connect {connect}" if connect != min(size, 5) else "")
    model = path / DISTILLED if (path / DISTILLED).exists() else path
    player = join_words([f"net:model={quoted(str(model))}"])
    return [
        f"Saved in {path}; the same command goes on from here.",
        f"Play it:  gomoku-zero play --white {player} {game}",
        f"Test it:  gomoku-zero match {player} alphabeta:depth=8 {game}",
    ]
