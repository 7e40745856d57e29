import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
import torch

from alphazero.benchmarks.bench import agreement
from alphazero.cli.main import main
from alphazero.config.file import load_config
from alphazero.nn.architecture import Architecture
from alphazero.nn.backend import open_backend, pick_device
from alphazero.nn.kinds import KINDS
from alphazero.nn.lines.layout import FAR_LOGIT
from alphazero.nn.model import Model, load_model
from alphazero.nn.module import new_network
from alphazero.nn.streams import padded_size
from alphazero.nn.torch_backend import TorchBackend
from alphazero.training.launch import train
from gomoku import Board, GomokuError
from gomoku.features import encode_board
from tests import reference
from tests.networks import opinionated_network

gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
DEVICES = ["cpu", pytest.param("cuda:0", marks=gpu)]
HEADS = {"point_heads": ("reply",), "board_heads": ("values", "left")}


def planes_of(count, size=9, features="threats"):
    rng = random.Random(count)
    boards = (reference.random_board(rng, size, "renju", rng.randint(2, 20)) for _ in range(count))
    return np.stack([encode_board(board, features) for board in boards])


def random_model(seed=0, kind="conv", **shape):
    architecture = Architecture(kind=kind, blocks=2, channels=16, **shape)
    network = opinionated_network(architecture, seed)
    network(torch.from_numpy(planes_of(8, features=architecture.features)))  # Moves BatchNorm's statistics.
    return Model(architecture, network.arrays())


def plain(model, planes):
    network = new_network(model.architecture)
    network.load_arrays(model.weights)
    with torch.no_grad():
        logits, scores = network.eval()(torch.from_numpy(planes))
    return logits.numpy(), scores.tanh().numpy()


def assert_close(answers, expected, tolerance=1e-4):
    for answer, each in zip(answers, expected, strict=True):
        np.testing.assert_allclose(answer, each, atol=tolerance)


@pytest.mark.parametrize("shape", [{"batch_norm": False}, {"squeeze": True, "features": "raw", **HEADS}])
@pytest.mark.parametrize("size", [5, 22])
def test_onnx_runtime_agrees_with_torch(shape, size):
    model = random_model(**shape)
    planes = planes_of(3, size, model.architecture.features)
    assert_close(open_backend(model, "cpu")(planes), plain(model, planes))


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        # The stem, two blocks of two 3x3 layers, and the heads' 1x1 layers.
        ("conv", 49 * (9 * 8 * 16 + 4 * 9 * 16 * 16 + 2 * 16 * 16 + 16)),
        # A corner stone has 8 points. They pass 34 messages, which are padded to 40.
        ("lines", 8 * (17 * 16 + 6 * 16 * 16 + 16) + (8 + 40) * 2 * 16),
    ],
)
def test_counting_multiply_adds(kind, expected):
    planes = encode_board(Board.from_stones(["a1"], size=7), "raw")[None]
    assert KINDS[kind].multiply_adds(random_model(kind=kind, features="raw"), planes) == expected


@pytest.mark.parametrize("kind", ["conv", "lines"])
def test_a_new_network_has_no_opinion(kind):
    architecture, planes = Architecture(kind=kind), planes_of(4)
    logits, values = open_backend(Model(architecture, new_network(architecture).arrays()), "cpu")(planes)
    assert not values.any()
    assert len(np.unique(logits[logits != FAR_LOGIT])) == 1


@pytest.mark.parametrize("kind", ["conv", "lines"])
def test_growth_adds_and_drops_heads_and_keeps_the_others(kind):
    parent, planes = random_model(kind=kind, **HEADS), torch.from_numpy(planes_of(3))
    architecture = replace(parent.architecture, point_heads=("left", "owner"), board_heads=("values",))
    network = new_network(architecture).eval()
    network.load_arrays(KINDS[kind].grow(parent, architecture, network.arrays()))
    before, after = parent.module().outputs(planes), network.outputs(planes)
    assert all(each.any() for each in before.values())
    shapes = {"logits": (3, 81), "scores": (3,), "left": (3, 81), "owner": (3, 81), "values": (3,)}
    assert {name: each.shape for name, each in after.items()} == shapes
    assert not after["left"].any()
    for name in ("logits", "scores", "values"):
        torch.testing.assert_close(after[name], before[name])


@pytest.mark.parametrize(
    ("heads", "message"),
    [
        ({"point_heads": ["a.b"]}, "must be a Python name"),
        ({"board_heads": ["value"]}, "is taken"),
        ({"board_heads": ["optimistic_policy"]}, "is taken"),
        ({"point_heads": ["left"], "board_heads": ["left"]}, "two heads"),
        ({"board_heads": [f"head{index}" for index in range(65)]}, "at most 64"),
    ],
)
def test_heads_that_a_network_cannot_have(heads, message):
    with pytest.raises(GomokuError, match=message):
        Architecture(**heads)


def test_batches_are_padded_to_a_few_sizes():
    assert sorted({padded_size(batch) for batch in range(1, 257)}) == [8, 16, 24, 32, 48, 64, 96, 128, 192, 256]
    assert all(padded_size(batch) >= batch for batch in range(1, 3000))


@pytest.mark.parametrize("kind", ["conv", "lines"])
@pytest.mark.parametrize("device", DEVICES)
def test_threads_with_padded_batches_get_their_own_answers_and_new_weights(device, kind):
    batches = [planes_of(count) for count in (1, 7, 8, 9, 3, 30, 2, 17)] * 3
    backend = TorchBackend(random_model(0, kind, batch_norm=False), device)
    with ThreadPoolExecutor(3) as pool:
        for seed in (0, 1):
            model = random_model(seed, kind, **HEADS)
            backend.load(model)
            for planes, answers in zip(batches, list(pool.map(backend, batches)), strict=True):
                assert_close(answers, plain(model, planes), 1e-4 if device == "cpu" else 2e-2)


@gpu
def test_half_precision_picks_the_same_moves():
    model = load_model()
    assert agreement(TorchBackend(model, "cuda"), TorchBackend(model, "cuda", exact=True), planes_of(500, 15)) >= 0.98


@gpu
@pytest.mark.parametrize("kind", ["conv", "lines"])
def test_a_run_trains_and_resumes_on_the_gpu(tmp_path, kind):
    for games in (60, 120):
        train(load_config("smoke", ["run.device=cuda", f"network.kind={kind}", f"run.games={games}"]), tmp_path)
        assert load_model(tmp_path).trained["games"] >= games


def test_agreement_counts_only_empty_points():
    planes = planes_of(4)
    occupied = planes[:, :2].any(1).reshape(4, -1)
    order = np.tile(np.arange(81.0), (4, 1))
    assert agreement(lambda _: (order, None), lambda _: (order + 100 * occupied, None), planes) == 1
    assert agreement(lambda _: (order, None), lambda _: (-order, None), planes) == 0


@pytest.mark.parametrize(("device", "message"), [("cuda:99", "is not there"), ("tpu", "must be auto")])
def test_a_device_that_is_not_there(device, message):
    with pytest.raises(GomokuError, match=message):
        pick_device(device, Architecture())


def test_auto_gives_a_gpu_only_to_a_convolutional_network(monkeypatch):
    monkeypatch.setattr("alphazero.nn.backend.count_gpus", lambda: 1)
    conv, lines = Architecture(kind="conv"), Architecture(kind="lines")
    assert [pick_device("auto", conv), pick_device("auto", lines), pick_device("cuda", lines)] == [
        "cuda:0",
        "cpu",
        "cuda:0",
    ]


@pytest.mark.parametrize("kind", ["conv", "lines"])
def test_export(kind, tmp_path):
    model_file = tmp_path / "model.safetensors"
    random_model(kind=kind, squeeze=kind == "conv", **HEADS).save(model_file)
    assert main(["export", str(model_file), str(tmp_path / "net.onnx")]) == 0
    planes = planes_of(2, 11)
    answers = onnxruntime.InferenceSession(tmp_path / "net.onnx").run(["logits", "value"], {"planes": planes})
    assert_close(answers, plain(load_model(model_file), planes))
