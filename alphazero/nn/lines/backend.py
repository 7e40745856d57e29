"""A line network on a CPU: the checked face of its kernels. It needs no torch."""

import threading

import numpy as np
from numpy.typing import NDArray

from alphazero.models import Architecture, Model
from alphazero.nn.lines.layout import Floats, Weights, gate_scales, shapes
from alphazero.nn.lines.passes import Room, aligned_zeros, backward, forward, new_room
from gomoku.errors import require
from gomoku.features import PLANES
from gomoku.jit import is_compiled
from mcts.evaluator import Evaluation

_THREAD = threading.local()


class LineBackend:
    """An evaluator that any number of threads may call at once."""

    def __init__(self, model: Model) -> None:
        self.load(model)

    def load(self, model: Model) -> None:
        """Take new weights."""
        found = {name: array.shape for name, array in model.weights.items()}
        require(found == shapes(model.architecture), "the model's weights do not fit its architecture")
        self._kernels = Kernels(Weights(**model.weights))

    def __call__(self, planes: NDArray[np.uint8]) -> Evaluation:
        logits, scores = self._kernels.answers(planes)
        return logits, np.tanh(scores)


class Kernels:
    """Both passes, under a copy of some weights. Each call uses one core."""

    def __init__(self, weights: Weights) -> None:
        width, blocks = len(weights.policy), len(weights.layers) // 2 - 1
        self._shapes, self._scales = [array.shape for array in weights], gate_scales(blocks, width)
        shaped = weights._replace(
            biases=weights.biases.reshape(-1, 1, width),
            gates=(weights.gates * self._scales).reshape(blocks, -1, width),
            summary_bias=weights.summary_bias[None],
        )
        self._weights = Weights(*map(_aligned, shaped))

    def answers(self, planes: NDArray[np.uint8]) -> tuple[Floats, Floats]:
        """Return the logits, and the scores whose tanh is the value."""
        batch, _, size, _ = planes.shape
        logits, scores = np.empty((batch, size * size), np.float32), np.empty(batch, np.float32)
        forward(self._weights, *self._inputs(planes), logits, scores)
        return logits, scores

    def gradients(self, planes: NDArray[np.uint8], logits: Floats, scores: Floats) -> Weights:
        """Return the gradients of the weights, given those of the answers."""
        weights = self._weights
        matrices = {name: getattr(weights, name).swapaxes(-1, -2) for name in ("layers", "summary", "context")}
        transposed = weights._replace(**{name: _aligned(array) for name, array in matrices.items()})
        sums = Weights(*(aligned_zeros(*array.shape) for array in weights))
        backward(weights, transposed, *self._inputs(planes), logits, scores, sums)
        sums = Weights(*(array.reshape(shape) for array, shape in zip(sums, self._shapes, strict=True)))
        return sums._replace(gates=sums.gates * self._scales)

    def _inputs(self, planes: NDArray[np.uint8]) -> tuple[Room, NDArray[np.uint8]]:
        weights, (batch, count, height, width) = self._weights, planes.shape
        rooms: dict[tuple[int, ...], Room] = vars(_THREAD).setdefault("rooms", {})
        key = (len(weights.layers), *weights.stem.shape, count, height, width)
        if key not in rooms:
            rooms[key] = new_room(weights, count, height, width)
        return rooms[key], np.ascontiguousarray(planes, np.uint8).reshape(batch, count, height * width)


def kernels_are_compiled() -> bool:
    """Whether learning can start without waiting for the compiler."""
    return is_compiled(backward)


def compile_kernels() -> None:
    """Run both passes once."""
    shape = Architecture(kind="lines")
    kernels = Kernels(Weights(**{name: np.zeros(sizes, np.float32) for name, sizes in shapes(shape).items()}))
    planes = np.zeros((1, PLANES[shape.features], 5, 5), np.uint8)
    kernels.gradients(planes, *kernels.answers(planes))


def _aligned(array: Floats) -> Floats:
    copy = aligned_zeros(*array.shape)
    copy[...] = array
    return copy
