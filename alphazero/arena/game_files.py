"""The games of a file as ratings need them: names, result and moves, without their trees."""

import re
import warnings
from dataclasses import replace
from pathlib import Path

from gomoku.errors import GomokuError
from gomoku.records import GameRecord, RecordWarning, parse_games, read_games
from gomoku.records.tree import POINTS
from gomoku.rules import Outcome

_GOMOCUP_NAME = re.compile(r"\d+_\d+_\d+_([012])\.psq$", re.IGNORECASE)
_GOMOCUP_RESULTS: dict[str, Outcome] = {"0": "draw", "1": "black", "2": "white"}

_MAX_BYTES = 1 << 30
_PROPERTY = re.compile(r"([A-Z]{1,2})\[[^\[\]\\]*+\]")
_TURN = r"\s*+;{}\[[a-v]{{2}}\](?:C\[[^\[\]\\]*+\])?+"
_BLACK, _WHITE = _TURN.format("B"), _TURN.format("W")
_FLAT_GAME = re.compile(
    rf"\(;(?P<root>(?:{_PROPERTY.pattern})*+)(?P<moves>(?:{_BLACK}{_WHITE})*+(?:{_BLACK})?+)\s*+\)\s*+"
)
_MOVE = re.compile(r";[BW]\[(..)\]")
_OF_ONE_GAME = {"C", "DT", "EV", "GN", "ON", "RO"}


def read_results(path: Path, encoding: str | None = None) -> list[GameRecord]:
    """Return a file's games. Only their fields are kept, since a tree takes far more memory."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RecordWarning)  # An illegal last move is how many games are lost.
        skimmed = None if encoding else _skim(path)
        records = skimmed or list(map(_bare, read_games(path, encoding=encoding)))
    # Gomocup's files do not show a loss on time or by a crash, but their names give the winner.
    if len(records) == 1 and records[0].result is None and (named := _GOMOCUP_NAME.search(path.name)):
        records[0].result = _GOMOCUP_RESULTS[named[1]]
    return records


def _skim(path: Path) -> list[GameRecord] | None:
    """Read SGF as referees write it, taking their word for each result; return None for any other file.

    Building and replaying the tree of every game takes ten times as long.
    """
    if path.suffix.lower() != ".sgf" or not path.is_file() or path.stat().st_size > _MAX_BYTES:
        return None
    records: list[GameRecord] = []
    headers: dict[str, GameRecord] = {}
    position = 0
    try:
        text = path.read_bytes().decode()
        while game := _FLAT_GAME.match(text, position):
            root = "".join(each[0] for each in _PROPERTY.finditer(game["root"]) if each[1] not in _OF_ONE_GAME)
            if root not in headers:
                headers[root] = _bare(parse_games(f"(;{root})".encode())[0])
            header = headers[root]
            if header.result is None or header.moves or header.setup:
                records += map(_bare, parse_games(game[0].encode()))
            else:
                records.append(replace(header, moves=[POINTS[move] for move in _MOVE.findall(game["moves"])]))
            position = game.end()
    except (UnicodeDecodeError, GomokuError):  # The full reader knows the encodings, and names the line of a fault.
        return None
    return records if position == len(text) else None


def _bare(game: GameRecord) -> GameRecord:
    record = GameRecord(game.size, game.rule, game.moves, game.connect, game.setup, game.first)
    record.black, record.white, record.result, record.reason = game.black, game.white, game.result, game.reason
    return record
