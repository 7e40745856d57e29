"""Reading a searched tree."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gomoku.grid import move_of
from gomoku.jit import as_int, inner, kernel
from mcts.gumbel import improved_logit, mixed_value, pick_gumbel
from mcts.nodes import has_value, is_refuted
from mcts.tree import NONE, PROVEN, Edge, Forest, Node, Tree, tree_of

ROW = np.dtype(
    [("move", "i8"), ("visits", "i8"), ("plies", "i8"), ("prior", "f8"), ("policy", "f8"), ("value", "f8")], align=True
)
"""One root move. `policy` is the search's improvement on `prior`. `value` is NaN for a move not tried. `plies` counts
to the end of a game that is proven won (positive) or lost (negative), this move included, and is 0 otherwise."""


@dataclass(frozen=True, slots=True)
class Result:
    """What a search found. Values are seen by the side to move at the root."""

    rows: NDArray[np.void]
    best: int
    """The row of the move to play."""

    value: float
    """The value under the improved policy; NaN for an only move that was not searched."""

    leaf_value: float
    """The value at the end of the main line."""

    proven: bool
    simulations: int


def read_result(forest: Forest, game: int) -> Result:
    """Summarise a game's search, finished or not."""
    rows = np.empty(len(forest.cells), ROW)
    findings = _summarise(forest, game, rows)
    return Result(rows[: findings[0]], *findings[1:])


def main_line(forest: Forest, game: int, row: int) -> list[int]:
    """Return the moves of the main line that begins with a root move."""
    length, _ = _follow(forest, game, row)
    return [int(move) for move in forest.cells[:length]]


@kernel
def _summarise(forest: Forest, game: int, rows: NDArray[np.void]) -> tuple[int, int, float, float, bool, int]:
    tree = tree_of(forest, game)
    root = tree.nodes[0]
    edges, proven = tree.edges[root.first : root.first + root.count], root.state == PROVEN
    best = pick_gumbel(tree, 1 << 40) if tree.settings.gumbel and not proven else NONE
    if best == NONE:
        best = _favourite(tree, root)
    mixed, scale = mixed_value(tree)
    base = improved_logit(tree, edges[best], mixed, scale)
    total = weight = weighted = 0.0
    for offset in range(root.count):
        edge, row = edges[offset], rows[offset]
        row["move"], row["visits"], row["prior"] = move_of(tree.grid, edge.cell), edge.visits, edge.prior
        row["value"], row["plies"] = math.nan, 0
        if proven and root.count == 1:
            row["value"], row["plies"] = root.value, root.value * root.plies
        elif has_value(tree.nodes, edge):
            child = tree.nodes[edge.child]
            row["value"] = -child.value
            if child.state == PROVEN:
                row["plies"] = -child.value * (child.plies + 1)
        if proven:
            row["policy"] = _merit(tree, edge)[0] == _merit(tree, edges[best])[0]
        elif is_refuted(tree, edge):
            row["policy"] = offset == best
        elif tree.settings.gumbel:
            row["policy"] = math.exp(min(improved_logit(tree, edge, mixed, scale) - base, 300.0))
        else:
            row["policy"] = edge.visits + 1e-9 * edge.prior
        total += row["policy"]
        if not math.isnan(row["value"]):
            weight += row["policy"]
            weighted += row["policy"] * row["value"]
    for offset in range(root.count):
        rows[offset]["policy"] /= total
    value = root.value if proven else weighted / weight if weight else root.raw_value if root.evaluated else math.nan
    leaf_value = value if math.isnan(value) else _follow(forest, game, as_int(best))[1]
    return root.count, best, value, leaf_value, proven, tree.head.simulations


@kernel
def _follow(forest: Forest, game: int, offset: int) -> tuple[int, float]:
    """Write the main line into `forest.cells`; return its length, and the value at its end."""
    tree = tree_of(forest, game)
    node, length, sign = tree.nodes[0], 0, 1.0
    while True:
        edge = tree.edges[node.first + offset]
        tree.cells[length] = move_of(tree.grid, edge.cell)
        length += 1
        if not has_value(tree.nodes, edge):
            break
        node, sign = tree.nodes[edge.child], -sign
        if not node.count:
            break
        offset = _favourite(tree, node)
        if node.state != PROVEN and not has_value(tree.nodes, tree.edges[node.first + offset]):
            break
    return length, sign * (node.raw_value if node.evaluated and node.state != PROVEN else node.value)


@inner
def _favourite(tree: Tree, node: Node) -> int:
    best = 0
    for offset in range(1, node.count):
        if _merit(tree, tree.edges[node.first + offset]) > _merit(tree, tree.edges[node.first + best]):
            best = offset
    return best


@inner
def _merit(tree: Tree, edge: Edge) -> tuple[int, int, float]:
    """Rank moves: the fastest win, then the most visited, and last the slowest loss."""
    if not has_value(tree.nodes, edge):
        return 0, 0, edge.prior - 2.0
    child = tree.nodes[edge.child]
    decided = child.state == PROVEN and tree.settings.proofs
    return int(-child.value * (1000 - child.plies)) if decided else 0, as_int(edge.visits), -np.float64(child.value)
