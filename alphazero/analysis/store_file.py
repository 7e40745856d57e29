"""The SQLite file behind the store of analysis: entries by position, whatever its order of moves and its symmetry.

An entry is a list of candidates about one topic, by one analyser. Its points are kept as they lie in the position's
canonical form, which is the least of its eight images.
"""

import hashlib
import json
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from alphazero.players.base import Candidate, candidate_of
from gomoku import Board, GomokuError, Point
from gomoku.errors import require
from gomoku.position import Position
from gomoku.rules import COLOURS, index_of
from gomoku.symmetry import move_maps

VERSION = 1
_APPLICATION_ID = int.from_bytes(b"GZan")
_WAIT_SECONDS = 10
"""How long to wait for another process, which holds the file only for the milliseconds of one write."""

_SCHEMA = """
    CREATE TABLE entries (
        position BLOB NOT NULL, topic TEXT NOT NULL, analyser TEXT NOT NULL, depth INTEGER NOT NULL,
        candidates TEXT NOT NULL, UNIQUE (position, topic, analyser)
    )
"""
_PUT = """
    INSERT OR REPLACE INTO entries SELECT :position, :topic, :analyser, :depth, :candidates WHERE NOT EXISTS (
        SELECT 1 FROM entries WHERE position = :position AND topic = :topic AND analyser = :analyser AND depth > :depth
    )
"""
_DROP_OLDEST = """
    DELETE FROM entries WHERE rowid IN (
        SELECT rowid FROM entries ORDER BY rowid LIMIT (SELECT count(*) / 20 + 1 FROM entries)
    )
"""


class Entry(NamedTuple):
    """What one analyser has said on one topic about a position."""

    topic: str
    analyser: str
    depth: int
    """An entry gives way to one on the same topic, by the same analyser, whose depth is no less."""

    candidates: tuple[Candidate, ...]


class Place(NamedTuple):
    """A position as the file knows it."""

    game: str
    """The rule, the size and the row that wins."""

    size: int
    turn: int
    images: NDArray[np.uint8]
    """`[symmetry, move]`: 0 for an empty point, and otherwise 1 plus the stone's side."""

    key: bytes
    symmetry: int
    """The one that takes the position to its canonical form."""

    @classmethod
    def of(cls, board: Board) -> Self:
        """Return the place of a board's position."""
        size, maps = board.size, move_maps(board.size)
        images = np.zeros(maps.shape, np.uint8)
        for point, colour in Position.from_board(board).stones().items():
            images[range(len(maps)), maps[:, index_of(point, size)]] = 1 + COLOURS.index(colour)
        return cls._keyed(f"{board.rule} {size} {board.connect}", size, COLOURS.index(board.turn), images)

    def after(self, move: Point) -> Self:
        """Return the place of the position after a move."""
        images = self.images.copy()
        images[range(len(images)), move_maps(self.size)[:, index_of(move, self.size)]] = 1 + self.turn
        return self._keyed(self.game, self.size, 1 - self.turn, images)

    @classmethod
    def _keyed(cls, game: str, size: int, turn: int, images: NDArray[np.uint8]) -> Self:
        stones, symmetry = min((image.tobytes(), symmetry) for symmetry, image in enumerate(images))
        key = hashlib.blake2b(f"{game} {turn} ".encode() + stones, digest_size=16).digest()
        return cls(game, size, turn, images, key, symmetry)


class StoreFile:
    """Any thread may use it, and any number of processes may have the file open. A write is whole or absent.

    Once the entries take more than `most_bytes`, those that were written longest ago are dropped.
    """

    def __init__(self, path: Path, most_bytes: int) -> None:
        self.path, self._most_bytes, self._lock = path, most_bytes, threading.RLock()
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._plain_errors():
            self._db = sqlite3.connect(path, _WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            self._check_or_create()
        except BaseException:
            self.close()
            raise

    def get(self, places: Sequence[Place]) -> list[list[Entry]]:
        """Return the entries of each position, turned to fit it, the latest first."""
        found: dict[bytes, list[tuple[str, str, int, str]]] = {place.key: [] for place in places}
        marks = ", ".join("?" * len(places))
        with self._lock, self._plain_errors():
            query = f"SELECT * FROM entries WHERE position IN ({marks}) ORDER BY rowid DESC"
            for key, *row in self._db.execute(query, [place.key for place in places]):
                found[key].append(tuple(row))
            return [[Entry(*row[:3], _decoded(row[3], place)) for row in found[place.key]] for place in places]

    def put(self, place: Place, entry: Entry) -> None:
        """Keep an entry, unless a deeper one is there."""
        row = entry._asdict() | {"position": place.key, "candidates": _encoded(entry.candidates, place)}
        with self.writing():
            self._db.execute(_PUT, row)
            while self._used_bytes() > self._most_bytes and self._db.execute(_DROP_OLDEST).rowcount:
                pass

    def remove(self, place: Place) -> None:
        """Drop every entry of a position."""
        with self.writing():
            self._db.execute("DELETE FROM entries WHERE position = ?", [place.key])

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Make the calls inside it one transaction."""
        with self._lock, self._plain_errors():
            if self._db.in_transaction:
                yield
                return
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                yield

    def close(self) -> None:
        """Close the file."""
        with self._lock:
            self._db.close()

    def _check_or_create(self) -> None:
        with self.writing():
            if not self._db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                self._db.execute(_SCHEMA)
                self._db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                self._db.execute(f"PRAGMA user_version = {VERSION}")
            require(self._pragma("application_id") == _APPLICATION_ID, f"{self.path} is not a store of analysis")
            require(self._pragma("user_version") <= VERSION, f"{self.path} is from a newer Gomoku Zero")

    def _used_bytes(self) -> int:
        return (self._pragma("page_count") - self._pragma("freelist_count")) * self._pragma("page_size")

    def _pragma(self, name: str) -> int:
        return int(self._db.execute(f"PRAGMA {name}").fetchone()[0])

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, json.JSONDecodeError) as error:
            raise GomokuError(f"the store of analysis {self.path} cannot be used: {error}") from None


def _encoded(candidates: Sequence[Candidate], place: Place) -> str:
    """Return JSON with `[line, value, plies, visits]` for each candidate. The plies of a loss are negative."""
    canonical = move_maps(place.size)[place.symmetry].tolist()
    rows = [
        [
            [canonical[index_of(move, place.size)] for move in each.pv or (each.move,)],
            None if each.value is None else round(float(each.value), 4),
            int(each.win_in or -(each.loss_in or 0)),
            int(each.visits),
        ]
        for each in candidates
    ]
    return json.dumps(rows, separators=(",", ":"))


def _decoded(text: str, place: Place) -> tuple[Candidate, ...]:
    shown = np.argsort(move_maps(place.size)[place.symmetry]).tolist()
    return tuple(
        candidate_of(tuple((shown[move] % place.size, shown[move] // place.size) for move in line), *numbers)
        for line, *numbers in json.loads(text)
    )
