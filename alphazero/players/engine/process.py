"""An engine's process as lines in and lines out. Nothing that the engine does can block its caller."""

import os
import re
import signal
import subprocess
import sys
import time
import weakref
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import mkstemp
from threading import Thread
from typing import IO

from alphazero.players.engine.command import Command
from alphazero.system.text import printable
from gomoku.errors import GomokuError

# What an engine may print between two requests. A talkative one prints a few hundred lines a move.
MAX_BYTES = 8 * 2**20
MAX_LINES = 100_000

_FLOODED = "flooded its output"
_POLL_SECONDS = 0.05
_LINE_BYTES = 2000  # The rest of a longer line may be dropped.


class EngineError(GomokuError):
    """An engine crashed, hung, flooded its output or moved illegally. In a match it forfeits the game."""


class EngineProcess:
    """A running engine. `close` may be called from any thread."""

    def __init__(self, command: Command, variables: Mapping[str, str], log: Path | None = None) -> None:
        """`variables` are added to its environment.

        With `log`, a new file whose path begins so gets all that is said, by either side.
        """
        pipe = subprocess.PIPE
        self._log = _Log(log)
        try:
            # A session of its own keeps Ctrl-C from it, and lets `close` reach the processes that it starts.
            self._process = subprocess.Popen(
                command.words,
                cwd=command.folder,
                env={**os.environ, **variables},
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                start_new_session=True,
            )
        except OSError as error:
            raise GomokuError(f"cannot run the engine {command.words[0]!r}: {error.strerror}") from None
        self._input: SimpleQueue[bytes | None] = SimpleQueue()
        self._output = _Stream(self._process.stdout, SimpleQueue(), self._log)
        self._errors = _Stream(self._process.stderr, None, self._log)
        self._lines: deque[bytes] = deque()
        self._partial = b""
        self._lines_read = 0
        Thread(target=_feed, args=(self._process.stdin, self._input), daemon=True).start()
        self._kill = weakref.finalize(self, _kill, self._process, self._input)

    def send(self, *lines: str) -> None:
        """Send a request, which renews the allowance of output."""
        self._lines_read = self._output.size = self._errors.size = 0
        self._log.write("".join(f"> {line}\n" for line in lines).encode())
        self._input.put("".join(f"{line}\n" for line in lines).encode())

    def read(self, deadline: float) -> str | None:
        """Return the next line that is not blank, or None at `deadline` on the monotonic clock."""
        assert self._output.chunks is not None
        while not self._lines:
            if self._output.flooded or self._errors.flooded or self._lines_read > MAX_LINES:
                raise EngineError(_FLOODED)
            try:
                chunk = self._output.chunks.get(timeout=min(max(deadline - time.monotonic(), 0), _POLL_SECONDS))
            except Empty:
                if self._process.poll() is not None:  # A child of its own may still hold the pipe open.
                    self._kill()
                    self._output.thread.join(1)
                    if self._output.chunks.empty():
                        raise self._crash() from None
                elif time.monotonic() >= deadline:
                    return None
                continue
            *lines, self._partial = re.split(rb"[\r\n]+", self._partial[:_LINE_BYTES] + chunk)
            self._lines_read += len(lines)
            self._lines.extend(filter(bytes.strip, lines))
        return self._lines.popleft().decode("utf-8-sig", errors="replace").strip()

    def close(self, patience: float = 0) -> None:
        """End the engine and all that it started, after giving it `patience` seconds to leave by itself."""
        self._input.put(None)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(patience)
        self._kill()

    def _crash(self) -> EngineError:
        self._errors.thread.join(1)
        if self._output.flooded or self._errors.flooded:  # It died of the pipe that was closed on it.
            return EngineError(_FLOODED)
        status = self._process.returncode
        cause = f"crashed (signal {-status})" if status < 0 else f"crashed (exit status {status})"
        last_words = self._errors.tail.decode(errors="replace").strip().splitlines()
        return EngineError(f"{cause}: {excerpt(last_words[-1])}" if last_words else cause)


def excerpt(line: str) -> str:
    """Make an engine's words fit to show: short, and without control characters."""
    return printable(line[:200]).strip()


class _Log:
    """A file that several threads append to. A log that cannot be written does not cost a game."""

    def __init__(self, start: Path | None) -> None:
        self._path = None
        if start is not None:
            descriptor, self._path = mkstemp(".log", start.name + time.strftime("-%Y%m%d-%H%M%S-"), start.parent)
            os.close(descriptor)

    def write(self, data: bytes) -> None:
        if self._path:
            with suppress(OSError), open(self._path, "ab") as file:
                file.write(data)


class _Stream:
    """Drains a pipe in a thread, up to the allowance."""

    def __init__(self, pipe: IO[bytes] | None, chunks: SimpleQueue[bytes] | None, log: _Log) -> None:
        self._log = log
        self.chunks = chunks
        self.size = 0
        self.flooded = False
        self.tail = b""
        self.thread = Thread(target=self._drain, args=(pipe,), daemon=True)
        self.thread.start()

    def _drain(self, pipe: IO[bytes]) -> None:
        with pipe:
            while chunk := os.read(pipe.fileno(), 2**16):
                self.size += len(chunk)
                self.tail = (self.tail + chunk)[-_LINE_BYTES:]
                if self.size > MAX_BYTES:
                    self.flooded = True
                    return
                self._log.write(chunk)
                if self.chunks is not None:
                    self.chunks.put(chunk)


def _feed(pipe: IO[bytes], messages: SimpleQueue[bytes | None]) -> None:
    with suppress(OSError), pipe:  # The reading side reports a dead engine.
        for message in iter(messages.get, None):
            pipe.write(message)
            pipe.flush()


def _kill(process: subprocess.Popen[bytes], messages: SimpleQueue[bytes | None]) -> None:
    messages.put(None)
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
