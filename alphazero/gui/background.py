"""Work done off the drawing thread.

A result lives in its `BackgroundJob` and nowhere else, so whoever drops a job can never receive its answer.
"""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from gomoku.errors import describe_error

T = TypeVar("T")


@dataclass(eq=False)
class BackgroundJob(Generic[T]):
    """The worker sets every field but `cancelled`, and `done` last."""

    result: T | None = None
    """The answer so far."""

    error: str = ""
    loading: bool = False
    done: bool = False
    cancelled: bool = False
    ended: float | None = None
    """When, by `time.monotonic`."""


class JobThread:
    """One thread that runs jobs in order."""

    def __init__(self, name: str) -> None:
        self._queue: SimpleQueue[tuple[BackgroundJob[Any], Callable[[BackgroundJob[Any]], Any]] | None] = SimpleQueue()
        self.thread = threading.Thread(target=self._run, name=name, daemon=True)
        self.thread.start()

    def submit(self, work: Callable[[BackgroundJob[T]], T], *, loading: bool = False) -> BackgroundJob[T]:
        """Queue `work`. It is given its job, to report progress in and to see whether it is still wanted."""
        job: BackgroundJob[T] = BackgroundJob(loading=loading)
        self._queue.put((job, work))
        return job

    def wait(self, seconds: float) -> None:
        """Wait for the jobs that are queued, but no longer than this."""
        reached = threading.Event()
        self.submit(lambda job: reached.set())
        reached.wait(seconds)

    def close(self) -> None:
        """Let the thread end after the jobs that are queued; do not wait for it."""
        self._queue.put(None)

    def _run(self) -> None:
        while (item := self._queue.get()) is not None:
            job, work = item
            try:
                if not job.cancelled:
                    job.result = work(job)
            except Exception as error:  # Whatever goes wrong in a player or a file, the game must stay.
                job.error = describe_error(error)
            job.ended, job.done = time.monotonic(), True
