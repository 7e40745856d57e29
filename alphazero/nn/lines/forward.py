"""The forward pass on a CPU, one position at a time, so that all of it stays in the cache."""

import math
from typing import NamedTuple

from numpy.typing import DTypeLike

from alphazero.nn.lines.forms import LARGEST, LARGEST_SENT, ROWS, Form
from alphazero.nn.lines.layout import FAR_LOGIT, POINT_WEIGHT
from alphazero.nn.lines.pointers import Pointer, Struct, aligned_zeros, at, c_function
from alphazero.nn.lines.points import INPUT_BYTES
from alphazero.nn.lines.product import RELU, multiply, multiply_row
from alphazero.nn.lines.spread import spread
from alphazero.nn.lines.vectors import (
    add,
    from_bytes,
    halve,
    lanes_of,
    maximum,
    multiply_add,
    reaches,
    relu,
    splat,
    times,
    total,
    widen_peak,
    zeros,
)


class Workspace(NamedTuple):
    """One thread's activations. Those up to `heard` are in the weights' kind of number, and the rest are floats."""

    step: int  # The vectors from one block's activations to the next's; 0 if each overwrites the last.
    inputs: Pointer  # [panel, ROWS]
    trunk: Pointer  # [block + 1, panel, ROWS]
    sent: Pointer  # [block, panel, ROWS]
    heard: Pointer  # [block, panel, ROWS]
    survey: Pointer  # [panel, ROWS]
    head: Pointer  # [panel, ROWS]
    pooled: Pointer  # [2 * panel]
    summary: Pointer  # [2 * panel]
    context: Pointer  # [panel]


def new_workspace(form: Form, kind: DTypeLike, panels: int, kept_blocks: int) -> Struct:
    """Allocate activations. Learning keeps those of every block, and playing none."""
    lanes, blocks = form.lanes, max(1, kept_blocks)
    sent, heard = aligned_zeros(2, blocks, panels, ROWS, lanes, kind=kind)
    workspace = Workspace(
        step=panels * ROWS if kept_blocks else 0,
        inputs=aligned_zeros(INPUT_BYTES // lanes, ROWS, lanes, kind=kind),
        trunk=aligned_zeros(kept_blocks + 1, panels, ROWS, lanes, kind=kind),
        sent=sent,
        heard=heard,
        survey=aligned_zeros(panels, ROWS, lanes),
        head=aligned_zeros(panels, ROWS, lanes),
        pooled=aligned_zeros(2 * panels, lanes),
        summary=aligned_zeros(2 * panels, lanes),
        context=aligned_zeros(panels, lanes),
    )
    return Struct(workspace, form)


@c_function
def forward(packed: Pointer, workspace: Pointer, found: Pointer, logits: Pointer) -> float:
    """Write all the logits of some `Points`, and return the score. It is NaN beyond the range of fixed point."""
    weights, work, points = packed[0], workspace[0], found[0]
    rows, panels, lanes, trunk = points.counts[0], weights.panels, lanes_of(work.trunk), work.trunk
    width = panels * lanes
    square, layer = (rows, width, panels), panels * width
    peak = zeros(trunk)

    for panel in range((weights.inputs + lanes - 1) // lanes):
        for row in range(rows):
            inputs = from_bytes(at(points.inputs, row * INPUT_BYTES + panel * lanes), weights.units[panel])
            work.inputs[panel * ROWS + row], peak = inputs, widen_peak(peak, inputs)
    multiply(trunk, work.inputs, weights.stem, (rows, weights.inputs, panels), None, None, RELU)

    for block in range(weights.blocks):
        sent, heard = at(work.sent, block * work.step), at(work.heard, block * work.step)
        into = at(weights.layers, 2 * block * layer)
        multiply(sent, trunk, into, square, at(weights.biases, block * panels), None, None)
        for panel in range(panels):
            first, gates = panel * ROWS, at(weights.gates, (block * panels + panel) * weights.gate_count)
            own_gate, sent_peak = gates[weights.gate_count - 1], zeros(sent)
            for row in range(first, first + rows):
                peak, sent_peak = widen_peak(peak, trunk[row]), widen_peak(sent_peak, sent[row])
                heard[row] = times(own_gate, sent[row])
            halved = reaches(sent_peak, LARGEST_SENT)
            if halved:
                for row in range(first, first + rows):
                    peak = widen_peak(peak, sent[row])
                    sent[row], heard[row] = halve(sent[row]), halve(heard[row])
            lists = points.windows, points.counts, points.patterns
            spread(at(heard, first), at(sent, first), gates, lists, None, None)
            if halved:
                for row in range(first, first + rows):
                    heard[row] = add(heard[row], heard[row])
            for row in range(first, first + rows):
                peak = widen_peak(peak, heard[row])
                heard[row] = relu(heard[row])
        multiply(at(trunk, work.step), heard, at(into, layer), square, None, trunk, RELU)
        trunk = at(trunk, work.step)

    heads, biases = at(weights.layers, 2 * weights.blocks * layer), at(weights.biases, weights.blocks * panels)
    multiply(work.survey, trunk, heads, square, biases, None, RELU)
    for panel in range(panels):
        whole = most = zeros(work.survey)
        for row in range(panel * ROWS, panel * ROWS + rows):
            whole, most = add(whole, work.survey[row]), maximum(most, work.survey[row])
            peak = widen_peak(peak, trunk[row])
        work.pooled[panel], work.pooled[panels + panel] = times(whole, splat(work.pooled, POINT_WEIGHT)), most
    if reaches(peak, LARGEST):
        return math.nan
    wide = 1, 2 * width, 2 * panels
    multiply_row(work.summary, work.pooled, weights.summary, wide, weights.summary_bias, None, RELU)
    multiply_row(work.context, work.summary, weights.context, (1, 2 * width, panels), at(biases, panels), None, None)
    multiply(work.head, trunk, at(heads, layer), square, work.context, None, RELU)

    for move in range(points.size * points.size):
        logits[move] = FAR_LOGIT
    for row in range(rows):
        whole = zeros(work.head)
        for panel in range(panels):
            whole = multiply_add(work.head[panel * ROWS + row], weights.policy[panel], whole)
        logits[points.moves[row]] = total(whole)
    whole = zeros(work.summary)
    for panel in range(2 * panels):
        whole = multiply_add(work.summary[panel], weights.value[panel], whole)
    return total(whole)  # type: ignore[no-any-return]
