"""Victory by continuous fours: a win in which every reply is the block of a four.

The solver runs at every leaf of a search, so it leaves the grid's patterns alone and plays on the tracks. A *three* is
a window, as long as the winning row, that lacks two of the attacker's stones and is otherwise open: either gap makes
a four whose block is the other. A move adds threes on its own four tracks only.

Where a five can be shut, a four may have two blocks, and `solve` hands the position to `gomoku.vcf_tree`.
"""

from typing import Protocol, cast

import numpy as np
from numpy.typing import NDArray

from gomoku.board import Board
from gomoku.grid import (
    BLACK,
    CELLS,
    HALF,
    NO_CELL,
    STEPS,
    STRIDE,
    ZOBRIST,
    Grid,
    find_threat,
    move_of,
    spans_of,
    toggle,
    track_of,
)
from gomoku.jit import as_int, inlined, inner, kernel, lowest_bit, record
from gomoku.patterns import (
    FAIR,
    MAKES_FIVE,
    MAKES_FOUR,
    MAKES_FOUR_THREE,
    MAKES_WIN,
    OVERLINE_WINS,
    REACH,
    SPAN,
    WINNING_ROWS,
)
from gomoku.renju import can_move, foul
from gomoku.rules import MAX_SIZE, Point
from gomoku.tactics import in_line
from gomoku.vcf_tree import TREE_CELLS, find_tree, read_tree

_SLOTS = 1024
_SEVERAL = -1
"""In place of the cell that blocks a four: there are two."""


def _windows(gaps: int | None) -> NDArray[np.uint8]:
    """Return `[kind, span]`: a bit for the start of each window through the middle that lacks `gaps` of the span's
    stones, or with None that has none of them."""
    stones = np.arange(SPAN + 1)[:, None] >> np.arange(2 * REACH + 1) & 1
    table = np.zeros((len(WINNING_ROWS), SPAN + 1), np.uint8)
    for kind, (length, overline_wins, _) in enumerate(WINNING_ROWS):
        for start in range(REACH - length + 1, REACH + 1):
            fits = stones[:, start : start + length].sum(1) == (0 if gaps is None else length - gaps)
            if not overline_wins and gaps is not None:
                fits &= stones[:, start - 1] + stones[:, start + length] == 0
            table[kind, fits] |= 1 << start
    return table


_OPEN, _FOURS, _THREES = _windows(None), _windows(1), _windows(2)


class Solver(Protocol):
    """Mirrors `SOLVER`: the working memory of `solve`."""

    budget: int
    thorough: int
    longest: int
    salt: int
    tree_size: int  # The cells of `tree` that are in use.
    failed: NDArray[np.int64]  # Salted hashes of positions with no win, so that the order of fours is tried once.
    needs: NDArray[np.int64]  # [three]: the bits of its track that must stay clear
    tracks: NDArray[np.uint8]  # [three]
    gaps: NDArray[np.uint16]  # [three, 2]: cells
    blocks: NDArray[np.uint16]  # [cell]: scratch, zero between uses
    line: NDArray[np.int16]  # The attacker's cells at even indices.
    tree: NDArray[np.int16]  # The whole win, where a four may have two blocks. Only `line[0]` is then written.


SOLVER = record(
    **dict.fromkeys(("budget", "thorough", "longest", "salt", "tree_size"), np.int64),
    failed=(np.int64, _SLOTS),
    needs=(np.int64, 4 * MAX_SIZE**2),
    tracks=(np.uint8, 4 * MAX_SIZE**2),
    gaps=(np.uint16, (4 * MAX_SIZE**2, 2)),
    blocks=(np.uint16, CELLS),
    line=(np.int16, MAX_SIZE**2 + 4),
    tree=(np.int16, TREE_CELLS),
)


def find_vcf(board: Board, nodes: int = 100_000) -> list[Point] | None:
    """Return a line of both sides' moves, up to the five, by which the side to move wins with fours alone.

    None means that there is none, or that `nodes` fours were tried without finding one. The line is the
    shortest that the same effort finds. Where a four has two blocks, it takes the one that resists longest.
    """
    if board.outcome:
        return None
    board, solver = board.copy(), cast(Solver, np.zeros(1, SOLVER)[0])
    start, plies = len(board.moves), solve_shortest(board.grid, solver, nodes)
    if not plies:
        return None
    if board.grid.shutting:
        return read_tree(map(int, solver.tree)).main_line()
    for ply in range(plies):
        grid = board.grid
        if ply % 2 == 0 and ply < plies - 1:
            cell = int(solver.line[ply])
        else:
            cell = find_threat(grid, grid.turn ^ ply % 2, MAKES_FIVE, NO_CELL)
        point = board.point(move_of(grid, cell))
        board.push(point if board.is_legal(point) else board.legal_moves()[0])
    return board.moves[start:]


@inlined
def solve(grid: Grid, solver: Solver, nodes: int, thorough: bool) -> int:
    """Return the plies to a five by fours for the side to move, or 0. The first move is `solver.line[0]`.

    Unless `thorough`, each four must lie on a line with one of the two before it. That finds nearly all wins, and
    spares trying every subset of unrelated fours.
    """
    return _solve(grid, solver, nodes, as_int(thorough), len(solver.line))


@kernel
def solve_shortest(grid: Grid, solver: Solver, nodes: int) -> int:
    """Like a thorough `solve`, but go on to shorten the win."""
    best, plies = 0, _solve(grid, solver, nodes, as_int(1), len(solver.line))
    while plies > 3:
        best, plies = plies, _solve(grid, solver, nodes, as_int(1), plies - 2)
    if plies:
        return plies
    # The attempt that failed has overwritten the line.
    return _solve(grid, solver, nodes, as_int(1), best) if best else 0


@kernel
def _solve(grid: Grid, solver: Solver, nodes: int, thorough: int, longest: int) -> int:
    side, counts = grid.turn, grid.counts[grid.turn]
    if grid.shutting:
        _begin(solver, nodes, thorough, longest)
        solver.tree_size = 0
        plies = find_tree(grid, solver, longest, as_int(NO_CELL), as_int(NO_CELL))
        solver.line[0] = solver.tree[0]
        return plies
    if counts[MAKES_FIVE]:
        solver.line[0] = find_threat(grid, side, as_int(MAKES_FIVE), as_int(NO_CELL))
        return 1
    if not counts[MAKES_FOUR] + counts[MAKES_FOUR_THREE] + counts[MAKES_WIN] or grid.counts[side ^ 1, MAKES_FIVE] > 1:
        return 0
    _begin(solver, nodes, thorough, longest)
    block = find_threat(grid, side ^ 1, as_int(MAKES_FIVE), as_int(NO_CELL))
    return _attack(grid, solver, as_int(0), _find_threes(grid, solver), block, grid.hash ^ solver.salt)


@inner
def _begin(solver: Solver, nodes: int, thorough: int, longest: int) -> None:
    """Set a search's limits. A new salt makes it forget the failures of the last search."""
    solver.budget, solver.thorough, solver.longest = nodes, thorough, longest
    solver.salt = (solver.salt + 0x2545F4914F6CDD1D) % (1 << 62)


@kernel
def _attack(grid: Grid, solver: Solver, ply: int, threes: int, block: int, key: int) -> int:
    """`block` is the cell where the defender would make five, if there is one."""
    side, other = grid.turn & 1, ~grid.turn & 1
    if ply + 3 > solver.longest or solver.failed[key & _SLOTS - 1] == key:
        return 0
    win = _double_four(grid, solver, threes, block)
    if win:
        solver.line[ply] = win
        return ply + 3
    # The newest threes come first, as they carry on from the last four.
    for index in range(2 * threes - 1, -1, -1):
        three = np.uint64(index >> 1)
        cell, reply = as_int(solver.gaps[three, index & 1]), as_int(solver.gaps[three, ~index & 1])
        if grid.tracks[solver.tracks[three]] & solver.needs[three]:
            continue
        if (cell != block if block else not _follows(solver, ply, cell)) or _is_forbidden(grid, cell, side):
            continue
        if solver.budget <= 0:
            return 0
        solver.budget -= 1
        solver.line[ply] = cell
        plies = 0
        toggle(grid, cell, side)
        if _is_forbidden(grid, reply, other):
            plies = ply + 3 if can_move(grid, other) else 0
        else:
            toggle(grid, reply, other)
            counter = _five_point(grid, reply, other)
            if counter != _SEVERAL:
                more = threes
                for line in range(4):
                    more = _add_threes(grid, solver, more, cell, line, as_int(0))
                after = key ^ ZOBRIST[side, cell] ^ ZOBRIST[other, reply]
                plies = _attack(grid, solver, as_int(ply + 2), more, counter, after)
            toggle(grid, reply, other)
        toggle(grid, cell, side)
        if plies:
            return plies
    solver.failed[key & _SLOTS - 1] = key
    return 0


@inner
def _find_threes(grid: Grid, solver: Solver) -> int:
    """List all threes of the side to move, each by its first stone."""
    threes, side = 0, grid.turn & 1
    for row in range(REACH, REACH + grid.width):
        word = grid.tracks[row]
        stones = word >> HALF * side & ~(word >> HALF * (side ^ 1)) & (1 << HALF) - 1
        while stones:
            cell = row * STRIDE + lowest_bit(stones)
            stones &= stones - 1
            for line in range(4):
                threes = _add_threes(grid, solver, threes, cell, line, as_int((1 << REACH) - 1))
    return threes


@inner
def _add_threes(grid: Grid, solver: Solver, threes: int, cell: int, line: int, before: int) -> int:
    """List the threes through a stone on a line, but none with a stone in the span `before`. Return the new count."""
    side, (track, at) = grid.turn & 1, track_of(cell, line)
    kind, (own, blocked) = grid.kinds[side], spans_of(grid.tracks[track], at, side)
    starts = as_int(_THREES[kind, own] & _OPEN[kind, blocked | own & before])
    while starts:
        window = (1 << grid.connect) - 1 << lowest_bit(starts)
        starts &= starts - 1
        gaps = window & ~own
        # Where only an exact row wins, a stone of one's own beside the window spoils it.
        flanks = 0 if OVERLINE_WINS[kind] else (window << 1 | window >> 1) & ~window & ~blocked
        three = np.uint64(threes)
        solver.needs[three] = (gaps | gaps << HALF | flanks << HALF * side) << at - REACH
        solver.tracks[three] = track
        solver.gaps[three, 0] = cell + (lowest_bit(gaps) - REACH) * STEPS[line]
        solver.gaps[three, 1] = cell + (lowest_bit(gaps & gaps - 1) - REACH) * STEPS[line]
        threes += 1
    return threes


@inner
def _double_four(grid: Grid, solver: Solver, threes: int, block: int) -> int:
    """Return a cell that wins by making fours with two different blocks, or `NO_CELL`."""
    win, side = NO_CELL, grid.turn & 1
    for three in range(threes):
        if grid.tracks[solver.tracks[three]] & solver.needs[three]:
            continue
        for gap in range(2):
            cell, reply = as_int(solver.gaps[three, gap]), solver.gaps[three, 1 - gap]
            known, solver.blocks[cell] = solver.blocks[cell], reply
            if (
                known
                and known != reply
                and not win
                and block in (NO_CELL, cell)
                and not _is_forbidden(grid, cell, side)
            ):
                toggle(grid, cell, side)
                win = cell if can_move(grid, side ^ 1) else NO_CELL
                toggle(grid, cell, side)
    for three in range(threes):
        solver.blocks[solver.gaps[three, 0]] = solver.blocks[solver.gaps[three, 1]] = 0
    return win


@inner
def _five_point(grid: Grid, cell: int, side: int) -> int:
    """Return where a side's new stone threatens to make five: `NO_CELL`, a cell, or `_SEVERAL`."""
    found, kind = NO_CELL, grid.kinds[side]
    for line in range(4):
        track, at = track_of(cell, line)
        own, blocked = spans_of(grid.tracks[track], at, side)
        starts = as_int(_FOURS[kind, own] & _OPEN[kind, blocked])
        while starts:
            point = cell + (lowest_bit(~own & -(starts & -starts)) - REACH) * STEPS[line]
            starts &= starts - 1
            found = point if found in (NO_CELL, point) else _SEVERAL
    return found


@inner
def _is_forbidden(grid: Grid, cell: int, side: int) -> bool:
    return bool(grid.renju) and side == BLACK and foul(grid, cell) != FAIR


@inner
def _follows(solver: Solver, ply: int, cell: int) -> bool:
    if solver.thorough or ply == 0:
        return True
    last, earlier = as_int(solver.line[ply - 2]), as_int(solver.line[max(0, ply - 4)])
    return in_line(cell, last) | in_line(cell, earlier)
