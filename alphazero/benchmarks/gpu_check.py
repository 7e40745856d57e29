"""`make gpu-check`: whether both kinds of network train correctly on this machine's GPU, and keep it busy."""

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

from alphazero.benchmarks.bench import agreement
from alphazero.config.sections import Config
from alphazero.data.games import Games
from alphazero.data.replay import Replay
from alphazero.nn.backend import count_gpus, has_gpu, open_backend, why_no_gpu
from alphazero.nn.model import Model, load_model
from alphazero.nn.torch_backend import TorchBackend
from alphazero.training.display import Display
from alphazero.training.launch import train
from alphazero.training.learner import Learner
from alphazero.training.placement import search_threads
from alphazero.training.plan import plan_new_run
from alphazero.training.rating import Referee
from alphazero.training.run.folder import stored_games
from alphazero.training.run.metrics import Report
from gomoku.errors import GomokuError, describe_error

_SETTINGS = ("run.minutes=1.75", "run.report_seconds=2", "rating.anchors=[alphabeta:depth=2]", "rating.games=24")
_LEAST_BUSY, _LEAST_AGREEMENT = 0.8, 0.98
_RATINGS, _SETTLING_RATINGS, _MOST_GROWTH = 20, 3, 64 << 20
"""Memory may still grow by the graph of a rare size of batch. A leak takes some hundreds of megabytes a rating."""


class Finding(NamedTuple):
    """The outcome of one check."""

    holds: bool
    text: str


def main() -> int:
    """Check the convolutional network and then the shipped one, and return an exit status."""
    if not count_gpus():
        print("error: gpu-check needs a GPU:", why_no_gpu() if has_gpu() else "this machine has none", file=sys.stderr)
        return 1
    print(f"{torch.cuda.get_device_name(0)}, torch {torch.__version__}", flush=True)
    failures = 0
    for init in (None, "net"):
        config, _, parent, *_ = plan_new_run("gpu15", Path(), [*_SETTINGS, "run.device=cuda:0"], init)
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
    yield _compare_answers(model, replay, config.run.device)
    yield _compare_steps(config, model, replay)
    yield memory_finding(_memory_over_ratings(config, model, ratings))


def busy_finding(reports: Sequence[Report]) -> Finding:
    """Judge the time since learning began, by the run's own clock and by the driver's, where it tells."""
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
    text += f", limited by {max(limits, key=limits.count)}, at {rate:,.0f} positions a second"
    return Finding(min(shares) >= _LEAST_BUSY, text)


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
    name = f"--id=GPU-{torch.cuda.get_device_properties(device).uuid}"
    command = ["nvidia-smi", name, "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits"]
    answer = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    return int(answer) / 100 if answer.isdecimal() else None


def _compare_answers(model: Model, replay: Replay, device: str) -> Finding:
    planes = replay.sample(512, np.random.default_rng(0))["planes"]
    ours, exact = open_backend(model, device), TorchBackend(model, "cpu")(planes)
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
        names = [name for name, _ in learner.network.named_parameters()]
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
