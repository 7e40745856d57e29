"""Weights as the kernels want them: padded with zeros to whole panels, and in floats or in fixed point."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alphazero.nn.lines.forms import ACTIVATION_BITS, GATE_BITS, LARGEST, MATRIX_BITS, TILE
from alphazero.nn.lines.gates import KINDS, gates_for
from alphazero.nn.lines.layout import STONE_WEIGHT, WINDOW_WEIGHT, Floats, Weights, gate_scales
from alphazero.nn.lines.pointers import Pointer, aligned_zeros
from alphazero.nn.lines.points import INPUT_BYTES
from alphazero.nn.lines.product import packing_order
from gomoku.features import OPPONENT, OWN

_SENT_SCALE = 6
"""The most of its gates' scale that a channel takes on before it is sent. Without patterns, gates seldom pass it."""


class Packed(NamedTuple):
    """`Weights` in vectors. Matrices are `[panel, input]`, and an axis of `2 C` is padded in each half."""

    stem: Pointer
    layers: Pointer  # [layer, panel, input]
    biases: Pointer  # [layer, panel]
    gates: Pointer  # [block, panel, gate], scaled
    summary: Pointer
    summary_bias: Pointer
    context: Pointer
    value: Pointer
    policy: Pointer
    units: Pointer  # What a byte of each of a point's inputs stands for.
    blocks: int
    panels: int
    inputs: int
    gate_count: int


class Packing:
    """Where each weight of a shape of network goes. The learner packs at every step, so it is worked out once."""

    def __init__(self, shapes: tuple[tuple[int, ...], ...], lanes: int) -> None:
        (inputs, width), blocks = shapes[0], shapes[1][0] // 2 - 1
        self._shapes, self._ends = shapes, np.cumsum([math.prod(shape) for shape in shapes])
        # Pack the weights' own numbers. They count from 1, so that padding points to a zero put before them.
        numbers = self._split(np.arange(1, self._ends[-1] + 1, dtype=np.int32))
        parts = _in_panels(numbers, lanes)
        self._packed_shapes, self._packed_ends = (
            [part.shape for part in parts],
            np.cumsum([each.size for each in parts]),
        )
        self._sources = np.concatenate([part.ravel() for part in parts])
        self._transposed = np.concatenate([part.ravel() for part in _in_panels(_transposed(numbers), lanes)])
        self._places = np.argsort(self._sources)[-self._ends[-1] :].astype(np.int32)
        gate_count = numbers.gates.size // (blocks * width)
        self.patterns = gate_count == len(gates_for(True).kinds)
        self._gate_scales, self._units = gate_scales(blocks, width, self.patterns), aligned_zeros(INPUT_BYTES)
        self._units[:inputs] = 1
        self._units[[OWN, OPPONENT]], self._units[inputs - len(KINDS) : inputs] = STONE_WEIGHT, WINDOW_WEIGHT
        self._sizes = blocks, -(-width // lanes), parts[0].shape[1], gate_count
        self.size = len(self._sources)

    def pack(self, weights: Weights, transposed: bool = False) -> Packed:
        """Return a copy of weights in floats. The backward pass needs the matrices after the stem `transposed`."""
        scaled = weights._replace(gates=weights.gates * self._gate_scales)
        flat = np.concatenate([[0], *(array.ravel() for array in scaled)], dtype=np.float32)
        packed = aligned_zeros(self.size)
        packed[:] = flat.take(self._transposed if transposed else self._sources)
        return self.view(packed)

    def view(self, flat: Floats) -> Packed:
        """Return `size` aligned floats as packed weights, or as their gradients."""
        starts = [0, *self._packed_ends[:-1]]
        parts = zip(starts, self._packed_ends, self._packed_shapes, strict=True)
        return Packed._make(
            [*(flat[start:end].reshape(shape) for start, end, shape in parts), self._units, *self._sizes]
        )

    def unpack_gradients(self, flat: Floats) -> Weights:
        """Return the gradients of the weights, given those of the packed ones."""
        gradients = self._split(flat.take(self._places))
        gradients.gates[:] *= self._gate_scales
        return gradients

    def _split(self, flat: NDArray[np.generic]) -> Weights:
        parts = np.split(flat, self._ends[:-1])
        return Weights._make(part.reshape(shape) for part, shape in zip(parts, self._shapes, strict=True))


packing_for = cache(Packing)


def in_fixed_point(weights: Packed) -> Packed | None:
    """Convert the stem, layers and gates; return None if they do not fit."""
    # Gates must lie below 1, so each channel's scale moves into the layer that sends through them.
    scales = 1.001 * np.abs(weights.gates).max(2, keepdims=True) + 1e-6
    layers, biases = weights.layers.copy(), aligned_zeros(*weights.biases.shape)
    biases[...] = weights.biases
    # The gates of rare patterns grow so large that the messages would overflow. The rest of their scale passes through
    # the ReLU into the layer that hears.
    limit, sending = 2 ** (15 - MATRIX_BITS) - 0.001, layers[: 2 * weights.blocks : 2]
    early = np.minimum(scales, limit / np.maximum(limit / _SENT_SCALE, 1.001 * np.abs(sending).max(2, keepdims=True)))
    sending *= early
    biases[: weights.blocks] *= early[:, :, 0]
    layers[1 : 2 * weights.blocks : 2] *= (scales / early).reshape(weights.blocks, 1, -1, 1)
    if not all(np.abs(array).max() < limit for array in (weights.stem, layers, biases / LARGEST)):
        return None
    return weights._replace(
        stem=_rounded(_in_pairs(weights.stem), MATRIX_BITS),
        layers=_rounded(_in_pairs(layers), MATRIX_BITS),
        biases=biases,
        gates=_rounded(weights.gates / scales, GATE_BITS),
        units=_rounded(weights.units, ACTIVATION_BITS),
    )


def _transposed(weights: Weights) -> Weights:
    return weights._replace(layers=weights.layers.swapaxes(1, 2), summary=weights.summary.T, context=weights.context.T)


def _in_panels(weights: Weights, lanes: int) -> list[NDArray[Any]]:
    width = len(weights.policy)

    def padded(array: Floats, axis: int) -> Floats:
        last = array.swapaxes(axis, -1)
        halves = last.reshape(*last.shape[:-1], -1, width)
        halves = np.pad(halves, [(0, 0)] * last.ndim + [(0, -width % lanes)])
        return halves.reshape(*last.shape[:-1], -1).swapaxes(axis, -1)

    def vectors(array: Floats) -> Floats:
        return padded(array, -1).reshape(*array.shape[:-1], -1, lanes)

    def panels(matrix: Floats) -> Floats:
        return vectors(matrix).swapaxes(-2, -3)

    return [
        panels(np.pad(weights.stem, ((0, -len(weights.stem) % TILE), (0, 0)))),
        panels(padded(weights.layers, -2)),
        vectors(weights.biases.reshape(-1, width)),
        panels(weights.gates.reshape(len(weights.layers) // 2 - 1, -1, width)),
        panels(padded(weights.summary, -2)),
        vectors(weights.summary_bias),
        panels(padded(weights.context, -2)),
        vectors(weights.value),
        vectors(weights.policy),
    ]


def _in_pairs(matrices: Floats) -> Floats:
    """Interleave each two inputs, as one instruction multiplies both and adds the products."""
    *count, inputs, lanes = matrices.shape
    pairs = matrices[..., packing_order(lanes)].reshape(*count, inputs // 2, 2, lanes)
    return pairs.swapaxes(-1, -2).reshape(matrices.shape)


def _rounded(array: Floats, bits: int) -> NDArray[np.int16]:
    rounded = aligned_zeros(*array.shape, kind=np.int16)
    rounded[...] = np.rint(array * 2.0**bits)
    return rounded
