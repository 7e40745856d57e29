"""Random numbers inside kernels. Each game has its own stream, so none depends on the order in which games are run."""

import math

import numpy as np
from numpy.typing import NDArray

from gomoku.grid import row_start
from gomoku.jit import as_int, inner, kernel
from mcts.tree import Head

_STEP, _FIRST, _SECOND = map(np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


@inner
def uniform(head: Head) -> float:
    """Return a number strictly between 0 and 1, by SplitMix64."""
    head.random = as_int(np.add(np.uint64(head.random), _STEP))  # Without the compiler, operators warn as they wrap.
    bits = np.uint64(head.random)
    bits = np.multiply(bits ^ bits >> np.uint64(30), _FIRST)
    bits = np.multiply(bits ^ bits >> np.uint64(27), _SECOND)
    return (as_int((bits ^ bits >> np.uint64(31)) >> np.uint64(12)) + 0.5) * 2.0**-52


@inner
def below(head: Head, count: int) -> int:
    """Return a whole number from 0 to `count - 1`."""
    return int(uniform(head) * count)


@kernel
def draw_noise(head: Head, noise: NDArray[np.float32], width: int, alpha: float) -> None:
    """Give each cell a gamma variate of shape `alpha`, for Dirichlet noise. If `alpha` is 0, give it exp(Gumbel)."""
    for y in range(width):
        for cell in range(row_start(y), row_start(y) + width):
            noise[cell] = _gamma(head, alpha) + 1e-20 if alpha else -1 / math.log(uniform(head))


@inner
def _gamma(head: Head, alpha: float) -> float:
    """Draw a gamma variate by Marsaglia and Tsang's method: one of shape `alpha + 1`, times `U ** (1 / alpha)`."""
    shape = alpha + 2 / 3
    while True:
        normal = math.sqrt(-2 * math.log(uniform(head))) * math.cos(2 * math.pi * uniform(head))
        cube = (1 + normal / math.sqrt(9 * shape)) ** 3
        if cube > 0 and math.log(uniform(head)) < normal * normal / 2 + shape * (1 - cube + math.log(cube)):
            return float(shape * cube * uniform(head) ** (1 / alpha))
