"""Simulations: down to a leaf, and back up with its value."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gomoku.features import encode
from gomoku.grid import pass_turn, play, undo
from gomoku.jit import as_int, inner, kernel
from gomoku.vcf import solve, solve_shortest
from mcts.gumbel import pick_gumbel, scheduled_visits
from mcts.nodes import add_node, add_noise, has_room, is_refuted, link, open_node, prove, refresh, widen
from mcts.puct import pick_puct
from mcts.tree import DONE, FRESH, FULL, NEW, NONE, OPEN, PROVEN, RUNNING, WAITING, Forest, Tree, tree_of

_ROOT_EFFORT = 20
"""The solver's budget at the root, in leaf budgets."""

_FREE_SIMULATIONS = 2000
"""Simulations that need no network, after which `select` gives Python a chance to look at the clock."""

# How a descent ends.
_LEAF, _KNOWN, _BLOCKED = range(3)


class Leaves(NamedTuple):
    """The leaves that wait for the network."""

    planes: NDArray[np.uint8]  # [leaf, C * H * W]
    games: NDArray[np.int64]  # [leaf]
    depths: NDArray[np.int64]  # [leaf]
    paths: NDArray[np.int32]  # [leaf, depth, 2]: a node, and the offset of the edge taken from it


@kernel
def begin(forest: Forest, game: int, budget: int, explore: bool) -> int:
    """Start a search of the game's position, once `keep_subtree` has run. Return the number of root moves."""
    tree = tree_of(forest, game)
    head = tree.head
    head.status, head.budget, head.simulations, head.explore = NEW, budget, 0, explore
    if not head.nodes:
        add_node(tree, False)
    root = tree.nodes[0]
    if tree.settings.vcf_nodes and not (root.state == PROVEN and root.value < 0):
        plies = solve_shortest(tree.grid, tree.solver, _ROOT_EFFORT * tree.settings.vcf_nodes)
        if plies and not (root.state == PROVEN and root.value > 0 and root.plies <= plies):
            tree.cells[0] = tree.solver.line[0]
            prove(tree, root, plies)
    return int(root.count)


@kernel
def select(forest: Forest, batch: Leaves, leaves: int) -> int:
    """Run every search until it has up to `leaves` leaves for the network, and return how many there are in all."""
    size = 0
    for game in range(len(forest.heads)):
        tree = tree_of(forest, game)
        head, first = tree.head, size
        if head.status == NEW and tree.nodes[0].state >= OPEN:
            _prepare_root(tree)
        for _ in range(leaves + _FREE_SIMULATIONS if head.status in (NEW, RUNNING) else 0):
            if head.status == RUNNING and (head.simulations >= head.budget or tree.nodes[0].state == PROVEN):
                if size == first:
                    head.status = DONE
                break
            ending, depth = _descend(tree, batch.paths[size], batch.planes[size])
            if ending == _BLOCKED:
                break
            head.simulations += depth > 0
            if ending == _KNOWN:
                _back_up(tree, batch.paths[size], depth)
                continue
            batch.games[size], batch.depths[size] = game, depth
            size += 1
            if size - first == leaves or not depth:
                break
    return size


@kernel
def expand(
    forest: Forest, batch: Leaves, logits: NDArray[np.float32], values: NDArray[np.float32], gammas: NDArray[np.float32]
) -> bool:
    """Give the leaves of the last `select` their answers; return False if one is not a number.

    `gammas` is noise for their priors, or empty.
    """
    for leaf in range(len(values)):
        tree, path, depth = tree_of(forest, batch.games[leaf]), batch.paths[leaf], batch.depths[leaf]
        node = tree.nodes[path[depth, 0]]
        open_node(tree, node, logits[leaf], values[leaf])
        if np.isnan(values[leaf] + logits[leaf, 0]):
            return False
        if len(gammas) and tree.head.explore:
            add_noise(tree, node, gammas[leaf], tree.settings.leaf_noise)
        _back_up(tree, path, depth)
    return True


@inner
def _prepare_root(tree: Tree) -> None:
    head, root, settings = tree.head, tree.nodes[0], tree.settings
    edges = tree.edges[root.first : root.first + root.count]
    head.status = RUNNING
    if root.state == PROVEN:
        return
    if head.explore or settings.gumbel:
        # The visits are to reflect this search alone. A reused child still answers its first visits for free.
        for edge in edges:
            edge.visits = 0
        if _is_threatened(tree):
            for edge in edges:
                if edge.child == NONE and has_room(tree):
                    link(tree, edge)
    if head.explore and settings.root_noise:
        add_noise(tree, root, tree.noise, settings.root_noise)
    refresh(tree, root)
    head.considered = 0
    for edge in edges:
        head.considered += head.considered < settings.considered and not is_refuted(tree, edge)


@inner
def _is_threatened(tree: Tree) -> bool:
    """Whether the opponent would win by fours after a pass. Most moves then lose, and should take no visits."""
    if not (tree.settings.vcf_nodes and tree.settings.proofs):
        return False
    pass_turn(tree.grid)
    plies = solve(tree.grid, tree.solver, tree.settings.vcf_nodes, False)
    pass_turn(tree.grid)
    return plies > 0


@inner
def _descend(tree: Tree, path: NDArray[np.int32], planes: NDArray[np.uint8]) -> tuple[int, int]:
    """Walk from the root to a leaf or a known value, and return how that ended and at what depth."""
    depth, ending, path[0, 0] = 0, _BLOCKED, 0
    while True:
        node = tree.nodes[path[depth, 0]]
        if depth:
            parent = tree.nodes[path[depth - 1, 0]]
            edge = tree.edges[parent.first + path[depth - 1, 1]]
            if is_refuted(tree, edge):  # That cost no evaluation: step back and try another move.
                undo(tree.grid, as_int(edge.cell))
                depth -= 1
                refresh(tree, parent)
                continue
            if node.visits > edge.visits + edge.pending:  # Another move order has been here more often.
                ending = _KNOWN
                break
        if node.state != OPEN:
            ending = _KNOWN if node.state == PROVEN else _LEAF if node.state == FRESH else _BLOCKED
            break
        if not has_room(tree):
            tree.head.status = FULL
            break
        if node.exhausted:
            widen(tree, node)
            continue
        if depth == 0 and tree.settings.gumbel:
            offset = pick_gumbel(tree, scheduled_visits(tree.head.considered, tree.head.budget, tree.head.simulations))
        else:
            offset = pick_puct(tree, node)
        if offset == NONE:
            refresh(tree, node)
            if node.state == PROVEN or node.exhausted:
                continue
            break
        edge = tree.edges[node.first + offset]
        if edge.child == NONE:
            link(tree, edge)
        play(tree.grid, as_int(edge.cell))
        path[depth, 1] = offset
        depth += 1
        path[depth, 0] = edge.child
    if ending == _LEAF:
        encode(tree.grid, planes)
        node.state = WAITING
    for level in range(depth - 1, -1, -1):
        edge = tree.edges[tree.nodes[path[level, 0]].first + path[level, 1]]
        undo(tree.grid, as_int(edge.cell))
        edge.pending += ending != _BLOCKED
    return ending, depth


@inner
def _back_up(tree: Tree, path: NDArray[np.int32], depth: int) -> None:
    for level in range(depth - 1, -1, -1):
        node = tree.nodes[path[level, 0]]
        edge = tree.edges[node.first + path[level, 1]]
        edge.pending -= 1
        edge.visits += 1
        refresh(tree, node)
