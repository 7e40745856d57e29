"""Writing an ONNX graph directly: milliseconds, where torch's exporter takes seconds."""

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

from alphazero.nn.kinds import KINDS
from alphazero.nn.model import Model
from gomoku.features import PLANES

_OPSET, _IR_VERSION = 17, 8


def build_graph(model: Model) -> bytes:
    """Return a model as an ONNX graph."""
    graph = GraphBuilder(PLANES[model.architecture.features])
    add_graph = KINDS[model.architecture.kind].add_graph
    assert add_graph is not None
    return graph.finish(*add_graph(graph, model))


class GraphBuilder:
    """A graph from `planes`, uint8 `[B, C, N, N]`, to `logits` `[B, N * N]` and `value` `[B]`. Tensors are names."""

    def __init__(self, planes: int) -> None:
        self._input = helper.make_tensor_value_info("planes", TensorProto.UINT8, ["batch", planes, "size", "size"])
        self._nodes: list[NodeProto] = []
        self._constants = [numpy_helper.from_array(np.array([-1], np.int64), "flat")]
        self.planes = self.apply("Cast", "planes", to=TensorProto.FLOAT)

    def apply(self, operator: str, *inputs: str, output: str = "", **attributes: int | list[int]) -> str:
        """Add a node."""
        output = output or f"t{len(self._nodes)}"
        node = helper.make_node(operator, inputs, [output])
        node.attribute.extend(helper.make_attribute(name, value) for name, value in attributes.items())
        self._nodes.append(node)
        return output

    def constant(self, values: ArrayLike) -> str:
        """Add floats."""
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(values, np.float32), name))
        return name

    def whole(self, source: str) -> str:
        """Round floats to indices."""
        return self.apply("Cast", self.apply("Round", source), to=TensorProto.INT64)

    def convolve(self, source: str, weight: ArrayLike, bias: ArrayLike | None = None, groups: int = 1) -> str:
        """Add a convolution that keeps the size. A matrix `[outputs, inputs]` is a 1x1 one, with which ONNX Runtime
        keeps its blocked layout throughout."""
        array = np.asarray(weight)
        array = array[:, :, None, None] if array.ndim == 2 else array
        constants = [self.constant(each) for each in (array, bias) if each is not None]
        return self.apply("Conv", source, *constants, pads=[array.shape[-1] // 2] * 4, group=groups)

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
