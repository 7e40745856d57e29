"""What the three forms of the network (kernels, PyTorch, ONNX) agree on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alphazero.nn.lines.gates import KINDS, gates_for
from alphazero.nn.model import Architecture
from gomoku.features import PLANES

Floats = NDArray[np.float32]

DIRECTIONS = ((1, 0), (0, 1), (1, 1), (-1, 1))

NEAR = 2
"""Points lie this near a stone, or on an empty board this near the centre."""

FAR_LOGIT = -8.0
"""The logit of every other move."""

# A point's inputs are the planes, in which the two of the stones count those around it, and then its windows of each
# kind. These weigh a stone, a window, and a point in the sum over the board.
STONE_WEIGHT, WINDOW_WEIGHT, POINT_WEIGHT = 0.5, 0.25, 1 / 32


class Weights(NamedTuple):
    """Matrices are `[inputs, outputs]`. Biases and gates are flat, so that no optimiser takes them for matrices."""

    stem: Floats
    layers: Floats  # Into and out of each block, then the survey and the head.
    biases: Floats  # Into each block, then the survey and the head.
    gates: Floats
    summary: Floats
    summary_bias: Floats
    context: Floats
    value: Floats
    policy: Floats


def shapes(architecture: Architecture) -> dict[str, tuple[int, ...]]:
    """Return the shape of each of the `Weights`."""
    blocks, width = architecture.blocks, architecture.channels
    return {
        "stem": (PLANES[architecture.features] + len(KINDS), width),
        "layers": (2 * blocks + 2, width, width),
        "biases": ((blocks + 2) * width,),
        "gates": (blocks * len(gates_for(architecture.patterns).kinds) * width,),
        "summary": (2 * width, 2 * width),
        "summary_bias": (2 * width,),
        "context": (2 * width, width),
        "value": (2 * width,),
        "policy": (width,),
    }


def gate_scales(blocks: int, channels: int, patterns: bool) -> Floats:
    """Return what the stored gates are multiplied by, in their shape."""
    return np.tile(np.repeat(gates_for(patterns).scales, channels), blocks)
