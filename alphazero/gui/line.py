"""One line through a tree, with the position at each of its nodes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

from gomoku.position import Position
from gomoku.records import Node
from gomoku.records.tree import SETUP, set_up, stated_turn, usual_turn
from gomoku.rules import Point, other


class Move(NamedTuple):
    """A stone of a line, placed in turn."""

    step: int
    """The index of its node."""

    before: Position
    point: Point


class Line:
    """From the root through `path`, and on by the first variation at every fork."""

    def __init__(self, empty: Position, path: Sequence[Node]) -> None:
        self.nodes = [*path[:-1], *path[-1].main_line()]
        self.positions = list(accumulate(self.nodes, position_after, initial=empty))[1:]
        self.numbers = list(accumulate(int(node.colour is not None) for node in self.nodes))
        """How many moves and passes have been made at each node."""

    @property
    def last(self) -> int:
        """The index of the last node."""
        return len(self.nodes) - 1

    @cached_property
    def moves(self) -> list[Move]:
        """The moves that can be judged."""
        return [
            Move(step, before, after.moves[-1])
            for step, (before, after) in enumerate(pairwise(self.positions), 1)
            if after.moves and (after.setup, after.moves[:-1]) == (before.setup, before.moves)
        ]

    @cached_property
    def ranks(self) -> list[int]:
        """Each node's place among its parent's children; 0 for the root."""
        return [0, *(rank_of(child, parent) for parent, child in pairwise(self.nodes))]


def position_after(position: Position, node: Node) -> Position:
    """Return the position at a node. Files hold all sorts, so this refuses nothing: a move on a stone is a pass."""
    if not SETUP.keys().isdisjoint(node.properties) or "PL" in node.properties:
        stones = position.stones()
        set_up(node, stones)
        following = node.children[0].colour if node.children else None
        turn = stated_turn(node) or following or usual_turn(stones)
        if (stones, turn) != (position.stones(), position.turn):
            setup = tuple((point, colour) for point, colour in stones.items() if max(point) < position.size)
            position = replace(position, setup=setup, first=turn, moves=())
    if node.colour is None:
        return position
    if node.move is None or node.move in position.moves or node.move in dict(position.setup):
        return replace(flattened(position), first=other(node.colour))
    if node.colour != position.turn:
        position = replace(flattened(position), first=node.colour)
    return replace(position, moves=(*position.moves, node.move))


def flattened(position: Position) -> Position:
    """Return the same stones and side to move, all set up."""
    return replace(position, setup=tuple(position.stones().items()), first=position.turn, moves=())


def rank_of(child: Node, parent: Node) -> int:
    """Return a node's place among its parent's children. `list.index` would compare whole trees."""
    return list(map(id, parent.children)).index(id(child))


def path_by_ranks(root: Node, ranks: Iterable[int]) -> list[Node]:
    """Return the path that `Line.ranks` describes, as far as the tree has it."""
    path = [root]
    for rank in list(ranks)[1:]:
        if not 0 <= rank < len(path[-1].children):
            break
        path.append(path[-1].children[rank])
    return path
