"""What a run's ratings mean, in words: whether it is still getting stronger, and what to try if it is not."""

import math
from collections.abc import Mapping
from statistics import fmean

from alphazero.arena.rating import Rating
from alphazero.training.ladder import PARENT, SHIPPED, UNTRAINED, Ladder

_TITLES = {SHIPPED: "the shipped network", PARENT: "its parent", UNTRAINED: "the untrained network"}

_USEFUL_MARGIN = 400
"""An end of an interval that lies further than this from the estimate comes from a near-perfect score, and bounds
nothing."""

_WARNING_MARGINS = 1.5
"""A run makes hundreds of comparisons, so a warning needs this many margins of a 95% interval, which is about three
standard errors."""

_NOTABLE_LOSS = 50
_STALLED_GAIN, _STALLED_RATINGS = 30, 3


def format_elo(rating: Rating) -> str:
    """Return a rating with its interval, or only the end of the interval that the games really bound."""
    open_below, open_above = rating.elo - rating.low > _USEFUL_MARGIN, rating.high - rating.elo > _USEFUL_MARGIN
    if not open_below and not open_above:
        return f"{rating.elo:+z.0f} Elo ({rating.low:+z.0f} to {rating.high:+z.0f})"
    if rating.high - rating.elo >= rating.elo - rating.low:
        return f"at least {rating.low:+z.0f} Elo"
    return f"at most {rating.high:+z.0f} Elo"


def title(name: str) -> str:
    """Return a player of the ladder as a sentence names it."""
    return f"step {steps:,}" if (steps := _steps(name)) else _TITLES.get(name, name)


def describe_rating(model: str, leads: Mapping[str, Rating], zero: str, reference: str | None) -> str:
    """Say where a model stands, and whether it has gained on its `reference`."""
    standing = f"{title(model).capitalize()} rates {format_elo(leads[zero])} against {title(zero)}."
    if reference is None:
        return standing
    gain = leads[reference]
    verdict = "stronger than" if gain.low > 0 else "weaker than" if gain.high < 0 else "not clearly different from"
    then, now = _steps(reference), _steps(model)
    age = f"which had {then / now:.0%} of its training" if then and now else "where the run began"
    return f"{standing} It is {verdict} {title(reference)}, {age}: {format_elo(gain)}."


def rating_warnings(ladder: Ladder, leads: Mapping[str, Rating], start: str | None, steps: int) -> dict[str, str]:
    """Return a message for each problem that the newest rating shows, under a name for that problem.

    `leads` are those of the model that has taken `steps`, and `start` names the weights that the run began with.
    """
    found = {}
    stronger = [name for name in ladder.models if name in leads and _is_clear_loss(leads[name])]
    if start and start in leads and _is_clear_loss(leads[start]):
        found["weaker than at the start"] = (
            f"the model is weaker than {title(start)}, where the run began: {format_elo(leads[start])}. Start again "
            "with a lower learner.rate, or with more selfplay.simulations and a larger replay.start"
        )
    elif stronger:
        best = min(stronger, key=lambda name: leads[name].high)
        found["weaker"] = (
            f"the model is weaker than it was at {title(best)}: {format_elo(leads[best])}. Lower learner.rate or "
            "learner.reuse, or raise replay.window"
        )
    elif _has_stalled(ladder, steps):
        found["stalled"] = (
            f"the run has stopped gaining: doubling its training now adds less than {_STALLED_GAIN} Elo. Lower "
            "learner.reuse and learner.rate and raise replay.window, or go on with a larger network through "
            "--init. On a small board, where good play draws, only a larger game.size leaves more to learn"
        )
    return found


def _steps(name: str) -> int | None:
    word, _, number = name.partition(" ")
    return int(number) if word == "step" and number.isdecimal() else None


def _is_clear_loss(lead: Rating) -> bool:
    # The far end of a lopsided interval says nothing of its near end, so the margin is capped.
    margin = min(lead.high - lead.elo, _USEFUL_MARGIN)
    return lead.elo < -_NOTABLE_LOSS and lead.high + (_WARNING_MARGINS - 1) * margin < 0


def _has_stalled(ladder: Ladder, steps: int) -> bool:
    """Whether the mean of the gains that were measured in the second half of the run is surely small."""
    recent = [(gain, high - gain) for then, gain, _, high in ladder.gains if 2 * then >= steps]
    if len(recent) < _STALLED_RATINGS:
        return False
    gains, margins = zip(*recent, strict=True)
    return fmean(gains) + max(math.hypot(*margins) / len(recent), _STALLED_GAIN / 2) < _STALLED_GAIN
