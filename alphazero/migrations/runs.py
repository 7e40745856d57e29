"""Checkpoints and replay files of version 1."""

import itertools
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from alphazero.migrations.models import upgrade_checkpoint_arrays
from alphazero.system.storage import Arrays, read_arrays, under_prefix, with_prefix
from gomoku.errors import GomokuError
from gomoku.records.text import decode

_GAME_COLUMNS = ("size", "rule", "connect", "length", "opening", "result", "sparring")
_FIELD_NAMES = {
    "moves": "move",
    "values": "value",
    "leaf_values": "leaf_value",
    "counts": "policy_count",
    "policy_moves": "policy_move",
    "policy": "policy",
}
_LATER_SETTINGS = {"network.patterns": False, "network.point_heads": [], "network.board_heads": [], "teacher.model": ""}
"""Settings that a run cannot change, with the values that hold for a checkpoint from before they existed."""


def upgrade_replay(header: dict[str, Any], arrays: Arrays) -> Arrays:
    """Return a replay file's games under today's names. Version 1 kept all that is known of a game in one table."""
    if header["version"] > 1:
        return arrays
    columns = dict(zip(_GAME_COLUMNS, arrays["games"].T, strict=True))
    columns["result"] = np.where(columns["result"] == 2, 0, columns["result"])  # 2 marked an unfinished game.
    return columns | {new: arrays[old] for old, new in _FIELD_NAMES.items()}


def upgrade_checkpoint(header: dict[str, Any], arrays: Arrays, run: Path) -> tuple[dict[str, Any], Arrays]:
    """Return a checkpoint of the run folder `run` in today's form."""
    if header["version"] > 1:
        return header, arrays
    settings = _LATER_SETTINGS | (header.get("settings") or _inferred_settings(header, arrays, run))
    unfinished = with_prefix("unfinished", upgrade_replay(header, under_prefix("unfinished", arrays)))
    arrays = {name: array for name, array in arrays.items() if not name.startswith("unfinished/")} | unfinished
    arrays = upgrade_checkpoint_arrays(arrays, str(settings.get("network.kind", "lines")))
    return {"calls": [], "step_offset": 0.0, **header, "archive": [], "settings": settings}, arrays


def _inferred_settings(header: dict[str, Any], arrays: Arrays, run: Path) -> dict[str, Any]:
    """Return the settings of one of the earliest checkpoints, which store none.

    They are those of `config.toml`, except where the checkpoint or the model shows that the file has been edited.
    """
    settings: dict[str, Any] = {}
    with suppress(OSError, ValueError):  # A run's games can be read without its config. Resuming reports the fault.
        tables = tomllib.loads(decode((run / "config.toml").read_bytes()))
        sections = {name: table for name, table in tables.items() if isinstance(table, dict)}
        settings = {f"{name}.{key}": value for name, table in sections.items() for key, value in table.items()}
    settings |= _played_game(header["playing"]["trained"]["variants"], settings)
    with suppress(GomokuError):
        architecture = read_arrays(run / "model.safetensors", "model", 1)[0]["architecture"]
        settings |= {f"network.{key}": value for key, value in {"kind": "conv", **architecture}.items()}
    parts = {name.rpartition("/")[2] for name in under_prefix("learner/optimiser", arrays)}
    if "momentum_buffer" in parts:
        settings["learner.optimiser"] = "muon" if "exp_avg" in parts else "sgd"
    elif parts:
        settings["learner.optimiser"] = "adamw"
    return settings


def _played_game(variants: list[dict[str, Any]], settings: dict[str, Any]) -> dict[str, Any]:
    """Return the `[game]` settings that give the variants that were played, or nothing if `settings` already do."""
    played = [(each["size"], each["rule"], each["connect"]) for each in variants]
    sizes, rules = (np.atleast_1d(settings.get(f"game.{key}", [])).tolist() for key in ("size", "rule"))
    connect = settings.get("game.connect")
    if played == [(size, rule, connect or min(size, 5)) for size, rule in itertools.product(sizes, rules)]:
        return {}
    sizes, rules, connects = (list(dict.fromkeys(column)) for column in zip(*played, strict=True))
    return {
        "game.size": sizes[0] if len(sizes) == 1 else sizes,
        "game.rule": rules[0] if len(rules) == 1 else rules,
        "game.connect": connects[0] if len(connects) == 1 else 0,
    }
