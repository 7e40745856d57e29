"""The memory layout of the search trees, and the reuse of a subtree from one move to the next.

A tree is really a graph: nodes are found by the position's hash, and count their visits apart from the edges that
lead to them. Stones are never removed, so it has no cycles.

An untried move costs six bytes, for its cell and its prior. It becomes an edge when it is first tried. A node keeps its
best untried move, the "next untried move", at the end of its list, so a simulation compares only that move and the
node's few edges.

Several threads may share a tree. A node's lock guards its edges and its untried moves, and the head's lock guards the
transposition table. A thread holds one node's lock at a time, and reads the values of that node's children unlocked.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from gomoku.grid import CELLS, GRID, Grid
from gomoku.jit import as_int, inlined, inner, kernel, record
from gomoku.vcf import SOLVER, Solver
from mcts.atomics import fetch_and_add

NONE = -1

# A node is FRESH until it is sent to the network, WAITING for the answer, and then OPEN until its result is PROVEN.
# A root is PLANNED if the caller says which move each simulation follows. It has no value and no proof of its own.
FRESH, WAITING, OPEN, PROVEN, PLANNED = range(5)

LONGEST_PLAN = 4096

# A search is NEW until its root has priors.
IDLE, NEW, RUNNING, DONE = range(4)


class Node(Protocol):
    """A position in the tree: the fields of the `NODE` record. Values are seen by the side to move."""

    hash: int
    first: int  # Its edges are edges[first : first + count].
    moves: int  # Its untried moves are cells[moves : moves + untried], with their priors.
    visits: int
    new_index: int  # Its index in the other half, once `keep_subtree` has copied it.
    lock: int
    value: float
    raw_value: float  # The network's value.
    certainty: float  # The mean over its visits of `raw_certainty`.
    raw_certainty: float  # The weight of the network's value in a mean: 1 for no error, or none known.
    count: int
    capacity: int  # The size of its block of edges. They are moved to a larger block when it is full.
    untried: int
    plies: int  # From a PROVEN node to the end of the game.
    state: int
    evaluated: bool  # A node with one move is passed through, and never sent to the network.
    near_only: bool  # It lists only the moves near a stone. Its other legal moves are not known to lose.
    needs_far_moves: bool  # It is `near_only`, and all the moves that it lists are proven.


class Edge(Protocol):
    """A move that has been tried: the fields of the `EDGE` record."""

    prior: float
    child: int
    visits: int
    cell: int
    pending: int  # Virtual losses: the simulations through this edge that still wait for the network.


class Head(Protocol):
    """The counters of one game's search: the fields of the `HEAD` record. The root is node 0."""

    status: int
    nodes: int  # How many nodes, edges and untried moves are allocated.
    edges: int
    moves: int
    full: int  # The search cannot go on without more memory.
    resume_depth: int  # Where the interrupted descent then goes on, so that growing does not change the search.
    half: int  # Which half of the double buffers holds the tree.
    root_stones: int  # A grid's further stones lie along the last path that needed it.
    simulations: int  # How many have begun.
    budget: int  # How many are allowed.
    considered: int  # The number of root moves that sequential halving starts from.
    explore: int  # Whether noise is added.
    random: int  # The state of the game's random number generator.
    plan_length: int  # For a PLANNED root, the entries of the plan that are in use.
    helpers: int  # How many threads are searching this tree besides the first.
    paused: int  # Tells those threads to return.
    lock: int


class Settings(Protocol):
    """A `SearchConfig` in a form that kernels can read: the fields of the `SETTINGS` record."""

    c_puct: float
    c_puct_growth: float
    fpu_reduction: float
    uncertainty_bonus: float
    policy_temperature: float
    value_scale: float
    root_noise: float
    leaf_noise: float
    noise_alpha: float
    gumbel: int
    use_uncertainty: int
    considered: int
    forced_moves: int
    vcf_nodes: int
    near: int
    proofs: int
    transpositions: int


NODE = record(
    hash="i8",
    first="i4",
    moves="i4",
    visits="i4",
    new_index="i4",
    lock="i4",
    value="f4",
    raw_value="f4",
    certainty="f4",
    raw_certainty="f4",
    count="i2",
    capacity="i2",
    untried="i2",
    plies="i2",
    state="u1",
    evaluated="?",
    near_only="?",
    needs_far_moves="?",
)
EDGE = record(prior="f4", child="i4", visits="i4", cell="i2", pending="i2")
HEAD = record(**Head.__annotations__)
SETTINGS = record(**Settings.__annotations__)

allocate_edges, allocate_moves, count_simulations = map(fetch_and_add, ("edges", "moves", "simulations"))


class Forest(NamedTuple):
    """The trees of all games. Arrays with a `half` axis are double buffers: a reused subtree is copied across."""

    settings: NDArray[Any]  # [1]
    solver: NDArray[Any]  # [1]
    heads: NDArray[Any]  # [game]
    grids: NDArray[Any]  # [game]
    nodes: NDArray[Any]  # [game, half, node]
    edges: NDArray[Any]  # [game, half, edge]
    cells: NDArray[np.int16]  # [game, half, move]
    priors: NDArray[np.float32]  # [game, half, move]
    table: NDArray[np.int32]  # [game, slot]: the transposition table, from a hash to a node
    paths: NDArray[np.int32]  # [game, depth, 3]: the path of the latest descent
    played: NDArray[np.int16]  # [game, depth]: the cells from the root to the grid
    noise: NDArray[np.float32]  # [game, cell]: for the root, the exponentials of Gumbel variates, or gamma variates
    gammas: NDArray[np.float32]  # [cell]: scratch for the noise of a leaf
    listed: NDArray[np.int16]  # [move]: scratch for the cells of a new node
    plan: NDArray[np.int16]  # [simulation]: offsets of a PLANNED root's edges, which simulations follow in a cycle


PER_THREAD = ("solver", "grids", "paths", "played", "gammas", "listed")
"""The arrays of a `Forest` of which each thread needs its own copy."""


class Tree(NamedTuple):
    """One game's part of a `Forest`."""

    settings: Settings
    solver: Solver
    head: Head
    grid: Grid
    nodes: NDArray[Any]
    edges: NDArray[Any]
    cells: NDArray[np.int16]
    priors: NDArray[np.float32]
    table: NDArray[np.int32]
    played: NDArray[np.int16]
    noise: NDArray[np.float32]
    gammas: NDArray[np.float32]
    listed: NDArray[np.int16]
    plan: NDArray[np.int16]
    shared: bool  # Whether other threads are searching it too.


class Capacity(NamedTuple):
    """What one half of a tree can hold."""

    nodes: int
    edges: int
    moves: int

    @property
    def slots(self) -> int:
        """The size of the transposition table: a power of two that leaves it at least half empty."""
        return 2 << (self.nodes - 1).bit_length()

    @property
    def nbytes(self) -> int:
        """The memory of one game's tree."""
        return 2 * (self.nodes * NODE.itemsize + self.edges * EDGE.itemsize + self.moves * 6) + 4 * self.slots


def new_forest(games: int, area: int, capacity: Capacity) -> Forest:
    """Allocate empty trees."""
    return Forest(
        np.zeros(1, SETTINGS),
        np.zeros(1, SOLVER),
        np.zeros(games, HEAD),
        np.zeros(games, GRID),
        np.zeros((games, 2, capacity.nodes), NODE),
        np.zeros((games, 2, capacity.edges), EDGE),
        np.zeros((games, 2, capacity.moves), np.int16),
        np.zeros((games, 2, capacity.moves), np.float32),
        np.full((games, capacity.slots), NONE, np.int32),
        np.zeros((games, area + 1, 3), np.int32),
        np.zeros((games, area), np.int16),
        np.ones((games, CELLS), np.float32),
        np.ones(CELLS, np.float32),
        np.zeros(area, np.int16),
        np.zeros(LONGEST_PLAN, np.int16),
    )


def grown(forest: Forest, capacity: Capacity) -> Forest:
    """Return the same trees with more room."""
    games, area = forest.played.shape
    spare, counters = new_forest(games, area, capacity), {"nodes": "nodes", "edges": "edges"}
    counters |= {"cells": "moves", "priors": "moves"}
    larger = forest._replace(table=spare.table, **{name: getattr(spare, name) for name in counters})
    for game, head in enumerate(forest.heads):
        for name, counter in counters.items():
            used = np.s_[game, head.half, : head[counter]]
            getattr(larger, name)[used].view(np.uint8)[:] = getattr(forest, name)[used].view(np.uint8)
        reindex(larger.table[game], larger.nodes[game, head.half], head.nodes)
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
        forest.cells[game, head.half],
        forest.priors[game, head.half],
        forest.table[game],
        forest.played[game],
        forest.noise[game],
        forest.gammas,
        forest.listed,
        forest.plan,
        head.helpers > 0,
    )


@inner
def has_room(tree: Tree, spare: int) -> bool:
    """Whether `spare` more nodes fit, even if each lists every point and its parent's edges need a larger block."""
    head, most = tree.head, spare * len(tree.played)
    fits = head.nodes + spare <= len(tree.nodes) and head.moves + most <= len(tree.cells)
    return fits and head.edges + 3 * most <= len(tree.edges)


@inner
def slot_of(table: NDArray[np.int32], nodes: NDArray[Any], key: int) -> int:
    """Return the slot of `table` that holds the node with a hash, or the empty one where it belongs."""
    slot = key & (len(table) - 1)
    while table[slot] != NONE and nodes[table[slot]].hash != key:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@kernel
def reindex(table: NDArray[np.int32], nodes: NDArray[Any], count: int) -> None:
    """Rebuild a transposition table from the first `count` nodes."""
    for slot in range(len(table)):
        table[slot] = NONE
    for index in range(count):
        table[slot_of(table, nodes, nodes[index].hash)] = index


@kernel
def keep_subtree(forest: Forest, game: int, reuse: bool) -> None:
    """Make the position on the game's grid the root, and drop the nodes that cannot be reached from it.

    The tree is emptied if `reuse` is False or the position is not in it.
    """
    tree = tree_of(forest, game)
    tree.head.root_stones = tree.grid.stones
    root = tree.table[slot_of(tree.table, tree.nodes, tree.grid.hash)] if reuse else NONE
    copy_subtree(forest, game, as_int(root), as_int(0))


@kernel
def copy_subtree(forest: Forest, game: int, root: int, least_visits: int) -> None:
    """Copy the nodes below `root` into the other half of the buffers, which then holds the tree.

    A `least_visits` above 0 prunes. A move with fewer visits loses its subtree, and a proven node keeps only its main
    line. The move keeps its count of visits, so one that the search returns to will outlast a later pruning.
    """
    old = tree_of(forest, game)
    head = old.head
    head.half ^= 1
    head.nodes = head.edges = head.moves = head.full = head.resume_depth = index = 0
    new = tree_of(forest, game)
    if root != NONE:
        new.nodes[0] = old.nodes[root]
        head.nodes = 1
    while index < head.nodes:
        node = new.nodes[index]
        if least_visits and node.state == PROVEN:
            _keep_only_main_edge(old, node)
        source, target = np.uint64(node.moves), np.uint64(head.moves)
        for move in range(np.uint64(node.untried)):
            new.cells[target + move], new.priors[target + move] = old.cells[source + move], old.priors[source + move]
        first, node.first, node.moves, node.capacity = node.first, head.edges, head.moves, node.count
        head.moves += node.untried
        for offset in range(node.count):
            new.edges[head.edges] = old.edges[first + offset]
            edge = new.edges[head.edges]
            head.edges += 1
            if edge.child != NONE:
                child = old.nodes[edge.child]
                # The root's moves are reported, and a node that was never evaluated has only its child's value.
                needed = edge.visits >= least_visits or child.state == PROVEN or index == 0 or not node.evaluated
                if needed and child.new_index == NONE:
                    new.nodes[head.nodes] = child
                    child.new_index = head.nodes
                    head.nodes += 1
                edge.child = child.new_index
        index += 1
    reindex(new.table, new.nodes, head.nodes)


@inner
def _keep_only_main_edge(tree: Tree, node: Node) -> None:
    """Leave a proven node with the one move that its value and its length come from."""
    for index in range(node.first, node.first + node.count):
        if tree.edges[index].child != NONE:
            child = tree.nodes[tree.edges[index].child]
            if child.state == PROVEN and child.value == -node.value and child.plies == node.plies - 1:
                node.first, node.count, node.untried = index, 1, 0
                return
