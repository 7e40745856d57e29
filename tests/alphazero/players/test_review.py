import pytest

from alphazero.players.base import Limit
from alphazero.players.review import analyse_position, analysis_limit, review_game
from alphazero.players.spec import make_player, parse_player
from gomoku.records import parse_games


def test_exact_values_find_exactly_the_losing_move():
    [game] = parse_games("b2b3a1c3a3a2c1", size=3)  # Only a corner answers the centre.
    review = list(review_game(make_player("perfect"), game, Limit()))
    assert [item.value for item in review] == [0, -1, 1, -1, 1, -1, 1]
    assert [item.mistake for item in review] == [False, True, False, False, False, False, False]
    assert review[1].best.move in [(0, 0), (0, 2), (2, 0), (2, 2)]


def test_a_win_by_fours_is_shown_whoever_analyses():
    board = parse_games("h8a1i8a3j8a5")[0].board()
    best = analyse_position(make_player("random"), board, Limit()).best
    assert (best.win_in, best.value) == (3, 1)
    for move in best.pv:
        board.push(move)
    assert board.outcome == "black"


@pytest.mark.parametrize(
    ("player", "outer", "bounds"),
    [
        ("net", None, {"nodes": 400}),
        ("net", Limit(depth=3), {"nodes": 400}),
        ("net", Limit(time=5), {"time": 5}),
        ("net:sims=50,time=9", Limit(time=5, nodes=80), {"time": 5, "nodes": 50}),
        ("alphabeta:depth=4", None, {"depth": 4}),
    ],
)
def test_analysis_is_always_bounded(player, outer, bounds):
    assert analysis_limit(parse_player(player), outer) == Limit(analyse=True, **bounds)
