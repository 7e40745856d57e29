"""The line network's form for a GPU, run on the CPU against its dense definition."""

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from tests.alphazero.nn.test_lines import SHAPES, planes_of, random_network


def answers_and_gradients(network, function, planes, precision=None):
    network.zero_grad()
    with torch.autocast("cpu", precision, enabled=precision is not None):
        logits, scores = function(planes)
    (logits.sin().sum() + 10 * scores.cos().sum()).backward()
    return [logits.detach(), scores.detach(), *(weight.grad for weight in network.parameters())]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("size", [3, 4, 5, 6, 8, 15, 22])
def test_it_gives_the_answers_and_gradients_of_the_dense_form(shape, size):
    network, model = random_network(**shape)
    network, planes = network.double(), torch.from_numpy(planes_of(size, model.architecture.features, 5))
    results = (answers_and_gradients(network, function, planes) for function in (network.banded, network.dense))
    for fast, slow in zip(*results, strict=True):
        torch.testing.assert_close(fast, slow, rtol=0, atol=1e-6 * float(slow.abs().max()))


@pytest.mark.parametrize("precision", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("patterns", [False, True])
def test_it_holds_up_under_autocast(precision, patterns):
    network, planes = random_network(patterns=patterns)[0], torch.from_numpy(planes_of(15, count=6))
    exact = answers_and_gradients(network, network.dense, planes)
    rough = answers_and_gradients(network, network.banded, planes, precision)
    for answer, expected in zip(rough[:2], exact[:2], strict=True):
        torch.testing.assert_close(answer, expected, rtol=0.05, atol=0.1)
    for gradient, expected in zip(rough[2:], exact[2:], strict=True):
        assert torch.cosine_similarity(gradient.flatten(), expected.flatten(), 0) > 0.99


@pytest.mark.parametrize(("size", "patterns"), [(11, False), (12, True)])
def test_a_network_in_half_precision_plays_and_can_learn_afterwards(size, patterns):
    network, planes = random_network(patterns=patterns)[0], torch.from_numpy(planes_of(size, count=3))
    expected = network.dense(planes)
    with torch.inference_mode():
        torch.testing.assert_close(network.half().banded(planes), expected, rtol=0.01, atol=0.02)
    network = random_network(patterns=patterns)[0].half()
    assert all(each.isfinite().all() for each in answers_and_gradients(network, network.banded, planes))


def test_off_the_cpu_no_step_depends_on_the_data_and_most_arithmetic_is_spared():
    """A meta tensor has no data, so whatever would make a GPU wait for the host fails on it."""
    network, flops = random_network(blocks=8)[0].to("meta"), []
    planes = torch.zeros((4, 32, 15, 15), dtype=torch.uint8, device="meta")
    for function in (network.forward, network.dense):
        with FlopCounterMode(display=False) as counter:
            answers_and_gradients(network, function, planes)
        flops.append(counter.get_total_flops())
    assert flops[0] < flops[1] / 4
    assert network.fused_gradients(planes, planes, planes, 1.0) is None


def test_no_step_depends_on_the_data_with_patterns_either():
    network = random_network(patterns=True)[0].to("meta")
    planes = torch.zeros((4, 32, 15, 15), dtype=torch.uint8, device="meta")
    assert answers_and_gradients(network, network.forward, planes)[0].shape == (4, 225)
