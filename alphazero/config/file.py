"""Reading and writing configs: the defaults, then a TOML file, then `--set`."""

import json
import tomllib
from collections.abc import Iterable
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import tomli_w

from alphazero.config.presets import presets
from alphazero.config.sections import SECTIONS, Config
from alphazero.config.stages import AUTO, FIRST_VALUES, KEYS, NETWORK_KEYS
from gomoku.errors import GomokuError, require, unknown
from gomoku.records.text import decode
from gomoku.settings import checked, parsed

Setting = str | tuple[str, Any]
"""A change to one setting: the text `section.key=value`, or a pair of `section.key` and its value."""

Values = dict[str, Any]
"""Some settings, each under its `section.key`."""

VERSION = 1
_OPTIONS = "network.options"
_MAX_BYTES = 1 << 20
_TYPES = {f"{name}.{each.name}": each.type for name, section in SECTIONS.items() for each in fields(section)}


def load_config(source: str | Path | None, settings: Iterable[Setting] = ()) -> Config:
    """Read a preset or a TOML file, and then apply each of `settings`. A `source` of None stands for the defaults."""
    return build_config({} if source is None else read_values(config_path(source)), parse_settings(settings))


def parse_settings(settings: Iterable[Setting]) -> Values:
    """Return the values of some settings, with their names and types checked."""
    pairs = (_parse_setting(setting) if isinstance(setting, str) else setting for setting in settings)
    return {key: _checked(key, value) for key, value in pairs}


def build_config(*layers: Values) -> Config:
    """Return the defaults, changed by each layer of values in turn."""
    values: Values = {}
    for key, value in (item for layer in layers for item in layer.items()):
        if key.startswith(f"{_OPTIONS}."):
            values[_OPTIONS] = {**values.get(_OPTIONS, {}), key.removeprefix(f"{_OPTIONS}."): value}
        else:
            values[key] = value
    left = [key for key in KEYS if values.get(key, AUTO) == AUTO]
    is_lines = values.get("network.kind", "lines") == "lines"  # No other kind grows.
    scheduled = [key for key in left if is_lines or key not in NETWORK_KEYS]
    values = {key: value for key, value in values.items() if key not in left}
    values |= {key: value for key, value in FIRST_VALUES.items() if key in scheduled}
    sections = {}
    for name, section in SECTIONS.items():
        own = {key.partition(".")[2]: value for key, value in values.items() if key.startswith(f"{name}.")}
        try:
            sections[name] = section(**own)
        except GomokuError as error:
            raise GomokuError(f"[{name}] {error}") from None
    return Config(**sections, scheduled=tuple(scheduled))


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


def flatten(config: Config) -> Values:
    """Return every setting as `section.key`."""
    return {f"{name}.{key}": value for name, table in _tables(config).items() for key, value in table.items()}


def format_config(config: Config) -> str:
    """Write every setting as TOML."""
    return tomli_w.dumps({"version": VERSION, **_tables(config)})


def format_value(value: object) -> str:
    """Return a setting's value on one line, for a message or a table."""
    return json.dumps(value, ensure_ascii=False)


def read_values(path: Path) -> Values:
    """Return the settings that a TOML file lists."""
    require(path.stat().st_size <= _MAX_BYTES, f"{path} is too large for a config: the limit is 1 MB")
    try:
        tables = tomllib.loads(decode(path.read_bytes()))
        version = tables.pop("version", VERSION)
        require(version == VERSION, f"config version {version!r} is not known; upgrade gomoku-zero to read it")
        values: dict[str, Any] = {}
        for name, table in tables.items():
            if not isinstance(table, dict):
                raise _unknown_setting(name)
            if name not in SECTIONS:
                raise unknown("table", name, SECTIONS)
            values |= {f"{name}.{key}": _checked(f"{name}.{key}", value) for key, value in table.items()}
    except (ValueError, RecursionError) as error:
        raise GomokuError(f"{path}: {error}") from None
    return values


def _tables(config: Config) -> dict[str, dict[str, Any]]:
    tables = {name: asdict(getattr(config, name)) for name in SECTIONS}
    for section, key in (each.split(".") for each in config.scheduled):
        tables[section][key] = AUTO
    return tables


def _parse_setting(setting: str) -> tuple[str, Any]:
    key, equals, text = (part.strip() for part in setting.partition("="))
    require(bool(equals), f"--set takes section.key=value, got {setting!r}")
    return key, _parse_value(key, text)


def _parse_value(key: str, text: str) -> Any:
    """Read a TOML value. Since a shell removes quotes, text needs none, even in a list."""
    kind = str if key in KEYS and text == AUTO else _TYPES.get(key)
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        if kind is not str and text.startswith("[") and text.endswith("]"):
            return [part.strip() for part in text[1:-1].split(",")]
        return parsed(key, text, kind) if kind in (bool, float) else text  # TOML knows neither `False` nor `.5`.
    return text if kind is str and not isinstance(value, str) else value


def _checked(key: str, value: Any) -> Any:
    if key.startswith(f"{_OPTIONS}."):
        (option,) = checked(_OPTIONS, {key.removeprefix(f"{_OPTIONS}."): value}, _TYPES[_OPTIONS]).values()
        return option
    if key not in _TYPES:
        raise _unknown_setting(key)
    return value if key in KEYS and value == AUTO else checked(key, value, _TYPES[key])


def _unknown_setting(key: str) -> GomokuError:
    elsewhere = [name for name in _TYPES if name.partition(".")[2] == key.rpartition(".")[2]]
    if elsewhere:
        return GomokuError(f"unknown setting {key!r}; did you mean {' or '.join(map(repr, elsewhere))}?")
    siblings = [name for name in _TYPES if name.partition(".")[0] == key.partition(".")[0]]
    return unknown("setting", key, siblings or _TYPES)
