"""The moves of a searched tree, as a player reports them."""

import math

import numpy as np
from numpy.typing import NDArray

from alphazero.players.base import Analysis, Candidate, candidate_of
from gomoku import Board, Point
from gomoku.fives import blocks, five_points
from gomoku.rules import other
from gomoku.vcf import find_vcf
from mcts.lines import DOUBT
from mcts.result import Result
from mcts.search import Search

_RIVAL_SHARE = 0.1
"""To be chosen in place of the most visited move, a move needs this share of its visits."""


def read_analysis(search: Search, game: int, board: Board, most: int, policy: dict[Point, float]) -> Analysis:
    """Return the `most` best moves of a game's search. With a `policy`, as in analysis, proven lines reach the five."""
    result = search.result(game)
    rows = _ranked(result, search.config.root == "puct")[:most]
    candidates, full = read_candidates(search, game, board, result, rows, bool(policy)), search.out_of_memory[game]
    return Analysis(candidates=candidates, nodes=result.simulations, policy=policy, out_of_memory=bool(full))


def read_candidates(
    search: Search, game: int, board: Board, result: Result, rows: list[int], to_the_five: bool
) -> tuple[Candidate, ...]:
    """Return some rows of a search's result as candidates. With `to_the_five`, proven lines are played out."""
    candidates = []
    for move, visits, plies, value in result.rows[["move", "visits", "plies", "value"]][rows].tolist():
        line = [board.point(each) for each in search.main_line(game, move)]
        if plies == -2 and len(result.rows) == 1 and result.proven:
            line = [_last_stand(board, line[0])]
        if plies and to_the_five:
            line = _finished(board, line)
        candidates.append(candidate_of(tuple(line), None if math.isnan(value) else value, plies, visits))
    return tuple(candidates)


def _ranked(result: Result, by_bound: bool = True) -> list[int]:
    """Return the rows worth showing: the best, then the other visited moves, those proven to lose last."""
    visits: NDArray[np.int64] = result.rows["visits"]
    order = np.lexsort((-visits, result.rows["plies"] < 0))
    best = _surest(result) if by_bound else result.best
    return [best, *(int(row) for row in order if row != best and visits[row])]


def _surest(result: Result) -> int:
    """Return the row with the best lower bound on its value. The most visited move may have just turned out badly."""
    visits, values = result.rows["visits"], result.rows["value"]
    rivals = np.flatnonzero((visits > _RIVAL_SHARE * visits[result.best]) & ~np.isnan(values))
    if result.proven or result.best not in rivals:
        return result.best
    return int(rivals[np.argmax(values[rivals] - DOUBT / np.sqrt(visits[rivals]))])


def _last_stand(board: Board, move: Point) -> Point:
    """Return the legal point nearest to the opponent's five. Where the block is forbidden, the tree offers a corner."""
    fives = five_points(board, other(board.turn))
    if not fives or move in fives or move in blocks(board):
        return move
    return min(board.legal_moves(), key=lambda point: math.dist(point, fives[0]))


def _finished(board: Board, line: list[Point]) -> list[Point]:
    """Extend a proven line to the five: the tree ends where the solver takes over."""
    board = board.copy()
    for move in line[:-1]:
        board.push(move)
    # The solver may find another way to win, but the first move is the one that the line is about.
    if (rest := find_vcf(board, 2000)) and (len(line) > 1 or rest[0] == line[0]):
        return line[:-1] + rest
    board.push(line[-1])
    return line + ([] if rest else find_vcf(board, 2000) or [])
