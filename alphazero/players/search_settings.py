"""The settings of the search, as `net` takes them from a PLAYER or from Python. It needs no Numba."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, get_args, get_type_hints

from gomoku.errors import require, unknown
from mcts.config import SearchConfig

PLAY = SearchConfig(
    root="puct",
    c_puct=0.42,
    c_puct_growth=0.2,
    fpu_reduction=0.03,
    policy_temperature=1.8,
    noise_weight=0,
    temperature=0,
)
"""A policy that learned from searches of a few simulations is too sure of itself for longer ones."""

SETTINGS = get_type_hints(SearchConfig)
"""Each setting's type."""

_TRUTHS = {"true": True, "false": False, "1": True, "0": False}
_KINDS: dict[type, tuple[type, str]] = {
    bool: (bool, "true or false"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
}


def checked(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return settings as plain values; raise `GomokuError` for a wrong name, type or range."""
    plain = {}
    for name, value in settings.items():
        if name not in SETTINGS:
            raise unknown("search setting", name, SETTINGS)
        kind = SETTINGS[name]
        if kind in _KINDS:
            fits = isinstance(value, _KINDS[kind][0]) and isinstance(value, bool) == (kind is bool)
            require(fits, f"{name} must be {_KINDS[kind][1]}, got {value!r}")
        elif value not in get_args(kind):
            raise unknown(name, value, get_args(kind))
        plain[name] = kind(value) if kind in _KINDS else value
    replace(PLAY, **plain)
    return plain


def parse_setting(name: str, text: str) -> Any:
    """Read one setting's value from a PLAYER."""
    kind = SETTINGS[name]
    if kind is bool:
        return checked({name: _TRUTHS.get(text.lower(), text)})[name]
    try:
        number = float(text)
    except ValueError:
        return checked({name: text})[name]
    return checked({name: int(number) if kind is int and number.is_integer() else number})[name]
