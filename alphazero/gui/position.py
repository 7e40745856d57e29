"""A position as plain data: it can be drawn before the rules have loaded, and handed to another thread."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from gomoku.rules import COLOURS, Colour, Outcome, Point, Rule, format_point, other

if TYPE_CHECKING:
    from gomoku import Board


@dataclass(frozen=True, kw_only=True)
class Position:
    """The moves played from a start. Equal positions are one dictionary key."""

    size: int = 15
    rule: Rule = "freestyle"
    connect: int = 5
    setup: tuple[tuple[Point, Colour], ...] = ()
    first: Colour = "black"
    moves: tuple[Point, ...] = ()

    @property
    def turn(self) -> Colour:
        """The side to move."""
        return other(self.first) if len(self.moves) % 2 else self.first

    def stones(self) -> dict[Point, Colour]:
        """Return every stone on the board."""
        sides = (self.first, other(self.first))
        return dict(self.setup) | {move: sides[ply % 2] for ply, move in enumerate(self.moves)}

    def name(self, point: Point) -> str:
        """Return a point as people write it, such as `h8`."""
        return format_point(point, self.size)

    def board(self) -> "Board":
        """Return a new board; raise `GomokuError` if the moves break the rules."""
        from gomoku import Board

        black, white = ([point for point, side in self.setup if side == colour] for colour in COLOURS)
        board = Board.from_stones(
            black=black, white=white, size=self.size, rule=self.rule, connect=self.connect, turn=self.first
        )
        for move in self.moves:
            board.push(move)
        return board

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.size, self.setup, self.moves))  # Kept: the graph looks up a whole game in each frame.


@dataclass(frozen=True, slots=True)
class Ruling:
    """What the rules say of a position."""

    outcome: Outcome | None = None
    winning_row: tuple[Point, ...] = ()
    fouls: tuple[tuple[Point, str], ...] = ()
    """The points forbidden to black, each with its reason."""


@lru_cache(maxsize=512)
def judge(position: Position) -> Ruling:
    """Apply the rules. Call `load_rules` on another thread first, or this may stop to compile."""
    board = position.board()
    if board.outcome:
        return Ruling(board.outcome, tuple(board.winning_row()))
    return Ruling(fouls=tuple((point, str(board.foul(point))) for point in board.forbidden()))


def load_rules() -> None:
    """Compile every kernel that `judge` and a checked move can reach."""
    black, white = [(1, 3), (2, 3), (3, 1), (3, 2)], [(0, 7), (1, 7), (2, 7), (3, 7)]
    threes = Position(size=8, rule="renju", setup=(*((p, "black") for p in black), *((p, "white") for p in white)))
    judge.__wrapped__(threes)
    judge.__wrapped__(replace(threes, moves=((7, 0), (4, 7))))
