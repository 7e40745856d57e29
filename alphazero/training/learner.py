"""The learner: steps of gradient descent on batches from the replay buffer."""

import copy
import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from alphazero.config.sections import Config
from alphazero.nn.module import Network, new_network
from alphazero.system.storage import Arrays, under_prefix, with_prefix
from alphazero.training.optimisers import adapted_multiplier, build_optimisers, learning_rate
from alphazero.training.replay import Batch
from gomoku.errors import require
from gomoku.features import OPPONENT, OWN

_NUMBERS = ("steps", "inherited_steps", "multiplier")
_PROBE = 64
_GRADIENT_LIMIT = 5.0


class Learner:
    """Holds the weights that learn, and their running average, which is what plays."""

    def __init__(self, config: Config, device: str) -> None:
        self._config, self._device = config.learner, torch.device(device)
        with torch.random.fork_rng([]):
            torch.manual_seed(config.run.seed)
            self.network = new_network(config.network).to(self._device)
        self.average = copy.deepcopy(self.network).requires_grad_(False)
        self._optimisers = build_optimisers(self.network, config.learner)
        on_gpu = self._device.type == "cuda"
        brain = not on_gpu or torch.cuda.is_bf16_supported(including_emulation=False)
        self._autocast = torch.autocast(self._device.type, torch.bfloat16 if brain else torch.float16, enabled=on_gpu)
        self._scaler = torch.amp.GradScaler(self._device.type, enabled=not brain)
        self.steps = self.inherited_steps = 0
        self.multiplier = 1.0
        self.join(self.network, 1.0)

    def join(self, forward: torch.nn.Module, weight: float) -> None:
        """Step through a wrapper of the network, which averages its gradient, times `weight`, with other learners'."""
        self._forward, self._weight = forward, weight

    def inherit(self, weights: Arrays, steps: int) -> None:
        """Start from weights that have had `steps` steps elsewhere."""
        self.network.load_arrays(weights)
        self.average.load_arrays(weights)
        self.inherited_steps = steps

    def update(self, batches: Iterable[Batch]) -> dict[str, float]:
        """Take a step on each batch, and return the mean losses and what the update did to a few of the positions."""
        losses: list[Tensor] = []
        for batch in batches:
            tensors = self._tensors(batch)
            if not losses:
                probe, targets = tensors[0][:_PROBE], tensors[3][:_PROBE]
                old_policy, old_values = self._probe(probe)
            losses.append(self._step(*tensors))
        policy, values = self._probe(probe)
        policy_loss, value_loss = torch.stack(losses).mean(0).tolist()
        kl = float((old_policy.exp() * (old_policy - policy)).sum(1).mean())
        require(
            math.isfinite(policy_loss + value_loss + kl),
            f"training diverged at step {self.steps}; lower learner.rate, and resume from the last checkpoint",
        )
        metrics = {
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "entropy": float(-(policy.exp() * policy).sum(1).mean()),
            "kl": kl,
            "learning_rate": self._optimisers[0].param_groups[0]["lr"],
            "rate_multiplier": self.multiplier,
            "explained_variance_before": explained_variance(old_values, targets),
            "explained_variance_after": explained_variance(values, targets),
            "value_spread": float(values.std()),
            "target_spread": float(targets.std()),
        }
        if self._config.schedule == "kl":
            self.multiplier = adapted_multiplier(self.multiplier, kl, self._config.kl_target)
        return metrics

    def step(self, batch: Batch) -> None:
        """Take one step, and measure nothing."""
        self._step(*self._tensors(batch))

    def state(self) -> tuple[dict[str, Any], Arrays]:
        """Return all that `restore` needs."""
        arrays = with_prefix("network", self.network.arrays()) | with_prefix("average", self.average.arrays())
        names: dict[Tensor, str] = {weight: name for name, weight in self.network.named_parameters()}
        for optimiser in self._optimisers:
            for weight, state in optimiser.state.items():
                parts = {key: value.cpu().numpy() for key, value in state.items() if value is not None}
                arrays |= with_prefix(f"optimiser/{names[weight]}", parts)
        numbers = {name: getattr(self, name) for name in _NUMBERS}
        return {**numbers, "scaler": self._scaler.state_dict()}, arrays

    def restore(self, numbers: dict[str, Any], arrays: Arrays) -> None:
        """Go on from a saved state, under this learner's own config."""
        vars(self).update({name: numbers[name] for name in _NUMBERS})
        if numbers["scaler"]:
            self._scaler.load_state_dict(numbers["scaler"])
        self.network.load_arrays(under_prefix("network", arrays))
        self.average.load_arrays(under_prefix("average", arrays))
        names: dict[Tensor, str] = {weight: name for name, weight in self.network.named_parameters()}
        for optimiser in self._optimisers:
            for weight in optimiser.param_groups[0]["params"]:
                for key, array in under_prefix(f"optimiser/{names[weight]}", arrays).items():
                    saved = torch.tensor(array, device=self._device)
                    # Fused kernels need the weight's own memory layout.
                    optimiser.state[weight][key] = torch.empty_like(weight).copy_(saved) if saved.ndim else saved

    def _tensors(self, batch: Batch) -> list[Tensor]:
        return [torch.from_numpy(array).to(self._device, non_blocking=True) for array in batch]

    def _step(self, planes: Tensor, moves: Tensor, policy: Tensor, values: Tensor) -> Tensor:
        with self._autocast:
            logits, scores = self._forward(planes)
        policy_loss = -(_log_policy(logits, planes).gather(1, moves) * policy).sum(1).mean()
        value_loss = functional.binary_cross_entropy_with_logits(2 * scores, (1 + values) / 2)
        self.network.zero_grad()
        self._scaler.scale(self._weight * (policy_loss + self._config.value_weight * value_loss)).backward()
        rate = learning_rate(self._config, self.steps, self.inherited_steps, self.multiplier)
        for optimiser in self._optimisers:
            self._scaler.unscale_(optimiser)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), _GRADIENT_LIMIT, foreach=True)
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = rate
            self._scaler.step(optimiser)
        self._scaler.update()
        self.steps += 1
        horizon = min(self._config.average_steps, 1 + (self.steps + self.inherited_steps) / 10)
        with torch.no_grad():
            torch._foreach_lerp_(_floats(self.average), _floats(self.network), 1 / horizon)
        return torch.stack([policy_loss, value_loss]).detach()

    @torch.no_grad()
    def _probe(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        training = self.network.training
        logits, scores = self.network.eval()(planes)
        self.network.train(training)
        return _log_policy(logits, planes), scores.tanh()


def explained_variance(values: Tensor, targets: Tensor) -> float:
    """Return 1 for values that match their targets, 0 for a constant, and less for worse."""
    return float(1 - (targets - values).var() / targets.var()) if targets.var() > 1e-6 else 0.0


def _log_policy(logits: Tensor, planes: Tensor) -> Tensor:
    occupied = (planes[:, OWN] | planes[:, OPPONENT]).flatten(1).bool()
    return logits.masked_fill(occupied, -1e4).log_softmax(1)


def _floats(network: Network) -> list[Tensor]:
    return [tensor for tensor in (*network.parameters(), *network.buffers()) if tensor.is_floating_point()]
