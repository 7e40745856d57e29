"""Depth-first proof-number search (Nagai's df-pn), with a limit on the length of the win.

The attacker follows the move that looks cheapest to prove, and the defender the one that looks cheapest to disprove.
The search stays below a node until its numbers exceed those of the second-best move. The current path is kept in the
graph, so the search takes the same course however often it is interrupted.
"""

import math

from gomoku.grid import Grid, play, undo
from gomoku.jit import as_int, inner, kernel
from mcts.solver.expand import expand_attacker, expand_defender, node_at
from mcts.solver.graph import AREA, LINES_PER_EXPANSION, Edge, Graph, Node
from mcts.tree import NONE

PAUSED, FULL, PROVEN, FAILED = range(4)

_SWITCH_FACTOR = 1.3
"""The search leaves a move only when it looks this many times worse than the second best, which avoids thrashing."""

_UNTRIED_PROOF = 2.0
"""The proof number of a threat whose defences are not yet known."""


@kernel
def advance(graph: Graph, grid: Grid, budget: int) -> tuple[int, int]:
    """Expand up to `budget` nodes. Return why it stopped, and how many it expanded."""
    head, expanded = graph.head[0], 0
    if not head.nodes:
        node_at(graph, grid, as_int(0))
        head.bounds[0, 0] = head.bounds[0, 1] = math.inf
    while True:
        depth = head.depth
        node, plies_left, attacking = graph.nodes[head.path[depth]], head.limit - depth, not depth & 1
        if not _has_room(graph):
            return FULL, expanded
        if node.count == NONE and _is_open(node, plies_left):
            if expanded == budget:
                return PAUSED, expanded
            if attacking:
                expand_attacker(graph, grid, node, plies_left)
            else:
                expand_defender(graph, grid, node, depth)
            expanded, head.descending = expanded + 1, False
        best, second_best = NONE, 0.0
        if _is_open(node, plies_left):
            best, second_best = (
                _update_attacker(graph, node, plies_left) if attacking else _update_defender(graph, node, plies_left)
            )
        most_proof, most_disproof = head.bounds[depth, 0], head.bounds[depth, 1]
        # A descent always reaches a leaf, so that rounding cannot make the search go round in a circle.
        over_bounds = depth > 0 and not head.descending and (node.proof >= most_proof or node.disproof >= most_disproof)
        if over_bounds or not _is_open(node, plies_left):
            if not depth:
                return PROVEN if 0 < node.won <= plies_left else FAILED, expanded
            head.depth, head.descending = depth - 1, False
            undo(grid, as_int(head.played[depth - 1]))
            continue
        edge = graph.edges[best]
        proof, disproof = _child_numbers(graph, edge, plies_left - 1)
        if attacking:
            head.bounds[depth + 1, 0] = min(most_proof, _SWITCH_FACTOR * second_best) / edge.weight
            head.bounds[depth + 1, 1] = most_disproof - node.disproof + disproof
        else:
            head.bounds[depth + 1, 0] = most_proof - node.proof + proof
            head.bounds[depth + 1, 1] = min(most_disproof, _SWITCH_FACTOR * second_best)
        play(grid, as_int(edge.cell))
        if edge.child == NONE:
            edge.child = node_at(graph, grid, depth + 1)
        head.played[depth], head.path[depth + 1] = edge.cell, edge.child
        head.depth, head.descending = depth + 1, True


@inner
def _update_attacker(graph: Graph, node: Node, plies_left: int) -> tuple[int, float]:
    """Update an OR node, where one move must win. Return the edge to follow, and the second-best proof number."""
    best, least, second_best, total = NONE, math.inf, math.inf, 0.0
    for index in range(node.first, node.first + node.count):
        edge = graph.edges[index]
        proof, disproof = _child_numbers(graph, edge, plies_left - 1)
        if not proof:
            plies_left = graph.nodes[edge.child].won + 1
            node.won, node.proof, node.disproof, least = plies_left, 1.0, 1.0, 0.0
        elif disproof:
            proof, total = proof * edge.weight, total + disproof
            second_best = min(second_best, max(proof, least))
            if proof < least:
                best, least = index, proof
    if least:
        node.proof, node.disproof = least, total
    return best, second_best


@inner
def _update_defender(graph: Graph, node: Node, plies_left: int) -> tuple[int, float]:
    """Update an AND node, where every move must lose. Return the edge to follow, and the second-best disproof."""
    best, least, second_best, total, longest = NONE, math.inf, math.inf, 0.0, as_int(node.plies)
    for index in range(node.first, node.first + node.count):
        edge = graph.edges[index]
        proof, disproof = _child_numbers(graph, edge, plies_left - 1)
        if not proof:
            longest = max(longest, as_int(graph.nodes[edge.child].won))
            continue
        total, second_best = total + proof, min(second_best, max(disproof, least))
        if disproof < least:
            best, least = index, disproof
    if node.plies >= plies_left:
        node.disproof = 0.0
    elif best == NONE:
        node.won, node.proof, node.disproof = longest + 1, 1.0, 1.0
    else:
        node.proof, node.disproof = total, least
    return best, second_best


@inner
def _child_numbers(graph: Graph, edge: Edge, plies_left: int) -> tuple[float, float]:
    """Return the proof and disproof numbers of an edge's child."""
    if edge.child == NONE:
        return _UNTRIED_PROOF, float(edge.disproof)
    child = graph.nodes[edge.child]
    if 0 < child.won <= plies_left:
        return 0.0, math.inf
    return child.proof if child.disproof else math.inf, child.disproof


@inner
def _is_open(node: Node, plies_left: int) -> bool:
    return node.disproof > 0 and not 0 < node.won <= plies_left


@inner
def _has_room(graph: Graph) -> bool:
    """Whether one more node can be expanded, however many moves it has and however long their lines."""
    head = graph.head[0]
    fits = head.nodes + AREA + 2 <= len(graph.nodes) and head.edges + AREA <= len(graph.edges)
    return bool(fits and head.lines + LINES_PER_EXPANSION <= len(graph.lines))
