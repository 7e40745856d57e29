"""Exact values on boards small enough to search to the end.

A side's stones are one bit each, in row-major order. A score is seen by the side to move: 0 for a draw, and for a
win `_HORIZON` less the stones on the final board, so that a quicker win scores more.
"""

import numpy as np
from numpy.typing import NDArray

from gomoku.board import Board
from gomoku.errors import GomokuError
from gomoku.jit import kernel
from gomoku.rules import Point

MAX_EXACT_SIZE = 4

_POINTS = MAX_EXACT_SIZE**2
_HORIZON = _POINTS + 1
_SLOTS = 131_071  # A prime, since keys are not hashed.
_ENTRY = np.dtype([("key", np.uint32), ("lower", np.int8), ("upper", np.int8)], align=True)


def solve_moves(board: Board) -> dict[Point, int]:
    """Return, for every legal move, the plies to the winning row under perfect play, that move included.

    The number is positive if the mover wins, negative if the opponent does, and 0 for a draw. The winner hurries
    and the loser delays.
    """
    check_solvable(board)
    points = [board.point(index) for index in range(board.size**2)]
    bits = {point: 1 << index for index, point in enumerate(points)}
    mine = sum(bits[point] for point in points if board.stone(point) == board.turn)
    theirs = sum(bits[point] for point in points if board.stone(point)) - mine
    stones = (mine | theirs).bit_count()
    lines = [
        [(x + step * dx, y + step * dy) for step in range(board.connect)]
        for x, y in points
        for dx, dy in ((1, 0), (0, 1), (1, 1), (-1, 1))
    ]
    rows = [sum(bits[point] for point in line) for line in lines if line[-1] in bits]
    # Points on many rows come first, which makes for early cuts.
    order = sorted(bits.values(), key=lambda bit: -sum(bool(row & bit) for row in rows))
    game = np.array(rows, np.int64), np.array(order, np.int64), np.zeros(_SLOTS, _ENTRY)
    plies = {}
    for move in board.legal_moves():
        after = mine | bits[move]
        if any(row & after == row for row in rows):
            plies[move] = 1
        else:
            score = -_score(*game, theirs, after, stones + 1, -_HORIZON, _HORIZON)
            plies[move] = int(np.sign(score)) * (_HORIZON - abs(score) - stones)
    return plies


def check_solvable(board: Board) -> None:
    """Refuse a board that is too large for `solve_moves`."""
    if board.size > MAX_EXACT_SIZE:
        raise GomokuError(
            f"perfect play is known only on 3x3 and 4x4 boards, not {board.size}x{board.size}; try alphabeta"
        )


@kernel
def _score(
    rows: NDArray[np.int64],
    order: NDArray[np.int64],
    table: NDArray[np.void],
    mine: int,
    theirs: int,
    stones: int,
    alpha: int,
    beta: int,
) -> int:
    """Alpha-beta over a position that nobody has won yet. Every scalar is an int64, as recursion requires."""
    lower = upper = blocks = useful = 0
    for row in rows:
        missing = row & ~(mine | theirs)
        single = missing & missing - 1 == 0
        if not row & theirs:
            if single:
                return _HORIZON - stones - 1
            upper = _HORIZON
            useful |= missing
        if not row & mine:
            lower = -_HORIZON
            useful |= missing
            blocks |= missing if single else 0
    key = mine << _POINTS | theirs
    entry = table[key % _SLOTS]
    if entry.key == key:
        lower, upper = entry.lower, entry.upper
    if lower >= beta or lower == upper:
        return lower
    if upper <= alpha:
        return upper
    best = -_HORIZON
    for bit in order:
        if bit & (blocks or useful):  # A stone never hurts its owner, so one on no open row cannot be better.
            floor = max(alpha, best)
            best = max(best, -_score(rows, order, table, theirs, mine | bit, stones + 1, -beta, -floor))
            if best >= beta or best >= upper:
                break
    entry.key = key
    entry.lower = best if best > alpha else lower
    entry.upper = best if best < beta else upper
    return best
