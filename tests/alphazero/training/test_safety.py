"""A run loses nothing, touches nothing of others', and does what was asked or says that it did not."""

import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.summary.writer.record_writer import RecordWriter

from alphazero import load_model, train
from alphazero.cli.main import main
from alphazero.system.storage import all_finite, read_arrays, write_arrays
from alphazero.system.text import release
from alphazero.training import assessment
from alphazero.training.monitor import Monitor
from alphazero.training.rating import Referee
from alphazero.training.run.folder import CHECKPOINT_VERSION
from gomoku import GomokuError

QUIET = {"run.threads": 1, "run.device": "cpu", "rating.share": 0, "run.games": 10}
RELEASED = Path(__file__).parents[2] / "fixtures" / "run-v1"


def smoke(run, settings=(), **more):
    return train("smoke", run, settings=QUIET | dict(settings), **more)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.stat().st_size}


def plant(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(safetensors.numpy.save({name: np.ones(1)}))
    return {folder / name: (folder / name).read_bytes() for name in names}


@pytest.mark.parametrize("gone", ["checkpoints/*", "[cm]*/*"])
def test_a_run_without_checkpoints_is_not_taken_for_a_new_one(tmp_path, gone):
    smoke(tmp_path)
    for path in tmp_path.glob(gone):
        path.unlink()
    before = contents(tmp_path)
    with pytest.raises(GomokuError, match=r"no checkpoint.* --init .*model.safetensors"):
        smoke(tmp_path)
    assert contents(tmp_path) == before


def test_a_run_that_was_killed_in_its_first_save_starts_again(tmp_path):
    smoke(tmp_path)
    for path in (*tmp_path.glob("[cm]*/*"), tmp_path / "model.safetensors"):
        path.unlink()
    assert smoke(tmp_path).metrics[-1]["games"] >= 10


@pytest.mark.parametrize(
    "names",
    [
        ("config.toml", "checkpoints/last.pt", "metrics.jsonl", "tensorboard/events.out.tfevents.1.host"),
        ("config.toml", "checkpoints/state-00000001.safetensors"),
        ("checkpoints/last.pt",),
        ("lock",),
    ],
)
def test_a_strangers_folder_is_refused(tmp_path, names):
    planted = plant(tmp_path, *names)
    with pytest.raises(GomokuError, match="not a run folder"):
        smoke(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == planted


def test_foreign_files_in_a_run_stay(tmp_path):
    smoke(tmp_path)
    names = ["notes/draft.partial", "config.toml.partial", "model.safetensors.partial", "replay/games-of-mine.sgf"]
    names += ["replay/games-00000003.safetensors", "checkpoints/state-00000000.safetensors", "checkpoints/a.partial"]
    names += ["checkpoints/state-99999999.safetensors"]
    names += ["models/step-000000001.safetensors", "models/step-999999999.safetensors"]
    planted = plant(tmp_path, *names, "tensorboard/events.out.tfevents.1.host.2.0")
    for name in ("models/step-000000497-best.safetensors", "checkpoints/state-00000001-kept.safetensors"):
        planted[tmp_path / name] = shutil.copy(tmp_path / "model.safetensors", tmp_path / name).read_bytes()
    for path, data in plant(tmp_path, "model.safetensors", "config.toml", "metrics.jsonl").items():
        planted[path.with_name(f"{path.name}.found-1")] = data
    result = smoke(tmp_path, {"run.games": 40, "run.save_seconds": 0, "run.keep_models": 2})
    assert load_model(result.model).trained["games"] >= 40
    assert {path: path.read_bytes() for path in planted} == planted
    assert "budget is spent" in smoke(tmp_path, {"run.games": 40}).warnings[-1]


def test_export_replaces_only_an_export(tmp_path):
    out = tmp_path / "net.onnx"
    planted = plant(tmp_path, out.name)
    assert main(["export", str(RELEASED), str(out)]) == 1
    assert contents(tmp_path) == planted
    out.unlink()
    assert main(["export", str(RELEASED), str(out)]) == main(["export", "net", str(out)]) == 0


def test_each_calls_changes_are_recorded(tmp_path):
    first = smoke(tmp_path).metrics
    line = smoke(tmp_path, {"run.games": 20, "selfplay.simulations": 12}).metrics[len(first)]
    assert (first[0]["release"], "changes" in first[0]) == (release(), False)
    assert line["changes"] == {"run.games": [10, 20], "selfplay.simulations": [8, 12]}


@pytest.mark.parametrize(("reuse", "batch"), [(1, 16), (8, 16), (4, 64)])
def test_a_new_ratio_of_learning_holds_for_the_games_to_come(tmp_path, reuse, batch):
    before = smoke(tmp_path, {"run.games": 30, "learner.reuse": 4, "learner.batch": 16}).metrics[-1]
    for games in (60, 90):
        after = smoke(tmp_path, {"run.games": games, "learner.reuse": reuse, "learner.batch": batch}).metrics[-1]
        earned = (after["positions"] - before["positions"]) * reuse / batch
        assert earned > 2
        assert after["steps"] - before["steps"] == pytest.approx(earned, abs=1)


def test_a_run_with_no_games_to_come_can_learn_more_from_those_it_has(tmp_path):
    smoke(tmp_path, {"learner.reuse": 4, "learner.batch": 16})
    last = smoke(tmp_path, {"learner.reuse": 8, "learner.batch": 16}).metrics[-1]
    assert last["steps"] == last["positions"] * 8 // 16


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize(
    ("key", "value"), [("size", 9), ("rule", "standard"), ("channels", 48), ("optimiser", "sgd"), ("kind", "conv")]
)
def test_an_edited_config_is_checked_against_the_checkpoint(tmp_path, released, key, value):
    run = shutil.copytree(RELEASED, tmp_path / "run") if released else smoke(tmp_path, {"game.connect": 5}).run
    lines = (run / "config.toml").read_text().splitlines()
    edited = [f"{key} = {json.dumps(value)}" if line.startswith(f"{key} =") else line for line in lines]
    (run / "config.toml").write_text("\n".join(edited))
    before = contents(run)
    with pytest.raises(GomokuError, match=rf"was trained with \w+\.{key} = "):
        train(run=run)
    assert contents(run) == before


@pytest.mark.parametrize(("kind", "more"), [("conv", {}), ("lines", {"learner.warmup_steps": 1})])
def test_a_diverged_network_is_not_saved_and_a_lower_rate_resumes(tmp_path, kind, more):
    wild = {"network.kind": kind, "learner.weight_decay": 1, "run.save_seconds": 0, "run.games": 40} | more
    with pytest.raises(GomokuError, match="diverged"):
        smoke(tmp_path, wild | {"learner.rate": 10})
    for path in tmp_path.glob("checkpoints/*"):
        arrays = read_arrays(path, "checkpoint", CHECKPOINT_VERSION)[1]
        assert all_finite({name: array for name, array in arrays.items() if not name.startswith("unfinished")})
    steps = load_model(tmp_path).trained["steps"]
    assert load_model(smoke(tmp_path, wild | {"learner.rate": 0.01}).model).trained["steps"] > steps


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda header, weights: weights["stem"].fill(np.nan), "not finite"),
        (lambda header, weights: header["architecture"].update(kind="this"), "'this'.*GOMOKU_ZERO_PLUGINS.*upgrade"),
        (lambda header, weights: header["architecture"].update(heads=4), "architecture has heads.*upgrade"),
        (lambda header, weights: header["search"].update(vct_nodes=4), "search has vct_nodes.*upgrade"),
        (lambda header, weights: header.pop("trained"), "has no trained"),
    ],
)
def test_a_model_that_cannot_play_is_refused(tmp_path, capsys, spoil, message):
    header, weights = read_arrays(RELEASED / "model.safetensors", "model", 1)
    spoil(header, weights)
    write_arrays(tmp_path / "model.safetensors", "model", 1, header, weights)
    with pytest.raises(GomokuError, match=message):
        load_model(tmp_path)
    assert not capsys.readouterr().out  # Importing `this` would print.


def test_a_run_that_learns_nothing_says_why(tmp_path, capsys):
    settings = "--set=replay.start=1000000", "--set=replay.window=1000000", "--set=run.games=10"
    main(["train", "smoke", f"--run={tmp_path / 'a'}", *settings])
    out = capsys.readouterr().out
    assert "nothing was learned: learning starts after" in out
    assert not any(word in out for word in ("Elo", "Play it", "done"))
    assert not smoke(tmp_path / "b").warnings
    assert "budget is spent" in smoke(tmp_path / "b").warnings[0]


def test_a_short_resume_after_a_slow_rating_trains(tmp_path):
    before = smoke(tmp_path, {"rating.share": 0.03}).metrics[-1]
    path = max(tmp_path.glob("checkpoints/*"))
    header, arrays = read_arrays(path, "checkpoint", CHECKPOINT_VERSION)
    header["ladder"]["least_seconds"] = 9000
    write_arrays(path, "checkpoint", CHECKPOINT_VERSION, header, arrays)
    after = smoke(tmp_path, {"rating.share": 0.03, "run.games": 30}, minutes=100).metrics[-1]
    assert after["games"] >= 30
    assert after["steps"] > before["steps"]


def test_a_rating_ends_when_the_time_does(tmp_path, monkeypatch, capsys):
    rate = Referee.rating_match

    def late(*arguments):
        monkeypatch.setattr(Monitor, "seconds_left", 0)
        assert arguments[0]._stop.__self__.wait(60)
        return rate(*arguments)

    monkeypatch.setattr(Referee, "rating_match", late)
    result = smoke(tmp_path, {"rating.share": 0.03}, minutes=100, verbose=True)
    assert "no time was left to rate" in capsys.readouterr().out
    assert not any("elo" in line for line in result.metrics)


def test_ratings_in_mid_run_leave_training_as_it_was(tmp_path, monkeypatch):
    monkeypatch.setattr(assessment, "_LEAST_GAP_SECONDS", 0)
    rated = smoke(tmp_path / "rated", {"rating.share": 0.5, "run.games": 30, "run.report_seconds": 0})
    assert next(line["steps"] for line in rated.metrics if "elo" in line) < rated.metrics[-1]["steps"]
    assert load_model(rated.model).digest() == load_model(smoke(tmp_path / "plain", {"run.games": 30}).model).digest()


def test_a_call_that_overruns_its_minutes_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(Monitor, "seconds_left", -30)
    assert "ran 30 s past its time" in smoke(tmp_path, minutes=1).warnings[-1]


def test_tensorboard_shows_each_report_once_whatever_was_lost(tmp_path):
    def shown():
        return [event.step for event in EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("total/games")]

    often = {"run.report_seconds": 0, "run.games": 15}
    smoke(tmp_path, often)
    shutil.rmtree(tmp_path / "tensorboard")
    with pytest.raises(ZeroDivisionError):
        smoke(tmp_path, often | {"run.games": 90}, callback=lambda line: line["games"] > 40 and 1 / 0)
    lost = shown()[-1]
    lines = smoke(tmp_path, often | {"run.games": 25}).metrics
    assert sorted(set(shown())) == sorted({line["positions"] for line in lines})
    assert shown()[-1] < lost


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_full_disk_under_tensorboard_is_one_line(tmp_path, monkeypatch, capsys):
    def full(_, data):
        if b"total/games" in data:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(RecordWriter, "write", full)
    assert main(["train", "smoke", f"--run={tmp_path}", "--set=run.report_seconds=0"]) == 1
    assert capsys.readouterr().err == f"error: {tmp_path / 'tensorboard'}: No space left on device\n"
