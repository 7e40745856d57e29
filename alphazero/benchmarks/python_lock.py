"""The share of CPU time that holds Python's lock, by sampling.

A timer of CPU time interrupts whichever thread is running, and a handler in machine code asks whether that thread holds
the lock. A handler in Python would have to take it first.
"""

import ctypes
import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numba

_INTERVAL_SECONDS = 0.001


def locked_share(work: Callable[[], object], seconds: float) -> float | None:
    """Repeat `work` for some time. Return None where the method does not work."""
    if sys.platform != "linux":
        return None
    libc = ctypes.CDLL(None)
    # Semaphores are the counters, since a handler may safely post to one.
    free, held = counters = [(ctypes.c_int64 * 8)() for _ in range(2)]
    free_address, held_address = ctypes.addressof(free), ctypes.addressof(held)
    post = ctypes.CFUNCTYPE(None, ctypes.c_size_t)(("sem_post", libc))
    holds_lock = ctypes.CFUNCTYPE(ctypes.c_int)(("PyGILState_Check", ctypes.pythonapi))
    handler = numba.cfunc("void(intc)")(lambda _: post(held_address if holds_lock() else free_address))

    def sample(work: Callable[[], object], seconds: float) -> float:
        for counter in counters:
            libc.sem_init(counter, 0, 0)
        end = time.monotonic() + seconds
        signal.setitimer(signal.ITIMER_PROF, _INTERVAL_SECONDS, _INTERVAL_SECONDS)
        try:
            work()
            while time.monotonic() < end:
                work()
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
        counts = [ctypes.c_int() for _ in counters]
        for counter, count in zip(counters, counts, strict=True):
            libc.sem_getvalue(counter, ctypes.byref(count))
        return counts[1].value / max(1, counts[0].value + counts[1].value)

    libc.signal(signal.SIGPROF, ctypes.c_void_p(handler.address))
    try:
        # Some systems give the signal to a thread that is asleep. There even pure Python would seem to need no lock.
        with ThreadPoolExecutor(1) as pool:
            trusted = sample(lambda: pool.submit(sum, range(2_000_000)).result(), 0.05) > 0.7
        return sample(work, seconds) if trusted else None
    finally:
        libc.signal(signal.SIGPROF, ctypes.c_void_p(signal.SIG_IGN))
