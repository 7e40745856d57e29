"""The settings folder: `play.json`, a file for each document that has been on show, and the person's games."""

import json
import os
import time
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import typer
from filelock import BaseFileLock, FileLock

from alphazero.gui.document import RESULTS, Document
from alphazero.gui.memory import DAMAGE, VERSION, Memory, decode_document, decode_memory
from gomoku.errors import GomokuError
from gomoku.files import write_atomically
from gomoku.records import GameRecord, write_games

_MAX_BYTES = 256 << 20
_RECENT = 10
"""How many documents are kept that have nothing unsaved. The others stay until the user discards them."""


class Remembered(NamedTuple):
    """A document in the store."""

    key: str
    title: str
    unsaved: bool
    time: datetime


class Store:
    """In the user's settings folder, unless the `path` of `play.json` is given."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or Path(typer.get_app_dir("gomoku-zero")) / "play.json"
        self.recent_folder, self.games_folder = self.path.with_name("recent"), self.path.with_name("games")
        self.writable = True
        self._last = 0
        self._seen: dict[str, object] = {}

    def read(self) -> tuple[Memory, list[Document]]:
        """Return `decode_memory` of `play.json`. If it cannot be used, raise `GomokuError` and never write over it."""
        try:
            data = _load(self.path)
            if not data["version"] > VERSION:
                return decode_memory(data)
            problem = "is from a newer Gomoku Zero"
        except FileNotFoundError:
            return Memory(), []
        except OSError as error:
            problem = f"cannot be read ({error.strerror})"
        except DAMAGE:
            raise GomokuError(self._set_aside(self.path)) from None
        self.writable = False
        raise GomokuError(f"{self.path} {problem}, so this game will not be remembered")

    def write(self, data: bytes) -> None:
        """Replace `play.json`."""
        if self.writable:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self._lock():
                write_atomically(self.path, data)

    def new_key(self) -> str:
        """Return a name that sorts after all that are in use, and that no other window takes."""
        latest = int(keys[0].partition("-")[0]) if (keys := self.keys()) else 0
        self._last = max(time.time_ns(), latest + 1, self._last + 1)
        return f"{self._last:020}-{os.getpid()}"

    def keys(self) -> list[str]:
        """Return the documents' names, the latest first."""
        return sorted((path.stem for path in self.recent_folder.glob("[0-9]" * 20 + "-*.json")), reverse=True)

    def recent(self) -> list[Remembered]:
        """Return the documents that this version can open, the latest first."""
        found = []
        for key in self.keys():
            with suppress(OSError, *DAMAGE):
                data, changed = _load(self._file(key)), datetime.fromtimestamp(self._file(key).stat().st_mtime)
                if data["version"] <= VERSION:
                    found.append(Remembered(key, str(data["title"]), bool(data["unsaved"]), changed))
        return found

    def read_document(self, key: str) -> Document:
        """Return a document, or raise `GomokuError`."""
        path = self._file(key)
        try:
            self._seen[key] = _stamp(path)
            if not (data := _load(path))["version"] > VERSION:
                document = decode_document(data)
                document.key = key
                return document
        except OSError as error:
            raise GomokuError(f"{path} cannot be read ({error.strerror})") from None
        except DAMAGE:
            raise GomokuError(self._set_aside(path)) from None
        raise GomokuError(f"{path} is from a newer Gomoku Zero")

    def write_document(self, key: str, data: bytes) -> None:
        """Replace a document."""
        if self.writable:
            self.recent_folder.mkdir(parents=True, exist_ok=True)
            with self._lock():
                write_atomically(self._file(key), data)
                self._seen[key] = _stamp(self._file(key))

    def retire(self, key: str) -> None:
        """Delete a document that was on show, unless another window has written to it since this one saw it."""
        if self.writable and key in self._seen:
            with self._lock(), suppress(FileNotFoundError):
                if self._seen.pop(key) == _stamp(self._file(key)):
                    self.discard(key)

    def discard(self, key: str) -> None:
        """Delete a document."""
        if self.writable:
            self._file(key).unlink(missing_ok=True)

    def prune(self) -> None:
        """Delete the older documents that have nothing unsaved."""
        for entry in [entry for entry in self.recent() if not entry.unsaved][_RECENT:]:
            self.discard(entry.key)

    def keep_game(self, record: GameRecord) -> None:
        """Add a finished game to the person's own."""
        self.games_folder.mkdir(parents=True, exist_ok=True)
        names = ("".join(filter(str.isalnum, name))[:24] for name in (record.black, record.white))
        stem = f"{datetime.now():%Y-%m-%d %H.%M.%S} {' - '.join(names)} {RESULTS[record.result]} {record.rule}"
        paths = (self.games_folder / f"{stem}{f' {copy}' if copy > 1 else ''}.sgf" for copy in count(1))
        write_games(next(path for path in paths if not path.exists()), [record])

    def kept_games(self) -> list[Path]:
        """Return the files of the person's games, the latest first."""
        return sorted(self.games_folder.glob("*.sgf"), reverse=True)

    def _lock(self) -> BaseFileLock:
        return FileLock(self.path.with_suffix(".lock"), timeout=5)

    def _file(self, key: str) -> Path:
        return self.recent_folder / f"{key}.json"

    def _set_aside(self, path: Path) -> str:
        kept = path.with_suffix(".damaged")
        try:
            path.replace(kept)
        except OSError:
            kept, self.writable = path, False
        return f"the remembered game is damaged; it is kept as {kept}"


def _stamp(path: Path) -> object:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns, status.st_size


def _load(path: Path) -> Any:
    with path.open("rb") as file:
        return json.loads(file.read(min(_MAX_BYTES, os.fstat(file.fileno()).st_size)))
