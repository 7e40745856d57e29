"""The board: the checked face of the kernels."""

import operator
from collections.abc import Iterable
from typing import Literal, Self, cast

import numpy as np

from gomoku import grid as grids
from gomoku import renju, tactics
from gomoku.errors import GomokuError, IllegalMoveError, unknown
from gomoku.grid import BLACK, EMPTY, Grid, cell_at, point_at
from gomoku.jit import kernel
from gomoku.patterns import FOUR_FOUR, THREE_THREE, TOO_LONG
from gomoku.rules import COLOURS, RULE_SETS, Colour, Outcome, Point, Rule, check_game, format_point, parse_point

Foul = Literal["three-three", "four-four", "overline"]
_FOULS: dict[int, Foul] = {THREE_THREE: "three-three", FOUR_FOUR: "four-four", TOO_LONG: "overline"}
_GOES_ON, _WINS, _DRAWS, _REFUSED = range(4)


class Board:
    """A game in progress. A point is `(x, y)` from the top left, or text such as `"h8"`.

    `rule` is `freestyle`, `standard`, `renju`, `caro` or `caro_overline`.
    `connect` is the row that wins: 5, or in freestyle 3 or 4. Boards smaller than 5x5 default to their size.
    Even reading a board tries stones on it, so give each thread its own copy.
    """

    def __init__(self, size: int = 15, rule: str = "freestyle", connect: int | None = None) -> None:
        self.connect = check_game(size, rule, connect)
        self.size = int(size)
        self.rule = cast(Rule, rule)
        self.grid = grids.new_grid(self.size, self.rule, self.connect)
        """The kernels' state; not public."""
        self._side = BLACK  # Reading a record's field from Python is slow.
        self._moves: list[Point] = []
        self._setup: dict[Point, Colour] = {}
        self._outcome: Outcome | None = None

    @classmethod
    def from_stones(
        cls,
        black: Iterable[Point | str] = (),
        white: Iterable[Point | str] = (),
        size: int = 15,
        rule: str = "freestyle",
        connect: int | None = None,
        turn: Colour | None = None,
    ) -> Self:
        """Set up a position. By default black is to move, unless it has more stones than white."""
        board = cls(size, rule, connect)
        stones = [[board._checked(point) for point in points] for points in (black, white)]
        for side, points in enumerate(stones):
            for point in points:
                if point in board._setup:
                    raise IllegalMoveError(f"{format_point(point, size)} is set up twice")
                grids.place(board.grid, cell_at(point), side)
                board._setup[point] = COLOURS[side]
        if turn not in (None, *COLOURS):
            raise unknown("colour", turn, COLOURS)
        if turn == "white" or (turn is None and len(stones[0]) > len(stones[1])):
            grids.pass_turn(board.grid)
            board._side ^= 1
        winners = {colour for point, colour in board._setup.items() if board._row_through(point)}
        if len(winners) > 1:
            raise GomokuError("both sides have a winning row")
        board._outcome = winners.pop() if winners else None if board.legal_moves() else "draw"
        return board

    @property
    def turn(self) -> Colour:
        """The side to move."""
        return COLOURS[self._side]

    @property
    def outcome(self) -> Outcome | None:
        """The winner, `"draw"` once the side to move has no legal point, or None while the game goes on."""
        return self._outcome

    @property
    def moves(self) -> list[Point]:
        """The moves pushed so far."""
        return list(self._moves)

    @property
    def setup(self) -> dict[Point, Colour]:
        """The stones given to `from_stones`."""
        return dict(self._setup)

    def push(self, point: Point | str) -> None:
        """Play a move, or raise `IllegalMoveError` and change nothing."""
        point = self._checked(point)
        if self._outcome:
            raise IllegalMoveError(f"{format_point(point, self.size)} comes after the end of the game")
        effect = _push(self.grid, cell_at(point))
        if effect == _REFUSED:
            reason = "occupied" if self.stone(point) else f"forbidden ({self.foul(point)})"
            raise IllegalMoveError(f"{format_point(point, self.size)} is {reason}")
        self._outcome = self.turn if effect == _WINS else "draw" if effect == _DRAWS else None
        self._side ^= 1
        self._moves.append(point)

    def pop(self) -> Point:
        """Take back the last move and return it."""
        if not self._moves:
            raise IndexError("there is no move to take back")
        grids.undo(self.grid, cell_at(self._moves[-1]))
        self._outcome = None
        self._side ^= 1
        return self._moves.pop()

    def is_legal(self, point: Point | str) -> bool:
        """Whether `push` would take the move."""
        try:
            cell = cell_at(self._checked(point))
        except IllegalMoveError:
            return False
        return not self._outcome and renju.is_legal(self.grid, cell, self._side)

    def legal_moves(self) -> list[Point]:
        """Return the legal moves in row-major order; none once the game is over."""
        cells = np.empty(self.size**2, np.int16)
        count = 0 if self._outcome else tactics.legal_moves(self.grid, cells)
        return [point_at(cell) for cell in cells[:count].tolist()]

    def stone(self, point: Point | str) -> Colour | None:
        """Return the colour of the stone on a point."""
        side = int(self.grid.cells[cell_at(self._checked(point))])
        return None if side == EMPTY else COLOURS[side]

    def foul(self, point: Point | str) -> Foul | None:
        """Return why an empty point is forbidden to black, whoever is to move."""
        cell = cell_at(self._checked(point))
        if not RULE_SETS[self.rule].fouls or self.grid.cells[cell] != EMPTY:
            return None
        return _FOULS.get(renju.foul(self.grid, int(cell)))

    def forbidden(self) -> list[Point]:
        """Return black's forbidden points in row-major order, whoever is to move."""
        if not RULE_SETS[self.rule].fouls:
            return []
        cells = np.empty(self.size**2, np.int16)
        return [point_at(cell) for cell in cells[: renju.forbidden_cells(self.grid, cells)].tolist()]

    def winning_row(self) -> list[Point]:
        """Return the stones that won the game, or nothing."""
        if self._outcome not in COLOURS:
            return []
        return next(filter(None, map(self._row_through, self._moves[-1:] or self._setup)))

    def point(self, index: int) -> Point:
        """Return the point at a row-major index, the order of a network's policy."""
        return int(index) % self.size, int(index) // self.size

    def copy(self) -> Self:
        """Return an independent board with the same history."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), grid=grids.copy_grid(self.grid), _moves=self.moves)
        return other

    __copy__ = copy

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def __str__(self) -> str:
        """Draw the board: `X` is black, `O` white, and `*` forbidden to black."""
        marks = {None: ".", "black": "X", "white": "O"}
        columns = range(self.size)
        lines = [
            f"{self.size - y:2} " + " ".join("*" if self.foul((x, y)) else marks[self.stone((x, y))] for x in columns)
            for y in columns
        ]
        return "\n".join([*lines, "   " + " ".join(chr(ord("a") + x) for x in columns)])

    def __repr__(self) -> str:
        moves = "".join(format_point(point, self.size) for point in self._moves)
        return f"<Board {self.rule} {self.size}x{self.size} {moves}>"

    def _checked(self, point: Point | str) -> Point:
        if isinstance(point, str):
            return parse_point(point, self.size)
        try:
            x, y = map(operator.index, point)
        except (TypeError, ValueError):
            raise IllegalMoveError(f"{point!r} is not a point such as (7, 7) or 'h8'") from None
        if not (0 <= x < self.size and 0 <= y < self.size):
            raise IllegalMoveError(f"({x}, {y}) is off the {self.size}x{self.size} board")
        return x, y

    def _row_through(self, point: Point) -> list[Point]:
        cells, cell = self.grid.cells, cell_at(point)
        for step in grids.STEPS.tolist():
            first = last = cell
            while cells[first - step] == cells[cell]:
                first -= step
            while cells[last + step] == cells[cell]:
                last += step
            row = [point_at(each) for each in range(first, last + 1, step)]
            shut = cells[first - step] == cells[last + step] == cells[cell] ^ 1
            if RULE_SETS[self.rule].winning_row(COLOURS[cells[cell]], self.connect).wins(len(row), shut):
                return row
        return []


@kernel
def _push(grid: Grid, cell: int) -> int:
    if not renju.is_legal(grid, cell, grid.turn):
        return _REFUSED
    wins = grids.makes_five(grid, cell)
    grids.play(grid, cell)
    return _WINS if wins else _GOES_ON if renju.can_move(grid, grid.turn) else _DRAWS
