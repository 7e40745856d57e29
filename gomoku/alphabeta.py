"""Alpha-beta below the root: principal variation search with a transposition table.

The stack is explicit, so a search can pause after any node, and its result does not depend on where it paused.
A score is seen by the side to move; `WIN - n` is a five that is proven to come `n` plies from the root.
"""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from gomoku.evaluation import evaluate, rank_moves
from gomoku.grid import NO_CELL, Grid, play, undo
from gomoku.jit import as_int, inner, kernel
from gomoku.patterns import MAKES_FIVE, MAKES_FOUR, MAKES_FOUR_THREE, MAKES_WIN
from gomoku.renju import can_move
from gomoku.rules import MAX_SIZE
from gomoku.tactics import forced_moves, legal_moves
from gomoku.vcf import Solver, solve

WIN = 30_000
PROVEN = WIN - 1000
"""Scores past this, either way, are proofs."""

VCF_NODES = 10
_OPEN = WIN + 1  # In place of a score: the node has a move left to search.


class Frame(Protocol):
    """Mirrors `FRAME`: one node of the line being searched."""

    depth: int  # Plies left.
    alpha: int
    beta: int
    floor: int  # Alpha as it was on entry.
    best: int
    best_cell: int
    index: int  # Of the move being searched.
    count: int
    narrowed: int  # The moves from this index on are searched only if all before it lose.
    scouting: int  # Whether the move being searched has a null window that may have to be widened.
    length: int  # Of `line`.
    moves: NDArray[np.int16]
    worth: NDArray[np.int16]
    line: NDArray[np.int16]


FRAME = np.dtype(
    (
        np.record,
        [
            *((name, np.int64) for name in ("depth", "alpha", "beta", "floor", "best", "best_cell")),
            *((name, np.int64) for name in ("index", "count", "narrowed", "scouting", "length")),
            *((name, np.int16, MAX_SIZE**2) for name in ("moves", "worth", "line")),
        ],
    ),
    align=True,
)

ENTRY = np.dtype(
    (np.record, [("hash", np.int64), *((name, np.int16) for name in ("depth", "cell", "lower", "upper"))]), align=True
)
"""Of the transposition table. A position has one distance from the root, so proofs are stored as they are."""


@kernel
def descend(
    grid: Grid,
    frames: NDArray[np.void],
    table: NDArray[np.void],
    solver: Solver,
    values: NDArray[np.int16],
    widths: NDArray[np.int64],
    ply: int,
    nodes: int,
) -> tuple[int, int]:
    """Search on from `frames[ply]`, whose depth and window are set, for at most `nodes` nodes.

    Return the ply to resume from and the nodes used. Ply 0 means that `frames[1].best` holds the score of ply 1.
    `widths[depth]` is the number of moves to search, and the table's length is a power of two.
    """
    for used in range(1, nodes + 1):
        frame = frames[ply]
        score = _score_at_once(grid, frame, solver, values, ply)
        if score == _OPEN:
            score = _open(grid, frame, table, values, widths[frame.depth])
        while score != _OPEN:
            frame.best = score
            if ply == 1:
                return 0, used
            ply -= 1
            frame = frames[ply]
            undo(grid, as_int(frame.moves[frame.index]))
            score = _back_up(grid, frame, frames[ply + 1], table)
        play(grid, as_int(frame.moves[frame.index]))
        ply += 1
        child = frames[ply]
        child.depth = max(frame.depth - 1, 0)
        child.alpha = -frame.alpha - 1 if frame.scouting else -frame.beta
        child.beta = -frame.alpha
    return ply, nodes


@inner
def _score_at_once(grid: Grid, frame: Frame, solver: Solver, values: NDArray[np.int16], ply: int) -> int:
    """Score a node that is decided or at the horizon. Otherwise leave its forced moves, if any, in the frame."""
    frame.length = 0
    if not can_move(grid, grid.turn):
        return 0
    frame.count, plies = forced_moves(grid, frame.moves)
    if plies:
        return WIN - ply - plies if plies > 0 else ply - plies - WIN
    threats = grid.counts[grid.turn]
    if threats[MAKES_FOUR] + threats[MAKES_FOUR_THREE] + threats[MAKES_WIN]:
        plies = solve(grid, solver, as_int(VCF_NODES), False)
        if plies:
            return WIN - ply - plies
    if frame.depth == 0 and not grid.counts[grid.turn ^ 1, MAKES_FIVE]:
        return evaluate(grid, values)
    return _OPEN


@inner
def _open(grid: Grid, frame: Frame, table: NDArray[np.void], values: NDArray[np.int16], width: int) -> int:
    """Return the table's score if it settles the node; otherwise list the moves."""
    entry = table[grid.hash & len(table) - 1]
    known = entry.hash == grid.hash
    if known and entry.depth == frame.depth and frame.beta - frame.alpha == 1:  # A cut would shorten the main line.
        if entry.lower >= frame.beta:
            return int(entry.lower)
        if entry.upper <= frame.alpha:
            return int(entry.upper)
    frame.count = frame.count or legal_moves(grid, frame.moves)
    frame.narrowed = min(frame.count, width)
    rank_moves(grid, values, frame.moves, frame.count, frame.worth[: frame.narrowed])
    for index in range(1, frame.narrowed if known else 0):
        if frame.moves[index] == entry.cell:
            for slot in range(index, 0, -1):
                frame.moves[slot] = frame.moves[slot - 1]
            frame.moves[0] = entry.cell
            break
    frame.floor, frame.best, frame.best_cell, frame.index, frame.scouting = frame.alpha, -WIN, NO_CELL, 0, 0
    return _OPEN


@inner
def _back_up(grid: Grid, frame: Frame, child: Frame, table: NDArray[np.void]) -> int:
    """Take the score of the move just searched. Return the node's own score if that finishes it."""
    score = -child.best
    if frame.scouting and frame.alpha < score < frame.beta:
        frame.scouting = 0
        return _OPEN
    if score > frame.best:
        frame.best, frame.best_cell = score, frame.moves[frame.index]
    if score > frame.alpha:
        frame.alpha = score
        frame.line[0], frame.length = frame.best_cell, child.length + 1
        for index in range(child.length):
            frame.line[index + 1] = child.line[index]
    frame.index += 1
    frame.scouting = 1
    if frame.alpha < frame.beta and frame.index < (frame.count if frame.best < -PROVEN else frame.narrowed):
        return _OPEN
    entry = table[grid.hash & len(table) - 1]
    entry.hash, entry.depth, entry.cell = grid.hash, frame.depth, frame.best_cell
    entry.lower = frame.best if frame.best > frame.floor else -WIN
    entry.upper = frame.best if frame.best < frame.beta else WIN
    return frame.best
