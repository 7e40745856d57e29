"""Evaluation by calling a torch module as it is: for a user's network, and for a line network without its kernels."""

import copy
import threading
from contextlib import nullcontext

import numpy as np
import torch
from numpy.typing import NDArray

from alphazero.nn.module import network_of
from alphazero.nn.snapshot import Snapshot
from alphazero.system.stopwatch import GPU_WORK
from gomoku.errors import require
from mcts.evaluator import Evaluation


class ModuleBackend:
    """An evaluator that needs no CUDA graph, and so runs any module. Any number of threads may call it at once."""

    def __init__(self, model: Snapshot, exact: bool = False, device: str = "cpu") -> None:
        self._device = torch.device(device)
        self._half = self._device.type == "cuda" and not exact
        self._network = network_of(model.for_play()).requires_grad_(False).to(self._device)

    def load(self, model: Snapshot) -> None:
        """Take new weights of the same shape. Calls that are under way finish with the old ones."""
        network = copy.deepcopy(self._network)
        network.load_arrays(model.for_play().weights)
        self._network = network

    def __call__(self, planes: NDArray[np.uint8]) -> Evaluation:
        if threading.current_thread() is not threading.main_thread() and torch.get_num_threads() > 1:
            torch.set_num_threads(1)  # Searches run side by side, each on its core.
        timed = GPU_WORK if self._device.type == "cuda" else nullcontext()
        with timed, torch.no_grad(), torch.autocast("cuda", torch.float16) if self._half else nullcontext():
            outputs = self._network(torch.from_numpy(planes).to(self._device))
            logits, values = outputs.logits.contiguous().cpu().numpy(), outputs.scores.tanh().cpu().numpy()
        require(not np.isnan(logits.sum() + values.sum()), "the network gave an answer that is not a number")
        return Evaluation(logits, values)


def multiply_adds(model: Snapshot, planes: NDArray[np.uint8]) -> float:
    """Return the multiply-adds that PyTorch counts for one position."""
    from torch.utils.flop_counter import FlopCounterMode

    with FlopCounterMode(display=False) as counter:
        network_of(model)(torch.from_numpy(planes[:1]))
    return float(counter.get_total_flops()) / 2
