"""Rating games that have been played already: match folders and game files, in one table."""

import gc
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from alphazero.arena.games import PlayedGame
from alphazero.arena.sources import GameCollection, refuse_too_much
from alphazero.arena.standings import MatchResult, summarise
from alphazero.system.text import counted
from gomoku.errors import require, unknown
from gomoku.position import Position
from gomoku.rules import RULES, Variant

_LARGE_TABLE = 300
"""With more players than this, the last of a file is anyone at all, whose few games would blur every interval."""


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Games hold no cycles, and Python's searches for some among so many objects would take a quarter of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def rate_games(
    paths: Sequence[str | Path], anchor: str | None = None, *, pool: bool = False, **reading: Any
) -> MatchResult:
    """Rate the games of match folders, game files and folders of either; the strongest player comes first.

    `anchor` is `NAME` or `NAME=ELO`. By default the first source's last player is 0, as in `match`. `reading` holds the
    options of `scan_games`. Only one rule and board is rated: the commonest that fits its `rule`, `size` and `connect`.
    With `pool`, all games are rated, and one name is one player whatever its settings.
    """
    require(bool(paths), "there is nothing to rate; name match folders or game files")
    sources = list(map(Path, [paths] if isinstance(paths, str | Path) else paths))
    refuse_too_much(sources, reading.get("encoding"))
    collection = GameCollection(reading, pool=pool)
    for path in sources:
        collection.add(path)
    variants = Counter(map(_variant_of, collection.games))
    variant = _choose_variant(variants, {} if pool else reading)
    games = [game for game in collection.games if pool or _variant_of(game) == variant]
    remarks = collection.remarks()
    if others := [
        f"{counted(number, 'game')} of {_described(other)}" for other, number in variants.items() if other != variant
    ]:
        advice = "Choose with --rule, --size and --connect, or add --pool."
        remarks.append(
            f"The table includes {'; '.join(others)}." if pool else f"Left out: {'; '.join(others)}. {advice}"
        )
    played = Counter(name for game in games for name in game.fixture[1:])
    if anchor is None:
        last = [name for name in collection.last_players if name in played] if len(played) <= _LARGE_TABLE else []
        anchor = last[0] if last else played.most_common(1)[0][0]
    del collection  # Its indexes are as large as the games, and the fit needs the memory.
    names, empty = list(played), Position(size=variant.size, rule=variant.rule, connect=variant.connect)
    result = summarise(names, games, empty, finished=True, anchor=_read_anchor(anchor, names), singles=True)
    players = sorted(result.players, key=lambda player: (player.elo is None, -(player.elo or 0)))
    return replace(result, players=tuple(players), remarks=tuple(remarks))


def _variant_of(game: PlayedGame) -> Variant:
    return Variant(game.record.size, game.record.rule, game.record.connect)


def _described(variant: Variant) -> str:
    return f"{variant.rule} on {variant.size}x{variant.size}" + (
        f", {variant.connect} in a row" if variant.connect != 5 else ""
    )


def _choose_variant(variants: Counter[Variant], wanted: dict[str, Any]) -> Variant:
    fitting = [
        variant
        for variant in variants
        if all(wanted.get(key) in (None, value) for key, value in variant._asdict().items())
    ]
    require(
        bool(fitting), f"no game has that rule and board; there are games of {'; '.join(map(_described, variants))}"
    )
    return max(fitting, key=lambda variant: (variants[variant], -RULES.index(variant.rule)))


def _read_anchor(text: str, names: Sequence[str]) -> tuple[str, float]:
    if text in names:
        return text, 0.0
    name, _, elo = text.rpartition("=")
    if name not in names:
        raise unknown("anchor", text, names)
    require(
        bool(re.fullmatch(r"[-+]?[0-9]{1,5}(\.[0-9]+)?", elo)), f"the anchor's rating must be a number, got {elo!r}"
    )
    return name, float(elo)
