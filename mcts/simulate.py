"""The simulations of a search: descend from the root to a leaf, evaluate it, and back its value up.

A descent reads only nodes and edges. Moves are played on the grid only when a position is needed, starting from the
grid's previous position, so the moves that two paths share are not played again.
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
    add_edge,
    add_far_moves,
    add_node,
    add_noise,
    choose_next_untried,
    find_child,
    is_refuted,
    open_node,
    prove,
    update_from_children,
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
"""What `select` returns in place of a count of leaves when the network's value is NaN."""

NATIVE_LEAVES = 256
"""The most leaves of one game to evaluate in one call of a kernel, since a signal cannot interrupt a kernel."""

_ROOT_VCF_FACTOR = 20
"""At the root, the solver may try this many times as many fours as at a leaf."""

_FREE_SIMULATIONS = 2000
"""After this many simulations that need no network, `select` returns so that Python can check the clock."""

# A descent ends at a leaf that needs the network, at a node whose value is known, or blocked: by leaves that are still
# being evaluated, or by a lack of memory.
_LEAF, _KNOWN, _BLOCKED = range(3)

# What a path holds at each depth: a node, and the offset and the cell of the edge taken from it.
NODE_AT, OFFSET_AT, CELL_AT = range(3)


class Leaves(NamedTuple):
    """A batch of leaves that wait for the network, each with the path along which its value will be backed up."""

    planes: NDArray[np.uint8]  # [leaf, C * H * W]
    games: NDArray[np.int64]  # [leaf]
    depths: NDArray[np.int64]  # [leaf]
    paths: NDArray[np.int32]  # [leaf, depth, 3]
    logits: NDArray[np.float32]  # [H * W]: the buffer into which a native evaluator writes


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
        plies = solve_shortest(tree.grid, tree.solver, _ROOT_VCF_FACTOR * settings.vcf_nodes)
        if plies and not (root.state == PROVEN and root.value > 0 and root.plies <= plies):
            prove(tree, root, plies, as_int(tree.solver.line[0]))
    return as_int(root.count + root.untried)


@kernel
def select(
    forest: Forest, leaves: Leaves, start: int, end: int, size: int, most: int, function: int, context: int
) -> int:
    """Run simulations in games `start` to `end - 1`, until each game has found at most `most` leaves.

    `leaves` already holds `size` leaves. The new ones are appended, and the new total is returned. If `function` and
    `context` are those of a native evaluator and not 0, each leaf is instead evaluated and backed up at once.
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
                    _add_to_batch(tree, path, depth, leaves.planes[size - 1], leaves.paths[size - 1])
                    leaves.games[size - 1], leaves.depths[size - 1] = game, depth
                    if size - first == most or not depth:
                        break
                    continue
                value = call_native(function, context, tree.grid, leaves.logits)
                if not _take_evaluation(tree, path, depth, leaves.logits, value):
                    return DIVERGED
            _back_up(tree, path, depth, as_int(0))
    return size


@kernel
def expand(forest: Forest, leaves: Leaves, logits: NDArray[np.float32], values: NDArray[np.float32]) -> bool:
    """Give each leaf of a batch its priors and value, and back the value up. Return False if an answer is NaN."""
    for leaf in range(len(values)):
        tree, path, depth = tree_of(forest, leaves.games[leaf]), leaves.paths[leaf], leaves.depths[leaf]
        if not _take_evaluation(tree, path, depth, logits[leaf], values[leaf]):
            return False
        _back_up(tree, path, depth, as_int(1))
    return True


@kernel
def reach(grid: Grid, head: Head, played: NDArray[np.int16], path: NDArray[np.int32], depth: int) -> None:
    """Undo and play moves until the grid shows the position `depth` moves along `path`. `played` tracks the grid."""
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
    """Add noise to a root that has its priors, and count the moves that sequential halving will consider.

    If the tree fills up, this returns before it draws any random number, and is called again once the tree has grown.
    """
    head, root, settings = tree.head, tree.nodes[0], tree.settings
    if root.state == PROVEN:
        head.status = RUNNING
        return
    if head.explore or settings.gumbel:
        # The visit counts must reflect this search alone. A reused child keeps its value, so its first visits cost no
        # evaluation.
        for edge in tree.edges[root.first : root.first + root.count]:
            edge.visits = 0
        reach(tree.grid, head, tree.played, path, as_int(0))
        for offset in range(root.count + root.untried if _is_threatened(tree) else 0):
            head.full = not has_room(tree, as_int(2))
            if head.full:
                return
            if offset == root.count:
                add_edge(tree, root)
            _extend_path(tree, path, as_int(0), offset)
    if head.explore and (settings.gumbel or settings.root_noise):
        draw_noise(head, tree.noise, tree.grid.width, 0.0 if settings.gumbel else settings.noise_alpha)
    elif settings.gumbel:
        tree.noise[:] = 1
    if head.explore and settings.root_noise:
        add_noise(tree, root, tree.noise, settings.root_noise)
    choose_next_untried(tree, root, settings.gumbel != 0)
    update_from_children(tree, root)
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
    depth, head.resume_depth = head.resume_depth, 0
    while True:
        node = tree.nodes[np.uint32(path[depth, NODE_AT])]
        if depth:
            parent = tree.nodes[np.uint32(path[depth - 1, NODE_AT])]
            edge = tree.edges[np.uint32(parent.first + path[depth - 1, OFFSET_AT])]
            if is_refuted(tree, edge):  # Finding that cost no evaluation, so step back and try another move.
                depth -= 1
                update_from_children(tree, parent)
                continue
            if node.visits > edge.visits + edge.pending:  # A transposition has searched it more, so use its value.
                return _KNOWN, depth
        if node.state != OPEN:
            return _KNOWN if node.state == PROVEN else _LEAF if node.state == FRESH else _BLOCKED, depth
        if not has_room(tree, as_int(2)):  # Room for one node is reserved for `begin`.
            head.full, head.resume_depth = True, depth
            return _BLOCKED, depth
        gumbel = depth == 0 and tree.settings.gumbel != 0
        if node.needs_far_moves:
            reach(tree.grid, head, tree.played, path, depth)
            add_far_moves(tree, node)
            choose_next_untried(tree, node, gumbel)
        if gumbel:
            offset = pick_gumbel(tree, scheduled_visits(head.considered, head.budget, head.simulations))
        else:
            offset = pick_puct(tree, node)
        if offset == NONE:
            update_from_children(tree, node)
            if node.state == PROVEN or node.needs_far_moves:
                continue
            return _BLOCKED, depth
        if offset == node.count:
            add_edge(tree, node)
            choose_next_untried(tree, node, gumbel)
        _extend_path(tree, path, depth, offset)
        depth += 1


@inner
def _extend_path(tree: Tree, path: NDArray[np.int32], depth: int, offset: int) -> None:
    """Extend a path along an edge. An edge with no child gets the node of a transposition, or else a new node."""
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
def _add_to_batch(
    tree: Tree, path: NDArray[np.int32], depth: int, planes: NDArray[np.uint8], kept: NDArray[np.int32]
) -> None:
    """Encode a leaf into `planes`, copy its path into `kept`, and add a virtual loss to each edge of the path."""
    encode(tree.grid, planes)
    tree.nodes[path[depth, NODE_AT]].state, kept[depth, NODE_AT] = WAITING, path[depth, NODE_AT]
    for level in range(depth):
        for field in range(3):
            kept[level, field] = path[level, field]
        tree.edges[tree.nodes[path[level, NODE_AT]].first + path[level, OFFSET_AT]].pending += 1


@inner
def _take_evaluation(
    tree: Tree, path: NDArray[np.int32], depth: int, logits: NDArray[np.float32], value: float
) -> bool:
    """Give the leaf at the end of a path its priors and value. Return False if the network's answer is NaN."""
    node, settings = tree.nodes[path[depth, NODE_AT]], tree.settings
    if math.isnan(value + logits[0]):
        return False
    open_node(tree, node, logits, value)
    if tree.head.explore and settings.leaf_noise:
        draw_noise(tree.head, tree.gammas, tree.grid.width, settings.noise_alpha)
        add_noise(tree, node, tree.gammas, settings.leaf_noise)
    choose_next_untried(tree, node, as_bool(False))
    return True


@inner
def _back_up(tree: Tree, path: NDArray[np.int32], depth: int, virtual_losses: int) -> None:
    """Count a visit on each edge of a path, take back its virtual loss, and update each node from the leaf upwards."""
    for level in range(depth - 1, -1, -1):
        node = tree.nodes[np.uint32(path[level, NODE_AT])]
        edge = tree.edges[np.uint32(node.first + path[level, OFFSET_AT])]
        edge.pending -= virtual_losses
        edge.visits += 1
        update_from_children(tree, node)
