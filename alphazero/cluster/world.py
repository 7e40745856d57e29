"""The ranks of a job, and the messages between them."""

import hashlib
import json
import os
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from alphazero.cluster.encoding import decode, encode
from alphazero.cluster.environment import FAULT, REFUSED, WRONG_LAUNCHER, Launch
from alphazero.cluster.guard import joining
from alphazero.cluster.messages import KINDS
from alphazero.cluster.transports import LocalTransport, MpiTransport, Transport
from alphazero.cluster.watchdog import SILENCE, TRANSFER, Watchdog
from alphazero.config.sections import ClusterConfig
from alphazero.system.text import release
from gomoku.errors import GomokuError, describe_error

_LAST_WORDS_SECONDS = 0.3
"""A launcher drops the output that it has not yet forwarded when a job aborts."""


class World:
    """Joins the job. Afterwards one thread makes all calls, except that any may `fail`."""

    def __init__(self, launch: Launch) -> None:
        with joining():
            transport: Transport = LocalTransport(launch) if launch.sockets else MpiTransport(launch)
            self._transport, self.rank, self.size = transport, transport.rank, transport.size
            if launch.size not in (None, self.size) or (launch.size is None and launch.rank != self.rank):
                seen = f"the launcher started several ranks, but {transport.name} sees a job of {self.size}"
                refuse(launch.rank, f"{seen}: they belong to different MPIs. {WRONG_LAUNCHER}")
            # Plain JSON, which every version can read.
            greetings = transport.gather(
                json.dumps([socket.gethostname(), transport.first_on_host, code_version()]).encode()
            )
        if not all(greetings):
            refuse(self.rank, "a rank ended before the job had started")
        facts = [json.loads(greeting) for greeting in greetings]
        self.hosts: list[str] = [host for host, _, _ in facts]
        self.firsts: list[int] = [first for _, first, _ in facts]
        """For each rank, the lowest rank on its host. This tells hosts apart, since containers may share a name."""

        for rank, (_, _, version) in enumerate(facts):
            if version[1] != facts[0][2][1]:
                ours, theirs = ("{} (code {})".format(*each) for each in (facts[0][2], version))
                refuse(
                    self.rank, f"{self.name(rank)} runs version {theirs}, rank 0 {ours}; install the same on every host"
                )
        self._failing = threading.Lock()
        self.watchdog = Watchdog(ClusterConfig().timeout_seconds, self.fail)
        threading.excepthook = lambda failure: self.crash(failure.exc_value or failure.exc_type())

    def name(self, rank: int) -> str:
        """Name a rank for its user."""
        return f"rank {rank} on {self.hosts[rank]}"

    def send(self, rank: int, message: object) -> None:
        """Send a message. A large one blocks until the other end receives it."""
        data = bytes([KINDS.index(type(message))]) + encode(message)
        self._transfer(rank, lambda: self._transport.send(rank, data))

    def receive(self) -> tuple[int, Any] | None:
        """Return a waiting message and its sender. This never waits for one, since blocked MPI calls burn a core."""
        if not (waiting := self._transport.poll()) or not (data := self._transfer(waiting.sender, waiting.read)):
            return None
        return waiting.sender, decode(data[1:], KINDS[data[0]])

    def barrier(self) -> Callable[[], bool]:
        """Enter a barrier, and return a test of whether all ranks have."""
        return self._transport.barrier()

    def crash(self, error: BaseException) -> NoReturn:
        """End the job because this rank raised."""
        if isinstance(error, GomokuError | OSError):
            self.fail(f"{self.name(self.rank)}: {describe_error(error)}", FAULT if self.rank else REFUSED)
        with suppress(OSError):
            traceback.print_exception(error)
        self.fail(f"{self.name(self.rank)} raised {type(error).__name__}: {error}")

    def fail(self, message: str, status: int = FAULT) -> NoReturn:
        """End the whole job now."""
        with self._failing:
            with suppress(OSError):
                print("error:", " ".join(message.split()), file=sys.stderr, flush=True)
            time.sleep(_LAST_WORDS_SECONDS)
            self._transport.abort(status)
            os._exit(status)

    def _transfer(self, rank: int, call: Callable[[], Any]) -> Any:
        self.watchdog.expect("transfer", TRANSFER if rank else SILENCE, f"{self.name(rank)} has held up a message")
        result = call()
        self.watchdog.drop("transfer")
        return result


def refuse(rank: int, message: str) -> NoReturn:
    """End a rank for a reason that all ranks know. Rank 0 gives it, and with it the job's exit status."""
    raise GomokuError(message) if rank == 0 else SystemExit(0)


def code_version() -> tuple[str, str]:
    """Return the release and a digest of the source, since two checkouts of one release can differ."""
    digest, home = hashlib.sha256(), Path(__file__).parents[2]
    for package in ("alphazero", "gomoku", "mcts"):
        for path in sorted((home / package).rglob("*.py")):
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return release(), digest.hexdigest()[:8]
