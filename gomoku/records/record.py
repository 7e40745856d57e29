"""One game, apart from any file format."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from gomoku.position import Position
from gomoku.records.tree import SETUP, Node, follow, setup_properties
from gomoku.rules import Colour, Outcome, Point, Rule, check_game, other

if TYPE_CHECKING:
    from gomoku import Board


class RecordWarning(UserWarning):
    """Part of a game could not be read or written; the rest was."""


class _KeptTree(NamedTuple):
    """A tree, and the record's fields as they were when it was taken, by which to see that they have been changed."""

    root: Node
    setup: dict[Point, Colour]
    first: Colour
    moves: list[Point]


@dataclass(slots=True)
class GameRecord:
    """A game, finished or not. The fields give its main line; `tree` has the variations and the notes too."""

    size: int
    rule: Rule
    moves: list[Point]
    connect: int = 0
    """Stones in a row to win. Left out, it is as on a `Board`: five, or the side of a smaller board."""

    setup: dict[Point, Colour] = field(default_factory=dict)
    """Stones that stood on the board before the first move."""

    first: Colour = "black"
    """Who made the first of `moves`."""

    black: str = ""
    white: str = ""
    result: Outcome | None = None
    """It may be one that the board does not show, as after a resignation or a forbidden move."""

    reason: str = ""
    _kept: _KeptTree | None = field(default=None, compare=False, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        self.moves = list(self.moves)
        self.connect = check_game(self.size, self.rule, self.connect or None)

    @classmethod
    def from_board(cls, board: Board, **details: Any) -> Self:
        """Return the game on `board`. `details` may give `black`, `white`, `result` and `reason`."""
        position, details = Position.from_board(board), {"result": board.outcome, **details}
        return cls(board.size, board.rule, board.moves, board.connect, board.setup, position.first, **details)

    @property
    def tree(self) -> Node:
        """The root of the game's tree, to read or to add to. Changing `moves` changes its main line to match."""
        kept = self._kept
        if kept and (kept.setup, kept.first, kept.moves) == (self.setup, self.first, self.moves):
            return kept.root
        keep_tree(self, root := self._rebuilt())
        return root

    @tree.setter
    def tree(self, root: Node) -> None:
        line = follow(root)
        self.setup, self.first, self.moves = line.setup, line.first, line.moves
        keep_tree(self, root)

    def node(self, plies: int) -> Node:
        """Return the node at which the first `plies` of `moves` have been played."""
        if not 0 <= plies <= len(self.moves):
            raise IndexError(f"the game has {len(self.moves)} moves, not {plies}")
        line = follow(self.tree)
        return line.nodes[plies - 1] if plies else line.start

    def add_variation(self, plies: int, moves: Iterable[Point | None]) -> Node:
        """Add a line that leaves the game after `plies` moves, and return its last node."""
        return self.node(plies).add_line(moves, other(self.first) if plies % 2 else self.first)

    def board(self, plies: int | None = None) -> Board:
        """Return a new board with the first `plies` moves played; by default, all."""
        return position_of(self, plies).board()

    def stones(self, colour: Colour) -> list[Point]:
        """Return the set-up stones of one colour."""
        return [point for point, owner in self.setup.items() if owner == colour]

    def _rebuilt(self) -> Node:
        """Return a tree for the fields as they are now, with the notes and variations of the moves that remain."""
        kept = self._kept
        if kept is None or (kept.setup, kept.first) != (self.setup, self.first):
            root = Node()
            notes = kept.root.properties if kept else {}
            root.properties = {name: list(values) for name, values in notes.items() if name not in (*SETUP, "PL")}
            root.properties |= setup_properties(self.setup, self.first)
            root.add_line(self.moves, self.first)
            return root
        line = follow(root := kept.root.copy())  # `dataclasses.replace` leaves two records with one tree.
        node, turn = line.start, self.first
        for ply, move in enumerate(self.moves):
            if node.children or ply < len(line.nodes):
                if ply < len(line.nodes) and line.nodes[ply].move == move:
                    node, turn = line.nodes[ply], other(turn)
                    continue
                del node.children[0], line.nodes[:]
            child = node.child(move, turn)
            node.children = [child, *(sibling for sibling in node.children if sibling is not child)]
            node, turn = child, other(turn)
        node.children = []
        return root


def keep_tree(record: GameRecord, root: Node) -> None:
    """Give a record its tree and leave the fields alone, though they may stop short of its main line's end."""
    record._kept = _KeptTree(root, dict(record.setup), record.first, list(record.moves))


def keep_notes(record: GameRecord, root: Node) -> None:
    """Give a record a root that has only properties. The nodes of its moves are made when its tree is asked for."""
    record._kept = _KeptTree(root, {}, "black", [])


def position_of(record: GameRecord, plies: int | None = None) -> Position:
    """Return the position after a record's first `plies` moves; by default, all."""
    setup, moves = tuple(record.setup.items()), tuple(record.moves[:plies])
    return Position(
        size=record.size, rule=record.rule, connect=record.connect, setup=setup, first=record.first, moves=moves
    )
