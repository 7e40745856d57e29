"""The learner: steps of gradient descent on batches from the replay buffer."""

import copy
import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from alphazero.config.sections import Config
from alphazero.nn.flat import FlatTensors, float_buffers
from alphazero.nn.module import new_network
from alphazero.nn.streams import Stream
from alphazero.system.storage import Arrays, under_prefix, with_prefix
from alphazero.training.optimisers import LossScale, Optimiser, adapted_multiplier, flat_weights, learning_rate
from alphazero.training.replay import Batch
from gomoku.errors import require
from gomoku.features import OPPONENT, OWN

_NUMBERS = ("steps", "inherited_steps", "multiplier")
_PROBE = 64
_GRADIENT_LIMIT = 5.0


class _Inputs(NamedTuple):
    """A `Batch` on the device."""

    planes: Tensor
    moves: Tensor
    policy: Tensor
    values: Tensor


class Learner:
    """Holds the weights that learn, and their running average, which is what plays.

    A step has two parts, finding the gradients and applying them, and on a GPU each is one CUDA graph. Between them
    several learners add up their gradients.
    """

    def __init__(self, config: Config, device: str) -> None:
        self._config, self.device = config.learner, torch.device(device)
        self._stream = Stream(self.device, urgent=True)  # Other learners may be waiting for this one.
        self.steps = self.inherited_steps = 0
        self.multiplier = 1.0
        self.add_up: Callable[[Tensor], object] | None = None
        """Replaces this learner's gradients by the sum of all learners'. Each then steps on its share of a batch."""

        precision = _precision(self.device)
        self._autocast = partial(
            torch.autocast, self.device.type, precision, enabled=precision is not None, cache_enabled=False
        )
        with self._stream.working(busy=False):
            with torch.random.fork_rng([]):
                torch.default_generator.manual_seed(config.run.seed)
                self.network = new_network(config.network).to(self.device)
            self.average = copy.deepcopy(self.network).requires_grad_(False)
            self._optimiser = Optimiser(self.network, config.learner)
            self._gradients = self._optimiser.weights.views(self._optimiser.gradients)
            self._averaged = [(flat_weights(self.average)[0].data, self._optimiser.weights.data)]
            if float_buffers(self.network):
                mean, newest = (FlatTensors([[b] for b in float_buffers(n)]) for n in (self.average, self.network))
                self._averaged.append((mean.data, newest.data))
            self._scale = LossScale(self.device, enabled=precision == torch.float16)
            self._rate, self._newest_share, self._taken = (torch.zeros((), device=self.device) for _ in range(3))
            self._losses = torch.zeros(2, device=self.device)
        self._passes: dict[tuple[int, ...], tuple[_Inputs, Callable[[], None]]] = {}
        self._staging: dict[tuple[int, ...], Batch] = {}
        self._apply = self._stream.captured(self._apply_gradients)

    def inherit(self, weights: Arrays, steps: int) -> None:
        """Start from weights that have had `steps` steps elsewhere."""
        with self._stream.working(busy=False):
            self.network.load_arrays(weights)
            self.average.load_arrays(weights)
        self.inherited_steps = steps

    def update(self, batches: Iterable[Batch], probe: bool = True) -> dict[str, float]:
        """Take a step on each batch. Return the mean losses, and with `probe` what it did to a few of the positions."""
        probe, first = probe or self._config.schedule == "kl", self.steps
        with self._stream.working(busy=False):
            self._losses.zero_()
            self._taken.zero_()
        for batch in batches:
            if probe and self.steps == first:
                planes, targets = torch.tensor(batch.planes[:_PROBE]), torch.tensor(batch.values[:_PROBE])
                before = self._probe(planes)
            self.step(batch)
        policy_loss, value_loss = (loss / (self.steps - first) for loss in self._losses.tolist())
        metrics = {
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "learning_rate": learning_rate(self._config, self.steps - 1, self.inherited_steps, self.multiplier),
            "rate_multiplier": self.multiplier,
            "skipped_share": 1 - float(self._taken) / (self.steps - first),
        }
        if probe:
            metrics |= _changes(before, self._probe(planes), targets)
        require(
            math.isfinite(policy_loss + value_loss + metrics.get("kl", 0)),
            f"training diverged at step {self.steps}; lower learner.rate, and resume from the last checkpoint",
        )
        if self._config.schedule == "kl":
            self.multiplier = adapted_multiplier(self.multiplier, metrics["kl"], self._config.kl_target)
        return metrics

    def step(self, batch: Batch) -> None:
        """Take one step, and measure nothing."""
        with self._stream.working():
            self._differentiate(batch)
        if self.add_up:
            with self._stream.working(busy=False):
                self.add_up(self._optimiser.gradients)
        horizon = min(self._config.average_steps, 1 + (self.steps + 1 + self.inherited_steps) / 10)
        with self._stream.working():
            self._rate.fill_(learning_rate(self._config, self.steps, self.inherited_steps, self.multiplier))
            self._newest_share.fill_(1 / horizon)
            self._apply()
        self.steps += 1

    def stage(self, batch: Batch, slot: int) -> Batch:
        """Return the batch in memory from which a GPU fetches it by itself. It lasts until the slot's next use."""
        if self.device.type == "cpu":
            return batch
        key = (slot, *batch.planes.shape)
        if key not in self._staging:
            pinned = (self._stream.host_tensor(array.shape, torch.from_numpy(array).dtype) for array in batch)
            self._staging[key] = Batch._make(tensor.numpy() for tensor in pinned)
        for name in Batch._fields:
            np.copyto(getattr(self._staging[key], name), getattr(batch, name))
        return self._staging[key]

    def state(self) -> tuple[dict[str, Any], Arrays]:
        """Return all that `restore` needs."""
        arrays = with_prefix("network", self.network.arrays()) | with_prefix("average", self.average.arrays())
        arrays |= {f"optimiser/{name}": each.cpu().numpy().copy() for name, each in self._optimiser.state().items()}
        numbers = {name: getattr(self, name) for name in _NUMBERS}
        return {**numbers, "scaler": self._scale.state()}, arrays

    def restore(self, numbers: dict[str, Any], arrays: Arrays) -> None:
        """Go on from a saved state, under this learner's own config."""
        vars(self).update({name: numbers[name] for name in _NUMBERS})
        with self._stream.working(busy=False):
            self._scale.restore(numbers["scaler"])
            self.network.load_arrays(under_prefix("network", arrays))
            self.average.load_arrays(under_prefix("average", arrays))
            self._optimiser.restore(under_prefix("optimiser", arrays))

    def _differentiate(self, batch: Batch) -> None:
        arrays = [torch.from_numpy(array) for array in batch]
        if batch.planes.shape not in self._passes:
            inputs = _Inputs._make(torch.empty_like(array, device=self.device) for array in arrays)
            self._passes[batch.planes.shape] = inputs, self._stream.captured(partial(self._find_gradients, inputs))
        inputs, find_gradients = self._passes[batch.planes.shape]
        for target, array in zip(inputs, arrays, strict=True):
            target.copy_(array, non_blocking=True)
        find_gradients()

    def _find_gradients(self, inputs: _Inputs) -> None:
        weights: list[Any] = self._optimiser.weights.tensors
        if (losses := self.network.fused_gradients(*inputs, self._config.value_weight)) is not None:
            gradients = [weight.grad for weight in weights]
        else:
            losses = self._losses_of(inputs)
            loss = self._scale.value * (losses[0] + self._config.value_weight * losses[1])
            # In this thread, which is the one that has set cuDNN up and that captures.
            with torch.autograd.set_multithreading_enabled(False):
                gradients = list(torch.autograd.grad(loss, weights))
        torch._foreach_copy_(self._gradients, gradients)
        if self.add_up:
            self._optimiser.gradients.mul_(len(inputs.values) / self._config.batch)
        self._losses.add_(losses.detach())

    def _losses_of(self, inputs: _Inputs) -> Tensor:
        """Return the mean cross-entropies of the policy and of the value."""
        with self._autocast():
            outputs = self.network(inputs.planes)
        policy_loss = -(_log_policy(outputs.logits, inputs.planes).gather(1, inputs.moves) * inputs.policy).sum(1)
        value_loss = functional.binary_cross_entropy_with_logits(2 * outputs.scores, (1 + inputs.values) / 2)
        return torch.stack([policy_loss.mean(), value_loss])

    def _apply_gradients(self) -> None:
        gradients = self._optimiser.gradients.div_(self._scale.value)
        norm = torch.linalg.vector_norm(gradients)
        # Clipping would spread one NaN to every weight, so such a step is skipped whole.
        taken = (norm < math.inf).float()
        gradients.mul_((_GRADIENT_LIMIT / (norm + 1e-6)).clamp_(max=1)).nan_to_num_(0, 0, 0)
        self._optimiser.step(self._rate, taken)
        self._scale.update(taken)
        self._taken.add_(taken)
        for mean, newest in self._averaged:
            mean.lerp_(newest, self._newest_share)

    @torch.no_grad()
    def _probe(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        """Return the log policy and the values."""
        training = self.network.training
        with self._stream.working():
            outputs = self.network.eval()(planes.to(self.device))
        self.network.train(training)
        return _log_policy(outputs.logits.cpu(), planes), outputs.scores.cpu().tanh()


def explained_variance(values: Tensor, targets: Tensor) -> float:
    """Return 1 for values that match their targets, 0 for a constant, and less for worse."""
    return float(1 - (targets - values).var() / targets.var()) if targets.var() > 1e-6 else 0.0


def _changes(before: tuple[Tensor, Tensor], after: tuple[Tensor, Tensor], targets: Tensor) -> dict[str, float]:
    (old_policy, old_values), (policy, values) = before, after
    return {
        "entropy": float(-(policy.exp() * policy).sum(1).mean()),
        "kl": float((old_policy.exp() * (old_policy - policy)).sum(1).mean()),
        "explained_variance_before": explained_variance(old_values, targets),
        "explained_variance_after": explained_variance(values, targets),
        "value_spread": float(values.std()),
        "target_spread": float(targets.std()),
    }


def _log_policy(logits: Tensor, planes: Tensor) -> Tensor:
    occupied = (planes[:, OWN] | planes[:, OPPONENT]).flatten(1).bool()
    return logits.masked_fill(occupied, -1e4).log_softmax(1)


def _precision(device: torch.device) -> torch.dtype | None:
    """Return the 16-bit type in which a device learns, if it does."""
    if device.type != "cuda":
        return None
    with torch.cuda.device(device):
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
