"""A player's identity: all that must stay the same for its games to count as one player's."""

import os
import re
from dataclasses import asdict
from hashlib import file_digest, sha256
from random import Random
from typing import Any

import numpy as np

from alphazero.arena.roster import OBJECT, Entrant
from alphazero.nn.kinds import KINDS
from alphazero.nn.model import Model, model_path
from alphazero.players.engine.command import Command, named_paths, read_command
from alphazero.players.engine.player import DEFAULT_MEGABYTES
from alphazero.players.levels import DEFAULT_NUMBER, TEN_LEVELS
from alphazero.players.search_settings import play_config
from alphazero.players.spec import PlayerSpec
from gomoku import Board

Identity = dict[str, Any]
"""A player's kind and options, with digests in place of its files. `defaults` holds the settings that it took from
the program, which an upgrade may change."""

_PROGRAM_SUFFIXES = (".py", ".sh", ".js", ".jar", ".exe", ".bin", ".onnx", ".safetensors", ".toml")
_PROBES = 32
_ROUNDING = 1e-4
"""How far another processor may move the numbers of `_code_fingerprint`."""


def identify(entrant: Entrant, board: Board) -> Identity:
    """Return the identity of a player of games like `board`, as `match.json` stores it."""
    spec = entrant.spec
    identity = {"kind": spec.kind, **spec.options}
    if entrant.model_digest:
        identity["model"] = entrant.model_digest
        if KINDS[spec.options["model"].architecture.kind].registered:
            identity["code"] = _code_fingerprint(spec.options["model"], board)
    if spec.kind == "engine":
        identity["program"] = _program_digest(read_command(spec.options["cmd"], spec.options.get("dir")))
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
        and not _same(key, before.get(key), after.get(key))
        and (key in old or key in new or (key in before and key in after))
        and None not in (old.get(key, ""), new.get(key, ""))
    }


def _same(key: str, old: Any, new: Any) -> bool:
    if key == "code" and isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return bool(np.allclose(old, new, rtol=_ROUNDING, atol=_ROUNDING))
    return bool(old == new)


def _code_fingerprint(model: Model, empty: Board) -> list[float]:
    """Return a few sums of a registered network's answers to fixed positions.

    A model file does not hold the code of such a network. Its answers follow every function that the code calls, and
    do not follow a comment, as a digest of its source would.
    """
    random, board = Random(0), empty.copy()
    boards: list[Board] = []
    while len(boards) < _PROBES:
        boards.append(board.copy())
        for _ in range(3):
            moves = board.legal_moves()
            board.push(moves[int(random.random() * len(moves))])
            if board.outcome:
                board = empty.copy()
    sums = []
    for answers in model.evaluate(boards, "cpu"):
        for _ in range(2):
            weights = np.array([random.random() - 0.5 for _ in range(answers.size)])
            sums.append(round(float(weights @ answers.ravel() / np.sqrt(answers.size)), 6))
    return sums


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


def _program_digest(command: Command) -> str:
    """Hash an engine's program, and the scripts, weights and settings that its command names, but not its logs."""
    program, *words = command.words
    files = [program]
    for word in words:
        named = (os.path.join(command.folder, path) for path in named_paths(word))
        files += [path for path in named if path.lower().endswith(_PROGRAM_SUFFIXES) and os.path.isfile(path)]
        runs = (os.path.join(command.folder, run) for run in re.findall(r"\bmodel=([^,]+)", word))
        files += [str(model_path(run)) for run in runs if os.path.isdir(run)]
    digest = sha256()
    for path in files:
        with open(path, "rb") as file:
            digest.update(file_digest(file, "sha256").digest())
    return "sha256:" + digest.hexdigest()[:16]
