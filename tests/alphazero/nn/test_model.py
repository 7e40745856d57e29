import pickle
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch

from alphazero.config.sections import LearnerConfig
from alphazero.migrations.models import upgrade_checkpoint_arrays
from alphazero.nn.backend import open_backend
from alphazero.nn.model import load_model
from alphazero.system.storage import read_arrays, under_prefix, with_prefix, write_arrays
from alphazero.training.optimisers import Optimiser
from gomoku import Board, GomokuError, encode
from gomoku.openings import random_opening
from gomoku.rules import RULES, Variant

FIXTURES = Path(__file__).parents[2] / "fixtures"


def test_a_model_reads_back(model_file, tmp_path):
    model = load_model(model_file)
    model.save(tmp_path / "model.safetensors")
    again = load_model(tmp_path)
    assert again.architecture == model.architecture
    assert all(np.array_equal(again.weights[name], array) for name, array in model.weights.items())


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:], id="a flipped bit"),
        pytest.param(lambda data: data.replace(b'blocks\\": 1', b'blocks\\": 2'), id="an edited header"),
        pytest.param(lambda data: data[: len(data) // 2], id="cut short"),
        pytest.param(lambda data: b"", id="empty"),
        pytest.param(lambda data: pickle.dumps({"weights": 1}), id="a pickle"),
        pytest.param(lambda data: safetensors.numpy.save({"a": np.zeros(1)}), id="another program's"),
    ],
)
def test_a_damaged_model_is_refused(model_file, tmp_path, damage):
    (tmp_path / "bad").write_bytes(damage(model_file.read_bytes()))
    with pytest.raises(GomokuError, match="bad is damaged"):
        load_model(tmp_path / "bad")


@pytest.mark.parametrize(("kind", "version", "message"), [("model", 3, "upgrade"), ("replay", 1, "not a model")])
def test_other_formats_are_named(tmp_path, kind, version, message):
    write_arrays(tmp_path / "file", kind, version, {}, {})
    with pytest.raises(GomokuError, match=message):
        load_model(tmp_path / "file")


@pytest.mark.parametrize(("name", "message"), [("typo", "no such model"), (".", "not a run folder")])
def test_a_wrong_path_gives_no_weights(tmp_path, name, message):
    with pytest.raises(GomokuError, match=message):
        load_model(tmp_path / name)


def test_a_version_2_model_gives_the_same_outputs():
    model, board = load_model(FIXTURES / "heads-v2.safetensors"), Board.from_stones(["d4", "e4"], ["c3"], size=7)
    outputs = model.module().outputs(torch.from_numpy(encode([board])))
    assert {name: float(each.detach().sum()) for name, each in outputs.items()} == pytest.approx(
        {"logits": -98.4334, "reply": -4.0126, "scores": -0.2316, "moves_left": 0.1566}, abs=1e-3
    )


def test_a_version_1_model_whose_weights_do_not_fit_is_refused(tmp_path):
    header, weights = read_arrays(FIXTURES / "patterns-v1.safetensors", "model", 1)
    write_arrays(tmp_path / "file", "model", 1, header, weights | {"layers": weights["policy"]})
    with pytest.raises(GomokuError, match="do not fit"):
        load_model(tmp_path / "file")


@pytest.mark.parametrize("name", ["conv", "patterns"])
def test_a_version_1_checkpoint_keeps_all_that_the_optimiser_remembers(name):
    path = FIXTURES / f"{name}-v1.safetensors"
    model, old = load_model(path), read_arrays(path, "model", 1)[1]
    arrays = with_prefix("learner/network", old) | with_prefix("rated", old) | {"unfinished/value": np.ones(1)}
    for key, array in old.items():  # Version 1 gave Muon every array of two or more axes whose first is not 1.
        muon = array.ndim > 1 and len(array) > 1
        parts = {"momentum_buffer": array} if muon else {"exp_avg": array, "exp_avg_sq": array, "step": np.float32(7)}
        arrays |= with_prefix(f"learner/optimiser/{key}", parts)
    assert upgrade_checkpoint_arrays(arrays, "a user's kind").keys() == arrays.keys()
    upgraded = upgrade_checkpoint_arrays(arrays, model.architecture.kind)
    assert "unfinished/value" in upgraded
    np.testing.assert_equal(under_prefix("rated", upgraded), model.weights)
    for key in Optimiser(model.module(), LearnerConfig()).state():
        weight, part = key.split("/")
        assert np.array_equal(upgraded[f"learner/optimiser/{key}"], 7 if part == "step" else model.weights[weight])


@pytest.mark.parametrize("count", [1, 64, 150])
def test_evaluating_boards_gives_what_their_planes_give_in_their_order(model_file, count):
    model, rng = load_model(model_file), np.random.default_rng(0)
    boards = [random_opening(Variant(9, RULES[index % len(RULES)], 5), 30, rng) for index in range(count)]
    expected = open_backend(model, "cpu", exact=True)(encode(boards))
    for found, each in zip(model.evaluate(iter(boards)), expected, strict=True):
        np.testing.assert_array_equal(found, each)
