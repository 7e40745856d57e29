"""The PLAYER syntax, `kind` or `kind:key=value,...`, and the player that it stands for."""

import os
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any

from alphazero.players.search_settings import SETTINGS, checked
from gomoku.errors import GomokuError, unknown
from gomoku.settings import parsed

if TYPE_CHECKING:
    from alphazero.players.base import Player

_INFO = "info.KEY"
"""Stands for all keys such as `info.caution_factor`: an engine's own settings, which it is sent with `INFO`."""

_REFEREE_INFO = {"rule": "--rule", **dict.fromkeys(("timeout_match", "time_left", "time_increment"), "--clock")}

# Each kind's class, and the keys that its constructor takes. The classes are imported on use: some load Numba.
_KINDS: dict[str, tuple[str, tuple[str, ...]]] = {
    "net": ("net.NetPlayer", ("model", "sims", "time", "threads", "memory", "device", "seed", *SETTINGS)),
    "level": ("level_player.LevelPlayer", ("n", "seed", "time", "model")),
    "policy": ("policy.PolicyPlayer", ("model", "device")),
    "mcts": ("baselines.RolloutPlayer", ("sims", "time", "seed", "memory")),
    "alphabeta": ("baselines.AlphaBetaPlayer", ("depth", "time", "nodes", "memory")),
    "perfect": ("baselines.PerfectPlayer", ("seed",)),
    "random": ("chance.RandomPlayer", ("seed",)),
    "engine": (
        "engine.player.EnginePlayer",
        ("cmd", "nodes", "depth", "time", "threads", "memory", "timeout", "dir", _INFO),
    ),
    "human": ("", ()),
}
KINDS = tuple(_KINDS)

_COMMON_KEYS = ("name", "time", "threads", "blunder", "seed")
_TEXT_KEYS = ("name", "model", "cmd", "device", "dir", _INFO)
_RANGES: dict[str, tuple[type, float, float]] = {
    "n": (int, 1, 10),
    "sims": (int, 1, 10**9),
    "nodes": (int, 1, 10**15),
    "depth": (int, 1, 1000),
    "threads": (int, 1, 1024),
    "memory": (int, 1, 10**7),
    "seed": (int, 0, 2**63 - 1),
    "time": (float, 0.001, 10**6),
    "timeout": (float, 0.001, 10**6),
    "blunder": (float, 0, 1),
}
_MAX_LENGTH = 10_000

# A quote counts only where it begins a word, so that the apostrophe in a path or a name is an ordinary letter.
_PIECE = re.compile(r"""(?:(?<=[=\s])"[^"]*"|(?<=[=\s])'[^']*'|[^,])*""")
_SETTING = re.compile(r"\s*([A-Za-z_]\w*|(?i:info)\.[\w.-]+)\s*=(.*)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class PlayerSpec:
    """A checked description of a player. `str` gives the text that it was read from."""

    kind: str
    options: Mapping[str, Any] = field(hash=False)
    text: str

    @property
    def name(self) -> str:
        """What `name=` says, or else the whole text."""
        return str(self.options.get("name", self.text))

    def named(self, name: str) -> "PlayerSpec":
        """Return the same player under another name."""
        return PlayerSpec(self.kind, {**self.options, "name": name}, self.text)

    def __str__(self) -> str:
        return self.text


def parse_player(text: str) -> PlayerSpec:
    """Read a PLAYER such as `net:model=runs/quick,sims=400`; raise `GomokuError` if it is malformed."""
    if len(text) > _MAX_LENGTH:
        raise GomokuError(f"a player is described in at most {_MAX_LENGTH:,} characters, got {len(text):,}")
    text = text.strip()
    word, _, settings = text.partition(":")
    kind = word.strip().lower()
    if kind not in _KINDS:
        if os.path.exists(text):
            raise GomokuError(f"{text!r} is a path, not a player; write net:model={quoted(text)} or engine:cmd={text}")
        raise unknown("player", word, KINDS)
    keys = _keys_of(kind)
    options: dict[str, Any] = {}
    for key, value in _split(settings, keys):
        if _general(key) not in keys:
            error = unknown(f"{kind} option", key, keys)
            if options and (last := list(options)[-1]) in ("model", "cmd", "dir"):
                raise GomokuError(f"{error} (if it is part of {last}, put quotes round that: {last}='...')")
            raise error
        if key in options:
            raise GomokuError(f"{key} is given twice in {text!r}")
        options[key] = _convert(key, _unquote(value.strip()))
    if kind == "engine" and "cmd" not in options:
        raise GomokuError("an engine needs its command, as in engine:cmd=./pbrain-name")
    return PlayerSpec(kind, options, text)


def make_player(spec: PlayerSpec | str, seed: int | None = None, **settings: object) -> "Player":
    """Build a player; close it after use. `seed` drives its random choices, unless it has a `seed=` of its own.

    With neither, a `level` plays differently each time, and the other kinds take 0. `settings` are more of the
    PLAYER's keys, and override those in its text: `make_player("net", sims=800, c_puct=1.0)`.
    """
    if isinstance(spec, str):
        spec = parse_player(spec)
    if settings:
        spec = _with_settings(spec, settings)
    if spec.kind == "human":
        raise GomokuError("a human can play only in `gomoku-zero play`")
    path, keys = _KINDS[spec.kind]
    module, _, name = path.rpartition(".")
    if seed is None:
        seed = secrets.randbits(63) if spec.kind == "level" else 0
    options = {"seed": seed, **spec.options}
    build = getattr(import_module(f"alphazero.players.{module}"), name)
    arguments = {key: options[key] for key in keys if key in options}
    if info := {key.partition(".")[2]: value for key, value in options.items() if _general(key) == _INFO}:
        arguments["info"] = info
    player: Player = build(**arguments)
    if options.get("blunder"):
        from alphazero.players.chance import BlunderingPlayer

        player = BlunderingPlayer(player, options["blunder"], options["seed"])
    player.name = spec.name
    return player


def quoted(value: str) -> str:
    """Return a path or a name as it is written in a PLAYER: in quotes if it holds a comma."""
    quote = "'" if '"' in value else '"'
    return f"{quote}{value}{quote}" if "," in value else value


def _keys_of(kind: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_KINDS[kind][1] + _COMMON_KEYS))


def _general(key: str) -> str:
    """Return a key as the tables of keys list it."""
    return _INFO if re.fullmatch(r"info\.[\w.-]+", key) else key


def _with_settings(spec: PlayerSpec, settings: Mapping[str, object]) -> PlayerSpec:
    options = dict(spec.options)
    for key, value in settings.items():
        if _general(key) not in _keys_of(spec.kind):
            raise unknown(f"{spec.kind} option", key, _keys_of(spec.kind))
        options[key] = _convert(key, str(value))
    return PlayerSpec(spec.kind, options, f"{spec.kind}:" + ",".join(f"{key}={options[key]}" for key in options))


def _split(settings: str, keys: tuple[str, ...]) -> list[tuple[str, str]]:
    """Cut `key=value,...` apart, leaving in a path, a name or a command the commas that belong to it."""
    found: list[tuple[str, str]] = []
    start = 0
    while start < len(settings):
        match = _PIECE.match(settings, start)
        assert match is not None  # The pattern matches the empty string.
        piece, start = match.group(), match.end() + 1
        setting = _SETTING.fullmatch(piece)
        word, dot, info_key = setting[1].partition(".") if setting else ("", "", "")
        key = word.lower() + dot + info_key  # An engine may tell the capitals in its own keys apart.
        if found and _general(key) not in keys and _continues(*found[-1], piece, key):
            found[-1] = (found[-1][0], f"{found[-1][1]},{piece}")
        elif setting:
            found.append((key, setting[2]))
        elif piece.strip():
            raise GomokuError(f"expected key=value, got {piece!r}; the keys are {', '.join(keys)}")
    return found


def _continues(key: str, value: str, piece: str, piece_key: str) -> bool:
    """Whether `piece`, which sets none of this player's keys, is more of `value` and not a mistake."""
    if _general(key) not in _TEXT_KEYS:
        return False
    if not piece_key:
        return True
    if key == "cmd" and "=" in value and piece_key in _KINDS["net"][1]:  # As in `--player net:model=a,sims=50`.
        return True
    if key == "model" and "=" in value:  # As in `runs/lr=1,wd=0`.
        return True
    return key != "name" and "/" in piece  # As in `runs/small,wd=0/best`.


def _unquote(value: str) -> str:
    if len(value) >= 2 and value[0] in "'\"" and value.find(value[0], 1) == len(value) - 1:
        return value[1:-1]
    return value


def _convert(key: str, value: str) -> Any:
    if not value.strip():
        raise GomokuError(f"{key}= needs a value")
    if _general(key) == _INFO and (option := _REFEREE_INFO.get(key.partition(".")[2].lower())):
        raise GomokuError(f"{key} is the referee's to send; set it with {option}")
    if _general(key) in _TEXT_KEYS:
        if "\0" in value or (_general(key) in ("name", _INFO) and not value.isprintable()):
            raise GomokuError(f"{key} holds a control character: {value!r}")
        return os.path.expanduser(value) if key in ("model", "dir") else value  # A shell leaves `model=~/x` as it is.
    if key in SETTINGS:
        return checked({key: parsed(key, value, SETTINGS[key])})[key]
    kind, low, high = _RANGES[key]
    return parsed(key, value, kind, (low, high))
