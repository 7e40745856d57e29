"""Victory by continuous fours: a win in which every reply is the block of a four."""

from typing import Protocol, cast

import numpy as np
from numpy.typing import NDArray

from gomoku.board import Board
from gomoku.grid import NO_CELL, STRIDE, Grid, find_threat, move_of, play, undo
from gomoku.jit import as_int, kernel
from gomoku.patterns import MAKES_FIVE, MAKES_FOUR, MAKES_FOUR_THREE, MAKES_WIN
from gomoku.renju import can_move, is_legal
from gomoku.rules import MAX_SIZE, Point
from gomoku.tactics import winning_four

_SLOTS = 1024


class Solver(Protocol):
    """Mirrors `SOLVER`: the working memory of `solve`."""

    budget: int
    thorough: int
    longest: int
    salt: int
    failed: NDArray[np.int64]  # Salted hashes of positions with no win, so that the order of fours is tried once.
    line: NDArray[np.int16]  # The attacker's cells at even indices.


SOLVER = np.dtype(
    (
        np.record,
        [
            *((name, np.int64) for name in ("budget", "thorough", "longest", "salt")),
            ("failed", np.int64, _SLOTS),
            ("line", np.int16, MAX_SIZE**2 + 4),
        ],
    ),
    align=True,
)


def find_vcf(board: Board, nodes: int = 100_000) -> list[Point] | None:
    """Return a line of both sides' moves, up to the five, by which the side to move wins with fours alone.

    None means that there is none, or that `nodes` fours were tried without finding one. The line is the
    shortest that the same effort finds.
    """
    if board.outcome:
        return None
    board, solver = board.copy(), cast(Solver, np.zeros(1, SOLVER)[0])
    start, plies = len(board.moves), solve_shortest(board.grid, solver, nodes)
    if not plies:
        return None
    for ply in range(plies):
        grid = board.grid
        if ply % 2 == 0 and ply < plies - 1:
            cell = int(solver.line[ply])
        else:
            cell = find_threat(grid, grid.turn ^ ply % 2, MAKES_FIVE, NO_CELL)
        point = board.point(move_of(grid, cell))
        board.push(point if board.is_legal(point) else board.legal_moves()[0])
    return board.moves[start:]


@kernel
def solve(grid: Grid, solver: Solver, nodes: int, thorough: bool) -> int:
    """Return the plies to a five by fours for the side to move, or 0. The first move is `solver.line[0]`.

    Unless `thorough`, each four must lie on a line with one of the two before it. That finds nearly all wins, and
    spares trying every subset of unrelated fours.
    """
    return _solve(grid, solver, nodes, thorough, len(solver.line))


@kernel
def solve_shortest(grid: Grid, solver: Solver, nodes: int) -> int:
    """Like a thorough `solve`, but go on to shorten the win."""
    best, plies = 0, solve(grid, solver, nodes, True)
    while plies:
        best = plies
        plies = _solve(grid, solver, nodes, True, best - 2) if best > 3 else 0
    # The attempt that failed has overwritten the line.
    return _solve(grid, solver, nodes, True, best) if best else 0


@kernel
def _solve(grid: Grid, solver: Solver, nodes: int, thorough: bool, longest: int) -> int:
    five = find_threat(grid, grid.turn, MAKES_FIVE, NO_CELL)
    if five:
        solver.line[0] = five
        return 1
    solver.budget, solver.thorough, solver.longest = nodes, thorough, longest
    solver.salt = solver.salt * 6364136223846793005 + 1442695040888963407
    return _attack(grid, solver, as_int(0))


@kernel
def _attack(grid: Grid, solver: Solver, ply: int) -> int:
    side, other = grid.turn, grid.turn ^ 1
    if grid.counts[other, MAKES_FIVE] > 1 or ply + 3 > solver.longest:
        return 0
    block = find_threat(grid, other, MAKES_FIVE, NO_CELL)
    if not block:
        win = winning_four(grid)
        if win:
            solver.line[ply] = win
            return ply + 3
    mark = grid.hash ^ solver.salt
    if solver.failed[grid.hash % _SLOTS] == mark:
        return 0
    for threat in (MAKES_WIN, MAKES_FOUR_THREE, MAKES_FOUR):
        cell = NO_CELL
        for _ in range(grid.counts[side, threat]):
            cell = find_threat(grid, side, threat, cell)
            if (cell != block if block else not _follows(solver, ply, cell)) or not is_legal(grid, cell, side):
                continue
            if solver.budget <= 0:
                return 0
            solver.budget -= 1
            solver.line[ply] = cell
            plies = 0
            play(grid, cell)
            reply = find_threat(grid, side, MAKES_FIVE, NO_CELL)
            if grid.counts[side, MAKES_FIVE] > 1 or not is_legal(grid, reply, other):
                plies = ply + 3 if can_move(grid) else 0
            else:
                play(grid, reply)
                plies = _attack(grid, solver, as_int(ply + 2))
                undo(grid, reply)
            undo(grid, cell)
            if plies:
                return plies
    solver.failed[grid.hash % _SLOTS] = mark
    return 0


@kernel
def _follows(solver: Solver, ply: int, cell: int) -> bool:
    if solver.thorough or ply == 0:
        return True
    for earlier in range(max(0, ply - 4), ply, 2):
        dx = abs(cell % STRIDE - solver.line[earlier] % STRIDE)
        dy = abs(cell // STRIDE - solver.line[earlier] // STRIDE)
        if max(dx, dy) <= 4 and (dx == 0 or dy == 0 or dx == dy):
            return True
    return False
