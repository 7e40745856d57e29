"""The points that win on the spot, and the moves that stop them."""

import numpy as np

from gomoku.board import Board
from gomoku.grid import EMPTY, point_at
from gomoku.patterns import MAKES_FIVE
from gomoku.rules import COLOURS, Colour, Point, other
from gomoku.tactics import blocks_of


def five_points(board: Board, colour: Colour) -> list[Point]:
    """Return where a stone of `colour` would complete a winning row, in row-major order, whoever is to move."""
    fives = (board.grid.threats[COLOURS.index(colour)] == MAKES_FIVE) & (board.grid.cells == EMPTY)
    return [point_at(cell) for cell in np.flatnonzero(fives).tolist()]


def blocks(board: Board) -> list[Point]:
    """Return the legal moves that leave the opponent no point that makes five; none if it has no such point now.

    There is at most one, except under caro, where a four may also be answered by shutting its row.
    """
    cells = blocks_of(board.grid, COLOURS.index(other(board.turn)))
    return [point_at(cell) for cell in cells if cell and board.is_legal(point_at(cell))]
