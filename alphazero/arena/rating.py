"""Elo ratings, with 95% intervals, from one joint fit of all results.

The model is Bradley-Terry with a draw as half a win. The unit of evidence is a pair of games on one opening: an
opening that favours black makes its two games anything but independent. So the likelihood is used only as a
quasi-likelihood, scaled by the variance that the pairs really show, and an interval is where its profile stays
within Student's t of the peak.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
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
"""The variance of the score of such a pair."""


class Pair(NamedTuple):
    """Two games on one opening, with the colours swapped."""

    player: str
    opponent: str
    points: float
    """What `player` took: 0, 0.5, 1, 1.5 or 2."""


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
    pairs, halves = ([Pair("player", "field", taken) for taken in each] for each in (points, singles))
    if not pairs and not halves:
        return 0.0, 1.0
    score = sum(pair.points for pair in (*pairs, *pairs, *halves)) / (4 * len(pairs) + 2 * len(halves))
    rating = fit_ratings(pairs, {"field": 0}, singles=halves)["player"]
    return min(score, expected_score(rating.low)), max(score, expected_score(rating.high))


def fit_advantage(leads: Floats, points: Floats, groups: NDArray[np.int64]) -> Rating:
    """Return what having black is worth, from black's lead in rating and its points in each game.

    Games with one number in `groups` share an opening, and so their luck.
    """
    # One imaginary draw keeps it finite, and two imaginary pairs keep a small sample modest.
    logits, points = np.append(leads, 0) / _ELO_PER_LOGIT, np.append(points, 0.5)
    low, high = -30.0, 30.0
    while high - low > 1e-6:
        middle = (low + high) / 2
        expected = (1 + np.tanh((logits + middle) / 2)) / 2
        low, high = (middle, high) if expected.sum() < points.sum() else (low, middle)
    luck = np.bincount(groups, (points - expected)[:-1])
    error = math.sqrt(luck @ luck + 4 * PRIOR_PAIRS * EVEN_VARIANCE) / float(expected @ (1 - expected))
    reach = _student(len(luck) + 2 * PRIOR_PAIRS) * error
    return Rating(*(_ELO_PER_LOGIT * (middle + shift) for shift in (0, -reach, reach)))


def expected_score(elo: float) -> float:
    """Return the score of a player who is `elo` points stronger than the opponent."""
    return (1 + math.tanh(elo / _ELO_PER_LOGIT / 2)) / 2


class _Fit:
    """The fit in logits. Arrays run over pairings [M] or over the players that are not anchors [N]."""

    def __init__(self, scores: _Scores, free: list[str], anchors: Mapping[str, float]):
        self.design = np.array([[(name == a) - (name == b) for name in free] for a, b in scores], np.float64)  # [M, N]
        self.offset = np.array([anchors.get(a, 0) - anchors.get(b, 0) for a, b in scores]) / _ELO_PER_LOGIT
        results = [np.array(values).T for values in scores.values()]
        self.pairs = np.array([weight.sum() for _, weight in results])
        self.mean = np.array([weight @ score for score, weight in results]) / self.pairs
        # A single game has twice the variance of a pair, as well as half its weight.
        spreads = zip(results, self.mean, strict=True)
        self.squares = np.array([np.sum((weight * (score - mean)) ** 2) for (score, weight), mean in spreads])

        # One imaginary draw a player, shared among its opponents, keeps a perfect score finite.
        involved = np.abs(self.design)
        draws = (involved / involved.sum(axis=0)).max(axis=1)
        self.games = 2 * self.pairs + draws
        self.points = 2 * self.pairs * self.mean + draws / 2

        start = np.full(len(free), np.mean(list(anchors.values())) / _ELO_PER_LOGIT)
        self.best = self._maximise(start, np.ones(len(free), np.bool_))
        self.peak = self._likelihood(self.best)
        self.expected = self._expected(self.best)
        self.weights = self.games * self.expected * (1 - self.expected)
        self.covariance = np.linalg.inv((self.design.T * self.weights) @ self.design)

    def rating(self, player: int) -> Rating:
        """Return a player's rating, with the interval of its profile likelihood."""
        direction = self.covariance[player] / self.covariance[player, player]
        others = np.arange(len(self.best)) != player

        def distance(shift: float) -> float:
            strengths = self._maximise(self.best + shift * direction, others)
            return math.sqrt(2 * max(self.peak - self._likelihood(strengths), 0))

        reach = self._reach(player)
        guess = reach * math.sqrt(self.covariance[player, player])
        shifts = (0, _solve(distance, reach, -guess), _solve(distance, reach, guess))
        return Rating(*(float((self.best[player] + shift) * _ELO_PER_LOGIT) for shift in shifts))

    def _reach(self, player: int) -> float:
        """How far the interval goes, in standard errors of independent games."""
        # Each pairing counts by its share of the variance of this player's rating.
        share = self.weights * (self.design @ self.covariance[player]) ** 2
        share /= share.sum()
        effective_pairs = 1 / np.sum(share**2 / self.pairs)
        weight = effective_pairs * share / self.pairs
        observed = weight @ (self.squares + self.pairs * (self.mean - self.expected) ** 2)
        independent = weight @ (self.pairs * self.expected * (1 - self.expected) / 2)
        # A lopsided result says little about its own variance: the few points dropped may be draws by chance.
        prior = PRIOR_PAIRS * EVEN_VARIANCE
        dispersion = (observed + prior) / (min(independent, weight @ (self.pairs * self._spread())) + prior)
        return _student(effective_pairs + 2 * PRIOR_PAIRS) * math.sqrt(dispersion)

    def _spread(self) -> Floats:
        """The variance of independent pairs at the score that was seen, without the imaginary draws."""
        return np.asarray(self.mean * (1 - self.mean) / 2)

    def _expected(self, strengths: Floats) -> Floats:
        lead = self.design @ strengths + self.offset
        return np.asarray(np.clip((1 + np.tanh(lead / 2)) / 2, 1e-12, 1 - 1e-12))

    def _likelihood(self, strengths: Floats) -> float:
        lead = self.design @ strengths + self.offset
        return float(self.points @ lead - self.games @ np.logaddexp(0, lead))

    def _maximise(self, strengths: Floats, moving: NDArray[np.bool_]) -> Floats:
        """Newton's method on the `moving` players, with steps halved until they gain."""
        design = self.design[:, moving]
        for _ in range(200 if moving.any() else 0):
            expected = self._expected(strengths)
            curvature = (design.T * (self.games * expected * (1 - expected))) @ design
            step = np.zeros_like(strengths)
            step[moving] = np.linalg.solve(curvature, design.T @ (self.points - self.games * expected))
            before = self._likelihood(strengths)
            while np.abs(step).max() > 1e-6 and self._likelihood(strengths + step) < before:
                step /= 2
            strengths = strengths + step
            if np.abs(step).max() <= 1e-6:
                break
        return strengths


def _solve(distance: Callable[[float], float], target: float, guess: float) -> float:
    """Find where `distance` reaches `target`. It is 0 at 0, and grows as a power between 1/2 and about 1."""
    near, far = 0.0, math.inf
    size = abs(guess)
    for _ in range(60):
        value = distance(math.copysign(size, guess))
        if abs(value - target) < 1e-4:
            break
        near, far = (size, far) if value < target else (near, size)
        size *= min(target / max(value, 1e-9), 4)
        if not near < size < far:
            size = (near + far) / 2
    return math.copysign(size, guess)


def _student(freedom: float) -> float:
    """Return the 97.5% point of Student's t, by its series in 1/freedom; within 0.01 from 4 degrees up."""
    z = 1.959964
    return (
        z
        + (z**3 + z) / (4 * freedom)
        + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
        + (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / (384 * freedom**3)
    )
