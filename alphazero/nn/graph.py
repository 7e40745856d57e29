"""The network as an ONNX graph, built directly: milliseconds, where torch's exporter takes seconds."""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from alphazero.models import Model
from gomoku.features import PLANES

_OPSET, _IR_VERSION = 17, 8


def build_graph(model: Model) -> onnx.ModelProto:
    """Return a graph from `planes`, uint8 `[B, C, N, N]`, to `logits` `[B, N * N]` and `value` `[B]`."""
    shape, weights = model.architecture, model.folded().weights
    nodes: list[onnx.NodeProto] = []

    def apply(operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        nodes.append(helper.make_node(operator, inputs, [output or f"t{len(nodes)}"], **attributes))
        return str(nodes[-1].output[0])

    def layer(name: str, source: str, relu: bool = False) -> str:
        pads = [weights[f"{name}.weight"].shape[-1] // 2] * 4
        output = apply("Conv", source, f"{name}.weight", f"{name}.bias", pads=pads)
        return apply("Relu", output) if relu else output

    # Linear layers become 1x1 convolutions, so that ONNX Runtime keeps its blocked layout throughout.
    weights = {name: array[:, :, None, None] if array.ndim == 2 else array for name, array in weights.items()}
    trunk = layer("stem", apply("Cast", "planes", to=TensorProto.FLOAT), relu=True)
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
    apply("Flatten", layer("policy", head), output="logits")
    apply("Reshape", apply("Tanh", layer("value", summary)), "flat", output="value")
    graph = helper.make_graph(
        nodes,
        "gomoku-zero",
        [helper.make_tensor_value_info("planes", TensorProto.UINT8, ["batch", PLANES[shape.features], "size", "size"])],
        [
            helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", "points"]),
            helper.make_tensor_value_info("value", TensorProto.FLOAT, ["batch"]),
        ],
        [numpy_helper.from_array(array, name) for name, array in {**weights, "flat": np.array([-1], np.int64)}.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)
