"""A rank's guard: a parent process that names the rank if it is killed or crashes, which not every launcher does."""

import mmap
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from alphazero.cluster.environment import FAULT, REFUSED, WRONG_LAUNCHER, find_supervisor
from alphazero.system.signals import STOP_SIGNALS, handle_signals

JOINING_SECONDS = 600
"""How long a rank waits for the others to join the job. It leaves room for hosts that load Python from a slow disk."""

_STARTING_MPI, _JOINING = mmap.mmap(-1, 1), mmap.mmap(-1, 1)
"""Flags that parent and child share."""


def guard_rank(rank: int) -> Callable[[], bool]:
    """Go on in a guarded child process, and return whether it has been asked to stop. Call it before MPI starts."""
    asked: list[object] = []
    if hasattr(os, "fork"):
        handle_signals(STOP_SIGNALS, asked.append)
        lifeline, held = os.pipe()
        if child := os.fork():

            def forward(*_: object) -> None:
                with suppress(ProcessLookupError):
                    os.kill(child, signal.SIGUSR1)

            handle_signals(STOP_SIGNALS, forward)
            if asked:
                forward()
            _outlive(child, rank)
        os.close(held)
        _when_closed(lifeline, lambda: _die(rank, "lost its parent process"))
    if rank == 0 and find_supervisor():
        _when_closed(0, lambda: asked.append("input"))
    return lambda: bool(asked)


@contextmanager
def starting_mpi() -> Iterator[None]:
    """Have the guard explain an exit in here. MPI ends a process whose launcher it cannot talk to, without raising."""
    _STARTING_MPI[0] = True
    try:
        yield
    finally:
        _STARTING_MPI[0] = False


@contextmanager
def joining() -> Iterator[None]:
    """End the rank if it stays in here for `JOINING_SECONDS`, and have the guard explain why.

    MPI can hold Python's lock while it waits, so only a signal's default action is sure to end a hang.
    """
    alarm = getattr(signal, "alarm", lambda _: 0)  # Windows has none.
    _JOINING[0] = True
    alarm(JOINING_SECONDS)
    try:
        yield
    finally:
        alarm(0)
        _JOINING[0] = False


def _outlive(child: int, rank: int) -> NoReturn:
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if _JOINING[0] and status == -signal.SIGALRM:
        _die(rank, f"waited {JOINING_SECONDS} s for the other ranks to join; check that the hosts can reach each other")
    if _STARTING_MPI[0] and status != -signal.SIGKILL:
        _die(
            rank,
            f"could not start MPI; the launcher and the library may belong to different MPIs. {WRONG_LAUNCHER}",
            REFUSED,
        )
    if status < 0:
        hint = "; was the host out of memory?" if -status == signal.SIGKILL else ""
        _die(rank, f"died of signal {-status} ({signal.strsignal(-status)}){hint}")
    os._exit(status)


def _die(rank: int, how: str, status: int = FAULT) -> NoReturn:
    with suppress(OSError):
        print(f"error: rank {rank} on {socket.gethostname()} {how}", file=sys.stderr, flush=True)
    os._exit(status)


def _when_closed(descriptor: int, act: Callable[[], object]) -> None:
    def wait() -> None:
        with suppress(OSError):
            while os.read(descriptor, 1024):
                pass
        act()

    threading.Thread(target=wait, name="guard", daemon=True).start()
