"""Games and openings, in the files that other gomoku programs use. Numba loads only once a game is replayed."""

from gomoku.records.files import format_games, parse_games, read_games, read_openings, write_games
from gomoku.records.moves import format_moves, parse_moves
from gomoku.records.record import GameRecord, RecordWarning
from gomoku.records.tree import Node

__all__ = [
    "GameRecord",
    "Node",
    "RecordWarning",
    "format_games",
    "format_moves",
    "parse_games",
    "parse_moves",
    "read_games",
    "read_openings",
    "write_games",
]
