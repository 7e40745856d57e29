"""How self-play scales with ranks, and what they cost rank 0.

The jobs are real but for the devices: a worker's evaluator sleeps as if it waited for a GPU, and rank 0 publishes
weights of the config's size without learning.
"""

import json
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alphazero.cluster.environment import find_launch
from alphazero.cluster.guard import guard_rank
from alphazero.cluster.hub import Hub
from alphazero.cluster.job import Job, Request, join_job
from alphazero.cluster.launching import run_ranks
from alphazero.cluster.messages import Fetch, WorkerReport
from alphazero.cluster.worker import Worker
from alphazero.config.file import format_config
from alphazero.config.sections import ClusterConfig, Config, ReplayConfig, TeacherConfig
from alphazero.nn.backend import Backend
from alphazero.nn.model import Model
from alphazero.nn.snapshot import Snapshot
from alphazero.selfplay.actor import Round
from alphazero.training.device import Device, Usage
from gomoku.errors import require
from mcts.evaluator import Evaluation, constant_evaluator

_SLEEP_SECONDS = 0.03
"""For each batch: long enough for 16 workers' searches to fit on one core."""

_TICK_SECONDS = 0.1
_IDLE_SECONDS = 3.0
_PATIENCE = 3
"""Workers that take this many times as long as the one did are rated on what they have delivered."""

_NEVER = 10**9


def measure_scaling(config: Config, workers: int, seconds: float) -> dict[str, float]:
    """Run one worker for `seconds`, and then time `workers` of them until each has delivered as many games.

    `config` gives the game and the network.

    The keys are `one_worker_games_per_second`, `games_per_second`, their ratio `speedup`, and `efficiency`, which is
    that over `workers`; rank 0's `cpu_seconds_per_game`, for games of `game_length` moves, and its
    `cpu_seconds_per_weight_update`, for handing weights to one rank; and `waiting_core_share`, of the hungriest rank.
    """
    require(1 <= workers < 1024, f"the workers must number from 1 to 1,023, got {workers}")
    require(0 < seconds <= 86_400, f"the seconds must be above 0 and at most 86,400, got {seconds}")
    one = _launch(_lightened(config), 1, seconds, _NEVER)
    many = _launch(_lightened(config), workers, _PATIENCE * seconds, int(one["games"]))
    del many["games"]
    speedup = many["games_per_second"] / one["games_per_second"]
    return {
        "one_worker_games_per_second": one["games_per_second"],
        **many,
        "speedup": speedup,
        "efficiency": speedup / workers,
    }


def _lightened(config: Config) -> Config:
    """Small searches give many games for little CPU, and a learner that never starts never holds the workers up."""
    return replace(
        config,
        run=replace(config.run, device="cpu", threads=1, games=0, steps=0),
        selfplay=replace(config.selfplay, simulations=2, fast_share=0, parallel=4, round_moves=16, opponent=""),
        replay=ReplayConfig(window=_NEVER, start=_NEVER),
        teacher=TeacherConfig(),
        cluster=ClusterConfig(weights_seconds=config.cluster.weights_seconds),
        scheduled=(),
    )


def _launch(config: Config, workers: int, seconds: float, games: int) -> dict[str, float]:
    figures = run_job("alphazero.benchmarks.scaling", workers + 1, config, seconds, games)
    require(figures["games_per_second"] > 0, f"no game ended in {seconds:g} seconds; measure for longer")
    return figures


def run_job(module: str, ranks: int, config: Config, *arguments: float) -> dict[str, Any]:
    """Run a module on some ranks, with a config file and more arguments. Return the JSON left beside that file."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "bench.toml")
        path.write_text(format_config(config), encoding="utf-8")
        with Path(folder, "output.txt").open("w+", errors="replace") as output:
            status = run_ranks(ranks, [module, str(path), *map(str, arguments)], {}, output=output)
            output.seek(0)
            reason = next((line.strip() for line in output if "error: " in line.lower()), f"status {status}")
        require(status == 0, f"the job of {ranks} ranks failed: {reason.removeprefix('error: ')}")
        figures: dict[str, Any] = json.loads(path.with_suffix(".json").read_text())
    return figures


class _SleepingDevice(Device):
    def open_backend(self, model: Model) -> Backend:
        return self

    def load(self, model: Snapshot) -> None:
        """Ignore the weights, which have made their way here all the same."""

    def __call__(self, planes: NDArray[np.uint8]) -> Evaluation:
        return constant_evaluator(_SLEEP_SECONDS)(planes)


def _measure(job: Job, seconds: float, games: int) -> dict[str, float]:
    from alphazero.cluster.leader import Leader
    from alphazero.training.display import Display
    from alphazero.training.state import RunState

    class SameGames(Leader):
        def seed(self, rank: int) -> list[int]:
            """Every worker plays the same games, so that the rates differ by timing alone and not by luck."""
            return [job.config.run.seed]

    assert isinstance(job.post, Hub)
    hub, leader = job.post, SameGames(job)
    state = RunState(job.config, leader.device.new_learner(job.config))
    lengths: list[int] = []
    leader.start(state, Display())
    started, absorbing = time.monotonic(), 0.0
    counts, rates = dict.fromkeys(hub.statuses, 0), dict.fromkeys(hub.statuses, 0.0)
    while time.monotonic() - started < seconds and min(counts.values()) < games and not leader.stopped():
        job.heartbeat()
        state.playing = replace(state.playing)  # New to the hub, as after an update.
        before, known = time.thread_time(), len(lengths)
        if rounds := leader.collect([]):
            played = state.add_round(Round.join(rounds))
            lengths += played.games["length"].tolist()
        leader.publish(state.playing)
        leader.throttle(_NEVER)
        absorbing += (time.thread_time() - before) * (len(lengths) > known)
        # A rate is taken as a game arrives: one more or less in a fixed window would move it by several per cent.
        for row in leader.figures(Usage(), "")["ranks"][1:]:
            if counts[row["rank"]] < min(games, row["games"]):
                counts[row["rank"]], rates[row["rank"]] = row["games"], row["games"] / (time.monotonic() - started)
        time.sleep(_TICK_SECONDS)
    return {
        "games": min(counts.values()),
        "games_per_second": sum(rates.values()),
        "game_length": sum(lengths) / max(1, len(lengths)),
        "cpu_seconds_per_game": (absorbing + hub.cpu_seconds[WorkerReport]) / max(1, len(lengths)),
        "cpu_seconds_per_weight_update": hub.cpu_seconds[Fetch] / max(1, hub.weights_sent),
        "waiting_core_share": _waiting_share(hub),
    }


def _waiting_share(hub: Hub) -> float:
    """Hold all workers, and return the largest share of a core that one then uses."""
    hub.room, waited = 0, {rank: status.usage.paused for rank, status in hub.statuses.items()}
    while any(status.usage.paused < waited[rank] + 1 for rank, status in hub.statuses.items()):
        time.sleep(_TICK_SECONDS)
    before = dict(hub.statuses)
    time.sleep(_IDLE_SECONDS)
    return max(
        (now.cpu_seconds - before[rank].cpu_seconds) / max(now.usage.paused - before[rank].usage.paused, 1e-9)
        for rank, now in hub.statuses.items()
    )


def _be_rank(path: Path, seconds: float, games: int) -> None:
    launch = find_launch()
    assert launch
    with join_job(launch, Request(str(path), None, [], None), guard_rank(launch.rank)) as job:
        job.warm_up()
        if job.world.rank:
            Worker(job, _SleepingDevice(job.placement)).run()
        else:
            path.with_suffix(".json").write_text(json.dumps(_measure(job, seconds, games)))


if __name__ == "__main__":
    _be_rank(Path(sys.argv[1]), float(sys.argv[2]), int(sys.argv[3]))
