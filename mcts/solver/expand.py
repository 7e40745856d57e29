"""Expanding a node of the proof-number search.

The attacker must keep making threats, and the defender gets every move that might stop them.
"""

import math

import numpy as np

from gomoku.grid import NO_CELL, Grid, move_of, pass_turn, play, undo
from gomoku.jit import as_int, inner, kernel
from gomoku.patterns import MAKES_FIVE, MAKES_FOUR
from gomoku.renju import can_move, is_legal
from gomoku.tactics import blocks_of, legal_moves, shutting_cell
from gomoku.threats import find_line, list_defences
from gomoku.vcf import _solve
from mcts.evaluator import call_native
from mcts.solver.graph import Graph, Node
from mcts.tree import NONE, slot_of

_QUICK_VCF_NODES = 100
"""How many fours a quick search for a win by fours may try. It is used where missing a win only costs time."""

_THREAT_LOGITS = np.array([0, 6, 8, 6, 8, 8, 8], np.float32)
"""The logit of a move by the kind of threat that it makes. These order the moves when there is no network."""


@kernel
def node_at(graph: Graph, grid: Grid, depth: int) -> int:
    """Find or create the node of the grid's position. A new attacker's node is first checked for a win by fours."""
    head, slot = graph.head[0], slot_of(graph.table, graph.nodes, grid.hash)
    if graph.table[slot] == NONE:
        node = graph.nodes[head.nodes]
        node.hash, node.proof, node.disproof, node.count, node.plies, node.won = grid.hash, 1.0, 1.0, NONE, 0, 0
        graph.table[slot] = head.nodes
        head.nodes += 1
        if not depth & 1:
            _try_fours(graph, grid, node, head.limit - depth)
    return as_int(graph.table[slot])


@inner
def expand_attacker(graph: Graph, grid: Grid, node: Node, plies_left: int) -> None:
    """Add an edge for every legal move, or only for the blocks of a four. `expand_defender` rejects non-threats."""
    head, side, cells = graph.head[0], grid.turn, graph.cells
    if node.won:
        _try_fours(graph, grid, node, plies_left)
        if node.won <= plies_left or not node.disproof:
            return
    node.first, node.count = head.edges, 0
    if grid.counts[side ^ 1, MAKES_FIVE]:
        for block in blocks_of(grid, side ^ 1):
            if block and is_legal(grid, block, side):
                _add_edge(graph, node, block, 1.0, 1.0)
        return
    legal, top, value = legal_moves(grid, cells), -math.inf, math.nan
    if head.function and plies_left > 5:  # Near the limit, trying every move is cheaper than the network.
        value = call_native(head.function, head.context, grid, graph.logits)
    for index in range(legal):
        cell = as_int(cells[index])
        if math.isnan(value):
            graph.logits[move_of(grid, cell)] = _THREAT_LOGITS[grid.threats[side, cell]]
        top = max(top, graph.logits[move_of(grid, cell)])
    chance = 0.5 if math.isnan(value) else (1 + value) / 2
    for index in range(legal):
        cell = as_int(cells[index])
        if not head.fours_only or grid.threats[side, cell] >= MAKES_FOUR:
            # An unlikely move, or one in a poor position, looks harder to prove and easier to disprove.
            behind = min(top - graph.logits[move_of(grid, cell)], 12.0)
            weight = math.exp(0.4 * behind) * (4 - 3 * chance)
            _add_edge(graph, node, cell, weight, (0.2 + 2 * chance) * math.exp(-0.5 * behind))


@inner
def expand_defender(graph: Graph, grid: Grid, node: Node, depth: int) -> None:
    """Find the attacker's threat, its win by fours after a pass, and add an edge for each move that might stop it."""
    head, side, cells, plies_left = graph.head[0], grid.turn, graph.cells, graph.head[0].limit - depth
    node.first, node.count = head.edges, 0
    in_check = grid.counts[side ^ 1, MAKES_FIVE] > 0
    if not can_move(grid, side) or (head.fours_only and not in_check):
        node.disproof = 0.0
        return
    pass_turn(grid)
    plies, fouls = _find_line(graph, grid, node, head.effort, as_int(1), plies_left - 1)
    pass_turn(grid)
    head.gave_up |= not plies and graph.solver[0].budget <= 0
    if not plies or (
        not in_check and _solve(grid, graph.solver[0], as_int(_QUICK_VCF_NODES), as_int(0), as_int(len(cells)))
    ):
        node.disproof = 0.0
        return
    if in_check:
        five = as_int(graph.lines[node.line])
        end = shutting_cell(grid, five, side ^ 1) if grid.shutting else NO_CELL
        cells[0], cells[1] = five, end
        count = 2 if end else as_int(is_legal(grid, five, side))
    else:
        count = list_defences(grid, graph.lines[node.line :], plies, fouls, graph.zone, cells)
    for index in range(count):
        cell = as_int(cells[index])
        _add_edge(graph, node, cell, 1.0, 1.0)
        play(grid, cell)
        child = graph.edges[head.edges - 1].child = node_at(graph, grid, depth + 1)
        undo(grid, cell)
        if not graph.nodes[child].disproof:
            node.disproof = 0.0
            return


@kernel
def _find_line(graph: Graph, grid: Grid, node: Node, effort: int, thorough: int, longest: int) -> tuple[int, bool]:
    head = graph.head[0]
    plies, written, fouls = find_line(grid, graph.solver[0], effort, thorough, longest, graph.lines[head.lines :])
    if plies:
        node.line, node.plies = head.lines, plies
        head.lines += written
    return plies, fouls


@inner
def _try_fours(graph: Graph, grid: Grid, node: Node, plies_left: int) -> None:
    plies, _ = _find_line(graph, grid, node, as_int(_QUICK_VCF_NODES), as_int(0), plies_left)
    if plies:
        node.won = plies
    # A win in three plies is never missed, and no attack survives a four that cannot be blocked.
    lost = grid.counts[grid.turn ^ 1, MAKES_FIVE] > 0 and blocks_of(grid, grid.turn ^ 1)[0] == NO_CELL
    if not 0 < plies <= plies_left and (plies_left < 5 or lost):
        node.disproof = 0.0


@inner
def _add_edge(graph: Graph, node: Node, cell: int, weight: float, disproof: float) -> None:
    edge = graph.edges[graph.head[0].edges]
    edge.child, edge.cell, edge.weight, edge.disproof = NONE, cell, weight, disproof
    graph.head[0].edges += 1
    node.count += 1
