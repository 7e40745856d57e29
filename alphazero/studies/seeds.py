"""What several seeds say of a variant."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev

import numpy as np

from alphazero.arena.rating import Rating


def over_seeds(ratings: Sequence[Rating]) -> Rating:
    """Return the mean of a variant's ratings against the base, one for each seed, with its 95% interval.

    Each comes from runs and games of its own, so their scatter holds the luck of both, and Student's t applies.
    One rating has no scatter, and keeps the interval of its games.
    """
    if len(ratings) == 1:
        return ratings[0]
    elos, root = [rating.elo for rating in ratings], math.sqrt(len(ratings))
    # A few seeds can agree by chance more closely than their games allow.
    of_games = math.hypot(*((rating.high - rating.low) / 2 for rating in ratings)) / len(ratings)
    reach = max(student_t(len(ratings) - 1) * stdev(elos) / root, of_games)
    return Rating(fmean(elos), fmean(elos) - reach, fmean(elos) + reach)


def verdict(rating: Rating, seeds: int) -> str:
    """Return what may be concluded from `over_seeds`."""
    if seeds == 1:
        return "cannot tell"
    if rating.low > 0:
        return "better"
    return "worse" if rating.high < 0 else "tie"


def student_t(freedom: int) -> float:
    """Return the 97.5% point of Student's t, also for the one or two degrees of freedom at which a series fails."""
    # With t = sqrt(freedom) * tan(angle), the density of the angle is a power of its cosine.
    edges = np.linspace(0, math.pi / 2, 4001)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(0.95 * mass[-1], mass, edges[1:]))
