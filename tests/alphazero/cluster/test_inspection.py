from dataclasses import replace

import numpy as np
import pytest

from alphazero.cluster.inspection import Inspector
from alphazero.config.file import load_config
from alphazero.selfplay.episode import UNFINISHED, EpisodeWriter
from alphazero.selfplay.packed import PackedGames
from alphazero.selfplay.rounds import SelfPlay
from gomoku.rules import Variant
from mcts.evaluator import constant_evaluator

CONFIG = load_config("smoke")


def game(moves=(0, 6, 1, 7, 2, 8, 3), result=1):
    writer = EpisodeWriter(CONFIG.game.variants[0], moves[:1])
    for move in moves[1:]:
        writer.push(move, 0.5, -0.5, [move, 35], [0.75, 0.25])
    return writer.episode(result)


def longer(episode):
    """With a move after the end."""
    last = {"moves": 20, "values": 0, "leaf_values": 0, "counts": 0}
    arrays = {name: getattr(episode, name) for name in last}
    return replace(episode, **{name: np.append(array, array.dtype.type(last[name])) for name, array in arrays.items()})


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
    sound, faults = Inspector(config).sift(PackedGames.of(episodes))
    assert (len(sound), faults) == (len(episodes), [])
    assert episodes


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda: replace(game(), variant=Variant(7, "freestyle", 4)), "another size"),
        (lambda: replace(game(), moves=game().moves.astype(float)), "mistyped"),
        (lambda: replace(game(), values=game().values[1:]), "wrong length"),
        (lambda: replace(game(), opening=99), "opening"),
        (lambda: replace(game(), result=-1), "result"),
        (lambda: replace(game(), result=UNFINISHED), "result"),
        (lambda: game((0, 6, 1), 0), "not finished"),
        (lambda: changed("counts", 0, 1), "wrong length"),
        (lambda: changed("moves", 1, 0), "a6"),
        (lambda: longer(game()), "is not a legal move"),
        (lambda: changed("policy", 1, -0.25), "probability"),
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
    sound, faults = Inspector(CONFIG).sift(PackedGames.of([game(), spoil(), game()]))
    assert fault in faults[0]
    # Arrays that do not fit together spoil the whole message.
    assert (len(sound), len(faults)) == ((0, 3) if fault in ("mistyped", "wrong length") else (2, 1))
    assert Inspector(CONFIG).sift(sound)[1] == []


@pytest.mark.parametrize("message", ["game", PackedGames({}), PackedGames(PackedGames.of([]).arrays | {"games": 1})])
def test_what_is_not_a_game_is_refused(message):
    sound, faults = Inspector(CONFIG).sift(message)
    assert (len(sound), faults) == (0, ["it is not a game"])
