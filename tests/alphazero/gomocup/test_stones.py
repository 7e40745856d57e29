"""The engine's plain rules and its reflex, against the compiled board."""

import json
import random

import pytest

from alphazero.gomocup.reflex import reflex_move
from gomoku import Board, GomokuError
from gomoku.plain_rules import PlainBoard
from gomoku.position import Position


def fouls(size, colours):
    stones = PlainBoard(Position(size=size, rule="renju", setup=tuple(colours.items())))
    return [point for point in stones.empty_points() if not stones.is_legal(point)]


def test_fouls_agree_with_the_board():
    rng, seen = random.Random(0), 0
    for _ in range(300):
        points = rng.sample([(x, y) for x in range(9) for y in range(9)], 26)
        board = Board.from_stones(points[:22], points[22:], 9, "renju", turn="black")
        if not board.outcome:
            assert fouls(9, board.setup) == board.forbidden()
            seen += len(board.forbidden())
    assert seen > 500


@pytest.mark.slow
def test_fouls_agree_with_other_engines(reference_data):
    lines = (reference_data / "renju_forbidden.jsonl").read_text().splitlines()
    for case in map(json.loads, lines[::4]):
        colours = {tuple(point): colour for colour in ("black", "white") for point in case[colour]}
        assert set(fouls(case["size"], colours)) == set(map(tuple, case["forbidden"]))


@pytest.mark.parametrize("rule", ["freestyle", "standard", "renju"])
@pytest.mark.parametrize("size", [5, 11])
def test_the_reflex_plays_legal_games_and_never_loses_to_chance(rule, size):
    rng = random.Random(1)
    for side in ("black", "white"):
        board = Board(size, rule)
        while not board.outcome:
            PlainBoard(Position.from_board(board)).check_unfinished()
            move = reflex_move(Position.from_board(board)) if board.turn == side else rng.choice(board.legal_moves())
            board.push(move)
        assert board.outcome in (side, "draw" if size == 5 else side)
        with pytest.raises(GomokuError, match="the game is over"):
            PlainBoard(Position.from_board(board)).check_unfinished()


@pytest.mark.parametrize(
    ("black", "white", "expected"),
    [
        pytest.param("a1 a2 a3 a4", "c1 c2 c3 c4", ["a5"], id="a five comes before a block"),
        pytest.param("h8 i8 j8", "c1 c2 c3 c4", ["c5"], id="a block comes before an open four"),
        pytest.param("a1 o1 o15", "h8 i8 j8", ["g8", "k8"], id="an open three is blocked"),
    ],
)
def test_the_reflex_sees_threats(black, white, expected):
    board = Board.from_stones(black.split(), white.split(), turn="black")
    move = reflex_move(Position.from_board(board))
    assert move in Board.from_stones(expected).setup


def test_the_reflex_leaves_a_forbidden_block():
    board = Board.from_stones(["h8", "f6", "f7", "h7", "g2"], ["g6", "g5", "g4", "g3", "a1"], rule="renju")
    assert board.forbidden() == [(6, 8)]
    assert board.is_legal(reflex_move(Position.from_board(board)))
