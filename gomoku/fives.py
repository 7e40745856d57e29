"""The points that win on the spot."""

import numpy as np

from gomoku.board import Board
from gomoku.grid import EMPTY, point_at
from gomoku.patterns import MAKES_FIVE
from gomoku.rules import COLOURS, Colour, Point


def five_points(board: Board, colour: Colour) -> list[Point]:
    """Return where a stone of `colour` would complete a winning row, in row-major order, whoever is to move."""
    fives = (board.grid.threats[COLOURS.index(colour)] == MAKES_FIVE) & (board.grid.cells == EMPTY)
    return [point_at(cell) for cell in np.flatnonzero(fives).tolist()]
