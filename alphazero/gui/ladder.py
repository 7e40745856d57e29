"""The person's results against the levels, and the level to play next."""

from collections.abc import Sequence

from alphazero.gui.game import GameTree
from alphazero.players.levels import TEN_LEVELS, level_number
from gomoku.rules import Outcome, other


def result_of(game: GameTree, outcome: Outcome) -> tuple[int, float] | None:
    """Return the level and the person's score, if the game was a person's against a level."""
    if len(game.people) != 1 or (level := level_number(game.players[other(game.people[0])])) is None:
        return None
    return level, 0.5 if outcome == "draw" else float(outcome == game.people[0])


def suggested_level(results: Sequence[tuple[int, float]]) -> int | None:
    """Go up after a win, and down after two losses in a row to one level."""
    if not results:
        return None
    level, score = results[-1]
    if score == 1:
        return min(level + 1, len(TEN_LEVELS))
    return max(level - 1, 1) if list(results[-2:]) == [(level, 0)] * 2 else level


def tally(results: Sequence[tuple[int, float]], level: int) -> str:
    """Return `You have won 2 of 5 against it.`, or nothing before the first game."""
    scores = [score for each, score in results if each == level]
    return f"You have won {scores.count(1)} of {len(scores)} against it." if scores else ""
