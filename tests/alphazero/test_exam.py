import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from alphazero import load_model, make_player
from alphazero.cli.main import main
from alphazero.data.games import Games
from alphazero.studies.exam import labelling, marking
from gomoku import Board, parse_point
from gomoku.rules import Variant
from mcts.evaluator import Evaluation


def position(value, move_values):
    """One stone on point 0, and then the position that is marked."""
    best = next(iter(move_values))
    return Games.single(
        Variant(9, "freestyle", 5),
        [0, best],
        value=[math.nan, value],
        policy_count=[0, 1],
        policy_move=[best],
        policy=[1],
        root_count=[0, len(move_values)],
        root_move=list(move_values),
        root_value=list(move_values.values()),
    )


def test_marks_worked_out_by_hand(monkeypatch):
    def likes_the_first_points(planes):
        return Evaluation(np.tile(-np.arange(81, dtype="f4"), (len(planes), 1)), np.full(len(planes), 0.25, "f4"))

    monkeypatch.setattr(marking, "open_backend", lambda *_: likes_the_first_points)
    # Point 0 is taken, so it plays point 1: the best move, one that loses 0.25, and one with no label.
    exam = [position(0.25, {1: 0.25, 2: 0}), position(0.5, {2: 0.5, 1: 0.25, 3: -1}), position(1, {2: 1, 3: 0.5})]
    marks = marking.mark(load_model(), Games.join(exam))
    assert marks == pytest.approx((3, math.sqrt((0.25**2 + 0.75**2) / 3), 1 / 3, (0.25 + 0.5) / 3))


@pytest.mark.slow
def test_a_label_finds_the_win_and_that_other_moves_lose():
    board = Board.from_stones(["h8", "i8", "j8"], ["c3", "c4", "c5"], turn="black")
    with make_player("net") as player:
        (best, value), *others = labelling.move_values(board, player).items()
    assert (best in (parse_point("g8", 15), parse_point("k8", 15)), value) == (True, 1)
    assert min(value for _, value in others) < 0


@pytest.mark.slow
def test_a_new_exam_is_marked(tmp_path, monkeypatch):
    monkeypatch.setattr(labelling, "_SIMULATIONS", 50)
    monkeypatch.setattr(marking, "_FOLDER", tmp_path)
    marking.save_exam(tmp_path / "standard.safetensors", labelling.make_exam("standard", 6))
    assert 6 <= marking.mark(load_model(), marking.shipped_exam("standard")).positions < 10


@pytest.mark.parametrize("rule", ["freestyle", "renju"])
def test_the_shipped_network_does_better_than_one_with_no_opinion(rule, tmp_path, capsys):
    shipped = load_model()
    replace(shipped, weights={name: 0 * each for name, each in shipped.weights.items()}).save(tmp_path / "blank")
    assert main(["exam", "net", str(tmp_path / "blank"), "--rule", rule, "--json"]) == 0
    ours, blank = map(json.loads, capsys.readouterr().out.splitlines())
    assert ours["positions"] >= 5000
    assert ours["value_error"] < 0.8 * blank["value_error"]
    assert ours["policy_regret"] < 0.5 * blank["policy_regret"]


def test_a_run_folder_stands_for_its_models_and_an_unknown_rule_is_refused(capsys):
    assert main(["exam", str(Path(__file__).parents[1] / "fixtures" / "run-v1")]) == 0
    assert capsys.readouterr().out.splitlines()[1].endswith("step-000000032.safetensors")
    assert main(["exam", "net", "--rule", "go"]) == 1
    assert "choose from freestyle, renju" in capsys.readouterr().err
