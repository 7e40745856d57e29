"""What our referee and our engine agree on where the Gomocup protocol is silent."""

import math

START_SECONDS_VARIABLE = "GOMOKU_ZERO_START_SECONDS"
"""The environment variable in which a manager says how long it will wait for the answer to `START`."""

UNSEARCHED = "the player was not ready in time, so this move is made without a search"
"""The `MESSAGE` that comes before such a move, so that a referee can count them."""

_LOGIT = 200
"""The evaluation that makes the odds of winning e to 1: Rapfi's default scale."""


def value_of_evaluation(evaluation: int) -> float:
    """Return the value, in [-1, 1], that an engine's evaluation stands for."""
    return math.tanh(evaluation / _LOGIT / 2)
