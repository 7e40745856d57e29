"""Rescaling a network that has outgrown fixed point, into one that fits and computes the same function.

A ReLU commutes with a positive factor. So a channel can be multiplied by one if the layers that read it divide it out
again. The trunk has one factor for each channel, since every block adds to it, and each block has its own for the
messages. They are chosen from the activations on a few fixed positions, so they depend on nothing but the weights.
"""

import random
import warnings
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alphazero.nn.architecture import Architecture
from alphazero.nn.lines.cpu.activations import RECEIVED, SENT, TRUNK, last_block
from alphazero.nn.lines.cpu.forms import LARGEST, Form
from alphazero.nn.lines.cpu.packed_network import PackedNetwork, packed_floats
from alphazero.nn.lines.cpu.packing import Packed, in_fixed_point
from alphazero.nn.lines.cpu.pointers import aligned_zeros
from alphazero.nn.snapshot import Snapshot
from alphazero.system.storage import all_finite
from gomoku import Board
from gomoku.encoding import encode
from gomoku.features import Features
from mcts.evaluator import Evaluation

_PEAK = LARGEST / 3
"""What a channel's largest activation is scaled to. The rest of the range is for positions unlike the probes."""

_QUIET_SHARE = 1 / 4
"""A channel's peak counts as at least this share of its layer's, since other positions may excite it more."""

_MOST_OVERFLOWS = 1 / 4
"""The share of the probes that may leave the range of fixed point. They are harsher than the positions of games: at
this share, hardly any of those do."""

_LARGEST_ERROR = 0.025
"""The most that rounding may move the probes' values, or their policies' probability, on average."""

_LARGEST_WEIGHT, _LARGEST_GATE = 7.5, 0.998
_TINY = 1e-9
_MOST_ROUNDS = 20

_PROBES = ((11, 3), (18, 3), (25, 3), (32, 4), (39, 4), (46, 7), (60, 6), (75, 7), (45, 4))
"""Each probe's stones, and their greatest distance from the centre."""


class _Peaks(NamedTuple):
    """The largest magnitude of each channel's activations and gates."""

    trunk: NDArray[np.float32]  # [C], over all blocks
    sent: NDArray[np.float32]  # [block, C]
    received: NDArray[np.float32]  # [block, C], before the ReLU
    pair_gates: NDArray[np.floating]  # [block, C]


def fitted_to_fixed_point(model: Snapshot, floats: Packed, form: Form) -> Packed | None:
    """Return the weights in fixed point: as they are if they and the probes' activations fit, and else rescaled."""
    shape = model.architecture
    fixed, probes = in_fixed_point(floats, form), _probe_planes(shape.features)
    # With no floats to fall back on, a position that does not fit gets NaN.
    if fixed and np.isnan(PackedNetwork(shape, fixed, fixed, form).evaluate(probes).values).mean() <= _MOST_OVERFLOWS:
        return fixed
    if not all_finite(model.weights):
        return None
    rescaled = _rescaled(model, _peaks(shape, floats, form, probes))
    fixed = in_fixed_point(packed_floats(rescaled, form), form) if rescaled else None
    if fixed and _agree(*(PackedNetwork(shape, each, floats, form).evaluate(probes) for each in (fixed, floats))):
        return fixed
    warnings.warn("the network does not fit fixed point, so it runs in floats, at about half the speed", stacklevel=1)
    return None


def _agree(found: Evaluation, exact: Evaluation) -> bool:
    """Whether rounding has spared the answers. A trunk that grows a hundredfold loses its first blocks to it."""
    odds = [np.exp(each.logits - each.logits.max(1, keepdims=True)) for each in (found, exact)]
    policy, exact_policy = (each / each.sum(1, keepdims=True) for each in odds)
    moved = np.abs(policy - exact_policy).sum(1).mean() / 2
    return bool(max(moved, np.abs(found.values - exact.values).mean()) < _LARGEST_ERROR)


@cache
def _probe_planes(features: Features) -> NDArray[np.uint8]:
    """Return the planes of some positions in which nobody blocks. Their many threats make for large activations."""
    rng, boards = random.Random(0), []
    for number, (stones, reach) in enumerate(_PROBES):
        board = Board(15, "renju" if number % 2 else "freestyle")
        points = [(7 + x, 7 + y) for x in range(-reach, reach + 1) for y in range(-reach, reach + 1)]
        for point in sorted(points, key=lambda _: rng.random())[:stones]:
            if board.is_legal(point):
                board.push(point)
            if board.outcome:
                board.pop()
        boards.append(board)
    return encode(boards, features)


def _peaks(architecture: Architecture, floats: Packed, form: Form, planes: NDArray[np.uint8]) -> _Peaks:
    """Measure the activations. A network that is cut short leaves those of its last block in the kernels' memory."""
    size, width = planes.shape[-1], floats.panels * form.lanes
    peaks = np.zeros((floats.blocks + 1, 3, floats.panels, form.lanes), np.float32)
    for blocks in range(floats.blocks + 1):
        # Only the positive part of what is received is left. Negating the last gates shows the other part.
        negated = aligned_zeros(*floats.pair_gates.shape)
        negated[:] = floats.pair_gates
        negated[blocks - 1] *= -1
        for gates, wanted in ((floats.pair_gates, slice(None)), (negated, RECEIVED)):
            short = floats._replace(blocks=blocks, pair_gates=gates)
            network = PackedNetwork(architecture, short, short, form)
            context = network.context(size).fields
            for position in planes:
                network.evaluate(position[None])
                rows = int(context.points.fields.counts[0])
                found = np.abs(last_block(context.activations, floats, rows)[wanted]).max(-2)
                peaks[blocks, wanted] = np.maximum(peaks[blocks, wanted], found)
    by_channel = peaks.reshape(-1, 3, width)[:, :, : architecture.channels]
    pair_gates = _largest(floats.pair_gates, 2).reshape(-1, width)[:, : architecture.channels]
    return _Peaks(by_channel[:, TRUNK].max(0), by_channel[1:, SENT], by_channel[1:, RECEIVED], pair_gates)


def _rescaled(model: Snapshot, peaks: _Peaks) -> Snapshot | None:
    """Return a network with the same outputs, whose weights and activations suit fixed point, if any."""
    shape, weights = model.architecture, {name: array.astype(np.float64) for name, array in model.weights.items()}
    blocks = [f"blocks.{index}" for index in range(shape.blocks)]
    gates, send, receive = (
        np.stack([weights[f"{block}.{name}"] for block in blocks])
        for name in ("gates", "send.weight", "receive.weight")
    )
    gates = gates.reshape(shape.blocks, -1, shape.channels)
    gate_factors = _LARGEST_GATE / peaks.pair_gates
    receive = receive / gate_factors[:, None]

    # Start from the factors that the activations allow, and lower them until every weight fits too.
    trunk = np.minimum(_factors_for(peaks.trunk), _LARGEST_WEIGHT / _largest(weights["stem.weight"], 1))
    sent = _factors_for(np.maximum(peaks.sent, peaks.received * gate_factors))
    for _ in range(_MOST_ROUNDS):
        sent = np.minimum(sent, _LARGEST_WEIGHT / _largest(send / trunk, 2))
        allowed = _LARGEST_WEIGHT / _largest(receive / sent[:, None], (0, 2))
        if (trunk <= allowed).all():
            break
        trunk = np.minimum(trunk, allowed)
    else:
        return None

    weights["stem.weight"] *= trunk[:, None]
    for index, block in enumerate(blocks):
        weights[f"{block}.gates"] = (gates[index] * gate_factors[index]).ravel()
        weights[f"{block}.send.weight"] = sent[index, :, None] * send[index] / trunk
        weights[f"{block}.send.bias"] *= sent[index]
        weights[f"{block}.receive.weight"] = trunk[:, None] * receive[index] / sent[index]
    # The two layers that read the trunk put out floats. With weights up to 1, their 32-bit sums cannot overflow.
    for layer, scaled_with, reader in (
        ("pooling_layer", ["pooling_layer.bias"], "summary.weight"),
        ("point_layer", ["context.weight", "context.bias"], "policy_head.weight"),
    ):
        weights[f"{layer}.weight"] /= trunk
        factor = 1 / _largest(weights[f"{layer}.weight"], (0, 1))
        for name in (f"{layer}.weight", *scaled_with):
            weights[name] *= factor
        weights[reader] /= factor
    return Snapshot(shape, {name: array.astype(np.float32) for name, array in weights.items()})


def _factors_for(peaks: NDArray[np.floating]) -> NDArray[np.floating]:
    counted: NDArray[np.floating] = np.maximum(peaks, _QUIET_SHARE * _largest(peaks, -1)[..., None])
    return _PEAK / counted


def _largest(array: NDArray[np.floating], axis: int | tuple[int, ...]) -> NDArray[np.floating]:
    largest: NDArray[np.floating] = np.abs(array).max(axis) + _TINY
    return largest
