"""Searching a player's numeric settings by the cross-entropy method."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from alphazero.arena.match import MAX_GAMES, Progress, play_match
from alphazero.arena.plots import MARKS, render
from alphazero.arena.roster import MAX_PLAYERS
from alphazero.arena.standings import MatchResult
from alphazero.players.spec import PlayerSpec, parse_player
from alphazero.studies import figures
from gomoku.errors import GomokuError, require
from gomoku.files import require_replaceable, write_atomically
from gomoku.rules import Variant

Fractions = NDArray[np.float64]
"""Settings `[..., parameter]` as fractions of their ranges, from 0 to 1."""

_INITIAL_SPREAD, _MIN_SPREAD = 0.3, 0.05
_SPREAD_SMOOTHING = 0.6
"""The share of the old spread that a generation keeps. With few games, the best candidates are partly lucky."""


@dataclass(frozen=True, slots=True)
class Parameter:
    """A setting and its range. A range above 0 is searched on a logarithmic scale."""

    name: str
    low: float
    high: float
    whole: bool

    @classmethod
    def parse(cls, text: str, player: PlayerSpec) -> Self:
        """Read `NAME=LOW:HIGH`, for a setting of a player."""
        name, _, bounds = (part.strip() for part in text.partition("="))
        try:
            texts = [_player_text(player.kind, {**player.options, name: end}) for end in bounds.split(":")]
            ends: list[Any] = [parse_player(each).options.get(name) for each in texts]
        except GomokuError as error:
            raise GomokuError(f"--param {text}: {error}") from None
        numbers = len(ends) == 2 and all(type(end) in (int, float) for end in ends)
        require(numbers and ends[0] < ends[1], f"--param takes a numeric setting as NAME=LOW:HIGH, got {text!r}")
        return cls(name, ends[0], ends[1], type(ends[0]) is int)

    def value(self, fraction: float) -> float:
        """Return the value at a fraction of the range."""
        low, high = self.low, self.high
        value = low * (high / low) ** fraction if low > 0 else low + (high - low) * fraction
        return round(value) if self.whole else min(max(float(f"{value:.3g}"), low), high)

    def fraction(self, value: float) -> float:
        """Return the fraction of the range at which a value lies."""
        low, high = self.low, self.high
        require(low <= value <= high, f"the player's {self.name}={value} is outside its range, {low} to {high}")
        return math.log(value / low) / math.log(high / low) if low > 0 else (value - low) / (high - low)


class Tuned(NamedTuple):
    """The best player, and its match against the one that the search started from."""

    player: str
    confirmation: MatchResult


def cross_entropy_search(
    start: Fractions,
    score: Callable[[int, Fractions, Fractions], Sequence[float]],
    generations: int,
    population: int,
    seed: int,
) -> list[Fractions]:
    """Return the mean before each generation, and after the last.

    `score(generation, mean, candidates)` returns a score for each candidate; higher is better.
    """
    means, spread = [start], np.full(len(start), _INITIAL_SPREAD)
    for generation in range(generations):
        # Antithetic sampling: even a small population then tries both sides of every setting.
        noise = np.random.default_rng([seed, generation]).normal(size=((population + 1) // 2, len(start)))
        candidates = np.clip(means[-1] + spread * np.concatenate([noise, -noise])[:population], 0, 1)
        order = np.argsort(-np.array(score(generation, means[-1], candidates)), kind="stable")
        best = candidates[order[: max(2, population // 3)]]
        # The spread is measured around the old mean, so that it stays wide for as long as the mean moves.
        elite_spread = np.sqrt(((best - means[-1]) ** 2).mean(0))
        spread = np.maximum(_SPREAD_SMOOTHING * spread + (1 - _SPREAD_SMOOTHING) * elite_spread, _MIN_SPREAD)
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
    """Tune a player, and save its matches in `out`. They and the seed decide the candidates, so a rerun resumes."""
    spec = parse_player(player)
    parameters = [Parameter.parse(text, spec) for text in ranges]
    names = [each.name for each in parameters]
    require(0 < len(names) == len(set(names)), "give each setting to search once, as --param NAME=LOW:HIGH")
    require(games % 2 == confirm % 2 == 0, "games must be even, as each opening is played with both colours")
    group = min(population, MAX_PLAYERS - 1)  # The candidates of one match, in which the mean plays too.
    for option, total in (("--confirm", confirm), ("--games", games * group)):
        require(total <= MAX_GAMES, f"{option} asks for a match of {total:,} games, and the most is {MAX_GAMES:,}")
    require_replaceable(out / "tune.png", MARKS["png"])
    fixed = {key: value for key, value in spec.options.items() if key not in (*names, "name")}
    tried: list[list[dict[str, float]]] = []

    def text_of(options: Mapping[str, object]) -> str:
        return _player_text(spec.kind, options)

    def values_of(fractions: Fractions) -> dict[str, float]:
        return {each.name: each.value(fraction) for each, fraction in zip(parameters, fractions.tolist(), strict=True)}

    def play(players: dict[str, dict[str, object]], games: int, folder: str, number: int) -> MatchResult:
        texts = [text_of({**options, "name": name}) for name, options in players.items()]
        size, rule, connect = variant
        match_seed = int(np.random.default_rng([seed, number]).integers(2**31))  # Each match has its own openings.
        return play_match(
            texts,
            games=games,
            size=size,
            rule=rule,
            connect=connect,
            gauntlet=True,
            out=out / folder,
            seed=match_seed,
            progress=progress,
        )

    def score(generation: int, mean: Fractions, candidates: Fractions) -> list[float]:
        say(f"generation {generation + 1} of {generations}, around {text_of({**values_of(mean)})}")
        tried.append([values_of(fractions) for fractions in candidates])
        players = [(f"candidate-{number}", fixed | values) for number, values in enumerate(tried[-1], 1)]
        scores: list[float] = []
        for first in range(0, population, group):  # The matches of a generation share their openings.
            folder = f"generation-{generation + 1}" + (f"-from-{first + 1}" if first else "")
            field = {"mean": fixed | values_of(mean), **dict(players[first : first + group])}
            scores += [each.score for each in play(field, games, folder, generation + 1).players[1:]]
        return scores

    start = np.array(
        [each.fraction(spec.options[each.name]) if each.name in spec.options else 0.5 for each in parameters]
    )
    path = [values_of(mean) for mean in cross_entropy_search(start, score, generations, population, seed)]
    write_atomically(out / "tune.png", render(figures.tuning(path, tried)))
    say(f"playing the result against the start, in {confirm:,} games")
    best = fixed | path[-1]
    return Tuned(
        text_of(best), play({"tuned": best, "start": dict(spec.options)}, confirm, f"confirm-{generations}", 0)
    )


def _player_text(kind: str, options: Mapping[str, object]) -> str:
    return f"{kind}:" + ",".join(f"{key}={_written(value)}" for key, value in options.items())


def _written(value: object) -> str:
    if isinstance(value, str) and "," in value:
        return f"'{value}'" if '"' in value else f'"{value}"'
    return str(value).lower() if isinstance(value, bool) else str(value)
