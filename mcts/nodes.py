"""Operations on one node of the search: creating it, giving it priors and edges, and updating its value and proof."""

import math

import numpy as np
from numpy.typing import NDArray

from gomoku.grid import CELLS, WHITE_TO_MOVE, ZOBRIST, move_of
from gomoku.jit import as_bool, as_int, inner, kernel
from gomoku.patterns import MAKES_FIVE
from gomoku.renju import can_move
from gomoku.tactics import forced_moves, legal_moves, near_moves
from gomoku.vcf import solve
from mcts.atomics import acquire_fence, lock, release_fence, unlock
from mcts.tree import FRESH, NONE, OPEN, PROVEN, WAITING, Edge, Node, Tree, allocate_edges, allocate_moves, slot_of

_HALVING_ERROR = 0.08
"""A value with this expected error has half the weight of a certain one."""


@inner
def child_hash(node: Node, cell: int, side: int) -> int:
    """Return the hash of the position after `side` plays `cell`."""
    return as_int(node.hash ^ ZOBRIST[side, cell] ^ WHITE_TO_MOVE)


@inner
def find_or_add_node(tree: Tree, key: int) -> tuple[int, bool]:
    """Return the index of the node with a hash, and whether it is new. A new one is `WAITING` for `examine`."""
    lock(tree.head, tree.shared)
    slot = slot_of(tree.table, tree.nodes, key)
    index = as_int(tree.table[slot])
    is_new = index == NONE or not tree.settings.transpositions
    if is_new:
        index = tree.table[slot] = tree.head.nodes
        tree.head.nodes += 1
        clear_node(tree.nodes[index], key)
    unlock(tree.head, tree.shared)
    return index, is_new


@inner
def clear_node(node: Node, key: int) -> None:
    """Make a node one of which nothing is known but its hash."""
    node.hash, node.new_index, node.state = key, NONE, WAITING
    node.visits = node.count = node.capacity = node.untried = node.plies = node.first = node.moves = node.lock = 0
    node.value = node.raw_value = 0.0
    node.certainty = node.raw_certainty = 1.0
    node.evaluated = node.near_only = node.needs_far_moves = False


@inner
def examine(tree: Tree, node: Node, last: int) -> None:
    """Give a new node all that can be known without the network: a proof by the rules or the solver, or its moves.

    The grid must be at the node. `last` is the cell of the move that led here, or 0.
    """
    grid, settings, cells = tree.grid, tree.settings, tree.listed
    lost = grid.threats[grid.turn ^ 1, last] == MAKES_FIVE
    if lost or not can_move(grid, grid.turn):
        _mark_proven(node, -1.0 if lost else 0.0, as_int(0))
        return
    count, plies = forced_moves(grid, cells) if settings.forced_moves else (0, 0)
    if not plies and settings.vcf_nodes:
        plies = solve(grid, tree.solver, settings.vcf_nodes, as_bool(False))
        if plies:
            cells[0] = tree.solver.line[0]
    if plies:
        prove(tree, node, plies, as_int(cells[0]))
        return
    if not count and settings.near:
        count = near_moves(grid, settings.near, as_bool(False), cells)
        count *= count > 1  # A list of one move would pass for a forced move, so list all legal moves instead.
        node.near_only = 0 < count < len(tree.played) - grid.stones
    if not count:
        count = legal_moves(grid, cells)
    _take_listed_moves(tree, node, count)
    if count == 1:
        tree.priors[node.moves] = 1.0
    release_fence()
    node.state = OPEN if count == 1 else FRESH


@inner
def _take_listed_moves(tree: Tree, node: Node, count: int) -> None:
    """Make the first `count` cells of `tree.listed` the node's untried moves."""
    node.moves, node.untried = allocate_moves(tree.head, count), count
    cells = tree.cells[node.moves : node.moves + count]
    for move in range(len(cells)):
        cells[move] = tree.listed[move]


@inner
def prove(tree: Tree, node: Node, plies: int, cell: int) -> None:
    """Mark a node as a proven win in `plies`, or if that is negative as a proven loss. `cell` becomes its only move."""
    node.first = allocate_edges(tree.head, as_int(1))
    node.count, node.capacity, node.untried, node.near_only = 1, 1, 0, False
    edge = tree.edges[node.first]
    edge.cell, edge.prior, edge.child, edge.visits, edge.pending = cell, 1.0, NONE, 0, 0
    _mark_proven(node, 1.0 if plies > 0 else -1.0, abs(plies))


@inner
def _mark_proven(node: Node, value: float, plies: int) -> None:
    """Write the state last, or another thread could take the node's earlier estimate for a proven value."""
    node.value, node.plies, node.certainty = value, plies, 1.0
    release_fence()
    node.state = PROVEN


@inner
def is_proven(node: Node) -> bool:
    """Whether a node is proven. If so, its value and plies may be read without its lock."""
    if node.state != PROVEN:
        return False
    acquire_fence()
    return True


@inner
def add_far_moves(tree: Tree, node: Node) -> None:
    """Add the moves far from any stone, one of which may be the only defence. The grid must be at the node."""
    _take_listed_moves(tree, node, near_moves(tree.grid, tree.settings.near, as_bool(True), tree.listed))
    node.value = node.raw_value
    node.near_only = node.needs_far_moves = False
    for move in range(node.moves, node.moves + node.untried):
        tree.priors[move] = 1 / (node.count + node.untried)


@inner
def next_untried_prior(tree: Tree, node: Node) -> float:
    """Return the prior of the node's next untried move, or -1 if there is none."""
    return float(tree.priors[np.uint64(node.moves + node.untried - 1)]) if node.untried else -1.0


@inner
def add_edge(tree: Tree, node: Node) -> None:
    """Turn the node's next untried move into its last edge, first moving its edges to a larger block if need be."""
    if node.count == node.capacity:
        node.capacity = min(max(2, 2 * node.count), node.count + node.untried)
        first = allocate_edges(tree.head, as_int(node.capacity))
        for offset in range(node.count):
            tree.edges[first + offset] = tree.edges[node.first + offset]
            tree.edges[node.first + offset].pending = 0
        node.first = first
    edge = tree.edges[node.first + node.count]
    node.count += 1
    node.untried -= 1
    edge.cell, edge.prior = tree.cells[node.moves + node.untried], tree.priors[node.moves + node.untried]
    edge.child, edge.visits, edge.pending = NONE, 0, 0


@inner
def choose_next_untried(tree: Tree, node: Node, noisy: bool) -> None:
    """Make the untried move with the highest prior the next one to be tried. Ties go to the lowest cell.

    With `noisy`, each prior is first multiplied by the root's noise for its cell.
    """
    if node.untried > 1:
        moves = slice(node.moves, node.moves + node.untried)
        _swap_best_to_end(tree.cells[moves], tree.priors[moves], tree.noise, noisy)


@kernel
def _swap_best_to_end(
    cells: NDArray[np.int16], priors: NDArray[np.float32], noise: NDArray[np.float32], noisy: bool
) -> None:
    best = 0
    # Pack the prior, the cell and the index into one integer, so that the argmax vectorises.
    for move in range(len(cells)):
        cell = cells[move] & CELLS - 1
        odds = np.float32(priors[move] * noise[cell] if noisy else priors[move])
        best = max(best, as_int(odds.view(np.int32)) << 20 | (CELLS - 1 - as_int(cell)) << 10 | move)
    best &= 1023
    cells[best], cells[-1] = cells[-1], cells[best]
    priors[best], priors[-1] = priors[-1], priors[best]


@inner
def open_node(tree: Tree, node: Node, logits: NDArray[np.float32], value: float, error: float) -> None:
    """Give a node the network's priors, its value, and the error that it expects in that value.

    The softmax covers only the moves that the node lists, so their priors sum to 1 whatever the other logits are.
    """
    cells, priors = tree.cells[node.moves : node.moves + node.untried], tree.priors[node.moves :]
    top, total, inverse_temperature = np.float32(-1e30), np.float32(0), np.float32(1 / tree.settings.policy_temperature)
    for move in range(len(cells)):
        priors[move] = logits[np.uint64(move_of(tree.grid, as_int(cells[move])))]
        top = max(top, priors[move])
    for move in range(len(cells)):
        priors[move] = _exp(max((priors[move] - top) * inverse_temperature, np.float32(-60)))
    for move in range(len(cells)):
        total += priors[move]
    for move in range(len(cells)):
        priors[move] /= total
    node.raw_value = node.value = value
    node.raw_certainty = node.certainty = 1 / (1 + error / _HALVING_ERROR) if tree.settings.use_uncertainty else 1.0
    node.state, node.evaluated, node.visits = OPEN, True, 1


@inner
def expected_error(node: Node) -> float:
    """Return the typical error of the network's values at a node and below it."""
    return _HALVING_ERROR * (1 / node.certainty - 1)


@inner
def _exp(x: np.float32) -> np.float32:
    """Return `exp(x)` for `x` from -60 to 0, to float32's precision. Unlike `math.exp`, a loop over it vectorises."""
    twos = np.rint(x * np.float32(1 / math.log(2)))
    rest, series = x - twos * np.float32(math.log(2)), np.float32(1 / 720)
    for coefficient in (1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        series = series * rest + np.float32(coefficient)
    return np.float32(series * np.int32(np.int32(twos) + 127 << 23).view(np.float32))


@inner
def add_noise(tree: Tree, node: Node, gammas: NDArray[np.float32], weight: float) -> None:
    """Mix Dirichlet noise into a node's priors, given a gamma variate for each cell."""
    edges, moves = tree.edges[node.first : node.first + node.count], range(node.moves, node.moves + node.untried)
    total = 0.0
    for edge in edges:
        total += gammas[edge.cell]
    for move in moves:
        total += gammas[tree.cells[move]]
    for edge in edges:
        edge.prior += weight * (gammas[edge.cell] / total - edge.prior)
    for move in moves:
        tree.priors[move] += weight * (gammas[tree.cells[move]] / total - tree.priors[move])


@inner
def update_from_children(tree: Tree, node: Node) -> None:
    """Work out a node's value, visits and proof from its children.

    The value is a mean of the values at and below the node, each weighted by its certainty.
    Refuted moves are left out, so the value recovers at once when a line that drew many visits turns out to lose.
    """
    if node.state != OPEN:
        return
    visits, weight = as_int(node.evaluated), np.float64(node.raw_certainty) * node.evaluated
    total = weight * node.raw_value
    proven, best, plies = 0, -2.0, 0
    for edge in tree.edges[node.first : node.first + node.count]:
        if edge.child == NONE:
            continue
        child = tree.nodes[np.uint32(edge.child)]
        if is_proven(child) and tree.settings.proofs:
            proven += 1
            if -child.value > best or (-child.value == best and best * child.plies < best * plies):
                best, plies = -child.value, child.plies
            if child.value > 0:
                continue
        visits += edge.visits
        weight += edge.visits * child.certainty
        total -= edge.visits * child.certainty * child.value
    node.visits = visits
    settled = proven == node.count and not node.untried
    if best > 0 or (settled and not node.near_only):
        _mark_proven(node, best, plies + 1)
    elif settled:
        node.value, node.needs_far_moves = best, True
    elif visits:
        node.value, node.certainty = total / weight, weight / visits


@inner
def has_value(nodes: NDArray[np.record], edge: Edge) -> bool:
    """Whether an edge's child has a value, either from a visit or from a proof."""
    return edge.child != NONE and bool(
        nodes[np.uint32(edge.child)].visits > 0 or nodes[np.uint32(edge.child)].state == PROVEN
    )


@inner
def is_refuted(tree: Tree, edge: Edge) -> bool:
    """Whether a move is proven to lose, and so is searched no more."""
    if edge.child == NONE or not tree.settings.proofs:
        return False
    return is_proven(tree.nodes[np.uint32(edge.child)]) and bool(tree.nodes[np.uint32(edge.child)].value > 0)
