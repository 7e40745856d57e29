"""Searching a player's numeric settings by the cross-entropy method."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from alphazero.arena.match import Progress, play_match
from alphazero.arena.standings import MatchResult
from alphazero.players.spec import parse_player
from alphazero.studies import figures
from gomoku.errors import GomokuError, require
from gomoku.files import require_replaceable, write_atomically
from gomoku.rules import Variant

Units = NDArray[np.float64]
"""Settings `[..., parameter]` as places in their ranges, from 0 to 1."""

_FIRST_SPREAD, _LEAST_SPREAD = 0.3, 0.05
_KEPT_SPREAD = 0.6
"""A few games a candidate pick the best partly by luck, so the spread shrinks only part of the way to theirs."""


@dataclass(frozen=True, slots=True)
class Parameter:
    """A setting and its range. A range above 0 is searched on a logarithmic scale."""

    name: str
    low: float
    high: float
    whole: bool

    @classmethod
    def parse(cls, text: str, kind: str) -> Self:
        """Read `NAME=LOW:HIGH`, for a kind of player."""
        name, _, bounds = (part.strip() for part in text.partition("="))
        try:
            ends = [parse_player(f"{kind}:{name}={end}").options[name] for end in bounds.split(":")]
        except GomokuError as error:
            raise GomokuError(f"--param {text}: {error}") from None
        numbers = len(ends) == 2 and all(type(end) in (int, float) for end in ends)
        require(numbers and ends[0] < ends[1], f"--param takes a numeric setting as NAME=LOW:HIGH, got {text!r}")
        return cls(name, ends[0], ends[1], type(ends[0]) is int)

    def value(self, unit: float) -> float:
        """Return the value at a place in the range."""
        low, high = self.low, self.high
        value = low * (high / low) ** unit if low > 0 else low + (high - low) * unit
        return round(value) if self.whole else min(max(float(f"{value:.3g}"), low), high)

    def unit(self, value: float) -> float:
        """Undo `value`."""
        low, high = self.low, self.high
        require(low <= value <= high, f"the player's {self.name}={value} is outside its range, {low} to {high}")
        return math.log(value / low) / math.log(high / low) if low > 0 else (value - low) / (high - low)


class Tuned(NamedTuple):
    """The best player, and its match against the one that the search started from."""

    player: str
    confirmation: MatchResult


def cross_entropy_search(
    start: Units, score: Callable[[int, Units, Units], Sequence[float]], generations: int, population: int, seed: int
) -> list[Units]:
    """Return the mean before each generation, and after the last. `score(generation, mean, candidates)` rates those."""
    means, spread = [start], np.full(len(start), _FIRST_SPREAD)
    for generation in range(generations):
        # In opposite pairs, so that even a small population tries both sides of every setting.
        noise = np.random.default_rng([seed, generation]).normal(size=((population + 1) // 2, len(start)))
        candidates = np.clip(means[-1] + spread * np.concatenate([noise, -noise])[:population], 0, 1)
        order = np.argsort(-np.array(score(generation, means[-1], candidates)), kind="stable")
        best = candidates[order[: max(2, population // 3)]]
        # About the old mean: the spread then stays wide for as long as the mean travels.
        theirs = np.sqrt(((best - means[-1]) ** 2).mean(0))
        spread = np.maximum(_KEPT_SPREAD * spread + (1 - _KEPT_SPREAD) * theirs, _LEAST_SPREAD)
        means.append(best.mean(0))
    return means


def tune(
    player: str,
    ranges: Sequence[str],
    out: Path,
    variant: Variant,
    *,
    generations: int,
    population: int,
    games: int,
    confirm: int,
    seed: int,
    say: Callable[[str], None],
    progress: Progress,
) -> Tuned:
    """Tune a player in `out`. The candidates follow from the seed and the games, so the matches there are its state."""
    spec = parse_player(player)
    parameters = [Parameter.parse(text, spec.kind) for text in ranges]
    names = [each.name for each in parameters]
    require(0 < len(names) == len(set(names)), "give each setting to search once, as --param NAME=LOW:HIGH")
    require(games % 2 == confirm % 2 == 0, "games must be even, as each opening is played with both colours")
    require_replaceable(out / "tune.png", figures.PNG_MARK)
    fixed = {key: value for key, value in spec.options.items() if key not in (*names, "name")}
    tried: list[list[dict[str, float]]] = []

    def text_of(options: dict[str, object]) -> str:
        return f"{spec.kind}:" + ",".join(f"{key}={_written(value)}" for key, value in options.items())

    def values_of(units: Units) -> dict[str, float]:
        return {each.name: each.value(unit) for each, unit in zip(parameters, units.tolist(), strict=True)}

    def play(players: dict[str, dict[str, object]], games: int, folder: str, number: int) -> MatchResult:
        texts = [text_of({**options, "name": name}) for name, options in players.items()]
        size, rule, connect = variant
        own = int(np.random.default_rng([seed, number]).integers(2**31))  # Each match has openings of its own.
        return play_match(
            texts,
            games=games,
            size=size,
            rule=rule,
            connect=connect,
            gauntlet=True,
            out=out / folder,
            seed=own,
            progress=progress,
        )

    def score(generation: int, mean: Units, candidates: Units) -> list[float]:
        say(f"generation {generation + 1} of {generations}, around {text_of({**values_of(mean)})}")
        tried.append([values_of(units) for units in candidates])
        players = {f"candidate-{number}": fixed | values for number, values in enumerate(tried[-1], 1)}
        result = play(
            {"mean": fixed | values_of(mean), **players}, games, f"generation-{generation + 1}", generation + 1
        )
        return [each.score for each in result.players[1:]]

    start = np.array([each.unit(spec.options[each.name]) if each.name in spec.options else 0.5 for each in parameters])
    path = [values_of(mean) for mean in cross_entropy_search(start, score, generations, population, seed)]
    write_atomically(out / "tune.png", figures.png(figures.tuning(path, tried)))
    say(f"playing the result against the start, in {confirm:,} games")
    best = fixed | path[-1]
    return Tuned(
        text_of(best), play({"tuned": best, "start": dict(spec.options)}, confirm, f"confirm-{generations}", 0)
    )


def _written(value: object) -> str:
    if isinstance(value, str) and "," in value:
        return f"'{value}'" if '"' in value else f'"{value}"'
    return str(value).lower() if isinstance(value, bool) else str(value)
