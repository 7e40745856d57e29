"""The alpha-beta baseline's knowledge: what a position is worth, and which moves to try first.

Both add up the worth of empty points, which depends only on the patterns that a stone there would make.
"""

from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from gomoku.grid import EMPTY, Grid, row_start
from gomoku.jit import kernel
from gomoku.patterns import FAIR, FOULS

MAX_EVALUATION = 20_000

# What a point is worth: to the side to move, to the side that waits, as one's own move, as a move taken away.
MOVING, WAITING, ATTACK, DEFENCE = range(4)

# [purpose, pattern], from DEAD to FIVE. Each line adds its _ALONE, and each pair of lines the product of _CROSSED.
_ALONE = (
    (0, 1, 3, 6, 10, 26, 26, 60, 60, 60),
    (0, 1, 3, 5, 8, 18, 18, 30, 30, 30),
    (0, 2, 6, 14, 16, 44, 30, 200, 200, 200),
    (0, 1, 3, 8, 10, 30, 26, 80, 80, 80),
)
_CROSSED = (
    (0, 0, 1, 2, 3, 7, 8, 8, 8, 8),
    (0, 0, 1, 2, 2, 5, 6, 6, 6, 6),
    (0, 0, 2, 4, 4, 10, 10, 10, 10, 10),
    (0, 0, 1, 3, 3, 9, 10, 10, 10, 10),
)


@cache
def point_values() -> NDArray[np.int16]:
    """Return `[fouls, purpose, code]`: the worth of a point, which is none where `fouls` may forbid it."""
    lines = np.indices((16,) * 4, np.uint8).reshape(4, -1)
    alone, crossed = (np.pad(np.array(rows, np.int16), ((0, 0), (0, 6)))[:, lines] for rows in (_ALONE, _CROSSED))
    values = alone.sum(1) + sum(crossed[:, a] * crossed[:, b] for a, b in combinations(range(4), 2))
    return np.ascontiguousarray([values, values * (FOULS == FAIR)], np.int16)


@kernel
def evaluate(grid: Grid, values: NDArray[np.int16]) -> int:
    """Score a position for the side to move."""
    side, other = grid.turn, grid.turn ^ 1
    moving, waiting = values[grid.renju & other, MOVING], values[grid.renju & side, WAITING]
    score = 0
    for y in range(grid.width):
        for x in range(grid.width):
            cell = np.uint64(row_start(y) + x)
            score += (moving[grid.codes[side, cell]] - waiting[grid.codes[other, cell]]) * int(
                grid.cells[cell] == EMPTY
            )
    return max(-MAX_EVALUATION, min(MAX_EVALUATION, score))


@kernel
def rank_moves(
    grid: Grid, values: NDArray[np.int16], moves: NDArray[np.int16], count: int, top: NDArray[np.int16]
) -> None:
    """Bring the `len(top)` most promising of `moves[:count]` to the front, best first; equals keep their order.

    `top` receives their worth.
    """
    side, other = grid.turn, grid.turn ^ 1
    attack, defence = values[grid.renju & other, ATTACK], values[grid.renju & side, DEFENCE]
    last, cutoff = len(top) - 1, -1
    for index in range(count):
        cell = np.uint16(moves[index])
        worth = attack[grid.codes[side, cell]] + defence[grid.codes[other, cell]]
        if worth <= cutoff:
            continue
        slot = min(index, last)
        moves[index] = moves[slot]
        while slot > 0 and top[slot - 1] < worth:
            moves[slot], top[slot] = moves[slot - 1], top[slot - 1]
            slot -= 1
        moves[slot], top[slot] = cell, worth
        if index >= last:
            cutoff = top[last]
