"""The losses and the backward pass on a CPU. Each position goes back while its activations are still in the cache."""

import math
from typing import NamedTuple

from alphazero.nn.lines.forms import ROWS, Form
from alphazero.nn.lines.layout import POINT_WEIGHT
from alphazero.nn.lines.packing import GATES
from alphazero.nn.lines.pointers import Pointer, Struct, aligned_zeros, at, c_function, call
from alphazero.nn.lines.product import add_outer, add_outer_row, multiply, multiply_row
from alphazero.nn.lines.spread import spread
from alphazero.nn.lines.vectors import add, lanes_of, multiply_add, splat, times, where_greater, where_positive, zeros
from gomoku.features import OPPONENT, OWN

OCCUPIED_LOGIT = -1e4
"""What the policy's loss puts in place of the logit of a stone."""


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


class Targets(NamedTuple):
    """A batch. With no moves to learn from, `entries` is -1, and `policy` and `values` hold the answers' gradients."""

    planes: Pointer  # [B, C, H * W]
    entries: int
    moves: Pointer  # [B, entries]
    policy: Pointer  # [B, entries], or [B, H * W]
    values: Pointer  # [B]
    weights: Pointer  # [2]: of one position's policy loss and value loss
    losses: Pointer  # [B, 2]


class Lesson(NamedTuple):
    """One thread's way to learn. Functions are addresses, and so are the structs that hold vectors."""

    evaluate_planes: int
    context: Pointer
    logits: Pointer  # [H * W]
    answers: Pointer  # [2]
    backward: int
    transposed: int
    work: int
    changes: int


@c_function
def learn(struct: Pointer, batch: Pointer, first: int, last: int, sums: int) -> float:
    """Add the gradients of some positions of a batch to the packed `sums`, and write their losses."""
    lesson, targets = struct[0], batch[0]
    found, logits = lesson.context[0].points, lesson.logits
    area = found[0].size * found[0].size
    for index in range(first, last):
        planes = at(targets.planes, index * found[0].planes * area)
        call(lesson.evaluate_planes, lesson.context, planes, 1, logits, lesson.answers)
        if targets.entries < 0:
            given, score = at(targets.policy, index * area), at(targets.values, index)
            call(lesson.backward, lesson.transposed, lesson.work, lesson.changes, found, given, score, sums)
            continue

        moves, policy = at(targets.moves, index * targets.entries), at(targets.policy, index * targets.entries)
        most, mass, loss, whole = -math.inf, 0.0, 0.0, 0.0
        for move in range(area):
            if planes[OWN * area + move] | planes[OPPONENT * area + move]:
                logits[move] = OCCUPIED_LOGIT
            most = max(most, logits[move])
        for each in range(targets.entries):
            mass += policy[each]
            loss += policy[each] * (most - logits[moves[each]])
        for move in range(area):
            logits[move] -= most
            logits[move] = math.exp(logits[move])
            whole += logits[move]
        for move in range(area):
            logits[move] *= targets.weights[0] * mass / whole
        for each in range(targets.entries):
            logits[moves[each]] -= targets.weights[0] * policy[each]
        targets.losses[2 * index] = loss + mass * math.log(whole)

        # The cross-entropy of the chance to win, whose logit is twice the score.
        odds, value = 2.0 * lesson.answers[0], targets.values[index]
        targets.losses[2 * index + 1] = (abs(odds) - odds * value) / 2 + math.log1p(math.exp(-abs(odds)))
        lesson.answers[0] = targets.weights[1] * (lesson.answers[1] - value)
        call(lesson.backward, lesson.transposed, lesson.work, lesson.changes, found, logits, lesson.answers, sums)
    return 0.0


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
    width = panels * lanes_of(work.trunk)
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
            gates, gate_sums = at(weights.gates, number * GATES), at(out.gates, number * GATES)
            to, source, forward = at(change.sent, first), at(change.heard, first), at(sent, first)
            own_gate, own, whole = gates[GATES - 1], zero, zero
            for row in range(rows):
                to[row], own = times(own_gate, source[row]), multiply_add(forward[row], source[row], own)
            spread(to, source, gates, points.windows, points.counts, forward, gate_sums)
            for row in range(rows):
                whole = add(whole, to[row])
            gate_sums[GATES - 1], out.biases[number] = add(gate_sums[GATES - 1], own), add(out.biases[number], whole)
        add_outer(at(out.layers, into), trunk, change.sent, square)
        multiply(change.trunk, change.sent, at(weights.layers, into), square, None, change.trunk, trunk)
    add_outer(out.stem, work.inputs, change.trunk, (rows, weights.inputs, panels))
    return 0.0
