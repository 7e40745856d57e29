"""The learning rate of each step."""

import math
from collections.abc import Callable
from numbers import Real

from alphazero.config.sections import LearnerConfig
from gomoku.errors import require

Schedule = Callable[[int], float]
"""From the number of a step, counted from 0 over all calls of a run, to its learning rate."""


def learning_rate(config: LearnerConfig, step: int, inherited_steps: int, multiplier: float) -> float:
    """Return the rate of a step under `learner.schedule`. Inherited weights go on where their parent's decay stood."""
    rate = config.rate * min(1.0, (step + 1) / config.warmup_steps)
    if config.schedule == "decay":
        return rate / math.sqrt(1 + (step + inherited_steps) / config.decay_steps)
    return rate * multiplier if config.schedule == "kl" else rate


def adapted_multiplier(multiplier: float, kl: float, target: float) -> float:
    """Return the `kl` schedule's next multiplier: lower after twice the `target` KL, and higher after half of it."""
    factor = 1 / 1.5 if kl > 2 * target else 1.5 if kl < target / 2 else 1.0
    return min(max(multiplier * factor, 0.1), 10.0)


def scheduled_rate(schedule: Schedule, step: int) -> float:
    """Return the rate of a step under a user's own schedule."""
    rate: object = schedule(step)
    require(
        isinstance(rate, Real) and 0 <= float(rate) < math.inf,
        f"the schedule must return a learning rate of 0 or more, got {rate!r} for step {step}",
    )
    return float(rate)  # type: ignore[arg-type]
