"""The folder in which a match is saved, so that it can resume, or grow by more games and players."""

import json
import os
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from alphazero.arena.games import PlayedGame
from alphazero.arena.identity import Identity, differences
from alphazero.arena.journal import DAMAGE, annotated, encode, read_journal
from alphazero.arena.roster import Entrant, with_model
from alphazero.arena.standings import MatchResult
from alphazero.arena.tables import format_csv, format_json, format_text
from alphazero.migrations.matches import is_unedited_table, saved_name, upgrade_header, version_1_sgf
from alphazero.nn.model import model_path
from gomoku import Point
from gomoku.errors import GomokuError
from gomoku.files import set_aside, write_atomically
from gomoku.position import Position
from gomoku.records import format_games, format_moves, parse_moves
from gomoku.rules import check_game

VERSION = 3
_TABLES = {"results.txt": format_text, "results.csv": format_csv, "results.json": format_json}

_GAME_START = re.compile(rb"^(?=\(;FF)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class MatchHeader:
    """What `match.json` holds."""

    settings: dict[str, Any]
    """All that the folder's games have in common."""

    players: dict[str, Identity]
    """Everyone who has played here, by name."""

    openings: list[list[Point]] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    """The digests of the `results.*` files as they were written, by which to see that a user has edited one."""

    @property
    def empty(self) -> Position:
        """The board before any opening."""
        return Position(size=self.settings["size"], rule=self.settings["rule"], connect=self.settings["connect"])


def read_header(folder: Path) -> MatchHeader:
    """Read a `match.json` of any version."""
    path = folder / "match.json"
    try:
        saved = json.loads(path.read_bytes())
        if (version := saved.pop("version")) <= VERSION:
            saved = upgrade_header(saved, version)
            check_game(saved["size"], saved["rule"], saved["connect"])
            players = {str(player["name"]): dict(player) for player in saved.pop("players")}
            if not all(isinstance(player.get("defaults", {}), dict) for player in players.values()):
                raise TypeError
            openings = [parse_moves(text, saved["size"]) for text in saved.pop("openings")]
            if (tables := saved.pop("tables")) is None:
                tables = [_digest(data) for name, data in _read_tables(folder).items() if is_unedited_table(name, data)]
            return MatchHeader(saved, players, openings, list(tables))
    except DAMAGE:
        raise GomokuError(f"{path} is damaged, or is another program's") from None
    raise GomokuError(f"{path} has version {version}, and needs a newer gomoku-zero")


def read_saved_games(folder: Path, header: MatchHeader) -> tuple[list[PlayedGame], int]:
    """Return the games, and the length of an incomplete last line. A match may be under way in the folder."""
    path = folder / "games.jsonl"
    return read_journal(path, header.empty, header.settings.get("opening_rule")) if path.exists() else ([], 0)


def with_saved_names(roster: dict[str, Entrant], folder: Path) -> dict[str, Entrant]:
    """Return the players under the names that they have in a folder, if it holds a match."""
    saved = read_header(folder).players if (folder / "match.json").is_file() else {}
    named = {saved_name(name, saved.keys() - roster.keys()): entrant for name, entrant in roster.items()}
    return {name: replace(entrant, spec=entrant.spec.named(name)) for name, entrant in named.items()}


class MatchFolder:
    """A match's folder, locked inside a `with` block.

    `match.json` holds the settings and `games.jsonl` the games. The tables and `games.sgf` are made from those two.
    """

    header: MatchHeader
    """Set by `begin`. It includes the players and openings that were saved."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._saved: MatchHeader | None = None
        self.games: list[PlayedGame] = []
        """All games in the folder, whether or not the present match asks for them."""
        self._lock = FileLock(path / "match.lock")

    def __enter__(self) -> Self:
        self._check_ours()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise GomokuError(f"another match is being played in {self.path}") from None
        try:
            if (self.path / "match.json").exists():
                self._saved = read_header(self.path)
        except BaseException:
            self._lock.release()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def with_saved_network(self, entrant: Entrant, rule: str) -> Entrant:
        """Give a player of the shipped network the folder's copy, if the program has shipped another one since."""
        saved = self._saved.players.get(entrant.spec.name, {}) if self._saved else {}
        if entrant.shipped and saved.get("model") != entrant.model_digest:
            copy = self._network_path(str(saved.get("model")))
            return with_model(entrant.spec, copy, rule) if copy.is_file() else entrant
        return entrant

    def copy_shipped_network(self, entrants: Collection[Entrant]) -> None:
        """Keep a copy of the shipped network if a player uses it, so that the match can grow after an upgrade."""
        if digest := next((entrant.model_digest for entrant in entrants if entrant.shipped), None):
            write_atomically(self._network_path(digest), model_path(None, self.header.empty.rule).read_bytes())

    def begin(self, wanted: MatchHeader) -> None:
        """Resume the saved match, if there is one; raise `GomokuError` if it is not the one that is wanted."""
        self.header = wanted
        if self._saved:
            self._resume(self._saved)

    def write_header(self, **changes: Any) -> None:
        """Save the header, with `changes` to its fields."""
        header = self.header = replace(self.header, **changes)
        match = {
            "version": VERSION,
            **header.settings,
            "players": list(header.players.values()),
            "openings": [format_moves(opening, header.empty.size) for opening in header.openings],
            "tables": header.tables,
        }
        write_atomically(self.path / "match.json", json.dumps(match, indent=1).encode() + b"\n")

    def add_game(self, game: PlayedGame) -> None:
        """Save a game that has just ended."""
        _append(self.path / "games.jsonl", encode(game).encode())
        self.games.append(game)
        _append(self.path / "games.sgf", _sgf(game))

    def write_result(self, result: MatchResult) -> None:
        """Write the tables, and every game: the result's in its order, and then any others."""
        tables = {name: format_table(result).encode(errors="replace") for name, format_table in _TABLES.items()}
        digests = [_digest(data) for data in tables.values()]
        found = {name: _digest(data) for name, data in _read_tables(self.path).items()}
        ours = {name: digest for name, digest in found.items() if digest in self.header.tables}
        # The old digests stay until the new tables are written, so that a crash leaves no table that looks edited.
        self.write_header(tables=[*ours.values(), *digests])
        for name, data in tables.items():
            if name not in ours:
                set_aside(self.path / name)
            write_atomically(self.path / name, data)
        self.write_header(tables=digests)
        self._write_games({game.fixture: game for game in (*result.games, *self.games)}.values())

    def _network_path(self, digest: str) -> Path:
        return self.path / f"net-{digest.removeprefix('sha256:')}.safetensors"

    def _write_games(self, games: Collection[PlayedGame]) -> None:
        """Write `games.sgf` afresh. One that holds anything but these games, such as a user's comments, is kept."""
        path, texts = self.path / "games.sgf", [_sgf(game) for game in games]
        *whole, last = _GAME_START.split(path.read_bytes()) if path.is_file() else [b""]
        cut_short = any(text.startswith(last) for text in texts)
        foreign = {*whole, b"" if cut_short else last} - {b"", *texts}
        if foreign and foreign - version_1_sgf(game.record for game in games):
            set_aside(path)
        if texts:
            write_atomically(path, b"".join(texts))

    def _check_ours(self) -> None:
        """Refuse another program's files before anything is written, even the lock."""
        if self.path.exists() and not self.path.is_dir():
            raise GomokuError(f"{self.path} is a file; a match is saved in a folder")
        lock = self.path / "match.lock"
        if lock.exists() and lock.stat().st_size:  # Taking the lock would empty the file.
            raise GomokuError(f"{lock} is another program's; move it, or choose another folder")
        if (self.path / "match.json").exists():
            read_header(self.path)
            return
        for name in ("games.jsonl", "games.sgf", *_TABLES):
            if os.path.lexists(self.path / name):
                raise GomokuError(f"{self.path} holds a {name} but no match.json; choose another folder")

    def _resume(self, saved: MatchHeader) -> None:
        if refusal := _refusal(saved, self.header):
            raise GomokuError(f"{self.path} holds another match: {refusal}")
        self.header = replace(saved, players=saved.players | self.header.players)
        self.games, cut_short = read_saved_games(self.path, saved)
        journal = self.path / "games.jsonl"
        if cut_short:  # The game of the incomplete line is played again.
            os.truncate(journal, journal.stat().st_size - cut_short)
        elif self.games and not journal.read_bytes().endswith(b"\n"):
            _append(journal, b"\n")
        self._write_games(self.games)  # A crash may have cut the last one short.


def _refusal(saved: MatchHeader, wanted: MatchHeader) -> str | None:
    """Name the first thing that is not as it was saved, and the way on. Players may come and go, but not change."""
    for key, value in json.loads(json.dumps(wanted.settings)).items():
        if (before := saved.settings.get(key)) != value:
            return f"its {key.replace('_', ' ')} is {_shown(before)}, not {_shown(value)}; choose another folder"
    if saved.players.keys().isdisjoint(wanted.players):
        return f"its players are {', '.join(saved.players)}; choose another folder"
    for name, new in wanted.players.items():
        if changes := differences(saved.players.get(name, new), new):
            key, (before, after) = next(iter(changes.items()))
            advice = _advice(changes, saved.players[name], new)
            if key == "code":
                return f"the code of the network of {name} has changed, and gives other answers; {advice}"
            return f"the {key} of {name} is {_shown(before)}, not {_shown(after)}; {advice}"
    return None


def _advice(changes: dict[str, tuple[Any, Any]], old: Identity, new: Identity) -> str:
    """Say how to go on with a player that has changed."""
    elsewhere = "play on in another folder, with a new name= for it, and give both folders to `gomoku-zero rate`"
    if new["kind"] != "level" and changes.keys() <= old.get("defaults", {}).keys():
        options = ",".join(f"{key}={before}" for key, (before, _) in changes.items())
        return f"add {options} to the player and keep its name with name=, or {elsewhere}"
    if "model" in changes and "model" in old and "model" in new:
        return f"give the player its old network with model= and keep its name with name=, or {elsewhere}"
    return elsewhere


def _shown(value: object) -> object:
    return "unset" if value is None else value


def _read_tables(folder: Path) -> dict[str, bytes]:
    return {name: (folder / name).read_bytes() for name in _TABLES if (folder / name).is_file()}


def _digest(data: bytes) -> str:
    return "sha256:" + sha256(data).hexdigest()[:16]


def _sgf(game: PlayedGame) -> bytes:
    return format_games([annotated(game)], "sgf").encode(errors="replace")


def _append(path: Path, data: bytes) -> None:
    size = path.stat().st_size if path.exists() else 0
    try:
        with path.open("ab") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        with suppress(OSError):
            os.truncate(path, size)
        raise OSError(error.errno, error.strerror, str(path)) from None
