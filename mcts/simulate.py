"""The simulations of a search: descend from the root to a leaf, evaluate it, and back its value up.

Threads that share a tree all run `select`, each with a grid of its own. Only the choice of an edge and the update of a
node happen under a lock, and that lock is the node's; playing moves, the solver and the network need none.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gomoku.features import encode
from gomoku.grid import NO_CELL, pass_turn
from gomoku.jit import as_bool, as_int, inner, kernel
from gomoku.vcf import solve, solve_shortest
from mcts.atomics import lock, unlock
from mcts.descent import BLOCKED, LEAF, NODE_AT, OFFSET_AT, descend, examine_end, extend_path, reach
from mcts.evaluator import call_native
from mcts.nodes import (
    add_edge,
    add_noise,
    child_hash,
    choose_next_untried,
    clear_node,
    examine,
    is_refuted,
    open_node,
    prove,
    update_from_children,
)
from mcts.noise import draw_noise
from mcts.tree import (
    DONE,
    NEW,
    NONE,
    OPEN,
    PLANNED,
    PROVEN,
    RUNNING,
    WAITING,
    Forest,
    Tree,
    allocate_edges,
    count_simulations,
    has_room,
    slot_of,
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


_BURST, _HELD_VISITS = 8, 512
"""In a shared tree, a thread takes the top of a path, down to the last node with so many visits, for a burst of
simulations. Those few would hardly change its choices there, and each node that it updates must move between cores."""


class Leaves(NamedTuple):
    """A batch of leaves that wait for the network, each with the path along which its value will be backed up."""

    planes: NDArray[np.uint8]  # [leaf, C * H * W]
    games: NDArray[np.int64]  # [leaf]
    depths: NDArray[np.int64]  # [leaf]
    paths: NDArray[np.int32]  # [leaf, depth, 3]
    logits: NDArray[np.float32]  # [H * W + 1]: the buffer into which a native evaluator writes


@kernel
def begin(forest: Forest, game: int, budget: int, explore: bool) -> int:
    """Start a search of the game's grid, once `keep_subtree` has run. Return the number of root moves."""
    tree = tree_of(forest, game)
    head, settings = tree.head, tree.settings
    head.status, head.budget, head.simulations, head.explore = NEW, budget, 0, explore
    root = tree.nodes[0]
    if not head.nodes or root.state == PLANNED:
        _clear_root(tree)
        examine(tree, root, as_int(NO_CELL))
    if settings.vcf_nodes and not (root.state == PROVEN and root.value < 0):
        plies = solve_shortest(tree.grid, tree.solver, _ROOT_VCF_FACTOR * settings.vcf_nodes)
        if plies and not (root.state == PROVEN and root.value > 0 and root.plies <= plies):
            prove(tree, root, plies, as_int(tree.solver.line[0]))
    return as_int(root.count + root.untried)


@kernel
def begin_planned(forest: Forest, game: int, cells: NDArray[np.int16]) -> None:
    """Like `begin`, but give the root an edge for each of `cells` and no others. Simulations will follow the plan."""
    tree = tree_of(forest, game)
    head, root = tree.head, tree.nodes[0]
    head.status, head.budget, head.simulations, head.explore = DONE, 0, 0, False
    _clear_root(tree)
    root.state, root.first, root.count, root.capacity = (
        PLANNED,
        allocate_edges(head, len(cells)),
        len(cells),
        len(cells),
    )
    for offset in range(len(cells)):
        edge, key = tree.edges[root.first + offset], child_hash(root, as_int(cells[offset]), tree.grid.turn)
        edge.cell, edge.prior, edge.pending = cells[offset], 1 / len(cells), 0
        edge.child = tree.table[slot_of(tree.table, tree.nodes, key)]
        edge.visits = 0 if edge.child == NONE else tree.nodes[edge.child].visits


@inner
def _clear_root(tree: Tree) -> None:
    """Make node 0 a new node for the grid's position. Any nodes below it stay in the transposition table."""
    tree.head.nodes = max(tree.head.nodes, 1)
    clear_node(tree.nodes[0], tree.grid.hash)
    tree.table[slot_of(tree.table, tree.nodes, tree.grid.hash)] = 0


@kernel
def select(
    forest: Forest, leaves: Leaves, start: int, end: int, size: int, most: int, function: int, context: int
) -> int:
    """Run simulations in games `start` to `end - 1`, until each game has found at most `most` leaves.

    `leaves` already holds `size` leaves. The new ones are appended, and the new total is returned. If `function` and
    `context` are those of a native evaluator and not 0, each leaf is instead evaluated and backed up at once.
    A shared tree needs a native evaluator and a root that is ready, and its search is left for one thread to end.
    """
    for game in range(start, end):
        tree = tree_of(forest, game)
        head, path, first = tree.head, forest.paths[game], size
        held = owed = as_int(0)
        for _ in range(most + _FREE_SIMULATIONS):
            if head.status == NEW and tree.nodes[0].state >= OPEN:
                _prepare_root(tree, path)
            if head.full or head.paused or head.status not in (NEW, RUNNING):
                break
            if head.status == RUNNING and (head.simulations >= head.budget or tree.nodes[0].state == PROVEN):
                if not tree.shared and (function or size == first):
                    head.status = DONE
                break
            if size - first == most:
                break
            simulation = count_simulations(head, as_int(1))
            overdrawn = tree.shared and simulation >= head.budget  # Another thread has just taken the last one.
            ending, depth = (BLOCKED, held) if overdrawn else descend(tree, path, simulation, held)
            if ending == BLOCKED or not depth:
                count_simulations(head, as_int(-1))
            if ending == BLOCKED:
                _add_virtual_losses(tree, path, held, depth if tree.shared else 0, as_int(-1))
                break
            if ending == LEAF:
                reach(tree.grid, head, tree.played, path, depth)
                size += 1
                if not function:
                    _add_to_batch(tree, path, depth, leaves.planes[size - 1], leaves.paths[size - 1])
                    leaves.games[size - 1], leaves.depths[size - 1] = game, depth
                    if size - first == most or not depth:
                        break
                    continue
                value = call_native(function, context, tree.grid, leaves.logits)
                if not _take_evaluation(tree, path, depth, leaves.logits, value, leaves.logits[-1]):
                    return DIVERGED
            held = held or _hold(tree, path, depth)
            _back_up(tree, path, held, depth, as_int(1), as_int(tree.shared))
            owed += held > 0
            if owed == _BURST or (held and tree.nodes[path[held, NODE_AT]].state != OPEN):
                held = owed = _let_go(tree, path, held, owed)
        _let_go(tree, path, held, owed)
    return size


@kernel
def expand(forest: Forest, leaves: Leaves, logits: NDArray[np.float32], values: NDArray[np.float32]) -> bool:
    """Give each leaf of a batch its priors and value, and back the value up. Return False if an answer is NaN."""
    for leaf in range(len(values)):
        tree, path, depth = tree_of(forest, leaves.games[leaf]), leaves.paths[leaf], leaves.depths[leaf]
        if not _take_evaluation(tree, path, depth, logits[leaf], values[leaf], np.float32(0)):  # type: ignore[arg-type]
            return False
        _back_up(tree, path, as_int(0), depth, as_int(1), as_int(1))
    return True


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
            if extend_path(tree, path, as_int(0), offset):
                examine_end(tree, path, as_int(1))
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
    tree: Tree, path: NDArray[np.int32], depth: int, logits: NDArray[np.float32], value: float, error: float
) -> bool:
    """Give the leaf at the end of a path its priors and value. Return False if the network's answer is NaN."""
    node, settings = tree.nodes[path[depth, NODE_AT]], tree.settings
    if math.isnan(value + logits[0]):
        return False
    lock(node, tree.shared)
    open_node(tree, node, logits, value, error)
    if tree.head.explore and settings.leaf_noise:
        draw_noise(tree.head, tree.gammas, tree.grid.width, settings.noise_alpha)
        add_noise(tree, node, tree.gammas, settings.leaf_noise)
    choose_next_untried(tree, node, as_bool(False))
    unlock(node, tree.shared)
    return True


@inner
def _back_up(tree: Tree, path: NDArray[np.int32], top: int, depth: int, visits: int, virtual_losses: int) -> None:
    """From `depth` up to `top`, add visits to each edge of a path, take back its virtual losses and update its node."""
    for level in range(depth - 1, top - 1, -1):
        node = tree.nodes[np.uint32(path[level, NODE_AT])]
        lock(node, tree.shared)
        edge = tree.edges[np.uint32(node.first + path[level, OFFSET_AT])]
        edge.pending -= virtual_losses
        edge.visits += visits
        update_from_children(tree, node)
        unlock(node, tree.shared)


@inner
def _hold(tree: Tree, path: NDArray[np.int32], depth: int) -> int:
    """Begin a burst if the path allows one, and return how many of its edges are held."""
    held = as_int(0)
    if tree.shared and tree.nodes[0].state == OPEN and not tree.settings.gumbel:  # Other roots count out their visits.
        while held + 1 < depth and tree.nodes[path[held + 1, NODE_AT]].visits >= _HELD_VISITS:
            held += 1
    # A node with more visits than its edge would pass for a transposition, so the whole burst is counted in advance.
    _add_virtual_losses(tree, path, max(held - 1, 0), held, as_int(_BURST))
    return held


@inner
def _let_go(tree: Tree, path: NDArray[np.int32], held: int, visits: int) -> int:
    """End a burst, and back its visits up. Return 0, the number of edges that are still held."""
    _back_up(tree, path, max(held - 1, 0), held, visits, as_int(_BURST + 1))
    _back_up(tree, path, as_int(0), held - 1, visits, as_int(1))
    return as_int(0)


@inner
def _add_virtual_losses(tree: Tree, path: NDArray[np.int32], top: int, depth: int, count: int) -> None:
    """Add to the virtual losses of a path's edges from `top` down to `depth`."""
    for level in range(top, depth):
        node = tree.nodes[np.uint32(path[level, NODE_AT])]
        lock(node, tree.shared)
        tree.edges[np.uint32(node.first + path[level, OFFSET_AT])].pending += count
        unlock(node, tree.shared)
