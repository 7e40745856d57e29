import numpy as np
import pytest

from alphazero.cluster.inspection import sound_games
from alphazero.config.file import load_config
from alphazero.data.games import Games
from alphazero.selfplay.actor import Actor
from tests.games import UNIFORM, written_game

CONFIG = load_config("smoke")


def game():
    return written_game([0, 6, 1, 7, 2, 8, 3], 1, variant=CONFIG.game.variants[0], spread=2)


def changed(name, index, value):
    spoilt = game()
    spoilt[name][index] = value
    return spoilt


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
    games = Actor(config, UNIFORM).play_round([0]).games
    sound, faults = sound_games(games, config)
    assert (len(sound), faults) == (len(games), [])
    assert games


@pytest.mark.parametrize(
    ("spoilt", "fault"),
    [
        (changed("size", 0, 7), "another size"),
        (Games(game().arrays | {"move": game()["move"].astype(float)}), "mistyped"),
        (Games(game().arrays | {"value": game()["value"][1:]}), "wrong length"),
        (changed("policy_count", 0, 1), "wrong length"),
        (changed("opening", 0, 999), "its opening is out"),
        (changed("result", 0, 2), "its result is out"),
        (changed("move", 1, -1), "its move is out"),
        (changed("move", 1, 36), "its move is out"),
        (changed("policy_move", 1, 36), "its policy_move is out"),
        (changed("value", 1, np.inf), "its value is out"),
        (changed("leaf_value", 1, -2), "its leaf_value is out"),
        (changed("policy", 1, -0.25), "its policy is out"),
        (changed("policy", 1, np.nan), "its policy is out"),
        (changed("policy", slice(2), 0), "its policy is out"),
    ],
)
def test_a_malformed_game_is_found(spoilt, fault):
    sound, faults = sound_games(Games.join([game(), spoilt, game()]), CONFIG)
    assert fault in faults[0]
    # Arrays that do not fit together spoil the whole message.
    assert (len(sound), len(faults)) == ((0, 3) if fault in ("mistyped", "wrong length") else (2, 1))
    assert sound_games(sound, CONFIG)[1] == []


@pytest.mark.parametrize("message", ["game", Games({}), Games(Games.of().arrays | {"games": 1})])
def test_what_is_not_a_game_is_refused(message):
    sound, faults = sound_games(message, CONFIG)
    assert (len(sound), faults) == (0, ["it is not a game"])
