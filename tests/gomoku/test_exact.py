import random
from functools import cache

import pytest

from gomoku import Board
from gomoku.errors import GomokuError
from gomoku.exact import solve_moves
from tests import reference


def slow_solve(board):
    """Plain minimax, with no pruning."""
    points = [board.point(index) for index in range(board.size**2)]

    @cache
    def solve(placed, colour):
        stones, plies = dict(placed), {}
        for point in set(points) - set(stones):
            if reference.wins(stones, point, colour, board.rule, board.connect):
                plies[point] = 1
                continue
            replies = solve(placed | {(point, colour)}, reference.other(colour)).values()
            reply = max(replies, key=lambda n: n and 1 / n, default=0)
            plies[point] = 0 if reply == 0 else -reply - 1 if reply > 0 else -reply + 1
        return plies

    return solve(frozenset(reference.stones_of(board).items()), board.turn)


@pytest.mark.parametrize(("size", "connect", "stones"), [(3, 3, 0), (3, 3, 2), (3, 3, 5), (4, 3, 8), (4, 4, 8)])
@pytest.mark.slow
def test_every_move_has_the_value_that_plain_minimax_gives(size, connect, stones):
    rng = random.Random(stones)
    for _ in range(8 if stones else 1):
        board = reference.random_board(rng, size, "freestyle", stones, connect)
        assert solve_moves(board) == slow_solve(board)


@pytest.mark.parametrize(
    ("size", "rule", "connect", "quickest"),
    [(3, "freestyle", 3, 0), (4, "freestyle", 3, 5), (4, "freestyle", 4, 0), (4, "renju", 5, 0), (3, "standard", 5, 0)],
)
@pytest.mark.slow
def test_the_known_results_of_empty_boards(size, rule, connect, quickest):
    plies = solve_moves(Board(size, rule, connect))
    assert len(plies) == size**2
    assert min(filter(None, plies.values()), default=0) == quickest


def test_a_set_up_position_keeps_its_side_to_move():
    board = Board.from_stones(["b2", "a1"], [], size=3, turn="black")
    assert solve_moves(board) == slow_solve(board)


def test_a_larger_board_is_refused():
    with pytest.raises(GomokuError, match="3x3 and 4x4 boards, not 5x5"):
        solve_moves(Board(5))
