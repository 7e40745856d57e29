"""Checking a game from another rank. The learner's kernels trust their input, and one bad number spoils a network."""

import numpy as np

from alphazero.config.sections import Config
from alphazero.selfplay.episode import POLICY_MOVES, RESULTS, Episode, pack
from gomoku.errors import GomokuError, require

_TYPES = {name: array.dtype for name, array in pack([]).items() if name != "games"}
_VALUE_LIMIT = 1.001


def find_fault(episode: object, config: Config) -> str | None:
    """Return what is wrong with a finished game, or None."""
    if not isinstance(episode, Episode):
        return "it is not a game"
    try:
        _check_shape(episode, config)
        _check_moves(episode, config)
        _check_targets(episode)
    except GomokuError as error:
        return str(error)
    return None


def _check_shape(episode: Episode, config: Config) -> None:
    require(episode.variant in config.game.variants, "it has another size or rule than the run")
    for name, kind in _TYPES.items():
        array = getattr(episode, name)
        require(isinstance(array, np.ndarray) and array.dtype == kind and array.ndim == 1, f"its {name} are mistyped")
    plies, entries = len(episode.moves), int(episode.counts.sum())
    for name in _TYPES:
        wanted = entries if name.startswith("policy") else plies
        require(len(getattr(episode, name)) == wanted, f"its {name} have the wrong length")
    require(episode.opening in range(plies + 1) and episode.sparring in (-1, 0, 1), "its opening or sides are wrong")


def _check_moves(episode: Episode, config: Config) -> None:
    for moves in (episode.moves, episode.policy_moves):
        require(0 <= moves.min(initial=0) <= moves.max(initial=0) < episode.variant.size**2, "a move is off the board")
    outcome = episode.board().outcome
    require(outcome is not None or 0 < config.selfplay.max_moves <= len(episode.moves), "it is not finished")
    require(episode.result == RESULTS[outcome or "draw"], "its result is not the board's")


def _check_targets(episode: Episode) -> None:
    for values in (episode.values, episode.leaf_values):  # NaN stands for no search, and passes.
        require(not (np.abs(values) > _VALUE_LIMIT).any(), "a value lies outside [-1, 1]")
    require(episode.counts.max(initial=0) <= POLICY_MOVES, "a policy has too many moves")
    plies = np.arange(len(episode.moves))
    owners = np.repeat(plies, episode.counts)
    require(bool(((episode.policy >= 0) & (episode.policy <= _VALUE_LIMIT)).all()), "a probability lies outside [0, 1]")
    require(bool(np.bincount(owners, episode.policy, len(plies))[episode.counts > 0].all()), "a policy is empty")
    played = np.full(episode.variant.size**2, len(plies))
    played[episode.moves] = plies
    require(bool((played[episode.policy_moves] >= owners).all()), "a policy names an occupied point")
