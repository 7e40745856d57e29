"""Every rank but 0: self-play, and on a learner rank the steps that rank 0 deals. Self-play on a CPU needs no torch."""

import itertools
import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alphazero.cluster.job import Job
from alphazero.cluster.link import Link
from alphazero.nn.backend import Backend, open_backend
from alphazero.nn.model import Model
from alphazero.selfplay.rounds import SelfPlay
from mcts.evaluator import Evaluation

if TYPE_CHECKING:
    from alphazero.cluster.learners import Rendezvous

_WAIT_SECONDS = 0.05


class Start(NamedTuple):
    """What rank 0 tells a worker at the last meeting."""

    seeds: list[list[int]]
    """For each rank."""

    rendezvous: tuple[str, int, int, bool] | None
    """A `Rendezvous` as a plain tuple, since its class would bring torch to every rank."""


class Worker:
    """Plays rounds with the newest weights that have reached it, while rank 0 has room for them."""

    def __init__(self, job: Job, opener: Callable[[Model, str], Backend] = open_backend) -> None:
        assert isinstance(job.post, Link)
        self._job, self._link, self._opener = job, job.post, opener
        self._link.weights_seconds = job.config.cluster.weights_seconds
        self._backend: Backend | None = None
        self._not_learning = threading.Event()
        self._not_learning.set()

    def run(self) -> None:
        """Work until rank 0 says to stop."""
        job = self._job
        learn = self._prepare_learner() if job.world.rank < job.learners else None
        with closing(self._open_selfplay()) as selfplay:
            start: Start = job.meet(job.placement)
            job.running = True
            learning = threading.Thread(target=learn, args=[start.rendezvous], name="learner", daemon=True)
            if learn:
                learning.start()
            self._play(selfplay, start.seeds[job.world.rank])
        if learn:
            learning.join()

    def _prepare_learner(self) -> Callable[["Rendezvous"], None]:
        from alphazero.cluster.learners import LearnerGroup, Rendezvous
        from alphazero.nn.module import use_cores
        from alphazero.training.learner import Learner

        job = self._job
        learner = Learner(job.config, job.placement.device)

        def busy(learning: bool) -> None:
            job.pulse()
            (self._not_learning.clear if learning else self._not_learning.set)()

        def learn(rendezvous: Rendezvous) -> None:
            use_cores(job.config.network, job.placement.threads)
            LearnerGroup(learner, job.config, Rendezvous(*rendezvous), job.world.rank).follow(busy)

        return learn

    def _play(self, selfplay: SelfPlay, seed: Sequence[int]) -> None:
        link = self._link
        for number in itertools.count():
            while not link.orders.stop and (link.orders.hold or not self._load_weights()):
                self._wait()
            self._job.pulse()
            if link.orders.stop or not (experience := selfplay.play([*seed, number], lambda: link.orders.stop)):
                return
            link.deliver(experience)

    def _open_selfplay(self) -> SelfPlay:
        job, settings = self._job, self._job.config.selfplay
        if not settings.opening_file:
            return SelfPlay(job.config, self._evaluate, job.placement.threads)
        with TemporaryDirectory() as folder:  # This host may not see rank 0's file.
            copy = Path(folder, Path(settings.opening_file).name)
            copy.write_bytes(job.openings)
            config = replace(job.config, selfplay=replace(settings, opening_file=str(copy)))
            return SelfPlay(config, self._evaluate, job.placement.threads)

    def _load_weights(self) -> bool:
        if model := self._link.new_model():
            if self._backend:
                self._backend.load(model)
            else:
                self._backend = self._opener(model, self._job.placement.device)
        return self._backend is not None

    def _wait(self) -> None:
        self._not_learning.wait()
        self._job.pulse()
        self._link.pause(_WAIT_SECONDS)

    def _evaluate(self, planes: NDArray[np.uint8]) -> Evaluation:
        assert self._backend
        self._not_learning.wait()  # The other learners wait for this one, so its games stand still in mid-round.
        self._job.pulse()
        return self._backend(planes)
