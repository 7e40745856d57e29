"""Whole runs, through the command line."""

import errno
import itertools
import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from alphazero.arena.play import play_pairs
from alphazero.benchmarks import bench
from alphazero.cli.main import main
from alphazero.config.file import load_config
from alphazero.nn.model import load_model, model_path
from alphazero.players.spec import make_player
from alphazero.selfplay.actor import Actor
from alphazero.training import monitor
from alphazero.training.learner import Learner
from alphazero.training.rating import Referee
from alphazero.training.run.folder import RunFolder
from alphazero.training.run.metrics import read_metrics
from gomoku import Board, GameRecord, write_games
from gomoku.openings import random_opening
from gomoku.rules import Variant
from tests.games import games_of_run

ROOT = Path(__file__).parents[3]


def arguments(run, *settings, config="smoke"):
    words = [word for setting in ("run.threads=1", "run.device=cpu", *settings) for word in ("--set", setting)]
    return ["train", config, "--run", str(run), *words]


def train(run, *settings, more=(), config="smoke"):
    return main([*arguments(run, "rating.share=0", *settings, config=config), *more])


def weights(run):
    return {name: array.tobytes() for name, array in load_model(run).weights.items()}


def error_of(capsys):
    (line,) = capsys.readouterr().err.splitlines()
    return line


def test_smoke_plays_learns_rates_and_saves(tmp_path, capsys):
    assert main(arguments(tmp_path)) == 0
    last = read_metrics(tmp_path)[-1]
    assert min(last[name] for name in ("seconds", "games", "positions", "simulations", "steps")) > 0
    assert last["elo_low"] < last["elo"] < last["elo_high"]
    assert last["steps"] == last["positions"] * 4 // 32
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    tags = set(events.Tags()["scalars"])
    assert tags >= {"loss/policy", "loss/value", "loss/held_out_policy", "loss/held_out_value", "rating/elo"}
    assert tags >= {f"learner/{name}" for name in ("entropy", "kl", "learning_rate", "explained_variance_before")}
    assert tags >= {"selfplay/game_length", "selfplay/black_share", "selfplay/duplicate_share", "learner/gradient_norm"}
    assert tags >= {"speed/simulations_per_second", "speed/batch_size"}
    assert b"learner.rate" in events.PluginTagToContent("hparams")["_hparams_/session_start_info"]
    out = capsys.readouterr().out
    assert f"net:model={tmp_path}" in out
    assert ("limited by" in out, "limited_by" in last) == (False, True)
    assert make_player(f"net:model={tmp_path},sims=8").choose(Board()).best.move


def test_held_out_losses_take_in_every_size(tmp_path, monkeypatch):
    sizes = []
    monkeypatch.setattr(monitor, "_HELD_OUT_STEPS", 1)
    monkeypatch.setattr(Learner, "held_out_losses", lambda _, batch: sizes.append(batch["planes"].shape[-1]) or {})
    assert train(tmp_path, "game.size=[6, 7]", "selfplay.round_moves=200", "run.games=0", "run.steps=450") == 0
    assert set(sizes) == {6, 7}


@pytest.mark.parametrize(
    "settings",
    [
        ("network.blocks=2",),
        ("network.kind=conv",),
        (
            "network.kind=conv",
            "network.batch_norm=false",
            "learner.optimiser=sgd",
            "learner.schedule=kl",
            "search.root=puct",
        ),
    ],
)
def test_a_run_repeats_bit_for_bit_wherever_it_is_stopped(tmp_path, monkeypatch, settings):
    settings = (*settings, "replay.window=150", "learner.update_steps=2")
    train(tmp_path / "whole", *settings)
    train(tmp_path / "other", *settings, "run.seed=1")
    train(tmp_path / "parts", *settings, "run.games=20")
    settings = (*settings, "run.games=60")
    play = Actor.play_round

    def interrupted(self, seed, *stop):
        if seed[-1] == 8:
            signal.raise_signal(signal.SIGINT)
            time.sleep(0.11)  # The trainer then looks up from this round, and abandons it.
        return play(self, seed, *stop)

    with monkeypatch.context() as patch:
        patch.setattr(Actor, "play_round", interrupted)
        train(tmp_path / "parts", *settings)
    assert 20 < load_model(tmp_path / "parts").trained["games"] < 60
    train(tmp_path / "parts", *settings)
    assert weights(tmp_path / "whole") == weights(tmp_path / "parts") != weights(tmp_path / "other")
    assert load_model(tmp_path / "whole").trained == load_model(tmp_path / "parts").trained


@pytest.mark.slow
def test_signals_save_a_second_trainer_is_refused_and_kill_loses_only_recent_work(tmp_path, capsys):
    games = 0
    for number, save_seconds in ((signal.SIGKILL, 0), (signal.SIGTERM, 1000)):
        settings = "run.games=0", f"run.save_seconds={save_seconds}", "run.report_seconds=0"
        command = [sys.executable, "-m", "alphazero", *arguments(tmp_path, *settings)]
        with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL) as process:
            try:
                deadline = time.monotonic() + 600
                while not any(report["games"] > games + 50 for report in read_metrics(tmp_path)):
                    assert process.poll() is None
                    assert time.monotonic() < deadline
                    time.sleep(0.05)
                assert train(tmp_path) == 1
                assert "another trainer" in error_of(capsys)
                process.send_signal(number)
                process.wait(600)
            finally:
                process.kill()
        assert process.returncode == (0 if number == signal.SIGTERM else -number)
        assert load_model(tmp_path).trained["games"] > games + 25
        games = load_model(tmp_path).trained["games"]
    counts = [report["games"] for report in read_metrics(tmp_path)]
    assert counts == sorted(counts)


@pytest.mark.parametrize("failing_write", range(1, 7))
def test_a_full_disk_at_any_write_of_a_save_loses_no_checkpoint(tmp_path, monkeypatch, capsys, failing_write):
    train(tmp_path / "whole", "run.games=30")
    train(tmp_path / "full", "run.games=15")
    writes = iter(range(1, 100))

    def fsync(_):
        if next(writes) == failing_write:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        assert train(tmp_path / "full", "run.games=30") == 1
    assert "No space left" in error_of(capsys)
    assert train(tmp_path / "full", "run.games=30") == 0
    assert "resuming" in capsys.readouterr().out
    assert weights(tmp_path / "full") == weights(tmp_path / "whole")


def test_a_crash_during_a_rating_keeps_the_buffer_and_the_ratings(tmp_path, monkeypatch):
    main(arguments(tmp_path, "run.games=20"))
    before = read_metrics(tmp_path)[-1]
    with monkeypatch.context() as patch:
        patch.setattr(Referee, "rating_match", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            main(arguments(tmp_path, "run.games=60"))
    assert main(arguments(tmp_path)) == 0
    after = read_metrics(tmp_path)[-1]
    results = RunFolder(tmp_path).load(print).header["ladder"]["results"]
    assert sum(results[f"step {before['steps']}"]["random"]) >= 4
    assert after["replay_positions"] > before["replay_positions"]
    assert after["rating_seconds"] > before["rating_seconds"]


def test_a_damaged_checkpoint_falls_back_and_says_so(tmp_path, capsys):
    train(tmp_path, "run.save_seconds=0")
    expected = weights(tmp_path)
    max(tmp_path.glob("checkpoints/*")).write_bytes(b"rubbish")
    assert train(tmp_path) == 0
    assert "falling back to the checkpoint before it" in capsys.readouterr().out
    assert weights(tmp_path) == expected
    for path in tmp_path.glob("checkpoints/*"):
        path.write_bytes(b"")
    assert train(tmp_path) == 1
    assert "no older checkpoint" in error_of(capsys)
    assert weights(tmp_path) == expected


def test_the_folder_stays_bounded(tmp_path):
    train(tmp_path, "run.games=200", "run.save_seconds=0", "run.keep_models=3", "replay.window=100")
    counts = [len(list(tmp_path.glob(f"{name}/*"))) for name in ("checkpoints", "models")]
    assert counts == [2, 3]
    assert 100 <= games_of_run(tmp_path).positions < 200
    assert len(list(tmp_path.glob("replay/*"))) < 10


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--set", "network.blocks=2"], "was trained with network.blocks = 1, not 2"),
        (["--seed", "5"], "was trained with run.seed = 0, not 5"),
        (["--init", "net"], 'was trained with run.init = "", not "net"'),
        (["--minutes", "-1"], "minutes must be from 0"),
        (["--set", "selfplay.opponent=net:model=typo"], "typo: no such model"),
        (["--minuets", "1"], "--minutes"),
    ],
)
def test_bad_input_is_one_line_and_changes_nothing(tmp_path, capsys, more, message):
    train(tmp_path, "run.games=5")
    files = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    assert train(tmp_path, more=more) != 0
    assert message in error_of(capsys)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == files


def test_the_last_report_is_written_once(tmp_path, capsys):
    train(tmp_path, "run.games=10", "run.report_seconds=0")
    assert capsys.readouterr().out.count("| done") == 1


def test_somebody_elses_folder_is_left_alone(tmp_path, capsys):
    (tmp_path / "config.toml").write_text("mine")
    assert train(tmp_path) == 1
    assert "not a run folder" in error_of(capsys)
    assert [path.name for path in tmp_path.iterdir()] == ["config.toml"]


def test_a_run_without_games_says_what_it_waits_for_and_fails(tmp_path, capsys):
    slow = "game.size=15", "game.connect=5", "selfplay.simulations=100000"
    assert train(tmp_path, *slow, "run.patience_minutes=0.02", "run.report_seconds=0") == 1
    out, error = capsys.readouterr()
    assert "waiting for 32 more positions" in out
    assert "no game has arrived" in error


def test_fine_tuning_waits_for_data_and_does_not_ruin_its_parent(tmp_path):
    more = ["--init", "net"]
    cheap = "selfplay.round_moves=100", "selfplay.max_moves=50"
    train(tmp_path, *cheap, "run.games=10", more=more, config="freestyle15")
    assert weights(tmp_path) == weights(model_path("net", "freestyle"))
    train(tmp_path, *cheap, "run.games=0", "run.steps=20", "replay.start=200", more=more, config="freestyle15")
    assert load_model(tmp_path).trained["steps"] == 20
    assert weights(tmp_path) != weights(model_path("net", "freestyle"))
    rng = np.random.default_rng(0)
    boards = [random_opening(Variant(15, "freestyle", 5), 6, rng) for _ in range(100)]
    child, parent = (make_player(text).choose_many(boards) for text in (f"policy:model={tmp_path}", "policy"))
    pairs = [(ours.best, theirs.best) for ours, theirs in zip(child, parent, strict=True)]
    assert sum(ours.move == theirs.move for ours, theirs in pairs) >= 90
    assert np.mean([abs(ours.value - theirs.value) for ours, theirs in pairs]) < 0.01


def test_init_carries_a_network_to_another_size_and_rule(tmp_path):
    train(tmp_path / "a")
    settings = "game.size=7", "game.rule=renju", "game.connect=5", "run.games=20", "learner.rate=0.002"
    assert train(tmp_path / "b", *settings, more=["--init", str(tmp_path / "a")]) == 0
    parent, child = load_model(tmp_path / "a"), load_model(tmp_path / "b")
    assert child.trained["inherited_steps"] == parent.trained["steps"]
    assert child.trained["steps"] > 0
    assert np.corrcoef(*(model.weights["stem.weight"].ravel() for model in (parent, child)))[0, 1] > 0.99


def test_init_grows_a_line_network_but_does_not_shrink_one(tmp_path, capsys):
    train(tmp_path / "a", "network.blocks=2")
    more = ["--init", str(tmp_path / "a")]
    assert train(tmp_path / "b", "network.blocks=3", "network.channels=32", "run.games=1", more=more) == 0
    parent, child = load_model(tmp_path / "a"), load_model(tmp_path / "b")
    assert (child.architecture.blocks, child.architecture.channels) == (3, 32)
    assert np.array_equal(child.weights["stem.weight"][:16], parent.weights["stem.weight"])
    assert train(tmp_path / "c", "network.blocks=1", more=more) == 1
    assert "has network.blocks = 2" in error_of(capsys)


def test_init_adds_patterns_but_does_not_take_them_away(tmp_path, capsys):
    train(tmp_path / "a")
    assert train(tmp_path / "b", "network.patterns=true", more=["--init", str(tmp_path / "a")]) == 0
    assert load_model(tmp_path / "b").architecture.patterns
    assert train(tmp_path / "c", "network.patterns=false", more=["--init", str(tmp_path / "b")]) == 1
    assert "has network.patterns = true" in error_of(capsys)


def test_a_larger_network_learns_from_an_earlier_runs_replay(tmp_path):
    train(tmp_path / "a")
    train(tmp_path / "b", f"teacher.replay={tmp_path / 'a'}", "network.blocks=2", "teacher.steps=9", "run.steps=9")
    last = read_metrics(tmp_path / "b")[-1]
    assert (last["games"], last["steps"]) == (0, 9)
    assert last["replay_positions"] >= read_metrics(tmp_path / "a")[-1]["replay_positions"]


def test_the_policy_learns_game_records_and_self_play_goes_on_from_them(tmp_path, capsys):
    board, records = Board(6), tmp_path / "records"
    for move in ["b2", "a6", "c2", "d5", "d2", "f4", "e2", "a2", "f2"]:
        board.push(move)
    records.mkdir()
    write_games(records / "good.sgf", [GameRecord.from_board(board)])
    (records / "bad.sgf").write_text("(;SZ[99])")
    settings = "game.connect=5", f"teacher.records={records}", "teacher.steps=150", "learner.rate=0.01"
    train(tmp_path / "run", *settings, "run.steps=150")
    assert "bad.sgf" in capsys.readouterr().out
    last = board.pop()
    assert make_player(f"policy:model={tmp_path / 'run'}").choose(board).best.move == last
    train(tmp_path / "run", *settings, "run.games=10", "run.steps=0")
    assert load_model(tmp_path / "run").trained["steps"] > 150


@pytest.mark.parametrize(("score", "promoted"), [(0.5, False), (0.55, True)])
def test_gating_promotes_at_its_threshold(tmp_path, monkeypatch, score, promoted):
    monkeypatch.setattr(Referee, "challenge", lambda *_: score)
    train(tmp_path, "gating.games=4", "gating.interval=10")
    assert (load_model(tmp_path).trained["steps"] > 0) == promoted


def test_a_challenge_is_scored_for_the_challenger():
    strong = load_model("net")
    blank = replace(strong, weights={name: 0 * array for name, array in strong.weights.items()})
    config = load_config("smoke", ["game.size=11", "game.connect=5", "gating.games=12", "selfplay.simulations=2"])
    referee = Referee(config, "cpu", 1, lambda: False)
    assert referee.challenge(strong, blank) > 0.7
    assert referee.challenge(blank, strong) < 0.3


def test_the_paper_preset_scales_down(tmp_path, monkeypatch):
    challenge, challenges = Referee.challenge, []

    def watched(referee, challenger, holder):
        challenges.append((challenger.trained["steps"], challenge(referee, challenger, holder)))
        return challenges[-1][1]

    monkeypatch.setattr(Referee, "challenge", watched)
    small = "game.size=4", "game.connect=3", "network.blocks=1", "network.channels=8", "selfplay.simulations=8"
    learning = "replay.start=16", "learner.batch=16", "gating.games=4", "gating.interval=20", "run.games=12"
    assert train(tmp_path, *small, *learning, config="paper") == 0
    last, playing = read_metrics(tmp_path)[-1], load_model(tmp_path).trained["steps"]
    assert last["gating_score"] == pytest.approx(challenges[-1][1])
    assert playing == max((steps for steps, score in challenges if score >= 0.55), default=0)


@pytest.mark.parametrize("seed", range(3))
def test_every_seed_learns(tmp_path, seed):
    small = "game.size=6", "game.connect=4", "network.blocks=1", "network.channels=16", "replay.start=200"
    train(tmp_path, *small, f"run.seed={seed}", "run.steps=100", "selfplay.simulations=8", config="quick")
    openings = [[(x, y)] for x in range(6) for y in range(6)]
    pairs = play_pairs(make_player(f"policy:model={tmp_path}"), make_player("random"), Board(6, connect=4), openings)
    assert np.mean([pair.points for pair in pairs]) > 1.85


@pytest.mark.slow
def test_tic_tac_toe_is_learned_from_nothing_until_the_bare_policy_cannot_be_beaten(tmp_path):
    pure = "search.forced_moves=false", "search.vcf_nodes=0", "search.near=0", "network.features=raw"
    pure += ("network.kind=conv", "learner.value_weight=1")
    game = "game.size=3", "game.connect=3", "selfplay.openings=random", "selfplay.opening_stones=4"
    pace = (
        "network.blocks=2",
        "selfplay.obvious_share=1",
        "selfplay.simulations=24",
        "learner.batch=64",
        "learner.rate=0.01",
    )

    def can_lose(board, player, colour):
        if board.outcome:
            return board.outcome not in (colour, "draw")
        for move in [player.choose(board).best.move] if board.turn == colour else board.legal_moves():
            after = board.copy()
            after.push(move)
            if can_lose(after, player, colour):
                return True
        return False

    beatable = []
    for steps in (1, 300, 600, 1200, 2400):
        train(tmp_path, *pure, *game, *pace, "run.games=0", f"run.steps={steps}")
        player = make_player(f"policy:model={tmp_path}")
        beatable.append(any(can_lose(Board(3), player, colour) for colour in ("black", "white")))
        if not beatable[-1]:
            break
    assert (beatable[0], beatable[-1]) == (True, False)


def test_bench_divides_the_work_that_was_done_by_its_time(monkeypatch, capsys):
    """On these clocks every piece of work takes two seconds, and half a second of the processor."""
    wall, processor = itertools.count(step=2), itertools.count(step=0.5)
    monkeypatch.setattr(bench, "time", SimpleNamespace(perf_counter=wall.__next__, process_time=processor.__next__))
    play = Actor.play_round
    monkeypatch.setattr(Actor, "play_round", lambda *given: play(*given)._replace(simulations=300, evaluations=64))
    other = f"{sys.executable} -c 'print(10)'"
    assert main(["bench", "smoke", "--seconds", "0.05", "--against", other, "--json", "--set", "run.device=cpu"]) == 0
    figures = json.loads(capsys.readouterr().out)
    expected = {"selfplay_simulations_per_cpu_second": 600, "selfplay_to_against": 60, "selfplay_positions": 32}
    expected |= {"backend_positions": 256, "selfplay_to_backend": 1 / 8, "learner_positions": 64}
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    assert figures["matmul_gflops"] == pytest.approx(768**3 / 1e9)
    assert figures["backend_to_matmul"] == pytest.approx(figures["backend_gflops"] / figures["matmul_gflops"])
