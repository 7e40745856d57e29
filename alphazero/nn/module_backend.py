"""Evaluation by calling a torch module as it is: for a user's network, and for a line network without its kernels."""

import copy
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray

from alphazero.nn import streams
from alphazero.nn.module import network_of
from alphazero.nn.snapshot import Snapshot
from alphazero.system.stopwatch import GPU_WORK
from gomoku.errors import require
from mcts.evaluator import Evaluation

GPU_THREADS = 2
"""The threads that call modules on one GPU. One prepares its batch while the device works on the other's."""


class ModuleBackend:
    """An evaluator that needs no CUDA graph, and so runs any module. Any number of threads may call it at once.

    On a GPU it plays in the type that the module learns in, and has been rehearsed in.
    """

    def __init__(self, model: Snapshot, exact: bool = False, device: str = "cpu") -> None:
        self._device = torch.device(device)
        self._precision = None if exact else streams.learning_precision(self._device)
        self._gpu_threads = _threads_of(self._device) if streams.is_gpu(self._device) else None
        with self._as_current_device():
            self._network = network_of(model.for_play()).requires_grad_(False).to(self._device)

    def load(self, model: Snapshot) -> None:
        """Take new weights of the same shape. Calls that are under way finish with the old ones."""
        network = copy.deepcopy(self._network)
        network.load_arrays(model.for_play().weights)
        self._network = network

    def __call__(self, planes: NDArray[np.uint8]) -> Evaluation:
        if self._gpu_threads:
            # cuDNN keeps a plan for each thread and shape for ever (pytorch#169153), so there must be few of both.
            padded = np.resize(planes, (streams.padded_size(len(planes)), *planes.shape[1:]))
            with GPU_WORK:
                logits, values = (each[: len(planes)] for each in self._gpu_threads.submit(self._run, padded).result())
        else:
            if threading.current_thread() is not threading.main_thread() and torch.get_num_threads() > 1:
                torch.set_num_threads(1)  # Searches run side by side, each on its core.
            logits, values = self._run(planes)
        require(not np.isnan(logits.sum() + values.sum()), "the network gave an answer that is not a number")
        return Evaluation(logits, values)

    def _run(self, planes: NDArray[np.uint8]) -> Evaluation:
        autocast = torch.autocast(self._device.type, self._precision) if self._precision else nullcontext()
        with self._as_current_device(), torch.no_grad(), autocast:
            outputs = self._network(torch.tensor(np.ascontiguousarray(planes), device=self._device))
            return Evaluation(outputs.logits.contiguous().cpu().numpy(), outputs.scores.tanh().cpu().numpy())

    def _as_current_device(self) -> AbstractContextManager[object]:
        """Each thread has its own current GPU, to which a module's `.cuda()` goes."""
        return torch.cuda.device(self._device) if self._gpu_threads else nullcontext()


@cache
def _threads_of(device: torch.device) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(GPU_THREADS, str(device))


def multiply_adds(model: Snapshot, planes: NDArray[np.uint8]) -> float:
    """Return the multiply-adds that PyTorch counts for one position."""
    from torch.utils.flop_counter import FlopCounterMode

    with FlopCounterMode(display=False) as counter:
        network_of(model)(torch.from_numpy(planes[:1]))
    return float(counter.get_total_flops()) / 2
