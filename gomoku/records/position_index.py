"""Finding a position in a tree, whatever the order of its moves and however the board is turned.

A position's key is the least of the Zobrist hashes of its eight images, combined with the side to move. Keys have 64
bits, so among ten million positions a look-up meets a wrong one about once in a hundred billion tries.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gomoku.jit import kernel
from gomoku.position import Position
from gomoku.records.packed import NO_STONE, TreeArrays, stone_code
from gomoku.rules import Point, other
from gomoku.symmetry import SYMMETRIES, move_maps, turn_point

_WHITE_TO_MOVE = np.uint64(0x9E3779B97F4A7C15)


@cache
def stone_hashes(size: int) -> NDArray[np.uint64]:
    """Return `[stone code, symmetry]`: the hash of a stone on the point to which a symmetry takes it."""
    hashes = np.random.default_rng(size).integers(0, 2**64, (size * size, 2), np.uint64)
    images = hashes[move_maps(size)].reshape(SYMMETRIES, -1).T
    return np.ascontiguousarray(np.vstack([np.zeros((1, SYMMETRIES), np.uint64), images]))


@cache
def symmetry_between(first: int, second: int) -> int:
    """Return the symmetry from one board to another, given those that take each of them to the same image."""
    probe, size = (0, 1), 5  # Each symmetry takes this point to a different place.
    image = turn_point(probe, size, first)
    return next(each for each in range(SYMMETRIES) if turn_point(turn_point(probe, size, each), size, second) == image)


class PositionKey:
    """What the indexes need to know of the position that is looked up."""

    def __init__(self, position: Position) -> None:
        self._position, size = position, position.size
        codes = [stone_code(point, colour, size) for point, colour in position.stones().items()]
        self._hashes = np.bitwise_xor.reduce(stone_hashes(size)[[NO_STONE, *codes]])
        self.value = np.uint64(_key(self._hashes, position.turn == "white"))
        self.symmetry = int(self._hashes.argmin())
        """The first symmetry that gives the least hash."""

        self._own_symmetries = np.flatnonzero(self._hashes == self._hashes[0]).tolist()

    def mirrors(self, point: Point) -> list[Point]:
        """Return the moves that are the same as one by the position's own symmetry, beginning with itself."""
        return list(dict.fromkeys(turn_point(point, self._position.size, each) for each in self._own_symmetries))

    def after_each_move(self) -> tuple[list[Point], NDArray[np.uint64]]:
        """Return the empty points, and the key of the position after a move on each."""
        position, size, stones = self._position, self._position.size, self._position.stones()
        points = [(x, y) for y in range(size) for x in range(size) if (x, y) not in stones]
        added = stone_hashes(size)[[stone_code(point, position.turn, size) for point in points]]
        return points, _key(self._hashes ^ added, other(position.turn) == "white")


class PositionIndex:
    """The entries of a tree, sorted by the keys of their positions. It takes 13 bytes an entry."""

    def __init__(self, tree: TreeArrays) -> None:
        keys, self._symmetries = np.empty(len(tree.parents), np.uint64), np.empty(len(tree.parents), np.uint8)
        links = tree.parents, tree.first_child, tree.next_sibling
        images = np.zeros(SYMMETRIES, np.uint64)
        _hash_tree(*links, tree.stones, tree.turns, stone_hashes(tree.size), images, keys, self._symmetries)
        self._entries = keys.argsort().astype(np.int32)
        keys.sort()
        self._keys = keys

    def find(self, key: PositionKey) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
        """Return the entries that have a position, in order, and the symmetry from the board of each to the key's."""
        entries = np.sort(
            self._entries[self._keys.searchsorted(key.value) : self._keys.searchsorted(key.value, "right")]
        )
        to_key = np.array([symmetry_between(each, key.symmetry) for each in range(SYMMETRIES)], np.uint8)
        return entries, to_key[self._symmetries[entries]]

    def has(self, keys: NDArray[np.uint64]) -> NDArray[np.bool_]:
        """Return whether some entry has each of these keys."""
        found: NDArray[np.bool_] = self._keys.take(self._keys.searchsorted(keys), mode="clip") == keys
        return found


def _key(hashes: NDArray[np.uint64], white_to_move: bool) -> Any:
    return hashes.min(-1) ^ (_WHITE_TO_MOVE if white_to_move else np.uint64(0))


@kernel
def _hash_tree(
    parents: NDArray[np.int32],
    first_child: NDArray[np.int32],
    next_sibling: NDArray[np.int32],
    stones: NDArray[np.int16],
    turns: NDArray[np.uint8],
    hashes: NDArray[np.uint64],
    images: NDArray[np.uint64],
    keys: NDArray[np.uint64],
    symmetries: NDArray[np.uint8],
) -> None:
    """Go through the tree depth first, with the hashes of the eight images of the board in `images`."""
    entry = 0
    while True:
        least = 0
        for symmetry in range(SYMMETRIES):
            images[symmetry] ^= hashes[max(stones[entry], NO_STONE), symmetry]
            if images[symmetry] < images[least]:
                least = symmetry
        keys[entry] = images[least] ^ _WHITE_TO_MOVE if turns[entry] else images[least]
        symmetries[entry] = least
        following = first_child[entry]
        while following < 0:
            if entry == 0:
                return
            for symmetry in range(SYMMETRIES):
                images[symmetry] ^= hashes[max(stones[entry], NO_STONE), symmetry]
            following, entry = next_sibling[entry], parents[entry]
        entry = following
