"""Passing the messages between the points, for one panel; and the way from the gates to the pair gates and back."""

from typing import Any

from alphazero.nn.lines.cpu.pairs import OWN_GATE, SHARED
from alphazero.nn.lines.cpu.pointers import Pointer, at, c_function, prefetch
from alphazero.nn.lines.cpu.points import GROUP, MESSAGE_OFFSET, Points, groups_of
from alphazero.nn.lines.cpu.vectors import (
    add,
    halve,
    holds_floats,
    multiply_add,
    relu,
    scaled_at,
    times,
    widen_peak,
    zeros,
)
from gomoku.jit import inner

_CACHE_LINE_FLOATS = 16


@inner
def spread(received: Pointer, sent: Pointer, gates: Pointer, points: Points, ahead: Pointer) -> Any:
    """Write what each row receives, after the ReLU. Return the peak of that before the ReLU.

    The peak also covers half of what is sent, which needs no room for sums and must only not have saturated.
    In floats, the memory from `ahead` on is prefetched meanwhile. That hides the latency of the learner's tape.
    """
    words, peak, own = points.messages, zeros(sent), gates[OWN_GATE]
    for group in range(groups_of(points.counts[0])):
        x, out = at(sent, group * GROUP), at(received, group * GROUP)
        a, b, c, d = times(own, x[0]), times(own, x[1]), times(own, x[2]), times(own, x[3])
        for _ in range(points.rounds[group]):
            a, b = _heard(words[0], gates, sent, a), _heard(words[0] >> 32, gates, sent, b)
            c, d = _heard(words[1], gates, sent, c), _heard(words[1] >> 32, gates, sent, d)
            words = at(words, 2)
            if holds_floats(sent):
                prefetch(ahead)
                ahead = at(ahead, _CACHE_LINE_FLOATS)
        for row, whole in enumerate((a, b, c, d)):
            out[row], peak = relu(whole), widen_peak(widen_peak(peak, whole), halve(x[row]))
    return peak


@inner
def spread_back(
    out: Pointer, gradient: Pointer, gates: Pointer, points: Points, sent: Pointer, sums: Pointer, ahead: Pointer
) -> None:
    """From the gradient of what was received, write that of what was `sent`, and add that of the gates to `sums`.

    `gates` and `sums` are both in the order of `PairTable.reverse`, so that the forward pass's list serves here too.
    """
    words, own, own_sum = points.messages, gates[OWN_GATE], zeros(sent)
    for group in range(groups_of(points.counts[0])):
        x, y = at(sent, group * GROUP), at(gradient, group * GROUP)
        a, b, c, d = times(own, y[0]), times(own, y[1]), times(own, y[2]), times(own, y[3])
        of_a, of_b, of_c, of_d = x[0], x[1], x[2], x[3]
        for _ in range(points.rounds[group]):
            first, second = words[0], words[1]
            a = _heard_back(first, gates, gradient, a, of_a, sums)
            b = _heard_back(first >> 32, gates, gradient, b, of_b, sums)
            c = _heard_back(second, gates, gradient, c, of_c, sums)
            d = _heard_back(second >> 32, gates, gradient, d, of_d, sums)
            words, ahead = at(words, 2), at(ahead, _CACHE_LINE_FLOATS)
            prefetch(ahead)
        for row, whole in enumerate((a, b, c, d)):
            out[group * GROUP + row], own_sum = whole, multiply_add(x[row], y[row], own_sum)
    sums[OWN_GATE] = add(sums[OWN_GATE], own_sum)


@inner
def _heard(message: int, gates: Pointer, sent: Pointer, whole: Any) -> Any:
    """Add to a sum the message in the low 32 bits of a word."""
    return multiply_add(_of_pair(gates, message)[0], _of_sender(sent, message)[0], whole)


@inner
def _heard_back(message: int, gates: Pointer, gradient: Pointer, whole: Any, sent: Any, sums: Pointer) -> Any:
    theirs, gate, gate_sum = _of_sender(gradient, message)[0], _of_pair(gates, message)[0], _of_pair(sums, message)
    gate_sum[0] = multiply_add(theirs, sent, gate_sum[0])
    return multiply_add(gate, theirs, whole)


@inner
def _of_pair(vectors: Pointer, message: int) -> Pointer:
    return scaled_at(vectors, message >> 16 & 0xFFFF)


@inner
def _of_sender(vectors: Pointer, message: int) -> Pointer:
    return scaled_at(scaled_at(vectors, -MESSAGE_OFFSET), message & 0xFFFF)


@c_function
def add_up_gates(packed: Pointer, members: Pointer) -> float:
    """Write the `pair_gates` of `Packed` weights, given the `members` of a `PairTable`."""
    weights = packed[0]
    for panel in range(weights.blocks * weights.panels):
        gates = at(weights.gates, panel * weights.gate_count)
        for pair in range(weights.pair_count):
            whole = zeros(gates)
            for index in range(pair * SHARED, (pair + 1) * SHARED):
                if members[index] >= 0:
                    whole = add(whole, gates[members[index]])
            weights.pair_gates[panel * weights.pair_count + pair] = whole
    return 0.0


@c_function
def collect_gate_gradients(packed_sums: Pointer, members: Pointer, gradients: Pointer) -> float:
    """Move the pair gates' `Gradients` to the gates of `Packed` sums, and leave zeros behind."""
    sums = packed_sums[0]
    for panel in range(sums.blocks * sums.panels):
        gates, pairs = at(sums.gates, panel * sums.gate_count), at(gradients[0].pair_gates, panel * sums.pair_count)
        for pair in range(sums.pair_count):
            gradient, pairs[pair] = pairs[pair], zeros(gates)
            for index in range(pair * SHARED, (pair + 1) * SHARED):
                if members[index] >= 0:
                    gates[members[index]] = add(gates[members[index]], gradient)
    return 0.0
