"""Match folders of older versions, converted to the present one as they are read."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from gomoku.records import GameRecord, format_games

# Version 3 records the defaults that each player played with. These tables say what they were before that, so that
# games with today's defaults are never counted as the same player's. Nothing plays with them.
_VERSION_1_DEFAULTS: dict[str, dict[str, float]] = {
    "engine": {"memory": 32},
    "net": {"c_puct": 0.65, "fpu_reduction": 0.25, "policy_temperature": 1.4},
}
_VERSION_2_DEFAULTS: dict[str, dict[str, float]] = {
    "engine": {"memory": 1024},
    "net": {"c_puct": 0.42, "c_puct_growth": 0.2, "fpu_reduction": 0.03, "policy_temperature": 1.8},
    "level": {"c_puct": 0.42, "c_puct_growth": 0.2, "fpu_reduction": 0.03},
}
_LATER_DIGESTS = {"engine": "program", "level": "model"}
"""For each kind of player, the digest that an older folder may lack. None stands for one that was not recorded."""


def upgrade_header(header: dict[str, Any], version: int) -> dict[str, Any]:
    """Return the contents of a `match.json` of `version` in the present form."""
    if version < 2:
        header = header | dict.fromkeys(("opening_rule", "max_moves", "resign", "draw", "margin"))
        header["players"] = [_with_defaults(player, _VERSION_1_DEFAULTS) for player in header["players"]]
    if version < 3:
        players = [_with_defaults(player, _VERSION_2_DEFAULTS) for player in header["players"]]
        for player in players:
            if digest := _LATER_DIGESTS.get(player["kind"]):
                player.setdefault(digest, None)
        header = header | {"players": players}
    return header


def upgrade_game(line: dict[str, Any]) -> dict[str, Any]:
    """Return a line of `games.jsonl` in the present form. A folder that has grown holds lines of several versions."""
    return {"adjudicated": None, "decisions": None, "notes": []} | line


def version_1_sgf(records: Iterable[GameRecord]) -> set[bytes]:
    """Return the text that version 1 wrote to `games.sgf` for each game. It had no rounds and no comments."""
    return {format_games([replace(record)], "sgf").encode(errors="replace") for record in records}


def _with_defaults(player: dict[str, Any], table: dict[str, dict[str, float]]) -> dict[str, Any]:
    defaults = table.get(player["kind"], {}) | player.get("defaults", {})
    return player | ({"defaults": defaults} if defaults else {})
