"""The forward pass of one position, in floats or in fixed point. It follows `LineNetwork.outputs`."""

import math

from alphazero.nn.lines.cpu.activations import (
    RECEIVED,
    SENT,
    TRUNK,
    activations_in,
    copy_activation,
    copy_heads,
    tape_floats,
)
from alphazero.nn.lines.cpu.forms import LARGEST
from alphazero.nn.lines.cpu.pointers import Pointer, at, c_function
from alphazero.nn.lines.cpu.points import INPUT_BYTES
from alphazero.nn.lines.cpu.product import RELU, multiply, multiply_row
from alphazero.nn.lines.cpu.spread import spread
from alphazero.nn.lines.cpu.vectors import (
    add,
    from_bytes,
    holds_floats,
    lanes_of,
    maximum,
    multiply_add,
    reaches,
    splat,
    times,
    total,
    widen_peak,
    zeros,
)
from alphazero.nn.lines.layout import FAR_LOGIT, POINT_WEIGHT


@c_function
def forward(
    packed: Pointer,
    found: Pointer,
    memory: Pointer,
    tape: Pointer,
    keep: int,
    point_heads: Pointer,
    board_heads: Pointer,
) -> float:
    """Write the outputs `[head, H * W]` and `[head]` of some `Points`, with the activations in `memory`.

    With `keep`, also save the activations to `tape`, for the backward pass.
    Return the score, which is the first board head's output; or NaN, if an activation leaves the range of fixed point.
    """
    weights, points = packed[0], found[0]
    rows, panels, lanes = points.counts[0], weights.panels, lanes_of(weights.stem)
    work, width = activations_in(memory, weights, rows), panels * lanes
    trunk, sent, received, stride, square = (
        work.trunk,
        work.sent,
        work.received,
        work.stride,
        (work.stride, width, panels),
    )
    keeping = keep != 0 and holds_floats(trunk)
    # Each call of `spread` prefetches a slice of the tape that the next position will write.
    tape_size = tape_floats(rows, width, weights.blocks) if keeping else 0
    ahead, slice_size = at(tape, tape_size), tape_size // (weights.blocks * panels)
    peak = zero = zeros(trunk)

    for panel in range((weights.inputs + lanes - 1) // lanes):
        for row in range(rows):
            inputs = from_bytes(at(points.inputs, row * INPUT_BYTES + panel * lanes), weights.input_units[panel])
            work.inputs[panel * stride + row], peak = inputs, widen_peak(peak, inputs)
        for row in range(rows, stride):
            work.inputs[panel * stride + row] = zero
    multiply(trunk, work.inputs, weights.stem, (stride, weights.inputs, panels), None, None, RELU)

    for block in range(weights.blocks):
        matrix = block * panels * width
        multiply(sent, trunk, at(weights.send, matrix), square, at(weights.send_bias, block * panels), None, None)
        for panel in range(panels):
            first, gates = panel * stride, at(weights.pair_gates, (block * panels + panel) * weights.pair_count)
            peak = widen_peak(peak, spread(at(received, first), at(sent, first), gates, points, ahead))
            ahead = at(ahead, slice_size)
        for row in range(work.span):
            peak = widen_peak(peak, trunk[row])
        if keeping:
            copy_activation(work, trunk, tape, block, TRUNK, True)
            copy_activation(work, sent, tape, block, SENT, True)
            copy_activation(work, received, tape, block, RECEIVED, True)
        multiply(trunk, received, at(weights.receive, matrix), square, None, trunk, RELU)

    multiply(work.to_pool, trunk, weights.pooling_layer, square, weights.pooling_bias, None, RELU)
    for panel in range(panels):
        whole = most = zeros(work.to_pool)
        for row in range(panel * stride, panel * stride + rows):
            whole, most = add(whole, work.to_pool[row]), maximum(most, work.to_pool[row])
            peak = widen_peak(peak, trunk[row])
        work.pooled[panel], work.pooled[panels + panel] = times(whole, splat(work.pooled, POINT_WEIGHT)), most
    if reaches(peak, LARGEST):
        return math.nan
    wide = 1, 2 * width, 2 * panels
    multiply_row(work.summary, work.pooled, weights.summary, wide, weights.summary_bias, None, RELU)
    multiply_row(work.context, work.summary, weights.context, (1, 2 * width, panels), weights.context_bias, None, None)
    multiply(work.features, trunk, weights.point_layer, square, work.context, None, RELU)
    if keeping:
        copy_heads(work, tape, weights, True)

    area = points.size * points.size
    for head in range(weights.point_head_count):
        out, factors = at(point_heads, head * area), at(weights.point_heads, head * (panels + 1))
        for move in range(area):
            out[move] = FAR_LOGIT if head == 0 else 0.0
        for row in range(rows):
            whole = factors[panels]
            for panel in range(panels):
                whole = multiply_add(work.features[panel * stride + row], factors[panel], whole)
            out[points.moves[row]] = total(whole)
    for head in range(weights.board_head_count):
        factors = at(weights.board_heads, head * (2 * panels + 1))
        whole = factors[2 * panels]
        for panel in range(2 * panels):
            whole = multiply_add(work.summary[panel], factors[panel], whole)
        board_heads[head] = total(whole)
    return board_heads[0]  # type: ignore[no-any-return]
