"""The matches that a run plays: those that rate its models, and those of gating."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from alphazero.arena.openings import Opening, generate_openings
from alphazero.arena.play import play_pairs
from alphazero.arena.rating import Pair
from alphazero.config.sections import Config
from alphazero.config.stages import at_steps
from alphazero.nn.model import Model, load_model
from alphazero.players.base import Player
from alphazero.players.net import NetPlayer
from alphazero.players.policy import PolicyPlayer
from alphazero.players.spec import make_player
from alphazero.system.storage import DamagedFileError
from gomoku import Board

Source = Model | Path | str
"""A player: a model, the file of one, or a PLAYER text."""

_MOST_GAMES_AT_ONCE = 256


class Referee:
    """Plays the run's first game from fresh balanced openings, on some threads. `stop` is asked between moves."""

    def __init__(self, config: Config, device: str, threads: int, stop: Callable[[], bool]) -> None:
        self._config, self._device, self._threads, self._stop = config, device, threads, stop
        self._variant = config.game.variants[0]

    def rating_match(self, players: Mapping[str, Source], pairs: int, judge: Model, seed: Sequence[int]) -> list[Pair]:
        """Play two named players, from openings that the `judge` finds even.

        Return nothing if the match was stopped, since the games that end first are no fair sample; or if the run has
        deleted a player's file meanwhile.
        """
        try:
            results = self._play(players, self._openings(judge, pairs, seed), self._config.rating.simulations)
        except DamagedFileError:
            return []
        return [] if self._stop() else results

    def challenge(self, challenger: Model, holder: Model) -> float | None:
        """Return the challenger's score in a gating match; None if it was stopped."""
        config, players = self._config, {"challenger": challenger, "holder": holder}
        openings = self._openings(challenger, (config.gating.games + 1) // 2, [challenger.trained["steps"]])
        results = self._play(players, openings, at_steps(config, challenger.all_steps).selfplay.simulations)
        return None if self._stop() else score_of(results)

    def _openings(self, judge: Model, count: int, seed: Sequence[int]) -> list[Opening]:
        number = int(np.random.default_rng([self._config.run.seed, *seed]).integers(2**62))
        with PolicyPlayer(judge, self._device) as player:
            return generate_openings(count, *self._variant, seed=number, judge=player)

    def _play(self, players: Mapping[str, Source], openings: Sequence[Opening], simulations: int) -> list[Pair]:
        def play(share: Sequence[Opening]) -> list[Pair]:
            first, second = (self._player(name, source, simulations, share) for name, source in players.items())
            with first, second:
                batch = min(2 * len(share), _MOST_GAMES_AT_ONCE)
                return play_pairs(first, second, Board(*self._variant), share, stop=self._stop, batch=batch)

        shares = [openings[first :: self._threads] for first in range(min(self._threads, len(openings)))]
        with ThreadPoolExecutor(self._threads, "match") as pool:
            return [pair for pairs in pool.map(play, shares) for pair in pairs]

    def _player(self, name: str, source: Source, simulations: int, openings: Sequence[Opening]) -> Player:
        if isinstance(source, str):  # A player that draws random numbers must not repeat them in every match.
            return make_player(source, abs(hash(tuple(map(tuple, openings)))))
        if isinstance(source, Path) and not source.exists():
            raise DamagedFileError(f"{source}: no such model file")
        model = load_model(source) if isinstance(source, Path) else source
        # With its record of training, a parent from another game would warn of that in every match.
        player = NetPlayer(replace(model, trained={}), simulations, device=self._device)
        player.name = name
        return player


def score_of(pairs: Sequence[Pair]) -> float:
    """Return the share of the points that the first player took."""
    return sum(pair.points for pair in pairs) / max(1, 2 * len(pairs))


def check_players(config: Config) -> None:
    """Fail now, not hours into the run, if an anchor or the sparring partner cannot play its game."""
    variants = config.game.variants
    wanted = [(anchor, variants[0]) for anchor in config.rating.players.values() if config.rating.share]
    wanted += [(config.selfplay.opponent, variant) for variant in variants if config.selfplay.opponent]
    for text, variant in wanted:
        with make_player(text) as player:
            player.prepare(Board(*variant))
