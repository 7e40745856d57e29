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
from alphazero.nn.kinds import KINDS
from alphazero.nn.module import Outputs, new_network
from alphazero.nn.streams import Stream
from alphazero.system.storage import Arrays, under_prefix, with_prefix
from alphazero.training.optimisers import LossScale, Optimiser, adapted_multiplier, flat_weights, learning_rate
from alphazero.training.replay import Batch
from gomoku.errors import require
from gomoku.features import OPPONENT, OWN

_NUMBERS = ("steps", "inherited_steps", "multiplier")
_PROBE = 64
_GRADIENT_LIMIT = 5.0
_WEIGHT_LIMIT = _LOSS_LIMIT = 1e4
"""Larger weights or losses have diverged. Saved while still finite, they would overflow at any rate after a resume."""


class _Inputs(NamedTuple):
    """A `Batch` on the device."""

    planes: Tensor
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
        self._seed, self._registered = config.run.seed, KINDS[config.network.kind].registered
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
            self.average = copy.deepcopy(self.network)
            self._optimiser = Optimiser(self.network, config.learner)
            self._gradients = self._optimiser.weights.views(self._optimiser.gradients)
            self._averaged = [(flat_weights(self.average)[0].data, self._optimiser.weights.data)]
            self.average.requires_grad_(False)
            if float_buffers(self.network):
                mean, newest = (FlatTensors([[b] for b in float_buffers(n)]) for n in (self.average, self.network))
                self._averaged.append((mean.data, newest.data))
            self._scale = LossScale(self.device, enabled=precision == torch.float16)
            self._rate, self._newest_share, self._taken = (torch.zeros((), device=self.device) for _ in range(3))
            self._losses, self._norms = torch.zeros(2, device=self.device), torch.zeros((), device=self.device)
        self._terms: dict[str, Tensor] = {}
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
            self._norms.zero_()
        self._terms.clear()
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
            "gradient_norm": float(self._norms) / max(1.0, float(self._taken)),
        }
        metrics |= {f"{name}_loss": float(total) / (self.steps - first) for name, total in self._terms.items()}
        if probe:
            metrics |= _changes(before, self._probe(planes), targets)
        # BatchNorm's statistics can overflow while the losses, which use those of the batch, stay finite.
        sound = all(mean.isfinite().all() for mean, _ in self._averaged[1:])
        sound &= float(self._optimiser.weights.data.abs().max()) < _WEIGHT_LIMIT
        sound &= policy_loss + value_loss < _LOSS_LIMIT
        require(sound and all(map(math.isfinite, metrics.values())), diverged(self.steps))
        if self._config.schedule == "kl":
            self.multiplier = adapted_multiplier(self.multiplier, metrics["kl"], self._config.kl_target)
        return metrics

    @torch.no_grad()
    def held_out_losses(self, batch: Batch) -> dict[str, float]:
        """Return the losses on positions that have not been learned from."""
        inputs = _Inputs._make(map(torch.from_numpy, batch))
        policy_loss, value_loss = _cross_entropies(self._answers(inputs.planes), inputs).tolist()
        return {"held_out_policy_loss": policy_loss, "held_out_value_loss": value_loss}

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
            find = self._find_seeded_gradients if self._registered else self._find_gradients
            work = partial(find, inputs)
            self._passes[batch.planes.shape] = inputs, work if self._registered else self._stream.captured(work)
        inputs, find_gradients = self._passes[batch.planes.shape]
        for target, array in zip(inputs, arrays, strict=True):
            target.copy_(array, non_blocking=True)
        find_gradients()

    def _find_seeded_gradients(self, inputs: _Inputs) -> None:
        """A user's network may draw numbers, as dropout does. On a CPU they depend only on the step."""
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(int(np.random.default_rng([self._seed, 4, self.steps]).integers(2**62)))
            self._find_gradients(inputs)

    def _find_gradients(self, inputs: _Inputs) -> None:
        weights: list[Any] = self._optimiser.weights.tensors
        if (losses := self.network.fused_gradients(*inputs, self._config.value_weight)) is not None:
            gradients = [weight.grad for weight in weights]
        else:
            with self._autocast():
                outputs, terms = self.network.outputs_and_terms(*inputs)
            losses = _cross_entropies(outputs, inputs)
            loss = losses[0] + self._config.value_weight * losses[1]
            for name, term in terms.items():
                loss = loss + term
                self._terms[name] = term.detach().float() + self._terms.get(name, 0)
            # In this thread, which is the one that has set cuDNN up and that captures.
            with torch.autograd.set_multithreading_enabled(False):
                gradients = list(torch.autograd.grad(self._scale.value * loss, weights, materialize_grads=True))
        torch._foreach_copy_(self._gradients, gradients)
        if self.add_up:
            self._optimiser.gradients.mul_(len(inputs.values) / self._config.batch)
        self._losses.add_(losses.detach())

    def _apply_gradients(self) -> None:
        gradients = self._optimiser.gradients.div_(self._scale.value)
        norm = torch.linalg.vector_norm(gradients)
        # Clipping would spread one NaN to every weight, so such a step is skipped whole.
        taken = (norm < math.inf).float()
        gradients.mul_((_GRADIENT_LIMIT / (norm + 1e-6)).clamp_(max=1)).nan_to_num_(0, 0, 0)
        self._optimiser.step(self._rate, taken)
        self._scale.update(taken)
        self._taken.add_(taken)
        self._norms.add_(norm.nan_to_num(0, 0))
        for mean, newest in self._averaged:
            mean.lerp_(newest, self._newest_share)

    def _probe(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        """Return the log policy and the values."""
        outputs = self._answers(planes)
        return _log_policy(outputs.logits, planes), outputs.scores.tanh()

    @torch.no_grad()
    def _answers(self, planes: Tensor) -> Outputs:
        """Return the outputs in evaluation mode, on the CPU."""
        training = self.network.training
        with self._stream.working():
            outputs = self.network.eval()(planes.to(self.device))
        self.network.train(training)
        return Outputs(outputs.logits.cpu(), outputs.scores.cpu())


def diverged(step: int) -> str:
    """Return what to say when a number is no longer finite."""
    return f"training diverged at step {step}; lower learner.rate, and resume from the last checkpoint"


def _cross_entropies(outputs: Outputs, inputs: _Inputs) -> Tensor:
    """Return the means for the policy and for the value."""
    policy_loss = -(_log_policy(outputs.logits, inputs.planes) * inputs.policy).sum(1)
    value_loss = functional.binary_cross_entropy_with_logits(2 * outputs.scores, (1 + inputs.values) / 2)
    return torch.stack([policy_loss.mean(), value_loss])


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
