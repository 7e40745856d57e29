"""What the rules say of a position on show."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING

from alphazero.gui.line import flattened
from gomoku.errors import GomokuError, IllegalMoveError
from gomoku.position import Position
from gomoku.rules import Outcome, Point

if TYPE_CHECKING:
    from gomoku import Board


@dataclass(frozen=True, slots=True)
class Ruling:
    """What the rules say of a position."""

    outcome: Outcome | None = None
    winning_row: tuple[Point, ...] = ()
    fouls: tuple[tuple[Point, str], ...] = ()
    """The points forbidden to black, each with its reason."""

    fault: str = ""
    """Why no game goes on from here, where that is neither a five nor a full board."""


@lru_cache(maxsize=512)
def judge(position: Position) -> Ruling:
    """Apply the rules. Call `load_rules` on another thread first, or this may stop to compile."""
    try:
        board = board_of(replace(position, moves=position.moves[:-1]))
        for move in position.moves[-1:]:
            if board.outcome:
                board = flattened(position).board()
            elif board.is_legal(move):
                board.push(move)
            else:
                return Ruling("white", fault=f"{position.name(move)} is forbidden ({board.foul(move)})")
    except GomokuError as error:
        return Ruling("draw", fault=str(error))
    if board.outcome:
        return Ruling(board.outcome, tuple(board.winning_row()))
    return Ruling(fouls=tuple((point, str(board.foul(point))) for point in board.forbidden()))


def board_of(position: Position) -> "Board":
    """Return a new board. A line of a file may pass through a forbidden move; its stones are then set up."""
    try:
        return position.board()
    except IllegalMoveError:
        return flattened(position).board()


def load_rules() -> None:
    """Compile every kernel that `judge`, a checked move and the reasons for a move can reach."""
    from gomoku.fives import blocks

    black, white = [(1, 3), (2, 3), (3, 1), (3, 2)], [(0, 7), (1, 7), (2, 7), (3, 7)]
    threes = Position(size=8, rule="renju", setup=(*((p, "black") for p in black), *((p, "white") for p in white)))
    judge.__wrapped__(threes)
    blocks(threes.board())
    judge.__wrapped__(replace(threes, moves=((7, 0), (4, 7))))
