"""Writing a model as an ONNX file for other programs."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from alphazero.nn.graph_builder import build_graph
from alphazero.nn.model import FEATURES_VERSION, Model
from alphazero.nn.torch_backend import TorchBackend
from gomoku.errors import require
from gomoku.features import encode_board
from gomoku.files import write_atomically
from gomoku.openings import random_opening
from gomoku.rules import RULES, Variant

_TOLERANCE = 1e-3


def export_onnx(model: Model, path: Path) -> float:
    """Write the file only if it answers as PyTorch does with the model; return the largest difference."""
    graph = onnx.load_from_string(build_graph(model))
    about = {"features": model.architecture.features, "features_version": FEATURES_VERSION, "trained": model.trained}
    onnx.helper.set_model_props(graph, {"gomoku-zero": json.dumps({"format": "onnx", "version": 1, **about})})
    onnx.checker.check_model(graph, full_check=True)
    data = graph.SerializeToString()
    session = onnxruntime.InferenceSession(data, providers=["CPUExecutionProvider"])
    reference, rng, differences = TorchBackend(model, "cpu"), np.random.default_rng(0), []
    for size in (8, 15):
        boards = [random_opening(Variant(size, rule, 5), 30, rng) for rule in RULES * 4]
        planes = np.stack([encode_board(board, model.architecture.features) for board in boards])
        for exported, expected in zip(session.run(None, {"planes": planes}), reference(planes), strict=True):
            differences.append(np.max(np.abs(exported - expected) / (1 + np.abs(expected))))
    difference = float(np.max(differences))
    require(difference <= _TOLERANCE, f"the ONNX graph differs from the model by {difference:.2g}; nothing was written")
    write_atomically(path, data)
    return difference
