"""The kernels that play with the line network, against its PyTorch module."""

import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch

from alphazero.nn.architecture import Architecture
from alphazero.nn.backend import open_backend
from alphazero.nn.lines.cpu.accelerated import AcceleratedLineNetwork
from alphazero.nn.lines.cpu.backend import LineBackend
from alphazero.nn.lines.cpu.forms import FORMS, supported_forms
from alphazero.nn.lines.cpu.points import GROUP
from alphazero.nn.lines.cpu.vectors import INDEX_SCALE
from alphazero.nn.lines.gates import gates_for
from alphazero.nn.lines.growth import grown_weights
from alphazero.nn.lines.layout import FAR_LOGIT
from alphazero.nn.lines.network import LineNetwork
from alphazero.nn.model import Model, load_model
from alphazero.nn.module import new_network
from alphazero.players.level_player import LevelPlayer
from gomoku import Board, GomokuError
from gomoku.features import encode_board
from tests import reference
from tests.networks import opinionated_network

SHAPES = [
    {"blocks": 1, "channels": 16, "features": "raw"},
    {"blocks": 3, "channels": 48},
    {"blocks": 2, "channels": 48, "patterns": True, "point_heads": ("reply", "owner"), "board_heads": ("left",)},
    {"blocks": 2, "channels": 32, "patterns": True, "points": 24, "point_heads": ("reply",)},
]
EVERY_FORM = [
    pytest.param(form, id=form.name, marks=pytest.mark.skipif(form not in supported_forms(), reason=f"no {form.name}"))
    for form in FORMS
]
FIXED_FORMS = [each for each in EVERY_FORM if each.values[0].needs]


def random_network(**shape):
    architecture = Architecture(kind="lines", **shape)
    model, network = (
        Model(architecture, opinionated_network(architecture).arrays()),
        AcceleratedLineNetwork(architecture),
    )
    network.load_arrays(model.weights)
    return network, model


def outputs_and_gradients(network, function, planes):
    """Return `function(network, planes)`, and each weight's gradient of a loss on all of those outputs."""
    network.zero_grad()
    outputs = function(network, planes)
    sum(output.sin().sum() if output.ndim > 1 else 10 * output.cos().sum() for output in outputs.values()).backward()
    gradients = {name: weight.grad for name, weight in network.named_parameters()}
    return {name: output.detach() for name, output in outputs.items()} | gradients


@cache
def _planes_of(size, features, count):
    rng, rule = random.Random(size), "renju" if size >= 5 else "freestyle"
    boards = [reference.random_board(rng, size, rule, rng.randint(1, size * size)) for _ in range(count - 1)]
    return np.stack([encode_board(board, features) for board in [*boards, Board(size, rule)]])


def planes_of(size, features="threats", count=12):
    return _planes_of(size, features, count).copy()


def module_answers(model, planes):
    network = LineNetwork(model.architecture).requires_grad_(False)
    network.load_arrays(model.weights)
    logits, scores = network(torch.from_numpy(planes))
    return logits.numpy(), scores.tanh().numpy()


def softmax(logits):
    return torch.from_numpy(logits).softmax(1).numpy()


def test_the_points_and_messages_of_a_corner_stone():
    board = Board(7)
    board.push((0, 0))
    backend = LineBackend(random_network(**SHAPES[0])[1])
    backend(encode_board(board, "raw")[None])
    points = backend.last_points(7)
    assert points.moves[: points.counts[0]].tolist() == [1, 2, 7, 8, 9, 14, 15, 16]
    # b7 hears the points of its row, its column and its long diagonal. The short diagonal has no window.
    messages = points.messages.view(np.int32).reshape(-1, GROUP)[: points.rounds[0], 0]
    senders = [points.moves[(message & 0xFFFF) // INDEX_SCALE] for message in messages if message >> 16]
    assert sorted(senders) == [2, 8, 9, 15]
    # b7 has the stone beside it, lies in one of the opponent's windows, and in three empty ones.
    assert points.inputs[0, :17].tolist() == [0, 1, 1, 0, 0, 0, 0, 0, 3, 0, 0, 0, 0, 1, 0, 0, 0]


def test_the_gates_keep_the_numbers_under_which_models_store_them():
    def number(row, patterns=True):
        code = sum({"x": 1, "o": 32}.get(cell, 0) << place for place, cell in enumerate(row))
        return gates_for(patterns).numbers[code, row.index("?")]

    rows = ["?....", ".?...", "..?..", "x?...", "x.?..", "xx?..", "?xxxx", "o?...", "?oooo"]
    assert [number(row) for row in rows] == [number(row[::-1]) for row in rows] == [0, 1, 2, 3, 4, 11, 34, 42, 73]
    assert [number(row, False) for row in rows] == [0, 0, 0, 1, 1, 2, 4, 5, 8]
    assert number("x?..o") == len(gates_for(True).kinds) == 82


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("patterns", [False, True])
def test_turning_the_board_turns_the_policy_and_keeps_the_value(exact, patterns):
    backend, planes = open_backend(random_network(patterns=patterns)[1], "cpu", exact), planes_of(9)
    logits, values = backend(planes)
    for turn in (lambda each: np.rot90(each, axes=(2, 3)), lambda each: each[..., ::-1]):
        turned_logits, turned_values = backend(turn(planes))
        np.testing.assert_allclose(turned_logits, turn(logits.reshape(-1, 1, 9, 9)).reshape(-1, 81), atol=1e-4)
        np.testing.assert_allclose(turned_values, values, atol=1e-4)


def test_an_answer_depends_on_neither_the_batch_nor_the_thread():
    backend, planes = open_backend(random_network()[1], "cpu"), planes_of(15, count=40)
    logits, values = backend(planes)
    with ThreadPoolExecutor(3) as pool:
        alone = list(pool.map(backend, planes[::-1, None]))[::-1]
    assert np.array_equal(np.concatenate([each[0] for each in alone]), logits)
    assert np.array_equal(np.concatenate([each[1] for each in alone]), values)


@pytest.mark.parametrize("form", FIXED_FORMS)
@pytest.mark.parametrize("shape", [*SHAPES, None])
@pytest.mark.parametrize("size", [3, 15, 22])
def test_fixed_point_is_close_to_floats(shape, size, form):
    model = random_network(**shape)[1] if shape else load_model()
    planes = planes_of(size, model.architecture.features, 40)
    (logits, values), (exact_logits, exact_values) = (
        LineBackend(model, form=form)(planes),
        module_answers(model, planes),
    )
    assert not np.array_equal(logits, LineBackend(model, True, form)(planes).logits)
    assert np.abs(softmax(logits) - softmax(exact_logits)).sum(1).mean() < 0.02
    assert np.abs(values - exact_values).mean() < 0.005
    np.testing.assert_allclose(values, exact_values, atol=0.1)


@pytest.mark.parametrize("form", FIXED_FORMS)
@pytest.mark.parametrize("patterns", [False, True])
def test_a_few_large_gates_stay_in_fixed_point(patterns, form):
    model, planes = random_network(blocks=2, channels=48, patterns=patterns)[1], planes_of(15, count=40)
    for block, channel in [(0, 5), (1, 40)]:
        model.weights[f"blocks.{block}.gates"].reshape(-1, 48)[-2, channel] = 20
        model.weights[f"blocks.{block}.send.weight"][channel, 0] = 1
    (logits, values), exact = LineBackend(model, form=form)(planes), LineBackend(model, True, form)(planes)
    assert (logits != exact.logits).any(1).mean() > 0.5
    np.testing.assert_allclose(logits, exact.logits, atol=0.1)
    np.testing.assert_allclose(values, exact.values, atol=0.03)


@cache
def planes_of_games():
    """Every third position of some games between weak levels."""
    planes = []
    for seed in range(4):
        board = Board(15)
        with LevelPlayer(3, seed) as player:
            while not board.outcome and len(board.moves) < 60:
                planes.append(encode_board(board))
                board.push(player.choose(board).best.move)
    return np.stack(planes[::3])


def enlarged(model, where, factor):
    """Return a model with the same answers, in which some activations are `factor` times as large."""
    larger, smaller = {
        "everything": (("stem.weight", ".bias"), ("_head.weight",)),
        "trunk": (("stem.weight", "receive.weight"), ("send.weight", "pooling_layer.weight", "point_layer.weight")),
        "sent": (("1.send.weight", "1.send.bias"), ("1.receive.weight",)),
        "received": ((".gates",), ("receive.weight",)),
        "pooled": (("pooling_layer.weight", "pooling_layer.bias"), ("summary.weight",)),
    }[where]
    powers = {name: name.endswith(larger) - name.endswith(smaller) for name in model.weights}
    return replace(model, weights={name: array * factor ** powers[name] for name, array in model.weights.items()})


@pytest.mark.parametrize("form", FIXED_FORMS)
@pytest.mark.parametrize("where", ["everything", "trunk", "sent", "received", "pooled"])
@pytest.mark.parametrize("factor", [3, 40, 1000])
@pytest.mark.parametrize("shipped", [False, True])
def test_a_network_that_has_outgrown_fixed_point_is_scaled_back_into_it(shipped, factor, where, form):
    model, planes = load_model() if shipped else random_network(**SHAPES[2])[1].for_play(), planes_of_games()
    larger, expected = enlarged(model, where, factor), LineBackend(model, True, form)(planes)
    (logits, values), exact = LineBackend(larger, False, form)(planes), LineBackend(larger, True, form)(planes)
    assert (logits != exact.logits).any(1).mean() >= 0.95
    assert np.abs(softmax(logits) - softmax(expected.logits)).sum(1).mean() < 0.02
    assert np.abs(values - expected.values).mean() < 0.005


@pytest.mark.parametrize(("name", "factor"), [("send.weight", 40), ("gates", 30), ("gates", 1e3)])
@pytest.mark.parametrize("form", FIXED_FORMS)
def test_a_trunk_that_grows_beyond_any_scaling_says_so_and_runs_in_floats(name, factor, form):
    model, planes = random_network()[1], planes_of(15)
    for key, array in model.weights.items():
        array *= factor if name in key else 1
    with pytest.warns(UserWarning, match="does not fit fixed point"):
        logits = LineBackend(model, False, form)(planes).logits
    assert np.array_equal(logits, LineBackend(model, True, form)(planes).logits)


@pytest.mark.parametrize("form", FIXED_FORMS)
@pytest.mark.parametrize("byte", [120, 255])
def test_a_position_beyond_fixed_point_runs_in_floats_and_its_batch_does_not(form, byte):
    model, planes = random_network()[1], planes_of(15, count=3)
    planes[1, 2:] = byte
    logits, exact = (LineBackend(model, each, form)(planes)[0] for each in (False, True))
    assert (logits == exact).all(1).tolist() == [False, True, False]


@pytest.mark.parametrize("form", EVERY_FORM)
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("where", ["sent", "received", "trunk"])
def test_answers_stay_right_while_an_activation_grows_past_fixed_point(monkeypatch, form, sign, where):
    """The weights all fit, so only the check of each position stands between an overflow and the answer."""
    monkeypatch.setattr("alphazero.nn.lines.cpu.scaling._MOST_OVERFLOWS", 1)
    planes, in_floats = planes_of(15), []
    for size in (0.25, 1, 3, 7.5):
        model = random_network(blocks=2, channels=48)[1]
        send, bias, receive = (
            model.weights[f"blocks.1.{name}"] for name in ("send.weight", "send.bias", "receive.weight")
        )
        gates = model.weights["blocks.1.gates"].reshape(-1, 48)
        send[-1] = receive[:, -1] = gates[:, -1] = 0  # The last block's last channel is set by hand.
        if where == "sent":
            bias[-1], gates[-1, -1], gates[:-1, -1], receive[0, -1] = sign * 40 * size, sign, sign * 0.01, 0.02
        elif where == "received":
            bias[-1], gates[:, -1], receive[0, -1] = 4 * size, sign, 0.02
        else:
            bias[-1], gates[-1, -1], receive[-1, -1] = 30, 1, sign * size
            model.weights["pooling_layer.weight"][:, -1] = model.weights["point_layer.weight"][:, -1] = 0.01
        logits, values = LineBackend(model, form=form)(planes)
        expected_logits, expected_values = module_answers(model, planes)
        np.testing.assert_allclose(logits, expected_logits, atol=0.05)
        np.testing.assert_allclose(values, expected_values, atol=0.05)
        in_floats.append(np.array_equal(logits, LineBackend(model, True, form)(planes).logits))
    if form.needs:
        assert not in_floats[0]
        assert in_floats[-1] or sign < 0


@pytest.mark.parametrize("larger", [{"blocks": 5}, {"channels": 48}, {"blocks": 3, "channels": 32}])
@pytest.mark.parametrize(("before", "after"), [(False, False), (False, True), (True, True)])
def test_a_grown_network_gives_the_same_answers_and_all_of_it_can_learn(larger, before, after):
    parent, model = random_network(blocks=2, channels=16, patterns=before)
    architecture, planes = replace(model.architecture, **larger, patterns=after), torch.from_numpy(planes_of(9))
    network = new_network(architecture)
    network.load_arrays(grown_weights(model, architecture, network.arrays()))
    torch.testing.assert_close(network(planes), parent(planes), rtol=0, atol=1e-5)
    optimiser = torch.optim.SGD(network.parameters(), 1e-3)
    for _ in range(3):
        optimiser.zero_grad()
        sum(answer.sin().sum() for answer in network(planes)).backward()
        optimiser.step()
    layers = [
        network.pooling_layer,
        network.point_layer,
        *(layer for block in network.blocks for layer in block.children()),
    ]
    assert all(layer.weight.grad[-16:].any() for layer in layers)


def test_a_full_board_has_no_points():
    planes = np.zeros((1, 32, 5, 5), np.uint8)
    planes[0, 0] = planes[0, 2] = 1
    logits, values = open_backend(random_network()[1], "cpu")(planes)
    assert (logits == FAR_LOGIT).all()
    assert np.isfinite(values).all()


def test_weights_that_are_not_numbers_give_a_value_that_is_not():
    _, model = random_network()
    model.weights["blocks.0.send.weight"][:] = np.nan
    assert np.isnan(open_backend(model, "cpu")(planes_of(9, count=1))[1]).all()


def test_shapes_are_checked_before_the_kernels_run():
    _, model = random_network()
    with pytest.raises(GomokuError, match="do not fit"):
        open_backend(
            replace(model, weights={**model.weights, "summary.weight": model.weights["context.weight"]}), "cpu"
        )
    for shape in [(1, 8, 9, 9), (1, 32, 9, 8), (1, 32, 23, 23)]:
        with pytest.raises(ValueError, match="takes 32 square planes"):
            open_backend(model, "cpu")(np.zeros(shape, np.uint8))


@pytest.mark.parametrize("shape", [{"channels": 24}, {"blocks": 0}, {"squeeze": True}])
def test_shapes_that_a_line_network_cannot_have(shape):
    with pytest.raises(GomokuError, match=next(iter(shape))):
        Architecture(kind="lines", **shape)


def test_only_a_line_network_has_patterns():
    with pytest.raises(GomokuError, match="patterns needs"):
        Architecture(kind="conv", patterns=True)
