"""The weights as the kernels read them: padded with zeros to whole panels, and in floats or in fixed point."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alphazero.nn.architecture import Architecture
from alphazero.nn.lines.cpu.forms import ACTIVATION_BITS, GATE_BITS, LARGEST, MATRIX_BITS, TILE, Form
from alphazero.nn.lines.cpu.pairs import pairs_for
from alphazero.nn.lines.cpu.pointers import INTEGERS, Pointer, Struct, aligned_zeros, for_python
from alphazero.nn.lines.cpu.points import INPUT_BYTES
from alphazero.nn.lines.cpu.product import packing_order
from alphazero.nn.lines.cpu.spread import add_up_gates
from alphazero.nn.lines.gates import KINDS, gates_for
from alphazero.nn.lines.layout import STONE_WEIGHT, WINDOW_WEIGHT
from gomoku.features import OPPONENT, OWN, PLANES

Floats = NDArray[np.float32]

_SENT_SCALE = 12
"""In fixed point, the largest factor that moves from a channel's gates into the layer that sends."""


class Packed(NamedTuple):
    """The weights of `LineNetwork` as vectors. A matrix is `[panel of outputs, input]`, and a bias is `[panel]`."""

    stem: Pointer
    send: Pointer  # [block, panel, input]
    send_bias: Pointer  # [block, panel]
    gates: Pointer  # [block, panel, gate], multiplied by their scales
    receive: Pointer  # [block, panel, input]
    pooling_layer: Pointer
    pooling_bias: Pointer
    summary: Pointer
    summary_bias: Pointer
    context: Pointer
    context_bias: Pointer
    point_layer: Pointer
    point_heads: Pointer  # [head, panel + 1], the policy first. A head's last vector has the bias in its first lane.
    board_heads: Pointer  # [head, 2 * panel + 1], the value first
    input_units: Pointer  # [panel]: the factor on each of a point's input bytes
    pair_gates: Pointer  # [block, panel, pair]: sums of the gates; see `pairs.py`
    blocks: int
    panels: int
    inputs: int
    gate_count: int
    pair_count: int
    point_head_count: int
    board_head_count: int


def weight_shapes(architecture: Architecture) -> dict[str, tuple[int, ...]]:
    """Return the name and the shape of each weight that the kernels know, in the order of the module's parameters."""
    width = architecture.channels

    def linear(name: str, inputs: int, outputs: int, bias: bool = True) -> dict[str, tuple[int, ...]]:
        return {f"{name}.weight": (outputs, inputs), **({f"{name}.bias": (outputs,)} if bias else {})}

    shapes = linear("stem", PLANES[architecture.features] + len(KINDS), width, bias=False)
    for block in (f"blocks.{index}" for index in range(architecture.blocks)):
        shapes[f"{block}.gates"] = (len(gates_for(architecture.patterns).kinds) * width,)
        shapes |= linear(f"{block}.send", width, width) | linear(f"{block}.receive", width, width, bias=False)
    shapes |= linear("pooling_layer", width, width) | linear("summary", 2 * width, 2 * width)
    shapes |= linear("context", 2 * width, width) | linear("point_layer", width, width, bias=False)
    shapes |= linear("policy_head", width, 1, bias=False) | linear("value_head", 2 * width, 1, bias=False)
    for name in architecture.further_heads:
        shapes |= linear(f"{name}_head", width if name in architecture.point_heads else 2 * width, 1)
    return shapes


class Packing:
    """Where each weight of an architecture goes. The learner packs at every step, so this is worked out once."""

    def __init__(self, architecture: Architecture, form: Form) -> None:
        self.architecture, self._form, lanes, pairs = architecture, form, form.lanes, pairs_for(architecture.patterns)
        self.members = pairs.members, pairs.members[pairs.reverse]
        """The gates of each pair gate: for the forward pass, and for the backward pass."""

        # Number the weights from 1 and pack their numbers. Padding gets the number 0, which stands for a zero.
        numbers, count = {}, 0
        for name, shape in weight_shapes(architecture).items():
            numbers[name] = np.arange(count + 1, count + 1 + math.prod(shape)).reshape(shape)
            count += math.prod(shape)
        parts, transposed = (_in_panels(numbers, architecture, lanes, each) for each in (False, True))
        self._shapes, self._ends = [part.shape for part in parts], np.cumsum([part.size for part in parts])
        self._sources = [np.concatenate(each, axis=None) for each in (parts, transposed)]
        self._places = np.argsort(self._sources[0])[-count:]
        self.size = len(self._sources[0])
        """The floats of the packed weights."""

        gate_scales, self._scales = gates_for(architecture.patterns).scales, np.ones(count, np.float32)
        for block in range(architecture.blocks):
            self._scales[numbers[f"blocks.{block}.gates"] - 1] = np.repeat(gate_scales, architecture.channels)
        planes, self._input_units = PLANES[architecture.features], aligned_zeros(INPUT_BYTES)
        self._input_units[:planes], self._input_units[planes : planes + len(KINDS)] = 1, WINDOW_WEIGHT
        self._input_units[[OWN, OPPONENT]] = STONE_WEIGHT
        heads = 1 + len(architecture.point_heads), 1 + len(architecture.further_board_heads)
        self._counts = architecture.blocks, *parts[0].shape[:2], len(gate_scales), len(pairs.members), *heads

    def new_weights(self, packed: Floats | None = None) -> Struct:
        """Return `Packed` weights, or their gradients, that lie in `size` aligned floats. It owns those."""
        packed = aligned_zeros(self.size) if packed is None else packed
        parts = map(np.reshape, np.split(packed, self._ends[:-1]), self._shapes)
        blocks, panels, _, _, pairs, *_ = self._counts
        pair_gates = aligned_zeros(blocks, panels, pairs, self._form.lanes)
        return Struct(Packed._make([*parts, self._input_units, pair_gates, *self._counts]), self._form, owned=packed)

    def pack(self, weights: Floats, packed: Struct, transposed: Struct | None = None) -> None:
        """Write a vector of all weights, in the order of `weight_shapes`, to some `new_weights`.

        The backward pass needs a second copy, in which the matrices after the stem are `transposed`.
        """
        scaled = np.zeros(1 + len(self._scales), np.float32)
        np.multiply(weights, self._scales, out=scaled[1:])
        for target, sources, members in zip((packed, transposed), self._sources, self.members, strict=True):
            if target:
                scaled.take(sources, out=target.owned, mode="clip")  # The default mode would write to a buffer first.
                for_python(add_up_gates, target.type, INTEGERS)(target.address, members.ctypes.data)

    def unpack_gradients(self, packed: Floats) -> Floats:
        """Return the gradient of the vector that `pack` takes, given that of the packed weights."""
        gradients: Floats = packed.take(self._places, mode="clip") * self._scales
        return gradients


packing_for = cache(Packing)


def in_fixed_point(weights: Packed, form: Form) -> Packed | None:
    """Convert the layers that work on each point, and the pair gates. Return None if a weight does not fit."""
    # Gates must lie below 1, so each channel's are divided by a scale, which moves into the layer that sends. The gates
    # of rare patterns grow so large that the messages would then overflow. So the rest of a large scale moves through
    # the ReLU, into the layer that receives.
    scales = 1.001 * np.abs(weights.pair_gates).max(2, keepdims=True) + 1e-6  # [block, panel, 1, lane]
    limit, largest_send = 2 ** (15 - MATRIX_BITS) - 0.001, 1.001 * np.abs(weights.send).max(2, keepdims=True)
    send_scales = np.minimum(scales, limit / np.maximum(limit / _SENT_SCALE, largest_send))
    send_bias = np.multiply(weights.send_bias, send_scales[:, :, 0], out=aligned_zeros(*weights.send_bias.shape))
    matrices = {
        "stem": weights.stem,
        "send": weights.send * send_scales,
        "receive": weights.receive * (scales / send_scales).reshape(weights.blocks, 1, -1, 1),
        "pooling_layer": weights.pooling_layer,
        "point_layer": weights.point_layer,
    }
    biases = (bias / LARGEST for bias in (send_bias, weights.pooling_bias, weights.context_bias))
    if not all(np.abs(array).max() < limit for array in (*matrices.values(), *biases)):
        return None
    rounded: dict[str, Any] = {name: _rounded(_in_order(each, form), MATRIX_BITS) for name, each in matrices.items()}
    return weights._replace(
        **rounded,
        send_bias=send_bias,
        pair_gates=_rounded(weights.pair_gates / scales, GATE_BITS),
        input_units=_rounded(weights.input_units, ACTIVATION_BITS),
    )


def _in_panels(
    weights: dict[str, NDArray[Any]], architecture: Architecture, lanes: int, transposed: bool
) -> list[NDArray[Any]]:
    """Return the arrays of `Packed`, up to the heads."""
    width, blocks = architecture.channels, [f"blocks.{index}" for index in range(architecture.blocks)]

    def padded(array: NDArray[Any]) -> NDArray[Any]:
        """Pad the last axis, of `C` channels or of two halves of `C` each, to whole panels."""
        halves = array.reshape(*array.shape[:-1], -1, width)
        return np.pad(halves, [(0, 0)] * array.ndim + [(0, -width % lanes)]).reshape(*array.shape[:-1], -1)

    def vectors(array: NDArray[Any]) -> NDArray[Any]:
        return padded(array).reshape(*array.shape[:-1], -1, lanes)

    def matrix(layer: str) -> NDArray[Any]:
        weight = weights[f"{layer}.weight"]
        return vectors(padded(weight.T if transposed else weight).T).swapaxes(0, 1)

    def bias(layer: str) -> NDArray[Any]:
        return vectors(weights[f"{layer}.bias"])

    def head(name: str) -> NDArray[Any]:
        last = np.pad(weights.get(f"{name}_head.bias", [0]), (0, lanes - 1))
        return np.vstack([vectors(weights[f"{name}_head.weight"][0]), last])

    stem = weights["stem.weight"].T
    return [
        vectors(np.pad(stem, ((0, -len(stem) % TILE), (0, 0)))).swapaxes(0, 1),
        np.stack([matrix(f"{block}.send") for block in blocks]),
        np.stack([bias(f"{block}.send") for block in blocks]),
        np.stack([vectors(weights[f"{block}.gates"].reshape(-1, width)).swapaxes(0, 1) for block in blocks]),
        np.stack([matrix(f"{block}.receive") for block in blocks]),
        *(part(layer) for layer in ("pooling_layer", "summary", "context") for part in (matrix, bias)),
        matrix("point_layer"),
        np.stack([head(name) for name in ("policy", *architecture.point_heads)]),
        np.stack([head(name) for name in ("value", *architecture.further_board_heads)]),
    ]


def _in_order(matrices: Floats, form: Form) -> Floats:
    """Interleave each two inputs, if one instruction multiplies both and adds the products."""
    if not form.pairs_inputs:
        return matrices
    *count, inputs, lanes = matrices.shape
    pairs = matrices[..., packing_order(form)].reshape(*count, inputs // 2, 2, lanes)
    return pairs.swapaxes(-1, -2).reshape(matrices.shape)


def _rounded(array: Floats, bits: int) -> NDArray[np.int16]:
    rounded = aligned_zeros(*array.shape, kind=np.int16)
    rounded[...] = np.rint(array * 2.0**bits)
    return rounded
