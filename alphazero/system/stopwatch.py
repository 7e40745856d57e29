"""How long something has been under way."""

import threading
import time


class Stopwatch:
    """Runs while at least one thread is inside it, as a context."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside, self._since, self._seconds = 0, 0.0, 0.0

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._since = time.perf_counter()
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._seconds += time.perf_counter() - self._since

    @property
    def seconds(self) -> float:
        """The time so far."""
        with self._lock:
            return self._seconds + (time.perf_counter() - self._since if self._inside else 0.0)


GPU_WORK = Stopwatch()
"""Runs while this process has work queued on a GPU."""
