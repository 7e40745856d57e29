import pytest

from alphazero.gui.status import describe
from alphazero.gui.study import verdict
from alphazero.players.base import Candidate
from gomoku import GomokuError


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
    rig.analyser.value = lambda board: values[len(board.moves)]
    rig.play("a1 h8 b1 h7")
    session.study.live = True
    rig.settle()
    assert session.study.chances(session.game) == pytest.approx([0.6, 0.6, 0.9, 0.9, 0.8])
    assert list(session.study.mistakes(session.game)) == [2]
    session.next_mistake()
    assert describe(session).detail == "Mistake: h8 (40% to 10%); better was a8"


def test_the_analysers_own_choice_is_no_mistake(rig):
    session = rig.open(size=8, white="human")
    rig.analyser.value = lambda board: 0.9
    rig.play("a8")
    session.study.live = True
    rig.settle()
    assert session.study.chances(session.game) == pytest.approx([0.95, 0.05])
    assert not session.study.mistakes(session.game)


def test_a_hint_lasts_only_for_its_position(rig):
    session = rig.open(size=8, white="human")
    session.hint()
    rig.settle()
    assert describe(session).detail == "Hint: a8, 50%"
    rig.play("a8")
    assert session.study.hint(session.game.position) is None


def test_nothing_is_analysed_unasked_until_the_game_ends(rig):
    session = rig.open(size=8)
    session.study.reviews = True
    rig.play("a1 b1 c1 d1")
    assert not rig.analyser.asked
    rig.play("e1")
    assert session.study.chances(session.game) == [0.5] * 9 + [1.0]


def test_endless_analysis_gives_way_to_move_now(rig):
    session = rig.open(size=8, white="human")
    session.study.live = True
    rig.analyser.finish.clear()
    rig.until(lambda: session.study.analyses)
    session.move_now()
    session.move_now()
    rig.until(lambda: rig.moves == "a8")


def test_a_failing_analyser_is_reported_once(rig):
    session = rig.open(size=8)
    rig.analyser.error = GomokuError("damaged model")
    session.study.live = True
    rig.play("a1 b1")
    assert (rig.errors, session.study.live) == ("The analyser failed: damaged model", False)
