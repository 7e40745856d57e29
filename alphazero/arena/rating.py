"""Elo ratings, with 95% intervals, from one joint fit of all results.

The model is Bradley-Terry, with a draw as half a win. The unit of evidence is a pair of games on one opening, because
an opening that favours black decides both of its games alike. The likelihood is therefore used as a quasi-likelihood:
it is scaled by the variance that the pairs really show. An interval holds the ratings whose profile likelihood lies
within Student's t of the peak.

SciPy takes a third of a second to import, so the functions that need it import it themselves.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
_Scores = dict[tuple[str, str], list[tuple[float, float]]]
"""For each two players, the first's score in each result, and that result's weight in pairs."""

_ELO_PER_LOGIT = 400 / math.log(10)

PRIOR_PAIRS = 2
"""A variance is estimated as if this many more pairs had been independent games between equals. Without them a
few pairs that happen to agree, as those of a deterministic player against itself all do, would claim certainty."""

EVEN_VARIANCE = 1 / 8
"""The variance of the score of a pair of independent games between equal players."""


class Pair(NamedTuple):
    """Two games on one opening, with the colours swapped."""

    player: str
    opponent: str
    points: float
    """The points that `player` scored: 0, 0.5, 1, 1.5 or 2."""


@dataclass(frozen=True, slots=True)
class Rating:
    """An Elo rating and its 95% interval."""

    elo: float
    low: float
    high: float


def fit_ratings(
    pairs: Iterable[Pair], anchors: Mapping[str, float], *, singles: Iterable[Pair] = ()
) -> dict[str, Rating]:
    """Rate every player whom a chain of results links to an anchor. Anchors keep the Elo that they are given.

    `singles` are games played with one colour only, with their points doubled. Each weighs half a pair.
    """
    scores: _Scores = defaultdict(list)
    for (player, opponent, points), weight in chain(zip(pairs, repeat(1.0)), zip(singles, repeat(0.5))):
        if player == opponent or not 0 <= points <= 2:
            raise ValueError(f"not the result of a pair: {player!r} took {points} points from {opponent!r}")
        if player < opponent:
            scores[player, opponent].append((points / 2, weight))
        else:
            scores[opponent, player].append((1 - points / 2, weight))
    linked = set(anchors)
    while reached := {name for pairing in scores if linked.intersection(pairing) for name in pairing} - linked:
        linked |= reached
    free = sorted(linked - set(anchors))
    ratings = {name: Rating(elo, elo, elo) for name, elo in anchors.items()}
    if free:
        fit = _Fit({key: value for key, value in scores.items() if set(key) & set(free)}, free, anchors)
        ratings |= {name: fit.rating(index) for index, name in enumerate(free)}
    return ratings


def score_interval(points: Iterable[float], singles: Iterable[float] = ()) -> tuple[float, float]:
    """Return the 95% interval of a player's expected score, in [0, 1], from its points in each pair."""
    pairs, single_games = ([Pair("player", "field", scored) for scored in each] for each in (points, singles))
    if not pairs and not single_games:
        return 0.0, 1.0
    score = sum(pair.points for pair in (*pairs, *pairs, *single_games)) / (4 * len(pairs) + 2 * len(single_games))
    rating = fit_ratings(pairs, {"field": 0}, singles=single_games)["player"]
    return min(score, expected_score(rating.low)), max(score, expected_score(rating.high))


def fit_advantage(leads: Floats, points: Floats, groups: NDArray[np.int64]) -> Rating:
    """Return black's advantage in Elo, from black's lead in rating and its points in each game.

    Games with the same number in `groups` share an opening, so their errors are not independent.
    """
    from scipy.optimize import brentq
    from scipy.special import expit

    # One imaginary draw keeps the advantage finite, and two imaginary pairs widen the interval of a small sample.
    logits, points = np.append(leads, 0) / _ELO_PER_LOGIT, np.append(points, 0.5)
    bound = np.abs(logits).max() + 30
    advantage = brentq(lambda shift: (expit(logits + shift) - points).sum(), -bound, bound, xtol=1e-6)
    expected = expit(logits + advantage)
    residuals = np.bincount(groups, (points - expected)[:-1])
    error = math.sqrt(residuals @ residuals + 4 * PRIOR_PAIRS * EVEN_VARIANCE) / float(expected @ (1 - expected))
    margin = student_t(len(residuals) + 2 * PRIOR_PAIRS) * error
    return Rating(*(_ELO_PER_LOGIT * (advantage + shift) for shift in (0, -margin, margin)))


def student_t(degrees_of_freedom: float) -> float:
    """Return the 97.5% quantile of Student's t: half the width of a 95% interval, in standard errors."""
    from scipy.special import stdtrit

    return float(stdtrit(degrees_of_freedom, 0.975))


def expected_score(elo: float) -> float:
    """Return the score of a player who is `elo` points stronger than the opponent."""
    return (1 + math.tanh(elo / _ELO_PER_LOGIT / 2)) / 2


class _Fit:
    """The maximum-likelihood fit, in logits.

    Arrays run over the pairings [M], or over the players that are not anchors [N]. `first` and `second` [M] index a
    pairing's players. Every anchor has the index N and the strength 0 there; its rating is part of `offset` [M].
    """

    def __init__(self, scores: _Scores, free: list[str], anchors: Mapping[str, float]):
        from scipy.special import expit

        self._sigmoid = expit
        self.players = players = len(free)
        index = {name: number for number, name in enumerate(free)}
        self.first, self.second = np.array([[index.get(name, players) for name in pairing] for pairing in scores]).T
        self.offset = np.array([anchors.get(a, 0) - anchors.get(b, 0) for a, b in scores]) / _ELO_PER_LOGIT
        pairing = np.repeat(np.arange(len(scores)), [len(results) for results in scores.values()])
        score, weight = np.array(list(chain.from_iterable(scores.values()))).T
        self.pairs = np.bincount(pairing, weight)
        self.mean = np.bincount(pairing, weight * score) / self.pairs
        # A single game has twice the variance of a pair, as well as half its weight.
        self.squares = np.bincount(pairing, (weight * (score - self.mean[pairing])) ** 2)

        # Each player has one imaginary draw, shared among its opponents, which keeps a perfect score finite.
        opponents = np.bincount(np.concatenate([self.first, self.second]))
        draw_share = np.append(1 / opponents[:players], 0)
        draws = np.maximum(draw_share[self.first], draw_share[self.second])
        self.games = 2 * self.pairs + draws
        self.points = 2 * self.pairs * self.mean + draws / 2

        start = np.append(np.full(players, np.mean(list(anchors.values())) / _ELO_PER_LOGIT), 0)
        self.best, self.peak = self._maximise(start, np.arange(players))
        self.expected = self._expected(self.best)
        self.variance = self.games * self.expected * (1 - self.expected)
        self.covariance = np.zeros((players + 1, players + 1))
        self.covariance[:-1, :-1] = np.linalg.inv(self._information(self.variance)[:-1, :-1])

    def rating(self, player: int) -> Rating:
        """Return a player's rating, with the interval of its profile likelihood."""
        from scipy.optimize import brentq

        direction = self.covariance[player] / self.covariance[player, player]
        others = np.flatnonzero(np.arange(self.players) != player)
        critical = self._critical_value(player)

        @cache  # The root finder asks again for the ends of the bracket.
        def excess(shift: float) -> float:
            """How many standard errors a rating at `shift` from the best one lies outside the interval."""
            likelihood = self._maximise(self.best + shift * direction, others)[1] if shift else self.peak
            return math.sqrt(2 * max(self.peak - likelihood, 0)) - critical

        def end(guess: float) -> float:
            inside, outside = 0.0, guess
            while excess(outside) < 0:
                inside, outside = outside, 2 * outside
            return float(brentq(excess, inside, outside, xtol=2e-4))

        wald_margin = critical * math.sqrt(self.covariance[player, player])
        shifts = (0, end(-wald_margin), end(wald_margin))
        return Rating(*(float((self.best[player] + shift) * _ELO_PER_LOGIT) for shift in shifts))

    def _critical_value(self, player: int) -> float:
        """Return half the width of a player's interval, in the standard errors that independent games would have."""
        # Each pairing counts by its share of the variance of this player's rating.
        share = self.variance * (self.covariance[player, self.first] - self.covariance[player, self.second]) ** 2
        share /= share.sum()
        effective_pairs = 1 / np.sum(share**2 / self.pairs)
        weight = effective_pairs * share / self.pairs
        observed = weight @ (self.squares + self.pairs * (self.mean - self.expected) ** 2)
        # The variance of independent games is taken at the fitted score or at the observed one, whichever gives less.
        independent = min(weight @ (self.pairs * score * (1 - score) / 2) for score in (self.expected, self.mean))
        # A lopsided result says little about its own variance: the few points dropped may be draws by chance.
        prior = PRIOR_PAIRS * EVEN_VARIANCE
        dispersion = (observed + prior) / (independent + prior)
        return student_t(effective_pairs + 2 * PRIOR_PAIRS) * math.sqrt(dispersion)

    def _leads(self, strengths: Floats) -> Floats:
        return np.asarray(strengths[self.first] - strengths[self.second] + self.offset)

    def _expected(self, strengths: Floats) -> Floats:
        return np.asarray(self._sigmoid(self._leads(strengths)).clip(1e-12, 1 - 1e-12))

    def _log_likelihood(self, strengths: Floats) -> float:
        leads = self._leads(strengths)
        return float(self.points @ leads - self.games @ np.logaddexp(0, leads))

    def _information(self, variance: Floats) -> Floats:
        """Return the Fisher information [N + 1, N + 1], from the variance of each pairing's points."""
        size = self.players + 1
        links = np.bincount(self.first * size + self.second, variance, size * size).reshape(size, size)
        links = links + links.T
        return np.asarray(np.diag(links.sum(axis=0)) - links)

    def _maximise(self, strengths: Floats, moving: NDArray[np.intp]) -> tuple[Floats, float]:
        """Return the best strengths [N + 1] if only the `moving` players may change, and their log-likelihood.

        This is Newton's method, and a step is halved until it gains.
        """
        size, likelihood = self.players + 1, self._log_likelihood(strengths)
        for _ in range(200 if len(moving) else 0):
            expected = self._expected(strengths)
            surplus = self.points - self.games * expected
            gradient = np.bincount(self.first, surplus, size) - np.bincount(self.second, surplus, size)
            information = self._information(self.games * expected * (1 - expected))
            step = np.zeros(size)
            step[moving] = np.linalg.solve(information[moving][:, moving], gradient[moving])
            while (after := self._log_likelihood(strengths + step)) < likelihood and np.abs(step).max() > 1e-6:
                step /= 2
            strengths, likelihood = strengths + step, after
            if np.abs(step).max() <= 3e-3:  # Convergence is quadratic, so the next step would be under 0.001 Elo.
                break
        return strengths, likelihood
