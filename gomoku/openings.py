"""Random openings."""

import numpy as np

from gomoku.board import Board
from gomoku.errors import GomokuError
from gomoku.rules import Variant


def random_opening(variant: Variant, stones: int, rng: np.random.Generator, least: int = 1) -> Board:
    """Return an unfinished game of `least` to `stones` stones, scattered around a random point."""
    size = variant.size
    most = min(stones, size * size // 2)
    board, wanted = Board(*variant), rng.integers(min(least, most), most + 1)
    centre = (size - 1) * (rng.beta(1.5, 1.5, 2))
    points = np.rint(rng.normal(centre, rng.uniform(1.0, 2.5), (20 * wanted, 2))).astype(int)
    for x, y in points[((points >= 0) & (points < size)).all(1)].tolist():
        try:
            board.push((x, y))
        except GomokuError:
            continue
        if board.outcome:
            board.pop()
        wanted -= 1
        if not wanted:
            break
    return board


def handicap_opening(variant: Variant, rng: np.random.Generator) -> Board:
    """Return an unfinished game of 2 to 7 stones: one side's near the centre, the other's anywhere."""
    board, favoured = Board(*variant), rng.integers(2)
    for ply in range(rng.integers(2, min(7, variant.size) + 1)):
        moves = board.legal_moves()
        distances = ((np.array(moves) - (variant.size - 1) / 2) ** 2).sum(1)
        board.push(moves[np.argmax(rng.gumbel(size=len(moves)) - (ply % 2 == favoured) * distances / 2)])
        if board.outcome:
            board.pop()
            break
    return board
