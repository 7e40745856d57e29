"""What real runs say about their strength and their past."""

import json
import threading
from dataclasses import replace

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from alphazero import load_model, train
from alphazero.cli.main import main
from alphazero.config.file import load_config
from alphazero.config.presets import presets
from alphazero.system.text import release
from alphazero.training import assessment
from alphazero.training.learner import Learner
from alphazero.training.rating import Referee
from tests.games import games_of_run

SMALL = {"run.threads": 1, "run.device": "cpu", "run.games": 20}
QUIET = SMALL | {"rating.share": 0}
ELEVEN = SMALL | {"game.size": 11, "game.connect": 5, "selfplay.max_moves": 40, "rating.simulations": 2}


def card(source, capsys, *more):
    capsys.readouterr()
    assert main(["info", str(source), *more]) == 0
    return capsys.readouterr().out


def test_every_preset_rates():
    assert all(0 < load_config(name).rating.share <= 0.05 for name in presets())


def test_no_preset_cuts_an_undecided_game_short():
    assert not any(load_config(name).selfplay.max_moves for name in presets())


@pytest.mark.slow
def test_ratings_tell_a_young_network_from_the_shipped_one_on_one_scale(tmp_path):
    settings = ELEVEN | {"rating.games": 24}
    young = train("smoke", tmp_path / "a", settings=settings).metrics[-1]
    tuned = train("smoke", tmp_path / "b", init="net", settings=settings)
    assert young["elo_zero"] == tuned.metrics[-1]["elo_zero"] == "shipped"
    assert young["elo_high"] < tuned.metrics[-1]["elo_low"]
    assert not tuned.warnings


@pytest.mark.slow
def test_a_ruined_network_is_weaker_than_where_it_began(tmp_path):
    ruin = {"learner.schedule": "constant", "learner.average_steps": 1, "learner.rate": 0.03, "rating.games": 24}
    result = train("smoke", tmp_path, init="net", settings=ELEVEN | ruin)
    assert any("weaker than the shipped network, where the run began" in warning for warning in result.warnings)


def test_a_dead_run_says_that_it_has_not_learned(tmp_path, capsys):
    settings = ["--set=learner.rate=1e-9", "--set=run.games=200", "--set=run.threads=1"]
    assert main(["train", "smoke", f"--run={tmp_path}", *settings]) == 0
    out = capsys.readouterr().out
    assert "warning: the network has not learned" in out
    assert "raise learner.rate" in out
    assert not any(text in out for text in ("lower learner.rate", "| done", "Play it"))


def test_the_gain_is_over_the_model_at_half_the_age_and_anchors_can_be_added(tmp_path):
    first = train("smoke", tmp_path, settings=SMALL | {"run.games": 60}).metrics[-1]
    assert 0.3 < int(first["gain_over"].split()[1]) / first["steps"] < 0.7
    more = {"run.games": 120, "rating.anchors": ["alphabeta:depth=1"]}
    last = train("smoke", tmp_path, settings=more).metrics[-1]
    assert (last["gain_over"], last["elo_zero"]) == (f"step {first['steps']}", "random")
    assert last["gain_low"] < last["gain"] < last["gain_high"]
    assert "alphabeta:depth=1" in last["scores"]


def test_learning_goes_on_during_a_rating(tmp_path, monkeypatch):
    update, match = Learner.update, Referee.rating_match
    rating, learned, waits = threading.Event(), threading.Event(), []

    def watched_update(*given):
        if rating.is_set():
            learned.set()
        return update(*given)

    def slow_match(*given):
        rating.set()
        waits.append(learned.wait(30))
        return match(*given)

    monkeypatch.setattr(assessment, "_LEAST_GAP_SECONDS", 0)
    monkeypatch.setattr(Learner, "update", watched_update)
    monkeypatch.setattr(Referee, "rating_match", slow_match)
    result = train("smoke", tmp_path, settings=SMALL | {"run.threads": 2, "run.games": 200})
    assert waits[0]
    assert next(line["rated_steps"] < line["steps"] for line in result.metrics if "elo" in line)


def test_a_model_carries_its_history_through_every_init(tmp_path, capsys):
    train("smoke", tmp_path / "a", seed=7, settings=QUIET | {"learner.rate": 0.004})
    train("smoke", tmp_path / "b", seed=8, init=tmp_path / "a", settings=QUIET)
    last = train("smoke", tmp_path / "c", init=tmp_path / "b", settings=QUIET)
    about = json.loads(card(last.model, capsys, "--json"))
    assert (about["release"], about["positions"]) == (release(), last.metrics[-1]["positions"])
    assert (about["architecture"]["blocks"], about["hardware"][0].endswith(", 1 thread")) == (1, True)
    grandparent = about["parent"]["parent"]
    assert (about["seed"], about["parent"]["seed"], grandparent["seed"], grandparent["parent"]) == (0, 8, 7, None)
    assert grandparent["digest"] == load_model(tmp_path / "a").digest()
    text = card(tmp_path / "c", capsys)
    assert all(each in text for each in (f"Started from {tmp_path / 'a'}", "learner.rate = 0.004", "random weights"))


def test_an_exported_model_keeps_its_runs_time_and_hands_it_down(tmp_path, capsys):
    run, out, copy = tmp_path / "a", tmp_path / "a.safetensors", tmp_path / "copy.safetensors"
    trained = train("smoke", run, settings=QUIET)
    seconds = json.loads(card(run, capsys, "--json"))["seconds"]
    assert main(["export", str(run), str(out)]) == main(["export", str(out), str(copy)]) == 0
    assert load_model(copy).card() == load_model(trained.model).card() | {"seconds": seconds}
    child = train("smoke", tmp_path / "b", init=out, settings=QUIET)
    own, parents = card(child.model, capsys).split("Started from")
    assert "  time " not in own
    assert f"  time      {seconds:.0f} seconds" in parents


def test_export_never_replaces_a_model(model_file, capsys):
    before = model_file.read_bytes()
    assert main(["export", "net", str(model_file)]) == 1
    assert "never replaced" in capsys.readouterr().err
    assert model_file.read_bytes() == before


def test_the_card_of_the_shipped_network_and_of_odd_ones(model_file, tmp_path, capsys):
    assert all(text in card("net", capsys) for text in ("8 blocks of 32", "1,691,599 positions", "257,100 steps"))
    assert "3,504 parameters" in card(model_file, capsys)
    replace(load_model(model_file), history={"hardware": ["\x1b[2J"]}).save(tmp_path / "odd.safetensors")
    assert "\x1b" not in card(tmp_path / "odd.safetensors", capsys)
    replace(load_model(model_file), history={"changes": 3}).save(tmp_path / "odd.safetensors")
    assert main(["info", str(tmp_path / "odd.safetensors")]) == 1


def test_all_of_a_teachers_games_teach_and_make_a_curve(tmp_path):
    train("smoke", tmp_path / "a", settings=QUIET | {"run.games": 100, "replay.window_share": 1})
    teaching = {"teacher.replay": tmp_path / "a", "teacher.steps": 100, "replay.window": 60, "run.steps": 100}
    whole = train("smoke", tmp_path / "b", settings=QUIET | teaching)
    assert whole.metrics[-1]["replay_positions"] == games_of_run(tmp_path / "a").positions > 60
    events = EventAccumulator(str(tmp_path / "b" / "tensorboard")).Reload()
    for tag in ("loss/policy", "loss/held_out_policy"):
        steps = [event.step for event in events.Scalars(tag)]
        assert len(steps) >= 3
        assert np.diff(steps).min() > 0
    train("smoke", tmp_path / "c", settings=QUIET | teaching | {"run.steps": 48})
    parts = train("smoke", tmp_path / "c", settings={"run.steps": 100})
    assert load_model(parts.model).digest() == load_model(whole.model).digest()
    assert train("smoke", tmp_path / "b", settings={"run.steps": 110}).metrics[-1]["replay_positions"] == 60
