"""The schedule: how the settings that are left at `auto` follow the learning steps of a run and of its ancestors.

Every fixed network, budget of simulations and window stops gaining in time, and what is best for a week wastes the
first hour. `docs/methods.md` gives the reasons for the stages.
"""

import math
from dataclasses import replace
from typing import Any

from alphazero.config.sections import Config
from alphazero.nn.architecture import Architecture

AUTO = "auto"

STAGES: dict[int, dict[str, dict[str, Any]]] = {
    0: {
        "network": {"blocks": 4, "channels": 32, "patterns": True, "points": 64, "uncertainty": True},
        "search": {"c_puct": 1.25, "fpu_reduction": 0.25, "policy_temperature": 1.0, "value_scale": 1.0},
        "selfplay": {"simulations": 24},
        "learner": {"batch": 64, "reuse": 4.0, "rate": 0.015, "average_steps": 500, "distil": False},
    },
    4_000: {"learner": {"batch": 128}},
    16_000: {"network": {"blocks": 6}, "learner": {"average_steps": 1000}},
    40_000: {
        "network": {"blocks": 8, "points": 80},
        "selfplay": {"simulations": 32},
        "learner": {"average_steps": 2000},
    },
    100_000: {
        "search": {"c_puct": 0.8, "fpu_reduction": 0.04, "policy_temperature": 1.15, "value_scale": 0.2},
        "selfplay": {"simulations": 64},
        "learner": {"batch": 256, "reuse": 6.0, "average_steps": 3000},
    },
    300_000: {"learner": {"reuse": 1.5, "rate": 0.005, "average_steps": 6000}},
    1_500_000: {
        "network": {"blocks": 12, "channels": 64, "points": 96},
        "selfplay": {"simulations": 128},
        "learner": {"batch": 512, "reuse": 4.0, "rate": 0.03, "distil": True},
    },
    4_000_000: {
        "network": {"blocks": 16, "channels": 96},
        "selfplay": {"simulations": 200},
        "learner": {"batch": 1024, "rate": 0.04},
    },
    10_000_000: {
        "network": {"blocks": 20, "channels": 128},
        "selfplay": {"simulations": 400},
        "learner": {"batch": 2048, "rate": 0.05},
    },
}
"""For the step at which each stage begins, the settings that change. The first stage has them all."""

FIRST_VALUES = {f"{section}.{key}": value for section, table in STAGES[0].items() for key, value in table.items()}
_WINDOW_KEYS = ("replay.window", "replay.window_share")
KEYS = (*FIRST_VALUES, *_WINDOW_KEYS)
"""The keys that may be `auto`, which is their default."""

NETWORK_KEYS = tuple(key for key in KEYS if key.startswith("network."))

_POSITIONS_A_STEP = 32
"""An ancestor's step counts as so many positions, as in most stages."""

_WINDOW_FACTOR, _WINDOW_POWER = 8, 0.75
"""The power is KataGo's (Wu, 2019). With this factor the window holds a quarter of the first million positions."""

_YOUNG_POSITIONS, _MATURE_WINDOW = 10_000_000, 16_000_000
"""An older network changes slowly, so the window keeps its games until it has this size, which a laptop holds."""


def stage_at(config: Config, steps: int) -> int:
    """Return the key in `STAGES` for a run whose network has had so many steps, with those of its ancestors."""
    return max(first for first in STAGES if first <= steps * config.run.pace)


def at_steps(config: Config, steps: int) -> Config:
    """Return the settings that hold after so many steps. The network stays as it is: see `grown`."""
    search, selfplay, learner = (_scheduled(config, name, steps) for name in ("search", "selfplay", "learner"))
    if "network.channels" not in config.scheduled:  # The schedule distils only a network that it has widened itself.
        learner.pop("distil", None)
    return replace(
        config,
        search=replace(config.search, **search),
        selfplay=replace(config.selfplay, **selfplay),
        learner=replace(config.learner, **learner),
    )


def grown(config: Config, network: Architecture, steps: int) -> Architecture:
    """Return what a network grows into on reaching the stage of so many steps. Nothing of it shrinks."""
    wanted = _scheduled(config, "network", steps)
    return replace(network, **{name: max(size, getattr(network, name)) for name, size in wanted.items()})


def window_at(config: Config, positions: int, inherited_steps: int) -> int:
    """Return how many of a run's newest positions the replay buffer is to hold."""
    replay = config.replay
    if not all(key in config.scheduled for key in _WINDOW_KEYS):
        return min(math.ceil(replay.window_share * positions), replay.window)
    # The games of a network with ancestors do not go stale like those of a new one.
    age = positions + _POSITIONS_A_STEP * inherited_steps
    fresh = max(_WINDOW_FACTOR * age**_WINDOW_POWER, min(age - _YOUNG_POSITIONS, _MATURE_WINDOW))
    return min(math.ceil(min(replay.window_share * age, fresh)), positions, replay.window)


def _scheduled(config: Config, section: str, steps: int) -> dict[str, Any]:
    """Return the values of a section's `auto` keys."""
    tables = [stage.get(section, {}) for first, stage in STAGES.items() if first <= stage_at(config, steps)]
    return {key: value for table in tables for key, value in table.items() if f"{section}.{key}" in config.scheduled}
