"""The two kernels that play: one takes a batch of planes, and the other the search's own `Grid`."""

import math
from typing import NamedTuple

import numpy as np

from alphazero.nn.lines.cpu.pointers import Pointer, at, c_function, call, put_word
from alphazero.nn.lines.cpu.points import INPUT_BYTES
from gomoku.features import OPPONENT, OWN, RAW_PLANES, THREAT_PLANES, rule_planes, threat_planes
from gomoku.grid import STRIDE, Grid
from gomoku.jit import inner, lowest_bit
from gomoku.patterns import REACH


class Context(NamedTuple):
    """One thread's handle on a network. Kernels and weights are plain addresses, so these kernels serve every form."""

    points: Pointer
    activations: Pointer
    score: Pointer  # [2]: the value's score, and the logarithm of its error if the network has that head
    has_uncertainty: int
    find_points: int
    read_planes: int
    fast_forward: int
    fast_weights: int
    exact_forward: int  # For a position that the fast pass answers with NaN.
    exact_weights: int


@c_function
def evaluate_planes(struct: Pointer, planes: Pointer, batch: int, logits: Pointer, values: Pointer) -> float:
    """From planes `[B, C, H * W]`, write logits `[B, H * W]` and values `[B]`."""
    context = struct[0]
    points = context.points[0]
    area = points.size * points.size
    for index in range(batch):
        call(context.read_planes, context.points, at(planes, index * points.planes * area))
        values[index] = _evaluate_points(context, at(logits, index * area))
    return 0.0


@c_function
def evaluate_grid(struct: Pointer, grid: Grid, logits: Pointer) -> float:
    """Answer as a `NativeEvaluator` does. Only the points' planes are worked out."""
    context = struct[0]
    points, turn = context.points[0], grid.turn
    for y in range(REACH, REACH + points.size):
        bits, stones = grid.rows[y], 0
        while bits:
            x = lowest_bit(bits)
            stones |= 1 << x + STRIDE * (grid.cells[np.uint64(y * STRIDE + x)] != turn)
            bits &= bits - 1
        points.stones[y] = stones
    call(context.find_points, context.points)

    rule = rule_planes(grid)
    for row in range(points.counts[0]):
        inputs, cell = at(points.inputs, row * INPUT_BYTES), np.uint64(points.cells_of_rows[row])
        put_word(inputs, rule | inputs[OWN] << 8 * OWN | inputs[OPPONENT] << 8 * OPPONENT)
        for viewer in range(2 if points.planes > RAW_PLANES else 0):
            threats = at(inputs, RAW_PLANES + viewer * THREAT_PLANES)
            counts, marked = threat_planes(grid, np.uint64(turn ^ viewer), cell)
            put_word(threats, counts)
            if marked >= 0:
                threats[marked] = 1
    value = _evaluate_points(context, logits)
    logits[points.size * points.size] = math.exp(min(context.score[1], 0.0)) if context.has_uncertainty else 0.0
    return value


@inner
def _evaluate_points(context: Context, logits: Pointer) -> float:
    points, memory = context.points, context.activations
    score = call(context.fast_forward, context.fast_weights, points, memory, memory, 0, logits, context.score)
    if math.isnan(score):
        score = call(context.exact_forward, context.exact_weights, points, memory, memory, 0, logits, context.score)
    return math.tanh(score)
