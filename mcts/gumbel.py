"""Gumbel sequential halving at the root (Danihelka et al., "Policy improvement by planning with Gumbel", 2022)."""

import math

from gomoku.grid import move_of
from gomoku.jit import inner
from mcts.nodes import has_value, is_refuted
from mcts.tree import NONE, Edge, Tree

_VISITS_OFFSET = 50


@inner
def pick_gumbel(tree: Tree, visits: int) -> int:
    """Return the offset of the best root edge among those with `visits` visits, or `NONE` if all are refuted.

    A refuted move leaves a gap in the schedule; the moves nearest below `visits` fill it.
    """
    root = tree.nodes[0]
    mixed, scale = mixed_value(tree)
    best, best_rank, best_score = NONE, -(1 << 62), -math.inf
    for offset in range(root.count):
        edge = tree.edges[root.first + offset]
        seen = edge.visits + edge.pending
        rank = seen if seen <= visits else -seen
        if rank < best_rank or is_refuted(tree, edge):
            continue
        score = tree.noise[move_of(tree.grid, edge.cell)] + improved_logit(tree, edge, mixed, scale)
        if rank > best_rank or score > best_score:
            best, best_rank, best_score = offset, rank, score
    return best


@inner
def scheduled_visits(considered: int, budget: int, simulation: int) -> int:
    """Return how often the move that a simulation takes has been visited before, under sequential halving."""
    if considered <= 1:
        return simulation
    phases, visits = math.ceil(math.log2(considered)), 0
    while True:
        rounds = max(1, budget // (phases * considered))
        if simulation < rounds * considered:
            return visits + simulation // considered
        simulation -= rounds * considered
        visits += rounds
        considered = max(2, considered // 2)


@inner
def mixed_value(tree: Tree) -> tuple[float, float]:
    """Return the value that stands in for unvisited root moves, and the weight of values against logits."""
    root = tree.nodes[0]
    visits, most, mass, total = 0, 0, 0.0, 0.0
    for edge in tree.edges[root.first : root.first + root.count]:
        if has_value(tree.nodes, edge) and not is_refuted(tree, edge):
            visits += edge.visits
            most = max(most, edge.visits)
            mass += edge.prior
            total -= edge.prior * tree.nodes[edge.child].value
    mixed = (root.raw_value + visits * total / mass) / (1 + visits) if visits else root.raw_value
    return mixed, (_VISITS_OFFSET + most) * tree.settings.value_scale


@inner
def improved_logit(tree: Tree, edge: Edge, mixed: float, scale: float) -> float:
    """Return a root move's logit in the improved policy."""
    value = -tree.nodes[edge.child].value if has_value(tree.nodes, edge) else mixed
    return math.log(edge.prior) + scale * value
