"""Deadlines, kept by a thread of their own, since any other may be stuck inside MPI or a device."""

import threading
import time
from collections.abc import Callable, Hashable

# Shares of the timeout. A frozen rank holds up those that talk to it, and they hold up others: the rank nearest to
# the cause must speak first.
TRANSFER, SILENCE, PROGRESS = 0.6, 0.8, 0.95

_TICK_SECONDS = 0.1


class Watchdog:
    """Calls `fail` with the complaint of the first expectation that is not renewed or dropped in time."""

    def __init__(self, timeout: float, fail: Callable[[str], object]) -> None:
        self.timeout, self._fail = timeout, fail
        self._clock = 0.0
        self._expected: dict[Hashable, tuple[float, float, str]] = {}
        self._closed = threading.Event()
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    def expect(self, key: Hashable, share: float, complaint: str) -> None:
        """Set or renew a deadline, a `share` of the timeout from now."""
        self._expected[key] = self._clock, share, complaint

    def drop(self, key: Hashable) -> None:
        """Forget a deadline."""
        self._expected.pop(key, None)

    def close(self) -> None:
        """Stop watching."""
        self._closed.set()

    def _watch(self) -> None:
        before = time.monotonic()
        while not self._closed.wait(_TICK_SECONDS):
            now = time.monotonic()
            # Time in which this process stood still, as in a suspended job, counts against nobody.
            self._clock += min(now - before, 5 * _TICK_SECONDS)
            before = now
            deadlines = [
                (since + share * self.timeout, since, why) for since, share, why in self._expected.copy().values()
            ]
            if deadlines and (first := min(deadlines))[0] < self._clock:
                waited = self._clock - first[1]
                self._fail(f"{first[2]} for {waited:.0f} s; if it is only slow, raise cluster.timeout_seconds")
                return
