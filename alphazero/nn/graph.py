"""The network as an ONNX graph, built directly: milliseconds, where torch's exporter takes seconds."""

import importlib.util
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from alphazero.models import Model
from gomoku.errors import GomokuError
from gomoku.features import PLANES

_OPSET, _IR_VERSION = 17, 8


def build_graph(model: Model) -> bytes:
    """Return a graph from `planes`, uint8 `[B, C, N, N]`, to `logits` `[B, N * N]` and `value` `[B]`."""
    shape, weights = model.architecture, model.folded().weights
    schema = _schema()
    proto, types = schema.ModelProto(ir_version=_IR_VERSION, opset_import=[{"version": _OPSET}]), schema.TensorProto
    graph = proto.graph
    graph.name = "gomoku-zero"

    def apply(operator: str, *inputs: str, output: str = "", **attributes: int | list[int]) -> str:
        output = output or f"t{len(graph.node)}"
        node = graph.node.add(op_type=operator, input=inputs, output=[output])
        for name, value in attributes.items():
            node.attribute.add(
                name=name, **{"type": "INT", "i": value} if type(value) is int else {"type": "INTS", "ints": value}
            )
        return output

    def layer(name: str, source: str, relu: bool = False) -> str:
        pads = [weights[f"{name}.weight"].shape[-1] // 2] * 4
        output = apply("Conv", source, f"{name}.weight", f"{name}.bias", pads=pads)
        return apply("Relu", output) if relu else output

    # Linear layers become 1x1 convolutions, so that ONNX Runtime keeps its blocked layout throughout.
    weights = {name: array[:, :, None, None] if array.ndim == 2 else array for name, array in weights.items()}
    trunk = layer("stem", apply("Cast", "planes", to=types.FLOAT), relu=True)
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
    graph.initializer.add(name="flat", data_type=types.INT64, dims=[1], int64_data=[-1])
    for name, array in weights.items():
        data = np.asarray(array, "<f4").tobytes()
        graph.initializer.add(name=name, data_type=types.FLOAT, dims=array.shape, raw_data=data)
    for port, kind, sizes in (
        (graph.input.add(name="planes"), types.UINT8, ["batch", PLANES[shape.features], "size", "size"]),
        (graph.output.add(name="logits"), types.FLOAT, ["batch", "points"]),
        (graph.output.add(name="value"), types.FLOAT, ["batch"]),
    ):
        port.type.tensor_type.elem_type = kind
        for size in sizes:
            port.type.tensor_type.shape.dim.add(**{"dim_value" if type(size) is int else "dim_param": size})
    return bytes(proto.SerializeToString())


@cache
def _schema() -> Any:
    """Load ONNX's protobuf classes alone: `import onnx` holds the GIL for over a second, which stalls the window."""
    package = importlib.util.find_spec("onnx")
    if package is None or package.origin is None:
        raise GomokuError("evaluating on a CPU needs the onnx package: pip install onnx")
    spec = importlib.util.spec_from_file_location("onnx_ml_pb2", Path(package.origin).with_name("onnx_ml_pb2.py"))
    assert spec is not None
    assert spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
