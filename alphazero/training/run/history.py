"""The settings that a run has had, and their origin. Its checkpoint is the record: `config.toml` can be edited."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from alphazero.config.file import Values, flatten, format_value
from alphazero.config.sections import Config
from alphazero.training.run.folder import Checkpoint
from gomoku.errors import require

Changes = dict[str, list[Any]]
"""For each setting, its value before and after."""

_FIXED = (
    "game.",
    "network.",
    "teacher.",
    "run.seed",
    "run.init",
    "learner.optimiser",
    "rating.simulations",
    "rating.zero",
)
"""Settings that the stored weights, data or ratings depend on."""


@dataclass(frozen=True, slots=True)
class Origin:
    """What the user has said about a run's settings, so that the next call can tell what has changed."""

    preset: str = ""
    """The preset that the run was started from, if any."""

    file: str = ""
    """The user's own config file, if any, relative to the run folder."""

    file_values: Values = field(default_factory=dict)
    """What that file held when it was last given."""

    flags: Values = field(default_factory=dict)
    """The settings on the last call's command line."""

    chosen: list[str] = field(default_factory=list)
    """The keys that the user has set in any call, by a flag or in a file. A preset or a default gave the others."""


class Call(TypedDict):
    """The start of a call that began the run, changed a setting, or came with another release or other hardware."""

    release: str
    hardware: str
    seconds: float
    games: int
    steps: int
    changes: Changes


def as_stored(values: Values) -> Values:
    """Return settings as they come back from a checkpoint, with lists in place of tuples."""
    stored: Values = json.loads(json.dumps(values))
    return stored


def stored_settings(config: Config) -> Values:
    """Return every setting as it comes back from a checkpoint."""
    return as_stored(flatten(config))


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
    return [f"{key}: {format_value(old)} -> {format_value(new)}" for key, (old, new) in changes.items()]
