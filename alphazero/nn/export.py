"""Writing a model as an ONNX file for other programs."""

import io
import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor, nn

from alphazero.nn.kinds import KINDS
from alphazero.nn.model import FEATURES_VERSION, Model
from alphazero.nn.module import Network, network_of
from alphazero.nn.module_backend import ModuleBackend
from gomoku.errors import GomokuError, describe_error, require
from gomoku.features import PLANES, encode_board
from gomoku.files import require_replaceable, write_atomically
from gomoku.openings import random_opening
from gomoku.rules import RULES, Variant

_TOLERANCE, _OPSET = 1e-3, 17


def export_onnx(model: Model, path: Path) -> float:
    """Write the file only if it answers as PyTorch does with the model; return the largest difference."""
    require_replaceable(path, b'{"format": "onnx"')
    any_size = not KINDS[model.architecture.kind].registered
    if any_size:
        variants = [[Variant(size, rule, 5) for rule in RULES] for size in (8, 15)]
    else:
        variants = [[Variant(**model.trained["variants"][0])]]
    graph = onnx.load_from_string(_traced_graph(model, variants[0][0].size, any_size))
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


def _traced_graph(model: Model, size: int, any_size: bool) -> bytes:
    """Trace the model's torch module on boards of one size. The batch is free, and with `any_size` so is the size."""
    file, module = io.BytesIO(), _WithValues(network_of(model.for_play())).eval()
    planes = torch.zeros(2, PLANES[model.architecture.features], size, size, dtype=torch.uint8)
    axes = {name: {0: "batch"} for name in ("planes", "logits", "value")}
    options: dict[str, Any] = {"input_names": ["planes"], "output_names": ["logits", "value"], "dynamic_axes": axes}
    if any_size:
        axes["planes"] |= {2: "size", 3: "size"}
        axes["logits"] |= {1: "points"}
        options["opset_version"] = _OPSET
        module.requires_grad_(False)  # Not a user's module: frozen transformers take a path that has no ONNX form.
    try:
        with warnings.catch_warnings(action="ignore"):  # The exporter that replaces tracing needs another package.
            torch.onnx.export(module, (planes,), file, dynamo=False, **options)  # type: ignore[arg-type]
    except RuntimeError as error:
        raise GomokuError(f"torch cannot export {model.architecture.kind!r}: {describe_error(error)}") from error
    return file.getvalue()


class _WithValues(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.network(planes)
        return outputs.logits, outputs.scores.tanh()
