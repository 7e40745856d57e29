"""The eight symmetries of a square board, numbered from 0, the identity."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from gomoku.rules import Point

SYMMETRIES = 8


def turn_point(point: Point, size: int, symmetry: int) -> Point:
    """Return where a symmetry takes a point."""
    x, y = point[::-1] if symmetry & 4 else point
    return size - 1 - x if symmetry & 1 else x, size - 1 - y if symmetry & 2 else y


@cache
def move_maps(size: int) -> NDArray[np.int16]:
    """Return `[symmetry, move]`: where each symmetry takes each row-major move."""
    points = [(x, y) for y in range(size) for x in range(size)]
    turned = np.array([[turn_point(point, size, symmetry) for point in points] for symmetry in range(SYMMETRIES)])
    return np.ascontiguousarray(turned[..., 1] * size + turned[..., 0], np.int16)
