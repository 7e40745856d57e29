"""The result of a search, read from its tree: the best move, the improved policy, the value and the main line."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gomoku.grid import cell_of, move_of
from gomoku.jit import as_int, inner, kernel
from mcts.gumbel import completed_value, mixed_value, pick_gumbel
from mcts.nodes import has_value, is_refuted, next_untried_prior
from mcts.tree import NONE, OPEN, PROVEN, Edge, Forest, Node, Tree, tree_of

ROW = np.dtype(
    [
        ("move", "i8"),
        ("visits", "i8"),
        ("plies", "i8"),
        ("prior", "f8"),
        ("policy", "f8"),
        ("value", "f8"),
        ("proven", "?"),
    ],
    align=True,
)
"""One root move. `policy` is the search's improvement on `prior`. `value` is NaN for a move not tried. `plies` counts
to the end of a game that is proven won (positive) or lost (negative), this move included, and is 0 otherwise.
`proven` is also set for a proven draw."""


@dataclass(frozen=True, slots=True)
class Result:
    """What a search found. Values are seen by the side to move at the root."""

    rows: NDArray[np.void]
    best: int
    """The index in `rows` of the move to play."""

    value: float
    """The value under the improved policy; NaN for an only move that was not searched."""

    leaf_value: float
    """The value at the end of the main line."""

    proven: bool
    simulations: int


class Summary(NamedTuple):
    """What `summarise` finds besides the rows; see `Result`."""

    moves: int
    best: int
    value: float
    leaf_value: float
    proven: bool
    simulations: int


def read_result(forest: Forest, game: int) -> Result:
    """Summarise a game's search, finished or not. The rows are in the order of their moves."""
    area = forest.played.shape[1]
    rows = np.empty(area, ROW)
    found = summarise(forest, game, rows, np.empty(area, np.int16))
    order = np.argsort(rows["move"][: found.moves])
    best = order.tolist().index(found.best)
    return Result(rows[order], best, found.value, found.leaf_value, found.proven, found.simulations)


def main_line(forest: Forest, game: int, move: int) -> list[int]:
    """Return the moves of the main line that begins with a root move."""
    line = np.empty(forest.played.shape[1], np.int16)
    length, _ = _write_main_line(forest, game, move, line)
    return [int(each) for each in line[:length]]


@kernel
def summarise(forest: Forest, game: int, rows: NDArray[np.void], line: NDArray[np.int16]) -> Summary:
    """Fill one of `rows` for each root move: first the edges, and then the untried moves. `line` is scratch space."""
    tree = tree_of(forest, game)
    root, gumbel = tree.nodes[0], tree.settings.gumbel
    edges, proven = tree.edges[root.first : root.first + root.count], root.state == PROVEN
    count, (mixed, scale) = root.count + root.untried, mixed_value(tree)
    best = pick_gumbel(tree, as_int(1 << 40)) if gumbel and root.state == OPEN else NONE
    if best == NONE:
        best = _best_edge(tree, root)
    base = completed_value(tree, edges[best], mixed) if best < root.count else mixed
    untried = 0.0 if proven else math.exp(min(scale * (mixed - base), 300.0)) if gumbel else 1e-9
    total = weight = weighted = 0.0
    for offset in range(count):
        row = rows[offset]
        row["value"], row["plies"], row["visits"], row["proven"] = math.nan, 0, 0, False
        if offset >= root.count:
            move = root.moves + count - 1 - offset
            row["move"] = move_of(tree.grid, as_int(tree.cells[move]))
            row["prior"] = tree.priors[move] if root.state >= OPEN else 1 / count
            row["policy"] = row["prior"] * untried
            total += row["policy"]
            continue
        edge = edges[offset]
        row["move"], row["visits"], row["prior"] = move_of(tree.grid, as_int(edge.cell)), edge.visits, edge.prior
        if proven and count == 1:
            row["value"], row["plies"], row["proven"] = root.value, root.value * root.plies, True
        elif has_value(tree.nodes, edge):
            child = tree.nodes[edge.child]
            row["value"] = -child.value
            if child.state == PROVEN:
                row["plies"], row["proven"] = -child.value * (child.plies + 1), True
        if proven:
            row["policy"] = _rank(tree, edge)[0] == _rank(tree, edges[best])[0]
        elif is_refuted(tree, edge):
            row["policy"] = offset == best
        elif gumbel:
            row["policy"] = edge.prior * math.exp(min(scale * (completed_value(tree, edge, mixed) - base), 300.0))
        else:
            row["policy"] = edge.visits + 1e-9 * edge.prior
        total += row["policy"]
        if not math.isnan(row["value"]):
            weight += row["policy"]
            weighted += row["policy"] * row["value"]
    for offset in range(count):
        rows[offset]["policy"] /= total
    value = root.value if proven else weighted / weight if weight else root.raw_value if root.evaluated else math.nan
    leaf_value = value if math.isnan(value) else _write_main_line(forest, game, rows[best]["move"], line)[1]
    return Summary(count, best, value, leaf_value, proven, tree.head.simulations)


@kernel
def _write_main_line(forest: Forest, game: int, move: int, line: NDArray[np.int16]) -> tuple[int, float]:
    """Write into `line` the main line that begins with a root move. Return its length and the value at its end."""
    tree = tree_of(forest, game)
    node, length, sign, line[0] = tree.nodes[0], 1, 1.0, move
    offset = 0
    while offset < node.count and tree.edges[node.first + offset].cell != cell_of(tree.grid, move):
        offset += 1
    while offset < node.count and has_value(tree.nodes, tree.edges[node.first + offset]):
        node, sign = tree.nodes[tree.edges[node.first + offset].child], -sign
        offset = _best_edge(tree, node)
        if offset < node.count and (node.state == PROVEN or has_value(tree.nodes, tree.edges[node.first + offset])):
            line[length] = move_of(tree.grid, as_int(tree.edges[node.first + offset].cell))
            length += 1
    return length, sign * (node.raw_value if node.evaluated and node.state != PROVEN else node.value)


@inner
def _best_edge(tree: Tree, node: Node) -> int:
    """Return the offset of the edge that ranks highest, or `node.count` if the next untried move is better."""
    best, best_rank = as_int(node.count), (0 if node.untried else -1001, 0, next_untried_prior(tree, node) - 2.0)
    for offset in range(node.count):
        if _rank(tree, tree.edges[node.first + offset]) > best_rank:
            best, best_rank = offset, _rank(tree, tree.edges[node.first + offset])
    return best


@inner
def _rank(tree: Tree, edge: Edge) -> tuple[int, int, float]:
    """Return a move's sort key: proven wins rank highest, then other moves by visits, and proven losses lowest.

    A faster win ranks above a slower one, and a slower loss above a faster one.
    """
    if not has_value(tree.nodes, edge):
        return 0, 0, edge.prior - 2.0
    child = tree.nodes[edge.child]
    decided = child.state == PROVEN and tree.settings.proofs
    return int(-child.value * (1000 - child.plies)) if decided else 0, as_int(edge.visits), -np.float64(child.value)
