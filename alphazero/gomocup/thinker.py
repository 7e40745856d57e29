"""The engine's handle on the process that holds the player. Only `wait` and `close` ever block."""

import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from threading import Condition, Thread
from typing import IO

from alphazero.gomocup.worker import Question, Setup, Task, TaskReport, receive, send
from alphazero.players.spec import PlayerSpec

# The manager chooses the working directory, so the search path is handed over.
_LAUNCH = "import sys; sys.path[:] = sys.argv[1:]; from alphazero.gomocup.worker import main; main()"
_CLOSING_SECONDS = 0.3


class Thinker:
    """Gives the player one task at a time. Its process starts with the first task, and again after a crash."""

    def __init__(self, spec: PlayerSpec) -> None:
        self.spec = spec
        self.failed = False
        """Whether the last task that ended did so with an error."""
        self.loaded = False
        """Whether the process has loaded a player. From then on, a change of settings takes it little time."""
        self._report = TaskReport(0, done=True)
        self._setup: Setup | None = None
        self._changed = Condition()
        self._writer = ThreadPoolExecutor(1, "tasks")  # The pipe may fill while the player loads.
        self._tasks: IO[bytes] | None = None
        self._process: subprocess.Popen[bytes] | None = None

    def prepare(self, setup: Setup) -> None:
        """Begin loading, unless that has been done. A failure shows at the next question."""
        if setup != self._setup:
            self.start(setup, None)

    def start(self, setup: Setup, question: Question | None) -> None:
        """Drop the present task for a new one."""
        with self._changed:
            self._setup, self._report = setup, TaskReport(self._report.number + 1)
            self._tasks = self._tasks or self._connect()
            self._writer.submit(send, self._tasks, Task(self._report.number, self.spec, setup, question))

    def wait(self, seconds: float | None) -> TaskReport:
        """Return the latest report, once the task is done or the time has passed."""
        with self._changed:
            self._changed.wait_for(lambda: self._report.done, seconds)
            return self._report

    def close(self) -> None:
        """End the player's process."""
        if tasks := self._tasks:
            self._writer.submit(tasks.close)
        self._writer.shutdown(wait=False)
        if self._process:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_CLOSING_SECONDS)
            self._process.kill()
            self._process.wait()

    def _launch(self) -> tuple[IO[bytes], IO[bytes], Callable[[], object]]:
        """Return the pipes for tasks and for reports, and a function that waits for the exit status."""
        # OpenBLAS's threads cost memory and launch time, and are never used.
        environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ}
        command = [sys.executable, "-c", _LAUNCH, *sys.path]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        assert self._process.stdin
        assert self._process.stdout
        return self._process.stdin, self._process.stdout, self._process.wait

    def _connect(self) -> IO[bytes]:
        tasks, reports, status = self._launch()
        Thread(target=self._listen, args=(reports, status), name="reports", daemon=True).start()
        return tasks

    def _listen(self, reports: IO[bytes], status: Callable[[], object]) -> None:
        with reports:
            for report in receive(reports):
                with self._changed:
                    self.loaded = not report.error
                    if report.done:
                        self.failed = bool(report.error)
                    if report.number == self._report.number:
                        self._report = report
                        self._changed.notify()
        error = f"its process ended with status {status()}"
        with self._changed:
            self._tasks = self._setup = None
            self.loaded = False
            self._report = replace(self._report, done=True, error=error)
            self._changed.notify()
