"""A check of the solver's proofs by the slow rules. As a program, it measures the solver on composed problems:

python -m tests.proofs FOLDER/puzzles.jsonl SECONDS
"""

import json
import sys
from pathlib import Path

from alphazero import solve
from gomoku import Board
from tests import reference


def check(solution, board):
    """Play the proof against every legal defence, by the slow rules alone."""
    size, rule, winner, loser = board.size, board.rule, board.turn, reference.other(board.turn)
    points, seen = [board.point(index) for index in range(size**2)], {}
    in_line = {p: [reference.shifted(p, line, n) for line in reference.LINES for n in range(-4, 5)] for p in points}

    def legal(stones, point, colour):
        if point in stones or rule != "renju" or colour != "black":
            return point not in stones
        friends = sum(stones.get(each) == "black" for each in in_line[point])
        return friends < 4 or not reference.is_forbidden(stones, point, size)  # Every foul takes four other stones.

    def fives(stones, colour, last):
        """Those that a stone has made possible, or all."""
        near = [] if last else points
        for line in reference.LINES if last else ():
            around = [reference.shifted(last, line, n) for n in range(-4, 5)]
            if sum(stones.get(point) == colour for point in around) >= board.connect - 1:
                near += around
        empty = [point for point in near if reference.is_empty(stones, point, size)]
        return {point for point in empty if reference.wins(stones, point, colour, rule, board.connect)}

    def plies(stones, proof, threats):
        """`threats` are the loser's five points."""
        key = frozenset(stones.items()), proof
        if key in seen:
            return seen[key]
        assert legal(stones, proof.move, winner)
        if reference.wins(stones, proof.move, winner, rule, board.connect):
            return 1
        stones = {**stones, proof.move: winner}
        assert not any(reference.wins(stones, p, loser, rule, board.connect) for p in threats - {proof.move})
        assert any(legal(stones, point, loser) for point in points)
        five = proof.otherwise.move
        if proof.otherwise.win_in == 1:  # A five is undone only on its point, or under caro at an end of its row.
            assert five not in stones
            assert reference.wins(stones, five, winner, rule, board.connect)
        longest = 1
        ends = [reference.shifted(five, line, n) for line in reference.LINES for n in range(-5, 6)]
        blocks = {five, *(set(points) & set(ends) if rule.startswith("caro") else ())}
        for defence in blocks if proof.otherwise.win_in == 1 else points:
            if legal(stones, defence, loser):
                after = {**stones, defence: loser}
                longest = max(longest, plies(after, proof.after(defence), fives(after, loser, defence)))
        seen[key] = longest + 2
        return longest + 2

    stones = reference.stones_of(board)
    assert plies(stones, solution.proof, fives(stones, loser, None)) == solution.win_in == len(solution.pv)
    board = board.copy()
    for move in solution.pv:
        board.push(move)
    assert board.outcome == winner


def puzzles(path):
    for case in map(json.loads, path.read_text("utf-8").splitlines()):
        stones = [map(tuple, case[colour]) for colour in ("black", "white")]
        yield Board.from_stones(*stones, rule="renju", turn=case["turn"]), case


if __name__ == "__main__":
    solved = [(solve(board, float(sys.argv[2])), board, case) for board, case in puzzles(Path(sys.argv[1]))]
    won = [(solution, board, case["rapfi_win_in"]) for solution, board, case in solved if solution.proof]
    compared = [solution.win_in <= rapfi for solution, _, rapfi in won if rapfi]
    print(
        f"{len(won)} of {len(solved)} proven, {sum(solution.shortest for solution, *_ in won)} of them as the shortest"
    )
    print(f"{sum(compared)} of {len(compared)} no longer than Rapfi's", flush=True)
    for solution, board, _ in won:
        check(solution, board)
    print("Every proof holds against every legal defence.")
