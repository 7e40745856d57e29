"""Playing with a convolutional network on a CPU, in ONNX Runtime. It needs no torch."""

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from alphazero.nn.conv.graph import build_graph
from alphazero.nn.snapshot import Snapshot
from mcts.evaluator import Evaluation


class OnnxBackend:
    """An evaluator that any number of threads may call at once. It is always exact."""

    def __init__(self, model: Snapshot, exact: bool = True) -> None:
        self._options = onnxruntime.SessionOptions()
        self._options.intra_op_num_threads = 1
        self._options.log_severity_level = 3
        self._options.enable_mem_pattern = False  # It would keep a plan and a block of memory for each batch size.
        self.load(model)

    def load(self, model: Snapshot) -> None:
        """Take new weights."""
        graph = build_graph(model)
        self._session = onnxruntime.InferenceSession(graph, self._options, providers=["CPUExecutionProvider"])

    def __call__(self, planes: NDArray[np.uint8]) -> Evaluation:
        logits, values = self._session.run(["logits", "value"], {"planes": planes})
        return Evaluation(logits, values)
