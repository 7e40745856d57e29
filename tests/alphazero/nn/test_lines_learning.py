"""The kernels that learn, against autograd on the module; and the cases in which the module must run instead."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch import nn

import alphazero
from alphazero.nn.lines.cpu import guard, learning
from alphazero.nn.lines.cpu.accelerated import AcceleratedLineNetwork
from alphazero.nn.lines.cpu.packing import weight_shapes
from alphazero.nn.lines.network import LineNetwork
from tests.alphazero.nn.test_lines import EVERY_FORM, SHAPES, outputs_and_gradients, planes_of, random_network


def by_kernels(network, planes):
    outputs = network.outputs(planes)
    assert "ByKernels" in outputs["logits"].grad_fn.name()
    return outputs


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("size", "threads"), [(3, 1), (5, 1), (8, 3), (15, 1), (22, 2)])
@pytest.mark.parametrize("form", EVERY_FORM)
def test_the_kernels_give_the_outputs_and_gradients_of_the_module(shape, size, threads, form):
    network, model = random_network(**shape)
    network.threads, network.form = threads, form
    planes = torch.from_numpy(planes_of(size, model.architecture.features, 17 if size > 8 else 17 * threads))
    found, expected = (outputs_and_gradients(network, each, planes) for each in (by_kernels, LineNetwork.outputs))
    assert found.keys() == expected.keys()
    for name, tensor in expected.items():
        # A weight's gradient is a product with activations that were rounded to 8 bits of mantissa.
        tolerance = 2**-8 if "." in name else 1e-5
        torch.testing.assert_close(found[name], tensor, rtol=0, atol=tolerance * float(tensor.abs().max()))


@pytest.mark.parametrize("shape", SHAPES)
def test_the_kernels_know_the_parameters_in_their_order(shape):
    network, model = random_network(**shape)
    shapes = [(name, weight.shape) for name, weight in network.named_parameters()]
    assert shapes == list(weight_shapes(model.architecture).items())


@pytest.mark.parametrize("threads", [1, 3])
def test_gradients_repeat_bit_for_bit_whichever_thread_takes_a_chunk_and_whatever_fits_the_tape(threads, monkeypatch):
    network, planes = random_network(**SHAPES[2])[0], torch.from_numpy(planes_of(9, count=100))
    network.threads, results, kept = threads, [], []
    for tape_bytes in (2**26, 2**26, 2**21, 2**21, 0):
        monkeypatch.setattr(learning, "TAPE_BYTES", tape_bytes)
        monkeypatch.setattr(learning.BatchPass, "_spare", {})
        results += [outputs_and_gradients(network, by_kernels, planes) for _ in range(2)]
        kept.append((learning.BatchPass.acquire(network.architecture, None)._batch.tape_starts >= 0).sum())
    assert 100 == kept[0] > kept[2] > kept[4] == 0
    assert all(torch.equal(result[name], first) for result in results for name, first in results[0].items())


def test_several_graphs_can_be_alive_and_each_can_be_used_twice():
    network, batches = random_network()[0], [torch.from_numpy(planes_of(size)) for size in (9, 12)]
    expected = [torch.autograd.grad(network(planes).scores.sum(), network.stem.weight)[0] for planes in batches]
    losses = [network(planes).scores.sum() for planes in batches]
    with torch.no_grad():
        network(batches[0].flip(0))
    for loss, gradient in 2 * list(zip(losses, expected, strict=True)):
        assert torch.equal(torch.autograd.grad(loss, network.stem.weight, retain_graph=True)[0], gradient)


def test_weights_that_are_not_numbers_give_gradients_that_are_not():
    network = random_network()[0]
    network.blocks[0].send.weight.data[:] = torch.nan
    results = outputs_and_gradients(network, by_kernels, torch.from_numpy(planes_of(9)))
    assert results["scores"].isnan().all()
    assert results["value_head.weight"].isnan().all()


def test_planes_are_checked_before_the_kernels_run():
    with pytest.raises(ValueError, match="takes 32 square planes"):
        random_network()[0](torch.from_numpy(planes_of(9, "raw")))


class Doubling(nn.Linear):
    def forward(self, x):
        return 2 * super().forward(x)


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda network: setattr(network.blocks[1], "send", Doubling(32, 32)), id="another class"),
        pytest.param(lambda network: setattr(network, "value_head", nn.Linear(64, 1)), id="a new bias"),
        pytest.param(lambda network: network.blocks.pop(0), id="a block less"),
        pytest.param(lambda network: network.stem.register_forward_hook(lambda _, __, x: 2 * x), id="a hook"),
        pytest.param(lambda network: setattr(network.blocks[0], "forward", lambda x, _: x), id="a patched method"),
    ],
)
def test_a_changed_module_runs_as_it_is_written(change):
    network, planes = random_network()[0], torch.from_numpy(planes_of(9))
    before = network(planes).scores
    change(network)
    assert torch.equal(network(planes).scores, LineNetwork.outputs(network, planes)["scores"])
    assert not torch.allclose(network(planes).scores, before, atol=1e-4)


def test_the_planes_can_have_a_gradient():
    planes = torch.from_numpy(planes_of(9)).float().requires_grad_()
    assert torch.autograd.grad(random_network()[0](planes).scores.sum(), planes)[0].any()


def test_the_kernels_are_in_use():
    source = "".join(path.read_text() for path in guard._DEFINITION)
    assert guard.fingerprint(source) == guard.IMPLEMENTED, "once the kernels match the module, update IMPLEMENTED"
    assert type(alphazero.load_model().module()) is AcceleratedLineNetwork


def test_the_fingerprint_sees_code_and_not_prose():
    code = 'def f(x):\n    """Old."""\n    if x:\n        x = 1  # Old.\n        return x\n'
    assert guard.fingerprint(code.replace("Old.", "New\t.").replace(":\n", ":\n\n")) == guard.fingerprint(code)
    assert guard.fingerprint(code.replace("        return", "    return")) != guard.fingerprint(code)


EXPERIMENT = """
import numpy, torch, alphazero, gomoku
alphazero.train("smoke", "run", settings={"run.games": 0, "run.steps": 4, "rating.share": 0})
model, board = alphazero.load_model("run"), gomoku.Board.from_stones(["c3"], size=6)
assert model.trained["steps"] > 0 and (model.weights["blocks.0.norm.weight"] != 1).any()
logits = model.module()(torch.from_numpy(gomoku.encode([board]))).logits.detach()
numpy.testing.assert_allclose(model.evaluate([board]).logits, logits, atol=1e-5)
board.push(alphazero.make_player("net:model=run,sims=8").choose(board).best.move)
"""


@pytest.mark.slow
def test_an_experimental_layer_trains_and_plays_with_the_module_alone(tmp_path):
    home = Path(alphazero.__file__).parents[1]
    for folder in ("alphazero", "configs"):
        shutil.copytree(home / folder, tmp_path / folder)
    definition = tmp_path / "alphazero/nn/lines/network.py"
    source = definition.read_text().replace("self.send(trunk)", "self.send(self.norm(trunk))")
    definition.write_text(source.replace("self.send = ", "self.norm = nn.LayerNorm(width)\n        self.send = "))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(home)])}
    done = subprocess.run(
        [sys.executable, "-c", EXPERIMENT], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("without the CPU kernels") == 1
