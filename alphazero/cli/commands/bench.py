"""`gomoku-zero bench`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from gomoku.errors import require

_LINES = {
    "backend_positions": "bare network: {:,.0f} positions/s",
    "native_positions": "bare network, called from compiled code: {:,.0f} positions/s",
    "backend_gflops": "bare network: {:.0f} GFLOP/s",
    "matmul_gflops": "a large float32 matrix product: {:.0f} GFLOP/s",
    "backend_to_matmul": "bare network / matrix product: {:.0%}",
    "selfplay_positions": "self-play: {:,.0f} positions/s",
    "selfplay_simulations_per_cpu_second": "self-play: {:,.0f} simulations per CPU second",
    "constant_simulations": "self-play with a constant evaluator and no solver: {:,.0f} simulations/s",
    "all_threads_simulations": "self-play on all threads: {:,.0f} simulations/s",
    "learner_positions": "learner: {:,.0f} positions/s",
    "selfplay_to_backend": "self-play / bare network: {:.0%}",
    "selfplay_to_native": "self-play / bare network from compiled code: {:.0%}",
    "python_lock_share": "self-play holds Python's lock: {:.1%} of its time",
    "constant_to_network": "constant evaluator / network: {:.1f}x",
    "all_threads_to_one": "all threads / one: {:.2f}x",
    "half_precision_agreement": "16 bits pick float32's move: {:.1%}",
    "against_simulations": "the other program: {:,.0f} simulations per CPU second",
    "selfplay_to_against": "self-play / the other program: {:.1f}x",
    "positions_per_second": "{:,.0f} new positions/s",
    "steps_per_second": "{:,.1f} learning steps/s",
    "device_busy_share": "the devices are {:.0%} busy",
}


def command(
    config: Annotated[str, Argument(help="A preset or a TOML file.")] = "quick",
    model: Annotated[str | None, Option(help="Time this model. Default: an untrained one.")] = None,
    seconds: Annotated[
        float | None, Option(min=0.001, max=3600, help="For each measurement. Default: 6, or with --interfaces 1.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="COMMAND", help="Compare with a command that prints simulations per CPU second.")
    ] = None,
    ranks: Annotated[
        int | None, Option(min=1, help="Instead, measure scaling to this many workers that sleep in place of GPUs.")
    ] = None,
    devices: Annotated[
        int | None,
        Option(min=1, max=1024, help="Instead, train on this many sleeping GPUs, and measure how busy they are."),
    ] = None,
    evaluating: Annotated[
        float, Option(min=1, max=1e9, help="With --devices: the positions that one evaluates in a second.")
    ] = 250_000,
    learning: Annotated[
        float, Option(min=1, max=1e9, help="With --devices: the positions that one learns from in a second.")
    ] = 78_800,
    interfaces: Annotated[
        bool,
        Option("--interfaces", help="Instead, time each feature through each interface."),
    ] = False,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="SECTION.KEY=VALUE", help="Change a setting.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Measure the speed of the network, the search and self-play on this machine."""
    from alphazero.training.plan import plan_new_run

    require(sum(map(bool, (ranks, devices, interfaces))) < 2, "choose one of --ranks, --devices and --interfaces")
    if interfaces:
        require(not (model or settings or against), "--interfaces times the shipped network, and takes no settings")
        _print_interfaces(seconds or 1.0, as_json)
        return
    seconds = seconds or 6.0
    plan = plan_new_run(config, Path(), settings or [], model)

    from alphazero.training.warmup import compile_search

    compile_search(lambda message: print(message, file=sys.stderr), plan.config.network.kind)
    figures: dict[str, Any]
    if devices:
        from alphazero.benchmarks.stand_in import Speed, measure_devices

        figures = measure_devices(plan.config, devices, Speed(evaluating, learning), seconds)
    elif ranks:
        from alphazero.benchmarks.scaling import measure_scaling

        figures = measure_scaling(plan.config, ranks, seconds)
    else:
        from alphazero.benchmarks.bench import measure, outside_rate
        from alphazero.system.hardware import cores
        from alphazero.training.placement import place_rank

        placement = place_rank(plan.config, 0, cores())
        if placement.choice:
            print(placement.choice, file=sys.stderr)
        if placement.device == "cpu" and placement.warning:
            print("warning:", placement.warning, file=sys.stderr)
        other = outside_rate(against) if against else None
        figures = measure(plan.config, plan.parent, seconds)
        if other:
            figures["against_simulations"] = other
            figures["selfplay_to_against"] = figures["selfplay_simulations_per_cpu_second"] / other
    print(json.dumps(figures) if as_json else "\n".join(_line(name, value) for name, value in figures.items()))


def _print_interfaces(seconds: float, as_json: bool) -> None:
    from alphazero.benchmarks.interfaces import format_timing, time_interfaces

    if as_json:
        print(json.dumps({"timings": [timing._asdict() for timing in time_interfaces(seconds)]}))
        return
    print("| interface | task | time |\n|---|---|---|")
    for timing in time_interfaces(seconds):
        print(format_timing(timing), flush=True)


def _line(name: str, value: Any) -> str:
    if name == "devices":
        text = "device {}: {busy_share:.0%} busy, limited by {limited_by}"
        return "\n".join(text.format(rank, **device) for rank, device in enumerate(value))
    return _LINES.get(name, name.replace("_", " ") + ": {:.4g}").format(value)
