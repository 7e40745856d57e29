"""The PUCT rule, which chooses the move that a simulation follows from a node."""

import math

import numpy as np

from gomoku.jit import inner
from mcts.nodes import expected_error, has_value, is_refuted, next_untried_prior
from mcts.tree import NONE, WAITING, Node, Tree


@inner
def pick_puct(tree: Tree, node: Node) -> int:
    """Return the offset of the edge to follow, or `NONE` if each is refuted or waits for the network.

    The offset `node.count`, one past the last edge, stands for the next untried move. A simulation that still waits for
    the network counts as a loss (virtual loss), which spreads a batch over different leaves.

    Visits that brought uncertain values count for less, so such a move is searched more. It also gets a bonus.
    """
    settings, edges = tree.settings, tree.edges[node.first : node.first + node.count]
    explore = settings.c_puct
    if settings.c_puct_growth:
        explore += settings.c_puct_growth * math.log(1 + node.visits / 100)
    explore *= math.sqrt(max(node.visits, 1))
    usual_error = expected_error(node) if settings.use_uncertainty else 0.0
    best, best_score = NONE, -math.inf
    untried, untried_prior, tried = NONE, -1.0, 0.0
    for offset in range(len(edges)):
        edge = edges[offset]
        if edge.child == NONE or not (edge.pending or has_value(tree.nodes, edge)):
            # Untried moves share one value, so only the likeliest can be chosen.
            if edge.prior > untried_prior and (edge.child == NONE or tree.nodes[edge.child].state != WAITING):
                untried, untried_prior = offset, edge.prior
            continue
        child = tree.nodes[np.uint32(edge.child)]
        if is_refuted(tree, edge) or child.state == WAITING:
            continue
        tried += edge.prior
        seen = max(edge.visits, 1) if has_value(tree.nodes, edge) else 0
        value = (-child.value * seen - edge.pending) / (seen + edge.pending)
        visits = np.float64(edge.visits)
        if settings.use_uncertainty:
            visits *= child.certainty / node.certainty
            value += settings.uncertainty_bonus * (expected_error(child) - usual_error)
        score = value + explore * edge.prior / (1 + visits + edge.pending)
        if score > best_score:
            best, best_score = offset, score
    if next_untried_prior(tree, node) > untried_prior:
        untried, untried_prior = len(edges), next_untried_prior(tree, node)
    first_play = node.value - settings.fpu_reduction * math.sqrt(tried)
    return untried if untried != NONE and first_play + explore * untried_prior > best_score else best
