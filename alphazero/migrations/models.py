"""The weights in models and checkpoints of version 1.

Version 1 stacked the line network's layers in nine arrays, with matrices `[inputs, outputs]`. Version 2 has an array
for each parameter of the torch module, with matrices `[outputs, inputs]`. Four layers of `conv` also have new names.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from alphazero.system.storage import Arrays, under_prefix, with_prefix
from gomoku.errors import GomokuError

_CONV_LAYERS = {"survey": "pooling_layer", "head": "point_layer", "policy": "policy_head", "value": "value_head"}
_CHECKPOINT_NETWORKS = ("learner/network/", "learner/average/", "playing/", "rated/")
_OPTIMISER = "learner/optimiser/"


def upgrade_model(header: dict[str, Any], weights: Arrays) -> tuple[dict[str, Any], Arrays]:
    """Return a model file's header and weights in today's form."""
    if header["version"] > 1:
        return header, weights
    architecture = {"kind": "conv", **header["architecture"]}  # The earliest models were all convolutional.
    upgraded: Arrays = {}
    try:
        for name, array in weights.items():
            upgraded |= _upgraded(architecture["kind"], name, array, weights)
    except (KeyError, IndexError, TypeError, ValueError):
        raise GomokuError("the model's weights do not fit its architecture") from None
    return header | {"architecture": architecture, "history": {"release": "0.1.0"}}, upgraded


def upgrade_checkpoint_arrays(arrays: Arrays, kind: str) -> Arrays:
    """Return a version 1 checkpoint's arrays, with the weights and the optimiser's state in today's form."""
    weights = under_prefix("learner/network", arrays)
    upgraded: Arrays = {}
    for key, array in arrays.items():
        if key.startswith(_CHECKPOINT_NETWORKS):
            prefix, _, name = key.rpartition("/")
            upgraded |= with_prefix(prefix, _upgraded(kind, name, array, weights))
        elif key.startswith(_OPTIMISER):
            name, _, part = key.removeprefix(_OPTIMISER).rpartition("/")
            if part == "step":  # One number for the whole array, which each of its pieces inherits.
                pieces = dict.fromkeys(_upgraded(kind, name, weights[name], weights), array)
            else:
                pieces = _upgraded(kind, name, array, weights)
            upgraded |= {f"{_OPTIMISER}{new_name}/{part}": piece for new_name, piece in pieces.items()}
        else:
            upgraded[key] = array
    return upgraded


def _upgraded(kind: str, name: str, array: NDArray[Any], weights: Arrays) -> Arrays:
    """Return today's arrays for one that has the name and the shape of one of a network's version 1 `weights`."""
    if kind == "conv":
        layer, dot, rest = name.partition(".")
        return {_CONV_LAYERS.get(layer, layer) + dot + rest: array}
    if kind != "lines":
        return {name: array}
    blocks = [f"blocks.{index}" for index in range(len(weights["layers"]) // 2 - 1)]
    if name == "layers":
        layers = [f"{block}.{layer}" for block in blocks for layer in ("send", "receive")]
        names = [f"{layer}.weight" for layer in (*layers, "pooling_layer", "point_layer")]
        pieces = list(array.swapaxes(1, 2))
    elif name == "biases":
        names = [*(f"{block}.send.bias" for block in blocks), "pooling_layer.bias", "context.bias"]
        pieces = np.split(array, len(names))
    elif name == "gates":
        names, pieces = [f"{block}.gates" for block in blocks], np.split(array, len(blocks))
    elif name == "summary_bias":
        names, pieces = ["summary.bias"], [array]
    elif name in ("policy", "value"):
        names, pieces = [f"{name}_head.weight"], [array[None]]
    else:
        names, pieces = [f"{name}.weight"], [array.T]
    return {new_name: piece.copy() for new_name, piece in zip(names, pieces, strict=True)}
