"""Reading and writing whole files, in whichever format they have."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path

from gomoku.errors import GomokuError, unknown
from gomoku.files import write_atomically
from gomoku.records import moves, playok, psq, renjunet, renlib, sgf, yixin
from gomoku.records.draft import MAX_BYTES, Draft, Source, replay
from gomoku.records.record import GameRecord, RecordWarning
from gomoku.records.sgf_tree import GAME_START
from gomoku.records.text import clean, declared_encoding, decode
from gomoku.rules import Point, Rule, check_game

WRITERS = {"sgf": sgf.write, "psq": psq.write, "moves": moves.write}
SUFFIXES = {".sgf": "sgf", ".psq": "psq", ".txt": "moves", ".pos": "moves", ".moves": "moves", ".lib": "lib"}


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
    move, with a `RecordWarning`.
    """
    source = Source(str(path), rule, size, connect, top_down, encoding)
    return [replay(draft, source) for draft in _drafts(_read_bytes(Path(path)), source)]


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
    source = Source("", rule, size, connect, top_down, encoding)
    _check_length(len(text), "the text")
    return [replay(draft, source) for draft in _drafts(text, source)]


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
    for draft in _drafts(_read_bytes(Path(path)), source, openings=True):
        game = draft.game
        if game.size != size:
            raise source.error(draft.line, f"the opening is for {game.size}x{game.size}, not {size}x{size}")
        if game.setup or game.first != "black":
            raise source.error(draft.line, "an opening must be moves from the empty board, black first")
        game.rule, game.connect = rule, connect
        openings.append(replay(draft, source, opening=True).moves)
    return openings


def write_games(path: str | os.PathLike[str], games: Iterable[GameRecord]) -> None:
    """Replace a file with `games`, whole or not at all. Its suffix gives the format: .sgf, .psq, .lib or .txt."""
    write_atomically(Path(path), encode_games(games, format_of(Path(path))))


def encode_games(games: Iterable[GameRecord], format: str) -> bytes:
    """Return the bytes of a file in a format of `format_games`, or `lib`."""
    return renlib.write_library(games) if format == "lib" else format_games(games, format).encode("utf-8", "replace")


def format_games(games: Iterable[GameRecord], format: str) -> str:
    """Return the text of `games` in the format `sgf`, `psq` or `moves`."""
    if format not in WRITERS:
        raise unknown("format", format, WRITERS)
    return "".join(WRITERS[format](game if format == "sgf" else _moves_only(game)) for game in games)


def format_of(path: Path) -> str:
    """Return the format that is written to a file with this name."""
    if path.suffix.lower() not in SUFFIXES:
        raise GomokuError(f"{path}: the name must end in .sgf, .psq, .lib, or .txt for move strings")
    return SUFFIXES[path.suffix.lower()]


def _read_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        _check_length(size := os.fstat(file.fileno()).st_size, str(path))
        data = file.read() if size else file.read(MAX_BYTES + 1)  # A pipe has no size to ask for.
    _check_length(len(data), str(path))
    return data


def _check_length(length: int, name: str) -> None:
    if length > MAX_BYTES:
        raise GomokuError(f"{name} is larger than {MAX_BYTES >> 20} MB, which is the limit; split it")


def _drafts(data: str | bytes, source: Source, *, openings: bool = False) -> list[Draft]:
    """Choose the reader by content, since files get renamed; the suffix only picks the better complaint."""
    suffix = Path(source.name).suffix.lower()
    if isinstance(data, str):
        drafts = _text_drafts(clean(data), source, suffix, openings)
    elif data.startswith(renlib.MAGIC):
        drafts = renlib.read_library(data, source)
    elif suffix == ".lib":
        raise source.error(0, "the file does not begin as a RenLib library does")
    elif renlib.is_pos(data, suffix):
        drafts = renlib.read_pos(data, source)
    elif suffix == ".pos" and data[:1] and data[0] < 32 and data[0] not in b"\0\t\n\r":
        raise source.error(0, f"the file is damaged: it counts {data[0]} moves, but holds {len(data) - 1}")
    else:
        drafts = _text_drafts(decode(data, declared_encoding(data), encoding=source.encoding), source, suffix, openings)
    if not drafts:
        raise GomokuError(f"{source.name or 'the text'} holds no {'opening' if openings else 'game'}")
    for draft in drafts:
        draft.finish(source)
    return drafts


def _text_drafts(text: str, source: Source, suffix: str, openings: bool) -> list[Draft]:
    if "\0" in text[:1024]:
        raise GomokuError(f"{source.name or 'the input'} is not text, nor a RenLib library or a .pos file")
    if psq.is_psq(text):
        return psq.read_psq(text, source)
    if psq.is_rec(text):
        return psq.read_rec(text, source)
    if renjunet.START.match(text):
        return renjunet.read(text, source)
    tag, game = playok.START.search(text, 0, 4096), GAME_START.search(text)
    if tag and not (game and game.start() < tag.start()):
        return playok.read(text, source)
    if game:
        return sgf.read(text, source)
    if yixin.START.match(text):
        return yixin.read(text, source)
    readers = {".sgf": sgf.read, ".psq": psq.read_psq, ".rec": psq.read_rec, ".rif": renjunet.read, ".sav": yixin.read}
    return readers[suffix](text, source) if suffix in readers else moves.read(text, source, openings=openings)


def _moves_only(game: GameRecord) -> GameRecord:
    """Return the game with its set-up stones played as moves, for the formats that have only moves."""
    for move in game.moves:
        if not all(0 <= coordinate < game.size for coordinate in move):
            raise GomokuError(f"the move {move} is off the {game.size}x{game.size} board")
    if any(len(node.children) > 1 or node.comment or node.labels for node in game.tree.main_line()):
        warnings.warn("only the main line is written; SGF keeps variations and comments", RecordWarning, stacklevel=2)
    if not game.setup and game.first == "black":
        return game
    black, white = game.stones("black"), game.stones("white")
    opening = [point for point in chain.from_iterable(zip_longest(black, white)) if point]
    played = replace(game, moves=opening + game.moves, setup={}, first="black")
    try:
        played.board()
        possible = len(black) - len(white) == (game.first == "white")
    except GomokuError:
        possible = False
    if not possible:
        raise GomokuError("only SGF can hold this game: its position does not come from alternate moves, black first")
    warnings.warn("set-up stones are written as moves; only SGF keeps them apart", RecordWarning, stacklevel=2)
    return played
