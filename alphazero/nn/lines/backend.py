"""A line network on a CPU: the checked face of its kernels. It needs no torch."""

import copy
import math
import threading

import numpy as np
from numba import config
from numpy.typing import NDArray

from alphazero.nn.lines.fixed import in_fixed_point, is_supported
from alphazero.nn.lines.layout import KINDS, WINDOW, Floats, Weights, gate_scales, shapes
from alphazero.nn.lines.native import native_evaluator
from alphazero.nn.lines.passes import Workspace, aligned_zeros, backward, forward, new_workspace
from alphazero.nn.lines.points import find_points, new_points
from alphazero.nn.model import Architecture, Model
from gomoku.errors import require
from gomoku.features import PLANES
from gomoku.jit import is_compiled
from gomoku.rules import MAX_SIZE
from mcts.evaluator import Evaluation, NativeEvaluator

_THREAD = threading.local()


class LineBackend:
    """An evaluator that any number of threads may call at once. Unless `exact`, it works in fixed point if it can."""

    def __init__(self, model: Model, exact: bool = False) -> None:
        self._fixed_point = is_supported() and not exact
        self.load(model)
        # Compile now what a rare position needs, so that it does not stall a game.
        self._exact.answers(np.zeros((0, PLANES[model.architecture.features], 1, 1), np.uint8))

    def load(self, model: Model) -> None:
        """Take new weights."""
        found = {name: array.shape for name, array in model.weights.items()}
        require(found == shapes(model.architecture), "the model's weights do not fit its architecture")
        self._exact = Kernels(Weights(**model.weights))
        self._fast = self._exact.in_fixed_point() if self._fixed_point else self._exact

    def __call__(self, planes: NDArray[np.uint8]) -> Evaluation:
        logits, scores = self._fast.answers(planes)
        if math.isnan(sum(scores.tolist())):
            beyond = np.isnan(scores)
            logits[beyond], scores[beyond] = self._exact.answers(planes[beyond])
        return Evaluation(logits, np.tanh(scores))

    def native(self, size: int) -> NativeEvaluator | None:
        """Return this network for the calling thread's kernels, until the next `load`."""
        if config.DISABLE_JIT:
            return None
        planes = np.zeros((1, self._exact._planes, size, size), np.uint8)
        (fast, _), (exact, planes) = self._fast._inputs(planes), self._exact._inputs(planes)
        answers = np.zeros((1, size * size), np.float32), np.zeros(1, np.float32)
        return native_evaluator(
            self._fast._weights, fast, self._exact._weights, exact, planes, planes.ravel(), *answers
        )


class Kernels:
    """Both passes, under a copy of some weights. Each call uses one core."""

    def __init__(self, weights: Weights) -> None:
        width, blocks = len(weights.policy), len(weights.layers) // 2 - 1
        self._shapes, self._scales = [array.shape for array in weights], gate_scales(blocks, width)
        self._planes = len(weights.stem) - len(KINDS)
        shaped = weights._replace(
            biases=weights.biases.reshape(-1, 1, width),
            gates=(weights.gates * self._scales).reshape(blocks, -1, width),
            summary_bias=weights.summary_bias[None],
        )
        self._weights = Weights(*(_aligned(array.astype(np.float32, copy=False)) for array in shaped))

    def in_fixed_point(self) -> "Kernels":
        """Return kernels that only give `answers`, and faster; or these, if the weights are beyond the range."""
        weights = in_fixed_point(self._weights)
        if weights is None:
            return self
        fast = copy.copy(self)
        fast._weights = Weights(*map(_aligned, weights))
        return fast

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

    def _inputs(self, planes: NDArray[np.uint8]) -> tuple[Workspace, NDArray[np.uint8]]:
        weights, (batch, count, height, width) = self._weights, planes.shape
        if count != self._planes or not 0 < height == width <= MAX_SIZE:
            raise ValueError(f"the network takes {self._planes} square planes, got {count} of {height} by {width}")
        workspaces: dict[tuple[int, ...], Workspace] = vars(_THREAD).setdefault("workspaces", {})
        key = (*weights.layers.shape, weights.layers.itemsize, count, width)
        if key not in workspaces:
            workspaces[key] = new_workspace(weights, count, width)
        return workspaces[key], np.ascontiguousarray(planes, np.uint8).reshape(batch, count, height * width)


def multiply_adds(model: Model, planes: NDArray[np.uint8]) -> float:
    """Return the mean of those of the points and windows, for one of some positions."""
    (_, count, size, _), shape = planes.shape, model.architecture
    found = new_points(size, count)
    points, windows = np.mean([find_points(each.reshape(count, -1), size, found) for each in planes], 0)
    matrices = points * sum(model.weights[name].size for name in ("stem", "layers", "policy"))
    return float(matrices + (points + WINDOW * windows) * shape.blocks * shape.channels)


def kernels_are_compiled(learning: bool) -> bool:
    """Whether playing, or also learning, can start without waiting for the compiler."""
    return is_compiled(backward if learning else forward)


def compile_kernels(learning: bool) -> None:
    """Run the forward passes once, and for `learning` the backward one."""
    shape = Architecture(kind="lines")
    model = Model(shape, {name: np.zeros(sizes, np.float32) for name, sizes in shapes(shape).items()})
    planes = np.zeros((1, PLANES[shape.features], 5, 5), np.uint8)
    answers = LineBackend(model)(planes)
    LineBackend(model).native(5)
    if learning:
        Kernels(Weights(**model.weights)).gradients(planes, *answers)


def _aligned(array: Floats) -> Floats:
    aligned = aligned_zeros(*array.shape, kind=array.dtype)
    aligned[...] = array
    return aligned
