"""The types of settings, checked in one way whether a value comes from a file, a flag or Python."""

import os
from collections.abc import Mapping
from dataclasses import fields
from numbers import Real
from types import UnionType
from typing import Any, Literal, Union, cast, get_args, get_origin

from gomoku.errors import GomokuError, require, unknown

_WANTED = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


def check_types(section: Any) -> None:
    """Give each field of a frozen dataclass its declared type, or raise `GomokuError`."""
    for field in fields(section):
        object.__setattr__(section, field.name, checked(field.name, getattr(section, field.name), field.type))


def checked(name: str, value: Any, kind: Any) -> Any:
    """Return a setting's value as a `kind`: a scalar, a `Literal`, a tuple, one or a tuple, or a free table."""
    if hasattr(value, "tolist"):  # NumPy's numbers, as a sweep makes them.
        value = value.tolist()
    origin, is_list = get_origin(kind), isinstance(value, list | tuple)
    if origin in (Union, UnionType):
        return checked(name, value, get_args(kind)[is_list])
    if origin is tuple:
        require(is_list, f"{name} must be a list, got {value!r}")
        return tuple(checked(name, item, get_args(kind)[0]) for item in value)
    if origin is dict:
        require(isinstance(value, Mapping), f"{name} must be a table, got {value!r}")
        require(all(str(key).isidentifier() for key in value), f"the keys of {name} must be Python names")
        return {key: _plain(f"{name}.{key}", item) for key, item in value.items()}
    if origin is Literal:
        if value not in get_args(kind):
            raise unknown(name, value, get_args(kind))
        return value
    return _scalar(name, value, kind)


def _scalar(name: str, value: Any, kind: Any) -> Any:
    if kind is str and isinstance(value, os.PathLike):
        return os.fspath(value)
    if kind in (bool, str) and isinstance(value, kind):
        return value
    if kind in (int, float) and _is_number(value) and (kind is float or value == int(value)):
        return kind(value)
    raise GomokuError(f"{name} must be {_WANTED[kind]}, got {value!r}")


def _plain(name: str, value: Any) -> Any:
    """Return a value that comes back the same from TOML and from JSON."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(name, item) for item in value]
    plain = isinstance(value, bool | str) or _is_number(value)
    require(plain, f"{name} must be a number, text, true, false or a list of those, got {value!r}")
    return value


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and abs(cast(float, value)) < 1e300
