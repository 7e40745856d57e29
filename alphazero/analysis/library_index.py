"""From a position to the nodes of a library that have it, in trees that may since have been edited."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gomoku.records import Node
from gomoku.records.packed import NO_STONE, PackedNode, TreeArrays, stone_code
from gomoku.records.position_index import PositionIndex, PositionKey
from gomoku.records.tree import SETUP, set_up, stated_turn, usual_turn
from gomoku.rules import Colour, Point, other


class Place(NamedTuple):
    """One node of a library at which a position stands."""

    path: list[Node]
    """The nodes from the root down to it."""

    symmetry: int
    """Takes the points of these nodes to the board that was looked up; see `gomoku.symmetry.turn_point`."""

    @property
    def node(self) -> Node:
        """The node itself."""
        return self.path[-1]


class TreeIndex(ABC):
    """An index of entries, and the way from each back to its node."""

    def __init__(self, tree: TreeArrays) -> None:
        self._tree, self.positions = tree, PositionIndex(tree)

    def places(self, key: PositionKey) -> Iterator[Place]:
        """Yield the places of a position, less those that have been deleted."""
        entries, symmetries = self.positions.find(key)
        for entry, symmetry in zip(entries.tolist(), symmetries.tolist(), strict=True):
            if path := self._path(self._tree.lineage(entry)):
                yield Place(path, symmetry)

    @abstractmethod
    def _path(self, lineage: list[int]) -> list[Node] | None: ...


class PackedIndex(TreeIndex):
    """All of a packed tree, as its file had it."""

    def __init__(self, root: PackedNode) -> None:
        super().__init__(root.tree)
        self._root = root

    def _path(self, lineage: list[int]) -> list[Node] | None:
        path: list[Node] = [self._root]
        for entry in lineage[1:]:
            children = path[-1].children
            child = next((each for each in children if isinstance(each, PackedNode) and each.entry == entry), None)
            if child is None:
                return None
            path.append(child)
        return path


class NodeIndex(TreeIndex):
    """The nodes of some paths from a root, and all below the end of each, except for what is still packed."""

    def __init__(self, size: int, paths: Iterable[Sequence[Node]]) -> None:
        self._size = size
        self._nodes: list[Node | None] = [None]
        """Each entry's node. Entry 0 joins the roots, and each set-up stone has an entry with no node."""

        self._parents, self._stones, self._turns = [0], [NO_STONE], [False]
        for path in paths:
            entry = 0
            for node in path[:-1]:
                entry = self._add(node, entry)
            waiting = [(path[-1], entry)]
            while waiting:
                node, parent = waiting.pop()
                if not (isinstance(node, PackedNode) and node.packed):
                    entry = self._add(node, parent)
                    waiting += [(child, entry) for child in reversed(node.children)]
        parents, stones = np.array(self._parents, np.int32), np.array(self._stones, np.int16)
        super().__init__(TreeArrays(size, parents, stones, np.array(self._turns, np.uint8)))

    def _add(self, node: Node, parent: int) -> int:
        turn: Colour = "white" if self._turns[parent] else "black"
        if not SETUP.keys().isdisjoint(node.properties):
            before = self._stones_at(parent)
            set_up(node, after := dict(before))
            for point, colour in before.items() ^ after.items():  # Hashing a stone again takes it off the board.
                parent = self._append(None, parent, self._code(point, colour), turn)
            turn = (node.children[0].colour if node.children else None) or usual_turn(after)
        turn = other(node.colour) if node.colour else stated_turn(node) or turn
        stone = self._code(node.move, node.colour) if node.move and node.colour else NO_STONE
        return self._append(node, parent, stone, turn)

    def _append(self, node: Node | None, parent: int, stone: int, turn: Colour) -> int:
        self._nodes.append(node)
        self._parents.append(parent)
        self._stones.append(stone)
        self._turns.append(turn == "white")
        return len(self._nodes) - 1

    def _code(self, point: Point, colour: Colour) -> int:
        return stone_code(point, colour, self._size) if min(point) >= 0 and max(point) < self._size else NO_STONE

    def _stones_at(self, entry: int) -> dict[Point, Colour]:
        path = []
        while entry:
            path.append(self._nodes[entry])
            entry = self._parents[entry]
        stones: dict[Point, Colour] = {}
        for node in filter(None, reversed(path)):
            set_up(node, stones)
            if node.move and node.colour:
                stones[node.move] = node.colour
        return stones

    def _path(self, lineage: list[int]) -> list[Node] | None:
        path = [node for entry in lineage if (node := self._nodes[entry])]
        is_attached = all(id(child) in map(id, parent.children) for parent, child in pairwise(path))
        return path if self._nodes[lineage[-1]] and is_attached else None
