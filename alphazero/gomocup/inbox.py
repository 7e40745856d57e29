"""The manager's lines, read on a thread so that a search can be stopped."""

import math
import os
import re
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from queue import Queue
from threading import Thread
from time import monotonic

_MAX_LENGTH = 4096
_MAX_WAITING = 10_000
_LINE_END = re.compile(rb"[\r\n]")

# Seconds that a search may go on after each of these has arrived. `END` allows about one second to exit.
_GRACE = {"yxstop": 0.1, "stop": 0.1, "end": 0.4}
_GRACE_AFTER_INPUT = 30.0
"""An endless analysis must not outlive the window that asked for it."""


@dataclass(frozen=True, slots=True)
class InputLine:
    """One line, stripped, and the `monotonic` time at which it came."""

    text: str
    arrived: float


class Inbox:
    """Lines in the order sent. One thread may put them while another gets them."""

    def __init__(self) -> None:
        self._lines: Queue[InputLine | None] = Queue(_MAX_WAITING)
        self._stops: deque[float] = deque()
        self._closed = math.inf

    def listen(self, descriptor: int) -> None:
        """Fill the inbox from a file descriptor, and close it at the end of the input."""
        Thread(target=self._read, args=(descriptor,), name="input", daemon=True).start()

    def put(self, text: str) -> None:
        """Add a line, unless it is blank."""
        if text := text.replace("\ufeff", "").strip():
            if text.lower() in _GRACE:
                self._stops.append(monotonic() + _GRACE[text.lower()])
            self._lines.put(InputLine(text, monotonic()))

    def close(self) -> None:
        """Mark the end of the input."""
        self._closed = monotonic()
        self._lines.put(None)

    def get(self) -> InputLine | None:
        """Wait for the next line; None is the end of the input."""
        line = self._lines.get()
        if line and line.text.lower() in _GRACE:
            self._stops.popleft()
        return line

    def is_empty(self) -> bool:
        """Whether no line is waiting."""
        return self._lines.empty()

    def deadline(self, begun: float) -> float:
        """Return when a search must end because of what has come since; `begun` is infinite until it has begun."""
        return min(self._stops[0] if self._stops else math.inf, max(self._closed, begun) + _GRACE_AFTER_INPUT)

    def _read(self, descriptor: int) -> None:
        rest = b""
        with suppress(OSError):
            while chunk := os.read(descriptor, 1 << 16):
                *lines, rest = (line[:_MAX_LENGTH] for line in _LINE_END.split(rest + chunk))
                for line in lines:
                    self.put(line.decode(errors="replace"))
        self.put(rest.decode(errors="replace"))
        self.close()
