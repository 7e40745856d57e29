"""`make gpu-check`: whether each kind of network trains correctly on this machine's GPU, and how fast."""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from alphazero.benchmarks.bench import agreement
from alphazero.config.sections import Config
from alphazero.data.games import Games
from alphazero.data.replay import Replay
from alphazero.nn.backend import count_gpus, gpu_uuid, has_gpu, open_backend, why_no_gpu
from alphazero.nn.model import Model, load_model
from alphazero.nn.registered import register_network
from alphazero.training.display import Display
from alphazero.training.launch import train
from alphazero.training.learner import Learner
from alphazero.training.losses import Tensors
from alphazero.training.placement import search_threads
from alphazero.training.plan import plan_new_run
from alphazero.training.race import evaluation_rate
from alphazero.training.rating import Referee
from alphazero.training.run.folder import stored_games
from alphazero.training.run.metrics import Report
from gomoku.errors import GomokuError, describe_error

_SETTINGS = ("run.minutes=1.25", "run.report_seconds=2", "rating.anchors=[alphabeta:depth=2]", "rating.games=24")
_EARLY_LEARNING = ("replay.start=2048", "selfplay.simulations=16")
"""With the preset's own values, a slow GPU could spend the whole check on its first games."""

_REGISTERED = "gpu_check"
_LEAST_AGREEMENT = 0.98
_RATINGS, _SETTLING_RATINGS, _MOST_GROWTH = 20, 3, 64 << 20
"""Memory may still grow by the graph of a rare size of batch. A leak takes some hundreds of megabytes a rating."""


class Finding(NamedTuple):
    """The outcome of one check."""

    holds: bool
    text: str


class UsersModule(nn.Module):
    """Stands for a user's network, with a loss of its own that autocast would refuse."""

    def __init__(self, planes: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(planes, 32, 3, padding=1), nn.ReLU(), nn.Conv2d(32, 2, 3, padding=1))

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        logits, scores = self.layers(planes).flatten(2).unbind(1)
        return logits, scores.mean(1)

    def losses(self, outputs: Tensors, batch: Tensors) -> dict[str, Tensor]:
        return {"chance": functional.binary_cross_entropy(outputs["scores"].sigmoid(), (1 + batch["value"]) / 2)}


def main() -> int:
    """Check the convolutional network, the shipped one and a registered module, and return an exit status."""
    if not count_gpus():
        print("error: gpu-check needs a GPU:", why_no_gpu() if has_gpu() else "this machine has none", file=sys.stderr)
        return 1
    print(f"{torch.cuda.get_device_name(0)}, torch {torch.__version__}", flush=True)
    failures = 0
    register_network(_REGISTERED, UsersModule)
    for init, network in ((None, []), ("net", []), (None, [f"network.kind={_REGISTERED}"])):
        settings = [*_SETTINGS, *_EARLY_LEARNING, *network, "run.device=cuda:0"]
        config, _, parent, *_ = plan_new_run("gpu15", Path(), settings, init)
        for holds, text in check(config, parent):
            print("ok    " if holds else "FAILED", f"{config.network.kind}: {text}", flush=True)
            failures += not holds
    return int(failures > 0)


def check(config: Config, parent: Model | None, ratings: int = _RATINGS) -> Iterator[Finding]:
    """Train on `config.run.device` and resume; compare the device with a CPU; and rate again and again."""
    watch = _Watch(config.run.device)
    with TemporaryDirectory() as folder:
        try:
            train(config, Path(folder), parent, display=watch)
            yield busy_finding(watch.reports[:-1])  # The last line covers the closing rating.
            steps = load_model(folder).trained["steps"]
            run = replace(config.run, games=0, steps=steps + 2, minutes=1)
            train(replace(config, run=run, rating=replace(config.rating, share=0)), Path(folder))
        except GomokuError as error:
            yield Finding(False, describe_error(error))
            return
        model, replay = load_model(folder), Replay(config)
        yield Finding(model.trained["steps"] > steps > 0, f"trained for {steps:,} steps, and resumed")
        replay.add(Games.join(list(stored_games(Path(folder), print))), config.replay.window)
    yield _compare_rates(config)
    yield _compare_answers(model, replay, config.run.device)
    yield _compare_steps(config, model, replay)
    yield memory_finding(_memory_over_ratings(config, model, ratings))


def busy_finding(reports: Sequence[Report]) -> Finding:
    """Report the time since learning began, by the run's own clock and by the driver's, where it tells.

    No share is too low: the faster a network, the sooner the GPU waits for the search.
    """
    lines = [line for line in reports if line["steps"]][1:]
    if len(lines) < 2:
        return Finding(False, "the run ended before it had learned for long enough to be measured")
    gaps = np.diff([line["seconds"] for line in lines])
    shares = [float(np.average([line["device_busy_share"] for line in lines[1:]], weights=gaps))]
    text = f"the device is {shares[0]:.0%} busy"
    if sampled := [line["utilisation"] for line in lines if line.get("utilisation") is not None]:
        shares.append(fmean(sampled))
        text += f" ({shares[1]:.0%} by nvidia-smi)"
    rate = (lines[-1]["positions"] - lines[0]["positions"]) / gaps.sum()
    limits = [line["limited_by"] for line in lines]
    text += f", limited by {max(limits, key=limits.count)}, at {rate:,.0f} new positions a second"
    return Finding(rate > 0, text)


def memory_finding(used: Sequence[int]) -> Finding:
    """Judge the bytes in use after each rating."""
    settled = used[:_SETTLING_RATINGS][-1]
    text = f"memory goes from {settled >> 20:,} to {used[-1] >> 20:,} MB over {len(used)} ratings"
    return Finding(used[-1] - settled <= _MOST_GROWTH, text)


class _Watch(Display):
    def __init__(self, device: str) -> None:
        self._device = device
        self.reports: list[Report] = []

    def warn(self, message: str) -> None:
        print("warning:", message, flush=True)

    def report(self, report: Report) -> None:
        self.reports.append(report | {"utilisation": _utilisation(self._device)})


def _utilisation(device: str) -> float | None:
    if device == "cpu" or not shutil.which("nvidia-smi"):
        return None
    name = f"--id=GPU-{gpu_uuid(device)}"
    command = ["nvidia-smi", name, "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits"]
    answer = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    return int(answer) / 100 if answer.isdecimal() else None


def _compare_rates(config: Config) -> Finding:
    work = config.network, config.game.variants[0], config.selfplay.parallel
    own, cpu = (evaluation_rate(*work, each, search_threads(config, each)) for each in (config.run.device, "cpu"))
    return Finding(own > 0, f"it evaluates {own:,.0f} positions a second, and the cores {cpu:,.0f}")


def _compare_answers(model: Model, replay: Replay, device: str) -> Finding:
    planes = replay.sample(512, np.random.default_rng(0))["planes"]
    ours, exact = open_backend(model, device), open_backend(model, "cpu", exact=True)(planes)
    ours(planes[::-1])  # The first call of a size is not a graph's.
    same, apart = agreement(ours, lambda _: exact, planes), float(np.abs(ours(planes).values - exact.values).mean())
    text = f"it picks a CPU's move in {same:.1%} of positions, and its values differ by {apart:.4f}"
    return Finding(same >= _LEAST_AGREEMENT and apart < 0.01, text)


def _compare_steps(config: Config, model: Model, replay: Replay) -> Finding:
    batches = [replay.sample(64, np.random.default_rng(step)) for step in range(4)]
    changes, losses = [], []
    for device in (config.run.device, "cpu"):
        learner = Learner(config, device)
        learner.inherit(model.weights, 0)
        metrics = learner.update(batches, probe=False)
        losses.append(metrics["policy_loss"] + metrics["value_loss"])
        weights = learner.network.arrays()
        names = [name for name, _ in learner.network.unwrapped().named_parameters()]
        changes.append(np.concatenate([(weights[name] - model.weights[name]).ravel() for name in names]))
    alike = float(np.corrcoef(changes)[0, 1])
    text = f"its steps correlate with a CPU's by {alike:.3f}, at a loss of {losses[0]:.3f} against {losses[1]:.3f}"
    # Muon and AdamW enlarge the smallest parts of a gradient, which are mostly rounding in 16 bits.
    return Finding(alike > 0.7 and abs(losses[0] / losses[1] - 1) < 0.03, text)


def _memory_over_ratings(config: Config, model: Model, ratings: int) -> list[int]:
    device, used = config.run.device, []
    referee = Referee(config, device, search_threads(config, device), lambda: False)
    for number in range(ratings):
        referee.rating_match({"newest": model, "earlier": model}, config.rating.games // 2, model, [number])
        used.append(0 if device == "cpu" else torch.cuda.memory_reserved(device))
    return used


if __name__ == "__main__":
    started = time.monotonic()
    status = main()
    print(f"gpu-check {'FAILED' if status else 'passed'} in {time.monotonic() - started:.0f} s")
    sys.exit(status)
