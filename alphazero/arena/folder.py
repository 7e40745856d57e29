"""The folder that a match saves itself in, resumes from and grows in."""

import json
import os
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from alphazero.arena.curve import write_curve
from alphazero.arena.games import PlayedGame
from alphazero.arena.journal import DAMAGE, annotated, encode, read_journal
from alphazero.arena.standings import MatchResult
from alphazero.arena.tables import format_csv, format_json, format_text
from alphazero.arena.terms import Terms
from gomoku import Point
from gomoku.errors import GomokuError
from gomoku.files import set_aside, write_atomically
from gomoku.position import Position
from gomoku.records import GameRecord, format_games, format_moves, parse_moves
from gomoku.rules import check_game

VERSION = 2
_TABLES = {
    "results.txt": (format_text, rb"(Unfinished: )?[\d,]+ games? of \w+ on \d+x\d+, "),
    "results.csv": (format_csv, rb"name,games,wins,draws,losses,forfeits,score,"),
    "results.json": (format_json, rb'\{"version": \d+, "games": \d+, "size": '),
}
"""For each file, its writer and how it begins."""

_GAME_START = re.compile(rb"^(?=\(;FF)", re.MULTILINE)
_VERSION_1_DEFAULTS: dict[str, dict[str, float]] = {
    "engine": {"memory": 32},
    "net": {"c_puct": 0.65, "fpu_reduction": 0.25, "policy_temperature": 1.4},
}

Identity = dict[str, Any]


@dataclass(frozen=True, slots=True)
class MatchHeader:
    """What `match.json` holds."""

    settings: dict[str, Any]
    """All that the folder's games have in common."""

    players: dict[str, Identity]
    """Everyone who has played here, by name."""

    openings: list[list[Point]]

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
            saved = _from_version_1(saved) if version == 1 else saved
            check_game(saved["size"], saved["rule"], saved["connect"])
            players = {str(player["name"]): dict(player) for player in saved.pop("players")}
            openings = [parse_moves(text, saved["size"]) for text in saved.pop("openings")]
            return MatchHeader(saved, players, openings)
    except DAMAGE:
        raise GomokuError(f"{path} is damaged, or is another program's") from None
    raise GomokuError(f"{path} has version {version}, and needs a newer gomoku-zero")


def read_saved_games(folder: Path, header: MatchHeader) -> tuple[list[PlayedGame], int]:
    """Return what `read_journal` does. A match may be under way in the folder."""
    path = folder / "games.jsonl"
    return read_journal(path, header.empty, header.settings.get("opening_rule")) if path.exists() else ([], 0)


class MatchFolder:
    """`match.json` says what is played and `games.jsonl` what was; the other files are made from those two."""

    header: MatchHeader
    """From `begin` on. It includes the players and openings that were saved."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._saved: MatchHeader | None = None
        self.games: list[PlayedGame] = []
        """All that the folder holds, whether or not this call asks for them."""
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

    def saved_player(self, name: str) -> Identity:
        """Return what the folder knew of a player when it was entered."""
        return self._saved.players.get(name, {}) if self._saved else {}

    def begin(self, wanted: MatchHeader) -> None:
        """Resume the saved match, if there is one; raise `GomokuError` if it is not the one that is wanted."""
        self.header = wanted
        if self._saved:
            self._resume(self._saved)

    def write_header(self, openings: Sequence[Sequence[Point]]) -> None:
        """Save the settings and the players, with the openings."""
        header = self.header
        texts = [format_moves(list(opening), header.empty.size) for opening in openings]
        match = {"version": VERSION, **header.settings, "players": list(header.players.values()), "openings": texts}
        write_atomically(self.path / "match.json", json.dumps(match, indent=1).encode() + b"\n")

    def add_game(self, game: PlayedGame) -> None:
        """Save a game that has just ended."""
        _append(self.path / "games.jsonl", encode(game))
        self.games.append(game)
        _append(self.path / "games.sgf", format_games([annotated(game)], "sgf"))

    def write_result(self, result: MatchResult) -> None:
        """Write the tables, and every game: the result's in its order, and then any others."""
        for name, (format_table, start) in _TABLES.items():
            path = self.path / name
            if not (path.is_file() and re.match(start, path.read_bytes())):
                set_aside(path)
            write_atomically(path, format_table(result).encode(errors="replace"))
        self._write_games({game.fixture: game for game in (*result.games, *self.games)}.values())
        write_curve(self.path / "curve.png", result)

    def _write_games(self, games: Collection[PlayedGame]) -> None:
        """Write `games.sgf` afresh. One that holds anything but these games, such as a user's comments, is kept."""
        path, texts = self.path / "games.sgf", [_sgf(annotated(game)) for game in games]
        *whole, last = _GAME_START.split(path.read_bytes()) if path.is_file() else [b""]
        strange = {*whole, b"" if any(text.startswith(last) for text in texts) else last} - {b"", *texts}
        if strange and strange - {_sgf(replace(game.record)) for game in games}:  # Version 1 wrote no notes.
            set_aside(path)
        if texts:
            write_atomically(path, b"".join(texts))

    def _check_ours(self) -> None:
        """Refuse another program's files before anything is written, even the lock."""
        if self.path.exists() and not self.path.is_dir():
            raise GomokuError(f"{self.path} is a file; a match is saved in a folder")
        lock = self.path / "match.lock"
        if lock.exists() and lock.stat().st_size:  # Taking it would empty it.
            raise GomokuError(f"{lock} is another program's; move it, or choose another folder")
        if (self.path / "match.json").exists():
            read_header(self.path)
            return
        for name in ("games.jsonl", "games.sgf", *_TABLES):
            if os.path.lexists(self.path / name):
                raise GomokuError(f"{self.path} holds a {name} but no match.json; choose another folder")

    def _resume(self, saved: MatchHeader) -> None:
        if difference := _difference(saved, self.header):
            raise GomokuError(f"{self.path} holds another match: {difference}; choose another folder")
        players = saved.players | {name: saved.players.get(name, {}) | new for name, new in self.header.players.items()}
        self.header = replace(saved, players=players)
        self.games, cut_short = read_saved_games(self.path, saved)
        journal = self.path / "games.jsonl"
        if cut_short:  # Its game is played again.
            os.truncate(journal, journal.stat().st_size - cut_short)
        elif self.games and not journal.read_bytes().endswith(b"\n"):
            _append(journal, "\n")
        self._write_games(self.games)  # A crash may have cut the last one short.


def _from_version_1(saved: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had no terms, did not know its engines' programs, and had other defaults."""
    for player in saved["players"]:
        if player["kind"] in _VERSION_1_DEFAULTS:
            player["defaults"] = _VERSION_1_DEFAULTS[player["kind"]]
    return saved | {field.name: None for field in fields(Terms)}


def _difference(saved: MatchHeader, wanted: MatchHeader) -> str | None:
    """Name the first thing that is not as it was saved. Players may come and go, but not change."""
    for key, value in json.loads(json.dumps(wanted.settings)).items():
        if saved.settings.get(key) != value:
            return f"its {key.replace('_', ' ')} is {_shown(saved.settings, key)}, not {_shown({key: value}, key)}"
    if saved.players.keys().isdisjoint(wanted.players):
        return f"its players are {', '.join(saved.players)}"
    for name, new in wanted.players.items():
        old = saved.players.get(name, new)
        for key in old | new:
            unknown_then = key == "defaults" or (key in ("program", "model") and key not in old)
            if old.get(key) != new.get(key) and not unknown_then:
                return f"the {key} of {name} is {_shown(old, key)}, not {_shown(new, key)}"
    return None


def _shown(settings: Mapping[str, Any], key: str) -> object:
    return "unset" if settings.get(key) is None else settings[key]


def _sgf(record: GameRecord) -> bytes:
    return format_games([record], "sgf").encode(errors="replace")


def _append(path: Path, text: str) -> None:
    size = path.stat().st_size if path.exists() else 0
    try:
        with path.open("ab") as file:
            file.write(text.encode(errors="replace"))
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        with suppress(OSError):
            os.truncate(path, size)
        raise OSError(error.errno, error.strerror, str(path)) from None
