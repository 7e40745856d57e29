import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from alphazero.gomocup.settings import ManagerInfo
from gomoku import GomokuError
from gomoku.clock import Clock, Pace


@given(st.floats(0.02, 1000), st.floats(0.02, 10_000), st.floats(0, 30), st.integers(1, 242))
def test_a_move_fits_both_limits(turn, left, increment, moves_left):
    budget = Clock(turn=turn, left=left, increment=increment).budget(moves_left)
    assert 0 < budget.search <= budget.answer < min(turn, left)


@pytest.mark.parametrize("turn", [0.3, math.inf])
def test_ten_seconds_last_a_full_board_and_are_used(turn):
    clock = Clock(turn=turn, match=10, left=10)
    assert clock.budget(200).search > 0.2
    for moves_left in range(200, 0, -1):
        clock.charge(clock.budget(moves_left).search + 0.008)
    assert 0 < clock.left < 2
    clock.new_game()
    assert clock.left == 10


def test_special_values():
    settings = ManagerInfo()
    settings.set("timeout_match", "0")
    settings.set("time_left", "2147483647")
    assert settings.clock.budget(100).search == math.inf
    settings.set("timeout_turn", "0")
    assert 0 < settings.clock.budget(100).search < 0.01
    settings.set("timeout_turn", "5000")
    settings.set("time_left", "-20")
    assert 0 < settings.clock.budget(100).answer < 0.01


@pytest.mark.parametrize("turn", [0.1, 0.5, 5, 30])
def test_the_search_gets_most_of_a_moves_allowance(turn):
    budget = Clock(turn=turn).budget(100)
    assert 0.85 * turn < budget.search < budget.answer < turn - 0.008


def stop_time(reports):
    pace = Pace(usual=1)
    return next(tenth / 10 for tenth in range(1, 99) if pace.enough(tenth / 10, *reports(tenth / 10)))


def test_time_goes_where_the_position_needs_it():
    assert stop_time(lambda _: ((0, 0), [98, 2])) == 0.6
    assert stop_time(lambda _: ((0, 0), [0, 0])) == 1
    assert stop_time(lambda _: ((0, 0), [50, 30, 20])) == 1.5
    assert stop_time(lambda seconds: ((0, seconds > 1.3), [50, 30, 20])) == 2.3


def test_time_is_saved_only_where_a_clock_keeps_it():
    assert Clock(turn=1).budget(100).usual == Clock(turn=1, left=1000).budget(100).usual == math.inf
    budget = Clock(turn=30, left=180).budget(100)
    assert 2 * budget.usual < budget.search < 30


@pytest.mark.parametrize(("text", "clock"), [("60", "60+0"), (" 3 + .03", "3+0.03"), ("0.5+2.", "0.5+2")])
def test_reading_a_clock(text, clock):
    assert str(Clock.parse(text)) == clock


@pytest.mark.parametrize("text", ["", "0", "0+1", "-3", "3+", "3+-1", "nan", "inf", "1e400", "5:00", "1+2+3"])
def test_an_unreadable_clock(text):
    with pytest.raises(GomokuError, match="such as 60"):
        Clock.parse(text)
