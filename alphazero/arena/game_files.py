"""The games of a file as ratings need them: names, result and moves, without their trees."""

from dataclasses import replace
from pathlib import Path

from gomoku.records import GameRecord, scan_games


def read_results(path: Path, encoding: str | None = None) -> list[GameRecord]:
    """Return a file's games. Only their fields are kept, since a tree takes far more memory."""
    games = scan_games(path, encoding=encoding, on_damage=lambda _: None)  # Many games are lost by an illegal move.
    return [replace(found.game, result=found.result, _kept=None) for found in games]
