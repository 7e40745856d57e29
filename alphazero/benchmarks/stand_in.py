"""How busy a run keeps its GPUs, measured without any.

The run is real: search, sampling, checking and storing games, MPI and the learners' exchange of gradients. Only each
GPU is a stand-in, which sleeps for as long as a stated speed would take.
"""

import json
import sys
import threading
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alphazero.benchmarks.scaling import run_job
from alphazero.cluster.environment import find_launch
from alphazero.cluster.guard import guard_rank
from alphazero.cluster.hub import Hub
from alphazero.cluster.job import Job, Request, join_job
from alphazero.cluster.worker import Worker
from alphazero.config.sections import Config, TeacherConfig
from alphazero.nn.backend import Backend
from alphazero.nn.model import Model
from alphazero.nn.snapshot import Snapshot
from alphazero.system.hardware import cores
from alphazero.training.device import Device, Usage
from alphazero.training.display import Display
from alphazero.training.placement import Placement, place_rank, search_threads
from alphazero.training.run.metrics import Report
from mcts.evaluator import Evaluation, constant_evaluator

if TYPE_CHECKING:
    from alphazero.training.learner import Learner


class Speed(NamedTuple):
    """A GPU's positions a second."""

    evaluating: float
    learning: float


def measure_devices(config: Config, devices: int, speed: Speed, seconds: float) -> dict[str, Any]:
    """Train on stand-ins, a rank for each, and measure for `seconds` once the run has learned for half as long."""
    run = replace(config.run, device="cpu", threads=search_threads(config, "cuda", 16), minutes=0, games=0, steps=0)
    config = replace(
        config,
        run=replace(run, report_seconds=min(1.0, seconds / 4)),
        replay=replace(config.replay, start=min(config.replay.start, config.learner.batch)),
        gating=replace(config.gating, games=0),
        teacher=TeacherConfig(),
        rating=replace(config.rating, share=0),
        scheduled=(),
    )
    if devices > 1:
        return run_job("alphazero.benchmarks.stand_in", devices, config, *speed, seconds)
    return _measure(config, StandIn(place_rank(config, 0, cores()), speed), seconds)


class StandIn(Device):
    """Works on one thing at a time: evaluations in their order, and a learning step ahead of them."""

    def __init__(self, placement: Placement, speed: Speed) -> None:
        super().__init__(placement._replace(warning=""))
        self.is_cpu, self.speed = False, speed
        self._lock = threading.Lock()
        self._free_at = self._work = self._urgent_work = 0.0

    def work(self, seconds: float, urgent: bool = False) -> None:
        """Sleep until so much work would be done."""
        with self._lock:
            now = time.perf_counter()
            self._free_at, self._work = max(now, self._free_at) + seconds, self._work + seconds
            self._urgent_work += seconds if urgent else 0
            end = (now + seconds if urgent else self._free_at) - self._urgent_work
        while (left := end + self._urgent_work - time.perf_counter()) > 0:
            time.sleep(left)

    def usage(self, paused_seconds: float) -> Usage:
        usage = super().usage(paused_seconds)
        with self._lock:
            return usage._replace(busy=self._work - max(0, self._free_at - usage.wall))

    def open_backend(self, model: Model) -> Backend:
        return self

    def load(self, model: Snapshot) -> None:
        """Do the host's part of taking new weights."""
        model.for_play()

    def __call__(self, planes: NDArray[np.uint8]) -> Evaluation:
        pinned = planes.copy()
        self.work(len(planes) / self.speed.evaluating)
        return constant_evaluator()(pinned)

    def new_learner(self, config: Config) -> "Learner":
        import torch

        from alphazero.data.replay import Batch
        from alphazero.training.learner import Learner

        device = self

        class SleepingLearner(Learner):
            def stage(self, batch: Batch, slot: int) -> Batch:
                return {name: array.copy() for name, array in batch.items()}

            def _differentiate(self, batch: Batch) -> None:
                device.work(len(batch["planes"]) / device.speed.learning, urgent=True)

            def _apply_gradients(self) -> None:
                """Its time is part of the stated speed."""

            def _answers(self, planes: torch.Tensor) -> dict[str, torch.Tensor]:
                return {"logits": torch.zeros(planes[:, 0].flatten(1).shape), "scores": torch.zeros(len(planes))}

        return SleepingLearner(config, "cpu")


class _Recorder(Display):
    """Keeps the lines of metrics from the time that is measured, and adds CPU times to them."""

    def __init__(self, seconds: float, hub: Hub | None) -> None:
        self._seconds, self._hub, self._start = seconds, hub, np.inf
        self.reports: list[Report] = []

    def finished(self) -> bool:
        return len(self.reports) > 1 and self.reports[-1]["seconds"] - self.reports[0]["seconds"] >= self._seconds

    def report(self, report: Report) -> None:
        if report["steps"]:
            self._start = min(self._start, report["seconds"] + self._seconds / 2)
        if report["seconds"] >= self._start and not self.finished():
            clocks = {"trainer": time.thread_time(), "hub": 0.0, "cpu": time.process_time()}
            if self._hub:
                clocks["hub"] = sum(self._hub.cpu_seconds.values())
                clocks["cpu"] += sum(status.cpu_seconds for status in self._hub.statuses.values())
            self.reports.append(report | clocks)


def _measure(config: Config, device: StandIn, seconds: float, job: Job | None = None) -> dict[str, Any]:
    from alphazero.cluster.leader import Leader
    from alphazero.training.launch import train
    from alphazero.training.peers import Peers

    recorder = _Recorder(seconds, job.post if job and isinstance(job.post, Hub) else None)
    if job:
        job.signalled = recorder.finished
    with TemporaryDirectory() as folder:
        peers = Leader(job, device) if job else Peers(device, recorder.finished)
        train(config, Path(folder), display=recorder, peers=peers)
    return _summary(recorder.reports)


def _summary(reports: list[Report]) -> dict[str, Any]:
    gaps = np.diff([report["seconds"] for report in reports])
    new = {name: reports[-1][name] - reports[0][name] for name in ("positions", "steps", "trainer", "hub", "cpu")}
    positions, lines = max(1, new["positions"]), reports[1:]
    evaluations = max(1.0, gaps @ [line.get("evaluations_per_second", 0) for line in lines])
    ranks = list(zip(*(line.get("ranks", [line]) for line in lines), strict=True))
    busy = [float(np.average([row["device_busy_share"] for row in rows], weights=gaps)) for rows in ranks]
    return {
        "positions_per_second": new["positions"] / gaps.sum(),
        "steps_per_second": new["steps"] / gaps.sum(),
        "evaluations_per_position": evaluations / positions,
        "cpu_seconds_per_evaluation": new["cpu"] / evaluations,
        "trainer_cpu_seconds_per_position": new["trainer"] / positions,
        "hub_cpu_seconds_per_position": new["hub"] / positions,
        "device_busy_share": float(np.mean(busy)),
        "devices": [
            {"busy_share": share, "limited_by": _limit(share, rows)} for share, rows in zip(busy, ranks, strict=True)
        ],
    }


def _limit(busy: float, rows: tuple[Report, ...]) -> str:
    """Return the commonest reason for idling, unless the device was busy on the whole."""
    reasons = Counter[str](row["limited_by"] for row in rows if row["limited_by"] != "device")
    return reasons.most_common(1)[0][0] if reasons and Usage(busy=busy).limit("") != "device" else "device"


def _be_rank(path: Path, evaluating: float, learning: float, seconds: float) -> None:
    launch = find_launch()
    assert launch
    with join_job(launch, Request(str(path), None, [], None), guard_rank(launch.rank)) as job:
        job.warm_up()
        device = StandIn(job.placement, Speed(evaluating, learning))
        if job.world.rank:
            Worker(job, device).run()
        else:
            path.with_suffix(".json").write_text(json.dumps(_measure(job.config, device, seconds, job)))


if __name__ == "__main__":
    _be_rank(Path(sys.argv[1]), *map(float, sys.argv[2:]))
