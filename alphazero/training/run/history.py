"""The settings that a run has had. Its checkpoint is the record: `config.toml` can be edited."""

import json
from pathlib import Path
from typing import Any, TypedDict

from alphazero.config.file import flatten, format_value
from alphazero.config.sections import Config
from alphazero.training.run.folder import Checkpoint
from gomoku.errors import require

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
    old, changes = checkpoint.header["settings"], {}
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
    """Return a phrase for each changed setting."""
    return [f"{key} = {format_value(old)}, not {format_value(new)}" for key, (old, new) in changes.items()]
