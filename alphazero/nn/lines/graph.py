"""The line network in ONNX operators, for other programs. A window lies at its middle point, a plane for each way."""

from typing import TYPE_CHECKING

import numpy as np

from alphazero.nn.lines import layout
from alphazero.nn.lines.layout import DIRECTIONS, KINDS, NEAR, WINDOW, Floats, Weights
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
    all_gates = (weights.gates * layout.gate_scales(shape.blocks, width)).reshape(shape.blocks, -1, width)
    for block, gates in enumerate(all_gates):
        sent = apply("Mul", convolve(trunk, weights.layers[2 * block].T, biases[block]), points)
        sums = convolve(sent, np.tile(lines[:, None], (width, 1, 1, 1)), groups=width)
        gated = apply("Mul", sums, convolve(windows, np.kron(gates[:-1].T, np.eye(len(DIRECTIONS)))))
        own = apply("Mul", sent, convolve(counts, -gates[:-1].T, gates[-1]))
        heard = apply("Relu", apply("Add", from_windows(gated, width), own))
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


def _within_one(graph: "GraphBuilder", source: str) -> str:
    return graph.apply("Relu", graph.apply("Sub", graph.constant(1), graph.apply("Abs", source)))
