"""The optimisers, and the learning rate."""

import math
from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from alphazero.config.sections import LearnerConfig


def build_optimisers(network: nn.Module, config: LearnerConfig) -> list[torch.optim.Optimizer]:
    """Return optimisers that cover every weight once."""
    weights = dict(network.named_parameters())
    if config.optimiser == "sgd":
        return [torch.optim.SGD(weights.values(), config.rate, config.momentum, weight_decay=config.weight_decay)]
    hidden = [weight for weight in weights.values() if weight.ndim > 1 and len(weight) > 1]
    rest = [weight for weight in weights.values() if weight.ndim == 1 or len(weight) == 1]
    betas = (config.momentum, 0.99)
    adam = torch.optim.AdamW(rest, config.rate, betas, weight_decay=0, fused=True)
    if config.optimiser == "adamw":
        return [torch.optim.AdamW(hidden, config.rate, betas, weight_decay=config.weight_decay, fused=True), adam]
    return [Muon(hidden, config.rate, config.momentum, config.weight_decay), adam]


def learning_rate(config: LearnerConfig, step: int, inherited_steps: int, multiplier: float) -> float:
    """Return the rate of a step, counted from 0. Weights that had learned before go on where their decay stood."""
    rate = config.rate * min(1.0, (step + 1) / config.warmup_steps)
    if config.schedule == "decay":
        return rate / math.sqrt(1 + (step + inherited_steps) / config.decay_steps)
    return rate * multiplier if config.schedule == "kl" else rate


def adapted_multiplier(multiplier: float, kl: float, target: float) -> float:
    """Slow down after an update that moved the policy twice as far as wanted, and speed up after half as far."""
    factor = 1 / 1.5 if kl > 2 * target else 1.5 if kl < target / 2 else 1.0
    return min(max(multiplier * factor, 0.1), 10.0)


class Muon(torch.optim.Optimizer):
    """Momentum whose update is orthogonalised, and scaled to the size of AdamW's so that both take one rate.

    torch's own takes no convolutions, and works in bfloat16, which most CPUs emulate slowly.
    """

    def __init__(self, weights: Iterable[Tensor], lr: float, momentum: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": lr, "momentum": momentum, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        by_shape = defaultdict(list)
        for weight in group["params"]:
            by_shape[weight.shape].append(weight)
            if not self.state[weight]:
                self.state[weight]["momentum_buffer"] = torch.zeros_like(weight)
        for shape, weights in by_shape.items():
            gradients = [weight.grad for weight in weights]
            momenta = [self.state[weight]["momentum_buffer"] for weight in weights]
            torch._foreach_lerp_(momenta, gradients, 1 - group["momentum"])
            ahead = torch.stack(gradients).lerp_(torch.stack(momenta), group["momentum"])
            # A weight of three dimensions is a stack of matrices; a convolution's is one matrix.
            ahead = ahead.flatten(0, 1) if len(shape) == 3 else ahead.flatten(2)
            updates = orthogonalised(ahead).reshape(len(weights), *shape)
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_add_(weights, updates.unbind(), alpha=-0.2 * group["lr"] * math.sqrt(max(ahead.shape[1:])))


def orthogonalised(matrices: Tensor) -> Tensor:
    """Bring the singular values of matrices `[N, A, B]` near 1, by five Newton-Schulz iterations."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.7750, alpha=2.0315), x, beta=3.4445)
    return x.mT if tall else x
