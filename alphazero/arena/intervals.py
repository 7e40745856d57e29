"""The 95% intervals of a fit, in logits.

Draws make results vary less than the likelihood assumes, and so does an opening that decides both of its games. The
likelihood is therefore used as a quasi-likelihood: it is scaled by the *dispersion*, the ratio of the variance that the
groups of games really show to that of independent wins and losses. An interval holds the values whose profile
likelihood lies within Student's t of the peak.
"""

import math
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from alphazero.arena.likelihood import Floats, Indices, Likelihood, sigmoid

PRIOR_PAIRS = 2
"""A variance is estimated as if this many more pairs had been independent games between equals. Without them a
few pairs that happen to agree, as those of a deterministic player against itself all do, would claim certainty."""

MAX_PROFILED_PLAYERS = 100
"""An exact profile refits all players many times for each of them. Larger tables get an approximation."""

_GAME_VARIANCE = 1 / 4
_WIDEST_MARGIN = 64.0


def margins(fit: Likelihood) -> Floats:
    """Return how far each player's interval, and then the colour's, reaches below and above the best value [N+1, 2]."""
    if fit.players > MAX_PROFILED_PLAYERS:
        return _approximate_margins(fit)
    profile = _Profile(fit)
    parameters = fit.players + bool(fit.games.coloured.any())
    return np.array([profile.margins(each) if each < parameters else (0, 0) for each in range(fit.players + 1)])


def score_bounds(player: Indices, games: Floats, points: Floats) -> Floats:
    """Return the interval of each player's expected score [N, 2], from its games and points in each group."""
    played, scored = (np.bincount(player, each).astype(np.float64) for each in (games, points))
    expected = (scored + 0.5) / (played + 1)  # With one imaginary draw, as in the ratings.
    observed = np.bincount(player, (points - games * expected[player]) ** 2)
    critical = _critical_value(observed, scored * (1 - scored / played), played / 2)
    leads = np.log(expected / (1 - expected))
    reach = _conditional_margins(np.arange(len(played)), leads, played + 1, scored + 0.5, critical)
    low, high = sigmoid(leads[:, None] + reach * [-1, 1]).T
    return np.column_stack([np.minimum(low, scored / played), np.maximum(high, scored / played)])


def _critical_value(observed: ArrayLike, independent: ArrayLike, groups: ArrayLike) -> Floats:
    """Return half the width of an interval, in the standard errors that independent wins and losses would have.

    `observed` is the sum of the groups' squared residuals, and `independent` what such games would make of that sum.
    """
    from scipy.special import stdtrit

    prior = 2 * PRIOR_PAIRS * _GAME_VARIANCE
    dispersion = np.add(observed, prior) / np.add(independent, prior)
    return np.asarray(stdtrit(np.add(groups, 2 * PRIOR_PAIRS), 0.975) * np.sqrt(dispersion))


class _Profile:
    """Exact profile likelihoods, each with the dispersion of the games that bear on its parameter."""

    def __init__(self, fit: Likelihood) -> None:
        self._fit = fit
        self._covariance = covariance = np.linalg.inv(fit.information(fit.variance))
        covariance[fit.constant, fit.constant] = 0
        sides = ((fit.first, 1), (fit.second, -1), (fit.third, 1))
        lead_variance = sum(a * b * covariance[one, other] for one, a in sides for other, b in sides)
        expected = fit.expected[fit.row_of_game]
        self._residuals = fit.games.points - expected
        self._variance = expected * (1 - expected)
        self._leverage = self._variance * np.asarray(lead_variance)[fit.row_of_game]

    def margins(self, parameter: int) -> tuple[float, float]:
        """Return how far a parameter's interval reaches below and above its best value."""
        from scipy.optimize import brentq

        fit, variance = self._fit, self._covariance[parameter, parameter]
        direction = self._covariance[parameter] / variance
        critical = self._critical_value(fit.effect(direction)[fit.row_of_game])

        @cache  # The root finder asks again for the ends of the bracket.
        def excess(shift: float) -> float:
            """How many standard errors a value at `shift` from the best one lies outside the interval."""
            likelihood = fit.maximise(fit.best + shift * direction, parameter)[1] if shift else fit.peak
            return math.sqrt(2 * max(fit.peak - likelihood, 0)) - critical

        def reach(guess: float) -> float:
            inside, outside = 0.0, guess
            while excess(outside) < 0:
                inside, outside = outside, 2 * outside
            return abs(float(brentq(excess, inside, outside, xtol=2e-4)))

        wald_margin = min(critical * math.sqrt(variance), _WIDEST_MARGIN)
        return reach(-wald_margin), reach(wald_margin)

    def _critical_value(self, influence: Floats) -> float:
        """Weigh each game by its `influence` [G] on the parameter, scaled so that the weights count games."""
        group, share = self._fit.games.group, influence**2 * self._variance
        games = share.sum() ** 2 / (share @ share)
        scale = games / (influence @ influence)
        observed = scale * np.sum(np.bincount(group, influence * self._residuals) ** 2)
        # A fit draws the expected scores towards the results, by each game's leverage.
        independent = scale * share @ (1 - self._leverage)
        # A lopsided result says little about its own variance: what the imaginary draw adds to that is no evidence.
        independent = max(independent - (1 - scale * share.sum() / games / _GAME_VARIANCE) / 2, 0)
        groups = share.sum() ** 2 / np.sum(np.bincount(group, share) ** 2)
        return float(_critical_value(observed, independent, groups))


def _approximate_margins(fit: Likelihood) -> Floats:
    """Profile each parameter with all others held, and add the variance that the others bring, as if it were normal.

    One dispersion serves for all, since most players of a large table have too few games to show their own.
    """
    own_variance = 1 / fit.total(fit.variance)
    own_variance[fit.constant] = 0
    rows, expected = fit.row_of_game, fit.expected[fit.row_of_game]
    variance = expected * (1 - expected)
    leverage = variance * (own_variance[fit.first] + own_variance[fit.second])[rows]
    residuals = np.bincount(fit.games.group, fit.games.points - expected)
    critical = _critical_value(residuals @ residuals, variance @ (1 - leverage), len(residuals))

    leads = fit.leads(fit.best)
    own = _conditional_margins(
        np.concatenate([fit.first, fit.second, fit.third]),
        np.concatenate([leads, -leads, leads]),
        np.tile(fit.count, 3),
        np.concatenate([fit.points, fit.count - fit.points, fit.points]),
        np.full(fit.size, critical),
    )
    others = np.maximum(_inverse_diagonal(fit.information(fit.variance, dtype=np.float32)) - own_variance, 0)
    return np.asarray(np.sqrt(own**2 + critical**2 * others[:, None])[: fit.constant])


def _conditional_margins(owner: Indices, leads: Floats, count: Floats, points: Floats, critical: Floats) -> Floats:
    """Return how far each parameter can fall and rise [P, 2] until the likelihood of its own rows is `critical` lower.

    The rows are seen by their `owner`. The loss of likelihood is convex, so Newton's method needs no bracket.
    """
    size, expected, peak = len(critical), sigmoid(leads), np.logaddexp(0, leads)
    wald_margin = critical / np.sqrt(np.bincount(owner, count * expected * (1 - expected), size))
    ends = []
    for shift in (-wald_margin, wald_margin):
        for _ in range(50):
            shifted = leads + shift[owner]
            loss = np.bincount(owner, count * (np.logaddexp(0, shifted) - peak) - points * shift[owner], size)
            step = (loss - critical**2 / 2) / np.bincount(owner, count * sigmoid(shifted) - points, size)
            shift -= step
            if np.abs(step).max() < 1e-4:
                break
        ends.append(np.abs(shift))
    return np.stack(ends, axis=1)


def _inverse_diagonal(matrix: NDArray[np.float32]) -> Floats:
    """Return the diagonal of a positive definite matrix's inverse. It works in place: 7,000 players take 200 MB."""
    from scipy.linalg import cholesky
    from scipy.linalg.lapack import strtri

    factor = cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    inverse, _ = strtri(factor, lower=True, overwrite_c=True)
    return np.asarray(np.einsum("ij,ij->j", inverse, inverse))
