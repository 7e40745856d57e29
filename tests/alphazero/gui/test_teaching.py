"""The coach, reviews that teach, puzzles, and the results that choose a newcomer's opponent."""

import pytest

from alphazero.gui import commands
from alphazero.gui.choice import Choice
from alphazero.gui.clocks import time_left
from alphazero.gui.status import describe
from alphazero.gui.teaching import lesson_of
from alphazero.players.levels import level_number, level_player
from gomoku import GomokuError, parse_point, read_games


def build_open_three(rig, level):
    """Let white make f5 g5 h5, with black to move."""
    session = rig.open(white=level_player(level))
    session.has_coach = True
    for own, reply in [("a1", "f5"), ("o1", "g5"), ("o15", "h5")]:
        rig.opponent.move = parse_point(reply, 15)
        rig.play(own)
    rig.opponent.move = parse_point("e5", 15)
    return session


def test_a_first_start_says_how_to_win_against_the_lowest_level(rig):
    session = rig.open()
    assert level_number(session.game.players["white"]) == 1
    assert describe(session).detail == "Get five of your stones in a row: across, down or diagonally."


def test_the_coach_stops_a_move_that_loses_at_once_until_it_is_repeated(rig):
    session = build_open_three(rig, 1)
    rig.play("c12")
    lesson = lesson_of(session)
    assert (session.game.number, lesson.title, lesson.rows) == (6, "Careful: c12 loses", (((5, 10), (6, 10), (7, 10)),))
    assert lesson.text.startswith("White has an open three on row 5")
    rig.play("c12")
    assert rig.moves.endswith("c12 e5")


@pytest.mark.parametrize(("level", "coach"), [(5, True), (1, False)])
def test_the_coach_keeps_quiet_at_higher_levels_and_when_turned_off(rig, level, coach):
    build_open_three(rig, level).memory.coach = coach
    rig.play("c12")
    assert rig.moves.endswith("c12 e5")


def test_a_review_shows_the_punishment_and_keeps_the_answer_until_it_is_asked_for(rig):
    rig.real = ("net",)
    session = rig.open(analyser="net")
    game = rig.load("a1f5o1g5o15h5c12e5d5i5")
    game.set_players({"white": "random"})
    session.study.review_asked = True
    rig.settle()
    commands.next_mistake(session, "last")
    lesson = lesson_of(session)
    assert (lesson.title, lesson.better, lesson.line[0] in [(4, 10), (8, 10)]) == ("c12 was a mistake", (), True)
    assert "open three on row 5" in lesson.text
    commands.reveal(session)
    assert "blocks the open three on row 5" in lesson_of(session).text


def test_a_missed_win_comes_back_as_a_puzzle_in_a_later_sitting(rig):
    rig.real = ("net",)
    session = rig.open(analyser="net")
    rig.load("h8a1i8a3j8o1c13k8").set_players({"white": "random"})
    session.study.review_asked = True
    rig.settle()
    commands.go_to(session, 7)
    assert describe(session).detail.startswith("You had a forced win here, in 2 moves.")
    missed = list(session.memory.puzzles.missed)
    session = rig.open()
    assert session.memory.puzzles.missed == missed
    session.memory.puzzles.missed = missed[-1:]
    session.puzzles.set_next()
    rig.settle()
    assert (rig.moves, "You missed this win" in describe(session).detail) == ("h8 a1 i8 a3 j8 o1", True)


@pytest.fixture
def puzzle(rig, tmp_path):
    (path := tmp_path / "puzzles.sgf").write_text("(;SZ[15]GN[Black wins in 2 moves]AB[hh][ih][jh]AW[aa][ao][oo]PL[B])")
    rig.open().puzzles.set_next(path)
    rig.settle()
    return rig.session


@pytest.mark.parametrize("first", ["g8", "k8"])
def test_a_puzzle_is_solved_by_any_winning_move(rig, puzzle, first):
    rig.play(first)
    assert describe(puzzle).detail == "Black now wins in 1 move."
    puzzle.play(puzzle.puzzles.answer.move)
    assert (describe(puzzle).title, puzzle.memory.puzzles.solved, puzzle.memory.puzzles.level) == ("Solved", 1, 2.5)
    assert (rig.open().memory.puzzles.solved, rig.session.game.position.stones()) == (1, {})


def test_a_wrong_move_is_refuted_and_only_the_first_attempt_counts(rig, puzzle):
    rig.play("c3")
    assert (describe(puzzle).title, "blocks the open three" in describe(puzzle).detail) == ("c3 does not win", True)
    with pytest.raises(GomokuError, match="try again"):
        rig.play("g8")
    commands.retry(puzzle)
    rig.play("g8")
    puzzle.play(puzzle.puzzles.answer.move)
    assert (puzzle.puzzles.state, puzzle.memory.puzzles.solved, puzzle.memory.puzzles.tried) == ("solved", 0, 1)


def test_studying_a_puzzle_ends_it(rig, puzzle):
    commands.solve(puzzle)
    rig.settle()
    assert (puzzle.puzzles.active, describe(puzzle).detail) == (False, "The shortest win by threes and fours")


@pytest.mark.parametrize("undo", [commands.undo, commands.take_back])
def test_undoing_a_result_undoes_its_record(rig, undo):
    session = rig.open(white=level_player(3))
    rig.play("h8")
    commands.resign(session)
    rig.settle()
    assert (session.memory.results, len(session.store.kept_games())) == ([(3, 0)], 1)
    undo(session)
    session.store.disk.wait(10)
    assert (session.memory.results, session.store.kept_games()) == ([], [])
    rig.play("i8 j8 k8 l8")
    (path,) = session.store.kept_games()
    assert (session.memory.results, read_games(path)[0].result) == ([(3, 1)], "black")


def test_redoing_a_result_records_it_again(rig):
    session = rig.open(white=level_player(3))
    rig.play("h8")
    commands.resign(session)
    commands.undo(session)
    commands.undo(session, back=False)
    rig.settle()
    assert (session.memory.results, len(session.store.kept_games())) == ([(3, 0)], 1)


def test_the_clock_of_a_game_that_begins_at_launch_waits_for_the_first_move(rig):
    session = rig.open(size=8)
    session.memory.choice = Choice(white="random", clock="60")
    rig.play("a1 b1 c1 d1 e1")
    session = rig.open()
    rig.until(lambda: session.game.start.size == 15 and "white" not in session.pending)
    rig.step()
    assert (session.ticking, session.game.spent) == (False, 0)
    rig.play("h8")
    rig.until(lambda: session.ticking)
    assert time_left(session.game, "black") == 60
