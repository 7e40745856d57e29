"""The line network's PyTorch module: against a slow and obvious reference, under a GPU's conditions, and exported."""

import itertools

import numpy as np
import onnxruntime
import pytest
import torch

from alphazero.nn.backend import open_backend
from alphazero.nn.export import export_onnx
from alphazero.nn.lines.gates import KINDS, gates_for
from alphazero.nn.lines.network import LineNetwork
from tests.alphazero.nn.test_lines import SHAPES, outputs_and_gradients, planes_of, random_network


def reference_outputs(network, planes):
    """Take one position `[C, H, W]` through the network's layers, point by point and window by window."""
    shape, size = network.architecture, planes.shape[-1]
    table, cells = gates_for(shape.patterns), list(itertools.product(range(size), repeat=2))
    stones = {cell: side for side in range(2) for cell in cells if planes[side][cell]}

    def within(distance, cell, others):
        return [other for other in others if max(abs(other[0] - cell[0]), abs(other[1] - cell[1])) <= distance]

    points = [cell for cell in cells if cell not in stones and within(2, cell, stones or [(size // 2, size // 2)])]
    windows = {}  # The kind of each, by its cells.
    for (y, x), (dy, dx) in itertools.product(cells, [(0, 1), (1, 0), (1, 1), (1, -1)]):
        window = tuple((y + place * dy, x + place * dx) for place in range(5))
        kind = tuple(sum(stones.get(cell) == side for cell in window) for side in range(2))
        if all(0 <= each < size for each in window[-1]) and kind in KINDS:
            windows[window] = kind
    if 0 < shape.points < len(points):
        promises = {cell: sum(3 ** sum(kind) for each, kind in windows.items() if cell in each) for cell in points}
        first_left_out = sorted(promises.values(), reverse=True)[shape.points]
        points = [cell for cell in points if promises[cell] > first_left_out]
    inputs = torch.zeros(len(points), len(planes) + len(KINDS), dtype=torch.float64)
    for row, (y, x) in enumerate(points):
        inputs[row, 2 : len(planes)] = planes[2:, y, x]
        for stone in within(1, (y, x), stones):
            inputs[row, stones[stone]] += 0.5
    links = []  # The point that receives, the point that sends, and the gate between them.
    for window, kind in windows.items():
        code = sum(1 << place + 5 * stones[cell] for place, cell in enumerate(window) if cell in stones)
        rows = {place: points.index(cell) for place, cell in enumerate(window) if cell in points}
        for place, row in rows.items():
            inputs[row, len(planes) + KINDS.index(kind)] += 0.25
            links += [(row, other, int(table.numbers[code, place])) for other in rows.values() if other != row]
    receivers, senders, numbers = torch.tensor(links, dtype=torch.int64).view(-1, 3).T

    trunk = network.stem(inputs).relu()
    for block in network.blocks:
        gates, sent = block.gates.view(-1, shape.channels) * torch.tensor(table.scales)[:, None], block.send(trunk)
        received = (gates[-1] * sent).index_add(0, receivers, gates[numbers] * sent[senders])
        trunk = (trunk + block.receive(received.relu())).relu()
    to_pool = torch.cat([network.pooling_layer(trunk).relu(), trunk.new_zeros(1, shape.channels)])
    summary = network.summary(torch.cat([to_pool.sum(0) / 32, to_pool.amax(0)])).relu()
    features = (network.point_layer(trunk) + network.context(summary)).relu()

    def on_board(head, elsewhere):
        moves = torch.tensor([y * size + x for y, x in points], dtype=torch.int64)
        return trunk.new_full((size * size,), elsewhere).index_put((moves,), head(features)[:, 0])

    return (
        {"logits": on_board(network.policy_head, -8), "scores": network.value_head(summary)[0]}
        | {name: on_board(network.head(name), 0) for name in shape.point_heads}
        | {name: network.head(name)(summary)[0] for name in shape.board_heads}
    )


def by_reference(network, planes):
    positions = [reference_outputs(network, position) for position in planes]
    return {name: torch.stack([each[name] for each in positions]).float() for name in positions[0]}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("size", [3, 4, 5, 6, 8, 15, 22])
def test_the_module_gives_the_outputs_and_gradients_of_the_reference(shape, size):
    network, model = random_network(**shape)
    network, planes = network.double(), torch.from_numpy(planes_of(size, model.architecture.features, 4))
    found, expected = (outputs_and_gradients(network, each, planes) for each in (LineNetwork.outputs, by_reference))
    for name, tensor in expected.items():
        torch.testing.assert_close(found[name], tensor, rtol=0, atol=1e-6 * float(tensor.abs().max()))
    with torch.no_grad():  # The gates are now gathered.
        torch.testing.assert_close(LineNetwork.outputs(network, planes)["logits"], expected["logits"])


@pytest.mark.parametrize("precision", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("patterns", [False, True])
def test_it_holds_up_under_autocast(precision, patterns):
    network, planes = random_network(patterns=patterns)[0], torch.from_numpy(planes_of(15, count=6))
    exact, trunks = outputs_and_gradients(network, LineNetwork.outputs, planes), []
    network.blocks[-1].register_forward_hook(lambda _, __, trunk: trunks.append(trunk.dtype))
    rough = outputs_and_gradients(network, torch.autocast("cpu", precision)(LineNetwork.outputs), planes)
    assert trunks == [precision]
    for name in ("logits", "scores"):
        torch.testing.assert_close(rough.pop(name), exact.pop(name), rtol=0.05, atol=0.1)
    assert (
        torch.cosine_similarity(*(torch.cat([x.flatten() for x in each.values()]) for each in (rough, exact)), 0) > 0.99
    )
    for name, expected in exact.items():
        assert torch.cosine_similarity(rough[name].flatten(), expected.flatten(), 0) > 0.99, name


@pytest.mark.parametrize(("size", "patterns"), [(11, False), (12, True)])
def test_a_network_in_half_precision_plays_and_can_learn_afterwards(size, patterns):
    network, planes = random_network(patterns=patterns)[0], torch.from_numpy(planes_of(size, count=3))
    expected = network(planes)
    with torch.inference_mode():
        torch.testing.assert_close(network.half()(planes), expected, rtol=0.01, atol=0.02)
    network = random_network(patterns=patterns)[0].half()
    assert all(each.isfinite().all() for each in outputs_and_gradients(network, LineNetwork.outputs, planes).values())


@pytest.mark.parametrize("shape", SHAPES)
def test_the_exported_graph_agrees_with_the_kernels_on_any_batch_and_board(shape, tmp_path):
    _, model = random_network(**shape)
    export_onnx(model, tmp_path / "net.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "net.onnx")
    assert [each.shape for each in session.get_outputs()] == [["batch", "points"], ["batch"]]
    for size, count in [(3, 12), (5, 1), (8, 12), (15, 12), (22, 3)]:
        planes = planes_of(size, model.architecture.features, count)
        expected = open_backend(model, "cpu", exact=True)(planes)
        for answer, each in zip(session.run(None, {"planes": planes}), expected, strict=True):
            np.testing.assert_allclose(answer, each, atol=1e-4)
