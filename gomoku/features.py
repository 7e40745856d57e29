"""The network's input: planes of small whole numbers, seen by the side to move.

No plane names a direction, so turning the board turns the planes. Any change here needs a new features version in
models, and the old encoding must stay for the models that were trained on it.

`rule_planes` and `threat_planes` define the planes of one point. `encode` applies them to the whole board, and the line
network to the points that it looks at.

No plane says that a five can be shut. Caro has the rule planes of standard, and caro_overline those of freestyle; only
their threat planes differ. Caro is therefore best learned by a network of its own.
"""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from gomoku import patterns
from gomoku.board import Board
from gomoku.grid import BLACK, EMPTY, Grid, row_start
from gomoku.jit import as_int, inner, kernel
from gomoku.renju import is_legal

Features = Literal["raw", "threats"]

# The raw planes. The last six are the same on every point, and describe the rule.
OWN, OPPONENT, BOARD, OWN_EXACT, OPPONENT_EXACT, OWN_FOULS, OPPONENT_FOULS, SHORTER_ROW = range(8)
RAW_PLANES = 8

# The threat planes of one side, on empty points. The first five count the lines on which a stone there would make each
# pattern. `_PAIR` marks an open two or better on two lines. At most one of the rest marks what it would make in all.
_DEAD, _TWO, _OPEN_TWO, _THREE, _OPEN_THREE, _PAIR, _THREES, _FOUR, _FOUR_THREE, _WIN, _FIVE, _FORBIDDEN = range(12)
THREAT_PLANES = 12

PLANES: dict[Features, int] = {"raw": RAW_PLANES, "threats": RAW_PLANES + 2 * THREAT_PLANES}

# A byte that counts for each plane up to `_PAIR`: by the pattern of one line, and by the patterns of two lines at once.
_LINE = np.zeros(16, np.int64)
_LINE[[patterns.DEAD, patterns.TWO, patterns.OPEN_TWO, patterns.THREE, patterns.OPEN_THREE]] = 256 ** np.arange(_PAIR)
_LINE[patterns.OPEN_TWO : patterns.OVERLINE] += 256**_PAIR
_TWO_LINES = (_LINE[:, None] + _LINE).ravel()
_PLANE_OF_THREAT = np.array([-1, -1, _THREES, _FOUR, _FOUR_THREE, _WIN, _FIVE])
_NO_PATTERN = patterns.ONE * 0x1111
"""The code of a point at which a stone would stand alone on all four lines. Its threat planes are all zero."""


def encode_board(board: Board, features: Features = "threats") -> NDArray[np.uint8]:
    """Return the planes `[C, H, W]` of a board."""
    planes = np.empty((PLANES[features], board.size, board.size), np.uint8)
    encode(board.grid, planes.reshape(-1))
    return planes


@kernel
def encode(grid: Grid, planes: NDArray[np.uint8]) -> None:
    """Fill flattened planes `[C * H * W]`; their length says whether the threat planes are wanted."""
    width, area, rule = grid.width, grid.width * grid.width, rule_planes(grid)
    planes[:] = 0
    for plane in range(BOARD, RAW_PLANES):
        value = rule >> 8 * plane & 255
        if value:
            planes[plane * area : (plane + 1) * area] = value
    for y in range(width):
        stones = grid.cells[row_start(y) : row_start(y) + width]
        for x in range(width):
            if stones[x] != EMPTY:
                planes[(OWN if stones[x] == grid.turn else OPPONENT) * area + y * width + x] = 1
    for viewer in range(2 if len(planes) > RAW_PLANES * area else 0):
        _encode_threats(grid, grid.turn ^ viewer, planes[(RAW_PLANES + viewer * THREAT_PLANES) * area :])


@inner
def rule_planes(grid: Grid) -> int:
    """Return the raw planes of an empty point, as one word with a byte for each plane."""
    word = 1 << 8 * BOARD | 5 - grid.connect << 8 * SHORTER_ROW
    for viewer in range(2):
        side = grid.turn ^ viewer
        word |= as_int(not patterns.OVERLINE_WINS[grid.kinds[side]]) << 8 * (OWN_EXACT + viewer)
        word |= as_int(grid.renju != 0 and side == BLACK) << 8 * (OWN_FOULS + viewer)
    return word


@inner
def threat_planes(grid: Grid, side: Any, cell: Any) -> tuple[int, int]:
    """Return a side's threat planes at an empty cell. `side` and `cell` are unsigned, which spares a test of the sign.

    The first number has a byte for each of the first six planes. The second is the later plane that holds a 1, or -1.
    """
    code = grid.codes[side, cell]
    lines = _TWO_LINES[code & 255] + _TWO_LINES[code >> 8]
    counts = lines & 256**_PAIR - 1 | as_int(lines >> 8 * _PAIR > 1) << 8 * _PAIR
    suspect = grid.renju and side == BLACK and patterns.FOULS[code] != patterns.FAIR
    if suspect and not is_legal(grid, as_int(cell), as_int(BLACK)):
        return counts, _FORBIDDEN
    return counts, _PLANE_OF_THREAT[grid.threats[side, cell]]


@kernel
def _encode_threats(grid: Grid, side: int, planes: NDArray[np.uint8]) -> None:
    width = grid.width
    area = np.uint64(width * width)  # Unsigned indices spare the test for a negative one.
    for y in range(width):
        for x in range(width):
            cell, move = np.uint64(row_start(y) + x), np.uint64(y * width + x)
            if grid.codes[side, cell] == _NO_PATTERN or grid.cells[cell] != EMPTY:
                continue
            counts, marked = threat_planes(grid, np.uint64(side), cell)
            for plane in range(_PAIR + 1):
                planes[np.uint64(plane) * area + move] = counts >> 8 * plane & 255
            if marked >= 0:
                planes[np.uint64(marked) * area + move] = 1
