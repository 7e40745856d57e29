"""Which moves an analysis lists: excluded moves are left out, mirror images count once, and values must be earned."""

import math
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import replace

from alphazero.players.base import Analysis, Candidate, Limit, Player, candidate_of
from gomoku import Board, Point
from gomoku.errors import require
from gomoku.position import Position
from gomoku.symmetry import SYMMETRIES, turn_point
from mcts.lines import is_earned

_SUBSTITUTES = 8
"""How many moves are searched one by one for a player that offers only excluded moves."""


def mirror_images(board: Board, points: Iterable[Point]) -> dict[Point, set[Point]]:
    """Return for each point the points that are the same move by a symmetry of the position, itself included."""
    stones, size = Position.from_board(board).stones(), board.size
    symmetries = [
        symmetry
        for symmetry in range(SYMMETRIES)
        if all(stones.get(turn_point(point, size, symmetry)) == colour for point, colour in stones.items())
    ]
    return {point: {turn_point(point, size, symmetry) for symmetry in symmetries} for point in points}


def with_mirror_images(board: Board, points: Iterable[Point]) -> frozenset[Point]:
    """Return the points with their mirror images: what a user means by excluding moves."""
    return frozenset[Point]().union(*mirror_images(board, points).values())


def distinct_moves(board: Board, limit: Limit, policy: dict[Point, float]) -> list[Point]:
    """Return the legal moves that `limit` allows, without the mirror images of earlier ones.

    The likeliest come first; without a policy, those nearest to the stones.
    """
    allowed = [move for move in board.legal_moves() if move not in limit.exclude]
    require(bool(allowed), "every legal move is excluded")
    stones = list(Position.from_board(board).stones()) or [(board.size // 2, board.size // 2)]
    allowed.sort(key=lambda move: -policy[move] if policy else sum(math.dist(move, stone) for stone in stones))
    return list(_first_of_each_kind(board, allowed))


def listed(analysis: Analysis, board: Board, limit: Limit) -> Analysis:
    """Return an analysis with only the candidates that `limit` allows, which may be none, and mirror images merged."""
    allowed = [each for each in earned_values(analysis).candidates if each.move not in limit.exclude]
    if (target := limit.target) is not None and not analysis.lines:
        allowed.sort(key=lambda each: math.inf if each.value is None else abs(each.value - target))
    by_move = {each.move: each for each in reversed(allowed)}
    candidates = [
        replace(by_move[move], mirrors=tuple(sorted(images.difference(limit.exclude, [move]))))
        for move, images in _first_of_each_kind(board, [each.move for each in allowed]).items()
    ]
    return replace(analysis, candidates=tuple(candidates[: analysis.lines or None]))


def earned_values(analysis: Analysis) -> Analysis:
    """Return an analysis without the values of a tree search that rest on few visits. The best move keeps its own."""
    best, *others = analysis.candidates
    most = max((each.visits for each in analysis.candidates if not each.proven), default=0)
    kept = (
        each if each.proven or not each.visits or is_earned(each.visits, most) else replace(each, value=None)
        for each in others
    )
    return replace(analysis, candidates=(best, *kept))


def analyse_with(player: Player, board: Board, limit: Limit) -> Generator[Analysis, None, None]:
    """Do `Player.analyse`. A player that does not search several lines itself has its own candidates sorted out."""
    substitutes = distinct_moves(board, limit, {})[:_SUBSTITUTES] if limit.exclude else []
    found = False
    with closing(player.think(board, limit)) as analyses:
        for analysis in analyses:
            shown = listed(analysis, board, limit)
            if found := bool(shown.candidates):
                yield shown
    if not found:
        time, nodes = limit.time and limit.time / len(substitutes), limit.nodes and limit.nodes // len(substitutes) + 1
        share = replace(limit.bounds, time=time, nodes=nodes)
        searched = (search_move(player, board, move, share) for move in substitutes)
        ranked = sorted(searched, key=lambda each: -(each.value or 0.0))
        yield listed(Analysis(candidates=tuple(ranked)), board, limit)


def search_move(player: Player, board: Board, move: Point, limit: Limit) -> Candidate:
    """Value a move by a search of the position after it."""
    after = board.copy()
    after.push(move)
    if after.outcome:
        return candidate_of((move,), 0.0, int(after.outcome != "draw"))
    return candidate_before(move, player.choose(after, limit).best)


def candidate_before(move: Point, reply: Candidate) -> Candidate:
    """Describe a move, given the best reply to it."""
    plies = (reply.loss_in or 0) - (reply.win_in or 0)
    if plies:
        plies += 1 if plies > 0 else -1
    value = None if reply.value is None else 0.0 - reply.value
    return candidate_of((move, *(reply.pv or (reply.move,))), value, plies, reply.visits)


def _first_of_each_kind(board: Board, moves: list[Point]) -> dict[Point, set[Point]]:
    """Return the moves that mirror no earlier one, each with its images."""
    seen: set[Point] = set()
    first = {}
    for move, images in mirror_images(board, moves).items():
        if move not in seen:
            first[move] = images
            seen |= images
    return first
