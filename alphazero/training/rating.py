"""Matches during a run: Elo against fixed anchors, and gating."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from alphazero.arena.play import play_pairs
from alphazero.arena.rating import Pair, Rating, fit_ratings
from alphazero.config.sections import Config
from alphazero.nn.backend import open_backend
from alphazero.nn.model import Model
from alphazero.players.base import Player
from alphazero.players.net import NetPlayer
from alphazero.players.spec import make_player, parse_player
from alphazero.selfplay.starts import balanced_openings
from gomoku import Board, Point

_PROMOTION = 0.7
"""The score against an anchor with which the next one takes its place."""

_FITTED_MODELS = 40
"""Older models keep their last ratings, so that the fit stays small however long the run."""


@dataclass(slots=True)
class Ladder:
    """A run's rating games, as a checkpoint stores them."""

    pairs: list[Pair] = field(default_factory=list)
    fixed: dict[str, float] = field(default_factory=dict)
    rung: int = 0
    steps: int = -1
    """Of the model that was rated last."""

    seconds: float = 0.0
    last_seconds: float = 0.0
    last_ended: float = 0.0
    """The run's age when the last rating ended."""


class Referee:
    """Plays models against others on fresh balanced openings, on all threads."""

    def __init__(self, config: Config, device: str, threads: int, stop: Callable[[], bool]) -> None:
        self._config, self._device, self._threads, self._stop = config, device, threads, stop
        self._variant = config.game.variants[0]

    def rate(self, model: Model, previous: Model | None, ladder: Ladder) -> tuple[Rating, dict[str, float]] | None:
        """Rate a model against the anchor of its rung and the model rated before it; None if stopped too soon.

        Return its rating, which is fitted to the rating games of the whole run, and its score against each anchor met.
        """
        config, name = self._config.rating, _name(model)
        names = [parse_player(anchor).name for anchor in config.anchors]
        pairs, scores, rung = [], {}, ladder.rung
        openings = self._openings(model, config.games)
        if previous and _name(previous) != name:
            pairs += self._match(model, previous, openings, config.simulations)
        while not self._stop():
            played = self._match(model, config.anchors[rung], openings, config.simulations)
            if self._stop():  # Only the quick games have ended, which are no fair sample.
                break
            pairs += played
            scores[names[rung]] = _score(played)
            if scores[names[rung]] < _PROMOTION or rung == len(names) - 1:
                break
            rung += 1
        if not scores:
            return None
        ladder.pairs += pairs
        ladder.rung = rung
        ratings = fit_ratings(ladder.pairs, {names[0]: 0.0, **ladder.fixed})
        rated = list(dict.fromkeys(pair.player for pair in ladder.pairs))
        if len(rated) > _FITTED_MODELS:
            old = [rated[0], *(anchor for anchor in names[:rung] if anchor in ratings)]
            ladder.fixed = {each: ratings[each].elo for each in old}
            ladder.pairs = [pair for pair in ladder.pairs if pair.player != rated[0]]
        return ratings[name], scores

    def challenge(self, challenger: Model, holder: Model) -> float | None:
        """Return the challenger's score in a gating match; None if stopped."""
        openings = self._openings(challenger, self._config.gating.games)
        pairs = self._match(challenger, holder, openings, self._config.selfplay.simulations)
        return None if self._stop() else _score(pairs)

    def _openings(self, model: Model, games: int) -> list[list[Point]]:
        config, backend = self._config, open_backend(model, self._device)
        rng = np.random.default_rng([config.run.seed, model.trained["steps"]])
        stones, features = config.selfplay.opening_stones, config.network.features
        return [
            balanced_openings(self._variant, 1, stones, 8, backend, features, rng)[0].moves
            for _ in range((games + 1) // 2)
        ]

    def _match(self, model: Model, other: Model | str, openings: Sequence[list[Point]], sims: int) -> list[Pair]:
        def player(source: Model | str, seed: int) -> Player:
            if isinstance(source, str):
                return make_player(source, seed)
            net = NetPlayer(source, sims, device=self._device)
            net.name = _name(source)
            return net

        def play(share: int) -> list[Pair]:
            with player(model, share) as first, player(other, share) as second:
                mine = openings[share :: self._threads]
                return play_pairs(first, second, Board(*self._variant), mine, stop=self._stop, batch=2 * len(mine))

        with ThreadPoolExecutor(self._threads, "rating") as pool:
            return [pair for pairs in pool.map(play, range(min(self._threads, len(openings)))) for pair in pairs]


def check_players(config: Config) -> None:
    """Fail now, not hours into the run, if an anchor or the sparring partner cannot play its game."""
    variants = config.game.variants
    wanted = [(anchor, variants[0]) for anchor in config.rating.anchors if config.rating.share]
    wanted += [(config.selfplay.opponent, variant) for variant in variants if config.selfplay.opponent]
    for text, variant in wanted:
        with make_player(text) as player:
            player.prepare(Board(*variant))


def _name(model: Model) -> str:
    return f"step {model.trained['steps']}"


def _score(pairs: Sequence[Pair]) -> float:
    return sum(pair.points for pair in pairs) / max(1, 2 * len(pairs))
