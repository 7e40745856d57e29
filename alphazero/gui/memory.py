"""What the window remembers between runs, to JSON and back. Decoding checks all that drawing relies on."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any

import msgspec

from alphazero.gui.choice import Choice, read_clocks
from alphazero.gui.document import Document, FileState
from alphazero.gui.game import GameTree, Seat
from alphazero.gui.history import Ending
from alphazero.gui.line import path_by_ranks, rank_of
from alphazero.migrations.window import upgrade_memory
from alphazero.players.levels import TEN_LEVELS
from alphazero.players.spec import parse_player
from gomoku.errors import require
from gomoku.records import GameRecord, format_games, sgf
from gomoku.records.draft import Source
from gomoku.rules import COLOURS, Colour, Outcome, check_game

VERSION = 2
"""The version of `play.json`, and of each document's file."""

DAMAGE = (msgspec.ValidationError, ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError)
"""The errors that decoding a damaged file raises."""

_Level = Annotated[int, msgspec.Meta(ge=1, le=len(TEN_LEVELS))]


@dataclass(slots=True)
class Memory:
    """The contents of `play.json`."""

    choice: Choice = field(default_factory=Choice)
    numbers: bool = False
    """Whether the stones show their move numbers."""

    folder: str = ""
    """Where a game was last opened or saved."""

    results: list[tuple[_Level, float]] = field(default_factory=list)
    """The level and the person's score in each game against one, the latest last."""

    def encode(self) -> bytes:
        """Return the file's bytes."""
        return json.dumps({"version": VERSION, **asdict(self)}).encode()


class _StoredGame(msgspec.Struct):
    """One game in a document's file. A path through its tree is stored as `Line.ranks`."""

    sgf: str
    seats: tuple[Seat, Seat]
    names: dict[Colour, str]
    in_play: bool
    given: int
    changed: bool
    line: list[int]
    cursor: int
    endings: list[tuple[list[int], Outcome, str]]


class _StoredDocument(msgspec.Struct):
    """A document's file, as `DocumentEncoder` writes it."""

    games: list[_StoredGame]
    index: int
    spent: float
    file: FileState | None
    whole: bool  # Whether `games` holds all the games of `file`.
    places: list[int]


def decode_memory(data: dict[str, Any]) -> tuple[Memory, list[Document]]:
    """Return the contents of `play.json`, and any games that an older version kept in it; the latest last."""
    data, documents = upgrade_memory(data)
    memory = msgspec.convert(data, Memory)
    choice = memory.choice
    check_game(choice.size, choice.rule, choice.connect)
    read_clocks(choice.clock.split())
    parse_player(choice.black)
    parse_player(choice.white)
    return memory, [decode_document(document) for document in documents]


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
    stored = msgspec.convert(data, _StoredDocument, dec_hook=lambda path_type, text: path_type(text))
    games = [_decode_game(game) for game in stored.games]
    document = Document([record for record, _ in games])
    document.trees = {index: game for index, (_, game) in enumerate(games)}
    document.index = range(len(games)).index(stored.index)
    document.game.spent = max(0.0, stored.spent)
    if file := stored.file:
        require(len(stored.places) == len(games), "each game needs its place in the file")
        if stored.whole and file.is_current():
            order = sorted(range(len(games)), key=stored.places.__getitem__)
            document.records, document.index = [games[index][0] for index in order], order.index(document.index)
            document.trees, document.file = {place: games[index][1] for place, index in enumerate(order)}, file
        else:
            document.part_of, document.places = file, stored.places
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


def _decode_game(stored: _StoredGame) -> tuple[GameRecord, GameTree]:
    (draft,) = sgf.read(stored.sgf, Source())
    assert draft.root is not None
    draft.game.tree = draft.root
    game = GameTree(draft.game)
    for seat in stored.seats:
        parse_player(seat.player)
        read_clocks(seat.clock.split())
    game.seats, game.in_play, game.given = list(stored.seats), stored.in_play, stored.given
    game.history.names = {colour: stored.names[colour] for colour in COLOURS}
    game.history.revision = int(stored.changed)
    game.history.endings = tuple(
        Ending(path_by_ranks(game.root, ranks), result, reason) for ranks, result, reason in stored.endings
    )
    game.show(path_by_ranks(game.root, stored.line), max(0, stored.cursor))
    return draft.game, game
