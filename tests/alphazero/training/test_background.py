"""Self-play beside the learner."""

import threading
from contextlib import closing
from dataclasses import replace

import pytest

from alphazero.config.file import load_config
from alphazero.nn.model import Model
from alphazero.selfplay.episode import unpack
from alphazero.system.storage import under_prefix
from alphazero.training.background import BackgroundPlay
from alphazero.training.launch import train
from alphazero.training.run.folder import RunFolder
from alphazero.training.run.metrics import read_metrics
from mcts.evaluator import constant_evaluator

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
    with closing(BackgroundPlay(CONFIG, Backend, MODEL, [0], [[], []])) as background:
        background.allow(1)
        background.wait(60)
        assert background.take()[0].simulations
        assert [len(games) for games in background.unfinished] == [CONFIG.selfplay.parallel, 0]
        called = threading.Event()
        background.model = replace(MODEL, trained={"called": called.set})
        background.allow(2)
        assert called.wait(60)


def test_a_threads_error_reaches_the_taker():
    broken = replace(MODEL, trained={"called": lambda: 1 / 0})
    with closing(BackgroundPlay(CONFIG, Backend, broken, [0], [[]])) as background:
        background.allow(1)
        background.wait(60)
        with pytest.raises(ZeroDivisionError):
            background.take()


def test_a_run_on_several_threads_learns_what_it_plays_and_keeps_each_threads_games(tmp_path, monkeypatch):
    plays, close = [], BackgroundPlay.close
    monkeypatch.setattr(BackgroundPlay, "close", lambda play: (plays.append(play), close(play)))
    train(load_config("smoke", ["run.device=cpu", "run.threads=3", "run.games=150", "rating.share=0"]), tmp_path)
    last = read_metrics(tmp_path)[-1]
    assert last["games"] >= 150
    assert 0.7 < last["steps"] / (last["positions"] * 4 / 32) <= 1
    assert set(last["trainer_shares"]) == {"learning", "sampling", "storing", "rating", "saving"}
    games = unpack(under_prefix("unfinished", RunFolder(tmp_path).load(print).arrays))
    held = [game.moves.tolist() for hand in plays[0].unfinished for game in hand]
    own = len(games) - len(held)
    assert 0 < own <= CONFIG.selfplay.parallel
    assert [game.moves.tolist() for game in games[own:]] == held
