"""The backward pass on a CPU, for the position whose activations are still in the cache."""

from typing import NamedTuple

from alphazero.nn.lines.forms import ROWS, Form
from alphazero.nn.lines.layout import POINT_WEIGHT
from alphazero.nn.lines.pointers import Pointer, Struct, aligned_zeros, at, c_function
from alphazero.nn.lines.product import add_outer, add_outer_row, multiply, multiply_row
from alphazero.nn.lines.spread import spread
from alphazero.nn.lines.vectors import add, lanes_of, multiply_add, splat, times, where_greater, where_positive, zeros


class Changes(NamedTuple):
    """One thread's gradients of the activations of the same names."""

    trunk: Pointer  # [panel, ROWS]
    heard: Pointer  # [panel, ROWS]; before that, of the head and the survey
    sent: Pointer  # [panel, ROWS]
    pooled: Pointer  # [2 * panel]
    summary: Pointer  # [2 * panel]
    context: Pointer  # [panel]


def new_changes(form: Form, panels: int) -> Struct:
    """Allocate the gradients of activations."""
    rows = [aligned_zeros(panels, ROWS, form.lanes) for _ in range(3)]
    return Struct(Changes(*rows, *(aligned_zeros(count * panels, form.lanes) for count in (2, 2, 1))), form)


@c_function
def backward(
    transposed: Pointer,
    workspace: Pointer,
    changes: Pointer,
    found: Pointer,
    logits: Pointer,
    score: Pointer,
    sums: Pointer,
) -> float:
    """Add the weights' gradients to `sums`, given those of the logits and the score of the last forward pass."""
    weights, work, change, points, out = transposed[0], workspace[0], changes[0], found[0], sums[0]
    rows, panels, blocks, zero = points.counts[0], weights.panels, weights.blocks, zeros(work.trunk)
    width, count = panels * lanes_of(work.trunk), weights.gate_count
    square, layer = (rows, width, panels), panels * width
    end, survey, head = at(work.trunk, blocks * work.step), 2 * blocks * layer, (2 * blocks + 1) * layer

    for panel in range(panels):
        policy = context = zero
        for index in range(rows):
            row, logit = panel * ROWS + index, splat(work.head, logits[points.moves[index]])
            change.heard[row] = where_positive(times(logit, weights.policy[panel]), work.head[row])
            policy, context = multiply_add(logit, work.head[row], policy), add(context, change.heard[row])
        bias = at(out.biases, (blocks + 1) * panels + panel)
        out.policy[panel], bias[0] = add(out.policy[panel], policy), add(bias[0], context)
        change.context[panel] = context
    add_outer(at(out.layers, head), end, change.heard, square)
    multiply(change.trunk, change.heard, at(weights.layers, head), square, None, None, None)

    add_outer_row(out.context, work.summary, change.context, (1, 2 * width, panels))
    multiply_row(change.summary, change.context, weights.context, (1, width, 2 * panels), None, None, None)
    for panel in range(2 * panels):
        scale, summary = splat(work.summary, score[0]), work.summary[panel]
        out.value[panel] = multiply_add(scale, summary, out.value[panel])
        change.summary[panel] = where_positive(
            multiply_add(scale, weights.value[panel], change.summary[panel]), summary
        )
        out.summary_bias[panel] = add(out.summary_bias[panel], change.summary[panel])
    add_outer_row(out.summary, work.pooled, change.summary, (1, 2 * width, 2 * panels))
    multiply_row(change.pooled, change.summary, weights.summary, (1, 2 * width, 2 * panels), None, None, None)

    for panel in range(panels):
        shared, bias = times(change.pooled[panel], splat(work.pooled, POINT_WEIGHT)), at(out.biases, blocks * panels)
        most, unclaimed, whole = work.pooled[panels + panel], change.pooled[panels + panel], zero
        for row in range(panel * ROWS, panel * ROWS + rows):  # The first point that has the maximum gets its gradient.
            here = work.survey[row]
            change.heard[row] = where_positive(where_greater(most, here, shared, add(shared, unclaimed)), here)
            unclaimed, whole = where_greater(most, here, unclaimed, zero), add(whole, change.heard[row])
        bias[panel] = add(bias[panel], whole)
    add_outer(at(out.layers, survey), end, change.heard, square)
    multiply(change.trunk, change.heard, at(weights.layers, survey), square, None, change.trunk, end)

    for block in range(blocks - 1, -1, -1):
        trunk, sent = at(work.trunk, block * work.step), at(work.sent, block * work.step)
        heard, into = at(work.heard, block * work.step), 2 * block * layer
        add_outer(at(out.layers, into + layer), heard, change.trunk, square)
        multiply(change.heard, change.trunk, at(weights.layers, into + layer), square, None, None, heard)
        for panel in range(panels):
            first, number = panel * ROWS, block * panels + panel
            gates, gate_sums = at(weights.gates, number * count), at(out.gates, number * count)
            to, source, forward = at(change.sent, first), at(change.heard, first), at(sent, first)
            own_gate, own, whole = gates[count - 1], zero, zero
            for row in range(rows):
                to[row], own = times(own_gate, source[row]), multiply_add(forward[row], source[row], own)
            spread(to, source, gates, (points.windows, points.counts, points.patterns), forward, gate_sums)
            for row in range(rows):
                whole = add(whole, to[row])
            gate_sums[count - 1], out.biases[number] = add(gate_sums[count - 1], own), add(out.biases[number], whole)
        add_outer(at(out.layers, into), trunk, change.sent, square)
        multiply(change.trunk, change.sent, at(weights.layers, into), square, None, change.trunk, trunk)
    add_outer(out.stem, work.inputs, change.trunk, (rows, weights.inputs, panels))
    return 0.0
