"""A position as plain data: it needs no Numba, and can be handed to another thread or process."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, zip_longest
from typing import TYPE_CHECKING, Self

import gomoku
from gomoku.errors import IllegalMoveError
from gomoku.rules import COLOURS, Colour, Point, Rule, format_point, other

if TYPE_CHECKING:
    from gomoku.board import Board


@dataclass(frozen=True, kw_only=True)
class Position:
    """The moves played from a start. Equal positions are one dictionary key."""

    size: int = 15
    rule: Rule = "freestyle"
    connect: int = 5
    setup: tuple[tuple[Point, Colour], ...] = ()
    first: Colour = "black"
    moves: tuple[Point, ...] = ()

    @classmethod
    def from_board(cls, board: "Board") -> Self:
        """Return the position on a board."""
        moves, setup = tuple(board.moves), tuple(board.setup.items())
        first = other(board.turn) if len(moves) % 2 else board.turn
        return cls(size=board.size, rule=board.rule, connect=board.connect, setup=setup, first=first, moves=moves)

    @property
    def turn(self) -> Colour:
        """The side to move."""
        return other(self.first) if len(self.moves) % 2 else self.first

    def stones(self) -> dict[Point, Colour]:
        """Return every stone on the board."""
        sides = (self.first, other(self.first))
        return dict(self.setup) | {move: sides[ply % 2] for ply, move in enumerate(self.moves)}

    def with_stones(self, stones: Mapping[Point, Colour], turn: Colour) -> Self:
        """Return the same kind of game with other stones: as moves in their order if the sides can have taken turns."""
        black, white = ([point for point, side in stones.items() if side == colour] for colour in COLOURS)
        if len(black) - len(white) != (turn == "white"):
            return replace(self, setup=tuple(stones.items()), first=turn, moves=())
        moves = tuple(filter(None, chain.from_iterable(zip_longest(black, white))))
        return replace(self, setup=(), first="black", moves=moves)

    def after(self, point: Point) -> Self:
        """Return the position after a move on a free point. Fouls and fives are not looked for."""
        if not (0 <= point[0] < self.size and 0 <= point[1] < self.size):
            raise IllegalMoveError(f"{point[0]},{point[1]} is off the {self.size}x{self.size} board")
        if point in self.moves or point in dict(self.setup):
            raise IllegalMoveError(f"{point[0]},{point[1]} is occupied")
        return replace(self, moves=(*self.moves, point))

    def name(self, point: Point) -> str:
        """Return a point as people write it, such as `h8`."""
        return format_point(point, self.size)

    def board(self) -> "Board":
        """Return a new board; raise `GomokuError` if the moves break the rules."""
        black, white = ([point for point, side in self.setup if side == colour] for colour in COLOURS)
        board = gomoku.Board.from_stones(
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
