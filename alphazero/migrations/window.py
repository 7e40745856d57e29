"""The window's `play.json` and remembered documents of older versions.

Version 1 held the last two games in `play.json`, as lists of lines of moves. Since version 2 each game is a document in
a file of its own, with its tree as SGF. Up to version 2 a PLAYER needed no quotes round a path that holds `,WORD=`.
Version 3 also adds the coach, the sound and the puzzles, which take their defaults.
"""

import re
from typing import Any

from gomoku.errors import require
from gomoku.records import GameRecord, Node, format_games
from gomoku.rules import COLOURS, Colour, Outcome, Point, other

_LEVELS = ("beginner", "novice", "casual", "improver", "club", "strong", "expert", "champion", "master", "grandmaster")
"""The levels of version 2, the weakest first."""

_NAME = re.compile(r"""[:,]\s*name\s*=\s*(["']?)(.*?)\1\s*(?:,\s*\w+\s*=|$)""")

_PIECE = re.compile(r"""(?:^|,)((?:(?<=[=\s])"[^"]*"|(?<=[=\s])'[^']*'|[^,])*)""")
_SETTING = re.compile(r"\s*([A-Za-z_]\w*)\s*=(.*)", re.DOTALL)
_KEYS = {
    "net": "model sims memory device root c_puct c_puct_growth fpu_reduction policy_temperature considered value_scale "
    "noise noise_weight noise_alpha temperature temperature_moves forced_moves vcf_nodes near proofs transpositions",
    "level": "n model",
    "policy": "model device",
    "engine": "cmd nodes depth memory timeout",
}
"""The kinds of PLAYER that could hold a path in version 2, with the keys that they took besides the common ones."""

_COMMON_KEYS = "name time threads blunder seed"


def upgrade_memory(data: dict[str, Any]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Return `play.json` in the present form, and the games that it held as documents, the latest last."""
    documents: list[dict[str, Any]] = []
    if data["version"] == 1:
        data, documents = _split_off_games(data)
    if data["version"] == 2:
        choice = data["choice"] | {colour: _with_quotes(data["choice"][colour]) for colour in COLOURS}
        data = data | {"version": 3, "choice": choice}
    return data, [upgrade_document(document) for document in documents]


def upgrade_document(data: dict[str, Any]) -> dict[str, Any]:
    """Return a remembered document in the present form."""
    if data["version"] != 2:
        return data
    games = [
        game | {"seats": [seat | {"player": _with_quotes(seat["player"])} for seat in game["seats"]]}
        for game in data["games"]
    ]
    return data | {"version": 3, "games": games}


def _with_quotes(player: str) -> str:
    """Quote a PLAYER's path or command if it holds `,WORD=`. A word that was no key can only have been part of it."""
    kind, _, text = player.partition(":")
    if kind.strip().lower() not in _KEYS:
        return player
    keys, settings = f"{_KEYS[kind.strip().lower()]} {_COMMON_KEYS}".split(), list[list[str]]()
    for piece in _PIECE.findall(text):
        setting = _SETTING.fullmatch(piece)
        if settings and not (setting and setting[1].lower() in keys):
            settings[-1].append(piece)
        else:
            settings.append([piece])
    parts = []
    for pieces in settings:
        key, _, value = (whole := ",".join(pieces)).partition("=")
        quote = "'" if '"' in value else '"'
        needs_quotes = any(map(_SETTING.fullmatch, pieces[1:])) and quote not in value
        parts.append(f"{key}={quote}{value.strip()}{quote}" if needs_quotes else whole)
    return f"{kind}:{','.join(parts)}" if text else player


def _split_off_games(data: dict[str, Any]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Return a `play.json` of version 1 as one of version 2, and its games as documents of version 2."""
    choice = data["choice"] | {colour: _level(data["choice"][colour]) for colour in COLOURS}
    memory = {"version": 2, "choice": choice, "numbers": data["numbers"], "folder": data["folder"], "results": []}
    document = {"version": 2, "file": None, "whole": True, "places": [0], "index": 0, "spent": 0.0}
    return memory, [document | {"games": [_game(data[key])]} for key in ("previous", "game") if data[key]]


def _level(player: str) -> str:
    """The five levels of version 1 were plain PLAYERs with a name. Each becomes the level of the same name."""
    name = _name(player).lower()
    if name in _LEVELS and player.startswith(("net:", "policy:")) and "model=" not in player:
        return f"level:n={_LEVELS.index(name) + 1},name={name.title()}"
    return player


def _name(player: str) -> str:
    """Return what the window calls a PLAYER."""
    if match := _NAME.search(player):
        return match[2]
    return "Person" if player.partition(":")[0] == "human" else player


def _game(data: dict[str, Any]) -> dict[str, Any]:
    start, players, lines = data["start"], data["players"], data["lines"]
    setup = {(x, y): colour for (x, y), colour in start["setup"]}
    require({*setup.values(), start["first"]} <= {*COLOURS}, "a colour is unknown")
    record = GameRecord(start["size"], start["rule"], [], start["connect"], setup, start["first"])
    root, paths = record.tree, []
    ends: dict[int, tuple[list[int], Outcome, str]] = {}
    for line in lines:
        moves = [(x, y) for x, y in line["moves"]]
        stones = [*setup, *moves]
        require(all(x in range(record.size) and y in range(record.size) for x, y in stones), "a stone is off the board")
        require(len(set(stones)) == len(stones), "two stones are on one point")
        node, ranks = _add_line(root, moves, start["first"], ends)
        paths.append(ranks)
        if line["result"]:
            ends[id(node)] = ranks, line["result"], line["reason"]
    require(data["index"] in range(len(paths)), "the line on show is missing")
    require(data["cursor"] in range(len(paths[data["index"]])), "the move on show is missing")
    record.tree = root
    if main_ends := [ends[id(node)] for node in root.main_line() if id(node) in ends]:
        _, record.result, record.reason = main_ends[0]
    in_play = not ends and not data["names"]
    return {
        "sgf": format_games([record], "sgf"),
        "seats": [{"player": players[colour], "clock": ""} for colour in COLOURS],
        "names": {colour: data["names"].get(colour, "" if in_play else _name(players[colour])) for colour in COLOURS},
        "in_play": in_play,
        "given": 0,
        "changed": not (ends and len(lines) == 1),
        "line": paths[data["index"]],
        "cursor": data["cursor"],
        "endings": list(ends.values()),
    }


def _add_line(node: Node, moves: list[Point], turn: Colour, ends: dict[int, Any]) -> tuple[Node, list[int]]:
    """Add a line to a tree. Return its last node, and each node's place among its parent's children."""
    ranks = [0]
    for move in moves:
        if id(node) in ends and not node.children:
            node.children.append(Node())  # What was tried after a game's end must not lengthen its main line.
        child = node.child(move, turn)
        ranks.append([sibling.move for sibling in node.children].index(move))
        node, turn = child, other(turn)
    return node, ranks
