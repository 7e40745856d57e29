import math
import random

import numpy as np
import pytest

from gomoku import Board
from gomoku.exact import solve_moves
from gomoku.rules import RULES
from mcts.rollout import SCRATCH, RolloutSearch, playout
from tests import reference


def chances(board):
    """The exact chance of each outcome when both sides move at random."""
    if board.outcome:
        return {board.outcome: 1.0}
    moves, total = board.legal_moves(), {}
    for move in moves:
        board.push(move)
        for outcome, chance in chances(board).items():
            total[outcome] = total.get(outcome, 0) + chance / len(moves)
        board.pop()
    return total


def crowded_boards(rule, count):
    """Endings with a few empty points and more than one possible outcome; in renju, with a forbidden point."""
    rng, found = random.Random(0), []
    while len(found) < count:
        points = [(x, y) for x in range(7) for y in range(7)]
        rng.shuffle(points)
        stones = {}
        for point in points:
            colour = rng.choices(["black", "white"], [3, 2])[0]
            if len(stones) < 44 and not reference.wins(stones, point, colour, "freestyle"):
                stones[point] = colour
        sides = ([point for point in stones if stones[point] == colour] for colour in ("black", "white"))
        board = Board.from_stones(*sides, size=7, rule=rule, turn=rng.choice(["black", "white"]))
        if len(stones) == 44 and (rule != "renju" or board.forbidden()) and len(chances(board)) > 1:
            found.append(board)
    return found


@pytest.mark.parametrize("rule", RULES)
def test_playouts_end_as_often_each_way_as_random_games_do(rule):
    scratch = np.zeros(1, SCRATCH)[0]
    for board in crowded_boards(rule, 8):
        grid, before = board.grid, board.grid.tobytes()
        results = [playout(grid, scratch) for _ in range(2000)]
        assert grid.tobytes() == before
        expected = chances(board)
        for result, outcome in {1: board.turn, 0: "draw", -1: reference.other(board.turn)}.items():
            chance = expected.get(outcome, 0)
            assert results.count(result) / 2000 == pytest.approx(chance, abs=0.04 if chance else 0)


def test_tic_tac_toe_playouts_match_the_known_odds():
    scratch, grid = np.zeros(1, SCRATCH)[0], Board(3).grid
    assert np.mean([playout(grid, scratch) for _ in range(10_000)]) == pytest.approx((737 - 363) / 1260, abs=0.03)


def test_each_simulation_follows_ucb1_from_the_root():
    board = Board.from_stones(["b2"], ["a1"], size=3)
    search = RolloutSearch(board, 300, 1)
    search.advance(7)
    assert sorted(branch.moves[0] for branch in search.branches()) == sorted(board.legal_moves())
    for done in range(7, 300):
        before = {branch.moves[0]: branch for branch in search.branches()}
        bounds = {move: (1 + b.value) / 2 + math.sqrt(2 * math.log(done) / b.visits) for move, b in before.items()}
        search.advance(1)
        (chosen,) = (b.moves[0] for b in search.branches() if b.visits > before[b.moves[0]].visits)
        assert bounds[chosen] == pytest.approx(max(bounds.values()))


def test_it_converges_on_perfect_play():
    rng = random.Random(0)
    for seed in range(30):
        board = reference.random_board(rng, 3, "freestyle", seed % 6)
        search, exact = RolloutSearch(board, 10_000, seed), solve_moves(board)
        search.advance(10_000)
        assert np.sign(exact[search.branches()[0].moves[0]]) == max(map(np.sign, exact.values()))


def test_the_seed_and_not_the_pauses_decide_the_result():
    whole, paused, other = (RolloutSearch(Board(6), 500, seed) for seed in (1, 1, 2))
    whole.advance(500)
    other.advance(500)
    for _ in range(100):
        paused.advance(5)
    assert whole.branches() == paused.branches() != other.branches()


def test_a_full_tree_still_simulates():
    search = RolloutSearch(Board(5), 40, 0)
    search.advance(1000)
    assert sum(branch.visits for branch in search.branches()) == 1000
