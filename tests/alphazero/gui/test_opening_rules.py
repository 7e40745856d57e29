"""Opening procedures, passes and clocks."""

import pytest

from alphazero.gui import commands
from alphazero.gui.clocks import format_time, time_left
from alphazero.gui.status import describe
from gomoku import GomokuError
from gomoku.procedures import PROCEDURES, Procedure


class Time:
    """Stands in for the session's `time`, so that a test says how long a turn takes."""

    now = 0.0

    def monotonic(self):
        return self.now


@pytest.fixture
def time(monkeypatch):
    monkeypatch.setattr("alphazero.gui.session.time", fake := Time())
    monkeypatch.setattr("alphazero.gui.background.time", fake)
    return fake


def says(session):
    return f"{describe(session).title}: {describe(session).detail}"


def test_swap2_says_whose_decision_it_is_and_the_record_keeps_them(rig):
    session = rig.open(black="human:name=Ann", white="human:name=Bob", opening_rule="swap2")
    rig.play("h8")
    assert says(session) == "Ann decides: Place a white stone"
    rig.play("h9 j9")
    assert says(session) == "Bob decides: Keep white, swap to black or place two more stones"
    with pytest.raises(GomokuError, match="no answer"):
        rig.play("a1")
    rig.play("more g7 g8")
    assert says(session).startswith("Ann decides: Keep black")
    rig.play("swap k10")
    (game,) = rig.saved()
    assert (game.black, game.white, game.tree.properties["ON"]) == ("Bob", "Ann", ["swap2 h8 h9 j9 more g7 g8 swap"])
    assert game.node(5).comment == "Ann swapped, and took white."


def test_soosyrv_has_zones_offers_and_no_passes(rig):
    session = rig.open(white="human", rule="renju", opening_rule="soosyrv8")
    for refused, why, move in [
        ("h9", "centre", "h8"),
        ("h10", "3x3", "h9"),
        ("pass", "Nobody", "h10 keep h7 2 keep g8"),
    ]:
        with pytest.raises(GomokuError, match=why):
            rig.play(refused)
        rig.play(move)
    with pytest.raises(GomokuError, match="same fifth move"):
        rig.play("i8")
    session = rig.crash()
    rig.play("g9")
    assert says(session) == "The second player decides: Pick one of the offered fifth moves"
    rig.play("g9 a1")
    (game,) = rig.saved()
    assert (rig.moves, game.node(4).labels) == ("h8 h9 h10 h7 g9 a1", {(6, 7): "1", (6, 6): "2"})


def test_a_decision_can_be_taken_back(rig):
    session = rig.open(black="human:name=Ann", white="human:name=Bob", opening_rule="swap2")
    rig.play("h8 h9 j9 swap")
    commands.take_back(session)
    assert (says(session)[:11], session.game.name("black")) == ("Bob decides", "Ann")
    commands.go_to(session, 1)
    with pytest.raises(GomokuError, match="under way"):
        rig.play("a1")


@pytest.mark.parametrize("name", PROCEDURES)
def test_programs_play_each_procedure_and_keep_their_seats(rig, name):
    rig.real = ("random", "alphabeta")
    session = rig.open(black="random", white="alphabeta:depth=1", size=9, rule="renju", opening_rule=name)
    rig.settle()
    (game,) = rig.saved()
    procedure = Procedure.parse(name, session.game.start, game.tree.properties["ON"][0].partition(" ")[2])
    assert (procedure.finished, game.result is not None, rig.errors) == (True, True, "")
    assert list(procedure.position.moves) == game.moves[: len(procedure.position.moves)]
    assert (game.white if procedure.swapped else game.black) == "random"


def test_two_passes_draw_in_renju_only(rig):
    session = rig.open(rule="renju", white="human")
    rig.play("h8 pass h9 pass pass")
    assert (says(session), rig.saved()[0].result) == ("Draw: Two passes", "draw")
    rig.open(white="human")
    with pytest.raises(GomokuError, match="Only renju"):
        rig.play("pass")


def test_a_program_answers_a_pass(rig):
    session = rig.open(rule="renju")
    rig.play("pass h8")
    assert session.game.position.stones() == {(0, 0): "white", (7, 7): "black", (1, 0): "white"}


def test_clocks_follow_the_players_through_a_swap(rig, time):
    session = rig.open(white="human", opening_rule="swap2", clock="black=100+5 white=50")
    rig.settle()
    for move in ["h8", "h9", "j9", "swap", "a1"]:
        time.now += 10
        rig.play(move)
    # The opener has had two turns, the first of three stones, and is white now.
    assert [time_left(session.game, colour) for colour in ("black", "white")] == [40, 100 - 30 + 5 - 10 + 5]
    assert rig.saved()[0].node(4).properties["WL"] == ["70.00"]


def test_a_pause_stops_the_clock_and_an_overrun_loses(rig, time):
    session = rig.open(clock="60")
    rig.settle()
    rig.play("h8")
    commands.toggle_pause(session)
    time.now += 1000
    commands.toggle_pause(session)
    rig.settle()
    time.now += 59
    rig.play("h9")
    time.now += 2
    with pytest.raises(GomokuError, match="over"):
        rig.play("h10")
    assert (says(session), rig.saved()[0].reason) == ("random wins: Black ran out of time", "time")


def test_a_program_is_told_its_time_and_loses_if_it_overruns(rig, time):
    session = rig.open(clock="60")
    rig.settle()
    rig.opponent.finish.clear()
    rig.opponent.answer.clear()
    session.play((7, 7))
    rig.until(lambda: rig.opponent.asked and session.ticking)
    assert 0 < rig.opponent.limit.time < 20
    time.now += 61
    rig.settle()
    assert says(session) == "You win: White ran out of time"


def test_a_game_on_the_clock_comes_back_paused_with_its_time(rig, time):
    rig.open(clock="60+1")
    rig.until(lambda: rig.session.ticking)
    time.now += 11
    rig.play("h8")
    time.now += 5
    rig.settle()
    session = rig.open()
    assert (session.paused, time_left(session.game, "black"), session.game.spent) == (True, 50, 5)


@pytest.mark.parametrize(("seconds", "text"), [(-1, "0:00.0"), (9.5, "0:09.5"), (299.9, "4:59"), (3900, "1:05:00")])
def test_format_time(seconds, text):
    assert format_time(seconds) == text
