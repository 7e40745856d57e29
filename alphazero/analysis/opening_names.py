"""The 26 openings of renju, by name."""

from typing import TYPE_CHECKING, NamedTuple

from gomoku.position import Position
from gomoku.records import parse_moves
from gomoku.rules import Point
from gomoku.symmetry import SYMMETRIES, turn_point

if TYPE_CHECKING:
    from gomoku import Board

_SIZE = 15
_DIRECT = """
    h10 Kansei 寒星, i10 Keigetsu 渓月, j10 Sosei 疎星, i9 Kagetsu 花月, j9 Zangetsu 残月, i8 Ugetsu 雨月,
    j8 Kinsei 金星, h7 Shogetsu 松月, i7 Kyugetsu 丘月, j7 Shingetsu 新月, h6 Zuisei 瑞星, i6 Sangetsu 山月,
    j6 Yusei 遊星"""
_INDIRECT = """
    j10 Chosei 長星, j9 Kyogetsu 峡月, j8 Kosei 恒星, j7 Suigetsu 水月, j6 Ryusei 流星, i8 Ungetsu 雲月,
    i7 Hogetsu 浦月, i6 Rangetsu 嵐月, h7 Gingetsu 銀月, h6 Myojo 明星, g7 Shagetsu 斜月, g6 Meigetsu 名月,
    f6 Suisei 彗星"""


class RenjuOpening(NamedTuple):
    """One of the 26 openings. As text it is `D4 Kagetsu`."""

    code: str
    """`D1` to `D13` for the direct openings, and `I1` to `I13` for the indirect ones."""

    name: str
    kanji: str
    moves: tuple[Point, ...]
    """Its three moves on 15x15, as books draw them."""

    def __str__(self) -> str:
        return f"{self.code} {self.name}"


RENJU_OPENINGS = tuple(
    RenjuOpening(f"{letter}{number}", name, kanji, tuple(parse_moves(start + third, _SIZE)))
    for letter, start, table in (("D", "h8h9", _DIRECT), ("I", "h8i9", _INDIRECT))
    for number, (third, name, kanji) in enumerate(map(str.split, table.split(",")), 1)
)

_BY_MOVES = {
    tuple(turn_point(move, _SIZE, symmetry) for move in opening.moves): opening
    for opening in RENJU_OPENINGS
    for symmetry in range(SYMMETRIES)
}


def renju_opening(board: "Board | Position") -> RenjuOpening | None:
    """Return the opening that a 15x15 game began with, however it is turned, or None if it is not one of the 26."""
    position = board if isinstance(board, Position) else Position.from_board(board)
    if position.size != _SIZE or position.setup or position.first != "black":
        return None
    moves = position.moves[:3]
    return _BY_MOVES.get(moves) or _BY_MOVES.get(moves[::-1])  # Black's two stones may come in either order.
