"""Checking a whole game against the rules in one compiled call, which is what makes a large database quick to read."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from gomoku.board import _DRAWS, _GOES_ON, _REFUSED, _push
from gomoku.grid import Grid, cell_of, new_grid
from gomoku.jit import as_int, kernel
from gomoku.rules import COLOURS, Outcome, Point, Rule


def play_through(moves: Sequence[Point], size: int, rule: Rule, connect: int) -> tuple[bool, Outcome | None]:
    """Return whether all the moves are legal from the empty board, and if so the outcome that they reach."""
    try:
        coordinates = np.frombuffer(bytes(chain.from_iterable(moves)), np.uint8)
    except ValueError:  # A coordinate that is no byte is off every board.
        return False, None
    effect = _play_through(new_grid(size, rule, connect), coordinates)
    if effect in (_REFUSED, _GOES_ON):
        return effect == _GOES_ON, None
    return True, "draw" if effect == _DRAWS else COLOURS[(len(moves) - 1) % 2]


@kernel
def _play_through(grid: Grid, coordinates: NDArray[np.uint8]) -> int:
    effect = as_int(_GOES_ON)
    for index in range(0, len(coordinates), 2):
        x, y = as_int(coordinates[index]), as_int(coordinates[index + 1])
        if effect != _GOES_ON or x >= grid.width or y >= grid.width:
            return _REFUSED
        effect = _push(grid, cell_of(grid, y * grid.width + x))
    return effect
