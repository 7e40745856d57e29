"""How search trees lie in memory, and how one is reused.

A tree is really a graph: nodes are found by the position's hash, and count their visits apart from the edges that
lead to them. Stones are never removed, so it has no cycles.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from gomoku.grid import GRID, Grid
from gomoku.jit import inlined, inner, kernel
from gomoku.vcf import SOLVER, Solver

NONE = -1

# A node is FRESH until it is sent to the network, WAITING for the answer, and then OPEN until its result is PROVEN.
FRESH, WAITING, OPEN, PROVEN = range(4)

# A search is NEW until its root has priors, and FULL when it cannot go on without more memory.
IDLE, NEW, RUNNING, FULL, DONE = range(5)


def _record(**fields: Any) -> np.dtype[Any]:
    return np.dtype((np.record, list(fields.items())), align=True)


class Node(Protocol):
    """Mirrors `NODE`. Values are seen by the side to move."""

    hash: int
    first: int  # Its edges are edges[first : first + count].
    visits: int
    copy: int  # Where `keep_subtree` has put it.
    value: float
    raw_value: float  # The network's value.
    count: int
    plies: int  # From a PROVEN node to the end of the game.
    state: int
    evaluated: bool  # A node with one move is passed through, and never sent to the network.
    narrow: bool  # It has legal moves without an edge that are not known to lose.
    exhausted: bool  # It is narrow, and the moves that it has are all proven.


class Edge(Protocol):
    """Mirrors `EDGE`."""

    prior: float
    child: int
    visits: int
    cell: int
    pending: int  # Simulations that wait for the network below it; each counts as a loss meanwhile.


class Head(Protocol):
    """Mirrors `HEAD`: one game's counters. The root is node 0."""

    status: int
    nodes: int
    edges: int
    half: int
    simulations: int  # Those begun.
    budget: int
    considered: int
    explore: int


class Settings(Protocol):
    """Mirrors `SETTINGS`: the numbers of a `SearchConfig`."""

    c_puct: float
    c_puct_growth: float
    fpu_reduction: float
    value_scale: float
    root_noise: float
    leaf_noise: float
    gumbel: int
    considered: int
    forced_moves: int
    vcf_nodes: int
    near: int
    proofs: int
    transpositions: int


NODE = _record(
    hash="i8",
    first="i4",
    visits="i4",
    copy="i4",
    value="f4",
    raw_value="f4",
    count="i2",
    plies="i2",
    state="u1",
    evaluated="?",
    narrow="?",
    exhausted="?",
)
EDGE = _record(prior="f4", child="i4", visits="i4", cell="i2", pending="i2")
HEAD = _record(**Head.__annotations__)
SETTINGS = _record(**Settings.__annotations__)


class Forest(NamedTuple):
    """The trees of all games. Nodes and edges have two halves, and a reused subtree is copied from one to the other."""

    settings: NDArray[Any]  # [1]
    solver: NDArray[Any]  # [1]
    heads: NDArray[Any]  # [game]
    grids: NDArray[Any]  # [game]
    nodes: NDArray[Any]  # [game, half, node]
    edges: NDArray[Any]  # [game, half, edge]
    table: NDArray[np.int32]  # [game, slot]: open addressing, from a hash to a node
    noise: NDArray[np.float32]  # [game, move]: the root's Gumbel or gamma variates
    cells: NDArray[np.int16]  # Scratch.


class Tree(NamedTuple):
    """One game's part of a `Forest`."""

    settings: Settings
    solver: Solver
    head: Head
    grid: Grid
    nodes: NDArray[Any]
    edges: NDArray[Any]
    table: NDArray[np.int32]
    noise: NDArray[np.float32]
    cells: NDArray[np.int16]


def new_forest(games: int, area: int, nodes: int, edges: int) -> Forest:
    """Allocate empty trees; `nodes` is a power of two."""
    return Forest(
        np.zeros(1, SETTINGS),
        np.zeros(1, SOLVER),
        np.zeros(games, HEAD),
        np.zeros(games, GRID),
        np.zeros((games, 2, nodes), NODE),
        np.zeros((games, 2, edges), EDGE),
        np.full((games, 2 * nodes), NONE, np.int32),
        np.zeros((games, area), np.float32),
        np.zeros(area, np.int16),
    )


def grown(forest: Forest, nodes: int, edges: int) -> Forest:
    """Return the same trees with more room."""
    games, area = forest.noise.shape
    spare = new_forest(games, area, nodes, edges)
    larger = forest._replace(nodes=spare.nodes, edges=spare.edges, table=spare.table)
    for game, head in enumerate(forest.heads):
        for new, old, used in ((larger.nodes, forest.nodes, head.nodes), (larger.edges, forest.edges, head.edges)):
            new[game, head.half, :used].view(np.uint8)[:] = old[game, head.half, :used].view(np.uint8)
        reindex(larger, game)
    return larger


@inlined
def tree_of(forest: Forest, game: int) -> Tree:
    """Return views of one game's tree."""
    head = forest.heads[game]
    return Tree(
        forest.settings[0],
        forest.solver[0],
        head,
        forest.grids[game],
        forest.nodes[game, head.half],
        forest.edges[game, head.half],
        forest.table[game],
        forest.noise[game],
        forest.cells,
    )


@inner
def slot_of(table: NDArray[np.int32], nodes: NDArray[Any], key: int) -> int:
    """Return the slot of `table` that holds the node with a hash, or the empty one where it belongs."""
    slot = key & (len(table) - 1)
    while table[slot] != NONE and nodes[table[slot]].hash != key:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@kernel
def reindex(forest: Forest, game: int) -> None:
    """Rebuild a game's table."""
    table, nodes = forest.table[game], forest.nodes[game, forest.heads[game].half]
    table[:] = NONE
    for index in range(forest.heads[game].nodes):
        table[slot_of(table, nodes, nodes[index].hash)] = index


@kernel
def keep_subtree(forest: Forest, game: int, reuse: bool) -> bool:
    """Make the node of the game's position the root and drop what it cannot reach; empty the tree if there is none.

    Return whether what is kept leaves little room.
    """
    old = tree_of(forest, game)
    head, nodes, edges = old.head, forest.nodes[game, old.head.half ^ 1], forest.edges[game, old.head.half ^ 1]
    root = old.table[slot_of(old.table, old.nodes, old.grid.hash)] if reuse else NONE
    head.half ^= 1
    head.nodes = head.edges = index = 0
    if root != NONE:
        nodes[0] = old.nodes[root]
        head.nodes = 1
    while index < head.nodes:
        node = nodes[index]
        source, node.first = node.first, head.edges
        for offset in range(node.count):
            edges[head.edges] = old.edges[source + offset]
            edge = edges[head.edges]
            head.edges += 1
            if edge.child != NONE:
                child = old.nodes[edge.child]
                if child.copy == NONE:
                    nodes[head.nodes] = child
                    child.copy = head.nodes
                    head.nodes += 1
                edge.child = child.copy
        index += 1
    reindex(forest, game)
    return 4 * head.nodes > 3 * len(nodes) or 4 * head.edges > 3 * len(edges)
