"""The ten strengths of the shipped network. It needs no Numba.

For a menu: `TEN_LEVELS[n - 1].name`, `level_player(n)` for the PLAYER, and `level_number(player)` for the way back.
`resign.reason_to_resign` says when a program should give up.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from alphazero.players.spec import parse_player


@dataclass(frozen=True, slots=True)
class Level:
    """A level either searches, or draws its move from the network's first thoughts."""

    name: str
    sims: int = 0
    search: Mapping[str, Any] = field(default_factory=dict)
    """Settings of the search."""

    choices: int = 0
    """With no search, the move is one of this many that the network likes best."""

    temperature: float = 1.0
    """They are drawn in proportion to `probability ** (1 / temperature)`."""

    notices: float = 1.0
    """The chance that it looks for a five to make or to block."""


_VARIED = {"noise_weight": 0.1, "temperature": 1.5, "temperature_moves": 8}
_MORE_VARIED = {**_VARIED, "noise_weight": 0.25, "temperature": 2.5}
_SHORT_SIGHTED = {**_VARIED, "vcf_nodes": 0, "noise_weight": 0.4, "policy_temperature": 2.5, "temperature_moves": 12}

TEN_LEVELS = (
    Level("Beginner", choices=12, temperature=4.0, notices=0.7),
    Level("Novice", choices=10, temperature=2.6),
    Level("Casual", choices=8, temperature=1.5),
    Level("Improver", choices=5, temperature=0.6),
    Level("Club", 6, _SHORT_SIGHTED),
    Level("Strong", 18, _SHORT_SIGHTED),
    Level("Expert", 24, _MORE_VARIED),
    Level("Champion", 100, _MORE_VARIED),
    Level("Master", 400, _VARIED),
    Level("Grandmaster", 1600, _VARIED),
)
"""Weakest first."""

DEFAULT_NUMBER = 5


def level_player(number: int) -> str:
    """Return the PLAYER of a level from 1 to 10, with its name."""
    return f"level:n={number},name={TEN_LEVELS[number - 1].name}"


def level_number(player: str) -> int | None:
    """Return the level that a PLAYER or a level's name stands for, if any. With another network it is none."""
    spec = parse_player(expand_level(player))
    return int(spec.options.get("n", DEFAULT_NUMBER)) if spec.kind == "level" and "model" not in spec.options else None


def expand_level(text: str) -> str:
    """Return the PLAYER of the level that `text` names; any other text comes back as it is."""
    numbers = {level.name.lower(): number for number, level in enumerate(TEN_LEVELS, 1)}
    return level_player(numbers[text.strip().lower()]) if text.strip().lower() in numbers else text
