"""A model: a network's shape and weights, with what it was trained on. Reading one needs no torch."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from alphazero.nn.kinds import KINDS
from alphazero.system.storage import Arrays, all_finite, read_arrays, write_arrays
from gomoku.errors import GomokuError, require, require_range
from gomoku.settings import check_types
from mcts.config import SearchConfig

if TYPE_CHECKING:
    from torch import nn

    from gomoku import Board
    from mcts.evaluator import Evaluation

VERSION = 1
FEATURES_VERSION = 1
"""The encoding of `gomoku.features`."""

SHIPPED = Path(__file__).parents[1] / "pretrained" / "net.safetensors"
LATEST = "model.safetensors"
"""A run folder's newest model."""

NORM_EPSILON = 1e-5
SEARCH_AIDS = ("forced_moves", "vcf_nodes", "near", "proofs", "transpositions")
"""The search settings that a model carries from its training into play."""

_MOST_HEADS = 64
_TAKEN_NAMES = ("logits", "scores", "policy", "value", "planes")


@dataclass(frozen=True, slots=True, kw_only=True)
class Architecture:
    """The shape of the network."""

    kind: str = "lines"
    """`lines` looks only at the points near the stones, and along the rows where a five can still be made; it is made
    for a CPU. `conv` has 3x3 convolutions, and suits a GPU. Any other name is [your own](research.md)."""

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

    options: dict[str, Any] = field(default_factory=dict, hash=False)
    """For a network of your own, in place of the four keys after `kind`: the arguments of its class. Set one as
    `network.options.NAME`."""

    patterns: bool = False
    """`lines`: a gate for each pattern of stones in a window and each place in it, not only for each number of stones.
    See [methods.md](methods.md#networks)."""

    point_heads: tuple[str, ...] = ()
    """`lines` and `conv`: the names of further outputs that have a number for each point of the board, as the policy
    has. They serve as auxiliary targets in training, and play does not compute them."""

    board_heads: tuple[str, ...] = ()
    """`lines` and `conv`: the names of further outputs that have one number for the whole board, as the value has."""

    def __str__(self) -> str:
        if KINDS[self.kind].registered:
            return ", ".join([self.kind, *(f"{name} = {value}" for name, value in self.options.items())])
        return f"{self.kind}, {self.blocks} blocks of {self.channels}" + (" with patterns" if self.patterns else "")

    def __post_init__(self) -> None:
        check_types(self)
        kind = KINDS[self.kind]
        require(kind.registered or not self.options, f"{self.kind} takes no options; they are for your own network")
        require_range(self, kind.least_blocks, 80, "blocks")
        require_range(self, 4, 1024, "channels")
        require(
            self.channels % kind.channel_step == 0,
            f"channels must be a multiple of {kind.channel_step} for {self.kind}, got {self.channels}",
        )
        require(kind.squeezes or not self.squeeze, 'squeeze needs kind = "conv"')
        require(kind.has_patterns or not self.patterns, 'patterns needs kind = "lines"')
        heads = self.point_heads + self.board_heads
        require(not (kind.registered and heads), "your own network names its heads in the dict that it returns")
        require(len(heads) <= _MOST_HEADS, f"a network has at most {_MOST_HEADS} further heads, got {len(heads)}")
        for name in heads:
            require(name.isidentifier(), f"a head's name must be a Python name, such as moves_left, got {name!r}")
            require(name not in _TAKEN_NAMES, f"a head cannot be called {name!r}: the name is taken")
            require(heads.count(name) == 1, f"two heads are called {name!r}")


@dataclass(frozen=True, slots=True)
class Model:
    """A network's shape and weights, with what it was trained on. Weights are named as in its torch module."""

    architecture: Architecture
    weights: Arrays = field(repr=False)
    search: dict[str, Any] = field(default_factory=dict)
    trained: dict[str, Any] = field(default_factory=dict)
    _backends: dict[str, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.architecture, self.weights, self.search, self.trained)  # A backend cannot be copied.

    def evaluate(self, boards: "Iterable[Board]", device: str = "auto") -> "Evaluation":
        """Return float32 logits `[B, H * W]` and values `[B]` for boards of one size, with no search.

        Point `(x, y)` has the logit `y * W + x`; occupied and forbidden points have one too. A value lies in [-1, 1],
        and is seen by the side to move.
        """
        from alphazero.nn.backend import open_backend
        from gomoku.encoding import encode

        planes = encode(boards, self.architecture.features)
        if device not in self._backends:
            self._backends[device] = open_backend(self, device, exact=True)
        answers: Evaluation = self._backends[device](planes)
        return answers

    def module(self) -> "nn.Module":
        """Return a new torch module with these weights, on the CPU and in evaluation mode.

        It takes float planes `[B, C, H, W]`, as from `gomoku.encode`. It returns logits `[B, H * W]` and scores `[B]`,
        whose tanh is the value for the side to move. A registered network comes as its own class.
        """
        from alphazero.nn.module import network_of

        return network_of(self).unwrapped()

    def with_weights(self, module: "nn.Module") -> "Model":
        """Return this model with the weights of one of its modules, which may have learned since."""
        weights = {name: tensor.cpu().numpy().copy() for name, tensor in module.state_dict().items()}
        fits = all(name in weights and weights[name].shape == array.shape for name, array in self.weights.items())
        require(fits and len(weights) == len(self.weights), "the module's weights do not fit this model")
        return replace(self, weights={name: weights[name].astype(old.dtype) for name, old in self.weights.items()})

    def save(self, path: str | Path) -> None:
        """Write the model as one safetensors file."""
        require(all_finite(self.weights), f"{path} was not written: the model's weights are not finite")
        header = {
            "features_version": FEATURES_VERSION,
            "architecture": asdict(self.architecture),
            "search": self.search,
            "trained": self.trained,
        }
        write_arrays(Path(path), "model", VERSION, header, self.weights)

    def folded(self) -> "Model":
        """Return the same function with batch normalisation folded into the convolutions."""
        if not KINDS[self.architecture.kind].folds_norm:
            return self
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
    """Read a model file, the newest model of a run folder, or by default and for `net` the shipped network.

    See the model's `evaluate` and `module`. Reading imports and unpickles nothing that the file names.
    """
    path = model_path(source)
    header, weights = read_arrays(path, "model", VERSION)
    try:
        return _checked_model(header, weights)
    except GomokuError as error:
        raise GomokuError(f"{path}: {error}") from None


def _checked_model(header: dict[str, Any], weights: Arrays) -> Model:
    for name, kind in (("features_version", int), ("architecture", dict), ("search", dict), ("trained", dict)):
        require(isinstance(header.get(name), kind), f"its header has no {name}")
    version = header["features_version"]
    require(version <= FEATURES_VERSION, f"it needs input planes of version {version}; upgrade gomoku-zero")
    for name, section in (("architecture", Architecture), ("search", SearchConfig)):
        later = ", ".join(sorted(header[name].keys() - {each.name for each in fields(section)}))
        require(not later, f"its {name} has {later}, which this release lacks; upgrade gomoku-zero")
    require(all_finite(weights), "its weights are not finite, since its training diverged; take an earlier model")
    SearchConfig(**header["search"])
    return Model(
        Architecture(**{"kind": "conv", **header["architecture"]}), weights, header["search"], header["trained"]
    )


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
    return sorted(path for path in run_folder.glob("models/*") if re.fullmatch(r"step-[0-9]+\.safetensors", path.name))
