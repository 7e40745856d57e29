"""Combining the ratings that an ablation's variant earns with several seeds."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev

from alphazero.arena.rating import Rating, student_t

_TIE_ELO = 50
"""Two variants tie only if the interval rules out a larger difference than this."""


def over_seeds(ratings: Sequence[Rating]) -> Rating:
    """Return the mean of a variant's ratings against the base, one for each seed, with its 95% interval.

    Each seed has its own runs and games, so the scatter of the ratings includes the randomness of both, and Student's t
    applies. A single rating has no scatter, and keeps the interval of its games.
    """
    if len(ratings) == 1:
        return ratings[0]
    elos, seeds = [rating.elo for rating in ratings], len(ratings)
    margin_of_seeds = student_t(seeds - 1) * stdev(elos) / math.sqrt(seeds)
    # A few seeds can agree by chance more closely than their games allow.
    margin_of_games = math.hypot(*((rating.high - rating.low) / 2 for rating in ratings)) / seeds
    mean, margin = fmean(elos), max(margin_of_seeds, margin_of_games)
    return Rating(mean, mean - margin, mean + margin)


def verdict(rating: Rating, seeds: int) -> str:
    """Say how a variant compares with the base, given its rating from `over_seeds`."""
    if seeds == 1:
        return "cannot tell"
    if rating.low > 0 or rating.high < 0:
        return "better" if rating.low > 0 else "worse"
    return "tie" if max(-rating.low, rating.high) <= _TIE_ELO else "cannot tell"
