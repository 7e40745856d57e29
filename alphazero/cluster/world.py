"""The ranks of a job, and the only calls into MPI."""

import hashlib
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

from alphazero.cluster.environment import FAULT, REFUSED, WRONG_LAUNCHER, Launch
from alphazero.cluster.guard import starting_mpi
from alphazero.cluster.watchdog import SILENCE, TRANSFER, Watchdog
from alphazero.config.sections import ClusterConfig
from alphazero.system.text import release
from gomoku.errors import GomokuError, describe_error

_LAST_WORDS_SECONDS = 0.3
"""A launcher drops the output that it has not yet forwarded when a job aborts."""


class World:
    """Joins the job. Afterwards one thread makes all calls, except that any may `fail`."""

    def __init__(self, launch: Launch) -> None:
        self._mpi = _load_mpi(launch)
        self._comm = self._mpi.COMM_WORLD
        self.rank: int = self._comm.rank
        self.size: int = self._comm.size
        if launch.size not in (None, self.size) or (launch.size is None and launch.rank != self.rank):
            seen = f"the launcher started several ranks, but {self._mpi.get_vendor()[0]} sees a job of {self.size}"
            refuse(launch.rank, f"{seen}: they belong to different MPIs. {WRONG_LAUNCHER}")
        node = self._comm.Split_type(self._mpi.COMM_TYPE_SHARED, key=self.rank)
        # Plain types only, which every version can read.
        facts = self._comm.allgather((socket.gethostname(), node.bcast(self.rank), code_version()))
        node.Free()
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
        """Send a message. A large one blocks, and spins, until the other end receives it."""
        self._transfer(rank, lambda: self._comm.send(message, rank))

    def receive(self) -> tuple[int, Any] | None:
        """Return a waiting message and its sender. Never wait: blocked MPI calls burn a core."""
        status = self._mpi.Status()
        # The first probe may only make progress, and report nothing though messages are waiting.
        if not (found := self._comm.improbe(status=status) or self._comm.improbe(status=status)):
            return None
        return status.source, self._transfer(status.source, found.recv)

    def barrier(self) -> Callable[[], bool]:
        """Enter a barrier, and return a test of whether all ranks have."""
        test: Callable[[], bool] = self._comm.Ibarrier().Test
        return test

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
            self._comm.Abort(status)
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


def _load_mpi(launch: Launch) -> Any:
    try:
        with starting_mpi():
            from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise GomokuError(
            f"rank {launch.rank} on {socket.gethostname()} cannot load MPI ({str(error).splitlines()[0]}); run "
            "`pip install mpi4py mpich`, or load your cluster's MPI, or set MPI4PY_LIBMPI to its libmpi"
        ) from None
    return MPI
