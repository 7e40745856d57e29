"""A run's rating games, and the choice of the games to play next. Nothing here plays or keeps time itself."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypedDict

import numpy as np

from alphazero.arena.rating import Pair, Rating, expected_score, fit_ratings

SHIPPED, PARENT, UNTRAINED = "shipped", "parent", "untrained"
"""The names of the shipped network, and of the weights that a run began with."""

_NARROW_ELO = 8
"""A rating ends early once its intervals reach no further than about this."""

_ANCHOR_COST = 4
"""Until it has been timed, a game against an anchor is taken to last this many games between networks."""

_NEAR_ELO, _ANCHOR_SHARE = 400, 0.2
_MOST_PAIRS = 128
_LEAST_MATCHES = 2
"""One for the gain and one for the rating. Only a run's first few ratings have more that they cannot do without."""


class Work(TypedDict):
    """How much training a model has had in its run."""

    steps: int
    seconds: float
    positions: int


@dataclass(slots=True)
class Ladder:
    """The results of all rating games of a run, as a checkpoint stores them."""

    zero: str = ""
    """The player whose rating is 0. It is chosen once, so that the scale stays the same throughout the run."""

    zero_player: str = ""
    """Its PLAYER text, unless it is the shipped network."""

    results: dict[str, dict[str, list[int]]] = field(default_factory=dict)
    """For a player and an opponent, the number of pairs in which the player scored 0, 0.5, 1, 1.5 and 2 points."""

    models: dict[str, Work] = field(default_factory=dict)
    """The models that have been rated, oldest first."""

    gains: list[list[float]] = field(default_factory=list)
    """For each rating with a gain: the model's steps, the gain, and the two ends of its interval."""

    seconds: float = 0.0
    """The time that ratings have taken from the run."""

    least_seconds: float = 0.0
    """How long the shortest rating would take, judged by the last one."""

    def add(self, pairs: Sequence[Pair]) -> None:
        """Count some results."""
        for player, opponent, points in pairs:
            self.results.setdefault(player, {}).setdefault(opponent, [0] * 5)[round(2 * points)] += 1

    def has_played(self, name: str) -> bool:
        """Whether a player has any results."""
        return name in self.results or any(name in opponents for opponents in self.results.values())

    def fit(self, zero: str) -> dict[str, Rating]:
        """Return the Elo over `zero` of every player whom games link to it, from one fit of all results."""
        pairs = []
        for player, opponents in self.results.items():
            for opponent, counts in opponents.items():
                for half_points, count in enumerate(counts):
                    pairs += [Pair(player, opponent, half_points / 2)] * count
        return fit_ratings(pairs, {zero: 0.0})

    def leads_of(self, name: str) -> dict[str, Rating]:
        """Return the Elo by which a player leads each other one."""
        return {other: Rating(-each.elo, -each.high, -each.low) for other, each in self.fit(name).items()}


class Field(NamedTuple):
    """A model to be rated, and the players that it can meet."""

    model: str
    reference: str | None
    """The model that its gain is measured against."""

    networks: Sequence[str]
    """The shipped network, the run's first weights, and its earlier models, oldest first."""

    anchors: Sequence[str]
    anchors_chosen: bool = False
    """Whether the user has named the anchors. They are then met at once, and otherwise only when time allows."""


def model_name(steps: int) -> str:
    """Return the name under which a run's own model plays."""
    return f"step {steps}"


def play_rating(
    ladder: Ladder,
    players: Field,
    play: Callable[[str, str, int], Sequence[Pair]],
    least_pairs: int,
    seconds: float,
    clock: Callable[[], float],
) -> dict[str, Rating] | None:
    """Play one model's rating games for about `seconds`, add them to the ladder, and return the model's leads.

    `play(player, opponent, pairs)` plays a match, and returns nothing if it was stopped. The first few matches are
    played however long they take, and the result is None if one of those was stopped.
    """
    model, deadline = players.model, clock() + seconds
    costs: dict[
        str, float
    ] = {}  # The seconds that a pair took: against each anchor, and under `model` between networks.

    def meet(player: str, opponent: str, pairs: int = least_pairs) -> bool:
        before = clock()
        ladder.add(results := play(player, opponent, pairs))
        for name in [name for name in (player, opponent) if name in players.anchors] or [model]:
            costs[name] = max(clock() - before, 1e-9) / pairs
        return bool(results)

    def cost(name: str) -> float:
        usual = costs.get(model, min(costs.values()))
        return costs.get(name, usual * (_ANCHOR_COST if name in players.anchors else 1))

    def best_match() -> tuple[str, str] | None:
        available = {name: cost(name) for name in (model, *players.networks, *players.anchors)}
        targets = [name for name in (ladder.zero, players.reference) if name]
        return most_informative(ladder, leads, model, targets, available, least_pairs)

    first_opponents = _first_opponents(ladder, players)
    if not all(meet(model, opponent) for opponent in first_opponents):
        return None
    leads = ladder.leads_of(model)
    if ladder.zero not in leads:
        if not meet(model, ladder.zero):
            return None
        leads = ladder.leads_of(model)
    elif ladder.zero not in first_opponents and (match := best_match()):
        meet(*match)
    ladder.least_seconds = _LEAST_MATCHES * least_pairs * cost(model)

    # The nearest anchor gives a score that means something to a reader, even when it tells the fit little. One
    # that has no games yet comes first.
    distances = {name: abs(leads[name].elo) if name in leads else 0 for name in players.anchors}
    nearest = min((name for name in distances if distances[name] < _NEAR_ELO), key=distances.__getitem__, default=None)
    if nearest and nearest not in first_opponents and least_pairs * cost(nearest) < _ANCHOR_SHARE * seconds:
        meet(model, nearest)
    while match := best_match():
        affordable = (deadline - clock()) / max(map(cost, match))
        is_timed = all(name in costs for name in match if name in players.anchors)
        pairs = max(least_pairs, min(int(affordable / 3), _MOST_PAIRS)) if is_timed else least_pairs
        if affordable < least_pairs or not meet(*match, pairs):
            break
    return ladder.leads_of(model)


def most_informative(
    ladder: Ladder,
    leads: Mapping[str, Rating],
    model: str,
    targets: Sequence[str],
    costs: Mapping[str, float],
    pairs: int,
) -> tuple[str, str] | None:
    """Return the two players whose match narrows the `model`'s leads over the `targets` most, for the time it takes.

    `costs` has the players that can play, each with the seconds that a pair takes. The best match need not involve the
    model: an earlier link of the chain may be the weakest. Return None if the intervals are narrow enough.
    """
    index = {name: number for number, name in enumerate(leads)}
    elos = np.array([lead.elo for lead in leads.values()])
    expected = np.vectorize(expected_score)(elos[:, None] - elos)
    per_pair = 2 * expected * (1 - expected) * (math.log(10) / 400) ** 2  # Fisher information, in 1 / Elo^2.
    played = np.zeros_like(per_pair)
    for player in index.keys() & ladder.results.keys():
        for opponent, counts in ladder.results[player].items():
            if opponent in index:
                played[index[player], index[opponent]] += sum(counts)
    links = (played + played.T) * per_pair
    information = np.diag(links.sum(1) + 1e-12) - links
    information[index[model], index[model]] += 1  # This pins the model, so that variances are those of its leads.
    covariance = np.linalg.inv(information)
    wanted = covariance[[index[name] for name in targets]]
    variances = np.array([covariance[index[name], index[name]] for name in targets])
    if 2 * math.sqrt(variances.max()) < _NARROW_ELO:
        return None

    # One more match is an update of rank one, so the share of each variance that it removes has a closed form.
    gap_variance = covariance.diagonal()[:, None] + covariance.diagonal() - 2 * covariance
    removed = ((wanted[:, :, None] - wanted[:, None, :]) ** 2 / variances[:, None, None]).sum(0)
    removed *= pairs * per_pair / (1 + pairs * per_pair * gap_variance)
    seconds = np.array([costs.get(name, math.inf) for name in index])
    best = np.unravel_index(np.argmax(removed / np.maximum.outer(seconds, seconds)), removed.shape)
    player, opponent = sorted((list(index)[each] for each in best), key=lambda name: name != model)
    return player, opponent


def _first_opponents(ladder: Ladder, players: Field) -> list[str]:
    """Return the opponents that link a model to the ladder, and bring into it the players that have no games yet."""
    opponents = [players.reference] if players.reference else []
    if not any(map(ladder.has_played, opponents)):
        opponents += [name for name in players.networks if ladder.has_played(name)][-1:]
    opponents += [
        name
        for name in (ladder.zero, PARENT, SHIPPED)
        if name in (*players.networks, ladder.zero) and not ladder.has_played(name)
    ]
    opponents += [name for name in players.anchors if players.anchors_chosen and not ladder.has_played(name)]
    return list(dict.fromkeys(opponents)) or [ladder.zero]
