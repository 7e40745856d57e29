"""A budget for what a GPU would launch and move, counted on meta tensors, in 16 bits.

A meta tensor has no data, so whatever would make a GPU wait for the host fails here. Each operation that is not a view
counts as one kernel, which reads its arguments and writes its result once, with no cache. The only fusion is that
which the code asks for: `addmm`, `embedding_bag` and cuDNN's calls. A plain convolution adds its bias in a second pass,
as on CUDA.
"""

import pytest
import torch
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from alphazero.nn.architecture import Architecture
from alphazero.nn.conv import network as conv
from alphazero.nn.module import network_of, new_network
from alphazero.nn.snapshot import Snapshot
from tests.networks import opinionated_network

BATCH = 256
SHIPPED = {"kind": "lines", "blocks": 8, "channels": 32, "patterns": True, "points": 80}
CONV = {"kind": "conv", "blocks": 8, "channels": 96, "batch_norm": False}  # As it plays, with the norms folded in.


class Traffic(TorchDispatchMode):
    kernels = total = 0

    @classmethod
    def _should_skip_dynamo(cls):
        return False  # It would take seconds to import.

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        name = operation.overloadpacket.__name__
        if name.startswith("cudnn_convolution"):  # It has no meta form. These convolutions keep the board's size.
            result = functional.conv2d(*arguments[:2], padding=arguments[1].shape[-1] // 2)
        else:
            result = operation(*arguments, **options or {})
        if not operation.is_view and name != "_unsafe_view":
            tensors = [each for each in tree_leaves((arguments, result)) if isinstance(each, torch.Tensor)]
            adds_bias = name == "convolution" and arguments[2] is not None
            self.kernels += 1 + adds_bias
            self.total += sum(min(each.nbytes, each.untyped_storage().nbytes()) for each in tensors)
            self.total += 2 * result.nbytes if adds_bias else 0
        return result


@pytest.mark.parametrize(
    ("shape", "learning", "kernels", "megabytes"),
    [
        pytest.param(SHIPPED, False, 200, 7.3, id="the shipped shape, evaluating"),
        pytest.param(SHIPPED, True, 440, 20.2, id="the shipped shape, learning"),
        pytest.param(SHIPPED | {"points": 0}, False, 175, 11.2, id="on all points, evaluating"),
        pytest.param(SHIPPED | {"points": 0}, True, 445, 38.5, id="on all points, learning"),
        pytest.param(SHIPPED | {"points": 0, "patterns": False}, False, 175, 4.9, id="without patterns, evaluating"),
        pytest.param(SHIPPED | {"points": 0, "patterns": False}, True, 435, 14, id="without patterns, learning"),
        pytest.param(CONV, False, 35, 2.5, id="conv, evaluating"),
    ],
)
def test_a_pass_stays_within_its_budget_for_a_position(monkeypatch, shape, learning, kernels, megabytes):
    monkeypatch.setattr(conv, "cudnn_can_fuse", lambda _: True)
    network = new_network(Architecture(**shape)).half().to("meta").requires_grad_(learning)
    planes = torch.zeros((BATCH, 32, 15, 15), dtype=torch.uint8, device="meta")
    network(planes)  # The first call makes constants.
    with torch.set_grad_enabled(learning), Traffic() as traffic:
        logits, scores = network(planes)
        if learning:
            (logits.sum() + scores.sum()).backward()
    assert (logits.shape, scores.shape) == ((BATCH, 225), (BATCH,))

    assert traffic.kernels <= kernels
    assert traffic.total / BATCH <= megabytes * 1e6


@pytest.mark.parametrize("squeeze", [False, True])
def test_the_fused_calls_are_given_the_arguments_of_the_plain_layers(monkeypatch, squeeze):
    architecture, calls = Architecture(kind="conv", blocks=2, channels=8, squeeze=squeeze), []
    network = network_of(Snapshot(architecture, opinionated_network(architecture).arrays()).for_play())
    planes = torch.randint(2, (3, 32, 7, 7))

    def add_relu(input, weight, skip, alpha, bias, stride, padding, dilation, groups):
        calls.append(alpha)
        return (functional.conv2d(input, weight, bias, stride, padding, dilation, groups) + alpha * skip).relu()

    monkeypatch.setattr(torch, "cudnn_convolution_add_relu", add_relu)
    monkeypatch.setattr(torch, "cudnn_convolution_relu", lambda x, weight, *rest: add_relu(x, weight, 0, 0, *rest))
    monkeypatch.setattr(conv, "cudnn_can_fuse", lambda _: True)
    expected = network(planes)
    assert not calls  # They have no gradient.
    with torch.no_grad():
        torch.testing.assert_close(network(planes), expected)
    assert (calls.count(0), calls.count(1)) == (4, 0 if squeeze else 2)
