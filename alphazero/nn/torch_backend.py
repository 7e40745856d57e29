"""Evaluation on a GPU, by PyTorch: half precision, pinned buffers, and a CUDA graph for each padded batch size."""

import threading

import numpy as np
import torch
from numpy.typing import NDArray

from alphazero.nn.model import Model
from alphazero.nn.module import Network, new_network
from mcts.evaluator import Evaluation

_CAPTURE = threading.Lock()


class TorchBackend:
    """An evaluator that any number of threads may call at once.

    Each thread has its own stream and buffers, so one searches while the device works for another. On a CPU the same
    code runs in float32 and without graphs.
    """

    def __init__(self, model: Model, device: str, exact: bool = False) -> None:
        self._device = torch.device(device)
        self._dtype = torch.float16 if self._device.type == "cuda" and not exact else torch.float32
        self._threads, self._network = threading.local(), new_network(model.folded().architecture)
        self._network.to(self._device, self._dtype).eval().requires_grad_(False)
        self.load(model)

    def load(self, model: Model) -> None:
        """Take new weights of the same shape, while no call is under way. The graphs are kept."""
        self._network.load_arrays(model.folded().weights)
        if self._device.type == "cuda":
            torch.cuda.current_stream(self._device).synchronize()

    def __call__(self, planes: NDArray[np.uint8]) -> Evaluation:
        shape = (padded_size(len(planes)), *planes.shape[1:])
        if not hasattr(self._threads, "lanes"):
            self._threads.lanes = {}
            on_gpu = self._device.type == "cuda"
            # A thread runs one graph at a time and copies its answer out, so its graphs can share their memory.
            self._threads.cuda = (torch.cuda.Stream(self._device), torch.cuda.graph_pool_handle()) if on_gpu else None
        lanes: dict[tuple[int, ...], _Lane] = self._threads.lanes
        if shape not in lanes:
            lanes[shape] = _Lane(self._network, shape, self._device, self._threads.cuda)
        return lanes[shape].evaluate(planes)


def padded_size(batch: int) -> int:
    """Round a batch up to one of a few sizes: 8, 16, 24, 32, 48, 64, 96 and so on."""
    step = max(8, 1 << max(0, (batch - 1).bit_length() - 2))
    return max(1, -(-batch // step)) * step


class _Lane:
    """One thread's fixed buffers for one shape of batch."""

    def __init__(
        self,
        network: Network,
        shape: tuple[int, ...],
        device: torch.device,
        cuda: tuple[torch.cuda.Stream, "torch.cuda._POOL_HANDLE"] | None,
    ) -> None:
        self._network, self._device = network, device
        with _CAPTURE:  # Pinning and allocating must not meet another thread's capture either.
            self._planes = torch.zeros(shape, dtype=torch.uint8, pin_memory=bool(cuda))
            self._answers = torch.zeros((shape[0], shape[2] * shape[3] + 1), pin_memory=bool(cuda))
            self._graph = None
            if cuda:
                self._stream, pool = cuda
                self._done = torch.cuda.Event(blocking=True)  # Sleep while waiting; a plain event spins.
                with torch.cuda.device(device), torch.cuda.stream(self._stream):
                    for _ in range(3):  # cuDNN picks its algorithms and allocates, which a capture may not.
                        self._forward()
                    self._stream.synchronize()
                    self._graph = torch.cuda.CUDAGraph()
                    self._graph.capture_begin(pool, capture_error_mode="thread_local")
                    self._forward()
                    self._graph.capture_end()

    def evaluate(self, planes: NDArray[np.uint8]) -> Evaluation:
        self._planes.numpy()[: len(planes)] = planes
        if self._graph:
            with torch.cuda.device(self._device), torch.cuda.stream(self._stream):
                self._graph.replay()
                self._done.record(self._stream)
            self._done.synchronize()
        else:
            self._forward()
        answers = self._answers.numpy()[: len(planes)]
        return Evaluation(answers[:, :-1].copy(), answers[:, -1].copy())

    def _forward(self) -> None:
        logits, scores = self._network(self._planes.to(self._device, non_blocking=True))
        self._answers.copy_(torch.cat([logits, scores.tanh()[:, None]], 1), non_blocking=True)
