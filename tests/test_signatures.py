"""What the rules and the search do, pinned. A change that only moves or speeds up code leaves these alone."""

import random
import zlib

import numpy as np
import pytest

from gomoku import Board
from gomoku.records import parse_moves
from mcts.config import SearchConfig
from mcts.search import Search
from tests import reference


def hashed(planes):
    """Answers that depend on the stones alone, and are the same on every machine."""
    rngs = [random.Random(zlib.crc32(each[:2].tobytes())) for each in planes]
    logits = [[rng.randrange(-48, 48) / 16 for _ in range(planes[0, 0].size)] for rng in rngs]
    return np.float32(logits), np.float32([rng.randrange(-32, 32) / 64 for rng in rngs])


def board_of(moves, size=15, rule="freestyle", connect=None):
    board = Board(size, rule, connect)
    for move in parse_moves(moves, size) if moves else []:
        board.push(move)
    return board


def perft(board, depth):
    moves = board.legal_moves()
    if depth == 1:
        return len(moves)
    count = 0
    for move in moves:
        board.push(move)
        count += perft(board, depth - 1)
        board.pop()
    return count


@pytest.mark.parametrize(
    ("rule", "seed", "expected"),
    [("freestyle", 5, 13_980), ("standard", 5, 13_980), ("renju", 5, 11_760), ("renju", 8, 10_300)],
)
def test_perft(rule, seed, expected):
    assert perft(reference.random_board(random.Random(seed), 7, rule, 36), 4) == expected


def test_perft_of_tic_tac_toe():
    assert perft(Board(3), 6) == 54_720


@pytest.mark.parametrize(
    ("moves", "rule", "root", "leaves", "expected"),
    [
        ("h8i9j8i8", "freestyle", "puct", 1, 3612057025),
        ("h8i9j8i8i7k9j9", "renju", "puct", 8, 429571154),
        ("h8h9i8g8i7g9i9i10", "standard", "puct", 1, 3255389400),
        ("h8i9j8i8i7", "renju", "gumbel", 1, 247359389),
    ],
)
def test_the_visits_of_a_search_and_of_the_next(moves, rule, root, leaves, expected):
    assert visits_signature(moves, rule, root, leaves) == expected


def visits_signature(moves, rule, root, leaves):
    board, search, visits = (
        board_of(moves, rule=rule),
        Search(SearchConfig(root=root), 15, leaves=leaves, nodes=4096),
        [],
    )
    for _ in range(2):
        search.start(0, board, 400)
        search.run(hashed)
        result = search.result(0)
        visits += sorted(result.rows[["move", "visits"]].tolist())
        board.push(board.point(result.rows["move"][result.best]))
    return zlib.crc32(repr(visits).encode())
