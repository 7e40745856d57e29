"""The optimisers, and the scaling of the loss in float16.

They work on all weights as one tensor, and take every number that changes from a tensor. So a step is few operations,
and can be captured in a CUDA graph. `torch.optim` would also cost seconds to import, and its Muon takes no
convolutions and works in bfloat16, which most CPUs emulate slowly.
"""

import math
from collections import defaultdict

import numba
import torch
from torch import Tensor, nn

from alphazero.config.sections import LearnerConfig
from alphazero.nn import streams
from alphazero.nn.flat import FlatTensors
from alphazero.nn.lines.cpu.accelerated import AcceleratedLineNetwork
from alphazero.nn.module import Network
from alphazero.system.storage import Arrays
from alphazero.training.muon_kernel import CUBIC, ITERATIONS, LARGEST_SIDE, LINEAR, QUINTIC, orthogonalise_in_place

_SQUARES_MOMENTUM, _EPSILON = 0.99, 1e-8


class Optimiser:
    """SGD with momentum; AdamW; or Muon for the hidden layers with AdamW for the rest."""

    def __init__(self, network: Network, config: LearnerConfig) -> None:
        self._config = config
        self.weights, stacks = flat_weights(network)
        self._stacks = list(zip(stacks, self.weights.spans, strict=False))
        self._hidden = self._stacks[-1][1].stop if stacks else 0
        """The hidden layers come first, and end here."""

        self._adam_start = {"muon": self._hidden, "adamw": 0, "sgd": len(self.weights.data)}[config.optimiser]
        self.gradients, self._momenta, self._squares = (torch.zeros_like(self.weights.data) for _ in range(3))
        has_kernels = isinstance(network, AcceleratedLineNetwork) and not numba.config.DISABLE_JIT
        self._by_kernel = has_kernels and not streams.is_gpu(self.weights.data.device)
        self._steps = self.weights.data.new_zeros(())
        names = {id(weight): name for name, weight in network.named_parameters()}
        self._names = [names[id(weight)] for weight in self.weights.tensors]
        self._rate_factors = torch.ones_like(self.weights.data)
        for name, factors in zip(self._names, self.weights.views(self._rate_factors), strict=True):
            factors.fill_(network.rate_factor(name))

    def step(self, rate: Tensor, taken: Tensor) -> None:
        """Step along `gradients`, which must be finite, if `taken` is 1. If it is 0, change nothing."""
        config, weights = self._config, self.weights.data
        rate = rate * taken
        if config.optimiser == "sgd":
            velocity = self.gradients.add(weights, alpha=config.weight_decay).add_(self._momenta, alpha=config.momentum)
            weights.addcmul_(self._momenta.lerp_(velocity, taken), rate, value=-1)
            return
        self._momenta.lerp_(self.gradients, (1 - config.momentum) * taken)
        weights[: self._hidden].mul_(1 - config.weight_decay * rate)
        if config.optimiser == "muon":
            self._muon(rate)
        self._adam(rate, taken)

    def state(self) -> dict[str, Tensor]:
        """Return views of the momenta and the mean squares, under the names that `torch.optim` would give them."""
        state = {}
        momenta, squares = self.weights.views(self._momenta), self.weights.views(self._squares)
        for name, momentum, square in zip(self._names, momenta, squares, strict=True):
            if momentum.storage_offset() < self._adam_start:
                state[f"{name}/momentum_buffer"] = momentum
            else:
                state |= {f"{name}/exp_avg": momentum, f"{name}/exp_avg_sq": square, f"{name}/step": self._steps}
        return state

    def restore(self, arrays: Arrays) -> None:
        """Restore a `state`. One that was saved before the first step may be empty."""
        for name, tensor in self.state().items():
            if name in arrays:
                tensor.copy_(torch.tensor(arrays[name]))

    def _muon(self, rate: Tensor) -> None:
        """Momentum whose update is orthogonalised, and scaled to the size of AdamW's so that both take one rate."""
        nesterov = self.gradients[: self._hidden].lerp(self._momenta[: self._hidden], self._config.momentum)
        for shape, span in self._stacks:
            update = nesterov[span].view(-1, *shape)
            if self._by_kernel and max(shape) <= LARGEST_SIDE:
                orthogonalise_in_place(update.numpy())
            else:
                update = orthogonalised(update)
            self.weights.data[span].view(-1, *shape).addcmul_(update, rate, value=-0.2 * math.sqrt(max(shape)))

    def _adam(self, rate: Tensor, taken: Tensor) -> None:
        own = slice(self._adam_start, None)
        steps = self._steps.add_(taken).clamp(min=1)
        squares = self._squares[own].lerp_(self.gradients[own].square(), (1 - _SQUARES_MOMENTUM) * taken)
        denominator = (squares / (1 - _SQUARES_MOMENTUM**steps)).sqrt_().add_(_EPSILON).div_(self._rate_factors[own])
        self.weights.data[own].addcmul_(self._momenta[own] / denominator, rate / (self._config.momentum**steps - 1))


def flat_weights(network: nn.Module) -> tuple[FlatTensors, list[tuple[int, int]]]:
    """Move the weights that learn into one tensor. It begins with a stack of hidden matrices of each shape returned."""
    stacks: dict[tuple[int, int], list[Tensor]] = defaultdict(list)
    rest: list[list[Tensor]] = []
    for weight in (each for each in network.parameters() if each.requires_grad):
        if weight.ndim < 2 or len(weight) == 1:
            rest.append([weight])
        elif weight.ndim == 3:  # A stack of matrices.
            stacks[weight.shape[1], weight.shape[2]].append(weight)
        else:  # A convolution is one matrix. The order of its columns in memory makes no difference.
            stacks[len(weight), weight[0].numel()].append(weight)
    return FlatTensors([*stacks.values(), *rest]), list(stacks)


def orthogonalised(matrices: Tensor) -> Tensor:
    """Bring the singular values of matrices `[N, A, B]` near 1, by Newton-Schulz iterations."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = x / (torch.linalg.vector_norm(x, dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(ITERATIONS):
        gram = torch.bmm(x, x.mT)
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=CUBIC, alpha=QUINTIC), x, beta=LINEAR)
    return x.mT if tall else x


class LossScale:
    """Multiplies the loss, so that small gradients survive in float16. It halves after a step that overflowed, and
    doubles after many that did not."""

    _GROWTH_STEPS = 2000

    def __init__(self, device: torch.device, enabled: bool) -> None:
        self._enabled = enabled
        self.value = torch.tensor(65536.0 if enabled else 1.0, device=device)
        self._good_steps = torch.zeros((), device=device)

    def update(self, taken: Tensor) -> None:
        """Follow a step that was `taken`, 1, or skipped, 0."""
        if self._enabled:
            grows = self._good_steps.add_(1).mul_(taken) >= self._GROWTH_STEPS
            self.value.mul_(0.5 + 0.5 * taken + grows)
            self._good_steps.mul_(~grows)

    def state(self) -> dict[str, float]:
        """Return what `torch.amp.GradScaler` would."""
        if not self._enabled:
            return {}
        rules = {"growth_factor": 2.0, "backoff_factor": 0.5, "growth_interval": self._GROWTH_STEPS}
        return {"scale": float(self.value), **rules, "_growth_tracker": int(self._good_steps)}

    def restore(self, state: dict[str, float]) -> None:
        """Restore a `state`, if both it and this learner scale their loss."""
        if self._enabled and state:
            self.value.fill_(state["scale"])
            self._good_steps.fill_(state["_growth_tracker"])
