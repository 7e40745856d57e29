import pickle

import numpy as np
import pytest
import safetensors.numpy

from alphazero.nn.model import load_model
from alphazero.system.storage import write_arrays
from gomoku import GomokuError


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


@pytest.mark.parametrize(("kind", "version", "message"), [("model", 2, "upgrade"), ("replay", 1, "not a model")])
def test_other_formats_are_named(tmp_path, kind, version, message):
    write_arrays(tmp_path / "file", kind, version, {}, {})
    with pytest.raises(GomokuError, match=message):
        load_model(tmp_path / "file")


@pytest.mark.parametrize(("name", "message"), [("typo", "no such model"), (".", "not a run folder")])
def test_a_wrong_path_gives_no_weights(tmp_path, name, message):
    with pytest.raises(GomokuError, match=message):
        load_model(tmp_path / name)
