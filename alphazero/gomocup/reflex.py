"""A move with no search, for when the clock runs out before the player has loaded."""

from collections import Counter
from math import dist

from gomoku.plain_rules import DIRECTIONS, PlainBoard, shift
from gomoku.position import Position
from gomoku.rules import Point, other

# What a stretch of five points is worth to each empty point in it, by the number of stones that it holds.
_ATTACK = (0, 2, 14, 100, 0, 0)
_DEFENCE = (0, 1, 12, 90, 0, 0)


def reflex_move(position: Position, exclude: frozenset[Point] = frozenset()) -> Point:
    """Return a legal move in an unfinished game: a five, else the block of one, else the busiest point."""
    stones = PlainBoard(position)
    mover, opponent = stones.turn, other(stones.turn)
    scores: Counter[Point] = Counter()
    urgent: set[Point] = set()
    starts = {(shift(stone, way, -back), way) for stone in stones.colours for way in DIRECTIONS for back in range(5)}
    for start, direction in starts:
        stretch = [shift(start, direction, step) for step in range(5)]
        colours = [stones.colours[point] for point in stretch if point in stones.colours]
        empty = [point for point in stretch if stones.is_empty(point)]
        if len(set(colours)) == 1 and len(colours) + len(empty) == 5:
            scores.update(dict.fromkeys(empty, (_ATTACK if colours[0] == mover else _DEFENCE)[len(colours)]))
            urgent.update(empty if len(colours) == 4 else ())
    centre = stones.size // 2, stones.size // 2
    ranked = [point for colour in (mover, opponent) for point in sorted(urgent) if stones.wins(point, colour)]
    ranked += sorted(stones.empty_points(), key=lambda point: (-scores[point], dist(point, centre)))
    return next(point for point in ranked if point not in exclude and stones.is_legal(point))
