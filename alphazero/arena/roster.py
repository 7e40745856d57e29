"""Who plays in a match: PLAYER texts, model files and run folders, as players with distinct names."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

from alphazero.nn import model as model_file
from alphazero.nn.model import checkpoints, load_model, model_path
from alphazero.players.base import Player
from alphazero.players.spec import KINDS, PlayerSpec, parse_player
from alphazero.system.storage import read_arrays
from gomoku.errors import GomokuError

MAX_PLAYERS = 100
NETWORKS = ("net", "policy")
"""The kinds of player of which one instance can play many games at once."""

_WITH_MODEL = (*NETWORKS, "level")
OBJECT = "object"
"""The kind of a player that its caller has built; the option `player` holds it."""

_PATH = re.compile(r"(?:[A-Za-z]:)?[^:]*[\\/]")


@dataclass(frozen=True, slots=True)
class Entrant:
    """A player of a match. If it has a network, its spec's `model` option is the loaded model."""

    spec: PlayerSpec
    model_digest: str | None = None
    shipped: bool = False
    """Whether its network is the one that ships with this release."""

    model_file: Path | None = None


def read_roster(entries: Sequence[str | Path | Player], checkpoints_per_run: int, rule: str) -> dict[str, Entrant]:
    """Return the players by name, in the order given. `rule` decides which network is the shipped one.

    A run folder stands for up to `checkpoints_per_run` of its checkpoints, evenly spread, newest first. Like a model
    file, it may be followed by the options of `net`: `runs/quick,sims=100`.
    """
    paths = [path for entry in entries if not isinstance(entry, Player) and (path := _existing_path(str(entry)))]
    specs = [spec for entry in entries for spec in _expand(entry, checkpoints_per_run, paths)]
    if not 2 <= len(specs) <= MAX_PLAYERS:
        raise GomokuError(f"a match takes from 2 to {MAX_PLAYERS} players, got {len(specs)}")
    roster: dict[str, Entrant] = {}
    for spec in specs:
        name = next(name for name in (spec.name, *(f"{spec.name} #{n}" for n in range(2, 202))) if name not in roster)
        named = spec.named(name)
        has_model = spec.kind in _WITH_MODEL
        roster[name] = (
            with_model(named, model_path(spec.options.get("model"), rule), rule) if has_model else Entrant(named)
        )
    return roster


def with_model(spec: PlayerSpec, path: Path, rule: str) -> Entrant:
    """Load a player's model now, since a run that is still training replaces and prunes its files."""
    while True:
        digest, model = _model_digest(path), load_model(path)
        if digest == _model_digest(path):  # Otherwise the file was replaced while it was being read.
            return Entrant(
                replace(spec, options={**spec.options, "model": model}), digest, path == model_path(None, rule), path
            )


def _model_digest(path: Path) -> str:
    """Hash the search settings and the weights as the file stores them, which no later release's loader can change."""
    header, weights = read_arrays(path, "model", model_file.VERSION)
    digest = sha256(repr(sorted(header.get("search", {}).items())).encode())
    for name in sorted(weights):
        digest.update(weights[name].tobytes())
    return "sha256:" + digest.hexdigest()[:16]


def _expand(entry: str | Path | Player, count: int, all_paths: Sequence[str]) -> list[PlayerSpec]:
    if isinstance(entry, Player):
        return [PlayerSpec(OBJECT, {"player": entry}, entry.name)]
    entry = str(entry)
    if entry.partition(":")[0].strip().lower() in KINDS:
        return [parse_player(entry)]
    path = _existing_path(entry)
    if not path and _PATH.match(entry):
        raise GomokuError(f"{entry}: there is no such run folder or model file")
    if not path or (os.path.isfile(path) and not path.endswith(".safetensors")):
        return [parse_player(entry)]
    options = parse_player("net:" + entry[len(path) + 1 :]).options
    label, path = options.get("name") or _run_label(path, all_paths), os.path.expanduser(path)
    if not os.path.isdir(path):
        return [PlayerSpec("net", {**options, "model": path, "name": options.get("name", entry)}, entry)]
    files = checkpoints(Path(path))[::-1] or [model_path(path)]
    count = min(count, len(files))
    chosen = [files[round(index * (len(files) - 1) / max(count - 1, 1))] for index in range(count)]
    return [
        PlayerSpec("net", {**options, "model": str(file), "name": f"{label}/{file.stem}"}, entry) for file in chosen
    ]


def _existing_path(entry: str) -> str:
    """Return the longest start of an entry, up to a comma or its end, that names a file or a folder; else ""."""
    while entry and not os.path.exists(os.path.expanduser(entry)):
        entry = entry.rpartition(",")[0]
    return entry


def _run_label(run: str, all_paths: Sequence[str]) -> str:
    """Return as many of the last parts of a run's path as tell it from the match's other runs."""
    own, *others = (Path(os.path.abspath(os.path.expanduser(path))).parts for path in (run, *all_paths))
    length = 1
    while any(other != own and other[-length:] == own[-length:] for other in others):
        length += 1
    return Path(*own[-length:]).as_posix()
