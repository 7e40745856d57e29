"""Prints the table of opening rules in tournaments.md: `python docs/make_opening_table.py [GAMES [RULE ...]]`."""

import sys
from dataclasses import replace
from random import Random
from statistics import mean, stdev

from alphazero import Limit, Pair, Player, fit_ratings, make_player
from alphazero.arena.openings import shape_of
from alphazero.arena.referee import Contestant, MatchGame
from alphazero.arena.terms import Terms
from alphazero.players.decisions import VARIETY, decide
from gomoku import Board
from gomoku.symmetry import SYMMETRIES, turn_point

SIZE, SIMULATIONS, MAX_MOVES = 15, 32, 60
JUDGE = Limit(nodes=500, analyse=True, solver=False)


class Remembering(Player):
    """Searches each position of an opening once, however it is turned. The games come back to the same few."""

    def __init__(self, player):
        self.player, self.analyses = player, {}

    def think(self, board, limit=None):
        def turned(points, symmetry):
            return tuple(turn_point(point, SIZE, symmetry) for point in points)

        symmetry = min(range(SYMMETRIES), key=lambda each: turned(board.moves, each))
        moves, limit = turned(board.moves, symmetry), replace(limit, exclude=turned(limit.exclude, symmetry))
        if (moves, limit) not in self.analyses:
            canonical = Board(SIZE, board.rule)
            for move in moves:
                canonical.push(move)
            self.analyses[moves, limit] = self.player.choose(canonical, limit)
        analysis, back = self.analyses[moves, limit], UNDO[symmetry]
        candidates = tuple(replace(each, move=back[each.move]) for each in analysis.candidates)
        yield replace(analysis, candidates=candidates, policy={back[at]: p for at, p in analysis.policy.items()})


POINTS = [(x, y) for x in range(SIZE) for y in range(SIZE)]
UNDO = [{turn_point(point, SIZE, symmetry): point for point in POINTS} for symmetry in range(SYMMETRIES)]


def opened(rule, player, decider, varieties, seed):
    """Return a game whose opening the two seats have just made, each with its variety."""
    seats = [Contestant(player, random=Random(f"{seed} {seat}")) for seat in range(2)]
    board = Board(SIZE, "freestyle" if rule == "swap2" else "renju")
    game = MatchGame(board, [], seats, Terms(opening_rule=rule, max_moves=MAX_MOVES))
    while game.deciding:
        game._follow(decide(decider, game.procedure, game.to_act.random, variety=varieties[game.procedure.seat]))
    return game


def row(rule, games):
    player = make_player("net", sims=SIMULATIONS)
    decider, scores, judged = Remembering(player), [], []
    openings = {shape_of(opened(rule, player, decider, [VARIETY] * 2, seed).moves, SIZE) for seed in range(40)}
    for number in range(games):
        seat = number % 2
        game = opened(rule, player, decider, [0, VARIETY] if seat else [VARIETY, 0], f"cost {number}")
        value = next(decider.think(game.board, JUDGE)).best.value
        judged.append((1 + value if game.to_act is game.contestants[seat] else 1 - value) / 2)
        # The search is deterministic, so a budget of its own makes each game a new one.
        with make_player("net", sims=16 + number // 2 % 32) as mover:
            while game.outcome is None:
                game.answer(mover.choose(game.board), 0)
        won = game.outcome != "draw" and game.contestant_with(game.outcome) is game.contestants[seat]
        scores.append(0.5 if game.outcome == "draw" else float(won))
    pairs = [Pair("varied", "first", sum(scores[n : n + 2])) for n in range(0, games, 2)]
    rating = fit_ratings(pairs, {"first": 0})["varied"]
    margin = 1.96 * stdev(judged) / games**0.5
    return (
        f"| `{rule}` | {len(openings)} | {mean(judged):.1%} ± {100 * margin:.1f} "
        f"| {rating.elo:+.0f} ({rating.low:+.0f} to {rating.high:+.0f}) |"
    )


if __name__ == "__main__":
    games, *rules = sys.argv[1:] or ["160"]
    for rule in rules or ["swap2", "rif", "soosyrv8", "taraguchi10"]:
        print(row(rule, int(games)), flush=True)
