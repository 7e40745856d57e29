"""Checkpoints and replay files of earlier versions."""

import itertools
import re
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

_LATER_DEFAULTS = {"run.total_hours": 0.0, "replay.keep_all": False, "rating.zero": ""}
_FIXED_PAIRS = 2000


def upgrade_replay(header: dict[str, Any], arrays: Arrays) -> Arrays:
    """Return a replay file's games under today's names. Version 1 kept all that is known of a game in one table."""
    if header["version"] > 1:
        return arrays
    columns = dict(zip(_GAME_COLUMNS, arrays["games"].T, strict=True))
    columns["result"] = np.where(columns["result"] == 2, 0, columns["result"])  # 2 marked an unfinished game.
    return columns | {new: arrays[old] for old, new in _FIELD_NAMES.items()}


def upgrade_checkpoint(header: dict[str, Any], arrays: Arrays, run: Path) -> tuple[dict[str, Any], Arrays]:
    """Return a checkpoint of the run folder `run` in today's form."""
    if header["version"] < 2:
        header, arrays = _checkpoint_from_version_1(header, arrays, run)
    return (_checkpoint_from_version_2(header) if header["version"] < 3 else header), arrays


def _checkpoint_from_version_2(header: dict[str, Any]) -> dict[str, Any]:
    """Before version 3 nothing followed a schedule, so the settings gave the network's shape."""
    settings = {
        "network.points": 0,
        "network.uncertainty": False,
        "selfplay.draw_moves": 0,
        "learner.distil": False,
        "learner.optimism": 0.0,
        "run.pace": 1.0,
        **header["settings"],
    }
    shape = {key.removeprefix("network."): value for key, value in settings.items() if key.startswith("network.")}
    learner = header["learner"] | {"architecture": shape}
    return header | {"settings": settings, "learner": learner, "playing_architecture": shape, "student": None}


def _checkpoint_from_version_1(header: dict[str, Any], arrays: Arrays, run: Path) -> tuple[dict[str, Any], Arrays]:
    settings = _LATER_SETTINGS | (header.get("settings") or _inferred_settings(header, arrays, run))
    unfinished = with_prefix("unfinished", upgrade_replay(header, under_prefix("unfinished", arrays)))
    arrays = {name: array for name, array in arrays.items() if not name.startswith("unfinished/")} | unfinished
    arrays = upgrade_checkpoint_arrays(arrays, str(settings.get("network.kind", "lines")))
    settings = _LATER_DEFAULTS | settings
    later = {
        "archive": [],
        "opponents": {},
        "parent": {"source": None} if header["learner"]["inherited_steps"] else None,
        "start": None,
        "settings": settings,
        "origin": {"chosen": sorted(settings)},  # Version 1 did not record which of them a preset had given.
        "calls": [{"hardware": "", **call} for call in header.get("calls", [])],
        "ladder": _upgraded_ladder(header, settings),
        "playing": {"trained": header["playing"]["trained"], "history": {}},
    }
    return {"step_offset": 0.0, **header, **later}, arrays


def _upgraded_ladder(header: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    """Return the rating games of version 1 as counts. Its scale, with the first anchor at 0, stays."""
    standing, results = header["standing"], dict[str, dict[str, list[int]]]()
    if not standing["pairs"]:
        return {}
    first_anchor = settings.get("rating.anchors", ["alphabeta:depth=2"])[0]
    zero = named[1].strip() if (named := re.search(r"[:,]\s*name\s*=([^,]+)", first_anchor)) else first_anchor
    for player, opponent, points in standing["pairs"]:
        results.setdefault(player, {}).setdefault(opponent, [0] * 5)[round(2 * points)] += 1
    # A long run dropped its oldest games and kept the ratings that they had given. These results give the same ones.
    for player in standing["fixed"].keys() - {zero}:
        won = round(_FIXED_PAIRS / (1 + 10 ** (-standing["fixed"][player] / 400)))
        results.setdefault(player, {})[zero] = [_FIXED_PAIRS - won, 0, 0, 0, won]
    trained = header["rated"]["trained"]
    last = {"steps": trained["steps"], "seconds": standing["last_ended"], "positions": trained["positions"]}
    ladder = {"zero": zero, "zero_player": first_anchor, "results": results, "models": {f"step {last['steps']}": last}}
    return ladder | {"seconds": standing["seconds"], "least_seconds": standing["last_seconds"]}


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
