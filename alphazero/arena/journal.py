"""A played game as a line of `games.jsonl`, and as a record with its notes for `games.sgf`."""

import json
import operator
from dataclasses import replace
from pathlib import Path
from typing import Any

from alphazero.arena.games import MoveNote, PlayedGame, Turns
from alphazero.migrations.matches import upgrade_game
from gomoku.errors import GomokuError
from gomoku.position import Position
from gomoku.procedures import TITLES, Procedure
from gomoku.records import GameRecord, format_moves, parse_moves
from gomoku.rules import COLOURS

DAMAGE = (ValueError, KeyError, TypeError, AttributeError, RecursionError, OverflowError)
"""The errors that come from reading JSON of the wrong shape."""

_LINE_START = b'{"round": '


def encode(game: PlayedGame) -> str:
    """Return a game's line of `games.jsonl`."""
    record = game.record
    line = {
        "round": game.round,
        "black": record.black,
        "white": record.white,
        "moves": format_moves(record.moves, record.size),
        "opening_plies": game.opening_plies,
        "result": record.result,
        "forfeit": record.reason if game.forfeit else None,
        "adjudicated": None if game.forfeit else record.reason or None,
        "seconds": game.seconds,
        "turns": {colour: (game.turns[colour] if game.turns else Turns())._asdict() for colour in COLOURS},
        "decisions": None if game.procedure is None else str(game.procedure),
        "notes": [note._asdict() for note in game.notes],
    }
    return json.dumps(line) + "\n"


def read_journal(path: Path, empty: Position, opening_rule: str | None) -> tuple[list[PlayedGame], int]:
    """Return a file's games, and the length in bytes of a last line that a crash cut short or left as zeros."""
    games = []
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    games.append(_decode(upgrade_game(json.loads(line)), empty, opening_rule))
            except DAMAGE:
                if line.endswith(b"\n") or not _LINE_START.startswith(line[: len(_LINE_START)].rstrip(b"\0")):
                    raise GomokuError(f"{path}, line {number}: damaged; delete it to replay that game") from None
                return games, len(line)
    return games, 0


def annotated(game: PlayedGame) -> GameRecord:
    """Return the record with the round, the procedure's decisions, and a comment on each move."""
    record = replace(game.record)
    root, *nodes = record.tree.main_line()
    root.properties["RO"] = [str(game.round + 1)]
    if procedure := game.procedure:
        root.properties["RU"] = [f"{record.rule.title()} ({TITLES[procedure.name]})"]
        root.properties["ON"] = [f"{procedure.name} {procedure}".strip()]
        root.comment = f"{game.fixture.black} opened. Decisions: {procedure}"
    for node, note in zip(nodes[game.opening_plies :], game.notes, strict=False):
        node.comment = str(note)
    return record


def _decode(line: dict[str, Any], empty: Position, opening_rule: str | None) -> PlayedGame:
    seconds = {colour: _seconds(line["seconds"][colour]) for colour in COLOURS}
    if line["result"] not in (*COLOURS, "draw") or line["black"] == line["white"]:
        raise ValueError(line)
    record = GameRecord(
        empty.size,
        empty.rule,
        parse_moves(line["moves"], empty.size) if line["moves"] else [],
        empty.connect,
        black=str(line["black"]),
        white=str(line["white"]),
        result=line["result"],
        reason=str(line["forfeit"] or line["adjudicated"] or ""),
    )
    return PlayedGame(
        record=record,
        round=operator.index(line["round"]),
        opening_plies=max(0, operator.index(line["opening_plies"])),
        forfeit=bool(line["forfeit"]),
        seconds=seconds,
        turns={colour: _turns(line["turns"][colour]) for colour in COLOURS},
        notes=tuple(map(_note, line["notes"])),
        procedure=Procedure.parse(opening_rule, empty, line["decisions"]) if opening_rule else None,
    )


def _note(fields: dict[str, Any]) -> MoveNote:
    value = None if fields["value"] is None else float(fields["value"])
    return MoveNote(_seconds(fields["seconds"]), int(fields["nodes"]), value, int(fields["proof"]))


def _turns(fields: dict[str, Any]) -> Turns:
    return Turns(int(fields["taken"]), _seconds(fields["longest"]), int(fields["unsearched"]))


def _seconds(number: float) -> float:
    if not 0 <= number < 1e12:
        raise ValueError(number)
    return float(number)
