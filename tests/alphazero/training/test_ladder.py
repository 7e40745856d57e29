"""Ratings, gains and warnings, on simulated games between players whose strengths are known."""

import math
from collections import Counter

import numpy as np
import pytest

from alphazero.arena.rating import Pair, Rating, expected_score
from alphazero.training.ladder import PARENT, SHIPPED, UNTRAINED, Field, Ladder, Work, model_name, play_rating
from alphazero.training.verdicts import describe_rating, format_elo, rating_warnings

ANCHORS = {"weak": -900, "strong": -600}


class SimulatedRun:
    """Rates a model four times for each doubling of its steps. A pair of games takes one unit of time."""

    def __init__(self, strength, seed, start=UNTRAINED, start_elo=-1000, anchors=ANCHORS):
        self.strength, self.rng, self.start, self.anchors = strength, np.random.default_rng(seed), start, anchors
        self.truth = {SHIPPED: 0, start: start_elo, **anchors}
        self.ladder, self.pairs, self.met, self.warnings = Ladder(zero=SHIPPED), 0, Counter(), {}

    def play(self, player, opponent, pairs):
        self.pairs += pairs
        self.met[player, opponent] += pairs
        points = self.rng.binomial(2, expected_score(self.truth[player] - self.truth[opponent]), pairs)
        return [Pair(player, opponent, float(each)) for each in points]

    def rate(self, count, pairs):
        """Yield each rating's model, its reference and its leads."""
        for number in range(count):
            steps, earlier = round(1000 * 2 ** (number / 4)), list(self.ladder.models)
            model, reference = model_name(steps), earlier[max(-4, -len(earlier))] if earlier else self.start
            self.truth[model] = self.strength(math.log2(steps / 1000))
            players = Field(model, reference, [self.start, SHIPPED, *earlier], list(self.anchors))
            leads = play_rating(self.ladder, players, self.play, 8, pairs, lambda: self.pairs)
            self.ladder.models[model] = Work(steps=steps, seconds=steps, positions=steps)
            self.ladder.gains.append([steps, leads[reference].elo, leads[reference].low, leads[reference].high])
            self.warnings |= rating_warnings(self.ladder, leads, self.start, steps)
            yield model, reference, leads


def coverage(runs, ratings, pairs):
    """Return how often the intervals of the rating and of the gain hold the truth."""
    held = []
    for run in runs:
        for model, reference, leads in run.rate(ratings, pairs):
            truths = {name: run.truth[model] - run.truth[name] for name in (SHIPPED, reference)}
            held.append([leads[name].low <= truths[name] <= leads[name].high for name in (SHIPPED, reference)])
    return np.mean(held, axis=0)


@pytest.mark.slow
def test_intervals_hold_the_truth_and_healthy_runs_are_not_warned():
    runs = [SimulatedRun(lambda doublings: -550 + 100 * doublings, seed) for seed in range(30)]
    assert coverage(runs, 7, 40) == pytest.approx([0.95, 0.95], abs=0.045)
    assert sum(bool(run.warnings) for run in runs) <= 1


def test_a_model_far_above_every_fixed_player_is_still_rated_closely():
    run = SimulatedRun(lambda doublings: 400 * doublings, 0, PARENT, 0)
    *_, (model, _, leads) = run.rate(13, 150)
    assert run.truth[model] == 1200
    assert leads[SHIPPED].low < 1200 < leads[SHIPPED].high < leads[SHIPPED].low + 300
    near = sum(pairs for (one, other), pairs in run.met.items() if abs(run.truth[one] - run.truth[other]) <= 410)
    assert near > 0.9 * run.pairs


def test_a_rating_keeps_to_its_time_and_ends_once_it_is_exact():
    run = SimulatedRun(lambda _: 0, 0)
    next(run.rate(1, 200))
    assert 180 <= run.pairs <= 200
    run = SimulatedRun(lambda _: 0, 0, PARENT, 0)
    leads = next(run.rate(1, 10**9))[2]
    assert run.pairs < 20_000
    assert leads[SHIPPED].high - leads[SHIPPED].low < 20


def test_a_stopped_rating_gives_nothing():
    players = Field("step 1", UNTRAINED, [UNTRAINED, SHIPPED], [])
    assert play_rating(Ladder(zero=SHIPPED), players, lambda *_: [], 8, 10, lambda: 0) is None


@pytest.mark.parametrize(
    ("strength", "start", "ratings", "pairs", "expected", "advice"),
    [
        (lambda _: -600, (PARENT, 0), 1, 0, "weaker than at the start", "lower learner.rate"),
        (lambda doublings: -300 - 400 * (doublings > 1), (UNTRAINED, -1000), 7, 40, "weaker", "Lower learner.rate"),
        (lambda _: -200, (UNTRAINED, -1000), 8, 400, "stalled", "Lower learner.reuse"),
    ],
)
def test_a_run_that_goes_wrong_is_warned(strength, start, ratings, pairs, expected, advice):
    run = SimulatedRun(strength, 0, *start)
    list(run.rate(ratings, pairs))
    assert list(run.warnings) == [expected]
    assert advice in run.warnings[expected]


@pytest.mark.parametrize(
    ("rating", "text"),
    [
        (Rating(-346, -450, -250), "-346 Elo (-450 to -250)"),
        (Rating(887, 301, 3997), "at least +301 Elo"),
        (Rating(-763, -1686, -411), "at most -411 Elo"),
    ],
)
def test_an_end_that_bounds_nothing_is_not_shown(rating, text):
    assert format_elo(rating) == text


def test_a_rating_in_words():
    leads = {SHIPPED: Rating(-200, -250, -150), "step 4000": Rating(86, 40, 130)}
    assert describe_rating("step 8000", leads, SHIPPED, "step 4000") == (
        "Step 8,000 rates -200 Elo (-250 to -150) against the shipped network. "
        "It is stronger than step 4,000, which had 50% of its training: +86 Elo (+40 to +130)."
    )
