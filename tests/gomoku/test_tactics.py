import random

import numpy as np
import pytest

from gomoku import Board
from gomoku.features import encode_board
from gomoku.grid import move_of
from gomoku.rules import RULES
from gomoku.symmetry import move_maps, turn_point
from gomoku.tactics import forced_moves, near_moves
from gomoku.vcf import find_vcf
from tests import reference


def boards(rule, count, size=7, connect=None, stones=(10, 26)):
    rng = random.Random(1)
    return [reference.random_board(rng, size, rule, rng.randint(*stones), connect) for _ in range(count)]


def points(board, cells):
    return [board.point(move_of(board.grid, int(cell))) for cell in cells]


@pytest.mark.parametrize(("rule", "connect"), [*((rule, 5) for rule in RULES), ("freestyle", 4)])
def test_a_pruned_move_always_loses(rule, connect):
    seen = set()
    for board in boards(rule, 70, connect=connect, stones=(10, 26) if connect == 5 else (3, 9)):
        cells = np.zeros(49, np.int16)
        count, plies = forced_moves(board.grid, cells)
        kept = points(board, cells[:count])
        seen.add((bool(count), np.sign(plies)))
        assert set(kept) <= set(board.legal_moves())
        if plies > 0:
            assert reference.wins_by_fours(board, plies // 2)
        elif count:
            for move in set(board.legal_moves()) - set(kept if plies == 0 else []):
                board.push(move)
                assert find_vcf(board), board
                board.pop()
    assert {(False, 0), (True, 0), (True, 1)} <= seen


@pytest.mark.parametrize("rule", RULES)
def test_vcf_lines_play_out_against_the_only_defence(rule):
    lengths = []
    for board in boards(rule, 150, size=9, stones=(20, 40)):
        attacker, line = board.turn, find_vcf(board)
        for move in line or []:
            if board.turn != attacker:
                fives = reference.winning_moves(board, attacker)
                assert fives
                assert not reference.winning_moves(board, board.turn)
                assert move in (reference.blocks(board) or fives) or not board.is_legal(fives[0])
            board.push(move)
        assert board.outcome == (attacker if line else None)
        lengths.append(len(line or []))
    assert max(lengths) >= 7


@pytest.mark.parametrize("rule", RULES)
def test_vcf_misses_no_short_win(rule):
    unsolved = [board for board in boards(rule, 25) if not find_vcf(board)]
    assert unsolved
    assert not any(reference.wins_by_fours(board, 3) for board in unsolved)


def test_white_wins_with_a_four_whose_block_is_forbidden():
    black, white = ["g8", "i8", "h7", "h9", "c3"], ["d4", "e5", "f6"]
    assert len(find_vcf(Board.from_stones(black, white, rule="renju", turn="white"))) == 3
    assert find_vcf(Board.from_stones(black, white, rule="standard", turn="white")) is None


def test_near_moves_match_their_definition():
    for board in boards("freestyle", 20, size=22, stones=(1, 12)):
        cells = np.zeros(22 * 22, np.int16)
        count = near_moves(board.grid, 2, False, cells)
        near = {p for p in board.legal_moves() for x, y in board.moves if max(abs(p[0] - x), abs(p[1] - y)) <= 2}
        assert set(points(board, cells[:count])) == near
        assert set(points(board, cells[: near_moves(board.grid, 2, True, cells)])) == set(board.legal_moves()) - near


def test_on_an_empty_board_the_near_moves_surround_the_centre():
    board, cells = Board(15), np.zeros(225, np.int16)
    count = near_moves(board.grid, 1, False, cells)
    assert set(points(board, cells[:count])) == {(x, y) for x in (6, 7, 8) for y in (6, 7, 8)}


@pytest.mark.parametrize("symmetry", range(8))
def test_encoding_then_turning_equals_turning_then_encoding(symmetry):
    for board in boards("renju", 5, size=9):
        turned = Board(9, "renju")
        for move in board.moves:
            turned.push(turn_point(move, 9, symmetry))
        planes = encode_board(turned).reshape(-1, 81)[:, move_maps(9)[symmetry]]
        assert np.array_equal(planes, encode_board(board).reshape(-1, 81))


def test_planes_mark_stones_rule_fives_and_fouls():
    board = Board.from_stones(["g8", "i8", "h7", "h9"], ["a1", "a2", "a3", "a4"], rule="renju")
    planes = encode_board(board)
    assert planes[:8].sum((1, 2)).tolist() == [4, 4, 225, 225, 0, 225, 0, 0]
    assert (np.argwhere(planes[19]).tolist(), np.argwhere(planes[30]).tolist()) == ([[7, 7]], [[10, 0]])
    assert np.array_equal(encode_board(board, "raw"), planes[:8])
