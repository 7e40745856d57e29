"""Checking the games that another rank sends. Kernels do not check indices, and one NaN spoils a network.

Every rank runs the same source, so games are not replayed. Their shapes, ranges and finiteness are checked against the
table of fields, which catches what a faulty device or a damaged message would do.
"""

import math

import numpy as np

from alphazero.config.sections import Config
from alphazero.data.fields import COUNTED_BY, FIELD, FIELDS
from alphazero.data.games import Games
from gomoku.rules import RULES


def sound_games(games: Games, config: Config) -> tuple[Games, list[str]]:
    """Return the games that pass the checks, and what is wrong with each of the others."""
    if not isinstance(games, Games) or not isinstance(games.arrays, dict) or games.arrays.keys() != FIELD.keys():
        return Games.of(), ["it is not a game"]
    if fault := _shape_fault(games):  # Where one game ends and the next begins is then unknown.
        return Games.of(), [fault] * max(1, np.size(games["length"]))
    played = {(size, RULES.index(rule), connect) for size, rule, connect in config.game.variants}
    variants = zip(games["size"].tolist(), games["rule"].tolist(), games["connect"].tolist(), strict=True)
    faults = {
        game: "it has another size or rule than the run" for game, each in enumerate(variants) if each not in played
    }
    for field in FIELDS:
        values = games[field.name]
        high = games.along(field.axis, games["size"] ** 2 - 1) if field.symmetry == "point" else field.high
        wrong = (values < field.low) | (values > high)
        if values.dtype.kind == "f" and not math.isnan(field.missing):
            wrong |= np.isnan(values)
        if wrong.any():
            for game in np.unique(games.along(field.axis, np.arange(len(games)))[wrong]).tolist():
                faults.setdefault(game, f"its {field.name} is out of range")
    if not faults:
        return games, []
    return games.select(~np.isin(np.arange(len(games)), list(faults))), list(faults.values())


def _shape_fault(games: Games) -> str | None:
    for field in FIELDS:
        array = games[field.name]
        if not isinstance(array, np.ndarray) or (array.dtype, array.ndim) != (field.dtype, 1):
            return f"its {field.name} is mistyped"
    for field in FIELDS:
        counts = np.ones(len(games), int) if field.axis == "game" else games[COUNTED_BY[field.axis].name]
        if counts.min(initial=0) < 0 or len(games[field.name]) != counts.sum():
            return f"its {field.name} has the wrong length"
    return None
