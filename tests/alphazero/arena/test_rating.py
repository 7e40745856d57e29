import math
from itertools import combinations

import numpy as np
import pytest

from alphazero.arena.rating import GameResult, Pair, Rating, expected_score, fit_games, fit_ratings, score_intervals
from alphazero.arena.sprt import Sprt


def simulate(random, pairs, elo, draws=0.0, lopsided=0.0, linked=0.0):
    """Points in each pair. Black wins both games of a `lopsided` opening; a `linked` pair's games end alike."""
    score = (expected_score(elo) - lopsided / 2) / (1 - lopsided)
    games = random.choice([1, 0.5, 0], (pairs, 2), p=[score - draws / 2, draws, 1 - score - draws / 2])
    points = np.where(random.random(pairs) < linked, 2 * games[:, 0], games.sum(axis=1))
    return np.where(random.random(pairs) < lopsided, 1, points).tolist()


def rate(points):
    return fit_ratings([Pair("a", "b", taken) for taken in points], {"b": 0})["a"]


def score_interval(points):
    return score_intervals([GameResult("a", "b", taken / 2)] * 2 for taken in points)["a"]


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


def test_two_single_games_weigh_as_much_as_a_pair():
    paired = fit_ratings([Pair("a", "b", points) for points in [2] * 900 + [1] * 600 + [0] * 100], {"b": 0})["a"]
    alone = fit_ratings([], {"b": 0}, singles=[Pair("a", "b", points) for points in [2] * 2400 + [0] * 800])["a"]
    assert (alone.low, alone.elo, alone.high) == pytest.approx((paired.low, paired.elo, paired.high), abs=0.1)


def test_a_player_who_only_had_black_is_not_told_apart_from_the_colour():
    rating = fit_games([[GameResult("a", "b", points)] for points in [1, 1, 1, 0] * 50], {"b": 0}).ratings["a"]
    assert rating.low < -400 < 400 < rating.high


def test_the_fit_of_a_large_table_agrees_with_the_exact_one(monkeypatch):
    random = np.random.default_rng(4)
    truth = random.normal(0, 150, 30)
    groups = [
        [GameResult(str(black), str(white), float(random.random() < expected_score(truth[black] - truth[white] + 60)))]
        for black, white in (random.choice(30, 2, replace=False) for _ in range(1500))
    ]
    exact = fit_games(groups, {"0": 0})
    monkeypatch.setattr("alphazero.arena.intervals.MAX_PROFILED_PLAYERS", 0)
    monkeypatch.setattr("alphazero.arena.likelihood._MAX_DENSE_PARAMETERS", 0)
    large = fit_games(groups, {"0": 0})
    for slow, fast in zip(*([*fit.ratings.values(), fit.black_advantage] for fit in (exact, large)), strict=True):
        assert fast.elo == pytest.approx(slow.elo, abs=0.01)
        assert (fast.low, fast.high) == pytest.approx((slow.low, slow.high), abs=0.06 * (slow.high - slow.low))
