"""The 95% intervals of simulated tournaments, with unequal colours, repeated games and draws, hold the truth."""

import numpy as np
import pytest

from alphazero.arena.games import PlayedGame
from alphazero.arena.rating import expected_score
from alphazero.arena.standings import summarise
from gomoku.position import Position
from gomoku.records import GameRecord
from gomoku.symmetry import SYMMETRIES, turn_point

SIZE = 9
BLACK_ADVANTAGE = 120


def tournament(random, elo, games, paired):
    """Return games in which the lower number has black four times in five. One in four comes again, turned."""
    played = []
    while len(played) < games:
        sides = sorted(random.choice(len(elo), 2, replace=False), reverse=random.random() < 0.2)
        number = len(played)
        for black, white in (sides, sides[::-1])[: 1 + paired]:
            score = expected_score(elo[black] - elo[white] + BLACK_ADVANTAGE)
            half_draws, luck = 0.25 * min(score, 1 - score), random.random()
            result = "black" if luck < score - half_draws else "draw" if luck < score + half_draws else "white"
            moves = [divmod(point, SIZE) for point in random.permutation(SIZE**2)[:9].tolist()]
            for copy in range(1 if random.random() < 0.75 else 4):
                symmetry = random.integers(SYMMETRIES)
                turned = [turn_point(move, SIZE, symmetry) for move in moves]
                record = GameRecord(SIZE, "freestyle", turned, black=str(black), white=str(white), result=result)
                seconds = {"black": 0, "white": 0}
                played.append(
                    PlayedGame(record=record, round=4 * number + copy, opening_plies=0, forfeit=False, seconds=seconds)
                )
    return played


def coverage(players, games, tournaments, *, paired):
    """Return how often the intervals of the players hold the truth, and how often that of black's advantage does."""
    random, ratings, colours = np.random.default_rng(1), [], []
    for _ in range(tournaments):
        elo, names = random.normal(0, 120, players), list(map(str, range(players)))
        played = tournament(random, elo, games, paired)
        result = summarise(names, played, Position(size=SIZE), finished=True, anchor=("0", elo[0]), singles=True)
        ratings += [each.elo_low <= elo[int(each.name)] <= each.elo_high for each in result.players[1:]]
        colours.append(result.black_advantage.low <= BLACK_ADVANTAGE <= result.black_advantage.high)
    return np.mean(ratings), np.mean(colours)


@pytest.mark.slow
@pytest.mark.parametrize(("players", "games", "tournaments", "paired"), [(2, 200, 600, False), (4, 300, 300, True)])
def test_the_intervals_hold_the_truth_93_to_97_times_in_100(players, games, tournaments, paired):
    assert coverage(players, games, tournaments, paired=paired) == pytest.approx((0.95, 0.95), abs=0.02)


if __name__ == "__main__":  # The table in docs/tournaments.md.
    for *size, paired in [
        (2, 100, 4000, True),
        (2, 200, 4000, False),
        (6, 600, 1000, True),
        (20, 1000, 400, False),
        (150, 6000, 200, False),
    ]:
        print(size, paired, "{:.1%} {:.1%}".format(*coverage(*size, paired=paired)), flush=True)
