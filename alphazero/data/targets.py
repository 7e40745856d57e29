"""The training targets: what the replay buffer works out from each game, and hands to the loss under these names."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from alphazero.config.sections import LearnerConfig
from alphazero.data.game import SelfPlayGame
from alphazero.data.games import Games, PointValues
from alphazero.data.returns import td_returns
from gomoku.errors import GomokuError, describe_error, require

Target = NDArray[np.float32] | PointValues
"""For each position, either one number or a number for each point."""

REGISTERED: dict[str, Callable[[SelfPlayGame, int], ArrayLike]] = {}

_RESERVED = ("planes", "policy", "value", "game")


def make_targets(games: Games, config: LearnerConfig) -> dict[str, Target]:
    """Return every target, for each of the games' positions. A built-in target is one more entry here."""
    return {
        "policy": games.by_point("policy"),
        "value": value_targets(games, config)[games.searched],
        **_registered_targets(games),
    }


def value_targets(games: Games, config: LearnerConfig) -> NDArray[np.float32]:
    """Return `[ply]`: a teacher's value where there is one, and otherwise the return of `learner.value_target`."""
    field = "leaf_value" if config.value_target == "td_leaf" else "value"
    returns = td_returns(games, field, 1.0 if config.value_target == "result" else config.td_lambda)
    return np.where(np.isnan(games["teacher_value"]), returns, games["teacher_value"])


def register_target(name: str, function: Callable[[SelfPlayGame, int], ArrayLike]) -> None:
    """Add the target `function(game, ply)` to the batches that losses get, and to `ReplayDataset`'s samples.

    `game` is a game as `selfplay_games` gives it, and `ply` is one of `game.searched`. The function returns a number,
    or an array `[H, W]` or `[H * W]` that is turned with the board. A batch holds it under `name`, as float32.

    The function is called once for each position, when its game joins the replay buffer. The buffer keeps 6 bytes
    for each point of an array that is not zero. Registering a name again replaces it. Other processes, such as
    commands, find it through `GOMOKU_ZERO_PLUGINS`.
    """
    require(isinstance(name, str) and name.isidentifier(), f"a target's name must be a Python name, got {name!r}")
    require(name not in _RESERVED, f"the name {name!r} is taken; choose another for your target")
    require(callable(function), f"the target {name!r} must be a function of a game and a ply")
    REGISTERED[name] = function


def _registered_targets(games: Games) -> dict[str, Target]:
    if not REGISTERED or not games.positions:
        return {}
    positions = [(game, ply) for game in map(SelfPlayGame, games.split()) for ply in game.searched]
    return {name: _evaluate(name, positions) for name in REGISTERED}


def _evaluate(name: str, positions: list[tuple[SelfPlayGame, int]]) -> Target:
    """Call a registered function on each position, and keep only the points of an array that are not zero."""
    points: list[NDArray[Any]] = []
    values: list[NDArray[np.float32]] = []
    dimensions = set[int]()
    try:
        for game, ply in positions:
            answer, size = REGISTERED[name](game, ply), game.record.size
            require(answer is not None, "it returned None; return 0 or NaN where there is nothing to learn")
            array = np.asarray(answer, np.float32)
            if array.shape not in ((), (size, size), (size * size,)):
                raise GomokuError(f"it must return a number or an array [{size}, {size}], got {list(array.shape)}")
            dimensions.add(array.ndim)
            points.append(np.flatnonzero(array))
            values.append(array.ravel()[points[-1]] if array.ndim else array)
        require(len(dimensions) == 1, "it must return the same shape for every position")
    except Exception as error:
        raise GomokuError(f"the target {name!r} failed: {describe_error(error)}") from error
    if dimensions == {0}:
        return np.array(values, np.float32)
    counts = np.array([len(each) for each in points])
    return PointValues(counts, np.concatenate(points).astype(np.int16), np.concatenate(values), flat=dimensions == {1})
