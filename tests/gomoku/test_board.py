import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gomoku import Board, GomokuError, IllegalMoveError, parse_point
from gomoku.rules import RULES, parse_size
from tests import reference


def stones(black, white="", rule="renju"):
    return Board.from_stones(black.split(), white.split(), rule=rule, turn="black")


def test_one_rule_does_not_leak_into_another():
    freestyle, standard, renju = (stones("c3 c4 c6 c7 c8", rule=rule) for rule in RULES[:3])
    freestyle.push("c5")
    standard.push("c5")
    assert (freestyle.outcome, len(freestyle.winning_row()), standard.outcome) == ("black", 6, None)
    with pytest.raises(IllegalMoveError, match=r"c5 is forbidden \(overline\)"):
        renju.push("c5")


@pytest.mark.parametrize(("rule", "outcome"), [("freestyle", "white"), ("standard", None), ("renju", "white")])
def test_whites_overline(rule, outcome):
    board = Board.from_stones(white=["c3", "c4", "c6", "c7", "c8"], rule=rule, turn="white")
    board.push("c5")
    assert board.outcome == outcome


@pytest.mark.parametrize(
    ("black", "white", "foul"),
    [
        pytest.param("g8 i8 h7 h9", "", "three-three", id="two open threes"),
        pytest.param("g8 i8 h7 h9", "e8 k8", None, id="one three has no room"),
        pytest.param("f8 i8 h9 h10 g4 g5 g6 g7 f7 e6 d5", "", None, id="a three whose completion makes five"),
        pytest.param("e8 g8 i8 k8", "", "four-four", id="two fours on one line"),
    ],
)
def test_fouls(black, white, foul):
    assert stones(black, white).foul("h8") == foul


@pytest.mark.slow
def test_reference_forbidden_points(reference_data):
    cases = [json.loads(line) for line in (reference_data / "renju_forbidden.jsonl").read_text().splitlines()]
    assert len(cases) == 1000
    for case in cases:
        board = Board.from_stones(case["black"], case["white"], case["size"], "renju")
        assert sorted(board.forbidden()) == sorted(map(tuple, case["forbidden"]))


@given(st.integers(0, 2**32))
def test_forbidden_points_match_the_reference(seed):
    points = random.Random(seed).sample([(x, y) for x in range(9) for y in range(9)], 28)
    board = Board.from_stones(points[:24], points[24:], 9, "renju")
    grid = reference.stones_of(board)
    empty = [(x, y) for y in range(9) for x in range(9) if (x, y) not in grid]
    assert board.forbidden() == [point for point in empty if reference.is_forbidden(grid, point, 9)]


@given(
    st.integers(0, 2**32),
    st.sampled_from([(3, "freestyle", 3), (5, "freestyle", 4), (22, "freestyle", 3), *((7, r, 5) for r in RULES)]),
)
def test_random_games_match_the_reference_and_undo_exactly(seed, game):
    rng, (size, rule, connect) = random.Random(seed), game
    board, grid = Board(*game), {}
    while not board.outcome:
        legal = reference.legal_moves(grid, board.turn, size, rule)
        assert board.legal_moves() == legal
        move, mover = rng.choice(legal), board.turn
        board.push(move)
        assert (board.outcome == mover) == reference.wins(grid, move, mover, rule, connect)
        grid[move] = mover
    assert board.outcome != "draw" or not reference.legal_moves(grid, board.turn, size, rule)
    while board.moves:
        board.pop()
    assert board.grid.tobytes() == Board(*game).grid.tobytes()


def test_a_full_board_is_a_draw():
    board = Board(3)
    for move in ["a1", "b2", "c3", "b1", "b3", "a3", "c1", "c2", "a2"]:
        board.push(move)
    assert (board.outcome, board.legal_moves(), board.winning_row()) == ("draw", [], [])


@pytest.mark.parametrize(("rule", "outcome"), [("renju", "draw"), ("standard", None)])
def test_a_game_is_drawn_when_black_has_only_forbidden_points(rule, outcome):
    colours = {(x, y): ("black", "white")[(x + 2 * y) // 2 % 2] for x in range(6) for y in range(1, 6)}
    last, black = (1, 5), [(x, 0) for x in (0, 1, 3, 4, 5)]
    black += [point for point, colour in colours.items() if colour == "black" and point != last]
    white = [point for point, colour in colours.items() if colour == "white" and point != last]
    board = Board.from_stones(black, white, 6, rule, turn="white")
    board.push(last)
    assert board.outcome == outcome


@pytest.mark.parametrize("point", ["h8", "p1", "a16", "a0", "", "8h", (15, 0), (-1, 0), (1.5, 2), (1, 2, 3), None])
def test_a_refused_move_changes_nothing(point):
    board = Board()
    board.push("h8")
    with pytest.raises(IllegalMoveError):
        board.push(point)
    assert (board.moves, board.turn, board.is_legal(point)) == ([(7, 7)], "white", False)


@pytest.mark.parametrize(
    ("game", "message"),
    [((23,), "3 to 22"), (((8, 6),), "square"), ((15, "renjo"), "did you mean 'renju'"), ((9, "renju", 4), "five")],
)
def test_games_that_do_not_exist(game, message):
    with pytest.raises(GomokuError, match=message):
        Board(*game)


def test_sizes_and_points_as_text():
    assert (parse_size("15x15"), parse_point("I1", 15)) == (15, (8, 14))
    with pytest.raises(GomokuError, match="boards are square"):
        parse_size("8x6")


def test_a_copy_is_independent():
    board = Board()
    copy = board.copy()
    copy.push("h8")
    assert (board.stone("h8"), board.moves, copy.stone("h8")) == (None, [], "black")


def test_set_up_stones_can_hold_a_win():
    board = stones("a1 b2 c3 d4 e5")
    assert (board.outcome, len(board.winning_row())) == ("black", 5)
