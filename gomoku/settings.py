"""The types of settings, checked in one way whether a value comes from a file, a flag or Python.

msgspec is imported on first use, so that an engine that is given no settings does not wait for it.
"""

import math
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from gomoku.errors import GomokuError, require, unknown

_OPTION = bool | int | float | str
_WANTED: dict[object, str] = {
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    str: "text",
    tuple: "a list",
    dict: "a table",
}
_TRUTHS = {"true": True, "false": False, "1": True, "0": False}


def check_types(section: Any) -> None:
    """Give each field of a frozen dataclass its declared type, or raise `GomokuError`."""
    for field in fields(section):
        object.__setattr__(section, field.name, checked(field.name, getattr(section, field.name), field.type))


def checked(name: str, value: Any, kind: Any, bounds: tuple[float, float] | None = None) -> Any:
    """Return a setting's value as the type `kind`, within `bounds` if given, or raise `GomokuError`."""
    import msgspec

    if get_origin(kind) is dict and isinstance(value, Mapping):
        require(all(str(key).isidentifier() for key in value), f"the keys of {name} must be Python names")
        return {key: _option(f"{name}.{key}", item) for key, item in value.items()}
    wanted = Annotated[kind, msgspec.Meta(ge=bounds[0], le=bounds[1])] if bounds else kind
    try:
        return msgspec.convert(_builtin(value), wanted)
    except msgspec.ValidationError:
        raise _refusal(name, value, kind, bounds) from None


def parsed(name: str, text: str, kind: Any, bounds: tuple[float, float] | None = None) -> Any:
    """Like `checked`, for a value that was typed as text."""
    value: object = _TRUTHS.get(text.lower(), text) if kind is bool else text
    if kind in (int, float):
        with suppress(ValueError):
            value = int(text) if text.isdecimal() else float(text)
    return checked(name, value, kind, bounds)


def _builtin(value: Any) -> Any:
    """Prepare a value for msgspec, which knows neither NumPy's numbers nor paths, and takes 1e3 for no integer."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return [_builtin(item) for item in value]
    if isinstance(value, float):  # No setting takes None, so NaN and infinity are refused.
        return None if not math.isfinite(value) else int(value) if value.is_integer() else value
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _option(name: str, value: Any) -> Any:
    """Check a value of a table whose types are not declared. It must come back the same from TOML and from JSON."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return [_option(name, item) for item in value]
    plain = isinstance(value, _OPTION) and _builtin(value) is not None
    require(plain, f"{name} must be a number, text, true, false or a list of those, got {value!r}")
    return value


def _refusal(name: str, value: Any, kind: Any, bounds: tuple[float, float] | None) -> GomokuError:
    """Return the error for a value that does not fit, in a user's words instead of msgspec's."""
    is_list = isinstance(_builtin(value), list)
    if get_origin(kind) in (Union, UnionType):  # One value, or a list of them.
        kind = get_args(kind)[is_list]
    if get_origin(kind) is Literal:
        return unknown(name, value, get_args(kind))
    if get_origin(kind) is tuple and is_list:
        for item in value:
            checked(name, item, get_args(kind)[0])  # Raises for the item that is at fault.
    limits = f" from {bounds[0]:,} to {bounds[1]:,}" if bounds else ""
    return GomokuError(f"{name} must be {_WANTED[get_origin(kind) or kind]}{limits}, got {value!r}")
