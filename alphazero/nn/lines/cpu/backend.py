"""Playing with a line network on a CPU. This checks the shapes and allocates the memory, and needs no torch."""

import threading
from typing import Any

import numba
import numpy as np
from numba import types
from numpy.typing import NDArray

from alphazero.nn.architecture import Architecture
from alphazero.nn.lines.cpu.activations import activation_floats
from alphazero.nn.lines.cpu.evaluate import Context, evaluate_grid, evaluate_planes
from alphazero.nn.lines.cpu.forms import Form, chosen_form
from alphazero.nn.lines.cpu.forward import forward
from alphazero.nn.lines.cpu.packing import in_fixed_point, packing_for, weight_shapes
from alphazero.nn.lines.cpu.pointers import BYTES, FLOATS, Struct, address_of, aligned_zeros, for_python, per_thread
from alphazero.nn.lines.cpu.points import find_points, new_points, read_planes
from alphazero.nn.lines.layout import WINDOW
from alphazero.nn.snapshot import Snapshot
from gomoku.errors import require
from gomoku.features import PLANES
from gomoku.grid import GRID
from gomoku.rules import MAX_SIZE
from mcts.evaluator import Evaluation, NativeEvaluator

_GRID = numba.from_dtype(GRID)


class LineBackend:
    """An evaluator that any number of threads may call at once, each on one core.

    Unless it must be `exact`, it works in fixed point where the processor and the weights allow.
    """

    def __init__(self, model: Snapshot, exact: bool = False, form: Form | None = None) -> None:
        self._exact, self._form = exact, chosen_form(form)
        self.load(model)
        if not numba.config.DISABLE_JIT:  # Compile now, so that the compiler does not stall a game.
            self(np.zeros((0, PLANES[model.architecture.features], 1, 1), np.uint8))

    def load(self, model: Snapshot) -> None:
        """Take new weights. Calls that are under way finish with the old ones."""
        self._network = _PackedNetwork(model.for_play(), self._exact, self._form)

    def __call__(self, planes: NDArray[np.uint8]) -> Evaluation:
        network = self._network
        check_planes(planes.shape, network.architecture)
        batch, size, planes = len(planes), planes.shape[-1], np.ascontiguousarray(planes, np.uint8)
        logits, values = np.empty((batch, size * size), np.float32), np.empty(batch, np.float32)
        context = network.context(size)
        evaluate = for_python(evaluate_planes, context.type, BYTES, types.int64, FLOATS, FLOATS)
        evaluate(context.address, planes.ctypes.data, batch, logits.ctypes.data, values.ctypes.data)
        return Evaluation(logits, values)

    def native(self, size: int) -> NativeEvaluator | None:
        """Return this network for the calling thread's compiled search, on one size of board, until the next `load`."""
        if numba.config.DISABLE_JIT:
            return None
        network = self._network
        check_planes((0, PLANES[network.architecture.features], size, size), network.architecture)
        context = network.context(size)
        return NativeEvaluator(address_of(evaluate_grid, context.type, _GRID, FLOATS), context.address, context)

    def last_points(self, size: int) -> Any:
        """Return the `Points` of the last position of a size that this thread evaluated."""
        return self._network.context(size).fields.points.fields


class _PackedNetwork:
    """One set of weights, in floats and perhaps in fixed point, with a `Context` for each thread and size of board."""

    def __init__(self, model: Snapshot, exact: bool, form: Form) -> None:
        self.architecture, shapes = model.architecture, weight_shapes(model.architecture)
        found = {name: array.shape for name, array in model.weights.items()}
        require(found == shapes, "the model's weights do not fit its architecture")
        packing = packing_for(model.architecture, form.lanes)
        packed = aligned_zeros(packing.size)
        packing.pack(np.concatenate([model.weights[name] for name in shapes], axis=None, dtype=np.float32), packed)
        floats = packing.view(packed)
        fixed = in_fixed_point(floats) if form.needs and not exact else None
        self._exact = Struct(floats, form)
        self._fast = Struct(fixed, form) if fixed else self._exact
        self._width, self._thread = floats.panels * form.lanes, threading.local()

    def context(self, size: int) -> Struct:
        contexts: dict[int, Struct] = vars(self._thread).setdefault("contexts", {})
        if size not in contexts:
            points = per_thread(new_points, size, PLANES[self.architecture.features], self.architecture.patterns)
            arguments = points.type, FLOATS, FLOATS, types.int64, FLOATS, FLOATS
            context = Context(
                points=points,
                activations=per_thread(aligned_zeros, activation_floats(self._width)),
                score=per_thread(aligned_zeros, 1),
                find_points=address_of(find_points, points.type),
                read_planes=address_of(read_planes, points.type, BYTES),
                fast_forward=address_of(forward, self._fast.type, *arguments),
                fast_weights=self._fast.address,
                exact_forward=address_of(forward, self._exact.type, *arguments),
                exact_weights=self._exact.address,
            )
            contexts[size] = Struct(context, owned=(self._fast, self._exact))
        return contexts[size]


def check_planes(shape: tuple[int, ...], architecture: Architecture) -> None:
    """Refuse planes that would make a kernel read or write out of bounds."""
    (_, count, height, width), wanted = shape, PLANES[architecture.features]
    if count != wanted or not 0 < height == width <= MAX_SIZE:
        raise ValueError(f"the network takes {wanted} square planes, got {count} of {height} by {width}")


def multiply_adds(model: Snapshot, planes: NDArray[np.uint8]) -> float:
    """Return the mean multiply-adds that the kernels spend on the points and windows of one of these positions."""
    backend, blocks, width, counts = (
        LineBackend(model, exact=True),
        model.architecture.blocks,
        model.architecture.channels,
        [],
    )
    for position in planes:
        backend(position[None])
        counts.append(backend.last_points(planes.shape[-1]).counts.copy())
    points, _, *windows = np.mean(counts, 0)
    for_each_point = model.weights["stem.weight"].size + (2 * blocks + 2) * width**2 + width
    return float(points * for_each_point + (points + WINDOW * sum(windows)) * blocks * width)
