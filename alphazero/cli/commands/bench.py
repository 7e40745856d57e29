"""`gomoku-zero bench`."""

import json
import sys
from typing import Annotated

from typer import Argument, Option

_LINES = {
    "backend_positions": "bare network: {:,.0f} positions/s",
    "backend_gflops": "bare network: {:.0f} GFLOP/s",
    "matmul_gflops": "a large float32 matrix product: {:.0f} GFLOP/s",
    "backend_to_matmul": "bare network / matrix product: {:.0%}",
    "selfplay_positions": "self-play: {:,.0f} positions/s",
    "selfplay_simulations_per_cpu_second": "self-play: {:,.0f} simulations per CPU second",
    "constant_simulations": "self-play with a constant evaluator and no solver: {:,.0f} simulations/s",
    "all_threads_simulations": "self-play on all threads: {:,.0f} simulations/s",
    "learner_positions": "learner: {:,.0f} positions/s",
    "selfplay_to_backend": "self-play / bare network: {:.0%}",
    "constant_to_network": "constant evaluator / network: {:.1f}x",
    "all_threads_to_one": "all threads / one: {:.2f}x",
    "half_precision_agreement": "16 bits pick float32's move: {:.1%}",
    "against_simulations": "the other program: {:,.0f} simulations per CPU second",
    "selfplay_to_against": "self-play / the other program: {:.1f}x",
}


def command(
    config: Annotated[str, Argument(help="A preset or a TOML file.")] = "quick",
    model: Annotated[str | None, Option(help="Time this model. Default: an untrained one.")] = None,
    seconds: Annotated[float, Option(min=0.001, max=3600, help="For each measurement.")] = 6.0,
    against: Annotated[
        str | None, Option(metavar="COMMAND", help="Compare with a command that prints simulations per CPU second.")
    ] = None,
    ranks: Annotated[
        int | None, Option(min=1, help="Instead, measure scaling to this many workers that sleep in place of GPUs.")
    ] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="SECTION.KEY=VALUE", help="Change a setting.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Measure the speed of the network, the search and self-play on this machine."""
    from alphazero.training.plan import plan_run

    plan = plan_run(config, None, settings or [], model)

    from alphazero.training.warmup import compile_search

    compile_search(lambda message: print(message, file=sys.stderr), plan.config.network.kind)
    if ranks:
        from alphazero.studies.scaling import measure_scaling

        figures = measure_scaling(plan.config, ranks, seconds)
    else:
        from alphazero.studies.bench import measure, outside_rate

        other = outside_rate(against) if against else None
        figures = measure(plan.config, plan.parent, seconds)
        if other:
            figures["against_simulations"] = other
            figures["selfplay_to_against"] = figures["selfplay_simulations_per_cpu_second"] / other
    lines = (_LINES.get(name, name.replace("_", " ") + ": {:.4g}").format(value) for name, value in figures.items())
    print(json.dumps(figures) if as_json else "\n".join(lines))
