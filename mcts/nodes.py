"""What a node knows: its moves, its proof, and its value."""

import math

import numpy as np
from numpy.typing import NDArray

from gomoku.grid import makes_five, move_of, play, undo
from gomoku.jit import as_int, inner
from gomoku.renju import can_move
from gomoku.tactics import forced_moves, legal_moves, near_moves
from gomoku.vcf import solve
from mcts.tree import FRESH, NONE, OPEN, PROVEN, Edge, Node, Tree, slot_of


@inner
def has_room(tree: Tree) -> bool:
    """Whether one more node with all its edges fits."""
    return tree.head.nodes < len(tree.nodes) and tree.head.edges + len(tree.cells) <= len(tree.edges)


@inner
def link(tree: Tree, edge: Edge) -> None:
    """Find or make the child of an edge that leaves the tree's position."""
    won = makes_five(tree.grid, edge.cell)
    play(tree.grid, as_int(edge.cell))
    edge.child = tree.table[slot_of(tree.table, tree.nodes, tree.grid.hash)] if tree.settings.transpositions else NONE
    if edge.child == NONE:
        edge.child = add_node(tree, won)
    undo(tree.grid, as_int(edge.cell))


@inner
def add_node(tree: Tree, lost: bool) -> int:
    """Add the tree's position, with all that can be known of it without the network."""
    grid, settings, cells = tree.grid, tree.settings, tree.cells
    index = tree.head.nodes
    tree.head.nodes += 1
    tree.table[slot_of(tree.table, tree.nodes, grid.hash)] = index
    node = tree.nodes[index]
    node.hash, node.copy, node.state = grid.hash, NONE, FRESH
    node.visits = node.count = node.plies = node.first = 0
    node.value = node.raw_value = 0.0
    node.evaluated = node.narrow = node.exhausted = False
    if lost or not can_move(grid):
        node.state, node.value = PROVEN, -1.0 if lost else 0.0
        return index
    count, plies = forced_moves(grid, cells) if settings.forced_moves else (0, 0)
    if not plies and settings.vcf_nodes:
        plies = solve(grid, tree.solver, settings.vcf_nodes, False)
        if plies:
            cells[0] = tree.solver.line[0]
    if plies:
        prove(tree, node, plies)
        return index
    if not count:
        count = legal_moves(grid, cells)
        near = near_moves(grid, settings.near, cells, count) if settings.near else 0
        if 1 < near < count:
            count, node.narrow = near, True
    node.first = tree.head.edges
    for offset in range(count):
        _add_edge(tree, node, cells[offset], 1.0 / count)
    if count == 1:
        node.state = OPEN
    return index


@inner
def prove(tree: Tree, node: Node, plies: int) -> None:
    """Settle a node as won in `plies`, or lost in `-plies`. Its only move is `tree.cells[0]`."""
    node.state, node.value, node.plies = PROVEN, 1.0 if plies > 0 else -1.0, abs(plies)
    node.first, node.count, node.narrow = tree.head.edges, 0, False
    _add_edge(tree, node, tree.cells[0], 1.0)


@inner
def widen(tree: Tree, node: Node) -> None:
    """Give the narrow node of the tree's position its far moves, one of which may be the only defence."""
    legal = legal_moves(tree.grid, tree.cells)
    near = near_moves(tree.grid, tree.settings.near, tree.cells, legal)
    for offset in range(near):
        tree.edges[tree.head.edges + offset] = tree.edges[node.first + offset]
    node.first, node.value = tree.head.edges, node.raw_value
    node.narrow = node.exhausted = False
    tree.head.edges += near
    for offset in range(near, legal):
        _add_edge(tree, node, tree.cells[offset], 1.0 / legal)


@inner
def open_node(tree: Tree, node: Node, logits: NDArray[np.float32], value: float) -> None:
    """Take the network's answer. The softmax runs over the node's own moves, so it cannot vanish."""
    edges = tree.edges[node.first : node.first + node.count]
    top, total = -1e30, 0.0
    for edge in edges:
        edge.prior = logits[move_of(tree.grid, edge.cell)]
        top = max(top, edge.prior)
    for edge in edges:
        edge.prior = math.exp(np.float32(max(edge.prior - top, -60.0)))
        total += edge.prior
    for edge in edges:
        edge.prior /= total
    node.state, node.evaluated, node.visits = OPEN, True, 1
    node.raw_value = node.value = value


@inner
def add_noise(tree: Tree, node: Node, gammas: NDArray[np.float32], weight: float) -> None:
    """Mix Dirichlet noise into a node's priors, given a gamma variate for each move."""
    edges, total = tree.edges[node.first : node.first + node.count], 0.0
    for edge in edges:
        total += gammas[move_of(tree.grid, edge.cell)] + 1e-20
    for edge in edges:
        edge.prior += weight * ((gammas[move_of(tree.grid, edge.cell)] + 1e-20) / total - edge.prior)


@inner
def refresh(tree: Tree, node: Node) -> None:
    """Work out a node's value, visits and proof from its children.

    Refuted moves are left out, so the value recovers at once when a line that drew many visits turns out to lose.
    """
    if node.state == PROVEN:
        return
    visits, total = as_int(node.evaluated), node.raw_value * node.evaluated
    proven, best, plies = 0, -2.0, 0
    for edge in tree.edges[node.first : node.first + node.count]:
        if edge.child == NONE:
            continue
        child = tree.nodes[edge.child]
        if child.state == PROVEN and tree.settings.proofs:
            proven += 1
            if -child.value > best or (-child.value == best and best * child.plies < best * plies):
                best, plies = -child.value, child.plies
            if child.value > 0:
                continue
        visits += edge.visits
        total -= edge.visits * child.value
    node.visits = visits
    if best > 0 or (proven == node.count and not node.narrow):
        node.state, node.value, node.plies = PROVEN, best, plies + 1
    elif proven == node.count:
        node.value, node.exhausted = best, True
    elif visits:
        node.value = total / visits


@inner
def has_value(nodes: NDArray[np.record], edge: Edge) -> bool:
    """Whether anything is known of where an edge leads."""
    return edge.child != NONE and bool(nodes[edge.child].visits > 0 or nodes[edge.child].state == PROVEN)


@inner
def is_refuted(tree: Tree, edge: Edge) -> bool:
    """Whether a move is proven to lose, and so is searched no more."""
    if edge.child == NONE or not tree.settings.proofs:
        return False
    return bool(tree.nodes[edge.child].state == PROVEN and tree.nodes[edge.child].value > 0)


@inner
def _add_edge(tree: Tree, node: Node, cell: int, prior: float) -> None:
    edge = tree.edges[tree.head.edges]
    edge.cell, edge.prior, edge.child, edge.visits, edge.pending = cell, prior, NONE, 0, 0
    tree.head.edges += 1
    node.count += 1
