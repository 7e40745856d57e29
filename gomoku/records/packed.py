"""A tree of millions of moves, kept in arrays. A `Node` is made only for the part of it that is looked at."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gomoku.jit import kernel
from gomoku.records.tree import LazyNode, Node
from gomoku.rules import COLOURS, Colour, Point

NO_STONE = 0
"""The stone code of a pass, and of the root."""

NOTE = -1
"""The stone code of an entry that is no move, and only adds to the properties of its parent."""


def stone_code(point: Point, colour: Colour, size: int) -> int:
    """Return the number, from 1, that stands for a stone in the arrays of a tree."""
    return 1 + 2 * (point[1] * size + point[0]) + (colour == "white")


def point_of(stone: int, size: int) -> Point | None:
    """Return the point of a stone code, or None if it places no stone."""
    if stone <= NO_STONE:
        return None
    y, x = divmod((stone - 1) // 2, size)
    return x, y


class TreeArrays:
    """The shape and the stones of a tree. Entry 0 is the root, and every other entry comes after its parent."""

    def __init__(
        self, size: int, parents: NDArray[np.int32], stones: NDArray[np.int16], turns: NDArray[np.uint8]
    ) -> None:
        """`turns` has the side to move after each entry: 0 for black, 1 for white."""
        self.size, self.parents, self.stones, self.turns = size, parents, stones, turns
        self.first_child, self.next_sibling = np.full_like(parents, -1), np.full_like(parents, -1)
        _link(parents, self.first_child, self.next_sibling)

    def children(self, entry: int) -> Iterator[int]:
        """Yield the entries below one, in order."""
        child = self.first_child.item(entry)
        while child >= 0:
            yield child
            child = self.next_sibling.item(child)

    def lineage(self, entry: int) -> list[int]:
        """Return the entries from the root down to one."""
        entries = [entry]
        while entries[-1]:
            entries.append(self.parents.item(entries[-1]))
        return entries[::-1]

    def sum_subtrees(self, weights: NDArray[np.bool_]) -> NDArray[np.int32]:
        """Return for each entry how many of `weights` are set, among itself and all that is below it."""
        sums = weights.astype(np.int32)
        _add_to_parents(self.parents, sums)
        return sums


class PackedTree(TreeArrays, ABC):
    """A tree of alternate moves whose notes are still in the form that its file gave them."""

    @abstractmethod
    def properties(self, entry: int) -> dict[str, list[str]]:
        """Return the properties of an entry's node."""

    @abstractmethod
    def may_hold(self, entry: int, name: str) -> bool:
        """Whether the node of an entry, or one below it, may have a property."""

    @cached_property
    def move_counts(self) -> NDArray[np.int32]:
        """For each entry, the number of moves and passes in its subtree, its own included."""
        is_move = self.stones != NOTE
        is_move[0] = False
        return self.sum_subtrees(is_move)


class PackedNode(LazyNode):
    """The node of an entry. Once it is unpacked it can be edited like any other, and the arrays stay as they were."""

    __slots__ = ("entry", "tree")

    def __init__(self, tree: PackedTree, entry: int = 0) -> None:
        colour = COLOURS[1 - tree.turns.item(entry)] if entry else None
        super().__init__(point_of(tree.stones.item(entry), tree.size), colour)
        self.tree, self.entry = tree, entry

    def _twin(self) -> Node:
        twin = PackedNode(self.tree, self.entry)
        twin.move, twin.colour = self.move, self.colour
        return twin

    def _unpack(self) -> tuple[dict[str, list[str]], list[Node]]:
        tree = self.tree
        moves = [child for child in tree.children(self.entry) if tree.stones.item(child) != NOTE]
        return tree.properties(self.entry), [PackedNode(tree, child) for child in moves]

    def _may_hold(self, name: str) -> bool:
        return not self.packed or self.tree.may_hold(self.entry, name)

    def _known_move_count(self) -> int | None:
        return self.tree.move_counts.item(self.entry) if self.packed else None


@kernel
def _link(parents: NDArray[np.int32], first_child: NDArray[np.int32], next_sibling: NDArray[np.int32]) -> None:
    for entry in range(len(parents) - 1, 0, -1):
        next_sibling[entry] = first_child[parents[entry]]
        first_child[parents[entry]] = entry


@kernel
def _add_to_parents(parents: NDArray[np.int32], sums: NDArray[np.int32]) -> None:
    for entry in range(len(parents) - 1, 0, -1):
        sums[parents[entry]] += sums[entry]
