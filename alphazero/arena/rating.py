"""Elo ratings and black's advantage, with 95% intervals, from one joint fit of all results.

The model is Bradley-Terry, with a draw as half a win: see `likelihood` for the fit and `intervals` for its errors.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from alphazero.arena.intervals import margins, score_bounds
from alphazero.arena.likelihood import Games, Likelihood

_ELO_PER_LOGIT = 400 / math.log(10)


class Pair(NamedTuple):
    """Two games on one opening, with the colours swapped."""

    player: str
    opponent: str
    points: float
    """The points that `player` scored: 0, 0.5, 1, 1.5 or 2."""


class GameResult(NamedTuple):
    """One game between two players."""

    black: str
    white: str
    points: float
    """Black's: 0, 0.5 or 1."""


Group = Sequence[GameResult]
"""The games that two players played on one opening: a pair, or a single game."""


@dataclass(frozen=True, slots=True)
class Rating:
    """An Elo rating and its 95% interval."""

    elo: float
    low: float
    high: float


class JointFit(NamedTuple):
    """The ratings of the anchors and of every player whom a chain of games links to one, and black's advantage."""

    ratings: dict[str, Rating]
    black_advantage: Rating | None
    """None if no game bears on it."""


def fit_ratings(
    pairs: Iterable[Pair], anchors: Mapping[str, float], *, singles: Iterable[Pair] = ()
) -> dict[str, Rating]:
    """Rate every player whom a chain of results links to an anchor. Anchors keep the Elo that they are given.

    `singles` are games played with one colour only, with their points doubled. Each weighs half a pair.
    """
    groups = []
    for results, games in ((pairs, 2), (singles, 1)):
        for player, opponent, points in results:
            if player == opponent or not 0 <= points <= 2:
                raise ValueError(f"not the result of a pair: {player!r} took {points} points from {opponent!r}")
            groups.append([GameResult(player, opponent, points / 2)] * games)
    return fit_games(groups, anchors, coloured=False).ratings


def fit_games(groups: Sequence[Group], anchors: Mapping[str, float], *, coloured: bool = True) -> JointFit:
    """Fit the players and black's advantage together. Without `coloured`, the games do not say who had black."""
    free = sorted(_linked_to(anchors, groups) - set(anchors))
    ratings = {name: Rating(elo, elo, elo) for name, elo in anchors.items()}
    if not free:
        return JointFit(ratings, None)
    index = {name: number for number, name in enumerate([*free, *anchors])}
    linked = [group for group in groups if group[0].black in index]
    black, white, points = zip(*(game for group in linked for game in group), strict=True)
    games = Games(
        first=np.array([index[name] for name in black]),
        second=np.array([index[name] for name in white]),
        coloured=np.full(len(points), coloured),
        points=np.array(points, np.float64),
        group=np.repeat(np.arange(len(linked)), [len(group) for group in linked]),
    )
    fit = Likelihood(games, len(free), np.array(list(anchors.values())) / _ELO_PER_LOGIT)
    *players, colour = (
        Rating(best, best - below, best + above)
        for best, below, above in (_ELO_PER_LOGIT * np.column_stack([fit.best[:-1], margins(fit)])).tolist()
    )
    return JointFit(ratings | dict(zip(free, players, strict=True)), colour if coloured else None)


def score_intervals(groups: Iterable[Group]) -> dict[str, tuple[float, float]]:
    """Return the 95% interval of each player's expected score, in [0, 1], against the opponents that it met."""
    index: dict[str, int] = {}
    rows = []
    for group in groups:
        player, opponent, _ = group[0]
        scored = sum(game.points if game.black == player else 1 - game.points for game in group)
        rows.append((index.setdefault(player, len(index)), len(group), scored))
        rows.append((index.setdefault(opponent, len(index)), len(group), len(group) - scored))
    if not rows:
        return {}
    players, games, points = np.array(rows).T
    bounds = score_bounds(players.astype(np.intp), games, points).tolist()
    return {name: (low, high) for name, (low, high) in zip(index, bounds, strict=True)}


def student_t(degrees_of_freedom: float) -> float:
    """Return the 97.5% quantile of Student's t: half the width of a 95% interval, in standard errors."""
    from scipy.special import stdtrit

    return float(stdtrit(degrees_of_freedom, 0.975))


def expected_score(elo: float) -> float:
    """Return the score of a player who is `elo` points stronger than the opponent."""
    return (1 + math.tanh(elo / _ELO_PER_LOGIT / 2)) / 2


def _linked_to(anchors: Iterable[str], groups: Iterable[Group]) -> set[str]:
    """Return the anchors, and all players whom a chain of games links to one of them."""
    opponents = defaultdict(set)
    for (black, white, _), *_ in groups:
        opponents[black].add(white)
        opponents[white].add(black)
    linked, unvisited = set(anchors), list(anchors)
    while unvisited:
        reached = opponents[unvisited.pop()] - linked
        linked |= reached
        unvisited += reached
    return linked
