"""The settings of the search, as `net` takes them from a PLAYER or from Python. It needs no Numba."""

from collections.abc import Mapping
from typing import Any, get_type_hints

from gomoku.errors import unknown
from mcts.config import SearchConfig

SETTINGS = get_type_hints(SearchConfig)
"""Each setting's type."""

PLAY: dict[str, Any] = {
    "root": "puct",
    "c_puct": 0.42,
    "c_puct_growth": 0.2,
    "fpu_reduction": 0.03,
    "use_uncertainty": True,
    "policy_temperature": 1.8,  # A policy that learned from short searches is too sure of itself for long ones.
    "noise_weight": 0,
    "temperature": 0,
}


def play_config(settings: Mapping[str, Any]) -> SearchConfig:
    """Return the search that a player uses: the defaults for play, changed by `settings`."""
    return SearchConfig(**{**PLAY, **settings})


def checked(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return settings as plain values; raise `GomokuError` for a wrong name, type or range."""
    for name in settings:
        if name not in SETTINGS:
            raise unknown("search setting", name, SETTINGS)
    config = play_config(settings)
    return {name: getattr(config, name) for name in settings}
