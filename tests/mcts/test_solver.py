import random
from functools import cache

import pytest

from alphazero import solve
from gomoku import Board, GomokuError
from gomoku.exact import solve_moves
from gomoku.records import parse_games
from gomoku.rules import RULES
from mcts.solver import search
from mcts.solver.search import ProofSearch
from tests import reference
from tests.proofs import check, puzzles

SHORTER_LATER = "J10K11I9H9H8I8J7I7H6K7I6G6J6J5H5G4"


def finished(board, **options):
    solver = ProofSearch(board, **options)
    solver.advance(10**7)
    return solver.solution()


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.slow
def test_proofs_hold_against_every_legal_defence(rule):
    rng, by_threes = random.Random(7), 0
    for _ in range(200):
        board = reference.random_board(rng, 7, rule, rng.randrange(10, 24))
        solution = finished(board)
        if solution.proof:
            check(solution, board)
            by_threes += solution.win_in > 1 and solution.proof.otherwise.win_in > 1
        if by_threes == 3:
            break
    assert by_threes == 3


@pytest.mark.parametrize("connect", [3, 4])
def test_no_win_is_false_or_too_short_on_4x4(connect):
    rng, results = random.Random(connect), set()
    for _ in range(150):
        board = reference.random_board(rng, 4, "freestyle", rng.randrange(12), connect)
        solution = finished(board)
        results.add(solution.result)
        if solution.proof:
            assert 0 < solve_moves(board)[solution.best] <= solution.win_in
    assert results == {"win", "none"}


@pytest.mark.parametrize("rule", RULES)
def test_crowded_boards_agree_with_an_exhaustive_search(rule):
    rng, wins = random.Random(1), 0
    for _ in range(150):
        board = reference.random_board(rng, 6, rule, 29)
        if len(board.moves) < 28:
            continue

        @cache
        def wins_with(played, board=board, winner=board.turn):
            results = []
            for move in board.legal_moves():
                stone = move, board.turn
                board.push(move)
                results.append(board.outcome == winner if board.outcome else wins_with(played | {stone}))
                board.pop()
                if results[-1] == (board.turn == winner):
                    break
            return results[-1]

        if finished(board).proof:
            wins += 1
            assert wins_with(frozenset())
    assert wins > 10


@pytest.mark.parametrize("rule", RULES)
def test_wins_by_fours_are_all_found_and_are_the_shortest(rule):
    rng, results = random.Random(2), set()
    for _ in range(12):
        board = reference.random_board(rng, 6, rule, 16)
        solution = finished(board, fours=True)
        results.add(solution.result)
        if solution.result == "none":
            assert not reference.wins_by_fours(board, 20)
        else:
            fours = solution.win_in // 2
            assert solution.shortest
            assert reference.wins_by_fours(board, fours)
            assert not (fours and reference.wins_by_fours(board, fours - 1))
    assert results == {"win", "none"}


@pytest.mark.slow
def test_two_threes_win_for_black_but_not_in_renju():
    def solved(rule, **options):
        return finished(Board.from_stones(["d4", "e4", "f5", "f6"], ["a1", "a9", "i1", "i9"], 9, rule), **options)

    assert (solved("freestyle").win_in, solved("freestyle").shortest) == (5, True)
    assert solved("freestyle", fours=True).result == "none"
    assert solve(Board.from_stones(["d4", "e4", "f5", "f6"], [], 9, "renju", turn="black"), nodes=500).win_in != 5


def test_white_wins_by_forcing_a_forbidden_point():
    board = Board.from_stones(["h8", "f6", "f7", "h7", "g2"], ["g6", "g5", "g4"], rule="renju", turn="white")
    solution = solve(board)
    check(solution, board)
    assert (solution.win_in, solution.shortest) == (3, True)


def test_it_goes_on_to_the_shorter_win():
    board = parse_games(SHORTER_LATER, rule="renju")[0].board()
    assert solve(board, None, nodes=30_000).win_in <= 13


def test_an_unfinished_search_never_says_none():
    board = parse_games(SHORTER_LATER, rule="renju")[0].board()
    solution = solve(board, None, nodes=3)
    assert (solution.result, solution.shortest, solution.nodes) == ("unknown", False, 3)


def test_full_memory_is_reported():
    solution = finished(parse_games(SHORTER_LATER, rule="renju")[0].board(), memory=1)
    assert (solution.out_of_memory, solution.shortest) == (True, False)
    assert solution.result != "none"


def test_a_threat_that_took_too_long_to_find_is_looked_for_again(monkeypatch):
    rng = random.Random(3)
    boards = [reference.random_board(rng, 6, "freestyle", 12) for _ in range(30)]
    expected = [(each.result, each.win_in) for each in map(finished, boards)]
    monkeypatch.setattr(search, "_FIRST_EFFORT", 1)
    assert [(each.result, each.win_in) for each in map(finished, boards)] == expected


def test_pauses_do_not_change_the_search():
    board = parse_games(SHORTER_LATER, rule="renju")[0].board()
    whole, pieces = ProofSearch(board), ProofSearch(board)
    whole.advance(7000)
    for _ in range(1000):
        pieces.advance(7)
    assert whole.solution() == pieces.solution()
    assert whole.solution().result == "win"


@pytest.mark.parametrize("options", [{"time": 0}, {"time": float("nan")}, {"nodes": 0}, {"memory": 0}])
def test_refusals(options):
    with pytest.raises(GomokuError, match=next(iter(options))):
        solve(Board(), **options)


@pytest.mark.slow
def test_composed_wins_by_fours(reference_data):
    boards = [board for board, case in puzzles(reference_data / "puzzles.jsonl") if case["kind"] == "fours"]
    solved = [(solve(board, None, fours=True, nodes=2000), board) for board in boards]
    assert sum(solution.result == "win" for solution, _ in solved) >= 37
    for solution, board in solved:
        if solution.proof:
            check(solution, board)
