"""Every rank but 0: self-play, and on a learner rank the steps that rank 0 announces. Self-play on a CPU needs no
torch."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from alphazero.cluster.job import Job
from alphazero.cluster.link import Link
from alphazero.cluster.messages import WorkerStatus
from alphazero.config.sections import Config
from alphazero.nn.plugins import load_plugins
from alphazero.selfplay.pool import ActorPool
from alphazero.training.device import Device

_WAIT_SECONDS = 0.05

_PlainRendezvous = tuple[str, int, int, bool]
"""A `Rendezvous`, whose class would bring torch to every rank."""


class Start(NamedTuple):
    """What rank 0 tells a worker at the last meeting."""

    seeds: list[list[int]]
    """For each rank."""

    rendezvous: _PlainRendezvous | None


class Worker:
    """Plays rounds with the newest weights that have reached it, while rank 0 has room for them."""

    def __init__(self, job: Job, device: Device | None = None) -> None:
        assert isinstance(job.post, Link)
        self._job, self._link, self._device = job, job.post, device or Device(job.placement)
        self._link.weights_seconds = job.config.cluster.weights_seconds
        self._actors: ActorPool | None = None
        self._learning_cores, self._pacing = 0, threading.Lock()
        self._held_seconds = 0.0

    def run(self) -> None:
        """Work until rank 0 says to stop."""
        job = self._job
        join = self._prepare_learner() if job.world.rank < job.learners else None
        with self._own_config() as config:
            start = job.meet(job.placement, Start)
            job.running = True
            learning = join(start.rendezvous) if join and start.rendezvous else None
            self._play(config, start.seeds[job.world.rank])
        if learning:
            learning.join()

    def _prepare_learner(self) -> Callable[[_PlainRendezvous], threading.Thread]:
        """Return what joins the other learners, and starts the thread that steps with them."""
        from alphazero.cluster.learners import LearnerGroup, Rendezvous
        from alphazero.data.replay import Replay
        from alphazero.nn.module import use_cores

        job, device = self._job, self._device
        load_plugins()  # They may register targets and losses.
        use_cores(job.config.network, 1)
        learner = device.new_learner(job.config)

        def busy(cores: int) -> None:
            cores = min(cores, job.placement.threads) if device.is_cpu else 0
            if cores != self._learning_cores:
                self._learning_cores = cores
                use_cores(job.config.network, max(1, cores))
                self._pace()

        def join(rendezvous: _PlainRendezvous) -> threading.Thread:
            group = LearnerGroup(learner, Replay(job.config), job.config, Rendezvous(*rendezvous), job.world.rank)
            thread = threading.Thread(target=group.follow, args=[device.sampler_threads, busy], daemon=True)
            thread.start()
            return thread

        return join

    def _play(self, config: Config, seed: Sequence[int]) -> None:
        job, link = self._job, self._link
        while not (model := link.new_model()):
            if link.orders.stop:
                return
            self._wait(lambda: time.sleep(_WAIT_SECONDS), held=True)
        actors = self._actors = ActorPool(config, self._device.open_backend, model, seed, job.placement.threads)
        while not link.orders.stop:
            if newer := link.new_model():
                actors.publish(newer)
            self._pace()
            self._wait(lambda: actors.wait(_WAIT_SECONDS), link.orders.hold)
            link.deliver(actors.take())
        actors.close()
        link.deliver(actors.take())

    def _pace(self) -> None:
        """On a CPU, games stand still to give the learner its cores, since the other learners wait for it."""
        with self._pacing:
            if self._actors:
                self._actors.throttle(0 if self._link.orders.hold else self._actors.threads - self._learning_cores)

    def _wait(self, sleep: Callable[[], None], held: bool) -> None:
        started = time.monotonic()
        sleep()
        self._job.heartbeat(not self._actors or self._actors.progressed())
        if held:
            self._held_seconds += time.monotonic() - started
        usage = self._device.usage(self._held_seconds)
        self._link.status = WorkerStatus(usage, time.process_time(), self._link.weights_steps)

    @contextmanager
    def _own_config(self) -> Iterator[Config]:
        job, settings = self._job, self._job.config.selfplay
        if not settings.opening_file:
            yield job.config
            return
        with TemporaryDirectory() as folder:  # This host may not see rank 0's file.
            copy = Path(folder, Path(settings.opening_file).name)
            copy.write_bytes(job.openings)
            yield replace(job.config, selfplay=replace(settings, opening_file=str(copy)))
