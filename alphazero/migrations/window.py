"""The window's `play.json` of version 1, which held the last two games as lists of lines of moves.

Since version 2 each game is a document in a file of its own, with its tree as SGF.
"""

import re
from typing import Any

from gomoku.errors import require
from gomoku.records import GameRecord, Node, format_games
from gomoku.rules import COLOURS, Colour, Outcome, Point, other

_LEVELS = ("beginner", "novice", "casual", "improver", "club", "strong", "expert", "champion", "master", "grandmaster")
"""The levels of version 2, the weakest first."""

_NAME = re.compile(r"""[:,]\s*name\s*=\s*(["']?)(.*?)\1\s*(?:,\s*\w+\s*=|$)""")


def upgrade_memory(data: dict[str, Any]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Return `play.json` in the present form, and the games that it held as documents, the latest last."""
    if data["version"] != 1:
        return data, []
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
