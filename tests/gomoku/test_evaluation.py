import random

import numpy as np
import pytest

from gomoku import Board
from gomoku.evaluation import ATTACK, DEFENCE, MOVING, WAITING, evaluate, point_values, rank_moves
from gomoku.grid import BLACK, cell_of
from gomoku.rules import RULES
from gomoku.symmetry import turn_point
from gomoku.tactics import legal_moves
from tests import reference


def worth(board, side, purpose, cell):
    return int(point_values()[int(board.rule == "renju" and side == BLACK), purpose, board.grid.codes[side, cell]])


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("stones", [30, 31])
def test_the_evaluation_sums_the_empty_points_under_every_symmetry(rule, stones):
    board = reference.random_board(random.Random(1), 9, rule, stones)
    side = board.grid.turn
    empty = [cell_of(board.grid, move) for move in range(81) if not board.stone(board.point(move))]
    expected = sum(worth(board, side, MOVING, cell) - worth(board, 1 - side, WAITING, cell) for cell in empty)
    for symmetry in range(8):
        turned = Board(9, rule)
        for move in board.moves:
            turned.push(turn_point(move, 9, symmetry))
        assert evaluate(turned.grid, point_values()) == expected


def test_an_open_three_is_good_for_its_owner():
    stones = ["g8", "h8", "i8"], ["a1", "o1", "a15"]
    black, white = (Board.from_stones(*stones, turn=turn).grid for turn in ("black", "white"))
    assert evaluate(black, point_values()) > 0 > evaluate(white, point_values())


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("top", [1, 7, 40])
def test_ranking_is_a_stable_sort_that_loses_no_move(rule, top):
    board = reference.random_board(random.Random(top), 9, rule, 24)
    side, cells = board.grid.turn, np.zeros(81, np.int16)
    count = legal_moves(board.grid, cells)
    expected = sorted(cells[:count], key=lambda c: -worth(board, side, ATTACK, c) - worth(board, 1 - side, DEFENCE, c))
    rank_moves(board.grid, point_values(), cells, count, np.zeros(top, np.int16))
    assert list(cells[:top]) == expected[:top]
    assert sorted(cells[:count]) == sorted(expected)
