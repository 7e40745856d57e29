"""A player's identity: all that must stay the same for its games to count as one player's."""

import os
import re
from dataclasses import asdict
from hashlib import file_digest, sha256
from typing import Any

from alphazero.arena.roster import OBJECT, Entrant
from alphazero.nn.model import model_path
from alphazero.players.engine.player import DEFAULT_MEGABYTES
from alphazero.players.engine.process import split_command
from alphazero.players.levels import DEFAULT_NUMBER, TEN_LEVELS
from alphazero.players.search_settings import play_config
from alphazero.players.spec import PlayerSpec

Identity = dict[str, Any]
"""A player's kind and options, with digests in place of its files. `defaults` holds the settings that it took from
the program, which an upgrade may change."""

_PROGRAM_SUFFIXES = (".py", ".sh", ".js", ".jar", ".exe", ".bin", ".onnx", ".safetensors", ".toml")


def identify(entrant: Entrant) -> Identity:
    """Return a player's identity, as `match.json` stores it."""
    spec = entrant.spec
    identity = {"kind": spec.kind, **spec.options}
    if entrant.model_digest:
        identity["model"] = entrant.model_digest
    if spec.kind == "engine":
        identity["program"] = _program_digest(spec.options["cmd"])
    if spec.kind == OBJECT:
        identity["player"] = type(spec.options["player"]).__qualname__
    if defaults := {key: value for key, value in _defaults(spec).items() if key not in identity}:
        identity["defaults"] = defaults
    return identity


def differences(old: Identity, new: Identity) -> dict[str, tuple[Any, Any]]:
    """Return the old and the new value of each setting that differs. None stands for an option that is not set.

    It makes no difference whether a value was given or was the default. A default that only one release has is
    ignored, and so is a digest that an older folder did not record.
    """
    before, after = (each.get("defaults", {}) | each for each in (old, new))
    return {
        key: (before.get(key), after.get(key))
        for key in old | new | before | after
        if key != "defaults"
        and before.get(key) != after.get(key)
        and (key in old or key in new or (key in before and key in after))
        and None not in (old.get(key, ""), new.get(key, ""))
    }


def _defaults(spec: PlayerSpec) -> dict[str, Any]:
    if spec.kind == "engine":
        return {"memory": DEFAULT_MEGABYTES}
    if spec.kind == "net":
        return asdict(play_config(spec.options["model"].search))
    if spec.kind == "level":
        level = TEN_LEVELS[spec.options.get("n", DEFAULT_NUMBER) - 1]
        if level.sims:
            return {"sims": level.sims, **asdict(play_config({**spec.options["model"].search, **level.search}))}
        return {"choices": level.choices, "temperature": level.temperature, "alertness": level.alertness}
    return {}


def _program_digest(command: str) -> str:
    """Hash an engine's program, and the scripts, weights and settings that its command names, but not its logs."""
    program, *words = split_command(command)
    files = [program]
    for word in words:
        named = (os.path.expanduser(part) for part in dict.fromkeys([word, *re.split("[=,]", word)]))
        files += [path for path in named if path.lower().endswith(_PROGRAM_SUFFIXES) and os.path.isfile(path)]
        files += [str(model_path(run)) for run in re.findall(r"\bmodel=([^,]+)", word) if os.path.isdir(run)]
    digest = sha256()
    for path in files:
        with open(path, "rb") as file:
            digest.update(file_digest(file, "sha256").digest())
    return "sha256:" + digest.hexdigest()[:16]
