"""Games for tests: written by hand, or played with no network."""

import numpy as np

from alphazero.config.file import load_config
from alphazero.data.games import Games
from alphazero.selfplay.actor import Actor
from alphazero.training.run.folder import stored_games
from gomoku.rules import Variant
from mcts.evaluator import constant_evaluator

UNIFORM = constant_evaluator()


def written_game(moves, result, values=None, leaves=None, variant=(9, "renju", 5), spread=1):
    """Every ply is learned from, and its policy lists the move played `spread` times."""
    count = len(moves)
    return Games.single(
        Variant(*variant),
        moves,
        result=result,
        value=values or np.zeros(count),
        leaf_value=leaves or np.zeros(count),
        policy_count=np.full(count, spread),
        policy_move=np.repeat(moves, spread),
        policy=np.full(count * spread, 1 / spread),
    )


def played_games(*settings, evaluator=UNIFORM):
    base = ["game.size=7", "game.connect=5", "selfplay.round_moves=2500", "selfplay.empty_share=0"]
    return Actor(load_config("smoke", [*base, *settings]), evaluator).play_round([0]).games


def games_of_run(run):
    def fail(message):
        raise AssertionError(message)

    return Games.join(list(stored_games(run, fail)))
