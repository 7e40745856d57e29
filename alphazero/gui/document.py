"""The games that are open together: those of one file, or one that has no file yet."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from alphazero.gui.game import GameTree
from alphazero.gui.line import path_to_property
from alphazero.system.text import counted
from gomoku.errors import GomokuError
from gomoku.records import GameRecord, RecordWarning, read_games
from gomoku.rules import Rule

RESULTS = {"black": "1-0", "white": "0-1", "draw": "½-½", None: ""}


@dataclass(frozen=True, slots=True, kw_only=True)
class Assume:
    """What to assume where a file does not say."""

    size: int | None = None
    rule: Rule | None = None
    connect: int | None = None
    encoding: str | None = None

    def read(self, path: Path) -> list[GameRecord]:
        """Return a file's games."""
        return read_games(path, self.rule, self.size, connect=self.connect, encoding=self.encoding)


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

        self.part_of: FileState | None = None
        """The file that has the other games, of a remembered document whose `records` are those that were changed."""

        self.places: list[int] = []
        """Where in that file each of `records` belongs."""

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
        return bare and len(self.records) == 1 and not (self.file or self.part_of)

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
            if self.file and self.file.path.suffix.lower() == ".lib":
                game.show(path_to_property(game.root, "HO") or [game.root])
            elif not game.finished and any(len(node.children) > 1 for node in game.line.nodes):
                game.cursor = 0
        return self.trees[index]

    def read_rest(self) -> list[GameRecord] | None:
        """Return the games of `part_of`, if it is as it was. This suits any thread."""
        if self.part_of is None or not self.part_of.is_current():
            return None
        with warnings.catch_warnings(action="ignore", category=RecordWarning), suppress(GomokuError, OSError):
            return self.part_of.assume.read(self.part_of.path)
        return None

    def join_rest(self, records: list[GameRecord] | None) -> str:
        """Put the remembered games among those of `read_rest`. Without those, they stand alone: return why."""
        file, self.part_of = self.part_of, None
        assert file is not None
        if records is None or not all(place in range(len(records)) for place in self.places):
            return f"{file.path.name} has changed or gone since, so this is a copy of what you had open"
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


def summary(record: GameRecord, moves: int) -> str:
    """Return `Ann - Bob, 1-0, 31 moves`."""
    names = f"{record.black or '?'} - {record.white or '?'}" if record.black or record.white else record.rule.title()
    return ", ".join(filter(None, [names, RESULTS[record.result], counted(moves, "move")]))
