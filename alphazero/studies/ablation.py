"""Variants of a config, trained on equal budgets from several seeds, and rated against the unchanged one."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from alphazero.arena.match import play_match
from alphazero.arena.plots import MARKS, render
from alphazero.arena.rating import Rating
from alphazero.arena.standings import Standing
from alphazero.config.conditions import require_effective, unmet_conditions
from alphazero.config.file import parse_settings
from alphazero.config.sections import Config
from alphazero.nn.model import load_model
from alphazero.studies import figures
from alphazero.studies.seeds import over_seeds, verdict
from alphazero.studies.variant_runs import has_begun, train_all
from alphazero.system.text import counted, join_words, split_words
from alphazero.training.plan import configure_new_run
from gomoku.errors import GomokuError, require
from gomoku.files import require_replaceable, write_atomically

BASE = "base"

_DEFAULTS = ("run.threads=1", "run.device=cpu", "rating.share=0", "run.minutes=0")
_SEED_STEP = 1000
"""Between a variant's seeds, so that a variant with `run.seed=1` shares none with the base."""

_HEAD = "| variant | games | score | Elo | 95% interval | verdict |"

_PURE = (
    "search.forced_moves=false search.vcf_nodes=0 search.near=0 search.proofs=false search.transpositions=false "
    "search.root=puct network.kind=conv network.blocks=3 network.features=raw learner.value_target=result "
    "selfplay.openings=empty"
)
CLASSIC = (
    "puct-root: search.root=puct",
    "soft-targets: search.value_scale=0.3",
    "convolutions: network.kind=conv network.blocks=3",
    "raw-planes: network.features=raw",
    "no-solver: search.vcf_nodes=0",
    "no-near-limit: search.near=0",
    "result-target: learner.value_target=result",
    "td-leaf-target: learner.value_target=td_leaf",
    "random-openings: selfplay.openings=random",
    "empty-board: selfplay.openings=empty",
    "playout-caps: selfplay.fast_share=0.5 selfplay.simulations=44",
    "gating: gating.games=20 gating.interval=50",
    "adamw: learner.optimiser=adamw learner.rate=0.005",
    f"pure-alphazero: {_PURE}",
    "other-seed: run.seed=1",
)
"""The default variants. The last changes no method: it shows how far two runs differ by chance."""


def parse_variants(texts: Iterable[str]) -> dict[str, list[str]]:
    """Read each `NAME: SETTING...`, and add the unchanged config last."""
    variants: dict[str, list[str]] = {}
    for text in texts:
        match = re.fullmatch(r"\s*(\w[\w.-]*)\s*:(.+)", text)
        if not match:
            raise GomokuError(f"a variant is 'NAME: section.key=value ...', got {text!r}")
        require(match[1] not in (*variants, BASE), f"the name {match[1]!r} is taken")
        try:
            variants[match[1]] = split_words(match[2])
        except GomokuError as error:
            raise GomokuError(f"variant {match[1]}: {error}") from None
    return {**variants, BASE: []}


def run_ablation(
    source: str,
    settings: list[str],
    variants: Mapping[str, list[str]],
    out: Path,
    *,
    init: str | None,
    minutes: float,
    games: int,
    sims: int,
    seeds: int,
    say: Callable[[str], None],
) -> str:
    """Train and rate the variants in `out`, going on from what is there. Return the table."""
    require(games % 2 == 0, f"games must be even, as each opening is played with both colours; got {games}")
    configs = _configs(source, [*settings, *([f"run.init={init}"] if init else [])], variants)
    for name, config in configs.items():
        require(not config.run.minutes, f"variant {name}: --minutes sets the time of all runs; drop run.minutes")
        limited = bool(minutes or config.run.games or config.run.steps)
        require(limited, f"variant {name} has no budget: give --minutes, or set run.games or run.steps")
    require_replaceable(out / "ablation.md", _HEAD.encode())
    released = [b"Software\0Matplotlib"] if (out / "ablation.md").exists() else []  # Its plot had no mark of ours.
    require_replaceable(out / "ablation.png", MARKS["png"], *released)
    size, rule, connect = configs[BASE].game.variants[0]
    while has_begun(out / "runs" / f"{BASE}{_suffix(seeds)}"):  # The table keeps the seeds of an earlier call.
        seeds += 1
    standings: dict[str, list[Standing]] = {name: [] for name in variants}
    folders = [{name: out / "runs" / f"{name}{_suffix(index)}" for name in variants} for index in range(seeds)]
    runs = {run: _seeded(configs[name], index) for index in range(seeds) for name, run in folders[index].items()}
    train_all(runs, minutes, say)
    say(f"playing {seeds * games * len(configs) * (len(configs) - 1) // 2:,} games")
    for index in range(seeds):
        players = [f'net:name={name},sims={sims},model="{run}"' for name, run in folders[index].items()]
        match = out / f"match-{minutes:g}-minutes-{sims}-sims{_suffix(index)}"
        for each in play_match(
            players, games=games, size=size, rule=rule, connect=connect, out=match, seed=index
        ).players:
            standings[each.name].append(each)
    ratings = {name: over_seeds([_rating(each) for each in own]) for name, own in standings.items()}
    notes = [_budget(configs[BASE], minutes), _coverage(seeds), ""]
    notes += [f"- {name}: `{join_words(own)}`" for name, own in variants.items() if own]
    if idle := [run.name for run in runs if not load_model(run).trained["steps"]]:
        notes += ["", f"These runs learned nothing, and play with random weights: {', '.join(idle)}. Raise the budget."]
    table = "\n".join([*_rows(standings, ratings), "", *notes]) + "\n"
    write_atomically(out / "ablation.md", table.encode())
    write_atomically(out / "ablation.png", render(figures.ablation(ratings, BASE)))
    return table


def _configs(source: str, shared: list[str], variants: Mapping[str, list[str]]) -> dict[str, Config]:
    """Return each variant's config. Refuse a setting that has no effect, and a variant that learns another game."""
    configs: dict[str, Config] = {}
    for name in sorted(variants, key=lambda name: name != BASE):
        try:
            config = configs[name] = configure_new_run(source, parse_settings([*_DEFAULTS, *shared, *variants[name]]))[
                0
            ]
            require_effective(config, parse_settings(variants[name]))
            rated = configs[BASE].game.variants[0]
            require(
                rated in config.game.variants,
                f"it does not learn the game that all variants are rated in: {rated.size}x{rated.size} {rated.rule}, "
                f"{rated.connect} in a row",
            )
        except GomokuError as error:
            raise GomokuError(str(error) if name == BASE else f"variant {name}: {error}") from None
    unmet = [unmet_conditions(config) for config in configs.values()]
    require_effective(configs[BASE], [key for key in parse_settings(shared) if all(key in each for each in unmet)])
    return {name: configs[name] for name in variants}


def _suffix(index: int) -> str:
    return f"+{index}" if index else ""


def _seeded(config: Config, index: int) -> Config:
    return replace(config, run=replace(config.run, seed=config.run.seed + _SEED_STEP * index))


def _rating(standing: Standing) -> Rating:
    return Rating(standing.elo or 0.0, standing.elo_low or 0.0, standing.elo_high or 0.0)


def _rows(standings: Mapping[str, Sequence[Standing]], ratings: Mapping[str, Rating]) -> list[str]:
    lines = [_HEAD, "|---|---|---|---|---|---|"]
    for name in sorted(ratings, key=lambda name: -ratings[name].elo):
        rating, own = ratings[name], standings[name]
        compared = " | " if name == BASE else f"{rating.low:+.0f} to {rating.high:+.0f} | {verdict(rating, len(own))}"
        played = f"{sum(each.games for each in own)} | {fmean(each.score for each in own):.0%}"
        lines.append(f"| {name} | {played} | {rating.elo:+.0f} | {compared} |")
    return lines


def _budget(config: Config, minutes: float) -> str:
    run = config.run
    limits = [f"time, {minutes:g} minutes"] if minutes else []
    limits += [f"work, {counted(count, noun)}" for count, noun in ((run.games, "game"), (run.steps, "step")) if count]
    threads = counted(run.threads, "thread") if run.threads else "all cores"
    first = ", whichever ends first" if len(limits) > 1 else ""
    return (
        f"A run's budget is by {', or by '.join(limits)}{first}; on {run.device}, {threads}, unless a variant differs."
    )


def _coverage(seeds: int) -> str:
    if seeds > 1:
        return f"The intervals hold the variation between {seeds} seeds, and that between games."
    return "One seed cannot tell a method from luck: the intervals hold only the games' variation. Use --seeds."
