"""Victory by continuous fours under caro, where a four may have two answers and the attacker must beat both.

The defender can take the point that would make five, or shut the row at its free end. A win is therefore a tree, which
is stored in preorder as a list of cells. A five is `[five, NO_CELL]`. A four is `[four, five, end]`, followed by the
subtree for a block on `five` and then, unless `end` is `NO_CELL`, the subtree for a block on `end`.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gomoku.grid import CELLS, NO_CELL, STEPS, STRIDE, Grid, find_threat, lift, pattern_of, place, point_at
from gomoku.jit import as_int, inner, kernel, lowest_bit
from gomoku.patterns import FIVE, MAKES_FIVE, MAKES_FOUR, MAKES_WIN, REACH
from gomoku.rules import Point
from gomoku.tactics import blocks_of, in_line, shutting_cell

if TYPE_CHECKING:
    from gomoku.vcf import Solver

TREE_CELLS = 2048
"""The room for one tree. A search that outgrows it ends as if its budget were spent."""


class FourTree(NamedTuple):
    """The attacker's move, and how it wins after each block. The first block is on the point that would make five."""

    move: Point
    blocks: dict[Point, "FourTree"]

    def main_line(self) -> list[Point]:
        """Return both sides' moves to the five, with the blocks that resist longest."""
        lines = ([block, *tree.main_line()] for block, tree in self.blocks.items())
        return [self.move, *max(lines, key=len, default=[])]


def read_tree(cells: Iterator[int]) -> FourTree:
    """Read one stored tree from an iterator over its cells."""
    move, five = next(cells), next(cells)
    blocks = (five, next(cells)) if five else ()
    return FourTree(point_at(move), {point_at(block): read_tree(cells) for block in blocks if block})


@kernel
def find_tree(grid: Grid, solver: "Solver", plies_left: int, last: int, earlier: int) -> int:
    """Append a win for the side to move to `solver.tree`. Return its plies against the best defence, or 0.

    `last` and `earlier` are the attacker's two previous fours, or `NO_CELL`. It calls itself, so pass int64 scalars.
    """
    side, other, start, key = grid.turn, grid.turn ^ 1, solver.tree_size, grid.hash ^ solver.salt
    if start + 3 > TREE_CELLS:
        solver.budget = 0
        return 0
    if grid.counts[side, MAKES_FIVE]:
        solver.tree[start] = find_threat(grid, side, as_int(MAKES_FIVE), as_int(NO_CELL))
        solver.tree[start + 1], solver.tree_size = NO_CELL, start + 2
        return 1
    if plies_left < 3 or solver.failed[key & len(solver.failed) - 1] == key:
        return 0
    in_check = grid.counts[other, MAKES_FIVE] > 0
    blocks = blocks_of(grid, other) if in_check else (as_int(NO_CELL), as_int(NO_CELL))
    for threat in range(MAKES_WIN, (MAKES_FOUR if plies_left >= 5 else MAKES_WIN) - 1, -1):
        cell = as_int(NO_CELL)
        for _ in range(grid.counts[side, threat]):
            cell = find_threat(grid, side, threat, cell)
            if in_check and cell not in blocks:
                continue
            if threat != MAKES_WIN:  # A four that cannot be stopped is always tried, and costs nothing.
                if last and not (in_check or solver.thorough or in_line(cell, last) or in_line(cell, earlier)):
                    continue
                if solver.budget <= 0:
                    return 0
                solver.budget -= 1
            place(grid, cell, side)
            five = find_threat(grid, side, as_int(MAKES_FIVE), as_int(NO_CELL))
            end = shutting_cell(grid, five, side)
            solver.tree[start], solver.tree[start + 1], solver.tree[start + 2] = cell, five, end
            solver.tree_size, longest = start + 3, 0
            for block in (five, end):
                if block:
                    place(grid, block, other)
                    plies = find_tree(grid, solver, as_int(plies_left - 2), cell, last or cell)
                    lift(grid, block)
                    longest = max(longest, plies) if plies else 0
                    if not plies:
                        break
            lift(grid, cell)
            if longest:
                return longest + 2
    solver.failed[key & len(solver.failed) - 1] = key
    return 0


@kernel
def mark_zone(grid: Grid, attacker: int, tree: NDArray[np.int16], start: int, zone: NDArray[np.uint8]) -> int:
    """Mark every cell where one more stone of the defender might spoil the subtree at `start`. Return where that ends.

    Such a stone takes one of the tree's cells, lies at an end of one of its fives, or gives the defender a four along
    the way. It calls itself, so pass int64 scalars.
    """
    move, five = as_int(tree[start]), as_int(tree[start + 1])
    if not five:
        _mark_five(grid, attacker, move, zone)
        return start + 2
    zone[move] = True
    place(grid, move, attacker)
    _mark_five(grid, attacker, five, zone)
    for row in range(REACH, REACH + grid.width):
        for threat in range(MAKES_FOUR, MAKES_FIVE):
            columns = as_int(grid.marks[attacker ^ 1, threat, row])
            while columns:
                zone[row * STRIDE + lowest_bit(columns)] = True
                columns &= columns - 1
    after = start + 3
    for block in (five, as_int(tree[start + 2])):
        if block:
            place(grid, block, attacker ^ 1)
            after = mark_zone(grid, attacker, tree, as_int(after), zone)
            lift(grid, block)
    lift(grid, move)
    return after


@inner
def _mark_five(grid: Grid, side: int, five: int, zone: NDArray[np.uint8]) -> None:
    """Mark a point that makes five, and the cells beyond both ends of each row that it completes."""
    zone[five] = True
    for line in range(4):
        if pattern_of(as_int(grid.codes[side, five]), line) == FIVE:
            for step in (STEPS[line], -STEPS[line]):
                end = five + step
                while grid.cells[end] == side:
                    end += step
                zone[end & CELLS - 1] = True
