"""The schedule: settings that follow a run's steps, a network that grows, and the student that it leaves."""

import tomllib

import numpy as np
import pytest
import torch

from alphazero import load_model, selfplay_games, train
from alphazero.config import stages
from alphazero.config.file import flatten, load_config
from alphazero.config.presets import presets
from alphazero.config.stages import KEYS, STAGES, at_steps, grown, window_at
from alphazero.data.games import Games
from alphazero.data.replay import Replay
from alphazero.nn.model import DISTILLED
from alphazero.training.learner import Learner
from alphazero.training.plan import plan_run
from alphazero.training.run.folder import stored_games
from alphazero.training.warmup import rehearsal_games
from gomoku import Board, GomokuError

LAST = max(STAGES)
SMALL = {"game.size": 6, "game.connect": 4, "selfplay.round_moves": 32, "selfplay.parallel": 4, "replay.start": 32}
SMALL |= {"run.threads": 1, "run.device": "cpu", "rating.share": 0, "run.report_seconds": 0}


@pytest.fixture
def short_schedule(monkeypatch):
    """Three stages within 20 steps, whose last is too wide for a player."""
    short = {
        0: STAGES[0] | {"learner": STAGES[0]["learner"] | {"batch": 8, "reuse": 2.0}},
        6: {"network": {"blocks": 5}, "selfplay": {"simulations": 4}, "learner": {"batch": 16}},
        14: {"network": {"channels": 48}, "learner": {"reuse": 4.0, "distil": True}},
    }
    monkeypatch.setattr(stages, "STAGES", short)


def run_for(steps, run, **settings):
    return train("freestyle15", run, settings=SMALL | {"run.steps": steps} | settings)


def test_the_stages_are_in_order_and_change_only_keys_that_the_first_has():
    assert list(STAGES) == sorted(STAGES)
    assert {f"{name}.{key}" for stage in STAGES.values() for name in stage for key in stage[name]} < set(KEYS)


@pytest.mark.parametrize("preset", sorted(presets()))
def test_every_stage_is_a_valid_config(preset):
    config = load_config(preset)
    for steps in STAGES:
        assert at_steps(config, steps).game == config.game
        assert grown(config, config.network, steps).blocks >= config.network.blocks


def test_a_key_that_is_set_stays_and_the_others_follow():
    config, last = load_config(None, ["selfplay.simulations=7", "network.blocks=2"]), STAGES[LAST]
    late, network = at_steps(config, LAST), grown(config, config.network, LAST)
    assert (late.selfplay.simulations, late.learner.batch, late.learner.distil) == (7, last["learner"]["batch"], True)
    assert (network.blocks, network.channels) == (2, last["network"]["channels"])
    assert [flatten(config)[key] for key in ("selfplay.simulations", "learner.batch")] == [7, "auto"]


def test_auto_undoes_a_presets_value_and_suits_only_scheduled_keys():
    assert "selfplay.simulations" in load_config("paper", ["selfplay.simulations=auto"]).scheduled
    assert load_config(None, [f"{key}=auto" for key in KEYS]) == load_config(None)
    with pytest.raises(GomokuError, match="parallel"):
        load_config(None, ["selfplay.parallel=auto"])


def test_a_conv_network_and_a_pace_of_0_do_not_grow():
    for config in (load_config(None, ["network.kind=conv"]), load_config(None, ["run.pace=0"])):
        assert grown(config, config.network, LAST) == config.network
        assert not at_steps(config, LAST).learner.distil


def test_the_window_grows_without_jumps_and_holds_all_the_first_games_of_a_trained_network():
    config, positions = load_config(None), np.arange(10_000, 10**8, 10_000).tolist()
    windows = [window_at(config, each, 0) for each in positions]
    full = windows.index(16_000_000)
    growth = np.diff(windows[: full + 1])
    assert 0 < growth.min() <= growth.max() <= 10_000
    assert set(windows[full:]) == {16_000_000}
    assert (window_at(config, 30_000, 0), window_at(config, 30_000, 100_000)) == (9900, 30_000)


def test_a_mature_network_keeps_millions_of_positions_and_learns_from_each_less_often():
    config = load_config(None)
    assert window_at(config, 10**7, 0) < 2_000_000
    assert window_at(config, 14_000_000, 0) == 4_000_000
    assert window_at(config, 10**8, 0) == 16_000_000
    assert window_at(config, 6_000_000, 480_000) == 6_000_000
    assert at_steps(config, 480_000).learner.reuse < 2 < at_steps(config, 200_000).learner.reuse


@pytest.mark.parametrize(
    ("setting", "window"),
    [("window=1000", 1000), ("window=5000000", 3_300_000), ("window_share=1", 10**7), ("window_share=0.5", 5 * 10**6)],
)
def test_either_key_of_the_window_overrides_the_schedule(setting, window):
    assert window_at(load_config(None, [f"replay.{setting}"]), 10**7, 0) == window


def test_growing_keeps_the_answers_of_the_weights_and_of_their_average(short_schedule):
    config = load_config(None)
    learner, replay, games = Learner(config, "cpu"), Replay(config), rehearsal_games(config.game.variants[0])
    replay.add(games, games.positions)
    batch = replay.sample(4, np.random.default_rng(0))
    learner.update([batch] * 20)
    planes = torch.from_numpy(batch["planes"])
    before = [network(planes) for network in (learner.network, learner.average)]
    assert learner.follow_schedule()
    assert (learner.architecture.blocks, learner.architecture.channels) == (5, 48)
    torch.testing.assert_close([network(planes) for network in (learner.network, learner.average)], before)


def test_a_run_grows_searches_as_its_stage_says_and_leaves_a_player(short_schedule, tmp_path):
    run_for(60, tmp_path, **{"replay.keep_all": True})
    model, player = load_model(tmp_path), load_model(tmp_path / DISTILLED)
    assert (model.architecture.blocks, model.architecture.channels) == (5, 48)
    assert (player.architecture.channels, player.trained["steps"] > 10) == (32, True)
    assert np.isfinite(player.evaluate([Board(6, connect=4)]).values).all()
    games = Games.join(list(stored_games(tmp_path, print))).split()
    visits = [game["root_visits"].max(initial=0) for game in games]
    assert max(visits[-10:]) <= 4 < max(visits[:10])
    assert tomllib.loads((tmp_path / "config.toml").read_text())["network"]["channels"] == "auto"


@pytest.mark.parametrize("stop", [1, 3, 6, 12])
def test_a_run_resumes_exactly_at_any_stage(short_schedule, tmp_path, stop):
    settings = SMALL | {"run.games": 60}
    train("freestyle15", tmp_path / "whole", settings=settings)
    train("freestyle15", tmp_path / "parts", settings=settings, callback=lambda line: line["steps"] >= 2 * stop)
    train("freestyle15", tmp_path / "parts", settings=settings)
    for name in ("model.safetensors", DISTILLED):
        assert load_model(tmp_path / "parts" / name).digest() == load_model(tmp_path / "whole" / name).digest()


def test_a_resumed_run_can_fix_a_key_without_a_burst_of_steps(short_schedule, tmp_path):
    before = train("freestyle15", tmp_path, settings=SMALL | {"run.games": 40}).metrics[-1]
    after = train(None, tmp_path, settings={"run.games": 80, "learner.reuse": 1}).metrics[-1]
    assert after["steps"] - before["steps"] == pytest.approx((after["positions"] - before["positions"]) / 16, abs=1)


def test_a_child_starts_at_its_parents_size_and_stage(short_schedule, tmp_path):
    run_for(10, tmp_path / "parent")
    plan = plan_run("freestyle15", tmp_path / "child", list(SMALL.items()), tmp_path / "parent")
    assert (plan.config.network.blocks, flatten(plan.config)["network.blocks"]) == (5, "auto")
    run_for(10, tmp_path / "child", **{"run.init": str(tmp_path / "parent")})
    assert load_model(tmp_path / "child").architecture.channels == 48


def test_a_student_learns_its_teachers_answers(tmp_path):
    run_for(300, tmp_path, **{"network.kind": "conv", "network.blocks": 1, "learner.distil": True, "learner.reuse": 32})
    teacher, student = (load_model(tmp_path / name) for name in ("model.safetensors", DISTILLED))
    assert (teacher.architecture.kind, student.architecture.kind) == ("conv", "lines")
    boards = [game.record.board(ply) for game in selfplay_games(tmp_path) for ply in game.searched]
    assert np.corrcoef(teacher.evaluate(boards).values, student.evaluate(boards).values)[0, 1] > 0.8


def test_a_teachers_games_count_towards_the_window(tmp_path):
    keep_all = SMALL | {"replay.window_share": 1, "run.games": 30}
    taught = train(None, tmp_path / "a", settings=keep_all).metrics[-1]["positions"]
    teaching = {"teacher.replay": tmp_path / "a", "teacher.steps": 2}
    last = train(None, tmp_path / "b", settings=keep_all | teaching).metrics[-1]
    assert last["replay_positions"] == taught + last["positions"] > taught
