from dataclasses import replace

import numpy as np
import pytest

from alphazero.cluster.inspection import find_fault
from alphazero.config.file import load_config
from alphazero.selfplay.episode import UNFINISHED, EpisodeWriter
from alphazero.selfplay.rounds import SelfPlay
from gomoku.rules import Variant
from mcts.evaluator import constant_evaluator

CONFIG = load_config("smoke")


def game(moves=(0, 6, 1, 7, 2, 8, 3), result=1):
    writer = EpisodeWriter(CONFIG.game.variants[0], moves[:1])
    for move in moves[1:]:
        writer.push(move, 0.5, -0.5, [move, 35], [0.75, 0.25])
    return writer.episode(result)


def changed(name, index, value):
    episode = game()
    getattr(episode, name)[index] = value
    return episode


@pytest.mark.parametrize(
    "settings",
    [
        [],
        ["game.size=[8, 9]", "game.connect=0", "game.rule=[renju, standard]", "selfplay.restart_share=0.5"],
        ["selfplay.max_moves=6", "selfplay.fast_share=0.5", "selfplay.opponent=random", "search.root=puct"],
    ],
)
def test_real_games_pass(settings):
    config = load_config("smoke", [*settings, "selfplay.round_moves=600"])
    selfplay = SelfPlay(config, constant_evaluator(), 1)
    episodes = selfplay.play([0]).episodes
    selfplay.close()
    assert {find_fault(episode, config) for episode in episodes} == {None}


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda: "game", "not a game"),
        (lambda: replace(game(), variant=Variant(7, "freestyle", 4)), "another size"),
        (lambda: replace(game(), moves=game().moves.astype(float)), "mistyped"),
        (lambda: replace(game(), values=game().values[1:]), "wrong length"),
        (lambda: replace(game(), opening=99), "opening"),
        (lambda: replace(game(), result=-1), "result"),
        (lambda: replace(game(), result=UNFINISHED), "result"),
        (lambda: game((0, 6, 1), 0), "not finished"),
        (lambda: changed("counts", 0, 1), "wrong length"),
        (lambda: changed("moves", 1, 0), "a6"),
        (lambda: changed("moves", 1, -1), "off the board"),
        (lambda: changed("policy_moves", 1, 36), "off the board"),
        (lambda: changed("policy_moves", 1, 0), "occupied"),
        (lambda: changed("values", 1, np.inf), "value"),
        (lambda: changed("leaf_values", 1, -2), "value"),
        (lambda: changed("policy", 1, np.nan), "probability"),
        (lambda: changed("policy", slice(2), 0), "empty"),
    ],
)
def test_a_malformed_game_is_found(spoil, fault):
    assert find_fault(game(), CONFIG) is None
    assert fault in find_fault(spoil(), CONFIG)
