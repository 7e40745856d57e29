"""Picking a device, and the backend for it."""

import glob
import os
import re
import shutil
import subprocess
import warnings
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Protocol

import numba
import numpy as np
from numpy.typing import NDArray

from alphazero.nn.architecture import Architecture
from alphazero.nn.kinds import KINDS
from alphazero.nn.snapshot import Snapshot
from alphazero.system.hardware import cores, may_have_gpu
from gomoku import Board
from gomoku.encoding import boards_of_one_size, encode
from gomoku.errors import require
from gomoku.features import Features
from mcts.evaluator import Evaluation, evaluate_natively, native_of

_BOARDS_AT_A_TIME = 32


class Backend(Protocol):
    """An evaluator whose weights can be replaced, and that several threads may call at once."""

    def load(self, model: Snapshot) -> None: ...

    def __call__(self, planes: NDArray[np.uint8]) -> Evaluation: ...


def pick_device(device: str, architecture: Architecture) -> str:
    """Resolve `auto`, `cpu`, `cuda` or `cuda:N` to `cpu` or `cuda:N`. Without a GPU, torch stays unloaded.

    For the small batches of single games, `auto` leaves a line network on the CPU, where it has its own kernels. A run
    times both devices: see `training/placement.py`.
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
    """Return the number of GPUs that PyTorch can use."""
    if not may_have_gpu():
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def gpu_uuid(device: str) -> str:
    """Return the identity of a GPU, which is the same in every process; for `cpu`, nothing."""
    if device == "cpu":
        return ""
    import torch

    return str(torch.cuda.get_device_properties(device).uuid)


def has_gpu() -> bool:
    """Whether the machine has a GPU, usable or not. This does not load torch."""
    if os.name != "nt" and not os.path.exists("/dev/dxg"):  # Only Windows and WSL have no file for each.
        return bool(glob.glob("/dev/nvidia[0-9]*")) or os.path.exists("/dev/kfd")
    tool = shutil.which("nvidia-smi")
    return tool is not None and subprocess.run([tool, "-L"], capture_output=True).stdout.startswith(b"GPU")


def why_no_gpu() -> str:
    """Return why PyTorch cannot use the machine's GPUs, or nothing if it can."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) in ("", "-1"):
        return f"CUDA_VISIBLE_DEVICES={visible} hides it"
    import torch

    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} was built without CUDA; install a build with it"
    try:
        with warnings.catch_warnings(action="ignore"):
            if not torch.cuda.is_available():
                torch.cuda.init()  # It raises with the driver's reason.
    except RuntimeError as error:
        return f"torch {torch.__version__} cannot start CUDA: {' '.join(str(error).split())}"
    return ""


def open_backend(model: Snapshot, device: str = "auto", exact: bool = False) -> Backend:
    """Return the fastest evaluator for a network on a device. On a CPU, each call uses one core.

    Unless it must be `exact`, a backend works in 16 bits where that is faster.
    """
    device, kind = pick_device(device, model.architecture), KINDS[model.architecture.kind]
    if device == "cpu" and not (kind.compile_kernels and numba.config.DISABLE_JIT):  # Kernels have no Python form.
        backend: Backend = kind.cpu_backend(model, exact)
        return backend
    if device == "cpu" or kind.registered:
        from alphazero.nn.module_backend import ModuleBackend

        return ModuleBackend(model, exact, device)
    from alphazero.nn.torch_backend import TorchBackend

    return TorchBackend(model, device, exact)


def evaluate_boards(backend: Backend, boards: Iterable[Board], features: Features) -> Evaluation:
    """Evaluate boards of one size. Kernels read the boards themselves, with no planes, and share out a long list."""
    listed = boards_of_one_size(boards)
    if native_of(backend, size := listed[0].size) is None:
        return backend(encode(listed, features))

    def evaluate(start: int) -> Evaluation:
        native = native_of(backend, size)  # Each thread has its own.
        assert native is not None
        return evaluate_natively(native, listed[start : start + _BOARDS_AT_A_TIME])

    starts = range(0, len(listed), _BOARDS_AT_A_TIME)
    if len(starts) == 1:
        return evaluate(0)
    return Evaluation(*map(np.concatenate, zip(*_pool_of(os.getpid()).map(evaluate, starts), strict=True)))


@cache
def _pool_of(process: int) -> ThreadPoolExecutor:
    """Return lasting threads, which keep their kernels' memory. A forked process needs its own."""
    return ThreadPoolExecutor(cores(), "evaluate")
