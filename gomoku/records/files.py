"""Reading and writing whole files, in whichever format they have."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path

from gomoku.errors import GomokuError, unknown
from gomoku.files import write_atomically
from gomoku.records import moves, psq, sgf
from gomoku.records.draft import MAX_BYTES, Draft, Source, replay
from gomoku.records.record import GameRecord, RecordWarning
from gomoku.records.sgf_tree import GAME_START
from gomoku.records.text import clean, decode
from gomoku.rules import Point, Rule, check_game

WRITERS = {"sgf": sgf.write, "psq": psq.write, "moves": moves.write}
SUFFIXES = {".sgf": "sgf", ".psq": "psq", ".txt": "moves", ".pos": "moves", ".moves": "moves"}


def read_games(
    path: str | os.PathLike[str],
    rule: Rule | None = None,
    size: int | None = None,
    *,
    connect: int | None = None,
    top_down: bool = False,
) -> list[GameRecord]:
    """Return the games of an SGF, PSQ or REC file, or of a file of move strings; there is at least one.

    `rule`, `size` and `connect` apply where the file does not state them. With `top_down`, row 1 of a move string is
    the top row. A game is read up to its first illegal move, with a `RecordWarning`.
    """
    source = Source(str(path), rule, size, connect, top_down)
    return [replay(draft, source) for draft in _drafts(_read_text(Path(path)), source)]


def parse_games(
    text: str | bytes,
    rule: Rule | None = None,
    size: int | None = None,
    *,
    connect: int | None = None,
    top_down: bool = False,
) -> list[GameRecord]:
    """Return the games of a text, as `read_games` does those of a file."""
    source = Source("", rule, size, connect, top_down)
    _check_length(len(text), "the text")
    text = clean(text) if isinstance(text, str) else decode(text, sgf.declared_encoding(text))
    return [replay(draft, source) for draft in _drafts(text, source)]


def read_openings(
    path: str | os.PathLike[str], size: int, rule: Rule, connect: int | None = None, *, top_down: bool = False
) -> list[list[Point]]:
    """Return the openings of a file: move strings, offsets, or any format of games. Each is legal and unfinished."""
    connect = check_game(size, rule, connect)
    source = Source(str(path), rule, size, connect, top_down)
    openings = []
    for draft in _drafts(_read_text(Path(path)), source, openings=True):
        game = draft.game
        if game.size != size:
            raise source.error(draft.line, f"the opening is for {game.size}x{game.size}, not {size}x{size}")
        if game.setup or game.first != "black":
            raise source.error(draft.line, "an opening must be moves from the empty board, black first")
        game.rule, game.connect = rule, connect
        openings.append(replay(draft, source, opening=True).moves)
    return openings


def write_games(path: str | os.PathLike[str], games: Iterable[GameRecord]) -> None:
    """Replace a file with `games`, whole or not at all. Its suffix gives the format: .sgf, .psq, or .txt for moves."""
    data = format_games(games, format_of(Path(path))).encode("utf-8", "replace")
    write_atomically(Path(path), data)


def format_games(games: Iterable[GameRecord], format: str) -> str:
    """Return the text of `games` in the format `sgf`, `psq` or `moves`."""
    if format not in WRITERS:
        raise unknown("format", format, WRITERS)
    return "".join(WRITERS[format](game if format == "sgf" else _moves_only(game)) for game in games)


def format_of(path: Path) -> str:
    """Return the format that is written to a file with this name."""
    if path.suffix.lower() not in SUFFIXES:
        raise GomokuError(f"{path}: the name must end in .sgf, .psq, or .txt for move strings")
    return SUFFIXES[path.suffix.lower()]


def _read_text(path: Path) -> str:
    with path.open("rb") as file:
        _check_length(os.fstat(file.fileno()).st_size, str(path))
        data = file.read(MAX_BYTES + 1)  # A pipe has no size to ask for.
    _check_length(len(data), str(path))
    return decode(data, sgf.declared_encoding(data))


def _check_length(length: int, name: str) -> None:
    if length > MAX_BYTES:
        raise GomokuError(f"{name} is larger than {MAX_BYTES >> 20} MB, which is the limit; split it")


def _drafts(text: str, source: Source, *, openings: bool = False) -> list[Draft]:
    """Choose the reader by content, since files get renamed; the suffix only picks the better complaint."""
    name, suffix = source.name or "the text", Path(source.name).suffix.lower()
    if "\0" in text[:1024]:
        raise GomokuError(f"{name} is not text; the formats are SGF, PSQ, REC and move strings")
    if psq.is_psq(text):
        drafts = psq.read_psq(text, source)
    elif psq.is_rec(text):
        drafts = psq.read_rec(text, source)
    elif GAME_START.search(text) or suffix == ".sgf":
        drafts = sgf.read(text, source)
    elif suffix == ".psq":
        drafts = psq.read_psq(text, source)
    elif suffix == ".rec":
        drafts = psq.read_rec(text, source)
    else:
        drafts = moves.read(text, source, openings=openings)
    if not drafts:
        raise GomokuError(f"{name} holds no {'opening' if openings else 'game'}")
    return drafts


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
