"""The line network's fused kernel gives the gradients of the editable loss, and stands aside when that is edited."""

import pytest
import torch

from alphazero.config.file import load_config
from alphazero.training import losses, shortcut
from alphazero.training.learner import Learner
from tests.alphazero.nn.test_lines import EVERY_FORM, planes_of
from tests.networks import opinionated_network


def learner_of(*settings):
    weights = "learner.value_weight=0.7", "learner.optimism=0.6"
    config = load_config("smoke", ["network.kind=lines", "network.blocks=2", *weights, *settings])
    learner = Learner(config, "cpu")
    learner.inherit(opinionated_network(config.network).arrays(), 0)
    return learner


def batch_of(size, count=27):
    """The policy targets also fall on stones and far from them, and do not sum to 1."""
    generator, planes = torch.Generator().manual_seed(size), torch.from_numpy(planes_of(size, count=count))
    policy = torch.rand((count, size * size), generator=generator) ** 8 * 12 / size**2
    policy *= torch.where(planes[:, :2].any(1).flatten(1).bool(), 1e-4, 1)
    return {"planes": planes, "policy": policy, "value": torch.rand(count, generator=generator) * 2 - 1}


def test_the_shortcut_is_in_use():
    found = shortcut.loss_fingerprint(Learner._by_autograd, Learner._loss_terms)
    assert found == shortcut.IMPLEMENTED, "once the fused kernel matches the loss, update IMPLEMENTED"


@pytest.mark.parametrize("form", EVERY_FORM)
@pytest.mark.parametrize(
    ("size", "threads", "patterns", "uncertainty"),
    [(3, 1, "false", "false"), (8, 3, "true", "false"), (15, 1, "false", "true"), (22, 2, "true", "true")],
)
def test_it_gives_the_terms_and_gradients_of_the_loss(form, size, threads, patterns, uncertainty):
    learner, batch = learner_of(f"network.patterns={patterns}", f"network.uncertainty={uncertainty}"), batch_of(size)
    learner.network.form, learner.network.threads = form, threads
    weights = {"policy": 1 - 0.6, "optimistic_policy": 0.6, "value": 0.7, "log_value_error": 1.0}
    terms, gradients = learner.network.fused_gradients(batch, weights.get, learner._optimiser.weights.tensors)
    expected_terms, expected_gradients = learner._by_autograd(batch)
    torch.testing.assert_close(terms, expected_terms, rtol=1e-5, atol=0)
    for gradient, expected in zip(gradients, expected_gradients, strict=True):
        torch.testing.assert_close(gradient, expected, rtol=0, atol=1e-4 * float(expected.abs().max()))
    assert all(map(torch.equal, learner._by_shortcut(batch)[1], gradients))


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("term_weight", lambda name, config: float(name == "value")),
        ("total_loss", lambda terms, _: terms["value"]),
        ("log_policy", lambda logits, _: 0 * logits),
        ("loss_terms", lambda outputs, _: {"policy": outputs["scores"].sum(), "value": outputs["scores"].sum()}),
    ],
)
def test_an_edit_of_the_loss_changes_what_is_learned(monkeypatch, name, edit):
    """None of these losses gives the policy's head a gradient."""
    learner, batch = learner_of(), {key: tensor.numpy() for key, tensor in batch_of(6).items()}
    index = [each is learner.network.policy_head.weight for each in learner._optimiser.weights.tensors].index(True)
    learner.step(batch)
    assert learner._gradients[index].any()
    monkeypatch.setattr(losses, name, edit)
    learner.step(batch)
    assert not learner._gradients[index].any()


def test_further_heads_and_changed_layers_take_no_shortcut():
    assert learner_of('network.board_heads=["left"]')._by_shortcut(batch_of(6)) is None
    learner = learner_of()
    learner.network.stem.register_forward_hook(lambda _, __, output: 2 * output)
    assert learner._by_shortcut(batch_of(6)) is None


def test_weights_that_are_not_numbers_give_losses_that_are_not():
    learner = learner_of()
    learner.network.blocks[0].send.weight.data[:] = torch.nan
    assert all(term.isnan() for term in learner._by_shortcut(batch_of(9))[0].values())


@pytest.mark.parametrize("name", ["policy", "value"])
def test_targets_are_checked_before_the_kernel_runs(name):
    batch = batch_of(9)
    with pytest.raises(ValueError, match="do not fit"):
        learner_of()._by_shortcut(batch | {name: batch[name][..., 1:]})
