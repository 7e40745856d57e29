"""A model as an ONNX graph."""

from alphazero.models import Model
from alphazero.nn.graph_builder import GraphBuilder
from alphazero.nn.lines.graph import add_line_network
from gomoku.features import PLANES


def build_graph(model: Model) -> bytes:
    """Return a graph from `planes`, uint8 `[B, C, N, N]`, to `logits` `[B, N * N]` and `value` `[B]`."""
    graph = GraphBuilder(PLANES[model.architecture.features])
    add_network = add_line_network if model.architecture.kind == "lines" else _add_convolutional_network
    return graph.finish(*add_network(graph, model))


def _add_convolutional_network(graph: GraphBuilder, model: Model) -> tuple[str, str]:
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
