"""The learner: steps of gradient descent on batches from the replay buffer."""

import copy
import math
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from alphazero.config.sections import Config
from alphazero.config.stages import at_steps, grown, stage_at
from alphazero.data.replay import Batch
from alphazero.nn.architecture import Architecture
from alphazero.nn.flat import FlatTensors, float_buffers
from alphazero.nn.kinds import KINDS
from alphazero.nn.lines.cpu.accelerated import AcceleratedLineNetwork
from alphazero.nn.module import Network, new_network
from alphazero.nn.snapshot import Snapshot
from alphazero.nn.streams import learning_precision, learning_stream
from alphazero.system.storage import Arrays, under_prefix, with_prefix
from alphazero.training import losses
from alphazero.training.losses import Tensors
from alphazero.training.optimisers import LossScale, Optimiser, flat_weights
from alphazero.training.probe import PROBED_POSITIONS, describe_update
from alphazero.training.schedule import Schedule, adapted_multiplier, learning_rate, scheduled_rate
from alphazero.training.shortcut import loss_is_standard
from gomoku.errors import GomokuError, require

_SAVED_NUMBERS = ("steps", "inherited_steps", "multiplier")
_GRADIENT_LIMIT = 5.0
_WEIGHT_LIMIT = _LOSS_LIMIT = 1e4
"""Larger weights or losses have diverged. Saved while still finite, they would overflow at any rate after a resume."""


class Learner:
    """Holds the weights that learn, and their running average, which is what plays.

    A step has two parts, finding the gradients and applying them, and on a GPU each is one CUDA graph. Between them
    several learners add up their gradients.
    """

    def __init__(self, config: Config, device: str) -> None:
        self._planned, self.device = config, torch.device(device)
        self._stream = learning_stream(self.device)
        self._heads = config.network.further_heads
        self._seed, self._registered = config.run.seed, KINDS[config.network.kind].registered
        self.steps = self.inherited_steps = 0
        self.config = at_steps(config, 0).learner
        """The settings of the present stage."""

        self._stage = stage_at(config, 0)
        self.multiplier = 1.0
        """The factor by which the `kl` schedule has changed the learning rate."""

        self.schedule: Schedule | None = None
        """A user's own learning rates, in place of those of the config."""

        self.all_reduce: Callable[[Tensor], object] | None = None
        """Replaces this learner's gradients by the sum of all learners'. Each then steps on its share of a batch."""

        precision = learning_precision(self.device)
        self._autocast = partial(
            torch.autocast, self.device.type, precision, enabled=precision is not None, cache_enabled=False
        )
        self._in_float16 = precision == torch.float16
        self._build(config.network)

    def _build(self, architecture: Architecture) -> None:
        """Make a network with fresh weights, and all that depends on its shape."""
        self.architecture = architecture
        with self._stream.working(busy=False):
            with torch.random.fork_rng([]):
                torch.default_generator.manual_seed(self._seed)
                self.network = new_network(architecture).to(self.device)
            self.average = copy.deepcopy(self.network)
            self._optimiser = Optimiser(self.network, self.config)
            self._gradients = self._optimiser.weights.views(self._optimiser.gradients)
            self._averaged = [(flat_weights(self.average)[0].data, self._optimiser.weights.data)]
            self.average.requires_grad_(False)
            if float_buffers(self.network):
                mean, newest = (FlatTensors([[b] for b in float_buffers(n)]) for n in (self.average, self.network))
                self._averaged.append((mean.data, newest.data))
            self._scale = LossScale(self.device, enabled=self._in_float16)
            self._rate, self._newest_share, self._steps_taken = (torch.zeros((), device=self.device) for _ in range(3))
            self._norms = torch.zeros((), device=self.device)
        self._term_sums: dict[str, Tensor] = {}
        self._passes: dict[tuple[int, ...], tuple[Tensors, Callable[[], None]]] = {}
        self._staging: dict[tuple[int, ...], Batch] = {}
        self._apply = self._stream.captured(self._apply_gradients)

    def inherit(self, weights: Arrays, steps: int) -> None:
        """Start from weights that have had `steps` steps elsewhere."""
        with self._stream.working(busy=False):
            self.network.load_arrays(weights)
            self.average.load_arrays(weights)
        self.inherited_steps = steps
        self._enter_stage()

    def follow_schedule(self) -> bool:
        """Enter the next stage if its time has come, and return whether it has. Call it between updates.

        A network that grows keeps its answers, and so does its average. The optimiser then starts afresh.
        """
        if not self._enter_stage():
            return False
        before, larger = self.architecture, grown(self._planned, self.architecture, self.steps + self.inherited_steps)
        if larger != before and (grow := KINDS[before.kind].grow):
            with self._stream.working(busy=False):
                trained = [Snapshot(before, each.arrays()) for each in (self.network, self.average)]
            self._build(larger)
            with self._stream.working(busy=False):
                fresh = self.network.arrays()
                for network, snapshot in zip((self.network, self.average), trained, strict=True):
                    network.load_arrays(grow(snapshot, larger, fresh))
        return True

    def _enter_stage(self) -> bool:
        """Take the settings that hold at this step. Return whether they are those of another stage."""
        steps, before = self.steps + self.inherited_steps, self._stage
        self._stage = stage_at(self._planned, steps)
        if self._stage != before:
            self.config = at_steps(self._planned, steps).learner
        return self._stage != before

    def rehearse(self, batch: Batch) -> None:
        """Raise now what would go wrong in learning from such a batch, or in playing. The learner does not change."""
        with self._stream.working(busy=False), torch.random.fork_rng([]):
            trial, tensors = copy.deepcopy(self.network), self._on_device(batch)
            terms = self._loss_terms(trial.train(), tensors)
            with self._autocast():
                trial.eval()(tensors["planes"][:1])
        for head in self._heads:
            require(
                head in terms,
                f"the head {head!r} has no loss; give it one with register_loss, in a file that GOMOKU_ZERO_PLUGINS "
                "lists if this is a command, or take it out of network.point_heads and network.board_heads",
            )

    def update(self, batches: Iterable[Batch], probe: bool = True) -> dict[str, float]:
        """Take a step on each batch. Return the mean losses, and with `probe` what it did to a few of the positions."""
        probe, first = probe or self.config.schedule == "kl", self.steps
        with self._stream.working(busy=False):
            torch._foreach_zero_([self._steps_taken, self._norms, *self._term_sums.values()])
        for batch in batches:
            if probe and self.steps == first:
                probed = {name: torch.tensor(batch[name][:PROBED_POSITIONS]) for name in ("planes", "value")}
                before = self._answers(probed["planes"])
            self.step(batch)
        count, taken = self.steps - first, float(self._steps_taken)
        metrics = {f"{name}_loss": float(total) / count for name, total in self._term_sums.items()}
        metrics |= {
            "learning_rate": self._learning_rate(self.steps - 1),
            "rate_multiplier": self.multiplier,
            "skipped_share": 1 - taken / count,
            "gradient_norm": float(self._norms) / max(1.0, taken),
        }
        if probe:
            metrics |= describe_update(before, self._answers(probed["planes"]), probed)
        require(not self._has_diverged(metrics), diverged(self.steps))
        if self.config.schedule == "kl":
            self.multiplier = adapted_multiplier(self.multiplier, metrics["kl"], self.config.kl_target)
        return metrics

    @torch.no_grad()
    def held_out_losses(self, batch: Batch) -> dict[str, float]:
        """Return the terms of the loss on positions that have not been learned from."""
        tensors = {name: torch.from_numpy(array) for name, array in batch.items()}
        terms = losses.loss_terms(self._answers(tensors["planes"]), tensors)
        return {f"held_out_{name}_loss": float(term) for name, term in terms.items()}

    @torch.no_grad()
    def labelled(self, planes: NDArray[np.uint8]) -> Batch:
        """Return a batch whose targets are the answers of the averaged weights."""
        with self._stream.working(), self._autocast():
            tensor = torch.tensor(planes, device=self.device)
            outputs = _in_float32(self.average.eval().outputs(tensor))
            policy, value = losses.log_policy(outputs["logits"], tensor).exp(), outputs["scores"].tanh()
        return {"planes": planes, "policy": policy.cpu().numpy(), "value": value.cpu().numpy()}

    def step(self, batch: Batch) -> None:
        """Take one step, and measure nothing."""
        with self._stream.working():
            self._differentiate(batch)
        if self.all_reduce:
            with self._stream.working(busy=False):
                self.all_reduce(self._optimiser.gradients)
        horizon = min(self.config.average_steps, 1 + (self.steps + 1 + self.inherited_steps) / 10)
        with self._stream.working():
            self._rate.fill_(self._learning_rate(self.steps))
            self._newest_share.fill_(1 / horizon)
            self._apply()
        self.steps += 1

    def stage(self, batch: Batch, slot: int) -> Batch:
        """Return the batch in pinned memory, from which a GPU fetches it. It lasts until the slot's next use."""
        if self.device.type == "cpu":
            return batch
        key = (slot, *batch["planes"].shape)
        if key not in self._staging:
            self._staging[key] = {
                name: self._stream.host_tensor(array.shape, torch.from_numpy(array).dtype).numpy()
                for name, array in batch.items()
            }
        for name, array in batch.items():
            np.copyto(self._staging[key][name], array)
        return self._staging[key]

    def state(self) -> tuple[dict[str, Any], Arrays]:
        """Return all that `restore` needs."""
        arrays = with_prefix("network", self.network.arrays()) | with_prefix("average", self.average.arrays())
        arrays |= {f"optimiser/{name}": each.cpu().numpy().copy() for name, each in self._optimiser.state().items()}
        numbers = {name: getattr(self, name) for name in _SAVED_NUMBERS}
        return {**numbers, "scaler": self._scale.state(), "architecture": asdict(self.architecture)}, arrays

    def restore(self, numbers: dict[str, Any], arrays: Arrays) -> None:
        """Go on from a saved state, under this learner's own config."""
        vars(self).update({name: numbers[name] for name in _SAVED_NUMBERS})
        self._enter_stage()
        if (architecture := Architecture(**numbers["architecture"])) != self.architecture:
            self._build(architecture)
        with self._stream.working(busy=False):
            self._scale.restore(numbers["scaler"])
            self.network.load_arrays(under_prefix("network", arrays))
            self.average.load_arrays(under_prefix("average", arrays))
            self._optimiser.restore(under_prefix("optimiser", arrays))

    def _learning_rate(self, step: int) -> float:
        if self.schedule:
            return scheduled_rate(self.schedule, step)
        return learning_rate(self.config, step, self.inherited_steps, self.multiplier)

    def _on_device(self, batch: Batch) -> Tensors:
        return {name: torch.tensor(array, device=self.device) for name, array in batch.items()}

    def _differentiate(self, batch: Batch) -> None:
        """Find a batch's gradients. A CUDA graph reads fixed addresses, so each shape of batch has lasting tensors."""
        shape = batch["planes"].shape
        if shape not in self._passes:
            tensors = self._on_device(batch)
            work = partial(self._find_seeded_gradients if self._registered else self._find_gradients, tensors)
            self._passes[shape] = tensors, work if self._registered else self._stream.captured(work)
        tensors, find_gradients = self._passes[shape]
        for name, tensor in tensors.items():
            tensor.copy_(torch.from_numpy(batch[name]), non_blocking=True)
        find_gradients()

    def _find_seeded_gradients(self, batch: Tensors) -> None:
        """A user's network may draw random numbers, as dropout does. On a CPU they depend only on the step."""
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(int(np.random.default_rng([self._seed, 4, self.steps]).integers(2**62)))
            self._find_gradients(batch)

    def _find_gradients(self, batch: Tensors) -> None:
        terms, gradients = self._by_shortcut(batch) or self._by_autograd(batch)
        torch._foreach_copy_(self._gradients, gradients)
        if self.all_reduce:
            self._optimiser.gradients.mul_(len(batch["planes"]) / self.config.batch)
        for name, term in terms.items():
            if name not in self._term_sums:
                self._term_sums[name] = torch.zeros((), device=self.device)
            self._term_sums[name].add_(term.detach())

    def _by_autograd(self, batch: Tensors) -> tuple[dict[str, Tensor], list[Tensor]]:
        """Return the terms of the loss, and the gradient of each weight that learns."""
        terms = self._loss_terms(self.network, batch)
        loss = self._scale.value * losses.total_loss(terms, self.config)
        # The backward pass stays in this thread, which is the one that has set cuDNN up and that captures.
        with torch.autograd.set_multithreading_enabled(False):
            return terms, list(torch.autograd.grad(loss, self._optimiser.weights.tensors, materialize_grads=True))

    def _by_shortcut(self, batch: Tensors) -> tuple[dict[str, Tensor], list[Tensor]] | None:
        """Return the same as `_by_autograd` from a line network's fused kernel, if that computes the same loss."""
        if type(self.network) is AcceleratedLineNetwork and loss_is_standard(self._by_autograd, self._loss_terms):
            term_weight = partial(losses.term_weight, config=self.config)
            return self.network.fused_gradients(batch, term_weight, self._optimiser.weights.tensors)
        return None

    def _loss_terms(self, network: Network, batch: Tensors) -> dict[str, Tensor]:
        """Run the network, on a GPU in 16 bits, and compute the losses in float32."""
        with self._autocast():
            outputs = network.outputs(batch["planes"])
        outputs = _in_float32(outputs)
        terms, own = losses.loss_terms(outputs, batch), network.own_losses(outputs, batch)
        if twice := terms.keys() & own.keys():
            raise GomokuError(f"{min(twice)!r} has a loss both from register_loss and from the module; keep one")
        return terms | own

    def _apply_gradients(self) -> None:
        gradients = self._optimiser.gradients.div_(self._scale.value)
        norm = torch.linalg.vector_norm(gradients)
        # Clipping would spread one NaN to every weight, so such a step is skipped whole.
        taken = (norm < math.inf).float()
        gradients.mul_((_GRADIENT_LIMIT / (norm + 1e-6)).clamp_(max=1)).nan_to_num_(0, 0, 0)
        self._optimiser.step(self._rate, taken)
        self._scale.update(taken)
        self._steps_taken.add_(taken)
        self._norms.add_(norm.nan_to_num(0, 0))
        for mean, newest in self._averaged:
            mean.lerp_(newest, self._newest_share)

    def _has_diverged(self, metrics: dict[str, float]) -> bool:
        # BatchNorm's statistics can overflow while the losses, which use those of the batch, stay finite.
        finite = all(mean.isfinite().all() for mean, _ in self._averaged[1:])
        finite &= all(map(math.isfinite, metrics.values()))
        largest_weight = float(self._optimiser.weights.data.abs().max())
        loss = metrics.get("policy_loss", 0) + metrics.get("value_loss", 0)
        return not (finite and largest_weight < _WEIGHT_LIMIT and loss < _LOSS_LIMIT)

    @torch.no_grad()
    def _answers(self, planes: Tensor) -> Tensors:
        """Return the outputs in evaluation mode, on the CPU."""
        training = self.network.training
        with self._stream.working():
            outputs = self.network.eval().outputs(planes.to(self.device))
        self.network.train(training)
        return {name: output.cpu() if isinstance(output, Tensor) else output for name, output in outputs.items()}


def diverged(step: int) -> str:
    """Return what to say when a number is no longer finite."""
    return f"training diverged at step {step}; lower learner.rate, and resume from the last checkpoint"


def _in_float32(outputs: Tensors) -> dict[str, Tensor]:
    """Widen the outputs that are in 16 bits. A user's module may also return things that are not tensors."""
    halves = (torch.float16, torch.bfloat16)
    return {name: each.float() if getattr(each, "dtype", None) in halves else each for name, each in outputs.items()}
