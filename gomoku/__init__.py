"""Gomoku, renju and caro: the board, the rules and game files."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gomoku.errors import GomokuError, IllegalMoveError
from gomoku.rules import Point, format_point, parse_point

if TYPE_CHECKING:
    from gomoku.board import Board
    from gomoku.encoding import encode
    from gomoku.records import GameRecord, read_games, write_games

__all__ = [
    "Board",
    "GameRecord",
    "GomokuError",
    "IllegalMoveError",
    "Point",
    "encode",
    "format_point",
    "parse_point",
    "read_games",
    "write_games",
]


def __getattr__(name: str) -> Any:
    # These load Numba, which the engine's handshake and the window's first frame cannot wait for.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = {"Board": "board", "encode": "encoding"}.get(name, "records")
    return getattr(import_module(f"gomoku.{home}"), name)
