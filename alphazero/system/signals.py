"""Signals that ask a program to stop in order."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGUSR1")


def handle_signals(names: Sequence[str], handler: Callable[[int], object]) -> Callable[[], None]:
    """Handle those of the named signals that the system has, and return what undoes it. Only the main thread can."""
    if threading.current_thread() is not threading.main_thread():
        return lambda: None
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    before = {number: signal.signal(number, lambda number, _: handler(number)) for number in numbers}

    def restore() -> None:
        for number, old in before.items():
            signal.signal(number, old)

    return restore


@contextmanager
def caught_signals(
    names: Sequence[str] = STOP_SIGNALS,
    interrupts: Callable[[list[int]], bool] = lambda caught: caught.count(signal.SIGINT) > 1,
) -> Iterator[list[int]]:
    """Collect signals in a list, and raise `KeyboardInterrupt` once it `interrupts`: by default at a second Ctrl-C."""
    caught: list[int] = []

    def catch(number: int) -> None:
        caught.append(number)
        if interrupts(caught):
            raise KeyboardInterrupt

    restore = handle_signals(names, catch)
    try:
        yield caught
    finally:
        restore()
