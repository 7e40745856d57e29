"""A network's architecture and weights as plain arrays. This is all that a backend needs of a model."""

from dataclasses import dataclass, field, replace

import numpy as np

from alphazero.nn.architecture import Architecture
from alphazero.nn.kinds import KINDS
from alphazero.system.storage import Arrays

NORM_EPSILON = 1e-5


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A network at one moment of its training. The weights are named as in its torch module."""

    architecture: Architecture
    weights: Arrays = field(repr=False)

    def keeping_heads(self, point_heads: tuple[str, ...], board_heads: tuple[str, ...]) -> "Snapshot":
        """Return this network without those of its further heads that are not listed."""
        old = self.architecture
        new = replace(
            old,
            point_heads=tuple(name for name in old.point_heads if name in point_heads),
            board_heads=tuple(name for name in old.board_heads if name in board_heads),
        )
        dropped = tuple(f"{name}_head." for name in old.further_heads if name not in new.further_heads)
        return Snapshot(new, {name: array for name, array in self.weights.items() if not name.startswith(dropped)})

    def for_play(self) -> "Snapshot":
        """Return a network with the same policy and value that does no needless work.

        It has none of a user's heads, and any batch normalisation is folded into the convolutions.
        """
        network = self.keeping_heads((), ())
        if KINDS[network.architecture.kind].folds_norm:
            return Snapshot(replace(network.architecture, batch_norm=False), _with_norm_folded(network.weights))
        return network


def _with_norm_folded(weights: Arrays) -> Arrays:
    folded = {name: array for name, array in weights.items() if ".norm." not in name}
    for layer in (name.removesuffix(".norm.bias") for name in weights if name.endswith(".norm.bias")):
        gain, shift, mean, variance = (
            weights[f"{layer}.norm.{part}"] for part in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gain / np.sqrt(variance + np.float32(NORM_EPSILON))
        folded[f"{layer}.weight"] = weights[f"{layer}.weight"] * scale[:, None, None, None]
        folded[f"{layer}.bias"] = shift + (weights[f"{layer}.bias"] - mean) * scale
    return folded
