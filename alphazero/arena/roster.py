"""Who plays in a match: PLAYER texts, model files and run folders, as players with distinct names."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any

from alphazero.nn.model import SHIPPED, Model, checkpoints, load_model, model_path
from alphazero.players.base import Player
from alphazero.players.engine.process import split_command
from alphazero.players.spec import KINDS, PlayerSpec, parse_player
from gomoku.errors import GomokuError

MAX_PLAYERS = 100
NETWORKS = ("net", "policy")
"""The kinds of which one player serves many games at once."""

_WITH_MODEL = (*NETWORKS, "level")
OBJECT = "object"
"""The kind of a player that its caller has built; the option `player` holds it."""

_PROGRAM_PARTS = (".py", ".sh", ".js", ".jar", ".exe", ".bin", ".onnx", ".safetensors", ".toml")
_PATH = re.compile(r"(?:[A-Za-z]:)?[^:]*[\\/]")


def read_roster(entries: Sequence[str | Path | Player], each_run: int) -> dict[str, PlayerSpec]:
    """Return the players by name, in the order given, with each network's `model` option loaded.

    A run folder stands for up to `each_run` of its checkpoints, evenly spread, newest first. Like a model file,
    it may be followed by the options of `net`: `runs/quick,sims=100`.
    """
    specs = [spec for entry in entries for spec in _expand(entry, each_run)]
    if not 2 <= len(specs) <= MAX_PLAYERS:
        raise GomokuError(f"a match takes from 2 to {MAX_PLAYERS} players, got {len(specs)}")
    roster: dict[str, PlayerSpec] = {}
    for spec in specs:
        name = next(name for name in (spec.name, *(f"{spec.name} #{n}" for n in range(2, 202))) if name not in roster)
        options = {**spec.options, "name": name}
        if spec.kind in _WITH_MODEL:  # Read once: a run that is still training replaces and prunes its files.
            options["model"] = load_model(options.get("model"))
        roster[name] = PlayerSpec(spec.kind, options, spec.text)
    return roster


def identify(spec: PlayerSpec) -> dict[str, object]:
    """Return what must stay the same for a match to resume with this player. Files count by their contents."""
    identity = {"kind": spec.kind, **spec.options}
    if "model" in identity:
        identity["model"] = _model_digest(spec.options["model"])
    if spec.kind == "engine":
        identity["program"] = _program_digest(spec.options["cmd"])
    if spec.kind == OBJECT:
        identity["player"] = type(spec.options["player"]).__qualname__
    return identity


def with_saved_network(spec: PlayerSpec, saved: Mapping[str, object]) -> PlayerSpec:
    """Give a player of the shipped network an earlier release's, if its `saved` identity names that."""
    if spec.kind not in _WITH_MODEL or "model" not in saved:
        return spec
    digest = _model_digest(spec.options["model"])
    if digest != saved["model"] and digest == _model_digest(load_model()):
        for model in map(load_model, SHIPPED.parent.glob("earlier/*.safetensors")):
            if _model_digest(model) == saved["model"]:
                return replace(spec, options={**spec.options, "model": model})
    return spec


def with_saved_defaults(spec: PlayerSpec, saved: Mapping[str, Any]) -> PlayerSpec:
    """Give a player the defaults with which it played a folder's first games. They are no part of its identity."""
    return replace(spec, options=saved.get("defaults", {}) | dict(spec.options))


def _model_digest(model: Model) -> str:
    digest = sha256(repr(sorted(model.search.items())).encode())
    for name in sorted(model.weights):
        digest.update(model.weights[name].tobytes())
    return "sha256:" + digest.hexdigest()[:16]


def _program_digest(command: str) -> str:
    """Hash an engine's program, and the scripts, weights and settings that its command names; not its logs."""
    program, *words = split_command(command)
    files = [program]
    for word in words:
        named = (os.path.expanduser(part) for part in dict.fromkeys([word, *re.split("[=,]", word)]))
        files += [path for path in named if path.lower().endswith(_PROGRAM_PARTS) and os.path.isfile(path)]
        files += [str(model_path(run)) for run in re.findall(r"\bmodel=([^,]+)", word) if os.path.isdir(run)]
    digest = sha256()
    for path in files:
        with open(path, "rb") as file:
            digest.update(file_digest(file, "sha256").digest())
    return "sha256:" + digest.hexdigest()[:16]


def _expand(entry: str | Path | Player, count: int) -> list[PlayerSpec]:
    if isinstance(entry, Player):
        return [PlayerSpec(OBJECT, {"player": entry}, entry.name)]
    entry = str(entry)
    if entry.partition(":")[0].strip().lower() in KINDS:
        return [parse_player(entry)]
    path = entry
    while path and not os.path.exists(os.path.expanduser(path)):
        path = path.rpartition(",")[0]
    if not path and _PATH.match(entry):
        raise GomokuError(f"{entry}: there is no such run folder or model file")
    if not path or (os.path.isfile(path) and not path.endswith(".safetensors")):
        return [parse_player(entry)]
    options = parse_player("net:" + entry[len(path) + 1 :]).options
    label, path = options.get("name", path), os.path.expanduser(path)
    if not os.path.isdir(path):
        return [PlayerSpec("net", {**options, "model": path, "name": options.get("name", entry)}, entry)]
    files = checkpoints(Path(path))[::-1] or [model_path(path)]
    count = min(count, len(files))
    chosen = [files[round(index * (len(files) - 1) / max(count - 1, 1))] for index in range(count)]
    return [
        PlayerSpec("net", {**options, "model": str(file), "name": f"{Path(label).name or label}/{file.stem}"}, entry)
        for file in chosen
    ]
