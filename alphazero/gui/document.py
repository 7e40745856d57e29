"""The games that are open together, those of one file or one that has no file yet, and their form as JSON."""

import json
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

import msgspec

from alphazero.gui.choice import read_clocks
from alphazero.gui.game import GameTree, Seat
from alphazero.gui.history import Ending
from alphazero.gui.line import path_by_ranks, rank_of
from alphazero.players.spec import parse_player
from alphazero.system.text import counted
from gomoku.errors import GomokuError, require
from gomoku.records import GameRecord, Node, RecordWarning, format_games, scan_games, sgf, write_games
from gomoku.records.draft import Source
from gomoku.records.outline import PACKED, apply_outline, outline
from gomoku.records.tree import LazyNode
from gomoku.rules import COLOURS, RULE_SETS, Colour, Outcome, Rule

VERSION = 3
"""The version of each document's file, and of `play.json`."""

_LARGE_LIBRARY = 200_000
"""Of a library with more moves than this, only the outline is remembered, and the rest is read again from its file."""

LIBRARY_FORMATS = (".lib", ".db")
RESULTS = {"black": "1-0", "white": "0-1", "draw": "½-½", None: ""}


@dataclass(frozen=True, slots=True, kw_only=True)
class Assume:
    """What to assume where a file does not say."""

    size: int | None = None
    rule: Rule | None = None
    connect: int | None = None
    encoding: str | None = None
    top_down: bool = False

    def read(self, path: Path) -> list[GameRecord]:
        """Return the games of a file or a folder."""
        return [found.game for found in scan_games(path, **asdict(self))]


@dataclass(frozen=True, slots=True)
class FileState:
    """A file as it was when it was read or written."""

    path: Path
    stamp: tuple[int, int]
    """Its size, and the time of its last change."""

    assume: Assume
    sound: bool = True
    """Whether it was read without a warning."""

    @classmethod
    def take(cls, path: Path, assume: Assume) -> Self:
        """Return a file's present state."""
        status = path.stat()
        return cls(path.absolute(), (status.st_size, status.st_mtime_ns), assume)

    def is_current(self) -> bool:
        """Whether nothing else has changed the file since."""
        try:
            return self.take(self.path, self.assume).stamp == self.stamp
        except OSError:
            return False


class Document:
    """A database has very many games, so each becomes a `GameTree` only when it is looked at."""

    def __init__(self, records: Sequence[GameRecord], file: FileState | None = None) -> None:
        self.records, self.file = records, file
        self.trees: dict[int, GameTree] = {}
        self.index = 0
        self.key = ""
        """Its name in the store, once it has been remembered."""

        self.kept_as = ""
        """The name of the file among the person's finished games that holds this one."""

        self.is_puzzle = False
        """Whether it only shows a puzzle, and so is not worth remembering."""

        self.part_of: FileState | None = None
        """The file that has the other games, of a remembered document whose `records` are those that were changed."""

        self.places: list[int] = []
        """Where in that file each of `records` belongs."""

        self.original: Path | None = None
        """A copy of a large library as it was read, which its outline is joined to in place of the file.

        It is made when an undo follows a save, since that can bring back a branch which the file no longer has.
        """

    @classmethod
    def holding(cls, game: GameTree) -> Self:
        """Return a document of one game, with no file."""
        document = cls([game.header()])
        document.trees[0] = game
        return document

    @property
    def game(self) -> GameTree:
        """The game on show."""
        return self.tree(self.index)

    @property
    def unsaved(self) -> bool:
        """Whether there is something that no file has."""
        return any(game.changed for game in self.trees.values())

    @property
    def empty(self) -> bool:
        """Whether there is nothing to come back to."""
        root = self.game.root
        bare = not root.children and root.properties.keys().isdisjoint(("AB", "AW", "C"))
        return self.is_puzzle or (bare and len(self.records) == 1 and not (self.file or self.part_of))

    @property
    def is_library(self) -> bool:
        """Whether it is one tree of variations from a file, as opposed to games."""
        if self.file is None or len(self.records) > 1:
            return False
        return self.file.path.suffix.lower() in LIBRARY_FORMATS or _is_tree_of_variations(self.game)

    @property
    def title(self) -> str:
        """The file's name, or else what the game is."""
        if file := self.file or self.part_of:
            return file.path.name
        return summary(self.game.header(), self.game.line.numbers[-1])

    def tree(self, index: int) -> GameTree:
        """Return a game. It opens at its last move, but a library where its author left it, or else at its start."""
        if index not in self.trees:
            game = self.trees[index] = GameTree(self.records[index])
            if self.file and self.file.path.suffix.lower() in LIBRARY_FORMATS:
                game.show(game.root.path_to("HO") or [game.root])
            elif _is_tree_of_variations(game):
                game.cursor = 0
        return self.trees[index]

    def read_rest(self) -> list[GameRecord] | None:
        """Return the games of `part_of`, if it is as it was. This suits any thread."""
        if self.part_of is None or not (self.original or self.part_of.is_current()):
            return None
        with warnings.catch_warnings(action="ignore", category=RecordWarning), suppress(GomokuError, OSError):
            return self.part_of.assume.read(self.original or self.part_of.path)
        return None

    def join_rest(self, records: list[GameRecord] | None) -> str:
        """Put the remembered games among those of `read_rest`. Without those, they stand alone: return why."""
        file, self.part_of = self.part_of, None
        assert file is not None
        if records is None or not all(place in range(len(records)) for place in self.places):
            marks = [node.properties.pop(PACKED, None) for game in self.trees.values() for node in game.root.walk()]
            kept = (
                "only your edits and the last line that you looked at" if any(marks) else "a copy of what you had open"
            )
            return f"{file.path.name} has changed or gone since, so this is {kept}"
        for index, game in self.trees.items():
            if game.root.path_to(PACKED):
                _move_onto_library(game, records[self.places[index]].tree)
        self.trees = {self.places[index]: game for index, game in self.trees.items()}
        self.records, self.index, self.file = records, self.places[self.index], file
        return ""

    def snapshot(self, *, only_shown: bool = False) -> Callable[[], list[GameRecord]]:
        """Return a function that gives the games with their changes, on any thread."""
        headers = {index: (game.header(), game.root) for index, game in self.trees.items() if game.history.revision}
        indices = [self.index] if only_shown else range(len(self.records))
        if self.game.in_play:
            headers[self.index] = self.game.header(), self.game.root

        def records() -> list[GameRecord]:
            for header, root in headers.values():
                header.tree = root
            return [headers[index][0] if index in headers else self.records[index] for index in indices]

        return records


def _is_tree_of_variations(game: GameTree) -> bool:
    return not game.history.endings and any(len(node.children) > 1 for node in game.root.main_line())


def summary(record: GameRecord, moves: int) -> str:
    """Return `Ann - Bob, 1-0, 31 moves`."""
    names = (
        f"{record.black or '?'} - {record.white or '?'}"
        if record.black or record.white
        else RULE_SETS[record.rule].title
    )
    return ", ".join(filter(None, [names, RESULTS[record.result], counted(moves, "move")]))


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
    kept_as: str = ""
    original: Path | None = None


class DocumentEncoder:
    """Keeps the text of each tree, so that a step through a large one does not write it out again."""

    def __init__(self, folder: Path) -> None:
        """`folder` takes the copies of large libraries."""
        self._folder = folder
        self._texts: dict[GameTree, tuple[object, str]] = {}

    def snapshot(self, document: Document, *, may_write: bool) -> Callable[[], bytes]:
        """Return a function that gives the bytes, on one other thread. A file's unchanged games are left out."""
        file = document.file or document.part_of
        wanted = range(len(document.records))
        indices = [i for i in document.trees if document.trees[i].changed or i == document.index] if file else wanted
        games = {index: document.tree(index) for index in indices}
        states = [(game, game.header(), game.history.revision, _state_of(game)) for game in games.values()]
        shown = document.game
        if may_write and file and document.original is None and 0 < shown.saved_revision < shown.history.travelled_at:
            document.original = self._folder / f"library-{uuid4().hex}{'.lib' if shown.start.size == 15 else '.sgf'}"
        original = document.original
        kept = {game: {*game.edited, *map(id, _nodes_to_restore(game))} for game in games.values()}
        data = {
            "version": VERSION,
            "title": document.title,
            "unsaved": document.unsaved,
            "file": file and asdict(file) | {"path": str(file.path)},
            "whole": len(games) == len(document.records) and not document.part_of,
            "places": [document.places[index] if document.part_of else index for index in games],
            "index": list(games).index(document.index),
            "kept_as": document.kept_as,
            "spent": round(document.game.spent, 2),
        }

        def encode() -> bytes:
            known, self._texts = self._texts, {}
            for game, header, revision, state in states:
                library = _large_library(game.root) if file else None
                key = revision, header.black, header.white, library is not None and state["line"]
                if known.get(game, (None, ""))[0] != key:
                    header.tree = outline(game.root, kept[game]) if library else game.root
                    known[game] = key, format_games([header], "sgf")
                self._texts[game], state["sgf"] = known[game], known[game][1]
                if library and original:
                    if not original.exists():
                        header.tree = library
                        original.parent.mkdir(parents=True, exist_ok=True)
                        write_games(original, [header])
                    data["original"] = str(original)
            return json.dumps(data | {"games": [state for *_, state in states]}).encode()

        return encode


def _large_library(root: Node) -> Node | None:
    """Return a tree as it was read, if that was a library of very many moves."""
    if not isinstance(root, LazyNode):
        return None
    from gomoku.records.packed import PackedNode  # This loads Numba.

    as_read = PackedNode(root.tree) if isinstance(root, PackedNode) else None
    return as_read if as_read and as_read.count_moves() > _LARGE_LIBRARY else None


def _nodes_to_restore(game: GameTree) -> list[Node]:
    """Return the nodes along which the line on show and the endings are found again."""
    return [*game.line.nodes, *(node for ending in game.history.endings for node in ending.path)]


def decode_document(data: dict[str, Any]) -> Document:
    """Return a remembered document. It has a file only if it has all that file's games, and the file is as it was.

    This checks all that drawing relies on.
    """
    stored = msgspec.convert(data, _StoredDocument, dec_hook=lambda path_type, text: path_type(text))
    games = [_decode_game(game) for game in stored.games]
    document = Document([record for record, _ in games])
    document.trees = {index: game for index, (_, game) in enumerate(games)}
    document.index = range(len(games)).index(stored.index)
    document.game.spent, document.kept_as = max(0.0, stored.spent), stored.kept_as
    if file := stored.file:
        require(len(stored.places) == len(games), "each game needs its place in the file")
        if stored.whole and file.is_current() and not document.game.root.path_to(PACKED):
            order = sorted(range(len(games)), key=stored.places.__getitem__)
            document.records, document.index = [games[index][0] for index in order], order.index(document.index)
            document.trees, document.file = {place: games[index][1] for place, index in enumerate(order)}, file
        else:
            document.part_of, document.places, document.original = file, stored.places, stored.original
    return document


def _move_onto_library(game: GameTree, root: Node) -> None:
    """Replace a game's remembered outline by the whole library, with the same edits and at the same move."""
    state = _state_of(game)
    game.edited = {id(node): node for node in apply_outline(game.root, root)}
    game.root, game.additions = root, []
    _restore_place(game, state["endings"], state["line"], state["cursor"])


def _restore_place(game: GameTree, endings: list[tuple[list[int], Outcome, str]], line: list[int], cursor: int) -> None:
    game.history.endings = tuple(
        Ending(path_by_ranks(game.root, ranks), result, reason) for ranks, result, reason in endings
    )
    game.show(path_by_ranks(game.root, line), max(0, cursor))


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
    _restore_place(game, stored.endings, stored.line, stored.cursor)
    return draft.game, game
