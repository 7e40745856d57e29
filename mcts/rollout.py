"""Pure Monte Carlo tree search: UCB1 over all legal moves, and uniformly random playouts (Kocsis and Szepesvari, 2006).

It knows the rules and nothing else, which makes it the same yardstick as in other projects.
"""

import math
from typing import NamedTuple, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from gomoku.board import Board
from gomoku.grid import CELLS, EMPTY, STEPS, Grid, lift, makes_five, move_of, place, play, row_start, undo
from gomoku.jit import as_int, inner, kernel
from gomoku.patterns import REACH, ROW_WINS
from gomoku.renju import is_legal
from gomoku.rules import MAX_SIZE, Point
from gomoku.tactics import legal_moves

MAX_SIMULATIONS = 2**31 - 1

# Node 0 is the root, so 0 also stands for "none". `total` adds up results of -1, 0 or 1 for the side that moved here.
NODE = np.dtype(
    (
        np.record,
        [
            *((name, np.int32) for name in ("child", "sibling", "visits", "total")),
            ("cell", np.int16),
            ("expanded", np.bool_),  # Every legal move has a child.
        ],
    ),
    align=True,
)


class Scratch(Protocol):
    """The working memory of one search: the fields of the `SCRATCH` record."""

    random: int
    used: int  # The number of nodes, not counting the root.
    path: NDArray[np.int32]
    cells: NDArray[np.int16]
    tried: NDArray[np.uint8]  # [cell]; all false between uses


SCRATCH = np.dtype(
    (
        np.record,
        [
            ("random", np.int64),
            ("used", np.int64),
            ("path", np.int32, MAX_SIZE**2 + 1),
            ("cells", np.int16, MAX_SIZE**2),
            ("tried", np.uint8, CELLS),
        ],
    ),
    align=True,
)


class Branch(NamedTuple):
    """A root move with the most visited replies, and its mean result in [-1, 1] for the mover."""

    moves: tuple[Point, ...]
    visits: int
    value: float


class RolloutSearch:
    """One search of an unfinished game. The tree grows by a node a simulation, up to `capacity` and no further.

    The result depends on `seed`, from 0 to 2**63 - 1, and on the number of simulations alone.
    """

    def __init__(self, board: Board, capacity: int, seed: int) -> None:
        self.nodes = 0
        """Simulations so far."""
        self.finished = False
        self._board = board.copy()
        self._tree = np.zeros(capacity + 1, NODE)
        self._scratch = cast(Scratch, np.zeros(1, SCRATCH)[0])
        self._scratch.random = seed

    def advance(self, nodes: int) -> None:
        """Run `nodes` more simulations."""
        nodes = min(nodes, MAX_SIMULATIONS - self.nodes)
        _simulate(self._board.grid, self._tree, self._scratch, nodes)
        self.nodes += nodes
        self.finished = self.nodes == MAX_SIMULATIONS

    def branches(self) -> list[Branch]:
        """Return the root moves tried so far, by visits and then by value."""
        tree, grid = self._tree, self._board.grid
        child, sibling, cell, visits, total = (tree[name] for name in ("child", "sibling", "cell", "visits", "total"))
        found = []
        first = child[0]
        while first:
            moves, node = [], int(first)
            while node:
                moves.append(self._board.point(move_of(grid, int(cell[node]))))
                node = _most_visited(tree, node)
            found.append(Branch(tuple(moves), int(visits[first]), float(total[first] / visits[first])))
            first = sibling[first]
        return sorted(found, key=lambda branch: (-branch.visits, -branch.value))


@kernel
def playout(grid: Grid, scratch: Scratch) -> int:
    """Play random legal moves to the end and take them back. Return -1, 0 or 1 for the side to move."""
    cells, empty = scratch.cells, 0
    for cell in range(row_start(0), row_start(grid.width)):
        if grid.cells[cell] == EMPTY:
            cells[empty] = cell
            empty += 1
    # `cells[:played]` are the moves made, and `cells[played:allowed]` those not yet found forbidden on this turn.
    side, played, allowed, result = grid.turn, 0, empty, 0
    while played < allowed:
        index = played + _random_below(scratch, allowed - played)
        cell = as_int(cells[index])
        if grid.renju and not is_legal(grid, cell, side):
            allowed -= 1
            cells[index], cells[allowed] = cells[allowed], cell
            continue
        if _completes_row(grid, cell, side):
            result = 1 if side == grid.turn else -1
            break
        if grid.renju:
            place(grid, cell, side)
        else:  # Only renju's forbidden points need the patterns, and updating those is most of the cost of a move.
            grid.cells[cell] = side
        cells[index], cells[played] = cells[played], cell
        side, played, allowed = side ^ 1, played + 1, empty
    for index in range(played - 1, -1, -1):
        if grid.renju:
            lift(grid, as_int(cells[index]))
        else:
            grid.cells[cells[index]] = EMPTY
    return result


@kernel
def _simulate(grid: Grid, tree: NDArray[np.void], scratch: Scratch, simulations: int) -> None:
    for _ in range(simulations):
        node, ply = as_int(0), 0
        while True:  # Leaves `result` as seen by the side that moved to `node`.
            child = 0 if node and not tree[node].visits else _select(grid, tree, scratch, node)
            if not child:
                result = -playout(grid, scratch)
                break
            node, ply = child, ply + 1
            scratch.path[ply] = node
            won = makes_five(grid, as_int(tree[node].cell))
            play(grid, as_int(tree[node].cell))
            if won:
                result = 1
                break
        for index in range(ply, 0, -1):
            visited = tree[scratch.path[index]]
            visited.visits += 1
            visited.total += result
            result = -result
            undo(grid, as_int(visited.cell))
        tree[0].visits += 1


@inner
def _select(grid: Grid, tree: NDArray[np.void], scratch: Scratch, node: int) -> int:
    """Return a new child while a move is untried, then the one that UCB1 picks; 0 if there is no move or no room."""
    parent = tree[node]
    if not parent.expanded:
        return _expand(grid, tree, scratch, node) if scratch.used + 1 < len(tree) else 0
    best, highest, spread = 0, -1.0, 2 * math.log(parent.visits)
    child = parent.child
    while child:
        visits = tree[child].visits
        bound = (1 + tree[child].total / visits) / 2 + math.sqrt(spread / visits)
        if bound > highest:
            best, highest = child, bound
        child = tree[child].sibling
    return best


@inner
def _expand(grid: Grid, tree: NDArray[np.void], scratch: Scratch, node: int) -> int:
    parent = tree[node]
    child = parent.child
    while child:
        scratch.tried[tree[child].cell] = True
        child = tree[child].sibling
    untried = 0
    for index in range(legal_moves(grid, scratch.cells)):
        cell = scratch.cells[index]
        if not scratch.tried[cell]:
            scratch.cells[untried] = cell
            untried += 1
        scratch.tried[cell] = False
    parent.expanded = untried <= 1
    if not untried:
        return 0
    scratch.used += 1
    tree[scratch.used].cell = scratch.cells[_random_below(scratch, untried)]
    tree[scratch.used].sibling = parent.child
    parent.child = scratch.used
    return scratch.used


@kernel
def _most_visited(tree: NDArray[np.void], node: int) -> int:
    best = child = tree[node].child
    while child:
        if tree[child].visits > tree[best].visits:
            best = child
        child = tree[child].sibling
    return int(best)


@inner
def _completes_row(grid: Grid, cell: int, side: int) -> bool:
    for line in range(4):
        step, length, shut_ends = STEPS[line], 1, 0
        for direction in (step, -step):
            neighbour = cell + direction
            while grid.cells[neighbour] == side:
                length += 1
                neighbour += direction
            shut_ends += grid.cells[neighbour] == side ^ 1
        if length >= grid.connect and ROW_WINS[grid.kinds[side], min(length, REACH + 1), shut_ends >> 1]:
            return True
    return False


@inner
def _random_below(scratch: Scratch, bound: int) -> int:
    """Draw from the high half of a 64-bit linear congruential sequence, with Knuth's constants."""
    scratch.random = np.add(np.multiply(scratch.random, 6364136223846793005), 1442695040888963407)
    return as_int((scratch.random >> 32 & 0xFFFFFFFF) * bound >> 32)
