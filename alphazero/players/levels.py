"""The ten levels of strength at which the shipped network plays. Importing this module does not load Numba.

A menu shows `TEN_LEVELS[n - 1].name`. `level_player` turns a number into a PLAYER text, and `level_number` does the
reverse.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from alphazero.players.spec import parse_player


@dataclass(frozen=True, slots=True)
class Level:
    """A level either searches with `sims` simulations, or samples its move from the network's policy."""

    name: str
    sims: int = 0
    search: Mapping[str, Any] = field(default_factory=dict)
    """Settings of the search."""

    choices: int = 0
    """Without a search, the move is sampled from this many of the policy's likeliest moves."""

    temperature: float = 1.0
    """Those moves are sampled in proportion to `probability ** (1 / temperature)`."""

    alertness: float = 1.0
    """Without a search, the chance that the player sees a five to make or to block."""


_VARIED = {"noise_weight": 0.1, "temperature": 1.5, "temperature_moves": 8}
_MORE_VARIED = {**_VARIED, "noise_weight": 0.25, "temperature": 2.5}
_SHORT_SIGHTED = {**_VARIED, "vcf_nodes": 0, "noise_weight": 0.4, "policy_temperature": 2.5, "temperature_moves": 12}

TEN_LEVELS = (
    Level("Beginner", choices=12, temperature=4.0, alertness=0.7),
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
"""The level of a PLAYER that names none."""

FIRST_NUMBER = 1
"""A newcomer's first opponent."""

LAST_COACHED = 4
"""Up to this level the window's coach is at hand, and the program plays on to the five where it might resign."""


def level_player(number: int) -> str:
    """Return the PLAYER of a level from 1 to 10, with its name."""
    return f"level:n={number},name={TEN_LEVELS[number - 1].name}"


def level_number(player: str) -> int | None:
    """Return the level that a PLAYER or a level's name stands for, if any. A level with `model=` gives None."""
    spec = parse_player(expand_level(player))
    return int(spec.options.get("n", DEFAULT_NUMBER)) if spec.kind == "level" and "model" not in spec.options else None


def expand_level(text: str) -> str:
    """Return the PLAYER of the level that `text` names; any other text comes back as it is."""
    numbers = {level.name.lower(): number for number, level in enumerate(TEN_LEVELS, 1)}
    return level_player(numbers[text.strip().lower()]) if text.strip().lower() in numbers else text
