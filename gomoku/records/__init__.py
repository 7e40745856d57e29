"""Games and openings, in the files that other gomoku programs use. Numba loads only once a game is replayed."""

from gomoku.records.folders import FoundGame, scan_games
from gomoku.records.moves import format_moves, parse_moves
from gomoku.records.reading import parse_games, read_games, read_openings
from gomoku.records.record import GameRecord, RecordWarning
from gomoku.records.tree import Node
from gomoku.records.writing import format_games, write_games

__all__ = [
    "FoundGame",
    "GameRecord",
    "Node",
    "RecordWarning",
    "format_games",
    "format_moves",
    "parse_games",
    "parse_moves",
    "read_games",
    "read_openings",
    "scan_games",
    "write_games",
]
