"""The settings folder: `play.json`, the document on show and those before it, and the person's finished games.

Each change is on disk a moment after it is made, so a crash loses none.
"""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
import typer
from filelock import BaseFileLock, FileLock

from alphazero.analysis.puzzles import Progress
from alphazero.gui.background import BackgroundJob, JobThread
from alphazero.gui.choice import Choice, read_clocks
from alphazero.gui.document import RESULTS, VERSION, Document, DocumentEncoder, decode_document
from alphazero.gui.pending import PendingJobs
from alphazero.migrations.window import upgrade_document, upgrade_memory
from alphazero.players.levels import TEN_LEVELS
from alphazero.players.spec import parse_player
from gomoku.errors import GomokuError, require
from gomoku.files import write_atomically
from gomoku.procedures import MOST_DECLARED
from gomoku.records import GameRecord, write_games
from gomoku.rules import check_game

_MAX_BYTES = 256 << 20
_RECENT = 10
"""How many documents are kept that have nothing unsaved. The others stay until the user discards them."""

_DAMAGE = (msgspec.ValidationError, ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError)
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

    coach: bool = True
    """Whether, at the low levels, a move that loses at once is stopped."""

    sound: bool = True
    puzzles: Progress = field(default_factory=Progress)
    analyser: str = "net"
    lines: Annotated[int, msgspec.Meta(ge=1, le=MOST_DECLARED)] = 5
    """How many moves live analysis searches."""


class Earlier(NamedTuple):
    """A game to come back to: a remembered document, or else one of the person's finished games."""

    title: str
    time: datetime
    key: str = ""
    """The remembered document's name."""

    file: Path | None = None
    unsaved: bool = False


class Store:
    """The settings folder is the user's, unless the `path` of `play.json` is given. Call `open` before all else.

    A document gets a new key each time that it is taken up, so two windows never write over each other's work.
    """

    document: Document
    """The games that are on show."""

    disk: JobThread
    """Only writes, so that saving never waits for a compile or a long file."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or Path(typer.get_app_dir("gomoku-zero")) / "play.json"
        self.recent_folder, self.games_folder = self.path.with_name("recent"), self.path.with_name("games")
        self.memory = Memory()
        self.writable = True
        self._failed = False
        self._encoder = DocumentEncoder(self.recent_folder)
        self._previous: Document | None = None
        self._own_key, self._last_time = "", 0
        self._written: object = None
        self._seen: dict[str, object] = {}

    @property
    def safe(self) -> bool:
        """Whether what is put aside can be had back in a later run."""
        return self.writable and not self._failed

    def open(self, pending: PendingJobs, complain: Callable[[str], None]) -> None:
        """Read the memory and the latest document. What cannot be read is complained of, and never written over."""
        self.disk, self._pending = JobThread("disk"), pending
        documents: list[Document] = []
        try:
            documents = self._read_memory() or self._read_latest()
        except GomokuError as error:
            complain(str(error))
        self.document = documents[0] if documents else Document.holding(self.memory.choice.game())
        for document in documents[1:]:
            self.take_up(document)
        if documents and not self.document.key:  # These came out of `play.json`, which is about to be replaced.
            self.remember(now=True)

    def take_up(self, document: Document, *, discard: bool = False) -> None:
        """Show a document. The one on show is put aside, or with `discard` forgotten."""
        old = self.document
        if discard or old.empty:
            if (key := old.key) != document.key:
                self.disk.submit(lambda job: self.retire(key))
        else:
            self.remember(now=True)
            self._previous = old
        if self._previous is document:
            self._previous = None
        self.document, self._own_key, self._written = document, "", None

    def previous(self) -> Document:
        """Return the document that was on show before this one."""
        if self._previous:
            return self._previous
        keys = [entry.key for entry in self.earlier() if entry.key]
        require(bool(keys), "There is no earlier game")
        return self.fetch(keys[0])

    def earlier(self) -> list[Earlier]:
        """Return the games and files that have been left, the latest first, each once; raise `GomokuError` if none."""
        self.disk.wait(2)
        remembered, shown = _each_file_once(self.recent()), self.document.file
        listed = {entry.file for entry in remembered} | {shown and shown.path}
        finished = []
        for path in set(self.kept_games()) - listed:
            with suppress(OSError):
                title = path.stem.split(" ", 2)[-1]  # The name begins with the date and the time.
                finished.append(Earlier(title, datetime.fromtimestamp(path.stat().st_mtime), file=path))
        others = [entry for entry in remembered if entry.key != self.document.key]
        others = [entry for entry in others if entry.unsaved or not (shown and entry.file == shown.path)]
        require(bool(others or finished), "Your games will be listed here; there is no earlier one yet")
        return sorted(others + finished, key=lambda entry: entry.time, reverse=True)

    def fetch(self, key: str) -> Document:
        """Return a remembered document, or raise `GomokuError`."""
        if self._previous and self._previous.key == key:
            return self._previous
        if document := self._read_document(key):
            return document
        raise GomokuError("Another window has taken that game up; look for it in the list again")

    def discard(self, entry: Earlier) -> None:
        """Forget a remembered document for good. Its file, if it has one, stays."""
        if self._previous and self._previous.key == entry.key:
            self._previous = None
        older = [each for each in self.recent() if entry.file and each.file == entry.file and not each.unsaved]
        keys = {each.key for each in (entry, *older)} - {self.document.key}
        self.disk.submit(lambda job: self._delete(*keys))

    def remember(self, *, now: bool = False) -> None:
        """Write what has changed. Unless `now`, that waits until the last write has ended."""
        document, game = self.document, self.document.game
        place = document.index, game.line, game.cursor, game.history.revision, document.unsaved, document.file
        state = place, document.kept_as, tuple(game.seats), game.in_play, now and game.spent
        settings = msgspec.json.encode(self.memory)
        if (state, settings) == self._written or ("remember" in self._pending and not now):
            return
        self._written, old_key = (state, settings), document.key
        encode = None if document.is_puzzle else self._encoder.snapshot(document, may_write=self.writable)
        if encode:
            document.key = self._own_key = self._own_key or self.new_key()
        key = document.key

        def write(job: BackgroundJob[None]) -> None:
            try:
                if encode:
                    self.write_document(key, encode())
                if old_key and old_key != key:
                    self.retire(old_key)
                self._write(self.path, json.dumps({"version": VERSION, **json.loads(settings)}).encode())
            except OSError:
                was_failing, self._failed = self._failed, True
                if was_failing:  # Once is enough to say so.
                    return
                raise
            self._failed = False

        self._pending.release("remember")
        self._pending.add("remember", self.disk.submit(write), failure="The game could not be remembered")

    def close(self) -> None:
        """Finish writing, and delete the older documents that have nothing unsaved."""

        def prune(job: BackgroundJob[None]) -> None:
            saved = [entry for entry in self.recent() if not entry.unsaved]
            for entry in set(saved) - set(_each_file_once(saved)[:_RECENT]):
                self._delete(entry.key)
            self._delete_unused_libraries()

        self.remember(now=True)
        self.disk.submit(prune)
        self.disk.close()
        self.disk.thread.join(60)

    def new_key(self) -> str:
        """Return a name that sorts after all that are in use, and that no other window takes."""
        latest = int(keys[0].partition("-")[0]) if (keys := self.keys()) else 0
        self._last_time = max(time.time_ns(), latest + 1, self._last_time + 1)
        return f"{self._last_time:020}-{os.getpid()}"

    def keys(self) -> list[str]:
        """Return the documents' names, the latest first."""
        return sorted((path.stem for path in self.recent_folder.glob("[0-9]" * 20 + "-*.json")), reverse=True)

    def recent(self) -> list[Earlier]:
        """Return the documents that this version can open, the latest first."""
        found: list[Earlier] = []
        for key in self.keys():
            with suppress(OSError, *_DAMAGE):
                data, changed = _load(self._file(key)), datetime.fromtimestamp(self._file(key).stat().st_mtime)
                kept = self.games_folder / data["kept_as"] if data.get("kept_as") else None
                file, unsaved = Path(data["file"]["path"]) if data["file"] else kept, bool(data["unsaved"])
                if data["version"] <= VERSION:
                    found.append(Earlier(str(data["title"]), changed, key, file, unsaved))
        return found

    def write_document(self, key: str, data: bytes) -> None:
        """Replace a document."""
        if stamp := self._write(self._file(key), data):
            self._seen[key] = stamp

    def retire(self, key: str) -> None:
        """Delete a document that was on show, unless another window has written to it since this one saw it."""
        if self.writable and key in self._seen:
            with self._lock(), suppress(FileNotFoundError):
                if self._seen.pop(key) == _stamp(self._file(key)):
                    self._delete(key)

    def keep_game(self, record: GameRecord) -> Path:
        """Add a finished game to the person's own, and return its file."""
        self.games_folder.mkdir(parents=True, exist_ok=True)
        names = ("".join(filter(str.isalnum, name))[:24] for name in (record.black, record.white))
        stem = f"{datetime.now():%Y-%m-%d %H.%M.%S} {' - '.join(names)} {RESULTS[record.result]} {record.rule}"
        paths = (self.games_folder / f"{stem}{f' {copy}' if copy > 1 else ''}.sgf" for copy in count(1))
        write_games(free := next(path for path in paths if not path.exists()), [record])
        return free

    def kept_games(self) -> list[Path]:
        """Return the files of the person's games, the latest first."""
        return sorted(self.games_folder.glob("*.sgf"), reverse=True)

    def _read_memory(self) -> list[Document]:
        """Read `play.json`, and return any games that an older version kept in it, the latest last."""
        try:
            data = _load(self.path)
            if not data["version"] > VERSION:
                data, stored = upgrade_memory(data)
                memory, documents = _decode_memory(data), [decode_document(document) for document in stored]
                self.memory = memory
                return documents
            problem = "is from a newer Gomoku Zero"
        except FileNotFoundError:
            return []
        except OSError as error:
            problem = f"cannot be read ({error.strerror})"
        except _DAMAGE:
            raise GomokuError(self._set_aside(self.path)) from None
        self.writable = False
        raise GomokuError(f"{self.path} {problem}, so this game will not be remembered")

    def _read_latest(self) -> list[Document]:
        """Another window may give the latest document a new key after it was listed. Then it is listed again."""
        tried: set[str] = set()
        while key := next((key for key in self.keys() if key not in tried), None):
            if document := self._read_document(key):
                return [document]
            tried.add(key)
        return []

    def _read_document(self, key: str) -> Document | None:
        """Return a document, or None if it has gone."""
        path = self._file(key)
        try:
            self._seen[key] = _stamp(path)
            if not (data := _load(path))["version"] > VERSION:
                document = decode_document(upgrade_document(data))
                document.key = key
                return document
        except FileNotFoundError:
            return None
        except OSError as error:
            raise GomokuError(f"{path} cannot be read ({error.strerror})") from None
        except _DAMAGE:
            raise GomokuError(self._set_aside(path)) from None
        raise GomokuError(f"{path} is from a newer Gomoku Zero")

    def _write(self, path: Path, data: bytes) -> object:
        """Replace a file, and return its stamp; None if the folder is not to be written to."""
        if not self.writable:
            return None
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._lock():
            write_atomically(path, data)
            return _stamp(path)

    def _delete(self, *keys: str) -> None:
        for key in keys if self.writable else ():
            self._file(key).unlink(missing_ok=True)

    def _delete_unused_libraries(self) -> None:
        """Delete the copies of libraries that no document names. Another window may be about to name a new one."""
        copies = [path for path in self.recent_folder.glob("library-*") if self.writable]
        texts = [self._file(key).read_bytes() for key in self.keys()] if copies else []
        for path in copies:
            if time.time() - path.stat().st_mtime > 60 and not any(path.name.encode() in text for text in texts):
                path.unlink(missing_ok=True)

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


def _each_file_once(entries: list[Earlier]) -> list[Earlier]:
    """Leave out the older times that a file was open, unless they have changes of their own."""
    latest = {entry.file: entry for entry in reversed(entries)}
    return [entry for entry in entries if entry.unsaved or not entry.file or latest[entry.file] is entry]


def _decode_memory(data: dict[str, Any]) -> Memory:
    """Check all that drawing relies on."""
    memory = msgspec.convert(data, Memory)
    choice = memory.choice
    check_game(choice.size, choice.rule, choice.connect)
    read_clocks(choice.clock.split())
    parse_player(choice.black)
    parse_player(choice.white)
    parse_player(memory.analyser)
    for position in (puzzle.position for puzzle in memory.puzzles.missed):
        check_game(position.size, position.rule, position.connect)
        played = replace(position, setup=(), moves=())
        for point in (*dict(position.setup), *position.moves):
            played = played.after(point)
    return memory


def _stamp(path: Path) -> object:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns, status.st_size


def _load(path: Path) -> Any:
    with path.open("rb") as file:
        return json.loads(file.read(min(_MAX_BYTES, os.fstat(file.fileno()).st_size)))
