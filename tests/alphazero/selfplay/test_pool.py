"""Self-play beside the learner."""

import threading
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from alphazero.config.file import load_config
from alphazero.data.games import Games
from alphazero.nn.model import Model
from alphazero.selfplay.pool import ActorPool
from alphazero.system.storage import under_prefix
from alphazero.training.launch import train
from alphazero.training.run.folder import RunFolder
from alphazero.training.run.metrics import read_metrics
from mcts.evaluator import constant_evaluator
from tests.games import written_game

CONFIG = load_config("smoke")
MODEL = Model(CONFIG.network, {})


class Backend:
    def __init__(self, model):
        self.load(model)

    def load(self, model):
        self.model = model

    def __call__(self, planes):
        self.model.trained.get("called", lambda: None)()
        return constant_evaluator()(planes)


def test_threads_play_only_when_allowed_and_take_new_weights():
    with closing(ActorPool(CONFIG, Backend, MODEL, [0], 2)) as pool:
        pool.throttle(1)
        pool.wait(60)
        assert pool.take()[0].simulations
        assert len(pool.unfinished) == CONFIG.selfplay.parallel
        called = threading.Event()
        pool.publish(replace(MODEL, trained={"called": called.set}))
        pool.throttle(2)
        assert called.wait(60)


def test_a_threads_error_reaches_the_taker():
    broken = replace(MODEL, trained={"called": lambda: 1 / 0})
    with closing(ActorPool(CONFIG, Backend, broken, [0], 1)) as pool:
        pool.throttle(1)
        pool.wait(60)
        with pytest.raises(ZeroDivisionError):
            pool.take()


def test_a_run_on_several_threads_learns_what_it_plays_and_keeps_each_threads_games(tmp_path, monkeypatch):
    plays, close = [], ActorPool.close
    monkeypatch.setattr(ActorPool, "close", lambda play: (plays.append(play), close(play)))
    train(load_config("smoke", ["run.device=cpu", "run.threads=3", "run.games=150", "rating.share=0"]), tmp_path)
    last = read_metrics(tmp_path)[-1]
    assert last["games"] >= 150
    assert 0.7 < last["steps"] / (last["positions"] * 4 / 32) <= 1
    assert set(last["trainer_shares"]) == {"learning", "sampling", "storing", "rating", "saving"}
    games = Games.of(**under_prefix("unfinished", RunFolder(tmp_path).load(print).arrays))
    assert 0 < len(games) <= 3 * CONFIG.selfplay.parallel
    np.testing.assert_equal(games.arrays, plays[0].unfinished.arrays)


def test_unfinished_games_are_shared_out_and_the_caller_gets_the_first():
    games = Games.join([written_game([move], 0, variant=(6, "freestyle", 4)) for move in range(20)])
    with closing(ActorPool(CONFIG, Backend, MODEL, [0], 1, caller_plays=True, unfinished=games)) as pool:
        assert pool.unfinished["move"].tolist() == list(range(16))
        assert not pool.play_round([0], lambda: True)
        assert (pool.take(), len(pool.unfinished)) == ([], 16)
        assert pool.play_round([0], lambda: False)
        (played,) = pool.take()
        resumed = [game for game in Games.join([played.games, pool.unfinished]).split() if not game["opening"]]
        assert {game["move"][0] for game in resumed if len(game["move"]) > 1} >= set(range(8))
        assert pool.unfinished["move"][-8:].tolist() == list(range(8, 16))
