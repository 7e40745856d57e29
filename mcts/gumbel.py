"""Gumbel sequential halving at the root (Danihelka et al., "Policy improvement by planning with Gumbel", 2022)."""

import math

import numpy as np

from gomoku.jit import as_int, inner
from mcts.nodes import has_value, is_refuted, next_untried_prior
from mcts.tree import NONE, Edge, Tree

_VISITS_OFFSET = 50


@inner
def pick_gumbel(tree: Tree, visits: int) -> int:
    """Return the offset of the best root edge among those with `visits` visits, or `NONE` if all are refuted.

    A refuted move leaves a gap in the schedule, which the moves with the most visits below `visits` fill. The offset
    `root.count`, one past the last edge, stands for the next untried move.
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
        score = math.log(edge.prior * np.float64(tree.noise[edge.cell])) + scale * completed_value(tree, edge, mixed)
        if rank > best_rank or score > best_score:
            best, best_rank, best_score = offset, rank, score
    if root.untried and best_rank <= 0:
        odds = next_untried_prior(tree, root) * np.float64(tree.noise[tree.cells[root.moves + root.untried - 1]])
        if best_rank < 0 or math.log(odds) + scale * mixed > best_score:
            return as_int(root.count)
    return best


@inner
def scheduled_visits(considered: int, budget: int, simulation: int) -> int:
    """Return sequential halving's schedule: the number of visits that the root move of this simulation has so far."""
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
    """Return the paper's `v_mix`, which stands in for unvisited root moves, and the scale from values to logits."""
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
def completed_value(tree: Tree, edge: Edge, mixed: float) -> float:
    """Return a root move's completed Q-value: its own value if it has one, and otherwise the mixed value."""
    return -tree.nodes[edge.child].value if has_value(tree.nodes, edge) else mixed
