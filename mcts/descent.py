"""The first half of a simulation: the descent from the root to a leaf.

A descent reads only nodes and edges. Moves are played on the grid only when a position is needed, starting from the
grid's previous position, so the moves that two paths share are not played again.
"""

import numpy as np
from numpy.typing import NDArray

from gomoku.grid import Grid, play, undo
from gomoku.jit import as_int, inner, kernel
from mcts.atomics import acquire_fence, lock, unlock
from mcts.gumbel import pick_gumbel, scheduled_visits
from mcts.nodes import (
    add_edge,
    add_far_moves,
    child_hash,
    choose_next_untried,
    examine,
    find_or_add_node,
    is_refuted,
    update_from_children,
)
from mcts.puct import pick_puct
from mcts.tree import (
    FRESH,
    NONE,
    OPEN,
    PLANNED,
    PROVEN,
    WAITING,
    Head,
    Node,
    Tree,
    has_room,
)

# A descent ends at a leaf that needs the network, at a node whose value is known, or blocked: by leaves that are still
# being evaluated, or by a lack of memory.
LEAF, KNOWN, BLOCKED = range(3)

# Until it ends, each step follows an edge, to a child that may be new, or must be taken again from the same node.
_FOLLOWED, _CREATED, _AGAIN = range(3, 6)

# What a path holds at each depth: a node, and the offset and the cell of the edge taken from it.
NODE_AT, OFFSET_AT, CELL_AT = range(3)


@inner
def descend(tree: Tree, path: NDArray[np.int32], simulation: int, held: int) -> tuple[int, int]:
    """Walk to a leaf or a known value, and return how that ended and at what depth.

    It starts at the root, or below the first `held` edges of the path.

    In a shared tree, each edge of the path is left with a virtual loss.
    """
    depth, path[0, NODE_AT], own_loss = tree.head.resume_depth, 0, as_int(tree.shared)
    if depth:
        tree.head.resume_depth = 0
    depth += held
    while True:
        node = tree.nodes[np.uint32(path[depth, NODE_AT])]
        if depth > held:
            parent = tree.nodes[np.uint32(path[depth - 1, NODE_AT])]
            lock(parent, tree.shared)
            edge = tree.edges[np.uint32(parent.first + path[depth - 1, OFFSET_AT])]
            refuted, visits = is_refuted(tree, edge), edge.visits + edge.pending - own_loss
            if refuted:
                edge.pending -= own_loss
                update_from_children(tree, parent)
            unlock(parent, tree.shared)
            if refuted:  # Finding that cost no evaluation, so step back and try another move.
                depth -= 1
                continue
            if node.visits > visits:  # A transposition has searched it more, so use its value.
                return KNOWN, depth
        lock(node, tree.shared)
        step = _step_from(tree, node, path, depth, simulation)
        unlock(node, tree.shared)
        if step <= BLOCKED:
            return step, depth
        depth += step != _AGAIN
        if step == _CREATED:
            examine_end(tree, path, depth)


@inner
def _step_from(tree: Tree, node: Node, path: NDArray[np.int32], depth: int, simulation: int) -> int:
    """Take one step of a descent, from the node at the end of its path. The caller holds that node's lock."""
    head, state = tree.head, node.state
    acquire_fence()  # `examine` publishes a node without its lock.
    if state == FRESH and tree.shared:
        node.state = WAITING
    if state not in (OPEN, PLANNED):
        return KNOWN if state == PROVEN else LEAF if state == FRESH else BLOCKED
    if not has_room(tree, 2 + 2 * head.helpers):  # Room for one node is reserved for `begin`.
        head.full, head.resume_depth = True, 0 if tree.shared else depth
        return BLOCKED
    gumbel = depth == 0 and tree.settings.gumbel != 0
    if node.needs_far_moves:
        reach(tree.grid, head, tree.played, path, depth)
        add_far_moves(tree, node)
        choose_next_untried(tree, node, gumbel)
    if state == PLANNED:
        offset = _pick_planned(tree, simulation)
    elif gumbel:
        offset = pick_gumbel(tree, scheduled_visits(head.considered, head.budget, simulation))
    else:
        offset = pick_puct(tree, node)
    if offset == NONE:
        update_from_children(tree, node)
        return _AGAIN if node.state == PROVEN or node.needs_far_moves else BLOCKED
    if offset == node.count:
        add_edge(tree, node)
        choose_next_untried(tree, node, gumbel)
    if tree.shared:
        tree.edges[np.uint32(node.first + offset)].pending += 1
    return _CREATED if extend_path(tree, path, depth, offset) else _FOLLOWED


@inner
def _pick_planned(tree: Tree, simulation: int) -> int:
    """Return the plan's next root edge that can be searched, or `NONE`. If all are proven, the plan ends."""
    head, all_proven = tree.head, True
    for entry in range(simulation, simulation + head.plan_length):
        offset = as_int(tree.plan[entry % head.plan_length])
        child = tree.edges[tree.nodes[0].first + offset].child
        state = FRESH if child == NONE else as_int(tree.nodes[child].state)
        if state not in (WAITING, PROVEN):
            return offset
        all_proven &= state == PROVEN
    if all_proven:
        head.budget = 0
    return NONE


@inner
def extend_path(tree: Tree, path: NDArray[np.int32], depth: int, offset: int) -> bool:
    """Extend a path along an edge. An edge with no child gets the node of a transposition, or else a new node.

    Return whether the child is new, and so must be examined.
    """
    node, is_new = tree.nodes[np.uint32(path[depth, NODE_AT] if depth else 0)], False
    edge = tree.edges[np.uint32(node.first + offset)]
    if edge.child == NONE:
        side = tree.grid.turn + tree.grid.stones - tree.head.root_stones + depth & 1
        edge.child, is_new = find_or_add_node(tree, child_hash(node, as_int(edge.cell), side))
    path[depth, OFFSET_AT], path[depth, CELL_AT], path[depth + 1, NODE_AT] = offset, edge.cell, edge.child
    return is_new


@inner
def examine_end(tree: Tree, path: NDArray[np.int32], depth: int) -> None:
    """Bring the grid to the new node at the end of a path, and examine that node."""
    reach(tree.grid, tree.head, tree.played, path, depth)
    examine(tree, tree.nodes[np.uint32(path[depth, NODE_AT])], as_int(path[depth - 1, CELL_AT]))


@kernel
def reach(grid: Grid, head: Head, played: NDArray[np.int16], path: NDArray[np.int32], depth: int) -> None:
    """Undo and play moves until the grid shows the position `depth` moves along `path`. `played` tracks the grid."""
    common, grid_depth = 0, grid.stones - head.root_stones
    while common < min(depth, grid_depth) and played[common] == path[common, CELL_AT]:
        common += 1
    for level in range(grid_depth - 1, common - 1, -1):
        undo(grid, as_int(played[level]))
    for level in range(common, depth):
        played[level] = path[level, CELL_AT]
        play(grid, as_int(played[level]))
