import json
import random

import numpy as np
import pytest

from gomoku import Board, minimax
from gomoku.alphabeta import VCF_NODES, WIN
from gomoku.evaluation import evaluate, point_values
from gomoku.exact import solve_moves
from gomoku.grid import move_of
from gomoku.minimax import Minimax
from gomoku.patterns import MAKES_FIVE
from gomoku.rules import RULES
from gomoku.tactics import forced_moves
from gomoku.vcf import SOLVER, solve
from tests import reference


def searched(board, depth, memory=1 << 16, step=10**9, **options):
    search = Minimax(board, depth, memory, **options)
    while not search.finished:
        search.advance(step)
    return search


def slow_score(board, depth, ply, solver):
    """Plain minimax: no window, no table, no ordering."""
    if board.outcome:
        return 0
    grid, cells = board.grid, np.zeros(board.size**2, np.int16)
    count, plies = forced_moves(grid, cells)
    plies = plies or (solve(grid, solver, VCF_NODES, False) if ply else 0)
    if plies:
        return WIN - ply - plies if plies > 0 else ply - plies - WIN
    if depth <= 0 and not grid.counts[1 - grid.turn, MAKES_FIVE]:
        return evaluate(grid, point_values())
    scores = []
    for move in [board.point(move_of(grid, int(cell))) for cell in cells[:count]] or board.legal_moves():
        board.push(move)
        scores.append(-slow_score(board, depth - 1, ply + 1, solver))
        board.pop()
    return max(scores)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("size", "stones", "depth"), [(7, 12, 2), (6, 20, 3), (5, 16, 4)])
@pytest.mark.slow
def test_at_full_width_the_score_is_that_of_plain_minimax(monkeypatch, rule, size, stones, depth):
    monkeypatch.setattr(minimax, "WIDTHS", (size**2,))
    monkeypatch.setattr(minimax, "ROOT_WIDTH", size**2)
    rng, solver, compared = random.Random(depth), np.zeros(1, SOLVER)[0], 0
    while compared < 3:
        board = reference.random_board(rng, size, rule, stones)
        best = searched(board, depth).lines[0]
        expected = slow_score(board, depth, 0, solver)
        if best.plies:  # Deepening stops at the first proof, which need not be the shortest.
            assert expected * best.plies > 0
        else:
            assert best.score == expected
            assert searched(board, depth, memory=64).lines[0].score == expected
            assert searched(board, depth, lines=3).lines[0].score == expected
            compared += 1


@pytest.mark.parametrize("connect", [3, 4])
@pytest.mark.slow
def test_proofs_hold_however_narrow_the_search(monkeypatch, connect):
    monkeypatch.setattr(minimax, "WIDTHS", (1,))
    monkeypatch.setattr(minimax, "ROOT_WIDTH", 1)
    rng, proofs = random.Random(connect), 0
    for _ in range(120):
        board = reference.random_board(rng, 4, "freestyle", rng.randrange(1, 3 if connect == 3 else 11), connect)
        best, exact = searched(board, 8).lines[0], solve_moves(board)
        if best.plies > 0:
            assert 0 < exact[best.moves[0]] <= best.plies
        if best.plies < 0:
            assert all(best.plies <= plies < 0 for plies in exact.values())
        proofs += best.plies != 0
    assert proofs > 10


@pytest.mark.parametrize("depth", [1, 2, 5, 8])
def test_depth_counts_every_ply_of_a_legal_main_line(depth):
    board = Board.from_stones(["h8"], ["h9"], rule="renju")
    line = searched(board, depth).lines[0]
    assert len(line.moves) >= depth
    for move in line.moves:
        board.push(move)


def test_pauses_do_not_change_the_result():
    board = Board.from_stones(["h8", "i9"], ["h9"])
    whole, paused = searched(board, 5), searched(board, 5, step=7)
    assert (paused.lines, paused.nodes) == (whole.lines, whole.nodes)


def test_a_win_by_threes_is_found_and_kept_to():
    board = Board.from_stones(["f8", "g8", "h9", "h10"], ["a1", "o1", "a15", "o15"])
    plies = searched(board, 4).lines[0].plies
    assert plies > 0
    for _ in range(plies):
        board.push(searched(board, 4).lines[0].moves[0])
        if board.outcome:
            break
    assert board.outcome == "black"


@pytest.mark.slow
def test_known_wins_within_the_depth_are_proved_and_none_is_called_lost(reference_data):
    for row in map(json.loads, (reference_data / "tactics.jsonl").read_text().splitlines()):
        board = Board(row["size"], row["rule"])
        for move in row["moves"]:
            board.push(tuple(move))
        best = searched(board, 7, memory=1 << 20).lines[0]
        assert best.plies > 0 if row["win_in_plies"] <= 7 else best.plies >= 0
        if best.plies and row["complete"]:
            assert list(best.moves[0]) in row["winning"]
