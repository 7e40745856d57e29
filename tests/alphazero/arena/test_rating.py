import math
from itertools import combinations

import numpy as np
import pytest

from alphazero.arena.rating import Pair, Rating, expected_score, fit_ratings, score_interval
from alphazero.arena.sprt import Sprt


def simulate(random, pairs, elo, draws=0.0, lopsided=0.0, linked=0.0):
    """Points in each pair. Black wins both games of a `lopsided` opening; a `linked` pair's games end alike."""
    score = (expected_score(elo) - lopsided / 2) / (1 - lopsided)
    games = random.choice([1, 0.5, 0], (pairs, 2), p=[score - draws / 2, draws, 1 - score - draws / 2])
    points = np.where(random.random(pairs) < linked, 2 * games[:, 0], games.sum(axis=1))
    return np.where(random.random(pairs) < lopsided, 1, points).tolist()


def rate(points):
    return fit_ratings([Pair("a", "b", taken) for taken in points], {"b": 0})["a"]


@pytest.mark.parametrize(
    ("pairs", "elo", "conditions"),
    [
        (20, 100, {}),
        (50, 0, {}),
        (50, 400, {}),
        (100, 50, {"draws": 0.6}),
        (100, 50, {"lopsided": 0.7}),
        (50, -100, {"linked": 0.8}),
    ],
)
def test_the_interval_holds_the_truth_about_95_times_in_100(pairs, elo, conditions):
    random = np.random.default_rng(1)
    ratings = [rate(simulate(random, pairs, elo, **conditions)) for _ in range(600)]
    assert 0.925 <= np.mean([rating.low <= elo <= rating.high for rating in ratings]) <= 0.98


def test_the_intervals_of_a_round_robin_hold_too():
    random = np.random.default_rng(2)
    truth = {"a": 300, "b": 150, "c": 120, "d": 0}
    held = []
    for _ in range(250):
        pairs = [
            Pair(one, other, points)
            for one, other in combinations(truth, 2)
            for points in simulate(random, 20, truth[one] - truth[other], draws=0.1, lopsided=0.1)
        ]
        ratings = fit_ratings(pairs, {"d": 0})
        held += [ratings[name].low <= truth[name] <= ratings[name].high for name in "abc"]
    assert 0.925 <= np.mean(held) <= 0.98


@pytest.mark.parametrize("points", [[2, 2, 2, 1, 0], [2, 2, 1, 1, 1]])
def test_seven_wins_and_three_losses_prove_nothing(points):
    rating = rate(points)
    assert rating.low < 0 < rating.elo < rating.high
    assert score_interval(points)[0] < 0.5


def test_the_interval_respects_the_pairing():
    split, swept = rate([1] * 20), rate([0, 2] * 10)  # Twenty wins and twenty losses, both.
    assert split.elo == swept.elo == pytest.approx(0)
    assert swept.low < 2 * split.low < -20
    assert score_interval([0, 2] * 10)[0] < score_interval([1] * 20)[0] < 0.5


@pytest.mark.parametrize("pairs", [1, 5, 50, 5000])
def test_a_perfect_score_stays_finite(pairs):
    won, lost = rate([2] * pairs), rate([0] * pairs)
    assert won.low < won.elo < won.high < math.inf
    assert (won.low > 0) == (pairs > 1)
    assert (lost.high, lost.elo, lost.low) == pytest.approx((-won.low, -won.elo, -won.high), abs=0.1)
    assert score_interval([2] * pairs)[1] == 1


def test_a_long_match_gives_the_textbook_figures():
    rating = rate([2] * 9000 + [1] * 6000 + [0] * 1000)  # Independent games, 75% won.
    margin = 1.96 * 400 / math.log(10) / math.sqrt(32000 * 0.75 * 0.25)
    assert (rating.low, rating.elo, rating.high) == pytest.approx(190.85 + margin * np.array([-1, 0, 1]), abs=0.1)


def test_one_fit_joins_chains_and_anchors():
    three_to_one = [2, 1] * 500
    pairs = [Pair(a, b, points) for a, b in [("mid", "low"), ("top", "mid"), ("x", "y")] for points in three_to_one]
    ratings = fit_ratings(pairs, {"low": 1000})
    assert ratings.keys() == {"low", "mid", "top"}
    assert ratings["low"] == Rating(1000, 1000, 1000)
    assert (ratings["mid"].elo, ratings["top"].elo) == pytest.approx((1190.8, 1381.7), abs=1)
    assert ratings["top"].high - ratings["top"].elo > ratings["mid"].high - ratings["mid"].elo
    assert fit_ratings(pairs, {"low": 0, "top": 600})["mid"].elo == pytest.approx(300, abs=0.1)


def test_anchors_far_apart():
    pairs = [Pair("new", "weak", 2), Pair("new", "strong", 0)] * 4
    rating = fit_ratings(pairs, {"weak": 0, "strong": 6000})["new"]
    assert -500 < rating.low < rating.elo < rating.high < 6500


@pytest.mark.parametrize("pair", [Pair("a", "a", 1), Pair("a", "b", 3), Pair("a", "b", math.nan)])
def test_impossible_results_are_refused(pair):
    with pytest.raises(ValueError, match="not the result"):
        fit_ratings([pair], {"b": 0})


@pytest.mark.parametrize(("elo", "wrong"), [(0, "H1"), (50, "H0")])
def test_sprt_errs_about_5_times_in_100(elo, wrong):
    random = np.random.default_rng(3)
    verdicts = []
    for _ in range(500):
        test, points = Sprt(0, 50), iter(simulate(random, 1500, elo, draws=0.1, lopsided=0.2))
        while not test.accepted:
            test.add(next(points))
        verdicts.append(test.accepted)
    assert 0.015 <= verdicts.count(wrong) / len(verdicts) <= 0.07
