"""Writing a model as an ONNX file for other programs."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from alphazero.nn.graph_builder import build_graph
from alphazero.nn.kinds import KINDS
from alphazero.nn.model import FEATURES_VERSION, Model
from alphazero.nn.registered import ModuleBackend, traced_graph
from gomoku.errors import require
from gomoku.features import encode_board
from gomoku.files import require_replaceable, write_atomically
from gomoku.openings import random_opening
from gomoku.rules import RULES, Variant

_TOLERANCE = 1e-3


def export_onnx(model: Model, path: Path) -> float:
    """Write the file only if it answers as PyTorch does with the model; return the largest difference."""
    require_replaceable(path, b'{"format": "onnx"')
    if KINDS[model.architecture.kind].add_graph:
        variants = [[Variant(size, rule, 5) for rule in RULES] for size in (8, 15)]
        graph = onnx.load_from_string(build_graph(model))
    else:
        variants = [[Variant(**model.trained["variants"][0])]]
        graph = onnx.load_from_string(traced_graph(model, variants[0][0].size))
    about = {"features": model.architecture.features, "features_version": FEATURES_VERSION, "trained": model.trained}
    onnx.helper.set_model_props(graph, {"gomoku-zero": json.dumps({"format": "onnx", "version": 1, **about})})
    onnx.checker.check_model(graph, full_check=True)
    data = graph.SerializeToString()
    session = onnxruntime.InferenceSession(data, providers=["CPUExecutionProvider"])
    reference, rng, differences = ModuleBackend(model), np.random.default_rng(0), []
    for same_size in variants:
        boards = [random_opening(variant, min(30, variant.size**2 // 2), rng) for variant in same_size * 4]
        planes = np.stack([encode_board(board, model.architecture.features) for board in boards])
        for exported, expected in zip(session.run(None, {"planes": planes}), reference(planes), strict=True):
            differences.append(np.max(np.abs(exported - expected) / (1 + np.abs(expected))))
    difference = float(np.max(differences))
    require(difference <= _TOLERANCE, f"the ONNX graph differs from the model by {difference:.2g}; nothing was written")
    write_atomically(path, data)
    return difference
