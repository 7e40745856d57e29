"""A network that is ready for the kernels: its packed weights, and each thread's memory for them."""

import threading

import numpy as np
from numba import types
from numpy.typing import NDArray

from alphazero.nn.architecture import Architecture
from alphazero.nn.lines.cpu.activations import activation_floats
from alphazero.nn.lines.cpu.evaluate import Context, evaluate_planes
from alphazero.nn.lines.cpu.forms import Form
from alphazero.nn.lines.cpu.forward import forward
from alphazero.nn.lines.cpu.packing import Packed, packing_for, weight_shapes
from alphazero.nn.lines.cpu.pointers import BYTES, FLOATS, Struct, address_of, aligned_zeros, for_python, per_thread
from alphazero.nn.lines.cpu.points import find_points, new_points, read_planes
from alphazero.nn.snapshot import Snapshot
from gomoku.errors import require
from gomoku.features import PLANES
from gomoku.rules import MAX_SIZE
from mcts.evaluator import Evaluation


class PackedNetwork:
    """One network, with a `Context` for each thread and size of board.

    A position whose activations leave the range of the `fast` weights is evaluated again with the `exact` ones.
    """

    def __init__(self, architecture: Architecture, fast: Packed, exact: Packed, form: Form) -> None:
        self.architecture, self._exact = architecture, Struct(exact, form)
        self._fast = self._exact if fast is exact else Struct(fast, form)
        self._width, self._thread = exact.panels * form.lanes, threading.local()

    def evaluate(self, planes: NDArray[np.uint8]) -> Evaluation:
        check_planes(planes.shape, self.architecture)
        batch, size, planes = len(planes), planes.shape[-1], np.ascontiguousarray(planes, np.uint8)
        logits, values = np.empty((batch, size * size), np.float32), np.empty(batch, np.float32)
        context = self.context(size)
        evaluate = for_python(evaluate_planes, context.type, BYTES, types.int64, FLOATS, FLOATS)
        evaluate(context.address, planes.ctypes.data, batch, logits.ctypes.data, values.ctypes.data)
        return Evaluation(logits, values)

    def context(self, size: int) -> Struct:
        contexts: dict[int, Struct] = vars(self._thread).setdefault("contexts", {})
        if size not in contexts:
            points = per_thread(new_points, size, self.architecture)
            arguments = points.type, FLOATS, FLOATS, types.int64, FLOATS, FLOATS
            context = Context(
                points=points,
                activations=per_thread(aligned_zeros, activation_floats(self._width)),
                score=per_thread(aligned_zeros, 2),
                has_uncertainty=int(self.architecture.uncertainty),
                find_points=address_of(find_points, points.type),
                read_planes=address_of(read_planes, points.type, BYTES),
                fast_forward=address_of(forward, self._fast.type, *arguments),
                fast_weights=self._fast.address,
                exact_forward=address_of(forward, self._exact.type, *arguments),
                exact_weights=self._exact.address,
            )
            contexts[size] = Struct(context, owned=(self._fast, self._exact))
        return contexts[size]


def packed_floats(model: Snapshot, form: Form) -> Packed:
    shapes = weight_shapes(model.architecture)
    found = {name: array.shape for name, array in model.weights.items()}
    require(found == shapes, "the model's weights do not fit its architecture")
    packing = packing_for(model.architecture, form)
    packed = packing.new_weights()
    packing.pack(np.concatenate([model.weights[name] for name in shapes], axis=None, dtype=np.float32), packed)
    weights: Packed = packed.fields
    return weights


def check_planes(shape: tuple[int, ...], architecture: Architecture) -> None:
    """Refuse planes that would make a kernel read or write out of bounds."""
    (_, count, height, width), wanted = shape, PLANES[architecture.features]
    if count != wanted or not 0 < height == width <= MAX_SIZE:
        raise ValueError(f"the network takes {wanted} square planes, got {count} of {height} by {width}")
