"""The backward pass of one position, in floats. It goes through the layers of `forward` in reverse."""

from typing import NamedTuple

from alphazero.nn.lines.cpu.activations import (
    RECEIVED,
    SENT,
    TRUNK,
    activations_in,
    copy_activation,
    copy_heads,
    tape_floats,
)
from alphazero.nn.lines.cpu.forms import MOST_ROWS, Form
from alphazero.nn.lines.cpu.packing import Packed
from alphazero.nn.lines.cpu.pointers import Pointer, Struct, aligned_zeros, at, c_function
from alphazero.nn.lines.cpu.product import add_outer, add_outer_row, multiply, multiply_row
from alphazero.nn.lines.cpu.spread import spread_back
from alphazero.nn.lines.cpu.vectors import (
    add,
    lanes_of,
    multiply_add,
    splat,
    times,
    where_greater,
    where_positive,
    zeros,
)
from alphazero.nn.lines.layout import POINT_WEIGHT


class Gradients(NamedTuple):
    """One thread's memory for the gradients of the `Activations` of the same names, taken before any ReLU."""

    trunk: Pointer
    sent: Pointer
    received: Pointer
    pooled: Pointer
    summary: Pointer
    context: Pointer
    pair_gates: Pointer  # [block, panel, pair]: summed over the positions, until `collect_gate_gradients` takes them


def new_gradients(form: Form, weights: Packed) -> Struct:
    """Allocate `Gradients`."""
    vectors = MOST_ROWS, MOST_ROWS, MOST_ROWS, 2, 2, 1, weights.blocks * weights.pair_count
    return Struct(Gradients._make(aligned_zeros(count * weights.panels, form.lanes) for count in vectors), form)


@c_function
def backward(
    transposed: Pointer,
    found: Pointer,
    memory: Pointer,
    tape: Pointer,
    gradients: Pointer,
    point_heads: Pointer,
    board_heads: Pointer,
    packed_sums: Pointer,
) -> float:
    """Add the weights' gradients to `packed_sums`, given those of the outputs `[head, H * W]` and `[head]`.

    The gates' stay in `gradients`, as those of the pair gates.

    `tape` holds the activations that `forward` kept for these `Points`. They are restored into `memory`.
    """
    weights, points, grad, sums = transposed[0], found[0], gradients[0], packed_sums[0]
    rows, panels, zero = points.counts[0], weights.panels, zeros(weights.stem)
    work, width = activations_in(memory, weights, rows), panels * lanes_of(weights.stem)
    # The gradients of the rows that pad a tile are zero, so the weights' gradients may take them in.
    stride, square, pairs = work.stride, (work.stride, width, panels), weights.pair_count
    trunk = sent = received = work.trunk  # Each is restored just before its use, to memory that is in the cache.
    # Each call of `spread` prefetches a slice of the tape that the next position will read.
    tape_size = tape_floats(rows, width, weights.blocks)
    ahead, slice_size = tape, tape_size // (weights.blocks * panels)
    copy_heads(work, tape, weights, False)
    grad_features = grad_to_pool = grad.received  # Each is used up before the next is written.

    for row in range(panels * stride):
        grad_features[row] = zero
    for head in range(weights.point_head_count):
        given, first = at(point_heads, head * points.size * points.size), head * (panels + 1)
        for panel in range(panels):
            factor, grad_factor, grad_bias = weights.point_heads[first + panel], zero, zero
            for index in range(rows):
                row, scale = panel * stride + index, splat(grad_features, given[points.moves[index]])
                grad_features[row] = where_positive(multiply_add(scale, factor, grad_features[row]), work.features[row])
                grad_factor, grad_bias = multiply_add(scale, work.features[row], grad_factor), add(grad_bias, scale)
            sums.point_heads[first + panel] = add(sums.point_heads[first + panel], grad_factor)
            if panel == 0:
                sums.point_heads[first + panels] = add(sums.point_heads[first + panels], grad_bias)
    for panel in range(panels):
        whole = zero
        for row in range(panel * stride, panel * stride + rows):
            whole = add(whole, grad_features[row])
        grad.context[panel], sums.context_bias[panel] = whole, add(sums.context_bias[panel], whole)
    add_outer(sums.point_layer, trunk, grad_features, square)
    multiply(grad.trunk, grad_features, weights.point_layer, square, None, None, None)

    add_outer_row(sums.context, work.summary, grad.context, (1, 2 * width, panels))
    multiply_row(grad.summary, grad.context, weights.context, (1, width, 2 * panels), None, None, None)
    for head in range(weights.board_head_count):
        scale, first = splat(grad.summary, board_heads[head]), head * (2 * panels + 1)
        for panel in range(2 * panels):
            grad.summary[panel] = multiply_add(scale, weights.board_heads[first + panel], grad.summary[panel])
            sums.board_heads[first + panel] = multiply_add(scale, work.summary[panel], sums.board_heads[first + panel])
        sums.board_heads[first + 2 * panels] = add(sums.board_heads[first + 2 * panels], scale)
    for panel in range(2 * panels):
        grad.summary[panel] = where_positive(grad.summary[panel], work.summary[panel])
        sums.summary_bias[panel] = add(sums.summary_bias[panel], grad.summary[panel])
    add_outer_row(sums.summary, work.pooled, grad.summary, (1, 2 * width, 2 * panels))
    multiply_row(grad.pooled, grad.summary, weights.summary, (1, 2 * width, 2 * panels), None, None, None)

    for panel in range(panels):
        from_sum, whole = times(grad.pooled[panel], splat(work.pooled, POINT_WEIGHT)), zero
        most, from_maximum = work.pooled[panels + panel], grad.pooled[panels + panel]
        for row in range(panel * stride, panel * stride + rows):  # The first point with the maximum gets its gradient.
            here = work.to_pool[row]
            grad_to_pool[row] = where_positive(where_greater(most, here, from_sum, add(from_sum, from_maximum)), here)
            from_maximum, whole = where_greater(most, here, from_maximum, zero), add(whole, grad_to_pool[row])
        for row in range(panel * stride + rows, (panel + 1) * stride):
            grad_to_pool[row] = zero
        sums.pooling_bias[panel] = add(sums.pooling_bias[panel], whole)
    add_outer(sums.pooling_layer, trunk, grad_to_pool, square)
    multiply(grad.trunk, grad_to_pool, weights.pooling_layer, square, None, grad.trunk, trunk)

    for block in range(weights.blocks - 1, -1, -1):
        matrix = block * panels * width
        copy_activation(work, received, tape, block, RECEIVED, False)
        add_outer(at(sums.receive, matrix), received, grad.trunk, square)
        multiply(grad.received, grad.trunk, at(weights.receive, matrix), square, None, None, received)
        copy_activation(work, sent, tape, block, SENT, False)
        for panel in range(panels):
            first, number = panel * stride, block * panels + panel
            gates, gate_sums = (at(weights.pair_gates, number * pairs), at(grad.pair_gates, number * pairs))
            ahead, whole = at(ahead, -slice_size), zero
            spread_back(
                at(grad.sent, first), at(grad.received, first), gates, points, at(sent, first), gate_sums, ahead
            )
            for row in range(first, first + rows):
                whole = add(whole, grad.sent[row])
            sums.send_bias[number] = add(sums.send_bias[number], whole)
        copy_activation(work, trunk, tape, block, TRUNK, False)
        add_outer(at(sums.send, matrix), trunk, grad.sent, square)
        multiply(grad.trunk, grad.sent, at(weights.send, matrix), square, None, grad.trunk, trunk)
    add_outer(sums.stem, work.inputs, grad.trunk, (rows, weights.inputs, panels))
    return 0.0
