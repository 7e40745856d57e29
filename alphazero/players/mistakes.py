"""What counts as a mistake, in the terminal and in the window. It needs no Numba."""

from gomoku.rules import Point

COST = 0.2
"""The win chance that a mistake gives away."""


def is_mistake(move: Point, best: Point, lost_chance: float) -> bool:
    """Whether a move cost 20 points of win chance, against `best`.

    If the analyser chose the same move, look at its other candidates: `review.judge_move` does.
    """
    return move != best and lost_chance >= COST
