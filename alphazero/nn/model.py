"""A model: a network's shape and weights, with what it was trained on. Reading one needs no torch."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from alphazero.migrations.models import upgrade_model
from alphazero.nn.architecture import Architecture
from alphazero.nn.snapshot import Snapshot
from alphazero.system.storage import Arrays, all_finite, read_arrays, write_arrays
from gomoku.errors import GomokuError, require, unknown
from gomoku.rules import RULES, Variant
from mcts.config import SearchConfig

if TYPE_CHECKING:
    from torch import nn

    from gomoku import Board
    from mcts.evaluator import Evaluation

VERSION = 2
FEATURES_VERSION = 1
"""The version of the input planes that `gomoku.features` makes."""

SHIPPED = Path(__file__).parents[1] / "pretrained" / "net.safetensors"
"""The general network, which has learned freestyle, standard and renju. It is `net` where there is no single rule."""

SHIPPED_FOR_RULE = {
    "freestyle": SHIPPED.with_stem("gomoku"),
    "standard": SHIPPED.with_stem("gomoku"),
    "renju": SHIPPED.with_stem("renju"),
    "caro": SHIPPED.with_stem("caro"),
    "caro_overline": SHIPPED.with_stem("caro"),
}
"""The network that plays each rule."""

LATEST = "model.safetensors"
"""A run folder's newest model."""

DISTILLED = "player.safetensors"
"""The small network that a run with `learner.distil` keeps beside it."""

SEARCH_AIDS = ("forced_moves", "vcf_nodes", "near", "proofs", "transpositions")
"""The search settings that a model carries from its training into play."""


@dataclass(frozen=True, slots=True)
class Model(Snapshot):
    """A network's shape and weights, with the search that it plays with and a record of its training."""

    search: dict[str, Any] = field(default_factory=dict)
    trained: dict[str, Any] = field(default_factory=dict)
    """The games that it has learned, and the counts of its own run's work."""

    history: dict[str, Any] = field(default_factory=dict)
    """Its run's release, seed, hardware and settings, and its parent's card. `export` adds the run's `seconds`."""

    _backends: dict[str, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __reduce__(self) -> tuple[Any, ...]:
        # A backend cannot be copied.
        return Model, (self.architecture, self.weights, self.search, self.trained, self.history)

    def card(self) -> dict[str, Any]:
        """Return what `gomoku-zero info --json` prints. `parent` is another card; what was not recorded is None."""
        counts = ("steps", "inherited_steps", "games", "positions", "simulations")
        variants = {repr(variant): variant for variant in self.trained.get("variants", [])}
        unrecorded_parent = {"source": None} if self.trained.get("inherited_steps") else None
        return {
            "architecture": asdict(self.architecture),
            "parameters": sum(array.size for array in self.weights.values()),
            "digest": self.digest(),
            "variants": list(variants.values()),
            **{name: self.trained.get(name) for name in counts},
            **{name: self.history.get(name) for name in ("seconds", "seed", "release", "settings")},
            **{name: self.history.get(name, []) for name in ("hardware", "changes")},
            "parent": self.history.get("parent") or unrecorded_parent,
        }

    @property
    def all_steps(self) -> int:
        """The learning steps of its own run and of its ancestors."""
        return int(self.trained.get("steps", 0) + self.trained.get("inherited_steps", 0))

    def digest(self) -> str:
        """Return a short hash of the weights."""
        weights = b"".join(self.weights[name].tobytes() for name in sorted(self.weights))
        return hashlib.sha256(weights).hexdigest()[:16]

    def evaluate(self, boards: "Iterable[Board]", device: str = "auto") -> "Evaluation":
        """Return float32 logits `[B, H * W]` and values `[B]` for boards of one size, with no search.

        Point `(x, y)` has the logit `y * W + x`; occupied and forbidden points have one too. A value lies in [-1, 1],
        and is seen by the side to move. A line network divides a long list among the cores.
        """
        from alphazero.nn.backend import evaluate_boards, open_backend

        if device not in self._backends:
            self._backends[device] = open_backend(self, device, exact=True)
        return evaluate_boards(self._backends[device], boards, self.architecture.features)

    def untrained_warning(self, size: int, rule: str, connect: int = 5) -> str | None:
        """Return a sentence that says so if the model was not trained on this kind of game, or else None.

        A size between two that it was trained on counts as learned. A model with no record of training gets no warning.
        """
        variants = self.trained.get("variants", [])
        games = {_game_name(each["rule"], each["connect"]): None for each in variants}
        sizes = sorted({each["size"] for each in variants if (each["rule"], each["connect"]) == (rule, connect)})
        if variants and not sizes:
            lacking, learned = _game_name(rule, connect), ", ".join(games)
        elif variants and not sizes[0] <= size <= sizes[-1]:
            lacking, learned = f"{rule} on {size}x{size}", ", ".join(f"{each}x{each}" for each in sizes)
        else:
            return None
        return f"the model has not learned {lacking}, and may play it badly; it was trained on {learned}"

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
        write_arrays(Path(path), "model", VERSION, self.header(), self.weights)

    def header(self) -> dict[str, Any]:
        """Return all but the weights, as a file stores it."""
        return {
            "version": VERSION,
            "features_version": FEATURES_VERSION,
            "architecture": asdict(self.architecture),
            "search": self.search,
            "trained": self.trained,
            "history": self.history,
        }


def load_model(source: str | Path | None = None, rule: str | None = None) -> Model:
    """Read a model file, the newest model of a run folder, or by default and for `net` the network shipped for `rule`.

    Without a rule, `net` is the general network, which knows freestyle, standard and renju. See the model's `evaluate`
    and `module`. Reading imports and unpickles nothing that the file names.
    """
    path = model_path(source, rule)
    header, weights = read_arrays(path, "model", VERSION)
    try:
        return model_from_header(header, weights)
    except GomokuError as error:
        raise GomokuError(f"{path}: {error}") from None


def load_model_for(source: str | Path, games: Iterable[Variant]) -> Model:
    """Read a model for a run. `net` is the general network unless one shipped network plays all of the run's rules."""
    first, *others = {model_path(source, game.rule) for game in games}
    return load_model(SHIPPED if others else first)


def _game_name(rule: str, connect: int) -> str:
    return rule if connect == 5 else f"{rule} to {connect} in a row"


def model_from_header(header: dict[str, Any], weights: Arrays) -> Model:
    """Undo `Model.header`, for a header of any version."""
    for name, kind in (("features_version", int), ("architecture", dict), ("search", dict), ("trained", dict)):
        require(isinstance(header.get(name), kind), f"its header has no {name}")
    header, weights = upgrade_model(header, weights)
    version = header["features_version"]
    require(version <= FEATURES_VERSION, f"it needs input planes of version {version}; upgrade gomoku-zero")
    for name, section in (("architecture", Architecture), ("search", SearchConfig)):
        later = ", ".join(sorted(header[name].keys() - {each.name for each in fields(section)}))
        require(not later, f"its {name} has {later}, which this release lacks; upgrade gomoku-zero")
    require(all_finite(weights), "its weights are not finite, since its training diverged; take an earlier model")
    SearchConfig(**header["search"])
    require(isinstance(history := header.get("history", {}), dict), "its history is malformed")
    return Model(Architecture(**header["architecture"]), weights, header["search"], header["trained"], history)


def model_path(source: str | Path | None, rule: str | None = None) -> Path:
    """Return the file that a MODEL argument names. `net`, unless a file has that name, is the one for `rule`."""
    if rule is not None and rule not in RULES:
        raise unknown("rule", rule, RULES)
    if source is None or names_shipped(source):
        return SHIPPED_FOR_RULE.get(rule, SHIPPED) if rule else SHIPPED
    path = Path(source).expanduser()
    if not path.exists():
        raise GomokuError(f"{path}: no such model file or run folder")
    if path.is_dir() and not (path / LATEST).exists():
        raise GomokuError(f"{path} is not a run folder with a model: it has no {LATEST}")
    return path / LATEST if path.is_dir() else path


def names_shipped(source: str | Path | None) -> bool:
    """Whether a MODEL argument stands for the shipped networks, and not for one file."""
    return source is None or (source == "net" and not Path(source).exists())


def checkpoints(run_folder: Path) -> list[Path]:
    """Return the models that a run has kept, oldest first."""
    return sorted(path for path in run_folder.glob("models/*") if re.fullmatch(r"step-[0-9]+\.safetensors", path.name))
