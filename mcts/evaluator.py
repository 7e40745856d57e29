"""What the search asks of a network."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Evaluation(NamedTuple):
    """A network's answers, for the side to move."""

    logits: NDArray[np.float32]  # [B, H * W]
    values: NDArray[np.float32]  # [B], in [-1, 1]


Evaluator = Callable[[NDArray[np.uint8]], Evaluation]
"""Takes planes `[B, C, H, W]`."""


class NativeEvaluator(NamedTuple):
    """A network that kernels call themselves, one position at a time, on one thread.

    An evaluator offers one through a method `native(size)`, which returns None if it cannot.
    """

    function: int
    """The address of `float evaluate(void *context, Grid *grid, float *logits)`, in C's convention. It writes all
    `H * W` logits, leaves the grid as it found it, and returns the value, or NaN if the network has diverged."""

    context: int
    owner: object
    """Keeps alive the memory that both point to."""


def constant_evaluator(seconds: float = 0.0) -> Evaluator:
    """Return an evaluator with no opinion. It sleeps for `seconds` a call, as a thread that waits for a GPU does."""

    def evaluate(planes: NDArray[np.uint8]) -> Evaluation:
        if seconds:
            time.sleep(seconds)
        batch, _, height, width = planes.shape
        return Evaluation(np.zeros((batch, height * width), np.float32), np.zeros(batch, np.float32))

    return evaluate
