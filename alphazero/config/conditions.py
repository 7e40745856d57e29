"""The settings that have an effect only under a condition on other settings."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from alphazero.config.file import flatten
from alphazero.config.sections import Config
from alphazero.nn.kinds import KINDS
from gomoku.errors import GomokuError


class _Condition(NamedTuple):
    keys: str
    holds: Callable[[Config], object]
    wording: str


_CONDITIONS = (
    _Condition(
        "network.blocks network.channels network.batch_norm",
        lambda config: not KINDS[config.network.kind].registered,
        "network.kind is a built-in one; for your own network, set network.options.NAME",
    ),
    _Condition("network.batch_norm", lambda config: config.network.kind == "conv", 'network.kind = "conv"'),
    _Condition(
        "search.considered search.value_scale", lambda config: config.search.root == "gumbel", 'search.root = "gumbel"'
    ),
    _Condition(
        "search.temperature search.temperature_moves",
        lambda config: config.search.root == "puct",
        'search.root = "puct"',
    ),
    _Condition("search.use_uncertainty", lambda config: config.network.uncertainty, "network.uncertainty is true"),
    _Condition(
        "search.uncertainty_bonus", lambda config: config.search.use_uncertainty, "search.use_uncertainty is true"
    ),
    _Condition("search.temperature_moves", lambda config: config.search.temperature, "search.temperature is above 0"),
    _Condition(
        "search.noise_weight search.noise_alpha",
        lambda config: config.search.root == "puct" or config.search.noise == "everywhere",
        'search.root = "puct" or search.noise = "everywhere"',
    ),
    _Condition(
        "search.noise search.noise_alpha", lambda config: config.search.noise_weight, "search.noise_weight is above 0"
    ),
    _Condition(
        "selfplay.fast_simulations", lambda config: config.selfplay.fast_share, "selfplay.fast_share is above 0"
    ),
    _Condition(
        "selfplay.opening_tries selfplay.sharp_share selfplay.handicap_share selfplay.central_share",
        lambda config: config.selfplay.openings == "balanced",
        'selfplay.openings = "balanced"',
    ),
    _Condition(
        "selfplay.opening_stones",
        lambda config: config.selfplay.openings in ("balanced", "random"),
        'selfplay.openings is "balanced" or "random"',
    ),
    _Condition(
        "selfplay.empty_share", lambda config: config.selfplay.openings != "empty", 'selfplay.openings is not "empty"'
    ),
    _Condition("selfplay.opponent_share", lambda config: config.selfplay.opponent, "selfplay.opponent is set"),
    _Condition("learner.decay_steps", lambda config: config.learner.schedule == "decay", 'learner.schedule = "decay"'),
    _Condition("learner.kl_target", lambda config: config.learner.schedule == "kl", 'learner.schedule = "kl"'),
    _Condition(
        "learner.td_lambda",
        lambda config: config.learner.value_target != "result",
        'learner.value_target is "td" or "td_leaf"',
    ),
    _Condition(
        "learner.value_target learner.td_lambda", lambda config: not config.teacher.model, "teacher.model is empty"
    ),
    _Condition("gating.threshold gating.interval", lambda config: config.gating.games, "gating.games is above 0"),
    _Condition(
        "teacher.steps",
        lambda config: config.teacher.records or config.teacher.replay,
        "teacher.records or teacher.replay is set",
    ),
    _Condition(
        "rating.anchors rating.zero rating.games rating.simulations",
        lambda config: config.rating.share,
        "rating.share is above 0",
    ),
)


def unmet_conditions(config: Config) -> dict[str, str]:
    """Return each setting that has no effect in a config, with the condition under which it would have one."""
    unmet = (condition for condition in reversed(_CONDITIONS) if not condition.holds(config))
    return {key: condition.wording for condition in unmet for key in condition.keys.split()}


def effective_settings(config: Config) -> dict[str, Any]:
    """Return the settings that have an effect, as `section.key`."""
    unmet = unmet_conditions(config)
    return {key: value for key, value in flatten(config).items() if key not in unmet}


def require_effective(config: Config, keys: Iterable[str]) -> None:
    """Refuse any of `keys` that would have no effect in a config."""
    unmet = unmet_conditions(config)
    for key in keys:
        if key in unmet:
            raise GomokuError(f"{key} has no effect unless {unmet[key]}")
