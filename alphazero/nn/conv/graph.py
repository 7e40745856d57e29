"""The convolutional network in ONNX operators, and its arithmetic."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from alphazero.nn.model import Model

if TYPE_CHECKING:  # Counting the arithmetic must work on a GPU machine that lacks onnx.
    from alphazero.nn.graph_builder import GraphBuilder


def add_convolutional_network(graph: "GraphBuilder", model: Model) -> tuple[str, str]:
    """Add what `ConvolutionalNetwork` does, and return the logits and the scores."""
    shape, weights, apply = model.architecture, model.folded().weights, graph.apply

    def layer(name: str, source: str, relu: bool = False) -> str:
        output = graph.convolve(source, weights[f"{name}.weight"], weights[f"{name}.bias"])
        return apply("Relu", output) if relu else output

    trunk = layer("stem", graph.planes, relu=True)
    for block in (f"blocks.{index}" for index in range(shape.blocks)):
        change = layer(f"{block}.second", layer(f"{block}.first", trunk, relu=True))
        if shape.squeeze:
            squeezed = layer(f"{block}.squeeze", apply("GlobalAveragePool", change), relu=True)
            change = apply("Mul", change, apply("Sigmoid", layer(f"{block}.excite", squeezed)))
        trunk = apply("Relu", apply("Add", change, trunk))
    survey = layer("survey", trunk, relu=True)
    pooled = apply("Concat", apply("GlobalAveragePool", survey), apply("GlobalMaxPool", survey), axis=1)
    summary = layer("summary", pooled, relu=True)
    head = apply("Relu", apply("Add", layer("head", trunk), layer("context", summary)))
    return layer("policy", head), layer("value", summary)


def multiply_adds(model: Model, planes: NDArray[np.uint8]) -> float:
    """Return those of the convolutions, for one position."""
    return float(planes[0, 0].size * sum(array.size for array in model.weights.values() if array.ndim == 4))
