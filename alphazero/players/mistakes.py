"""What counts as a mistake, in the terminal and in the window. It needs no Numba."""

from gomoku.rules import Point

_COST = 0.2


def is_mistake(move: Point, best: Point, lost_chance: float) -> bool:
    """Whether a move cost 20 points of win chance. If the analyser chose the same, it erred, not the player."""
    return move != best and lost_chance >= _COST
