import sys
from pathlib import Path

import pytest

from alphazero.gui import commands
from alphazero.gui.status import Status, describe
from alphazero.gui.study import verdict
from alphazero.gui.window.threat_marks import SIGNS, find_threats
from alphazero.players.base import Candidate
from alphazero.system.text import join_words
from gomoku import GomokuError, parse_point
from gomoku.position import Position


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"value": 0.24}, "62%"),
        ({"value": 1.0, "win_in": 1}, "wins in 1"),
        ({"win_in": 5}, "wins in 3"),
        ({"loss_in": 2}, "loses in 1"),
        ({"loss_in": 4}, "loses in 2"),
        ({}, ""),
    ],
)
def test_verdict(fields, words):
    assert verdict(Candidate(move=(0, 0), **fields)) == words


def test_the_graph_is_blacks_and_a_drop_is_the_movers_mistake(rig):
    session = rig.open(size=8, white="human")
    values = [0.2, -0.2, 0.8, -0.8, 0.6]  # For the side to move.
    rig.analyser.value = lambda board: 0.2 if board.moves[1:] == [(0, 0)] else values[len(board.moves)]
    rig.play("a1 h8 b1 h7")
    session.study.live = True
    rig.settle()
    assert session.study.chances(session.game) == pytest.approx([0.6, 0.6, 0.9, 0.9, 0.8])
    assert list(session.study.mistakes(session.game)) == [2]
    commands.next_mistake(session)
    assert describe(session) == Status("h8 was a mistake", "Black answers a8. White's win chance fell from 40% to 10%.")


def test_a_hint_lasts_only_for_its_position(rig):
    session = rig.open(size=8, white="human")
    commands.hint(session)
    rig.settle()
    assert describe(session) == Status("Hint", "a8 looks best.")
    rig.play("a8")
    assert session.study.hint(session.game.position) is None


def test_nothing_is_analysed_unasked_until_the_game_ends(rig):
    session = rig.open(size=8)
    session.study.reviews = True
    rig.play("a1 b1 c1 d1")
    assert not rig.analyser.asked
    rig.play("e1")
    assert session.study.chances(session.game) == [0.5] * 6 + [1.0] * 4  # This analyser knows no block of d1.


def test_endless_analysis_gives_way_to_move_now(rig):
    session = rig.open(size=8, white="human")
    session.study.live = True
    rig.analyser.finish.clear()
    rig.until(lambda: rig.analysis)
    session.move_now()
    session.move_now()
    rig.until(lambda: rig.moves == "a8")


def test_a_failing_analyser_is_reported_once(rig):
    session = rig.open(size=8)
    rig.analyser.error = GomokuError("damaged model")
    session.study.live = True
    rig.play("a1 b1")
    assert (rig.errors, session.study.live) == ("The analyser failed: damaged model", False)


UNBLOCKED_THREE = "h8 i9 i8 i7 j8 g6 k8"
"""White's third move leaves an open three. A block would keep over 30%, well above what a mistake must cost."""


def test_a_move_that_turns_the_game_is_marked_and_stays_so(rig):
    rig.real = ("net",)
    session = rig.open(analyser="net", white="human")
    rig.play(UNBLOCKED_THREE)
    session.study.review_asked = True
    rig.settle()
    marked = session.study.mistakes(session.game)
    assert (marked[6].after, marked[6].better.move in [(6, 7), (10, 7)]) == (0, True)
    session.study.live = True
    for step in (5, 6):
        commands.go_to(session, step)
        rig.until(lambda: (known := rig.analysis) and known.best.value)
        assert session.study.mistakes(session.game) == marked


def test_a_mistake_can_be_retried_against_the_program(rig):
    session = rig.open(size=8)
    rig.analyser.value = lambda board: 0.0 if (7, 7) not in board.moves else 0.8 if board.turn == "white" else -0.8
    rig.play("a1 h1 c1 e1 g1")
    session.study.review_asked = True
    rig.settle()
    commands.next_mistake(session)
    commands.keep_better_line(session)
    assert (rig.moves, session.game.node.comment) == ("a1 a8 b8", "Better: 50% for black, against 10%.")
    commands.switch(session, -1)
    commands.retry(session)
    rig.play("h1")
    assert describe(session).title == "h1 is a mistake too"
    commands.retry(session)
    rig.play("d4")
    assert (rig.moves, describe(session).title) == ("a1 a8 d4 b8", "d4 is good")
    assert len(rig.saved()[0].moves) == 10


def test_analysis_goes_on_to_the_shorter_win(rig):
    rig.real = ("net",)
    session = rig.open(analyser="net", rule="renju")
    game = rig.load("J10K11I9H9H8I8J7I7H6K7I6G6J6J5H5G4")
    session.study.verdicts |= {
        (move.before, move.point): None for move in game.line.moves
    }  # To save the review's time.
    session.study.live = True
    rig.until(lambda: (known := rig.analysis) and 0 < (known.best.win_in or 0) <= 13)
    best = rig.analysis.best
    assert game.position.name(best.move) in ("j9", "l9")  # The same two fours, in either order.
    assert verdict(best) == "wins in 7"


@pytest.mark.skipif(sys.platform == "win32", reason="the mock engine needs fcntl")
@pytest.mark.slow
def test_an_outside_analyser_gives_its_value_depth_and_line(rig, tmp_path):
    mock = Path(__file__).parents[1] / "arena" / "mock_engine.py"
    command = join_words([sys.executable, str(mock), str(tmp_path), "report Depth 9-14 | Eval 200 | Time 1ms | A1 B1"])
    rig.real = ("engine",)
    session = rig.open(analyser=f"engine:cmd={command}", white="human")
    session.study.live = True
    rig.settle()
    analysis = rig.analysis
    assert (verdict(analysis.best), analysis.depth, analysis.best.pv) == ("73%", 9, ((0, 0), (1, 0)))


def test_the_solver_puts_its_proof_in_the_tree_and_answers_any_defence(rig):
    session = rig.open()
    game = rig.load("(;AB[hh][ih][jg][jf]AW[aa][ao][oa][oo]PL[B])")
    commands.solve(session)
    rig.settle()
    assert describe(session) == Status("Black wins in 3 moves", "The shortest win by threes and fours")
    commands.go_to(session, 1)
    assert len(game.node.children) > 1
    rig.play("b2")
    rig.play("c2")
    assert (session.result, game.number) == ("black", 5)
    while game.history.done:
        commands.undo(session)
    assert not game.root.children


def test_the_solver_tells_no_win_from_none_found(rig):
    session = rig.open(white="human")
    rig.play("h8 h9 i9 g7 j9 i8")
    commands.solve(session, fours=True)
    rig.settle()
    assert describe(session) == Status("No such win for black", "It is proven that there is none by fours")
    commands.solve(session, seconds=1e-6)
    rig.settle()
    assert describe(session).title == "No win found"


@pytest.mark.parametrize(
    ("rule", "black", "white", "rows", "signs"),
    [
        ("freestyle", "g8 h8 j8", "c3 d4 e5 f6", {"g8 j8", "c3 f6"}, {"i8": "O4", "f8": "4", "g7": "5", "b2": "5"}),
        ("freestyle", "g8 i8 h7 h9", "", set(), {"h8": "33", "f8": "3"}),
        ("renju", "g8 i8 h7 h9", "", set(), {"h8": None, "f8": "3"}),
        ("renju", "h8 i8 j8", "", {"h8 j8"}, {"g8": "O4", "k8": "O4"}),
        ("freestyle", "e8 f8 g8 h5 h6 h7", "d8 h4", set(), {"h8": "44"}),
        ("renju", "e8 f8 g8 h7 h9", "d8", set(), {"h8": "43"}),
    ],
)
def test_the_overlay(rule, black, white, rows, signs):
    stones = [
        (parse_point(name, 15), side) for side, names in [("black", black), ("white", white)] for name in names.split()
    ]
    threats = find_threats(position := Position(rule=rule, setup=tuple(stones)), every=True)
    assert {f"{position.name(start)} {position.name(end)}" for start, end, _ in threats.rows} == rows
    found = {position.name(point): SIGNS[shape] for point, _, shape in threats.points}
    assert {name: found.get(name) for name in signs} == signs
    real = {position.name(point) for point, _, _ in find_threats(position).points}
    assert real == {name for name, sign in found.items() if sign not in ("3", "4")}
