"""What is remembered between runs, to JSON and back. Decoding checks all that drawing relies on."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from alphazero.gui.choice import Choice, read_clocks
from alphazero.gui.document import Assume, Document, FileState
from alphazero.gui.game import GameTree, Seat
from alphazero.gui.history import Ending
from alphazero.gui.line import path_by_ranks, rank_of
from alphazero.players.levels import TEN_LEVELS, expand_level
from alphazero.players.spec import parse_player
from gomoku.records import GameRecord, format_games, sgf
from gomoku.records.draft import Source
from gomoku.rules import COLOURS, Point, check_game

VERSION = 2
"""Of `play.json`, and of each document's file. Version 1 was `play.json` alone, with two games as lists of lines."""

DAMAGE = (ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError)
"""What decoding raises."""


@dataclass(slots=True)
class Memory:
    """The contents of `play.json`."""

    choice: Choice = field(default_factory=Choice)
    numbers: bool = False
    """Whether the stones show their move numbers."""

    folder: str = ""
    """Where a game was last opened or saved."""

    results: list[tuple[int, float]] = field(default_factory=list)
    """The level and the person's score in each game against one, the latest last."""

    def encode(self) -> bytes:
        """Return the file's bytes."""
        return json.dumps({"version": VERSION, **asdict(self)}).encode()


def decode_memory(data: dict[str, Any]) -> tuple[Memory, list[Document]]:
    """Return the contents of `play.json`, and the games that it holds if it is of version 1; the latest last."""
    choice = Choice(**data["choice"])
    _check_game(choice.size, choice.rule, choice.connect)
    read_clocks(choice.clock.split())
    parse_player(choice.black)
    parse_player(choice.white)
    levels = range(1, len(TEN_LEVELS) + 1)
    results = [(_one_of(levels, level), float(score)) for level, score in data.get("results", ())]
    documents = []
    if data["version"] == 1:
        choice = replace(choice, black=_level_of_version_1(choice.black), white=_level_of_version_1(choice.white))
        documents = [Document.holding(_game_of_version_1(data[key])) for key in ("previous", "game") if data[key]]
    return Memory(choice, bool(data["numbers"]), str(data["folder"]), results), documents


class DocumentEncoder:
    """Keeps the text of each tree, so that a step through a large one does not write it out again."""

    def __init__(self) -> None:
        self._texts: dict[GameTree, tuple[object, str]] = {}

    def snapshot(self, document: Document) -> Callable[[], bytes]:
        """Return a function that gives the bytes, on one other thread. A file's unchanged games are left out."""
        file = document.file or document.part_of
        wanted = range(len(document.records))
        indices = [i for i in document.trees if document.trees[i].changed or i == document.index] if file else wanted
        games = {index: document.tree(index) for index in indices}
        states = [(game, game.header(), game.history.revision, _state_of(game)) for game in games.values()]
        data = {
            "version": VERSION,
            "title": document.title,
            "unsaved": document.unsaved,
            "file": file and asdict(file) | {"path": str(file.path)},
            "whole": len(games) == len(document.records) and not document.part_of,
            "places": [document.places[index] if document.part_of else index for index in games],
            "index": list(games).index(document.index),
            "spent": round(document.game.spent, 2),
        }

        def encode() -> bytes:
            known, self._texts = self._texts, {}
            for game, header, revision, state in states:
                key = revision, header.black, header.white
                if known.get(game, (None, ""))[0] != key:
                    header.tree = game.root
                    known[game] = key, format_games([header], "sgf")
                self._texts[game], state["sgf"] = known[game], known[game][1]
            return json.dumps(data | {"games": [state for *_, state in states]}).encode()

        return encode


def decode_document(data: dict[str, Any]) -> Document:
    """Return a remembered document. It has a file only if it has all that file's games, and the file is as it was."""
    games = [_decode_game(state) for state in data["games"]]
    document = Document([record for record, _ in games])
    document.trees = {index: game for index, (_, game) in enumerate(games)}
    document.index = _one_of(range(len(games)), data["index"])
    document.game.spent = max(0.0, float(data["spent"]))
    if fields := data["file"]:
        (size, time), assume = fields["stamp"], Assume(**fields["assume"])
        file = FileState(Path(fields["path"]), (int(size), int(time)), assume, bool(fields["sound"]))
        if data["whole"] and file.is_current():
            order = sorted(range(len(games)), key=data["places"].__getitem__)
            document.records, document.index = [games[index][0] for index in order], order.index(document.index)
            document.trees, document.file = {place: games[index][1] for place, index in enumerate(order)}, file
        else:
            document.part_of, document.places = file, [int(data["places"][index]) for index in range(len(games))]
    return document


def _state_of(game: GameTree) -> dict[str, Any]:
    endings = [[_ranks_to(ending), ending.result, ending.reason] for ending in game.history.endings]
    return {
        "seats": [asdict(seat) for seat in game.seats],
        "names": dict(game.names),
        "in_play": game.in_play,
        "given": game.given,
        "changed": game.changed,
        "line": game.line.ranks,
        "cursor": game.cursor,
        "endings": [ending for ending in endings if ending[0]],
    }


def _ranks_to(ending: Ending) -> list[int] | None:
    try:
        return [0, *map(rank_of, ending.path[1:], ending.path)]
    except ValueError:  # That line has been deleted.
        return None


def _decode_game(state: dict[str, Any]) -> tuple[GameRecord, GameTree]:
    (draft,) = sgf.read(state["sgf"], Source())
    assert draft.root is not None
    draft.game.tree = draft.root
    game = GameTree(draft.game)
    first, second = (Seat(str(parse_player(seat["player"])), seat["clock"]) for seat in state["seats"])
    read_clocks(first.clock.split())
    read_clocks(second.clock.split())
    game.seats = [first, second]
    game.history.names = {colour: str(state["names"][colour]) for colour in COLOURS}
    game.in_play, game.given = bool(state["in_play"]), int(state["given"])
    game.history.revision = int(bool(state["changed"]))
    game.history.endings = tuple(
        Ending(path_by_ranks(game.root, ranks), _one_of((*COLOURS, "draw"), result), str(reason))
        for ranks, result, reason in state["endings"]
    )
    game.show(path_by_ranks(game.root, state["line"]), max(0, int(state["cursor"])))
    return draft.game, game


def _game_of_version_1(data: dict[str, Any]) -> GameTree:
    start, names = data["start"], data["names"]
    size, first = start["size"], _one_of(COLOURS, start["first"])
    _check_game(size, start["rule"], start["connect"])
    setup = {_point(point, size): _one_of(COLOURS, colour) for point, colour in start["setup"]}
    game = GameTree(GameRecord(size, start["rule"], [], start["connect"], setup, first))
    game.seats = [Seat(str(parse_player(data["players"][colour]))) for colour in COLOURS]
    paths = []
    for line in data["lines"]:
        moves = [_point(move, size) for move in line["moves"]]
        if len({*moves, *setup}) < len(moves) + len(setup):
            raise ValueError("two stones on one point")
        game.show([game.root])
        for move in moves:
            game.play(move)
        if result := _one_of((*COLOURS, "draw", None), line["result"]):
            game.declare(result, str(line["reason"]))
        paths.append(game.path)
    path = paths[_one_of(range(len(paths)), data["index"])]
    game.show(path, _one_of(range(len(path)), data["cursor"]))
    game.in_play = not game.history.endings and not names
    game.history.names = {
        colour: str(names.get(colour, "" if game.in_play else game.seat(colour).name)) for colour in COLOURS
    }
    game.saved_revision = game.history.revision if game.finished and len(paths) == 1 else -1
    return game


def _level_of_version_1(player: str) -> str:
    """Its five levels were plain PLAYERs with a name; each has a namesake among the ten."""
    spec = parse_player(player)
    level = expand_level(spec.name)
    return level if spec.kind in ("net", "policy") and "model" not in spec.options and level != spec.name else player


def _check_game(size: Any, rule: Any, connect: Any) -> None:
    if not isinstance(size, int) or not isinstance(connect, int):
        raise TypeError("not a whole number")
    check_game(size, rule, connect)


def _point(pair: Any, size: int) -> Point:
    x, y = pair
    return _one_of(range(size), x), _one_of(range(size), y)


def _one_of(allowed: Any, value: Any) -> Any:
    return allowed[allowed.index(value)]
