"""Simulations: down to a leaf, and back up with its value.

A descent reads nodes alone. The grid follows only when a position is needed, from wherever it last stood, so the moves
that two paths share are not played again.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gomoku.features import encode
from gomoku.grid import NO_CELL, Grid, pass_turn, play, undo
from gomoku.jit import as_bool, as_int, inner, kernel
from gomoku.vcf import solve, solve_shortest
from mcts.evaluator import call_native
from mcts.gumbel import pick_gumbel, scheduled_visits
from mcts.nodes import (
    add_node,
    add_noise,
    find_child,
    is_refuted,
    open_node,
    prove,
    queue_next,
    refresh,
    try_move,
    widen,
)
from mcts.noise import draw_noise
from mcts.puct import pick_puct
from mcts.tree import (
    DONE,
    FRESH,
    NEW,
    NONE,
    OPEN,
    PROVEN,
    RUNNING,
    WAITING,
    Forest,
    Head,
    Tree,
    has_room,
    tree_of,
)

DIVERGED = -1
"""In place of a count of leaves: the network gave a value that is not a number."""

NATIVE_LEAVES = 256
"""The most that a game should have evaluated in one call of a kernel, which hears no signal."""

_ROOT_EFFORT = 20
"""The solver's budget at the root, in leaf budgets."""

_FREE_SIMULATIONS = 2000
"""Simulations that need no network, after which `select` gives Python a chance to look at the clock."""

# How a descent ends.
_LEAF, _KNOWN, _BLOCKED = range(3)

# What a path holds at each depth: a node, and the offset and the cell of the edge taken from it.
NODE_AT, OFFSET_AT, CELL_AT = range(3)


class Leaves(NamedTuple):
    """The leaves that wait for the network."""

    planes: NDArray[np.uint8]  # [leaf, C * H * W]
    games: NDArray[np.int64]  # [leaf]
    depths: NDArray[np.int64]  # [leaf]
    paths: NDArray[np.int32]  # [leaf, depth, 3]
    logits: NDArray[np.float32]  # [H * W]: where a native evaluator answers


@kernel
def begin(forest: Forest, game: int, budget: int, explore: bool) -> int:
    """Start a search of the game's grid, once `keep_subtree` has run. Return the number of root moves."""
    tree = tree_of(forest, game)
    head, settings = tree.head, tree.settings
    head.status, head.budget, head.simulations, head.explore = NEW, budget, 0, explore
    if not head.nodes:
        add_node(tree, as_int(NO_CELL))
    root = tree.nodes[0]
    if settings.vcf_nodes and not (root.state == PROVEN and root.value < 0):
        plies = solve_shortest(tree.grid, tree.solver, _ROOT_EFFORT * settings.vcf_nodes)
        if plies and not (root.state == PROVEN and root.value > 0 and root.plies <= plies):
            prove(tree, root, plies, as_int(tree.solver.line[0]))
    return as_int(root.count + root.untried)


@kernel
def select(
    forest: Forest, leaves: Leaves, start: int, end: int, size: int, most: int, function: int, context: int
) -> int:
    """Run the searches of some games until each has found `most` leaves, and return `size` plus their number.

    They are put into `leaves` after the first `size`. But given the `function` and `context` of a native evaluator,
    each is evaluated and backed up at once.
    """
    for game in range(start, end):
        tree = tree_of(forest, game)
        head, path, first = tree.head, forest.paths[game], size
        for _ in range(most + _FREE_SIMULATIONS):
            if head.status == NEW and tree.nodes[0].state >= OPEN:
                _prepare_root(tree, path)
            if head.full or head.status not in (NEW, RUNNING):
                break
            if head.status == RUNNING and (head.simulations >= head.budget or tree.nodes[0].state == PROVEN):
                if function or size == first:
                    head.status = DONE
                break
            if size - first == most:
                break
            ending, depth = _descend(tree, path)
            if ending == _BLOCKED:
                break
            head.simulations += depth > 0
            if ending == _LEAF:
                reach(tree.grid, head, tree.played, path, depth)
                size += 1
                if not function:
                    _queue(tree, path, depth, leaves.planes[size - 1], leaves.paths[size - 1])
                    leaves.games[size - 1], leaves.depths[size - 1] = game, depth
                    if size - first == most or not depth:
                        break
                    continue
                value = call_native(function, context, tree.grid, leaves.logits)
                if not _answer(tree, path, depth, leaves.logits, value):
                    return DIVERGED
            _back_up(tree, path, depth, as_int(0))
    return size


@kernel
def expand(forest: Forest, leaves: Leaves, logits: NDArray[np.float32], values: NDArray[np.float32]) -> bool:
    """Give the leaves that wait their answers; return False if one is not a number."""
    for leaf in range(len(values)):
        tree, path, depth = tree_of(forest, leaves.games[leaf]), leaves.paths[leaf], leaves.depths[leaf]
        if not _answer(tree, path, depth, logits[leaf], values[leaf]):
            return False
        _back_up(tree, path, depth, as_int(1))
    return True


@kernel
def reach(grid: Grid, head: Head, played: NDArray[np.int16], path: NDArray[np.int32], depth: int) -> None:
    """Bring a tree's grid to the position `depth` moves along a path."""
    shared = 0
    while shared < min(depth, head.depth) and played[shared] == path[shared, CELL_AT]:
        shared += 1
    for level in range(head.depth - 1, shared - 1, -1):
        undo(grid, as_int(played[level]))
    for level in range(shared, depth):
        played[level] = path[level, CELL_AT]
        play(grid, as_int(played[level]))
    head.depth = depth


@inner
def _prepare_root(tree: Tree, path: NDArray[np.int32]) -> None:
    """If it runs out of memory, it is run again later, and only then draws noise."""
    head, root, settings = tree.head, tree.nodes[0], tree.settings
    if root.state == PROVEN:
        head.status = RUNNING
        return
    if head.explore or settings.gumbel:
        # The visits are to reflect this search alone. A reused child still answers its first visits for free.
        for edge in tree.edges[root.first : root.first + root.count]:
            edge.visits = 0
        reach(tree.grid, head, tree.played, path, as_int(0))
        for offset in range(root.count + root.untried if _is_threatened(tree) else 0):
            head.full = not has_room(tree, as_int(2))
            if head.full:
                return
            if offset == root.count:
                try_move(tree, root)
            _link(tree, path, as_int(0), offset)
    if head.explore and (settings.gumbel or settings.root_noise):
        draw_noise(head, tree.noise, tree.grid.width, 0.0 if settings.gumbel else settings.noise_alpha)
    elif settings.gumbel:
        tree.noise[:] = 1
    if head.explore and settings.root_noise:
        add_noise(tree, root, tree.noise, settings.root_noise)
    queue_next(tree, root, settings.gumbel != 0)
    refresh(tree, root)
    head.status, head.considered = RUNNING, root.untried
    for edge in tree.edges[root.first : root.first + root.count]:
        head.considered += not is_refuted(tree, edge)
    head.considered = min(head.considered, settings.considered)


@inner
def _is_threatened(tree: Tree) -> bool:
    """Whether the opponent would win by fours after a pass. Most moves then lose, and should take no visits."""
    if not (tree.settings.vcf_nodes and tree.settings.proofs):
        return False
    pass_turn(tree.grid)
    plies = solve(tree.grid, tree.solver, tree.settings.vcf_nodes, as_bool(False))
    pass_turn(tree.grid)
    return plies > 0


@inner
def _descend(tree: Tree, path: NDArray[np.int32]) -> tuple[int, int]:
    """Walk from the root to a leaf or a known value, and return how that ended and at what depth."""
    head, path[0, NODE_AT] = tree.head, 0
    depth, head.halted = head.halted, 0
    while True:
        node = tree.nodes[np.uint32(path[depth, NODE_AT])]
        if depth:
            parent = tree.nodes[np.uint32(path[depth - 1, NODE_AT])]
            edge = tree.edges[np.uint32(parent.first + path[depth - 1, OFFSET_AT])]
            if is_refuted(tree, edge):  # That cost no evaluation: step back and try another move.
                depth -= 1
                refresh(tree, parent)
                continue
            if node.visits > edge.visits + edge.pending:  # Another move order has been here more often.
                return _KNOWN, depth
        if node.state != OPEN:
            return _KNOWN if node.state == PROVEN else _LEAF if node.state == FRESH else _BLOCKED, depth
        if not has_room(tree, as_int(2)):  # One stays spare for `begin`.
            head.full, head.halted = True, depth
            return _BLOCKED, depth
        gumbel = depth == 0 and tree.settings.gumbel != 0
        if node.exhausted:
            reach(tree.grid, head, tree.played, path, depth)
            widen(tree, node)
            queue_next(tree, node, gumbel)
        if gumbel:
            offset = pick_gumbel(tree, scheduled_visits(head.considered, head.budget, head.simulations))
        else:
            offset = pick_puct(tree, node)
        if offset == NONE:
            refresh(tree, node)
            if node.state == PROVEN or node.exhausted:
                continue
            return _BLOCKED, depth
        if offset == node.count:
            try_move(tree, node)
            queue_next(tree, node, gumbel)
        _link(tree, path, depth, offset)
        depth += 1


@inner
def _link(tree: Tree, path: NDArray[np.int32], depth: int, offset: int) -> None:
    """Extend a path along an edge, whose child is found or made if it has none."""
    node = tree.nodes[np.uint32(path[depth, NODE_AT] if depth else 0)]
    edge = tree.edges[np.uint32(node.first + offset)]
    path[depth, OFFSET_AT], path[depth, CELL_AT] = offset, edge.cell
    if edge.child == NONE:
        edge.child = find_child(tree, node, as_int(edge.cell), tree.grid.turn + tree.head.depth + depth & 1)
    if edge.child == NONE:
        reach(tree.grid, tree.head, tree.played, path, depth + 1)
        edge.child = add_node(tree, as_int(edge.cell))
    path[depth + 1, NODE_AT] = edge.child


@inner
def _queue(tree: Tree, path: NDArray[np.int32], depth: int, planes: NDArray[np.uint8], kept: NDArray[np.int32]) -> None:
    encode(tree.grid, planes)
    tree.nodes[path[depth, NODE_AT]].state, kept[depth, NODE_AT] = WAITING, path[depth, NODE_AT]
    for level in range(depth):
        for field in range(3):
            kept[level, field] = path[level, field]
        tree.edges[tree.nodes[path[level, NODE_AT]].first + path[level, OFFSET_AT]].pending += 1


@inner
def _answer(tree: Tree, path: NDArray[np.int32], depth: int, logits: NDArray[np.float32], value: float) -> bool:
    node, settings = tree.nodes[path[depth, NODE_AT]], tree.settings
    if math.isnan(value + logits[0]):
        return False
    open_node(tree, node, logits, value)
    if tree.head.explore and settings.leaf_noise:
        draw_noise(tree.head, tree.gammas, tree.grid.width, settings.noise_alpha)
        add_noise(tree, node, tree.gammas, settings.leaf_noise)
    queue_next(tree, node, as_bool(False))
    return True


@inner
def _back_up(tree: Tree, path: NDArray[np.int32], depth: int, waited: int) -> None:
    for level in range(depth - 1, -1, -1):
        node = tree.nodes[np.uint32(path[level, NODE_AT])]
        edge = tree.edges[np.uint32(node.first + path[level, OFFSET_AT])]
        edge.pending -= waited
        edge.visits += 1
        refresh(tree, node)
