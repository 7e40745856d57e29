"""Finding, proving and playing puzzles. As a program, this proves every shipped one by the slow rules:

python -m tests.alphazero.analysis.test_puzzles
"""

import random

import pytest

from alphazero.analysis.puzzles import (
    Progress,
    Puzzle,
    best_defence,
    find_puzzles,
    prove,
    read_puzzles,
    shipped_puzzles,
)
from alphazero.cli.main import main
from gomoku import Board, GomokuError, parse_point, read_games
from gomoku.position import Position
from gomoku.records import parse_games
from mcts.solver.search import Solution
from tests.proofs import check

OPEN_THREE_IGNORED = "h8a1i8a3j8o1"


def check_puzzle(puzzle):
    board, proof = puzzle.position.board(), prove(puzzle)
    assert proof.win_in == 2 * puzzle.length - 1
    check(Solution(result="win", pv=proof.main_line(board), proof=proof), board)


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["freestyle", "renju"])
def test_a_sample_of_the_shipped_puzzles_holds_against_every_defence(rule):
    puzzles = shipped_puzzles(rule)
    assert len({puzzle.key for puzzle in puzzles}) == len(puzzles) > 140
    assert {(puzzle.position.rule, puzzle.length) for puzzle in puzzles} == {(rule, n) for n in range(2, 9)}
    for puzzle in random.Random(0).sample([puzzle for puzzle in puzzles if puzzle.length <= 6], 8):
        check_puzzle(puzzle)


def test_a_win_is_one_puzzle_however_long_it_is_kept_and_however_often_it_is_met():
    games = parse_games(f"{OPEN_THREE_IGNORED}k8g8l8") * 2
    assert [(len(each.position.moves), each.title) for each in find_puzzles(games, 1, 2)] == [
        (6, "Black wins in 2 moves")
    ]
    assert [len(each.position.moves) for each in find_puzzles(games, 1, 1)] == [8]


@pytest.mark.parametrize(("move", "wins"), [("g8", True), ("k8", True), ("l8", False), ("c3", False)])
def test_any_winning_move_counts(move, wins):
    board = Board.from_stones(["h8", "i8", "j8"], ["a1", "a3", "o1"])
    defence = best_defence(board, parse_point(move, 15), prove(Puzzle(Position.from_board(board), 2)))
    assert (defence.proof is not None, defence.certain, defence.move[1]) == (wins, True, 7)


def test_a_slower_win_counts_and_meets_its_most_stubborn_defence():
    board = Board.from_stones(["h8", "i8", "j8", "c3", "d3", "e3"], ["b3", "a15", "o15", "o1"], turn="black")
    defence = best_defence(board, parse_point("f3", 15), prove(Puzzle(Position.from_board(board), 2)))
    assert (defence.move, defence.proof.win_in) == (parse_point("g3", 15), 3)


def test_the_difficulty_follows_the_results_and_missed_wins_come_back():
    puzzles = [Puzzle(Position(moves=((length, copy),)), length) for length in range(2, 6) for copy in range(4)]
    progress, lengths = Progress(), []

    def play(solved):
        progress.note_set(puzzle := progress.choose(puzzles, random.Random(0)))
        progress.note_result(puzzle, solved=solved)
        return puzzle

    lengths = [play(solved).length for solved in (True, True, True, True, False, True)]
    assert (lengths, len(progress.seen)) == ([2, 2, 3, 3, 4, 3], 6)
    progress.note_missed(own := Puzzle(Position(moves=((9, 9),)), 3))
    assert [play(solved) == own for solved in (False, True, True, True, True)] == [True, False, True, False, False]


def test_the_command_writes_games_that_end_where_the_win_begins(tmp_path, capsys):
    out = tmp_path / "found.sgf"
    assert main(["puzzles", "h8a1i8a3j9o1j10o3", OPEN_THREE_IGNORED, "--longest", "3", "--out", str(out)]) == 0
    assert capsys.readouterr().out.splitlines()[-1] == "2 puzzles in 2 games: 1 of 2 moves, 1 of 3 moves."
    assert [(puzzle.length, len(puzzle.position.moves)) for puzzle in read_puzzles(out)] == [(2, 6), (3, 8)]
    assert [game.board().turn for game in read_games(out)] == ["black", "black"]
    assert (main(["puzzles", "h8", "--out", str(out)]), "--force" in capsys.readouterr().err) == (1, True)


def test_a_file_of_plain_games_is_refused_with_the_way_on(tmp_path):
    (path := tmp_path / "games.sgf").write_text("(;B[hh])")
    with pytest.raises(GomokuError, match="game 1 is no puzzle; `gomoku-zero puzzles`"):
        read_puzzles(path)


if __name__ == "__main__":
    for rule in ("freestyle", "renju"):
        print(
            f"{len([check_puzzle(puzzle) for puzzle in shipped_puzzles(rule)])} {rule} puzzles are proved.", flush=True
        )
