"""What the search asks of a network."""

import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Evaluation = tuple[NDArray[np.float32], NDArray[np.float32]]

Evaluator = Callable[[NDArray[np.uint8]], Evaluation]
"""Planes `[B, C, H, W]` in; logits `[B, H * W]` and values `[B]` in [-1, 1] for the side to move out."""


def constant_evaluator(seconds: float = 0.0) -> Evaluator:
    """Return an evaluator with no opinion. It sleeps for `seconds` a call, as a thread that waits for a GPU does."""

    def evaluate(planes: NDArray[np.uint8]) -> Evaluation:
        if seconds:
            time.sleep(seconds)
        batch, _, height, width = planes.shape
        return np.zeros((batch, height * width), np.float32), np.zeros(batch, np.float32)

    return evaluate
