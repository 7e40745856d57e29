"""What is remembered between runs: the game, the one before, the last choice and the view."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import typer
from filelock import FileLock

from alphazero.gui.choice import Choice
from alphazero.gui.game import BranchedGame
from alphazero.players.spec import parse_player
from gomoku.errors import GomokuError
from gomoku.files import write_atomically
from gomoku.game import Game
from gomoku.position import Position
from gomoku.rules import COLOURS, Point, check_game

VERSION = 1
_MAX_BYTES = 4_000_000


@dataclass(slots=True)
class Memory:
    """The contents of the file."""

    choice: Choice = field(default_factory=Choice)
    game: BranchedGame | None = None
    previous: BranchedGame | None = None
    numbers: bool = False
    """Whether the stones show their move numbers."""

    folder: str = ""
    """Where a game was last opened or saved."""

    def encode(self) -> bytes:
        """Return the file's bytes."""
        games = {"game": _encode_game(self.game), "previous": _encode_game(self.previous)}
        view = {"numbers": self.numbers, "folder": self.folder}
        return json.dumps({"version": VERSION, "choice": asdict(self.choice), **games, **view}).encode()


class Store:
    """One JSON file, in the user's settings folder unless `path` is given."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or Path(typer.get_app_dir("gomoku-zero")) / "play.json"
        self._writable = True

    def read(self) -> Memory:
        """Return what was remembered. A file that cannot be used raises `GomokuError`, and is never written over."""
        try:
            with self.path.open("rb") as file:
                data = json.loads(file.read(_MAX_BYTES))
            if not data["version"] > VERSION:
                return _decode(data)
            problem = "is from a newer Gomoku Zero"
        except FileNotFoundError:
            return Memory()
        except OSError as error:
            problem = f"cannot be read ({error.strerror})"
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            raise GomokuError(self.set_aside()) from None
        self._writable = False
        raise GomokuError(f"{self.path} {problem}, so this game will not be remembered")

    def set_aside(self) -> str:
        """Rename a damaged file, and return what to tell the user."""
        kept = self.path.with_suffix(".damaged")
        try:
            self.path.replace(kept)
        except OSError:
            kept, self._writable = self.path, False
        return f"the remembered game is damaged; it is kept as {kept}"

    def write(self, data: bytes) -> None:
        """Replace the file. Of two windows, the one that changed last is remembered."""
        if self._writable:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.path.with_suffix(".lock"), timeout=5):
                write_atomically(self.path, data)


def _encode_game(game: BranchedGame | None) -> dict[str, Any] | None:
    if game is None:
        return None
    lines = [{"moves": line.moves, "result": line.result, "reason": line.reason} for line in game.lines]
    people = {"players": game.players, "names": game.names}
    return {"start": asdict(game.start), **people, "lines": lines, "index": game.index, "cursor": game.cursor}


def _decode(data: dict[str, Any]) -> Memory:
    choice = Choice(**data["choice"])
    _check_game(choice)
    parse_player(choice.black)
    parse_player(choice.white)
    game, previous = (data[key] and _decode_game(data[key]) for key in ("game", "previous"))
    return Memory(choice, game or None, previous or None, bool(data["numbers"]), str(data["folder"]))


def _decode_game(data: dict[str, Any]) -> BranchedGame:
    """Check all that drawing relies on. The moves' legality is checked later, when the rules have loaded."""
    fields = data["start"]
    setup = tuple((_point(point, fields["size"]), _one_of(COLOURS, colour)) for point, colour in fields["setup"])
    start = Position(**fields | {"setup": setup, "first": _one_of(COLOURS, fields["first"]), "moves": ()})
    _check_game(start)
    lines = [
        Game(
            replace(start, moves=tuple(_point(move, start.size) for move in line["moves"][: start.size**2])),
            _one_of((*COLOURS, "draw", None), line["result"]),
            str(line["reason"]),
        )
        for line in data["lines"]
    ]
    players = {colour: str(parse_player(data["players"][colour])) for colour in COLOURS}
    names = {colour: str(data["names"][colour]) for colour in COLOURS if colour in data["names"]}
    index = _one_of(range(len(lines)), data["index"])
    return BranchedGame(
        start, players, names, lines, index, _one_of(range(len(lines[index].moves) + 1), data["cursor"])
    )


def _check_game(game: Choice | Position) -> None:
    if not isinstance(game.size, int) or not isinstance(game.connect, int):
        raise TypeError("not a whole number")
    check_game(game.size, game.rule, game.connect)


def _point(pair: Any, size: int) -> Point:
    x, y = pair
    return _one_of(range(size), x), _one_of(range(size), y)


def _one_of(allowed: Any, value: Any) -> Any:
    return allowed[allowed.index(value)]
