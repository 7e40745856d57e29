"""A model: a network's shape and weights, with what it was trained on. Reading one needs no torch."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from alphazero.nn.kinds import KINDS
from alphazero.system.storage import Arrays, read_arrays, write_arrays
from gomoku.errors import GomokuError, require, require_range

VERSION = 1
FEATURES_VERSION = 1
"""The encoding of `gomoku.features`."""

SHIPPED = Path(__file__).parents[1] / "pretrained" / "net.safetensors"
LATEST = "model.safetensors"
"""A run folder's newest model."""

NORM_EPSILON = 1e-5
SEARCH_AIDS = ("forced_moves", "vcf_nodes", "near", "proofs", "transpositions")
"""The search settings that a model carries from its training into play."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Architecture:
    """The shape of the network."""

    kind: Literal["conv", "lines"] = "lines"
    """`lines` looks only at the points near the stones, and along the rows where a five can still be made; it is made
    for a CPU. `conv` has 3x3 convolutions, and suits a GPU."""

    blocks: int = 4
    """Residual blocks of two layers."""

    channels: int = 32
    """The width of the trunk. `lines` needs a multiple of 16, which also runs fastest with `conv`."""

    squeeze: bool = False
    """`conv`: squeeze-and-excitation in every block."""

    batch_norm: bool = True
    """`conv`: batch normalisation after each convolution."""

    features: Literal["raw", "threats"] = "threats"
    """The input: stones and rule only, or also what each side would make on each empty point."""

    def __post_init__(self) -> None:
        kind = KINDS[self.kind]
        require_range(self, kind.least_blocks, 80, "blocks")
        require_range(self, 4, 1024, "channels")
        require(
            self.channels % kind.channel_step == 0,
            f"channels must be a multiple of {kind.channel_step} for {self.kind}, got {self.channels}",
        )
        require(kind.squeezes or not self.squeeze, 'squeeze needs kind = "conv"')


@dataclass(frozen=True, slots=True)
class Model:
    """Weights are named as in its PyTorch network."""

    architecture: Architecture
    weights: Arrays
    search: dict[str, Any] = field(default_factory=dict)
    trained: dict[str, Any] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        """Write the model as one safetensors file."""
        header = {
            "features_version": FEATURES_VERSION,
            "architecture": asdict(self.architecture),
            "search": self.search,
            "trained": self.trained,
        }
        write_arrays(path, "model", VERSION, header, self.weights)

    def folded(self) -> "Model":
        """Return the same function with batch normalisation folded into the convolutions."""
        weights = {name: array for name, array in self.weights.items() if ".norm." not in name}
        for layer in (name.removesuffix(".norm.bias") for name in self.weights if name.endswith(".norm.bias")):
            gain, shift, mean, variance = (
                self.weights[f"{layer}.norm.{part}"] for part in ("weight", "bias", "running_mean", "running_var")
            )
            scale = gain / np.sqrt(variance + np.float32(NORM_EPSILON))
            weights[f"{layer}.weight"] = weights[f"{layer}.weight"] * scale[:, None, None, None]
            weights[f"{layer}.bias"] = shift + (weights[f"{layer}.bias"] - mean) * scale
        return replace(self, architecture=replace(self.architecture, batch_norm=False), weights=weights)


def load_model(source: str | Path | None = None) -> Model:
    """Read a model file, the newest model of a run folder, or by default the shipped network."""
    path = model_path(source)
    header, weights = read_arrays(path, "model", VERSION)
    if header["features_version"] > FEATURES_VERSION:
        raise GomokuError(f"{path} needs input planes of version {header['features_version']}; upgrade gomoku-zero")
    architecture = Architecture(**{"kind": "conv", **header["architecture"]})
    return Model(architecture, weights, header["search"], header["trained"])


def model_path(source: str | Path | None) -> Path:
    """Return the file that a MODEL argument names. `net` is the shipped network, unless a file has that name."""
    if source is None or (source == "net" and not Path(source).exists()):
        return SHIPPED
    path = Path(source).expanduser()
    if not path.exists():
        raise GomokuError(f"{path}: no such model file or run folder")
    if path.is_dir() and not (path / LATEST).exists():
        raise GomokuError(f"{path} is not a run folder with a model: it has no {LATEST}")
    return path / LATEST if path.is_dir() else path


def checkpoints(run_folder: Path) -> list[Path]:
    """Return the models that a run has kept, oldest first."""
    return sorted((run_folder / "models").glob("step-*.safetensors"))
