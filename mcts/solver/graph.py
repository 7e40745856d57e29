"""The memory layout of a proof-number search.

The attacker moves at even depths. Stones are never removed, so a position has one depth however it is reached, and so
one number of plies left. The limit on the length of the win only ever falls, so a disproven node stays disproven, and
a proof that has become too long is searched again.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from gomoku.grid import CELLS
from gomoku.jit import record
from gomoku.rules import MAX_SIZE
from gomoku.vcf import SOLVER
from gomoku.vcf_tree import TREE_CELLS
from mcts.tree import NONE, reindex

AREA = MAX_SIZE**2
_DEPTHS = AREA + 4

LINES_PER_EXPANSION = (AREA + 1) * TREE_CELLS
"""The most cells of `Graph.lines` that one expansion can fill: a win by fours for the node, and one for each child."""


class Node(Protocol):
    """A position: the fields of the `NODE` record."""

    hash: int
    proof: float  # The proof number: the work that proving a win is expected to take.
    disproof: float  # The disproof number, likewise. It is 0 once there is no win within the limit.
    first: int  # Its edges are edges[first : first + count].
    line: int  # Its win by fours, or the threat against the defender, begins at lines[line].
    count: int  # NONE until it is expanded.
    plies: int
    won: int  # Plies to the five in the shortest proof so far, or 0.


class Edge(Protocol):
    """A move: the fields of the `EDGE` record."""

    child: int
    weight: float  # The child's proof number is multiplied by this, so that unlikely attacks are tried later.
    disproof: float  # Stands in for the child's disproof number until the child exists.
    cell: int


class Head(Protocol):
    """The search's settings, counters and current path: the fields of the `HEAD` record."""

    limit: int  # The most plies to the five.
    fours_only: int
    effort: int  # How many fours may be tried to find one threat.
    gave_up: int  # `effort` ran out at least once, so a failure proves nothing.
    function: int  # The function and context of a native evaluator, or 0.
    context: int
    nodes: int
    edges: int
    lines: int
    depth: int
    descending: int
    path: NDArray[np.int32]  # [depth]: nodes
    played: NDArray[np.int16]  # [depth]: cells
    bounds: NDArray[np.float64]  # [depth, 2]: the proof and disproof numbers at which the search turns back


NODE = record(hash="i8", proof="f8", disproof="f8", first="i4", line="i4", count="i2", plies="i2", won="i2")
EDGE = record(child="i4", weight="f4", disproof="f4", cell="i2")
HEAD = record(
    **{name: np.int64 for name, kind in Head.__annotations__.items() if kind is int},
    path=(np.int32, _DEPTHS),
    played=(np.int16, _DEPTHS),
    bounds=(np.float64, (_DEPTHS, 2)),
)


class Graph(NamedTuple):
    """The positions that have been seen. The root is node 0."""

    head: NDArray[Any]  # [1]
    solver: NDArray[Any]  # [1]
    nodes: NDArray[Any]
    edges: NDArray[Any]
    lines: NDArray[np.int16]
    table: NDArray[np.int32]  # The transposition table, from a hash to a node.
    cells: NDArray[np.int16]  # Scratch space, as are `zone` and `logits`.
    zone: NDArray[np.uint8]
    logits: NDArray[np.float32]


_EDGES, _LINES = 32, 8
"""How many edges, and cells of `lines`, are allocated for each node."""

BYTES_A_NODE = NODE.itemsize + _EDGES * EDGE.itemsize + 2 * _LINES + 8


def new_graph(nodes: int = 2048) -> Graph:
    """Allocate room for a number of nodes, a power of two."""
    return Graph(
        np.zeros(1, HEAD),
        np.zeros(1, SOLVER),
        np.zeros(nodes, NODE),
        np.zeros(_EDGES * nodes, EDGE),
        np.zeros(_LINES * nodes + LINES_PER_EXPANSION, np.int16),
        np.full(2 * nodes, NONE, np.int32),
        np.zeros(AREA, np.int16),
        np.zeros(CELLS, np.uint8),
        np.zeros(AREA + 1, np.float32),
    )


def doubled(graph: Graph) -> Graph:
    """Return the same graph with twice the room."""
    larger = new_graph(2 * len(graph.nodes))._replace(head=graph.head)
    for name in ("nodes", "edges", "lines"):
        used = graph.head[name][0]
        getattr(larger, name)[:used].view(np.uint8)[:] = getattr(graph, name)[:used].view(np.uint8)
    reindex(larger.table, larger.nodes, graph.head["nodes"][0])
    return larger
