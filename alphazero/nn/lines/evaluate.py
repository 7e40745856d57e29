"""The two ways into the network: a batch of planes, or the search's own `Grid`. Both fill the same `Points`."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types

from alphazero.nn.lines.pointers import Pointer, at, c_function, call
from alphazero.nn.lines.points import INPUT_BYTES
from alphazero.nn.lines.vectors import INT64, intrinsic
from gomoku import patterns
from gomoku.features import BOARD, OPPONENT, OWN, OWN_EXACT, OWN_FOULS, PLANES, SHORTER_ROW
from gomoku.grid import BLACK, STRIDE, Grid
from gomoku.jit import as_int, lowest_bit
from gomoku.patterns import EXACTLY_FIVE, FAIR, FOULS, MAKES_THREES, REACH
from gomoku.renju import is_legal

# A side's threat planes, as `gomoku.features` has them: five that count the lines with a pattern, one for a pair of
# lines with an open two or better, one for each threat from `MAKES_THREES` on, and one for a forbidden point.
_RAW, _PER_SIDE, _PAIR, _FORBIDDEN = PLANES["raw"], 12, 5, 11
_LINE = np.zeros(16, np.int64)
_LINE[[patterns.DEAD, patterns.TWO, patterns.OPEN_TWO, patterns.THREE, patterns.OPEN_THREE]] = 256 ** np.arange(_PAIR)
_LINE[patterns.OPEN_TWO : patterns.OVERLINE] += 256**_PAIR
_TWO_LINES = (_LINE[:, None] + _LINE).ravel()


class Context(NamedTuple):
    """One thread's way to a network. All but `points` are addresses, so that these kernels serve every form."""

    points: Pointer
    find_points: int
    fast_forward: int
    fast_weights: int
    fast_work: int
    exact_forward: int  # For a position that the fast pass answers with NaN.
    exact_weights: int
    exact_work: int


@c_function
def evaluate_planes(struct: Pointer, planes: Pointer, batch: int, logits: Pointer, answers: Pointer) -> float:
    """From planes `[B, C, H * W]` write logits `[B, H * W]`, and `[2, B]` answers: the scores and the values."""
    context = struct[0]
    points = context.points[0]
    size, area = points.size, points.size * points.size
    for index in range(batch):
        position, out = at(planes, index * points.planes * area), at(logits, index * area)
        for y in range(size):
            own, theirs, bits = at(position, OWN * area + y * size), at(position, OPPONENT * area + y * size), 0
            for x in range(size):
                bits |= ((own[x] != 0) + ((theirs[x] != 0) << STRIDE)) << x
            points.stones[y + REACH] = bits << REACH
        call(context.find_points, context.points)
        for row in range(points.counts[0]):
            inputs, source = at(points.inputs, row * INPUT_BYTES), at(position, points.moves[row])
            for plane in range(BOARD, points.planes):
                inputs[plane] = source[plane * area]
        score = call(context.fast_forward, context.fast_weights, context.fast_work, context.points, out)
        if math.isnan(score):
            score = call(context.exact_forward, context.exact_weights, context.exact_work, context.points, out)
        answers[index], answers[batch + index] = score, math.tanh(score)
    return 0.0


@c_function
def evaluate_grid(struct: Pointer, grid: Grid, logits: Pointer) -> float:
    """Do what `NativeEvaluator` asks, with the answers that `evaluate_planes` gives to the grid's planes."""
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

    rule = 1 << 8 * BOARD | 5 - grid.connect << 8 * SHORTER_ROW  # A byte for each raw plane.
    for viewer in range(2):
        rule |= (grid.kinds[turn ^ viewer] == EXACTLY_FIVE) << 8 * (OWN_EXACT + viewer)
        rule |= (grid.renju != 0 and turn ^ viewer == BLACK) << 8 * (OWN_FOULS + viewer)
    for row in range(points.counts[0]):
        inputs, cell = at(points.inputs, row * INPUT_BYTES), np.uint64(points.places[row])
        _put_bytes(inputs, rule | inputs[OWN] << 8 * OWN | inputs[OPPONENT] << 8 * OPPONENT)
        for viewer in range(2 if points.planes > _RAW else 0):
            side, threats = np.uint64(turn ^ viewer), at(inputs, _RAW + viewer * _PER_SIDE)
            code, threat = grid.codes[side, cell], as_int(grid.threats[side, cell])
            lines = _TWO_LINES[code & 255] + _TWO_LINES[code >> 8]
            _put_bytes(threats, lines & 256**_PAIR - 1 | (lines >> 8 * _PAIR > 1) << 8 * _PAIR)
            if grid.renju and side == BLACK and FOULS[code] != FAIR and not is_legal(grid, as_int(cell), as_int(BLACK)):
                threats[_FORBIDDEN] = 1
            elif threat >= MAKES_THREES:
                threats[_PAIR + 1 + threat - MAKES_THREES] = 1

    score = call(context.fast_forward, context.fast_weights, context.fast_work, context.points, logits)
    if math.isnan(score):
        score = call(context.exact_forward, context.exact_weights, context.exact_work, context.points, logits)
    return math.tanh(score)


@intrinsic
def _put_bytes(_: Any, pointer: Any, word: Any) -> Any:
    """Store the eight bytes of a word, the lowest first."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        builder.store(arguments[1], builder.bitcast(arguments[0], INT64.as_pointer()), align=1)

    return types.void(pointer, types.int64), generate
