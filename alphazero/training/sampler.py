"""Drawing and encoding batches ahead of the steps that need them."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np

from alphazero.config.sections import Config
from alphazero.data.replay import Batch, Replay
from alphazero.system.stopwatch import Stopwatch

if TYPE_CHECKING:
    from alphazero.training.learner import Learner


class Sampler:
    """Gives a learner its `share` of each batch, from `threads` threads of its own; with 0, from the caller's.

    A share is the learner's number, and the number of learners.
    """

    def __init__(
        self, config: Config, replay: Replay, learner: "Learner", threads: int, share: tuple[int, int] = (0, 1)
    ) -> None:
        self._config, self._replay, self._learner, self._share = config, replay, learner, share
        self._pool = ThreadPoolExecutor(threads, "sampler") if threads else None
        self._ahead = threads + 1
        self.waiting = Stopwatch()
        """Runs while the learner waits for a batch."""

    def batches(self, count: int) -> Iterator[Batch]:
        """Yield the batches of the learner's next steps. Each is valid until the next; add no games meanwhile."""
        steps = range(self._learner.steps, self._learner.steps + count)
        if not self._pool:
            yield from map(self._batch, steps)
            return
        coming = deque(self._pool.submit(self._batch, step) for step in steps[: self._ahead])
        for step in steps:
            with self.waiting:
                batch = coming.popleft().result()
            if step + self._ahead in steps:
                coming.append(self._pool.submit(self._batch, step + self._ahead))
            yield batch

    def close(self) -> None:
        """End the threads."""
        if self._pool:
            self._pool.shutdown()

    def _batch(self, step: int) -> Batch:
        """Draw a step's batch. It depends only on the seed and the buffer, so all learners draw the same one."""
        rng = np.random.default_rng([self._config.run.seed, 0, step])
        count, (number, learners) = self._learner.config.batch, self._share
        batch = self._replay.sample(count, rng, slice(count * number // learners, count * (number + 1) // learners))
        return self._learner.stage(batch, step % (self._ahead + 1))
