"""A line network on a CPU: the checked face of its forward kernels. It needs no torch."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from numba import types
from numpy.typing import NDArray

from alphazero.nn.lines.evaluate import Context, evaluate_grid, evaluate_planes
from alphazero.nn.lines.forms import Form, supported_forms
from alphazero.nn.lines.forward import forward, new_workspace
from alphazero.nn.lines.gates import KINDS, WINDOW
from alphazero.nn.lines.layout import Floats, Weights, shapes
from alphazero.nn.lines.packing import in_fixed_point, packing_for
from alphazero.nn.lines.pointers import BYTES, FLOATS, Struct, address_of, for_python
from alphazero.nn.lines.points import find_points, new_points
from alphazero.nn.model import Model
from gomoku.errors import require
from gomoku.grid import GRID
from gomoku.rules import MAX_SIZE
from mcts.evaluator import Evaluation, NativeEvaluator

PLANES_ARGUMENTS = BYTES, types.int64, FLOATS, FLOATS
"""Those of `evaluate_planes`, after the context."""

_GRID = numba.from_dtype(GRID)
_THREAD = threading.local()
_Memory = TypeVar("_Memory")


class LineBackend:
    """An evaluator that any number of threads may call at once. Unless `exact`, it works in fixed point if it can."""

    def __init__(self, model: Model, exact: bool = False, form: Form | None = None) -> None:
        self._exact, self._form = exact, form
        self.load(model)
        if not numba.config.DISABLE_JIT:  # Compile now, so that it does not stall a game.
            self(np.zeros((0, self._kernels.planes, 1, 1), np.uint8))

    def load(self, model: Model) -> None:
        """Take new weights."""
        found = {name: array.shape for name, array in model.weights.items()}
        require(found == shapes(model.architecture), "the model's weights do not fit its architecture")
        self._kernels = Kernels(Weights(**model.weights), self._exact, self._form)

    def __call__(self, planes: NDArray[np.uint8]) -> Evaluation:
        logits, _, values = self._kernels.answers(planes)
        return Evaluation(logits, values)

    def native(self, size: int) -> NativeEvaluator | None:
        """Return this network for the calling thread's kernels, on grids of one size, until the next `load`."""
        if numba.config.DISABLE_JIT:
            return None
        kernels = self._kernels
        context = kernels.context((0, kernels.planes, size, size))
        return NativeEvaluator(address_of(evaluate_grid, context.type, _GRID, FLOATS), context.address, context)


class Kernels:
    """The forward pass, under a copy of some weights. Each call uses one core."""

    def __init__(self, weights: Weights, exact: bool, form: Form | None = None, learning: bool = False) -> None:
        self.form, self.planes = form or supported_forms()[0], len(weights.stem) - len(KINDS)
        require(self.form in supported_forms(), f"this processor cannot run the {self.form.name} kernels")
        self.packing = packing_for(tuple(array.shape for array in weights), self.form.lanes)
        floats = self.packing.pack(weights)
        fixed = in_fixed_point(floats) if self.form.needs and not exact else None
        self._exact = Struct(floats, self.form)
        self._fast = Struct(fixed, self.form) if fixed else self._exact
        self._kept_blocks, self._thread = floats.blocks if learning else 0, threading.local()

    def answers(self, planes: NDArray[np.uint8]) -> tuple[Floats, Floats, Floats]:
        """Return the logits, the scores, and the values that are their tanh."""
        context, planes = self.context(planes.shape), np.ascontiguousarray(planes, np.uint8)
        batch, _, size, _ = planes.shape
        logits, answers = np.empty((batch, size * size), np.float32), np.empty((2, batch), np.float32)
        evaluate = for_python(evaluate_planes, context.type, *PLANES_ARGUMENTS)
        evaluate(context.address, planes.ctypes.data, batch, logits.ctypes.data, answers.ctypes.data)
        return logits, answers[0], answers[1]

    def context(self, shape: tuple[int, ...]) -> Struct:
        """Return this thread's `Context` for planes of a shape."""
        _, count, height, width = shape
        if count != self.planes or not 0 < height == width <= MAX_SIZE:
            raise ValueError(f"the network takes {self.planes} square planes, got {count} of {height} by {width}")
        contexts: dict[int, Struct] = vars(self._thread).setdefault("contexts", {})
        if width not in contexts:
            points, passes, owned = per_thread(new_points, width, count, self.packing.patterns), [], []
            for weights in (self._fast, self._exact):
                work = self.workspace(weights)
                passes += [
                    address_of(forward, weights.type, work.type, points.type, FLOATS),
                    weights.address,
                    work.address,
                ]
                owned += [weights, work]
            contexts[width] = Struct(Context(points, address_of(find_points, points.type), *passes), owned=owned)
        return contexts[width]

    def workspace(self, weights: Struct | None = None) -> Struct:
        """Return this thread's `Workspace` for some of the weights, by default those in floats."""
        packed = (weights or self._exact).fields
        return per_thread(new_workspace, self.form, packed.stem.dtype, packed.panels, self._kept_blocks)


def per_thread(allocate: Callable[..., _Memory], *arguments: Any) -> _Memory:
    """Return memory that the calling thread keeps, and shares between networks of one shape."""
    kept: dict[tuple[Any, ...], _Memory] = vars(_THREAD).setdefault("kept", {})
    if (allocate, arguments) not in kept:
        kept[allocate, arguments] = allocate(*arguments)
    return kept[allocate, arguments]


def multiply_adds(model: Model, planes: NDArray[np.uint8]) -> float:
    """Return the mean of those of the points and windows, for one of some positions."""
    kernels, shape, counts = Kernels(Weights(**model.weights), exact=True), model.architecture, []
    for position in planes:
        kernels.answers(position[None])
        counts.append(kernels.context(planes.shape).fields.points.fields.counts.copy())
    points, _, *windows = np.mean(counts, 0)
    matrices = points * sum(model.weights[name].size for name in ("stem", "layers", "policy"))
    return float(matrices + (points + WINDOW * sum(windows)) * shape.blocks * shape.channels)
