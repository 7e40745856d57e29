"""Reading one file or text, in whichever format it has. Games are yielded one at a time."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from gomoku.errors import GomokuError, escaped
from gomoku.records import moves, psq, renlib, sgf, xml_games, yixin
from gomoku.records.diagram import read_diagram
from gomoku.records.draft import MAX_BYTES, MAX_GAMES, Draft, Source, replay
from gomoku.records.record import GameRecord
from gomoku.records.renlib_layout import MAGIC
from gomoku.records.sgf_tree import GAME_START
from gomoku.records.text import clean, declared_encoding, decode
from gomoku.records.text_formats import skim, text_format
from gomoku.records.tree import usual_turn
from gomoku.rules import Point, Rule, check_game

_MAX_BAD_GAMES = 1000
"""A text that begins with this many games that cannot be read is refused without a look at the rest."""

_LARGE_FILE = 64 << 20
"""The games of a file with more bytes than this are counted before it is loaded."""

_CODE_FENCE = re.compile(r"^```\w*+", re.MULTILINE)

_READERS: dict[str, Callable[[str, Source], Iterable[Draft]]] = {
    ".sgf": sgf.read,
    ".psq": psq.read_psq,
    ".rec": psq.read_rec,
    ".rif": xml_games.read,
    ".xml": xml_games.read,
    ".sav": yixin.read,
}


def read_games(
    path: str | os.PathLike[str],
    rule: Rule | None = None,
    size: int | None = None,
    *,
    connect: int | None = None,
    top_down: bool = False,
    encoding: str | None = None,
) -> list[GameRecord]:
    """Return the games of a file in any of the formats; there is at least one.

    `rule`, `size` and `connect` apply where the file does not state them. With `top_down`, row 1 of a move string is
    the top row. `encoding` overrides the one that is declared or detected. A game is read up to its first illegal
    move, and one that cannot be read at all is left out; each gives a `RecordWarning`.
    """
    source = Source(str(path), rule, size, connect, top_down, encoding)
    return [draft.game for draft in checked_games(Path(path), source)]


def parse_games(
    text: str | bytes,
    rule: Rule | None = None,
    size: int | None = None,
    *,
    connect: int | None = None,
    top_down: bool = False,
    encoding: str | None = None,
) -> list[GameRecord]:
    """Return the games of a text, as `read_games` does those of a file."""
    return [draft.game for draft in checked_games(text, Source("", rule, size, connect, top_down, encoding))]


def read_openings(
    path: str | os.PathLike[str],
    size: int,
    rule: Rule,
    connect: int | None = None,
    *,
    top_down: bool = False,
    encoding: str | None = None,
) -> list[list[Point]]:
    """Return the openings of a file: move strings, offsets, or any format of games. Each is legal and unfinished."""
    connect = check_game(size, rule, connect)
    source = Source(str(path), rule, size, connect, top_down, encoding)
    openings = []
    for draft in _drafts(Path(path), source, openings=True):
        draft.finish(source)
        game = draft.game
        if game.size != size:
            raise source.error(draft.line, f"the opening is for {game.size}x{game.size}, not {size}x{size}")
        if game.setup or game.first != "black":
            raise source.error(draft.line, "an opening must be moves from the empty board, black first")
        game.rule, game.connect = rule, connect
        openings.append(replay(draft, source, opening=True).moves)
    if not openings:
        raise GomokuError(f"{escaped(source.name)} holds no opening")
    return openings


def checked_games(content: Path | str | bytes, source: Source) -> Iterator[Draft]:
    """Yield each game of a file or a text, checked against the rules.

    A game that cannot be read is reported as left out. If no game can be read, the first one's error is raised.
    """
    faults: list[str] = []  # An error itself would keep the whole text alive, through its traceback.

    def keep_fault(error: GomokuError) -> None:
        faults.append(str(error))
        if not count and len(faults) >= _MAX_BAD_GAMES:
            raise GomokuError(faults[0])

    def report_faults() -> None:
        for fault in faults:
            source.on_left_out(f"{fault}; it is left out")
        faults.clear()

    count, source = 0, replace(source, on_bad_game=keep_fault)
    for draft in _drafts(content, source):
        try:
            draft.finish(source)
            draft.game = replay(draft, source)
        except GomokuError as error:
            keep_fault(error)
            continue
        source.check_count(draft.line, count := count + 1, MAX_GAMES, "games")
        report_faults()
        yield draft
    if not count:
        raise GomokuError(faults[0] if faults else f"{escaped(source.name) or 'the text'} holds no game")
    report_faults()


def _read_bytes(path: Path, source: Source) -> bytes:
    with path.open("rb") as file:
        _check_length(size := os.fstat(file.fileno()).st_size, str(path))
        if size > _LARGE_FILE:
            for count in accumulate(piece.games for piece in skim(path, source)):
                source.check_count(0, count, MAX_GAMES, "games")
        return file.read() if size else file.read(MAX_BYTES + 1)  # A pipe has no size to ask for.


def _check_length(length: int, name: str) -> None:
    if length > MAX_BYTES:
        raise GomokuError(f"{escaped(name)} is larger than {MAX_BYTES >> 30} GB, which is the limit; split it")


def _drafts(content: Path | str | bytes, source: Source, *, openings: bool = False) -> Iterable[Draft]:
    """Choose the reader by content, since files get renamed; the suffix only picks the better complaint."""
    data = _read_bytes(content, source) if isinstance(content, Path) else content
    _check_length(len(data), source.name or "the text")
    suffix = os.path.splitext(source.name)[1].lower()
    if isinstance(data, str):
        return _text_drafts(clean(data), source, suffix, openings)
    if data.startswith(MAGIC):
        return renlib.read_library(data, source)
    if suffix == ".lib":
        raise source.error(0, "the file does not begin as a RenLib library does")
    if yixin.is_database(data, suffix):
        from gomoku.records import rapfi  # It loads Numba.

        return rapfi.read(data, source)
    if renlib.is_pos(data, suffix):
        return renlib.read_pos(data, source)
    if suffix == ".pos" and data[:1] and data[0] < 32 and data[0] not in b"\0\t\n\r":
        raise source.error(0, f"the file is damaged: it counts {data[0]} moves, but holds {len(data) - 1}")
    return _text_drafts(decode(data, declared_encoding(data), encoding=source.encoding), source, suffix, openings)


def _text_drafts(text: str, source: Source, suffix: str, openings: bool) -> Iterable[Draft]:
    if "\0" in text[:1024]:
        raise GomokuError(f"{escaped(source.name) or 'the input'} is not text, nor a library or a .pos file")
    if not text or text.isspace():
        return []
    if "```" in text[:1024] and not GAME_START.search(text):  # It was copied from a chat.
        text = _CODE_FENCE.sub("", text)
    if found := text_format(text):
        source.check_count(0, found.count_games(text), MAX_GAMES, "games")
        return found.read(text, source)
    if diagram := read_diagram(text):
        draft = source.draft(0, diagram[0])
        draft.game.setup, draft.game.first = diagram[1], usual_turn(diagram[1])
        return [draft]
    return _READERS[suffix](text, source) if suffix in _READERS else moves.read(text, source, openings=openings)
