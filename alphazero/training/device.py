"""What a rank computes on, how busy that is, and what holds it back."""

import time
from typing import TYPE_CHECKING, NamedTuple

from alphazero.config.sections import Config
from alphazero.nn.backend import Backend, open_backend
from alphazero.nn.model import Model
from alphazero.system.stopwatch import GPU_WORK
from alphazero.training.placement import Placement

if TYPE_CHECKING:
    from alphazero.training.learner import Learner

_BUSY, _HELD = 0.85, 0.1


class Usage(NamedTuple):
    """A rank's clocks, in seconds. Only the difference between two readings means anything."""

    wall: float = 0.0
    busy: float = 0.0
    """The time with work queued on its GPU. On a CPU it is the mean time for which its threads ran."""

    cpu: float = 0.0
    """The mean time for which its cores were in use."""

    paused: float = 0.0
    """The mean time that its self-play threads were held back."""

    def shares_since(self, before: "Usage") -> "Usage":
        """Return each clock's share of the time since an earlier reading."""
        elapsed = max(self.wall - before.wall, 1e-9)
        return Usage._make(min(1.0, (now - then) / elapsed) for now, then in zip(self, before, strict=True))

    def limit(self, holding: str) -> str:
        """Name what keeps a rank with these shares from doing more. `holding` is what its paused actors wait for."""
        if self.busy >= _BUSY:
            return "device"
        if self.paused >= _HELD:
            return holding
        return "cores" if self.cpu >= _BUSY else "threads"


class Device:
    """A rank's GPU or its cores. `bench` has a subclass that sleeps in place of a GPU."""

    def __init__(self, placement: Placement) -> None:
        self.placement = placement
        self.is_cpu = placement.device == "cpu"
        """On a CPU, learning takes its cores from self-play. A GPU does both at once."""

    @property
    def sampler_threads(self) -> int:
        """The threads that prepare batches. A GPU takes a step in less time than one core needs to encode a batch."""
        return min(1, self.placement.threads - 1) if self.is_cpu else 3

    def open_backend(self, model: Model) -> Backend:
        """Return an evaluator for one thread's self-play."""
        return open_backend(model, self.placement.device)

    def new_learner(self, config: Config) -> "Learner":
        """Return a learner with fresh weights. This loads torch."""
        from alphazero.training.learner import Learner

        return Learner(config, self.placement.device)

    def usage(self, paused_seconds: float) -> Usage:
        """Read the clocks."""
        cpu = time.process_time()
        busy = cpu / self.placement.threads if self.is_cpu else GPU_WORK.seconds
        return Usage(time.perf_counter(), busy, cpu / self.placement.cores, paused_seconds)
