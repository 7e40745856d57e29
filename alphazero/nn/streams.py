"""The only calls into CUDA's streams and graphs. On a CPU the same work runs directly."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache

import torch
from torch import Tensor

from alphazero.system.stopwatch import GPU_WORK

_CAPTURE = threading.Lock()
"""PyTorch allows one capture at a time."""

_GRAPHS: list[torch.cuda.CUDAGraph] = []
"""No graph is ever destroyed. That would free its stream's cuBLAS workspace, which the stream's other graphs still
use, and would not give its memory back (pytorch#193402, pytorch#159594)."""


class Stream:
    """A queue of work on a device, on which threads take turns. Make few: PyTorch has a pool of 32, and reuses them.

    An `urgent` stream has priority over the others, and comes from a separate pool.
    """

    def __init__(self, device: torch.device, urgent: bool = False) -> None:
        self.device, self._on_gpu = device, is_gpu(device)
        if self._on_gpu:
            self._stream = torch.cuda.Stream(device, priority=-1 if urgent else 0)
            self._turn = threading.Lock()
            self._done = torch.cuda.Event(blocking=True)  # Sleep while waiting; a plain event spins.
            # Its graphs run one at a time and leave their results in persistent tensors, so they can share memory.
            self._pool = torch.cuda.graph_pool_handle()

    @contextmanager
    def working(self, busy: bool = True) -> Iterator[None]:
        """Queue the work in here, and wait for it on leaving. Unless it keeps the device `busy`, it is not timed.

        Since all work is finished when this ends, streams never need to wait for each other.
        """
        if not self._on_gpu:
            yield
            return
        with ExitStack() as stack:
            stack.enter_context(self._turn)
            stack.enter_context(torch.cuda.device(self.device))
            stack.enter_context(torch.cuda.stream(self._stream))
            if busy:
                stack.enter_context(GPU_WORK)
            yield
            self._done.record(self._stream)
            self._done.synchronize()

    def host_tensor(self, shape: Sequence[int], dtype: torch.dtype) -> Tensor:
        """Return zeros in pinned memory, which the device can copy to and from asynchronously."""
        with _CAPTURE:  # Pinning memory must not meet another thread's capture.
            return torch.zeros(shape, dtype=dtype, pin_memory=self.device.type == "cuda")

    def captured(self, function: Callable[[], None]) -> Callable[[], None]:
        """Return `function` as a CUDA graph, to be called while `working`.

        It must take its inputs from persistent tensors and leave its results in them, and never look at their values.
        """
        if not self._on_gpu or os.environ.get("GOMOKU_ZERO_CUDA_GRAPHS") == "0":
            return function
        graph: torch.cuda.CUDAGraph | None = None

        def run() -> None:
            nonlocal graph
            if graph:
                graph.replay()
                return
            # The first call is real, and lets cuDNN and cuBLAS set themselves up, which a capture may not.
            with _CAPTURE:
                function()
                self._stream.synchronize()
                graph = self._capture(function)

        return run

    def _capture(self, function: Callable[[], None]) -> torch.cuda.CUDAGraph:
        # `torch.cuda.graph` would wait for the whole device and empty its cache, under the other threads.
        graph = torch.cuda.CUDAGraph()
        _GRAPHS.append(graph)
        graph.capture_begin(self._pool, capture_error_mode="thread_local")
        try:
            function()
        finally:
            graph.capture_end()
        return graph


@cache
def learning_stream(device: torch.device) -> Stream:
    """Return the one stream on which a device learns. It is urgent, since other learners may be waiting for this one.

    A graph's pool of memory is never freed, so each new learner reuses the pool of those before it.
    """
    return Stream(device, urgent=True)


def learning_precision(device: torch.device) -> torch.dtype | None:
    """Return the 16-bit type in which a device learns, if it does."""
    if device.type != "cuda":
        return None
    with torch.cuda.device(device):
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16


def padded_size(batch: int) -> int:
    """Round a batch up to one of a few sizes: 8, 16, 24, 32, 48, 64, 96 and so on."""
    step = max(8, 1 << max(0, (batch - 1).bit_length() - 2))
    return max(1, -(-batch // step)) * step


def is_gpu(device: torch.device) -> bool:
    """Whether a device has streams and graphs."""
    return device.type == "cuda"
