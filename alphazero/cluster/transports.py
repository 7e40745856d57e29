"""How bytes travel between ranks: over MPI, or for `--ranks` over pairs of sockets that have no address."""

import os
import socket
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple, Protocol

from alphazero.cluster.environment import Launch, is_on_one_machine
from alphazero.cluster.guard import starting_mpi
from gomoku.errors import GomokuError

_GREETING_BYTES = 1024

_NO_NETWORK = {
    "UCX_TLS": "self,sm",
    "FI_TCP_IFACE": "lo",
    "FI_SOCKETS_IFACE": "lo",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "^tcp,ofi,uct,openib,usnic",
}
"""Keeps MPICH and Open MPI to shared memory or loopback. By default they listen on every interface."""


class Waiting(NamedTuple):
    """A message that has begun to arrive."""

    sender: int
    read: Callable[[], bytes]
    """Blocks until all of it has. It returns nothing if the sender has ended."""


class Transport(Protocol):
    """The calls that a `World` makes."""

    rank: int
    size: int
    name: str
    first_on_host: int
    """The lowest rank on this rank's host."""

    def gather(self, greeting: bytes) -> list[bytes]:
        """Wait for all ranks, and return a short text from each."""

    def send(self, rank: int, data: bytes) -> None:
        """Send a message. A large one blocks until the other end reads it."""

    def poll(self) -> Waiting | None:
        """Return a message that is waiting, without blocking."""

    def barrier(self) -> Callable[[], bool]:
        """Enter a barrier, and return a test of whether this rank may leave."""

    def abort(self, status: int) -> None:
        """Have the launcher end every rank."""


class MpiTransport:
    """Uses only mpi4py's calls for buffers, since those with lower-case names pickle their arguments."""

    def __init__(self, launch: Launch) -> None:
        self._mpi = _load_mpi(launch)
        self._comm = self._mpi.COMM_WORLD
        self.rank, self.size, self.name = self._comm.rank, self._comm.size, self._mpi.get_vendor()[0]
        host = self._comm.Split_type(self._mpi.COMM_TYPE_SHARED, key=self.rank)
        (self.first_on_host,) = host.group.Translate_ranks([0], self._comm.group)
        host.Free()

    def gather(self, greeting: bytes) -> list[bytes]:
        gathered = bytearray(_GREETING_BYTES * self.size)
        self._comm.Allgather(greeting.ljust(_GREETING_BYTES), gathered)
        return [bytes(gathered[start : start + _GREETING_BYTES]) for start in range(0, len(gathered), _GREETING_BYTES)]

    def send(self, rank: int, data: bytes) -> None:
        self._comm.Send([data, self._mpi.BYTE], rank)

    def poll(self) -> Waiting | None:
        status = self._mpi.Status()
        # The first probe may only make progress, and report nothing though messages are waiting.
        if not (found := self._comm.Improbe(status=status) or self._comm.Improbe(status=status)):
            return None

        def read() -> bytes:
            found.Recv([data := bytearray(status.Get_count(self._mpi.BYTE)), self._mpi.BYTE])
            return bytes(data)

        return Waiting(status.source, read)

    def barrier(self) -> Callable[[], bool]:
        test: Callable[[], bool] = self._comm.Ibarrier().Test
        return test

    def abort(self, status: int) -> None:
        self._comm.Abort(status)


class LocalTransport:
    """Joins each rank to rank 0, which is the only one that it talks to when all share a host.

    MPI's launchers listen on every interface, even for a job on one machine, and Open MPI's cannot be told not to.
    When a rank ends with an error, `--ranks` ends the others, so a closed socket is no error here.
    """

    name, first_on_host = "--ranks", 0

    def __init__(self, launch: Launch) -> None:
        self.rank, self.size = launch.rank, launch.size or 1
        peers = [0] if self.rank else range(1, self.size)
        self._peers = {rank: Connection(each) for rank, each in zip(peers, launch.sockets, strict=True)}

    def gather(self, greeting: bytes) -> list[bytes]:
        if self.rank:
            self.send(0, greeting)
            return self._read(0).split(b"\n")
        greetings = [greeting, *map(self._read, range(1, self.size))]
        for rank in range(1, self.size):
            self.send(rank, b"\n".join(greetings))
        return greetings

    def send(self, rank: int, data: bytes) -> None:
        with suppress(ConnectionError, KeyError):
            self._peers[rank].send_bytes(data)

    def poll(self) -> Waiting | None:
        ready = wait(list(self._peers.values()), 0)
        if (rank := next((rank for rank, peer in self._peers.items() if peer in ready), None)) is None:
            return None
        self._peers[rank] = self._peers.pop(rank)  # It goes to the back of the queue.
        return Waiting(rank, lambda: self._read(rank))

    def barrier(self) -> Callable[[], bool]:
        return lambda: True  # No rank relays weights to another, and rank 0 has had every goodbye.

    def abort(self, status: int) -> None:
        """The rank's exit status is enough."""

    def _read(self, rank: int) -> bytes:
        try:
            return self._peers[rank].recv_bytes()
        except (EOFError, OSError):
            del self._peers[rank]
            return b""


def _load_mpi(launch: Launch) -> Any:
    if is_on_one_machine(launch):
        for name, value in _NO_NETWORK.items():
            os.environ.setdefault(name, value)
    try:
        with starting_mpi():
            from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise GomokuError(
            f"rank {launch.rank} on {socket.gethostname()} cannot load MPI ({str(error).splitlines()[0]}); run "
            "`pip install mpi4py mpich`, or load your cluster's MPI, or set MPI4PY_LIBMPI to its libmpi"
        ) from None
    return MPI
