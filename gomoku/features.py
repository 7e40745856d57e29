"""The network's input: planes of small whole numbers, seen by the side to move.

No plane names a direction, so turning the board turns the planes. Any change here needs a new features version in
models, and the old encoding must stay for the models that were trained on it.
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gomoku import patterns
from gomoku.board import Board
from gomoku.grid import BLACK, EMPTY, Grid, row_start
from gomoku.jit import as_int, kernel
from gomoku.renju import is_legal

Features = Literal["raw", "threats"]

# The raw planes. The last six are the same on every point, and tell the rule.
OWN, OPPONENT, BOARD, OWN_EXACT, OPPONENT_EXACT, OWN_FOULS, OPPONENT_FOULS, SHORTER_ROW = range(8)
_RAW = 8

# The threat planes of one side, for empty points: on how many lines a stone would make each pattern, up to
# `OPEN_THREE`; then what it would make in all.
_DEAD, _TWO, _OPEN_TWO, _THREE, _OPEN_THREE, _PAIR, _THREES, _FOUR, _FOUR_THREE, _WIN, _FIVE, _FORBIDDEN = range(12)
_PER_SIDE = 12

PLANES: dict[Features, int] = {"raw": _RAW, "threats": _RAW + 2 * _PER_SIDE}

# Counters of four bits, one for each plane up to `_PAIR`, for one line's pattern and for two lines' at once.
_LINE = np.zeros(16, np.int64)
_LINE[[patterns.DEAD, patterns.TWO, patterns.OPEN_TWO, patterns.THREE, patterns.OPEN_THREE]] = 16 ** np.arange(_PAIR)
_LINE[patterns.OPEN_TWO : patterns.OVERLINE] += 16**_PAIR
_TWO_LINES = (_LINE[:, None] + _LINE).ravel()
_THREAT_PLANE = np.array([-1, -1, _THREES, _FOUR, _FOUR_THREE, _WIN, _FIVE])
_ALL_ONES = patterns.ONE * 0x1111


def encode_board(board: Board, features: Features = "threats") -> NDArray[np.uint8]:
    """Return the planes `[C, H, W]` of a board."""
    planes = np.empty((PLANES[features], board.size, board.size), np.uint8)
    encode(board.grid, planes.reshape(-1))
    return planes


@kernel
def encode(grid: Grid, planes: NDArray[np.uint8]) -> None:
    """Fill flattened planes `[C * H * W]`; their length says whether the threat planes are wanted."""
    area, side = grid.width * grid.width, grid.turn
    planes[:] = 0
    _fill(planes, area, BOARD, 1)
    _fill(planes, area, SHORTER_ROW, 5 - grid.connect)
    for viewer in range(2):
        _fill(planes, area, OWN_EXACT + viewer, as_int(grid.kinds[side ^ viewer] == patterns.EXACTLY_FIVE))
        _fill(planes, area, OWN_FOULS + viewer, as_int(grid.renju and side ^ viewer == BLACK))
    width = grid.width
    for y in range(width):
        stones = grid.cells[row_start(y) : row_start(y) + width]
        for x in range(width):
            if stones[x] != EMPTY:
                planes[(OWN if stones[x] == side else OPPONENT) * area + y * width + x] = 1
    for viewer in range(2 if len(planes) > _RAW * area else 0):
        _encode_threats(grid, side ^ viewer, planes[(_RAW + viewer * _PER_SIDE) * area :])


@kernel
def _encode_threats(grid: Grid, side: int, planes: NDArray[np.uint8]) -> None:
    width, fouls = grid.width, grid.renju and side == BLACK
    area = np.uint64(width * width)  # Unsigned indices spare the test for a negative one.
    for y in range(width):
        for x in range(width):
            cell, move = np.uint64(row_start(y) + x), np.uint64(y * width + x)
            code = grid.codes[side, cell]
            if code == _ALL_ONES or grid.cells[cell] != EMPTY:
                continue
            counts = _TWO_LINES[code & 255] + _TWO_LINES[code >> 8]
            for plane in range(_PAIR):
                planes[np.uint64(plane) * area + move] = counts >> 4 * plane & 15
            planes[np.uint64(_PAIR) * area + move] = counts >> 4 * _PAIR > 1
            marked = _THREAT_PLANE[grid.threats[side, cell]]
            if fouls and not is_legal(grid, as_int(cell), side):
                marked = _FORBIDDEN
            if marked >= 0:
                planes[np.uint64(marked) * area + move] = 1


@kernel
def _fill(planes: NDArray[np.uint8], area: int, plane: int, value: int) -> None:
    if value:
        planes[plane * area : (plane + 1) * area] = value
