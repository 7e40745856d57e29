"""A run's stored games for users: game by game, or as a dataset for a training loop of their own."""

import operator
import sys
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from alphazero.config.file import load_config
from alphazero.data.game import SelfPlayGame
from alphazero.data.games import Games
from alphazero.data.replay import Replay
from alphazero.nn.plugins import load_plugins
from alphazero.training.run.folder import CONFIG, stored_games
from gomoku.errors import require
from gomoku.features import Features
from gomoku.symmetry import SYMMETRIES


def selfplay_games(run: str | Path) -> Iterator[SelfPlayGame]:
    """Return an iterator over the games of a run's last save, oldest first. The run may go on meanwhile.

    A run keeps the games of its replay window, or all of them with `replay.keep_all`. Each has its `record`, and for
    each ply of `searched` its `policy(ply)`, `value(ply)`, `move_values(ply)` and `move_visits(ply)`.
    """
    return (SelfPlayGame(game) for games in stored_games(Path(run).expanduser(), _warn) for game in games.split())


class ReplayDataset:
    """The positions of a run's last save, oldest first, as a dataset for torch's `DataLoader`.

    They are read once, so the run may go on. A sample is a dict of NumPy values, seen by the side to move:

    - `planes`: uint8 `[C, H, W]`, as from `gomoku.encode` with `features`, by default the run's;
    - `policy`: float32 `[H * W]`, the search's target in row-major order, which sums to 1;
    - `value`: float32 in [-1, 1], the run's target (`learner.value_target`);
    - each target of `register_target`, under its name;
    - `game`: the same number for all positions of one game. Hold out games, not positions.

    With `symmetries`, each position comes in its eight turns and reflections. `size` picks one of a run's sizes.
    """

    def __init__(
        self, run: str | Path, *, features: Features | None = None, symmetries: bool = False, size: int | None = None
    ) -> None:
        load_plugins()
        path = Path(run).expanduser()
        games = Games.join(list(stored_games(path, _warn)))
        if size is not None:
            games = games.select(games["size"] == size)
        # The data is the same for any network, so it opens without the plugin of the run's own.
        config = load_config(path / CONFIG, [("network.kind", "conv"), ("network.options", {})])
        config = replace(config, network=replace(config.network, features=features or config.network.features))
        require(games.positions > 0, f"{path} has saved no positions" + (f" of size {size}" if size else " yet"))
        self._replay, self._views = Replay(config), SYMMETRIES if symmetries else 1
        self._replay.add(games, sys.maxsize)

    def __len__(self) -> int:
        return len(self._replay) * self._views

    def __getitem__(self, index: int) -> dict[str, Any]:
        position, symmetry = divmod(range(len(self))[operator.index(index)], self._views)
        batch = self._replay.batch(np.array([position]), np.array([symmetry]))
        return {name: array[0] for name, array in batch.items()} | {"game": self._replay.game_of(position)}


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=4)
