"""The line network in ONNX operators, for other programs. A window lies at its middle point, a plane for each way."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from alphazero.nn.lines import layout
from alphazero.nn.lines.gates import CODES, KINDS, WINDOW, gates_for
from alphazero.nn.lines.layout import DIRECTIONS, NEAR, Floats, Weights
from alphazero.nn.model import Model
from gomoku.features import BOARD, OPPONENT, OWN, PLANES

if TYPE_CHECKING:  # Counting the arithmetic must work on a GPU machine that lacks onnx.
    from alphazero.nn.graph_builder import GraphBuilder


def add_line_network(graph: "GraphBuilder", model: Model) -> tuple[str, str]:
    """Add what `LineNetwork.dense` does, and return the logits and the scores."""
    apply, convolve, shape = graph.apply, graph.convolve, model.architecture
    weights, width, planes = Weights(**model.weights), shape.channels, PLANES[shape.features]
    biases, lines = weights.biases.reshape(-1, width), _lines()
    points, windows = _points(graph, planes), _windows(graph, planes)

    def from_windows(source: str, channels: int) -> str:
        return convolve(source, np.tile(lines, (channels, 1, 1, 1)), groups=channels)

    counts = from_windows(windows, len(KINDS))
    stem = np.zeros((width, planes, 3, 3), np.float32)
    stem[:, :, 1, 1] = weights.stem[:planes].T
    stem[:, [OWN, OPPONENT]] = layout.STONE_WEIGHT * weights.stem[[OWN, OPPONENT]].T[:, :, None, None]
    counted = convolve(counts, layout.WINDOW_WEIGHT * weights.stem[planes:].T)
    trunk = apply("Relu", apply("Add", convolve(graph.planes, stem), counted))

    def by_kind(sent: str, gates: Floats) -> str:
        sums = convolve(sent, np.tile(lines[:, None], (width, 1, 1, 1)), groups=width)
        gated = apply("Mul", sums, convolve(windows, np.kron(gates[:-1].T, np.eye(len(DIRECTIONS)))))
        return apply("Add", from_windows(gated, width), apply("Mul", sent, convolve(counts, -gates[:-1].T, gates[-1])))

    hear = partial(_by_pattern, graph, _gate_numbers(graph, planes)) if shape.patterns else by_kind
    all_gates = weights.gates * layout.gate_scales(shape.blocks, width, shape.patterns)
    for block, gates in enumerate(all_gates.reshape(shape.blocks, -1, width)):
        sent = apply("Mul", convolve(trunk, weights.layers[2 * block].T, biases[block]), points)
        heard = apply("Relu", hear(sent, gates))
        trunk = apply("Relu", apply("Add", trunk, convolve(heard, weights.layers[2 * block + 1].T)))
    survey = apply("Mul", apply("Relu", convolve(trunk, weights.layers[-2].T, biases[-2])), points)
    whole = apply("Mul", apply("ReduceL1", survey, axes=[2, 3]), graph.constant(layout.POINT_WEIGHT))
    pooled = apply("Concat", whole, apply("GlobalMaxPool", survey), axis=1)
    summary = apply("Relu", convolve(pooled, weights.summary.T, weights.summary_bias))
    context = convolve(summary, weights.context.T, biases[-1])
    head = apply("Relu", apply("Add", convolve(trunk, weights.layers[-1].T), context))
    above_far = apply("Mul", convolve(head, weights.policy[None], [-layout.FAR_LOGIT]), points)
    return apply("Add", above_far, graph.constant(layout.FAR_LOGIT)), convolve(summary, weights.value[None])


def _lines() -> Floats:
    lines, offsets = np.zeros((len(DIRECTIONS), WINDOW, WINDOW), np.float32), np.arange(WINDOW) - WINDOW // 2
    for line, (dx, dy) in zip(lines, DIRECTIONS, strict=True):
        line[WINDOW // 2 + dy * offsets, WINDOW // 2 + dx * offsets] = 1
    return lines


def _points(graph: "GraphBuilder", planes: int) -> str:
    """Return 1 on the points."""
    apply, one, pick = graph.apply, graph.constant(1), np.eye(planes)
    occupied, board = (graph.convolve(graph.planes, [row]) for row in (pick[OWN] + pick[OPPONENT], pick[BOARD]))
    centre = apply("Sub", one, apply("GlobalMaxPool", occupied))
    for axis in (2, 3):  # At the centre, the points up to it outnumber those after it by one or two.
        index = graph.apply("Constant", value_int=axis)
        surplus = apply("Sub", apply("CumSum", board, index), apply("CumSum", board, index, exclusive=1, reverse=1))
        centre = apply("Mul", centre, _within_one(graph, apply("Sub", surplus, graph.constant(1.5))))
    seeds = apply("Add", occupied, apply("Sign", centre))
    near = apply("MaxPool", seeds, kernel_shape=[2 * NEAR + 1] * 2, pads=[NEAR] * 4)
    return apply("Mul", near, apply("Sub", one, occupied))


def _windows(graph: "GraphBuilder", planes: int) -> str:
    """Return `[B, kind * direction, N, N]`, with 1 where there is such a window."""
    digits, base = np.zeros(planes), WINDOW + 1
    digits[[OWN, OPPONENT, BOARD]] = 1, base, base**2
    weight = np.tile(_lines()[:, None] * digits[:, None, None], (len(KINDS), 1, 1, 1))
    wanted = np.repeat([own + base * opponent + base**2 * WINDOW for own, opponent in KINDS], len(DIRECTIONS))
    return _within_one(graph, graph.convolve(graph.planes, weight, -wanted))


def _places() -> Floats:
    """Return kernels `[direction * place, other place, 9, 9]` that find a window's cells from the one at a place."""
    reach = WINDOW - 1
    kernels = np.zeros((len(DIRECTIONS), WINDOW, WINDOW, 2 * reach + 1, 2 * reach + 1), np.float32)
    for direction, place, other in np.ndindex(kernels.shape[:3]):
        dx, dy = DIRECTIONS[direction]
        kernels[direction, place, other, reach + (other - place) * dy, reach + (other - place) * dx] = 1
    return kernels.reshape(-1, *kernels.shape[2:])


def _gate_numbers(graph: "GraphBuilder", planes: int) -> str:
    """Return `[B, direction * place, N, N]`: a point's gate in each of its windows."""
    apply, digits, gates = graph.apply, np.zeros((planes, WINDOW)), gates_for(True)
    digits[[OWN, OPPONENT]], digits[BOARD] = 2 ** np.arange(2 * WINDOW).reshape(2, WINDOW), -CODES
    weight = np.einsum("pk,wkyx->wpyx", digits, _places())
    codes = graph.convolve(graph.planes, weight, np.full(len(weight), WINDOW * CODES))  # `CODES` or more off the board.
    table = np.pad(gates.numbers, ((0, 1), (0, 0)), constant_values=len(gates.kinds)).T
    starts = np.tile(np.arange(WINDOW), len(DIRECTIONS))[:, None, None] * table.shape[1]
    entries = apply("Add", apply("Min", codes, graph.constant(CODES)), graph.constant(starts))
    return graph.whole(apply("Gather", graph.constant(table.ravel()), graph.whole(entries)))


def _by_pattern(graph: "GraphBuilder", numbers: str, sent: str, gates: Floats) -> str:
    apply, width, kernels = graph.apply, gates.shape[1], _places().sum(1)
    kernels[:, WINDOW - 1, WINDOW - 1] = 0
    others = graph.convolve(sent, np.tile(kernels[:, None], (width, 1, 1, 1)), groups=width)
    picked = apply("Gather", graph.constant(np.pad(gates, ((0, 1), (0, 0)))), numbers)
    picked = apply("Reshape", apply("Transpose", picked, perm=[0, 4, 1, 2, 3]), apply("Shape", others))
    heard = graph.convolve(apply("Mul", others, picked), np.ones((width, len(kernels))), groups=width)
    return apply("Add", heard, apply("Mul", sent, graph.constant(gates[-1, :, None, None])))


def _within_one(graph: "GraphBuilder", source: str) -> str:
    return graph.apply("Relu", graph.apply("Sub", graph.constant(1), graph.apply("Abs", source)))
