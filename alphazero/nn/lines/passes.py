"""The forward and backward passes on a CPU, one position at a time, so that all of it stays in the cache.

Here the biases of `Weights` are rows, `[L + 2, 1, C]` and `[1, 2 C]`, and the gates are scaled, `[L, kinds + 1, C]`.
Weights in fixed point can go forward only, and then the points' inputs and the blocks' activations are of that kind.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from alphazero.nn.lines.algebra import add_gate_gradient, add_rows, keep_where_positive, peak, rectify, spread
from alphazero.nn.lines.fixed import LARGEST
from alphazero.nn.lines.layout import FAR_LOGIT, POINT_WEIGHT, Floats, Weights
from alphazero.nn.lines.points import SPARE_ROWS, Points, find_points, new_points
from alphazero.nn.lines.product import LINEAR, RELU, add_outer, multiply
from alphazero.nn.lines.vectors import LANES, add, load, maximum, multiply_add, splat, store, total, unit, where_greater
from gomoku.jit import as_int, kernel

_ONE = as_int(1)


class Workspace(NamedTuple):
    """One thread's memory for one size of board."""

    size: int
    points: Points
    trunk: Floats  # [L + 1, row, C]
    sent: Floats  # [L, row, C]
    heard: Floats  # [L, row, C]
    heads: Floats  # [2, row, C]: the survey and the head
    gradients: Floats  # [3, row, C]
    whole: Floats  # [4, 4, 2 C]: in the first rows, the pooled survey, the summary, and their gradients
    context: Floats  # [2, 4, C]: in the first rows, the context and its gradient
    zero: Floats  # [1, 2 C]


def new_workspace(weights: Weights, planes: int, size: int) -> Workspace:
    """Allocate the memory for a shape of network and of planes."""
    width, kind = len(weights.policy), weights.stem.dtype
    blocks, rows = len(weights.layers) // 2 - 1, size * size + SPARE_ROWS
    return Workspace(
        size,
        new_points(size, planes, kind),
        *(aligned_zeros(count, rows, width, kind=kind) for count in (blocks + 1, blocks, blocks)),
        *(aligned_zeros(count, rows, width) for count in (2, 3)),
        aligned_zeros(4, 4, 2 * width),
        aligned_zeros(2, 4, width),
        aligned_zeros(1, 2 * width),
    )  # type: ignore[call-arg]


def aligned_zeros(*shape: int, kind: DTypeLike = np.float32) -> Floats:
    """Return zeros that start on a cache line, so that no vector lies across two, with room for three more rows."""
    count = int(np.prod(shape))
    memory = np.zeros(count + 3 * shape[-1] + 2 * LANES, kind)
    start = -memory.ctypes.data % 64 // memory.itemsize
    return memory[start : start + count].reshape(shape)


@kernel
def forward(weights: Weights, work: Workspace, planes: NDArray[np.uint8], logits: Floats, scores: Floats) -> None:
    """From planes `[B, C, H * W]`, write logits `[B, H * W]`, and scores `[B]` whose tanh is the value.

    A score is NaN if its position is beyond the range of fixed point.
    """
    head, one = work.heads[1], unit(work.trunk)
    for index in range(len(planes)):
        rows, _ = _activate(weights, work, planes[index])
        scores[index] = _dot(work.whole[1], as_int(0), weights.value)
        if one > 1 and max(peak(work.trunk, rows), peak(work.sent, rows), peak(work.heard, rows)) > LARGEST * one:
            scores[index] = np.nan
        logits[index] = FAR_LOGIT
        for row in range(rows):
            logits[index, work.points.moves[row]] = _dot(head, row, weights.policy)


@kernel
def backward(
    weights: Weights,
    transposed: Weights,
    work: Workspace,
    planes: NDArray[np.uint8],
    logits: Floats,
    scores: Floats,
    out: Weights,
) -> None:
    """Add the weights' gradients to `out`, given those of the results of `forward`, which it works out again."""
    trunk, heard, sent = work.gradients[0], work.gradients[1], work.gradients[2]
    for index in range(len(planes)):
        rows, count = _activate(weights, work, planes[index])
        windows = work.points.windows[:count]
        _heads_backward(weights, transposed, work, rows, logits[index], scores[index], out)
        for block in range(len(work.sent) - 1, -1, -1):
            keep_where_positive(trunk, work.trunk[block + 1], rows)
            add_outer(out.layers[2 * block + 1], work.heard[block], trunk, rows)
            multiply(heard, trunk, transposed.layers[2 * block + 1], work.zero, rows, LINEAR)
            keep_where_positive(heard, work.heard[block], rows)
            add_gate_gradient(out.gates[block], work.sent[block], heard, windows, rows)
            spread(sent, heard, weights.gates[block], windows, rows)
            add_outer(out.layers[2 * block], work.trunk[block], sent, rows)
            add_rows(out.biases[block], sent, rows)
            multiply(trunk, sent, transposed.layers[2 * block], trunk, rows, LINEAR)
        keep_where_positive(trunk, work.trunk[0], rows)
        add_outer(out.stem, work.points.inputs, trunk, rows)


@kernel
def _activate(weights: Weights, work: Workspace, planes: NDArray[np.uint8]) -> tuple[int, int]:
    """Run all but the last layers, and return the number of points and of windows."""
    rows, count = find_points(planes, work.size, work.points)
    blocks, windows = len(work.sent), work.points.windows[:count]
    multiply(work.trunk[0], work.points.inputs, weights.stem, work.zero, rows, RELU)
    for block in range(blocks):
        trunk, sent, heard = work.trunk[block], work.sent[block], work.heard[block]
        multiply(sent, trunk, weights.layers[2 * block], weights.biases[block], rows, LINEAR)
        spread(heard, sent, weights.gates[block], windows, rows)
        rectify(heard, rows)
        multiply(work.trunk[block + 1], heard, weights.layers[2 * block + 1], trunk, rows, RELU)
    trunk, survey, pooled, summary = work.trunk[blocks], work.heads[0], work.whole[0], work.whole[1]
    multiply(survey, trunk, weights.layers[2 * blocks], weights.biases[blocks], rows, RELU)
    width = survey.shape[1]
    for column in range(0, width, LANES):
        whole = most = splat(0.0)
        for row in range(rows):
            whole = add(whole, load(survey, row * width + column))
            most = maximum(most, load(survey, row * width + column))
        store(pooled, column, multiply_add(whole, splat(POINT_WEIGHT), splat(0.0)))
        store(pooled, width + column, most)
    multiply(summary, pooled, weights.summary, weights.summary_bias, _ONE, RELU)
    multiply(work.context[0], summary, weights.context, weights.biases[blocks + 1], _ONE, LINEAR)
    multiply(work.heads[1], trunk, weights.layers[2 * blocks + 1], work.context[0, :1], rows, RELU)
    return rows, count


@kernel
def _heads_backward(
    weights: Weights, transposed: Weights, work: Workspace, rows: int, logits: Floats, score: float, out: Weights
) -> None:
    """Leave the gradient of the end of the trunk in `work.gradients[0]`."""
    blocks, width = len(work.sent), len(weights.policy)
    end, survey, head = work.trunk[blocks], work.heads[0], work.heads[1]
    trunk, change, context = work.gradients[0], work.gradients[1], work.context[1]
    pooled, summary, to_pooled, to_summary = work.whole[0], work.whole[1], work.whole[2], work.whole[3]
    for row in range(rows):
        logit = splat(logits[work.points.moves[row]])
        for column in range(0, width, LANES):
            store(out.policy, column, multiply_add(logit, load(head, row * width + column), load(out.policy, column)))
            store(change, row * width + column, multiply_add(logit, load(weights.policy, column), splat(0.0)))
    keep_where_positive(change, head, rows)
    add_outer(out.layers[2 * blocks + 1], end, change, rows)
    multiply(trunk, change, transposed.layers[2 * blocks + 1], work.zero, rows, LINEAR)
    context[0] = 0
    add_rows(context, change, rows)
    add_rows(out.biases[blocks + 1], context, _ONE)
    add_outer(out.context, summary, context, _ONE)
    for column in range(2 * width):
        out.value[column] += score * summary[0, column]
        to_summary[0, column] = score * weights.value[column]
    multiply(to_summary, context, transposed.context, to_summary[:1], _ONE, LINEAR)
    keep_where_positive(to_summary, summary, _ONE)
    add_rows(out.summary_bias, to_summary, _ONE)
    add_outer(out.summary, pooled, to_summary, _ONE)
    multiply(to_pooled, to_summary, transposed.summary, work.zero, _ONE, LINEAR)
    for column in range(0, width, LANES):
        shared = multiply_add(load(to_pooled, column), splat(POINT_WEIGHT), splat(0.0))
        most, unclaimed = load(pooled, width + column), load(to_pooled, width + column)
        for row in range(rows):  # The first point that has the maximum gets its gradient.
            here = load(survey, row * width + column)
            store(change, row * width + column, where_greater(most, here, shared, add(shared, unclaimed)))
            unclaimed = where_greater(most, here, unclaimed, splat(0.0))
    keep_where_positive(change, survey, rows)
    add_outer(out.layers[2 * blocks], end, change, rows)
    add_rows(out.biases[blocks], change, rows)
    multiply(trunk, change, transposed.layers[2 * blocks], trunk, rows, LINEAR)


@kernel
def _dot(matrix: Floats, row: int, vector: Floats) -> float:
    whole = splat(0.0)
    for column in range(0, len(vector), LANES):
        whole = multiply_add(load(matrix, row * len(vector) + column), load(vector, column), whole)
    return total(whole)  # type: ignore[no-any-return]
