"""The games of a file as ratings need them: names, result and moves, without their trees."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from gomoku.records import GameRecord, RecordWarning, read_games, sgf
from gomoku.records.draft import Source
from gomoku.records.sgf_tree import GAME_START
from gomoku.records.text import declared_encoding, decode
from gomoku.rules import Outcome

_GOMOCUP_NAME = re.compile(r"\d+_\d+_\d+_([012])\.psq$", re.IGNORECASE)
_GOMOCUP_RESULTS: dict[str, Outcome] = {"0": "draw", "1": "black", "2": "white"}

_MAX_SGF_BYTES = 1 << 30
"""An SGF file may be larger here than for `read_games`, since only one of its trees is in memory at a time."""


def read_results(path: Path, encoding: str | None = None) -> list[GameRecord]:
    """Return a file's games. Only their fields are kept, since a tree takes far more memory."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RecordWarning)  # An illegal last move is how many games are lost.
        records = list(map(_without_tree, _read_sgf(path, encoding)))
        records = records or list(map(_without_tree, read_games(path, encoding=encoding)))
    # Gomocup's files do not show a loss on time or by a crash, but their names give the winner.
    if len(records) == 1 and records[0].result is None and (named := _GOMOCUP_NAME.search(path.name)):
        records[0].result = _GOMOCUP_RESULTS[named[1]]
    return records


def _read_sgf(path: Path, encoding: str | None) -> Iterator[GameRecord]:
    """Yield the games of an SGF file one at a time, and nothing for any other file."""
    if path.suffix.lower() != ".sgf" or not path.is_file() or path.stat().st_size > _MAX_SGF_BYTES:
        return
    source = Source(str(path), encoding=encoding)
    text = decode(data := path.read_bytes(), declared_encoding(data), encoding=encoding)
    del data
    if GAME_START.match(text):
        yield from sgf.read_results(text, source)


def _without_tree(game: GameRecord) -> GameRecord:
    record = GameRecord(game.size, game.rule, game.moves, game.connect, game.setup, game.first)
    record.black, record.white, record.result, record.reason = game.black, game.white, game.result, game.reason
    return record
