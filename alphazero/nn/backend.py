"""Picking a device, and the backend for it."""

import re
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from alphazero.nn.kinds import KINDS
from alphazero.nn.model import Architecture, Model
from alphazero.system.hardware import may_have_gpu
from gomoku.errors import require
from mcts.evaluator import Evaluation


class Backend(Protocol):
    """An evaluator whose weights can be replaced, and that several threads may call at once."""

    def load(self, model: Model) -> None: ...

    def __call__(self, planes: NDArray[np.uint8]) -> Evaluation: ...


def pick_device(device: str, architecture: Architecture) -> str:
    """Resolve `auto`, `cpu`, `cuda` or `cuda:N` to `cpu` or `cuda:N`. Without a GPU, torch stays unloaded.

    `auto` leaves a line network on the CPU, where it has its own kernels.
    """
    match = re.fullmatch(r"auto|cpu|cuda(?::([0-9]{1,3}))?", device)
    require(match is not None, f"device must be auto, cpu, cuda or cuda:N, got {device!r}")
    gpus = 0 if device == "cpu" or (device == "auto" and not KINDS[architecture.kind].prefers_gpu) else count_gpus()
    if device in ("auto", "cpu"):
        return "cuda:0" if gpus else "cpu"
    index = int(device.partition(":")[2] or 0)
    require(index < gpus, f"device {device} is not there: PyTorch sees {gpus} GPUs")
    return f"cuda:{index}"


def count_gpus() -> int:
    """Return the GPUs that PyTorch can use."""
    if not may_have_gpu():
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def open_backend(model: Model, device: str = "auto", exact: bool = False) -> Backend:
    """Return PyTorch for a GPU. On a CPU a call uses one core, and a `conv` network runs in ONNX Runtime.

    Unless it must be `exact`, a backend works in 16 bits where that is faster.
    """
    device = pick_device(device, model.architecture)
    if device == "cpu":
        backend: Backend = KINDS[model.architecture.kind].cpu_backend(model, exact)
        return backend
    from alphazero.nn.torch_backend import TorchBackend

    return TorchBackend(model, device, exact)
