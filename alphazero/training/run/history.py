"""The settings that a run has had. Its checkpoint is the record: `config.toml` can be edited."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypedDict

from alphazero.config.file import flatten, format_value, load_config
from alphazero.config.sections import Config, GameConfig
from alphazero.nn.model import load_model
from alphazero.training.run.folder import CONFIG, Checkpoint
from gomoku.errors import GomokuError, require
from gomoku.rules import Variant

Changes = dict[str, list[Any]]
"""For each setting, its value before and after."""

_FIXED = ("game.", "network.", "teacher.", "run.seed", "learner.optimiser", "rating.anchors", "rating.simulations")
"""Settings that the stored weights, data or ratings depend on."""


class Call(TypedDict):
    """The start of a call that began the run, changed a setting, or came from another release."""

    release: str
    seconds: float
    games: int
    steps: int
    changes: Changes


def stored_settings(config: Config) -> dict[str, Any]:
    """Return every setting as it comes back from a checkpoint."""
    settings: dict[str, Any] = json.loads(json.dumps(flatten(config)))
    return settings


def changes_since(checkpoint: Checkpoint, config: Config, path: Path) -> Changes:
    """Refuse a config that contradicts the run at `path`, and return its other differences."""
    old, changes = checkpoint.header.get("settings") or _inferred_settings(checkpoint, path), {}
    old = {"network.patterns": False, "network.point_heads": [], "network.board_heads": []} | old
    for key, value in stored_settings(config).items():
        if value == old.get(key, value) or key == "run.minutes":
            continue
        changes[key] = [old[key], value]
        require(
            not key.startswith(_FIXED),
            f"{path} was trained with {key} = {format_value(old[key])}, not {format_value(value)}; for a new run "
            "choose another --run, with --init to keep the weights",
        )
    return changes


def describe_changes(changes: Changes) -> list[str]:
    """Return a phrase for each."""
    return [f"{key} = {format_value(old)}, not {format_value(new)}" for key, (old, new) in changes.items()]


def _inferred_settings(checkpoint: Checkpoint, path: Path) -> dict[str, Any]:
    """For a checkpoint that stores none: those of `config.toml`, unless the checkpoint or the model shows otherwise."""
    config = load_config(path / CONFIG)
    settings = stored_settings(config)
    variants = [Variant(**each) for each in checkpoint.header["playing"]["trained"]["variants"]]
    if variants != config.game.variants:
        sizes, rules, connects = (tuple(dict.fromkeys(column)) for column in zip(*variants, strict=True))
        game = asdict(GameConfig(size=sizes, rule=rules, connect=connects[0] if len(connects) == 1 else 0))
        for key, value in game.items():
            settings[f"game.{key}"] = value if key == "connect" else value[0] if len(value) == 1 else list(value)
    with suppress(GomokuError):
        network = json.loads(json.dumps(asdict(load_model(path).architecture)))
        settings |= {f"network.{key}": value for key, value in network.items()}
    parts = {name.rpartition("/")[2] for name in checkpoint.arrays if name.startswith("learner/optimiser/")}
    if "momentum_buffer" in parts:
        settings["learner.optimiser"] = "muon" if "exp_avg" in parts else "sgd"
    elif parts:
        settings["learner.optimiser"] = "adamw"
    return settings
