"""The line network's fused losses and gradients, against autograd on its dense definition."""

import pytest
import torch
from torch.nn import functional

from alphazero.nn.model import Architecture
from alphazero.nn.module import new_network
from tests.alphazero.nn.test_lines import EVERY_FORM, SHAPES, planes_of, random_network


def batch_of(size, features="threats", count=20, targets=7):
    """Targets fall on stones and far from them; they need not sum to 1."""
    generator, planes = torch.Generator().manual_seed(size), torch.from_numpy(planes_of(size, features, count))
    moves = torch.randint(size * size, (count, targets), generator=generator)
    policy = torch.rand((count, targets), generator=generator) * 2 / targets
    policy *= torch.where(occupied(planes).gather(1, moves), 1e-4, 1)
    dense = torch.zeros(count, size * size).scatter_add_(1, moves, policy)
    return planes, dense, torch.rand(count, generator=generator) * 2 - 1


def occupied(planes):
    return (planes[:, 0] | planes[:, 1]).flatten(1).bool()


def gradients(network):
    return [weight.grad.clone() for weight in network.parameters()]


@pytest.mark.parametrize("form", EVERY_FORM)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("size", "threads", "targets"), [(3, 1, 1), (8, 3, 64), (15, 1, 7), (22, 2, 7)])
def test_fused_gradients_are_those_of_the_losses(form, shape, size, threads, targets):
    network, model = random_network(**shape)
    network.threads, network.form = threads, form
    planes, policy, values = batch = batch_of(size, model.architecture.features, 27, targets)
    logits, scores = network.dense(planes)
    policy_loss = -(logits.masked_fill(occupied(planes), -1e4).log_softmax(1) * policy).sum(1).mean()
    value_loss = functional.binary_cross_entropy_with_logits(2 * scores, (1 + values) / 2)
    (policy_loss + 0.7 * value_loss).backward()
    expected = gradients(network)
    losses = network.fused_gradients(*batch, 0.7)
    torch.testing.assert_close(losses, torch.stack([policy_loss, value_loss]).detach(), rtol=1e-4, atol=0)
    for fast, slow in zip(gradients(network), expected, strict=True):
        torch.testing.assert_close(fast, slow, rtol=0, atol=2e-3 * float(slow.abs().max()))


@pytest.mark.parametrize("threads", [1, 3])
def test_gradients_repeat_bit_for_bit_whichever_thread_takes_a_chunk(threads):
    network, batch = random_network()[0], batch_of(9, count=100)
    network.threads, results = threads, []
    for _ in range(5):
        results.append([network.fused_gradients(*batch, 1.0), *gradients(network)])
    assert all(torch.equal(*pair) for result in results for pair in zip(result, results[0], strict=True))


def test_weights_that_are_not_numbers_give_losses_that_are_not():
    network = random_network()[0]
    network.layers.data[0] = torch.nan
    assert network.fused_gradients(*batch_of(9), 1.0).isnan().all()


def test_a_batch_is_checked_before_the_kernels_run():
    network, (planes, policy, values) = random_network()[0], batch_of(9)
    for batch in ((planes, policy[:, 1:], values), (planes, policy, values[1:])):
        with pytest.raises(ValueError, match="not a batch"):
            network.fused_gradients(*batch, 1.0)
    with pytest.raises(ValueError, match="takes 32 square planes"):
        network.fused_gradients(planes[:, :8], policy, values, 1.0)


def test_other_networks_leave_it_to_autograd():
    assert new_network(Architecture(kind="conv", blocks=1)).fused_gradients(*batch_of(5), 1.0) is None
