"""Caro's fast rules, forced moves and solvers, against the slow reference on boards that are rich in shut rows."""

import json
import random
from functools import cache

import numpy as np
import pytest

from alphazero.players.resign import reason_to_resign
from gomoku import Board
from gomoku.fives import blocks, five_points
from gomoku.grid import point_at
from gomoku.plain_rules import PlainBoard
from gomoku.position import Position
from gomoku.rules import COLOURS, RULE_SETS, RULES, rule_named
from gomoku.tactics import forced_moves
from gomoku.vcf import find_vcf
from mcts.solver.search import ProofSearch
from tests import reference
from tests.proofs import check

both_forms = pytest.mark.parametrize("rule", ["caro", "caro_overline"])


def with_top_row(row, rule, turn="black"):
    black, white = ([(x, 0) for x, mark in enumerate(row) if mark == stone] for stone in "XO")
    return Board.from_stones(black, white, 11, rule, turn=turn)


def rich_boards(rule, count, size=8, stones=(14, 34), seed=0):
    """Yield unfinished games in which most stones lie on a line with the last few, so that rows meet and get shut."""
    rng = random.Random(seed)
    for _ in range(count):
        board = Board(size, rule)
        for _ in range(rng.randint(*stones)):
            legal = board.legal_moves()
            mine = board.moves[len(board.moves) % 2 :: 2]
            line = rng.choice(reference.LINES)
            near = [reference.shifted(stone, line, n) for stone in mine[-3:] for n in (-2, -1, 1, 2)]
            board.push(rng.choice(blocks(board) or [point for point in near if point in legal] or legal))
            if board.outcome:
                board.pop()
        yield board


@pytest.mark.parametrize(
    ("row", "caro", "caro_overline"),
    [
        pytest.param("OXXXX.O", [], [], id="a shut five"),
        pytest.param("OXXXX..O", [5], [5], id="a stone further away does not shut"),
        pytest.param("XXXX.O", [4], [4], id="the edge does not shut"),
        pytest.param("OXXX.XXO", [], [4], id="an overline cannot be shut"),
    ],
)
def test_what_wins(row, caro, caro_overline):
    for rule, columns in (("caro", caro), ("caro_overline", caro_overline)):
        assert five_points(with_top_row(row, rule), "black") == [(x, 0) for x in columns]


@both_forms
@pytest.mark.parametrize(
    ("row", "columns"),
    [
        pytest.param("OXXXX", [5, 6], id="on the point or at the end"),
        pytest.param("XXXX", [4], id="a four on the edge"),
        pytest.param("O.XXXX", [6], id="one stone stops both fives"),
        pytest.param("O.XXXX.O", [1, 6], id="either stone stops both fives"),
        pytest.param("..XXXX", [], id="an open four"),
    ],
)
def test_the_answers_to_a_four(rule, row, columns):
    board = with_top_row(row, rule, "white")
    assert sorted(blocks(board)) == [(x, 0) for x in columns]
    assert (reason_to_resign(board) is None) == bool(columns)


@both_forms
def test_a_shut_five_does_not_end_the_game(rule):
    board = with_top_row("OXXXX.O", rule)
    board.push((5, 0))
    assert (board.outcome, board.winning_row(), with_top_row("OXXXXXO", rule).outcome) == (None, [], None)


@both_forms
def test_gomocups_referee_agrees(rule, reference_data):
    cases = [json.loads(line) for line in (reference_data / "caro_wins.jsonl").read_text().splitlines()]
    assert len(cases) == 400
    for case in cases:
        board = Board.from_stones(case["black"], case["white"], case["size"], rule, turn="black")
        plain, expected = PlainBoard(Position.from_board(board)), set(map(tuple, case[rule]))
        assert set(five_points(board, "black")) == expected
        assert {point for point in plain.empty_points() if plain.wins(point, "black")} == expected
        assert set(reference.winning_moves(board, "black")) == expected


@both_forms
def test_fives_and_blocks_match_the_reference_on_random_rows(rule):
    rng, counts = random.Random(0), set()
    for _ in range(300):
        board = with_top_row("".join(rng.choices("X.O", (6, 3, 1.5), k=11)), rule, "white")
        if not board.outcome:
            assert five_points(board, "black") == reference.winning_moves(board, "black")
            assert set(blocks(board)) == set(reference.blocks(board))
            counts.add((len(five_points(board, "black")), len(blocks(board))))
    assert {(1, 1), (1, 2), (2, 0), (2, 1)} <= counts


@both_forms
@pytest.mark.slow
def test_forced_moves_leave_out_only_moves_that_lose(rule):
    seen = set()
    for board in rich_boards(rule, 60):
        for colour in COLOURS:
            assert five_points(board, colour) == reference.winning_moves(board, colour)
        cells = np.zeros(64, np.int16)
        count, plies = forced_moves(board.grid, cells)
        kept = {point_at(cell) for cell in cells[:count].tolist()}
        seen.add(plies if plies else min(count, 2) * 10)
        if plies > 0:
            assert reference.wins_by_fours(board, plies // 2)
        elif count:
            for move in set(board.legal_moves()) - (set() if plies else kept):
                board.push(move)
                assert 0 < len(find_vcf(board) or []) <= (-plies - 1 if plies else 3), board
                board.pop()
    assert {0, 20, 3} <= seen


@both_forms
@pytest.mark.slow
def test_wins_by_fours_are_those_of_the_reference(rule):
    lengths = []
    for board in rich_boards(rule, 40, size=7, stones=(12, 26)):
        plies = len(find_vcf(board) or [])
        lengths.append(plies)
        assert reference.wins_by_fours(board, plies // 2 if plies else 3) == bool(plies), board
        assert plies < 3 or not reference.wins_by_fours(board, plies // 2 - 1), board
    assert min(lengths) == 0
    assert max(lengths) >= 5


@both_forms
@pytest.mark.slow
def test_proofs_hold_against_every_legal_defence(rule):
    lengths = []
    for board in rich_boards(rule, 40, size=9, stones=(14, 36)):
        search = ProofSearch(board)
        search.advance(1000)
        if (solution := search.solution()).proof and solution.win_in <= 9:
            check(solution, board)
            lengths.append(solution.win_in)
    assert max(lengths) >= 7


@both_forms
@pytest.mark.slow
def test_the_solver_claims_no_win_that_an_exhaustive_search_denies(rule):
    """7x7 is the smallest board on which a five can be shut."""
    rng, claims = random.Random(0), 0
    for _ in range(700):
        board = reference.random_board(rng, 7, rule, 41)
        if len(board.moves) < 40:
            continue

        @cache
        def wins(stones, turn, winner=board.turn):
            """Whether `winner` wins with `turn` to move, by the slow rules alone."""
            results = (
                turn == winner
                if reference.wins(dict(stones), move, turn, rule)
                else wins(stones | {(move, turn)}, reference.other(turn))
                for move in reference.legal_moves(dict(stones), turn, 7, rule)
            )
            return len(stones) < 49 and (any if turn == winner else all)(results)

        search = ProofSearch(board)
        search.advance(10**6)
        if (search.solution().win_in or 0) > 1:
            claims += 1
            assert wins(frozenset(reference.stones_of(board).items()), board.turn), board
    assert claims >= 5


@pytest.mark.parametrize("rule", RULES)
def test_a_rule_is_found_by_its_name_its_title_and_its_code(rule):
    assert {rule_named(text) for text in (rule, RULE_SETS[rule].title, str(RULE_SETS[rule].code))} == {rule}


def test_a_text_with_the_words_of_two_rules_or_of_none():
    texts = ("Standard caro", "free renju", "standard renju", "2", "Japanese", "none")
    assert [rule_named(text) for text in texts] == ["caro", "renju", "renju", "renju", None, None]
