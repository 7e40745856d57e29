"""A run's games, targets, losses, teacher and schedule, through the public names."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from torch import nn

from alphazero import (
    ReplayDataset,
    SelfPlayGame,
    load_model,
    register_loss,
    register_network,
    register_target,
    selfplay_games,
    train,
)
from alphazero.cli.main import main
from alphazero.training import losses
from gomoku import GomokuError, read_games
from tests.games import written_game

QUIET = {"run.threads": 1, "run.device": "cpu", "rating.share": 0, "run.games": 20}
FIXTURES = Path(__file__).parents[2] / "fixtures"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train("smoke", tmp_path_factory.mktemp("run"), settings=QUIET | {"replay.window_share": 1}).run


def positions_of(run):
    return [(game, ply) for game in selfplay_games(run) for ply in game.searched]


def own_stones(game, ply):
    """The stones of the side to move, as `[H, W]`."""
    stones = np.zeros((game.record.size, game.record.size))
    for x, y in game.record.moves[ply % 2 : ply : 2]:
        stones[y, x] = 1
    return stones


def test_a_runs_games_come_with_their_targets(run):
    games = list(selfplay_games(run))
    assert len(games) == load_model(run).trained["games"]
    assert all((game.record.board().outcome or "draw") == game.record.result for game in games)  # A draw may be agreed.
    assert any(game.record.result != "draw" for game in games)
    for (game, ply), sample in zip(positions_of(run), ReplayDataset(run), strict=True):
        policy, values = game.policy(ply), game.move_values(ply)
        assert (policy.dtype, values.dtype, values.shape) == (np.float32, np.float32, (36,))
        np.testing.assert_allclose(policy, sample["policy"], atol=1e-6)
        assert -1 <= game.value(ply) <= 1
        assert np.isnan(values[sample["planes"][:2].any(0).ravel()]).all()
    with pytest.raises(GomokuError, match="ply 99 has no targets"):
        games[0].policy(99)


def test_a_forced_move_has_the_value_of_the_position_that_follows():
    game = SelfPlayGame(written_game([0, 1, 2], 1, [np.nan, 0.25, np.nan]))
    assert [game.value(ply) for ply in game.searched] == [-0.25, 0.25, 1]


def test_the_games_of_a_version_1_run_have_no_move_values():
    positions = positions_of(FIXTURES / "run-v1")
    assert positions
    assert all(np.isnan(game.move_values(ply)).all() for game, ply in positions)
    assert all((game.record.board().outcome or "draw") == game.record.result for game, _ in positions)


def test_convert_writes_a_runs_games(run, tmp_path):
    assert main(["convert", str(run), "--out", str(tmp_path / "games.sgf")]) == 0
    written = [(game.moves, game.result, game.connect) for game in read_games(tmp_path / "games.sgf")]
    assert written == [(game.record.moves, game.record.result, 4) for game in selfplay_games(run)]


def test_keep_all_keeps_the_games_that_leave_the_window_even_once_it_is_turned_off(tmp_path):
    small = QUIET | {"replay.window": 40, "run.save_seconds": 0, "run.games": 60}
    result = train("smoke", tmp_path, settings=small | {"replay.keep_all": True})
    kept = [game.record.moves for game in selfplay_games(tmp_path)]
    assert (len(kept), result.metrics[-1]["replay_positions"]) == (result.metrics[-1]["games"], 40)
    result = train("smoke", tmp_path, settings=small | {"replay.keep_all": False, "run.games": 120})
    later = [game.record.moves for game in selfplay_games(tmp_path)]
    assert later[:30] == kept[:30]
    assert len(later) < result.metrics[-1]["games"]


def test_registered_targets_reach_the_dataset_and_turn_with_the_board(run):
    register_target("stones", own_stones)
    register_target("flat", lambda game, ply: game.move_values(ply))
    register_target("ply", lambda game, ply: ply)
    for sample in ReplayDataset(run, symmetries=True):
        assert np.array_equal(sample["stones"], sample["planes"][0])
        assert np.isnan(sample["flat"][sample["planes"][:2].any(0).ravel()]).all()
        assert sample["ply"] == sample["planes"][:2].sum()


def test_registered_targets_reach_a_modules_losses_and_a_registered_loss(tmp_path):
    class Counting(nn.Module):
        def __init__(self, planes):
            super().__init__()
            self.heads = nn.Conv2d(planes, 3, 1)

        def forward(self, planes):
            logits, scores, stones = self.heads(planes).unbind(1)
            return {"logits": logits.flatten(1), "scores": scores.mean((1, 2)), "stones": stones}

        def losses(self, outputs, batch):
            return {"mismatch": (batch["stones"] - batch["planes"][:, 0]).abs().sum()}

    register_network("counting", Counting)
    register_target("stones", own_stones)
    register_loss("stones", lambda outputs, batch: (outputs["stones"] - batch["stones"]).square().mean())
    settings = QUIET | {"network.kind": "counting", "run.report_seconds": 0, "run.games": 60}
    lines = [line for line in train("smoke", tmp_path, settings=settings).metrics if "stones_loss" in line]
    assert {line["mismatch_loss"] for line in lines} == {0}
    assert lines[-1]["stones_loss"] < lines[0]["stones_loss"] / 2


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (lambda game, ply: 1 / 0, "the target 'mine' failed: ZeroDivisionError"),
        (lambda game, ply: np.zeros(5), r"a number or an array \[6, 6\], got \[5\]"),
        (lambda game, ply: None, "returned None"),
        (lambda game, ply: game.policy(ply) if ply else 0, "the same shape"),
    ],
)
def test_a_wrong_target_is_one_error_before_the_run_starts(tmp_path, target, message):
    register_target("mine", target)
    with pytest.raises(GomokuError, match=message):
        train("smoke", tmp_path, settings=QUIET)
    assert not list(tmp_path.glob("*.*"))


@pytest.mark.parametrize("kind", ["lines", "conv"])
def test_editing_the_loss_changes_what_trains(tmp_path, monkeypatch, kind):
    standard = losses.loss_terms
    monkeypatch.setattr(
        losses, "loss_terms", lambda outputs, batch: standard(outputs, batch | {"value": 0 * batch["value"] + 0.9})
    )
    train("smoke", tmp_path, settings=QUIET | {"network.kind": kind, "run.games": 60})
    boards = [game.record.board(ply) for game, ply in positions_of(tmp_path)]
    assert load_model(tmp_path).evaluate(boards).values.min() > 0.5


def test_a_teacher_labels_every_position_and_the_labels_are_stored(tmp_path):
    teacher = shutil.copy(FIXTURES / "conv-v1.safetensors", tmp_path / "teacher")
    settings = QUIET | {"teacher.model": teacher, "game.size": [6, 7], "network.features": "raw", "run.games": 30}
    whole = train("smoke", tmp_path / "whole", settings=settings)
    for size in (6, 7):
        boards = [game.record.board(ply) for game, ply in positions_of(whole.run) if game.record.size == size]
        logits, values = load_model(teacher).evaluate(boards)
        for sample, odds, value in zip(ReplayDataset(whole.run, size=size), np.exp(logits), values, strict=True):
            odds *= ~sample["planes"][:2].any(0).ravel()
            assert np.abs(sample["policy"] - odds / odds.sum()).sum() < 0.021
            assert sample["value"] == pytest.approx(value, abs=1e-3)
    train("smoke", tmp_path / "parts", settings=settings | {"run.games": 15})
    np.testing.assert_equal(
        load_model(train("smoke", tmp_path / "parts", settings=settings).run).weights, load_model(whole.run).weights
    )
    with pytest.raises(GomokuError, match=r"teacher\.model: typo: no such model"):
        train("smoke", tmp_path / "other", settings=QUIET | {"teacher.model": "typo"})


def test_a_schedule_of_ones_own_sets_every_rate(tmp_path):
    def frozen_after_five(step):
        return 0.01 if step < 5 else 0

    settings = QUIET | {"run.games": 0, "learner.average_steps": 1}
    first = train("smoke", tmp_path, settings=settings | {"run.steps": 5}, schedule=frozen_after_five)
    weights = load_model(tmp_path).weights
    second = train("smoke", tmp_path, settings=settings | {"run.steps": 15}, schedule=frozen_after_five)
    assert (first.metrics[-1]["learning_rate"], second.metrics[-1]["learning_rate"]) == (0.01, 0)
    np.testing.assert_equal(load_model(tmp_path).weights, weights)
    with pytest.raises(GomokuError, match="learning rate of 0 or more, got -1"):
        train("smoke", tmp_path, schedule=lambda step: -1)
