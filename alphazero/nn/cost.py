"""How much arithmetic a network does."""

import numpy as np
from numpy.typing import NDArray

from alphazero.models import Model
from alphazero.nn.lines.layout import WINDOW
from alphazero.nn.lines.points import find_points, new_points


def multiply_adds(model: Model, planes: NDArray[np.uint8]) -> float:
    """Return the mean multiply-adds for one of some positions, less the few that the board's size does not affect."""
    _, count, size, _ = planes.shape
    weights, shape = model.weights, model.architecture
    if shape.kind == "conv":
        return float(size * size * sum(array.size for array in weights.values() if array.ndim == 4))
    room = new_points(size, count)
    points, windows = np.mean([find_points(each.reshape(count, -1), size, room) for each in planes], 0)
    matrices = points * sum(weights[name].size for name in ("stem", "layers", "policy"))
    return float(matrices + (points + WINDOW * windows) * shape.blocks * shape.channels)
