"""Prints the table of opening rules in tournaments.md: `python docs/make_opening_table.py [MODEL [RULE ...]]`."""

import sys
from collections import Counter
from random import Random

from alphazero import make_player
from alphazero.arena.rating import GameResult, score_intervals
from alphazero.arena.referee import Contestant, MatchGame
from alphazero.arena.terms import Terms
from gomoku import Board

GAMES, MAX_MOVES, SIMULATIONS = 100, 120, 100


class Twin(Contestant):
    """Swaps and picks at random, and searches for everything else."""


class Game(MatchGame):
    def _decisions(self, contestant, stop):
        if isinstance(contestant, Twin) and self.procedure.step.kind in ("swap", "pick"):
            return [contestant.random.choice(self.procedure.choices())]
        return super()._decisions(contestant, stop)


def play(rule, contestants):
    board = Board(15, "freestyle" if rule == "swap2" else "renju")
    game = Game(board, [], contestants, Terms(opening_rule=rule, max_moves=MAX_MOVES))
    while game.outcome is None:
        game.take_turn(lambda: False)
    return game


def points(game, contestant):
    return 0.5 if game.outcome == "draw" else float(game.contestant_with(game.outcome) is contestant)


def row(rule, model):
    outcomes, opener, scores = Counter(), 0.0, []
    for number in range(GAMES):
        # The search is deterministic, and even openings are few: at one budget, most of RIF's games would be repeats.
        one, other = (make_player(f"net:model={model},sims={SIMULATIONS + number}") for _ in range(2))
        seats = [Contestant(one, random=Random(2 * number)), Contestant(other, random=Random(2 * number + 1))]
        game = play(rule, seats)
        outcomes[game.outcome] += 1
        opener += points(game, seats[0])
        ours, twin = Contestant(one, random=Random(f"ours {number}")), Twin(other, random=Random(f"twin {number}"))
        scores.append(points(play(rule, [twin, ours] if number % 2 else [ours, twin]), ours))
    low, high = score_intervals(
        [GameResult("ours", "twin", each) for each in scores[n : n + 2]] for n in range(0, GAMES, 2)
    )["ours"]
    return (
        f"| `{rule}` | {outcomes['black']}, {outcomes['white']}, {outcomes['draw']} | {opener / GAMES:.0%} "
        f"| {sum(scores) / GAMES:.1%} ({100 * low:.0f} to {100 * high:.0f}) |"
    )


model, *rules = sys.argv[1:] or ["net"]
for rule in rules or ["swap2", "rif", "soosyrv8", "taraguchi10"]:
    print(row(rule, model), flush=True)
