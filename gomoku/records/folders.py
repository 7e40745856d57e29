"""The one way in which every command reads files and folders of games."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from gomoku.errors import GomokuError, describe_error, escaped
from gomoku.records.draft import Draft, Source, one_line, warn
from gomoku.records.reading import checked_games
from gomoku.records.record import GameRecord
from gomoku.records.text_formats import Piece, skim
from gomoku.rules import Outcome, Rule

_Found = TypeVar("_Found")

_GOMOCUP_NAME = re.compile(r"(\d+)_\d+_\d+_([012])\.psq$", re.IGNORECASE)
_GOMOCUP_RESULTS: dict[str, Outcome] = {"0": "draw", "1": "black", "2": "white"}


@dataclass(slots=True)
class FoundGame:
    """A game, with where it was found and what tells it apart from others that look the same."""

    game: GameRecord
    path: Path
    number: int
    """Its place among the games that were read from its file, from 1."""

    result: Outcome | None
    """The referee's result: the winner that the file names, else the game's, else the one in a Gomocup file's name."""

    event: str = ""
    round: str = ""
    date: str = ""
    swaps: str = ""
    """An `R` for each time that the players exchanged colours, in the formats that say."""

    black_id: str = ""
    """The player's number in a federation's database, where two players may have one name."""

    white_id: str = ""


def scan_games(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    rule: Rule | None = None,
    size: int | None = None,
    *,
    connect: int | None = None,
    top_down: bool = False,
    encoding: str | None = None,
    on_left_out: Callable[[str], object] | None = None,
    on_damage: Callable[[str], object] | None = None,
    enter: Callable[[Path], bool] | None = None,
) -> Iterator[FoundGame]:
    """Yield the games of files, and of folders with their subfolders, one at a time and in the order of their names.

    The reading options are those of `read_games`. `on_left_out` is told of each file and game that is skipped, and
    `on_damage` of each game that is read up to a fault; by default both give a `RecordWarning`. `enter` is asked
    whether to read each folder. One of `paths` that holds no game at all raises `GomokuError`.
    """
    source = Source("", rule, size, connect, top_down, encoding, on_left_out or warn, on_damage or warn)
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        yield from _scan_folder(path, source, enter, _scan_file) if path.is_dir() else _scan_file(path, source)


def skim_games(path: Path, encoding: str | None, enter: Callable[[Path], bool]) -> Iterator[Piece]:
    """Yield in pieces the files that `scan_games` would read, to count what they hold. It alone reports faults."""
    source = Source(encoding=encoding, on_left_out=lambda message: None)
    with suppress(GomokuError, OSError):
        if path.is_dir():
            yield from _scan_folder(path, source, enter, skim)
        elif path.is_file():  # A pipe can be read only once.
            yield from skim(path, source)


def _scan_folder(
    top: Path, source: Source, enter: Callable[[Path], bool] | None, scan: Callable[[Path, Source], Iterator[_Found]]
) -> Iterator[_Found]:
    found_any, waiting, visited = False, [top], set()
    while waiting:
        path = waiting.pop()
        try:
            if path is not top and path.name.startswith("."):  # Such as the `._game.sgf` that macOS adds to each file.
                source.on_left_out(f"{escaped(str(path))} is hidden, so it is left out")
            elif path.is_file():
                for found in scan(path, source):
                    found_any = True
                    yield found
            elif not path.is_dir():  # Reading a pipe or a device might never end.
                source.on_left_out(f"{escaped(str(path))} is not a file, so it is left out")
            elif (place := path.resolve()) in visited:
                source.on_left_out(f"{escaped(str(path))} is a folder that has been read already, so it is left out")
            elif enter and not enter(path):
                visited.add(place)
                found_any = True
            else:
                visited.add(place)
                waiting += sorted(_entries(path), reverse=True)
        except (GomokuError, OSError) as error:
            if path is top:
                raise
            source.on_left_out(f"{describe_error(error)}; the {'folder' if path.is_dir() else 'file'} is left out")
    if not found_any:
        raise GomokuError(f"{escaped(str(top))} holds no file of games")


def _entries(folder: Path) -> Iterable[Path]:
    # A match's other files hold its openings, and its games once more.
    is_match = (folder / "match.json").is_file() and (folder / "games.sgf").is_file()
    return [folder / "games.sgf"] if is_match else folder.iterdir()


def _scan_file(path: Path, source: Source) -> Iterator[FoundGame]:
    gomocup = _GOMOCUP_NAME.search(path.name)
    for number, draft in enumerate(checked_games(path, replace(source, name=str(path))), 1):
        found = FoundGame(draft.game, path, number, draft.stated_winner or draft.game.result)
        if draft.notes:
            found.event, found.round, found.date = _note(draft, "EV"), _note(draft, "RO"), _note(draft, "DT")
            found.black_id, found.white_id, found.swaps = _note(draft, "BID"), _note(draft, "WID"), _note(draft, "SWAP")
        if gomocup and number == 1:
            found.round, found.result = gomocup[1], found.result or _GOMOCUP_RESULTS[gomocup[2]]
            if gomocup.start() == 0:  # With its name unchanged, the file is surely the referee's.
                found.game.result = found.game.result or found.result
        yield found


def _note(draft: Draft, name: str) -> str:
    return one_line(values[0]) if (values := draft.notes.get(name)) else ""
