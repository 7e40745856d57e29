"""The folder that a match saves itself in, and resumes from."""

import json
import operator
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from alphazero.arena.games import PlayedGame
from alphazero.arena.standings import MatchResult
from alphazero.arena.tables import format_csv, format_json, format_text
from gomoku import Board, Point
from gomoku.errors import GomokuError
from gomoku.files import write_atomically
from gomoku.records import GameRecord, format_games, format_moves, parse_moves
from gomoku.rules import COLOURS

VERSION = 1
_TABLES = {"results.txt": format_text, "results.csv": format_csv, "results.json": format_json}
_DAMAGE = (ValueError, KeyError, TypeError, AttributeError, RecursionError)


class MatchFolder:
    """`match.json` says what is played and `games.jsonl` what was; the other files are made from those two."""

    def __init__(self, path: Path, board: Board, settings: Mapping[str, Any]) -> None:
        self._path = path
        self._board = board
        self._settings = dict(settings)
        self._lock = FileLock(path / "match.lock")

    def __enter__(self) -> Self:
        if self._path.exists() and not self._path.is_dir():
            raise GomokuError(f"{self._path} is a file; a match is saved in a folder")
        if not (self._path / "match.json").exists():
            for name in ("games.jsonl", "games.sgf", *_TABLES):
                if (self._path / name).exists():
                    raise GomokuError(f"{self._path} holds a {name} but no match.json; choose another folder")
        self._path.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise GomokuError(f"another match is being played in {self._path}") from None
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def read_openings(self) -> list[list[Point]]:
        """Return the openings of the match that is here, if one is; refuse one with other settings."""
        path = self._path / "match.json"
        if not path.exists():
            return []
        try:
            saved = json.loads(path.read_bytes())
            newer = saved["version"] > VERSION
            difference = None if newer else _difference(saved, self._settings)
            openings = [] if newer or difference else [parse_moves(s, self._board.size) for s in saved["openings"]]
        except _DAMAGE:
            raise GomokuError(f"{path} is damaged") from None
        if newer:
            raise GomokuError(f"{path} has version {saved['version']}, and needs a newer gomoku-zero")
        if difference:
            raise GomokuError(f"{self._path} holds another match: {difference}; choose another folder")
        return openings

    def write_openings(self, openings: Sequence[Sequence[Point]]) -> None:
        """Save the settings with the openings."""
        texts = [format_moves(list(opening), self._board.size) for opening in openings]
        match = {"version": VERSION, **self._settings, "openings": texts}
        write_atomically(self._path / "match.json", json.dumps(match, indent=1).encode() + b"\n")

    def read_games(self) -> list[PlayedGame]:
        """Return the saved games. A last line that a crash cut short is removed, and its game played again."""
        path = self._path / "games.jsonl"
        data = path.read_bytes() if path.exists() else b""
        lines = data.splitlines()
        games = []
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    games.append(self._decode(json.loads(line)))
            except _DAMAGE:
                if number < len(lines) or data.endswith(b"\n"):
                    raise GomokuError(f"{path}, line {number}: damaged; delete it to replay that game") from None
                os.truncate(path, len(data) - len(line))
                return games
        if data and not data.endswith(b"\n"):
            _append(path, "\n")
        return games

    def add_game(self, game: PlayedGame) -> None:
        """Save a game that has just ended."""
        record = game.record
        line = {
            "round": game.round,
            "black": record.black,
            "white": record.white,
            "moves": format_moves(record.moves, record.size),
            "opening_plies": game.opening_plies,
            "result": record.result,
            "forfeit": record.reason if game.forfeit else None,
            "seconds": game.seconds,
        }
        _append(self._path / "games.jsonl", json.dumps(line) + "\n")
        _append(self._path / "games.sgf", format_games([record], "sgf"))

    def write_result(self, result: MatchResult) -> None:
        """Write the tables, and the games in the order of the schedule."""
        texts = {name: format_table(result) for name, format_table in _TABLES.items()}
        if result.games:
            texts["games.sgf"] = format_games([game.record for game in result.games], "sgf")
        for name, text in texts.items():
            write_atomically(self._path / name, text.encode(errors="replace"))

    def _decode(self, line: dict[str, Any]) -> PlayedGame:
        board = self._board
        seconds = {colour: float(line["seconds"][colour]) for colour in COLOURS}
        if line["result"] not in (*COLOURS, "draw") or not all(0 <= each < 1e12 for each in seconds.values()):
            raise ValueError(line)
        record = GameRecord(
            board.size,
            board.rule,
            parse_moves(line["moves"], board.size),
            board.connect,
            black=str(line["black"]),
            white=str(line["white"]),
            result=line["result"],
            reason=str(line["forfeit"] or ""),
        )
        return PlayedGame(
            record=record,
            round=operator.index(line["round"]),
            opening_plies=max(0, operator.index(line["opening_plies"])),
            forfeit=bool(line["forfeit"]),
            seconds=seconds,
        )


def _difference(saved: Mapping[str, Any], settings: Mapping[str, Any]) -> str | None:
    """Name the first setting that is not as it was saved."""
    for key, value in settings.items():
        if key != "players" and saved[key] != value:
            return f"its {key.replace('_', ' ')} is {saved[key]}, not {value}"
    names = [player["name"] for player in saved["players"]]
    if names != [player["name"] for player in settings["players"]]:
        return f"its players are {', '.join(names)}"
    for old, new in zip(saved["players"], settings["players"], strict=True):
        for key in old | new:
            if old.get(key) != new.get(key):
                return f"the {key} of {old['name']} is {old.get(key, 'unset')}, not {new.get(key, 'unset')}"
    return None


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
