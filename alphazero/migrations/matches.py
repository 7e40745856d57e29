"""Match folders of older versions, converted to the present one as they are read."""

import csv
import re
from collections.abc import Collection, Iterable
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
_LATER_DIGESTS = {"engine": ("program",), "level": ("model", "code"), "net": ("code",), "policy": ("code",)}
"""For each kind of player, the digests that an older folder may lack. None stands for one that was not recorded."""

# Before version 3 a folder kept no digests of its tables, so these patterns tell what the program wrote from notes.
_TEXT_LINE = re.compile(
    r"|(Unfinished: )?[\d,]+ games? of \w+ on \d+x\d+, .* \d+ drawn"
    r"| +player +games .*(s/move|overruns)| +won-drawn-lost against[ \d]+| *\d+  .*  +[-.\d]+"
    r"|.* forfeited [\d,]+ games?: .*|In all, \d+ games were forfeited\.|Ratings leave out .* use more openings\."
    r"|The referee ended .* move limit\.|Black's advantage is [-+\d]+ Elo \([-+\d]+ to [-+\d]+\)\."
    r"|Not comparable with .*|SPRT .*\)"
)
_CSV_COLUMN = re.compile(
    r"name|games|wins|draws|losses|forfeits|(score|elo)(_low|_high)?|seconds(_per_move)?|longest_move|overruns|vs .*"
)
_JSON_TABLE = re.compile(r'\{"version": 1, "games": \d+, "size": .*"sprt": (null|\{[^{}]*\})\}\n')

OLDER_CURVE_MARK = b"Software\0gomoku-zero match"
"""Is in every `curve.png` that release 0.1.0 drew."""


def upgrade_header(header: dict[str, Any], version: int) -> dict[str, Any]:
    """Return the contents of a `match.json` of `version` in the present form."""
    if version < 2:
        header = header | dict.fromkeys(("opening_rule", "max_moves", "resign", "draw", "margin"))
        header["players"] = [_with_defaults(player, _VERSION_1_DEFAULTS) for player in header["players"]]
    if version < 3:
        players = [_with_defaults(player, _VERSION_2_DEFAULTS) for player in header["players"]]
        for player in players:
            for digest in _LATER_DIGESTS.get(player["kind"], ()):
                player.setdefault(digest, None)
        header = header | {"players": players, "shuffle": False, "tables": None}
    return header


def upgrade_game(line: dict[str, Any]) -> dict[str, Any]:
    """Return a line of `games.jsonl` in the present form. A folder that has grown holds lines of several versions."""
    line = {"adjudicated": None, "decisions": None, "notes": []} | line
    return line if "turns" in line else line | {"turns": _turns(line)}


def is_unedited_table(name: str, data: bytes) -> bool:
    """Return whether a `results.*` file holds only what a release before version 3 would have written."""
    text = data.decode(errors="replace")
    if name.endswith(".json"):
        return bool(_JSON_TABLE.fullmatch(text))
    if name.endswith(".txt"):
        return all(map(_TEXT_LINE.fullmatch, text.splitlines()))
    try:
        columns, *rows = csv.reader(text.splitlines())
    except (csv.Error, ValueError):
        return False
    players = sum(column.startswith("vs ") for column in columns)
    return all(map(_CSV_COLUMN.fullmatch, columns)) and list(map(len, rows)) == [len(columns)] * players


def saved_name(name: str, saved_names: Collection[str]) -> str:
    """Return the name that a player has in a folder. A path with `,WORD=` in it was once written without quotes."""
    unquoted = re.sub(r"""=(["'])(.*?,.*?)\1""", r"=\2", name)
    return unquoted if unquoted in saved_names else name


def version_1_sgf(records: Iterable[GameRecord]) -> set[bytes]:
    """Return the text that version 1 wrote to `games.sgf` for each game. It had no rounds and no comments."""
    return {format_games([replace(record)], "sgf").encode(errors="replace") for record in records}


def _with_defaults(player: dict[str, Any], table: dict[str, dict[str, float]]) -> dict[str, Any]:
    defaults = table.get(player["kind"], {}) | player.get("defaults", {})
    return player | ({"defaults": defaults} if defaults else {})


def _turns(line: dict[str, Any]) -> dict[str, dict[str, float]]:
    """Count each side's turns from the moves. The decisions of an opening procedure count as one turn."""
    opening, plies = line["opening_plies"], len(re.findall("[a-z]", line["moves"]))
    turns = {}
    for parity, colour in enumerate(("black", "white")):
        first = (opening + parity) % 2
        times = [note["seconds"] for note in line["notes"][first::2]]
        forfeited = bool(line["forfeit"]) and line["result"] != colour
        taken = len(range(opening + first, plies, 2)) + forfeited + bool(line["decisions"])
        turns[colour] = {"taken": taken, "longest": max(times, default=0.0), "unsearched": 0}
    return turns
