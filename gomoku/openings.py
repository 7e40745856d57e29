"""The one source of random openings, for matches, the engine and self-play. Importing it needs no Numba."""

import math
from collections.abc import MutableSequence
from typing import TYPE_CHECKING

import gomoku
from gomoku.rules import Point, Variant

if TYPE_CHECKING:
    from numpy.random import Generator

    from gomoku.board import Board

SEEDS = 2**31 - 2


def scatter(size: int, margin: int, seed: int, moves: MutableSequence[int]) -> None:
    """Fill `moves` with different row-major points in a cloud around a random one, `margin` or more from the edge.

    The seed is below `SEEDS`. Self-play compiles this, so it keeps to plain arithmetic and draws its own numbers.
    """

    def following(draw: int) -> int:  # Lehmer's generator.
        return draw * 48271 % (SEEDS + 1)

    first = following(seed + 1)
    second = following(first)
    draw, middle = following(second), (size - 1) / 2
    away, angle = (middle - margin) * math.sqrt(first / SEEDS), 2 * math.pi * second / SEEDS
    centre_x, centre_y, spread = (
        middle + away * math.cos(angle),
        middle + away * math.sin(angle),
        1 + 1.5 * draw / SEEDS,
    )
    count = 0
    while count < len(moves):
        first = following(draw)
        draw = following(first)
        away, angle = spread * math.sqrt(-2 * math.log(first / SEEDS)), 2 * math.pi * draw / SEEDS
        x, y = round(centre_x + away * math.cos(angle)), round(centre_y + away * math.sin(angle))
        if min(x, y) < margin or max(x, y) >= size - margin:
            continue
        moves[count], earlier = y * size + x, 0
        while moves[earlier] != moves[count]:
            earlier += 1
        if earlier == count:
            count += 1
        else:  # A cloud that is filling up widens.
            spread = min(1.01 * spread, size)


def scattered_points(size: int, stones: int, seed: int, margin: int = 0) -> list[Point]:
    """Return what `scatter` makes, as points."""
    moves = [0] * stones
    scatter(size, margin, seed, moves)
    return [(move % size, move // size) for move in moves]


def random_opening(variant: Variant, stones: int, rng: "Generator") -> "Board":
    """Return an unfinished game of 1 to `stones` scattered stones."""
    board, wanted = gomoku.Board(*variant), int(rng.integers(min(stones, variant.size**2 // 2))) + 1
    for point in scattered_points(variant.size, wanted, int(rng.integers(SEEDS))):
        if board.is_legal(point):
            board.push(point)
        if board.outcome:
            board.pop()
    return board
