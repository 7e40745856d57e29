"""The line network with the CPU kernels behind it, as one operation of PyTorch's autograd."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numba
import torch
from torch import Tensor, nn
from torch._utils import _flatten_dense_tensors, _unflatten_dense_tensors

from alphazero.nn.architecture import UNCERTAINTY_HEAD, Architecture
from alphazero.nn.lines.cpu.forms import Form
from alphazero.nn.lines.cpu.fused import TERMS
from alphazero.nn.lines.cpu.learning import BatchPass
from alphazero.nn.lines.cpu.packing import weight_shapes
from alphazero.nn.lines.network import Block, LineNetwork

_KNOWN_LAYERS = (nn.Linear, nn.ModuleList, Block)


class AcceleratedLineNetwork(LineNetwork):
    """A `LineNetwork` that runs the kernels wherever they give the same result, and otherwise runs as it is written.

    The kernels are not used off the CPU, in any type but float32, for the gradient of the planes, in an export, or
    once a layer has been replaced or given a hook.
    """

    form: Form | None = None
    """The form of the kernels; by default the fastest that the processor supports."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        self._expected_weights = [(shape, torch.float32) for shape in weight_shapes(architecture).values()]

    def outputs(self, planes: Tensor) -> dict[str, Tensor]:
        weights = self._weights_for_kernels(planes)
        if not weights:
            return super().outputs(planes)
        names = "logits", *self.architecture.point_heads, "scores", *self.architecture.further_board_heads
        options = self.architecture, self.form, self.threads, torch.is_grad_enabled()
        return dict(zip(names, _ByKernels.apply(options, planes.to(torch.uint8), *weights), strict=True))  # type: ignore[no-untyped-call]

    def fused_gradients(
        self, batch: Mapping[str, Tensor], term_weight: Callable[[str], float], wanted: Sequence[Tensor]
    ) -> tuple[dict[str, Tensor], list[Tensor]] | None:
        """Return the terms of the standard loss and its gradients for the `wanted` weights, if the kernels can."""
        weights = self._weights_for_kernels(batch["planes"])
        if not weights or self.architecture.point_heads or self.architecture.board_heads:
            return None
        arrays = batch["planes"].numpy(), batch["policy"].numpy(), batch["value"].numpy()
        shares = tuple(map(term_weight, TERMS))
        batch_pass = BatchPass.acquire(self.architecture, self.form)
        with torch.no_grad():
            terms, flat = batch_pass.fused(_flatten_dense_tensors(weights).numpy(), *arrays, shares, self.threads)
        batch_pass.release()
        gradients = dict(zip(map(id, weights), _unflatten_dense_tensors(torch.from_numpy(flat), weights), strict=True))
        named = dict(zip(TERMS, torch.from_numpy(terms), strict=True))
        if not self.architecture.uncertainty:
            del named[UNCERTAINTY_HEAD]
        return named, [gradients[id(weight)] for weight in wanted]

    def _weights_for_kernels(self, planes: Tensor) -> list[Tensor]:
        """Return all weights if the kernels can stand in for the module on these planes, and otherwise none."""
        weights: list[Tensor] = []
        usable = (
            planes.is_cpu
            and not planes.requires_grad
            and not torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]
            and not numba.config.DISABLE_JIT
            and _collect_weights(self, weights)
            and [(weight.shape, weight.dtype) for weight in weights] == self._expected_weights
        )
        return weights if usable else []


def _collect_weights(module: nn.Module, weights: list[Any]) -> bool:
    """Append the parameters in the order of `module.parameters()`, and return whether all layers are unchanged."""
    weights += [weight for weight in module._parameters.values() if weight is not None]
    for layer in module._modules.values():
        if layer is None or type(layer) not in _KNOWN_LAYERS or "forward" in vars(layer):
            return False
        if layer._forward_hooks or layer._forward_pre_hooks or layer._backward_hooks or layer._backward_pre_hooks:
            return False
        if not _collect_weights(layer, weights):
            return False
    return True


class _ByKernels(torch.autograd.Function):
    """From the planes and all weights to the outputs of the point heads and then of the board heads."""

    @staticmethod
    def forward(context: Any, options: Any, planes: Tensor, *weights: Tensor) -> tuple[Tensor, ...]:
        architecture, form, threads, grad_enabled = options
        needs_backward = grad_enabled and any(context.needs_input_grad)
        context.options, context.weights = options, weights
        context.flat_weights = _flatten_dense_tensors(weights).numpy()
        context.save_for_backward(planes)
        context.batch_pass = BatchPass.acquire(architecture, form)
        outputs = context.batch_pass.forward(context.flat_weights, planes.numpy(), threads, keep=needs_backward)
        if not needs_backward:
            context.batch_pass.release()
        return tuple(map(torch.from_numpy, outputs))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        (architecture, form, threads, _), (planes,) = context.options, context.saved_tensors
        batch_pass, context.batch_pass = context.batch_pass, None  # A graph that is kept must not hold its memory.
        if batch_pass is None:  # This is a second backward pass, after `retain_graph`.
            batch_pass = BatchPass.acquire(architecture, form)
            batch_pass.forward(context.flat_weights, planes.numpy(), threads, keep=True)
        flat = torch.from_numpy(batch_pass.backward([gradient.numpy() for gradient in output_gradients]))
        batch_pass.release()
        return None, None, *_unflatten_dense_tensors(flat, context.weights)
