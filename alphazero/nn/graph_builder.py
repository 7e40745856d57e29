"""Writing an ONNX graph directly: milliseconds, where torch's exporter takes seconds."""

import importlib.util
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from alphazero.nn.kinds import KINDS
from alphazero.nn.model import Model
from gomoku.errors import GomokuError
from gomoku.features import PLANES

_OPSET, _IR_VERSION = 17, 8


def build_graph(model: Model) -> bytes:
    """Return a model as an ONNX graph."""
    graph = GraphBuilder(PLANES[model.architecture.features])
    return graph.finish(*KINDS[model.architecture.kind].add_graph(graph, model))


class GraphBuilder:
    """A graph from `planes`, uint8 `[B, C, N, N]`, to `logits` `[B, N * N]` and `value` `[B]`. Tensors are names."""

    def __init__(self, planes: int) -> None:
        self._types = _schema().TensorProto
        self._proto = _schema().ModelProto(ir_version=_IR_VERSION, opset_import=[{"version": _OPSET}])
        graph = self._graph = self._proto.graph
        graph.name = "gomoku-zero"
        for port, kind, sizes in (
            (graph.input.add(name="planes"), self._types.UINT8, ["batch", planes, "size", "size"]),
            (graph.output.add(name="logits"), self._types.FLOAT, ["batch", "points"]),
            (graph.output.add(name="value"), self._types.FLOAT, ["batch"]),
        ):
            port.type.tensor_type.elem_type = kind
            for size in sizes:
                port.type.tensor_type.shape.dim.add(**{"dim_value" if type(size) is int else "dim_param": size})
        self.planes = self.apply("Cast", "planes", to=self._types.FLOAT)

    def apply(self, operator: str, *inputs: str, output: str = "", **attributes: int | list[int]) -> str:
        """Add a node."""
        output = output or f"t{len(self._graph.node)}"
        node = self._graph.node.add(op_type=operator, input=inputs, output=[output])
        for name, value in attributes.items():
            node.attribute.add(
                name=name, **{"type": "INT", "i": value} if type(value) is int else {"type": "INTS", "ints": value}
            )
        return output

    def constant(self, values: ArrayLike) -> str:
        """Add floats."""
        array, name = np.asarray(values, "<f4"), f"c{len(self._graph.initializer)}"
        self._graph.initializer.add(name=name, data_type=self._types.FLOAT, dims=array.shape, raw_data=array.tobytes())
        return name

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
        self._graph.initializer.add(name="flat", data_type=self._types.INT64, dims=[1], int64_data=[-1])
        self.apply("Reshape", self.apply("Tanh", scores), "flat", output="value")
        return bytes(self._proto.SerializeToString())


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
