"""Boards as a network's input."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from gomoku.board import Board
from gomoku.errors import require, unknown
from gomoku.features import PLANES, Features, encode_board


def encode(boards: Iterable[Board], features: Features = "threats") -> NDArray[np.uint8]:
    """Return the planes `[B, C, H, W]` of boards of one size, each seen by its side to move.

    Point `(x, y)` is at `[:, :, y, x]`. Plane 0 holds the stones of the side to move, and plane 1 its opponent's.
    `raw` has 8 planes, of stones and rule; `threats` has 32, with what each side would make on each empty point.
    """
    if features not in PLANES:
        raise unknown("features", features, PLANES)
    return np.stack([encode_board(board, features) for board in boards_of_one_size(boards)])


def boards_of_one_size(boards: Iterable[Board]) -> list[Board]:
    """Return the boards as a list. Refuse anything but one or more boards of the same size."""
    listed = list(boards) if isinstance(boards, Iterable) else []
    require(bool(listed) and all(isinstance(board, Board) for board in listed), "encode takes a list of Boards")
    sizes = sorted({board.size for board in listed})
    require(len(sizes) == 1, f"the boards must have one size, got {sizes}")
    return listed
