import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from alphazero.gomocup.clock import Clock
from alphazero.gomocup.settings import ManagerInfo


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
