"""The convolutional network as an ONNX graph for play.

Writing the graph directly takes milliseconds and needs no torch, whose exporter would take far longer at each load.
"""

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from alphazero.nn.snapshot import Snapshot
from gomoku.features import PLANES

_OPSET, _IR_VERSION = 17, 8


def build_graph(model: Snapshot) -> bytes:
    """Return a graph that computes the logits and the value as `ConvolutionalNetwork` does."""
    shape, weights = model.architecture, model.for_play().weights
    graph = _GraphBuilder(PLANES[shape.features])
    apply = graph.apply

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
    to_pool = layer("pooling_layer", trunk, relu=True)
    pooled = apply("Concat", apply("GlobalAveragePool", to_pool), apply("GlobalMaxPool", to_pool), axis=1)
    summary = layer("summary", pooled, relu=True)
    features = apply("Relu", apply("Add", layer("point_layer", trunk), layer("context", summary)))
    return graph.finish(layer("policy_head", features), layer("value_head", summary))


class _GraphBuilder:
    """A graph from `planes`, uint8 `[B, C, N, N]`, to `logits` `[B, N * N]` and `value` `[B]`. Tensors are names."""

    def __init__(self, planes: int) -> None:
        self._input = helper.make_tensor_value_info("planes", TensorProto.UINT8, ["batch", planes, "size", "size"])
        self._nodes: list[NodeProto] = []
        self._constants = [numpy_helper.from_array(np.array([-1], np.int64), "flat")]
        self.planes = self.apply("Cast", "planes", to=TensorProto.FLOAT)

    def apply(self, operator: str, *inputs: str, output: str = "", **attributes: int | list[int]) -> str:
        """Add a node, and return the name of its output."""
        output = output or f"t{len(self._nodes)}"
        node = helper.make_node(operator, inputs, [output])
        node.attribute.extend(helper.make_attribute(name, value) for name, value in attributes.items())
        self._nodes.append(node)
        return output

    def convolve(self, source: str, weight: NDArray[np.float32], bias: NDArray[np.float32]) -> str:
        """Add a convolution that keeps the size.

        A matrix `[outputs, inputs]` becomes a 1x1 convolution, so that ONNX Runtime keeps its blocked layout.
        """
        weight = weight[:, :, None, None] if weight.ndim == 2 else weight
        names = [f"c{len(self._constants) + index}" for index in range(2)]
        self._constants += map(numpy_helper.from_array, (weight, bias), names)
        return self.apply("Conv", source, *names, pads=[weight.shape[-1] // 2] * 4)

    def finish(self, logits: str, scores: str) -> bytes:
        """Return the graph, given logits `[B, 1, N, N]` and scores `[B, 1, 1, 1]` whose tanh is the value."""
        self.apply("Flatten", logits, output="logits")
        self.apply("Reshape", self.apply("Tanh", scores), "flat", output="value")
        outputs = [
            helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", "points"]),
            helper.make_tensor_value_info("value", TensorProto.FLOAT, ["batch"]),
        ]
        graph = helper.make_graph(self._nodes, "gomoku-zero", [self._input], outputs, self._constants)
        model = helper.make_model(graph, ir_version=_IR_VERSION, opset_imports=[helper.make_opsetid("", _OPSET)])
        return bytes(model.SerializeToString())
