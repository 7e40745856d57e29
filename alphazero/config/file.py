"""Reading and writing configs: the defaults, then a TOML file, then `--set`."""

import json
import tomllib
from collections.abc import Iterable
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from alphazero.config.sections import Config
from gomoku.errors import GomokuError, require, unknown
from gomoku.records.text import decode
from gomoku.settings import checked

Setting = str | tuple[str, Any]
"""`section.key=value`, or the key and the value."""

VERSION = 1
_OPTIONS = "network.options"
_MAX_BYTES = 1 << 20
_SECTIONS: dict[str, Any] = {section.name: section.type for section in fields(Config)}
_TYPES = {f"{name}.{each.name}": each.type for name, section in _SECTIONS.items() for each in fields(section)}


def load_config(source: str | Path | None, settings: Iterable[Setting] = ()) -> Config:
    """Read a preset or a TOML file, or with None take the defaults; then apply each setting."""
    values = {} if source is None else _read(config_path(source))
    for setting in settings:
        key, value = _parse_setting(setting) if isinstance(setting, str) else setting
        if key.startswith(f"{_OPTIONS}."):
            key, value = _OPTIONS, {**values.get(_OPTIONS, {}), key.removeprefix(f"{_OPTIONS}."): value}
        values[key] = _checked(key, value)
    sections = {}
    for name, section in _SECTIONS.items():
        own = {key.partition(".")[2]: value for key, value in values.items() if key.startswith(f"{name}.")}
        try:
            sections[name] = section(**own)
        except GomokuError as error:
            raise GomokuError(f"[{name}] {error}") from None
    return Config(**sections)


def config_path(source: str | Path) -> Path:
    """Return the file that a CONFIG argument names."""
    path, known = Path(source).expanduser(), presets()
    if source in known and not path.is_file():
        return known[str(source)]
    if path.is_file():
        return path
    require(not path.is_dir(), f"{source} is a folder; to resume a run, write --run {source}")
    require(not path.suffix and len(path.parts) == 1, f"{source}: no such config file")
    raise unknown("preset", source, known)


def presets() -> dict[str, Path]:
    """Return the presets by name. A wheel holds them in the package, a checkout beside it."""
    package = Path(__file__).parents[1]
    folder = package / "presets" if (package / "presets").is_dir() else package.parent / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def flatten(config: Config) -> dict[str, Any]:
    """Return every setting as `section.key`."""
    return {f"{name}.{key}": value for name, table in asdict(config).items() for key, value in table.items()}


def format_config(config: Config) -> str:
    """Write every setting as TOML."""
    lines = [f"version = {VERSION}"]
    for name, table in asdict(config).items():
        lines += ["", f"[{name}]", *(f"{key} = {format_value(value)}" for key, value in table.items())]
    return "\n".join(lines) + "\n"


def format_value(value: object) -> str:
    """Write one value as TOML, of which JSON's scalars and lists are a subset but for the DEL character.

    A TOML writer would be one more package that a GPU cluster's stock image lacks.
    """
    if isinstance(value, dict):
        return "{" + ", ".join(f"{format_value(key)} = {format_value(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _read(path: Path) -> dict[str, Any]:
    require(path.stat().st_size <= _MAX_BYTES, f"{path} is too large for a config: the limit is 1 MB")
    try:
        tables = tomllib.loads(decode(path.read_bytes()))
        version = tables.pop("version", VERSION)
        require(version == VERSION, f"config version {version!r} is not known; upgrade gomoku-zero to read it")
        values: dict[str, Any] = {}
        for name, table in tables.items():
            if not isinstance(table, dict):
                raise _unknown_setting(name)
            if name not in _SECTIONS:
                raise unknown("table", name, _SECTIONS)
            values |= {f"{name}.{key}": _checked(f"{name}.{key}", value) for key, value in table.items()}
    except (ValueError, RecursionError) as error:
        raise GomokuError(f"{path}: {error}") from None
    return values


def _parse_setting(setting: str) -> tuple[str, Any]:
    key, equals, text = (part.strip() for part in setting.partition("="))
    require(bool(equals), f"--set takes section.key=value, got {setting!r}")
    return key, _parse_value(text, _TYPES.get(key))


def _parse_value(text: str, kind: Any) -> Any:
    """Read TOML, but spare the user the quotes that a shell eats."""
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        if kind is not str and text.startswith("[") and text.endswith("]"):
            return [part.strip() for part in text[1:-1].split(",")]
        try:
            return (
                {"true": True, "false": False}[text.lower()] if kind is bool else float(text) if kind is float else text
            )
        except (KeyError, ValueError):
            return text
    return text if kind is str and not isinstance(value, str) else value


def _checked(key: str, value: Any) -> Any:
    if key not in _TYPES:
        raise _unknown_setting(key)
    return checked(key, value, _TYPES[key])


def _unknown_setting(key: str) -> GomokuError:
    elsewhere = [name for name in _TYPES if name.partition(".")[2] == key.rpartition(".")[2]]
    if elsewhere:
        return GomokuError(f"unknown setting {key!r}; did you mean {' or '.join(map(repr, elsewhere))}?")
    siblings = [name for name in _TYPES if name.partition(".")[0] == key.partition(".")[0]]
    return unknown("setting", key, siblings or _TYPES)
