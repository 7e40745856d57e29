"""The network's input: planes of small whole numbers, seen by the side to move.

No plane names a direction, so turning the board turns the planes. Any change here needs a new features version in
models, and the
old encoding must stay for the models that were trained on it.
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gomoku import patterns
from gomoku.board import Board
from gomoku.jit import kernel
from gomoku.position import BLACK, EMPTY, Position, pattern_of, row_start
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

_LINE_PLANE = np.full(16, -1)
_LINE_PLANE[[patterns.DEAD, patterns.TWO, patterns.OPEN_TWO, patterns.THREE, patterns.OPEN_THREE]] = range(_PAIR)
_THREAT_PLANE = np.array([-1, -1, _THREES, _FOUR, _FOUR_THREE, _WIN, _FIVE])
_ALL_ONES = patterns.ONE * 0x1111


def encode_board(board: Board, features: Features = "threats") -> NDArray[np.uint8]:
    """Return the planes `[C, H, W]` of a board."""
    planes = np.empty((PLANES[features], board.size, board.size), np.uint8)
    encode(board.position, planes.reshape(-1))
    return planes


@kernel
def encode(pos: Position, planes: NDArray[np.uint8]) -> None:
    """Fill flattened planes `[C * H * W]`; their length says whether the threat planes are wanted."""
    area, side = pos.width * pos.width, pos.turn
    planes[:] = 0
    _fill(planes, area, BOARD, 1)
    _fill(planes, area, SHORTER_ROW, 5 - pos.connect)
    for viewer in range(2):
        _fill(planes, area, OWN_EXACT + viewer, np.int64(pos.kinds[side ^ viewer] == patterns.EXACTLY_FIVE))
        _fill(planes, area, OWN_FOULS + viewer, np.int64(pos.renju and side ^ viewer == BLACK))
    threats = len(planes) > _RAW * area
    for y in range(pos.width):
        for x in range(pos.width):
            cell, move = row_start(y) + x, y * pos.width + x
            if pos.cells[cell] != EMPTY:
                planes[(OWN if pos.cells[cell] == side else OPPONENT) * area + move] = 1
                continue
            for viewer in range(2 if threats else 0):
                colour = side ^ viewer
                code = pos.codes[colour, cell]
                if code == _ALL_ONES:
                    continue
                first = (_RAW + viewer * _PER_SIDE) * area + move
                strong = 0
                for line in range(4):
                    pattern = pattern_of(code, line)
                    strong += patterns.OPEN_TWO <= pattern < patterns.OVERLINE
                    if _LINE_PLANE[pattern] >= 0:
                        planes[first + _LINE_PLANE[pattern] * area] += 1
                if strong > 1:
                    planes[first + _PAIR * area] = 1
                plane = _THREAT_PLANE[pos.threats[colour, cell]]
                if pos.renju and not is_legal(pos, cell, colour):
                    plane = _FORBIDDEN
                if plane >= 0:
                    planes[first + plane * area] = 1


@kernel
def _fill(planes: NDArray[np.uint8], area: int, plane: int, value: int) -> None:
    if value:
        planes[plane * area : (plane + 1) * area] = value
