"""What the value head learns."""

import math

import numpy as np
from numpy.typing import NDArray

from alphazero.config import LearnerConfig
from alphazero.training.episode import Episode


def value_targets(episode: Episode, config: LearnerConfig) -> NDArray[np.float32]:
    """Return the target `[ply]` of the position before each move, seen by the side to move.

    Backwards from the result, `target = (1 - lambda) * value + lambda * -next target`. A move with no search passes
    the next target through.
    """
    keep = 1.0 if config.value_target == "result" else config.td_lambda
    values = (episode.leaf_values if config.value_target == "td_leaf" else episode.values).tolist()
    targets = np.empty(len(values), np.float32)
    target = float(episode.result * (-1) ** len(values))
    for ply in reversed(range(len(values))):
        target = -target if math.isnan(values[ply]) else (1 - keep) * values[ply] - keep * target
        targets[ply] = target
    return targets
