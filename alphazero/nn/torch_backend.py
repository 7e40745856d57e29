"""Evaluation on a GPU, by PyTorch: half precision, pinned buffers, and a CUDA graph for each padded batch size.

Streams and graphs belong to the process and last as long as it does. A backend is only a set of weights, so any
number of backends and threads can come and go without taking more of the device.
"""

import threading
from contextlib import ExitStack
from functools import cache
from queue import LifoQueue

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from alphazero.nn.architecture import Architecture
from alphazero.nn.flat import FlatTensors, float_buffers
from alphazero.nn.module import new_network
from alphazero.nn.snapshot import Snapshot
from alphazero.nn.streams import Stream, padded_size
from mcts.evaluator import Evaluation

LANES = 6
"""The number of calls that a device works on at once. Further threads wait their turn."""

_SHARED = threading.Lock()
_WARMING = threading.Lock()
"""Warming takes every lane. Two threads that had each taken some would wait for each other for ever."""


class TorchBackend:
    """An evaluator that any number of threads may call at once, so that one searches while the device works for
    another. On a CPU the same code runs in float32 and without graphs."""

    def __init__(self, model: Snapshot, device: str, exact: bool = False) -> None:
        self._device = torch.device(device)
        self._dtype = torch.float16 if self._device.type == "cuda" and not exact else torch.float32
        with _SHARED:
            self._lanes = _lanes_of(self._device)
        self.load(model)

    def load(self, model: Snapshot) -> None:
        """Take new weights of the same shape. Calls that are under way finish with the old ones."""
        model = model.for_play()
        with _SHARED:
            template = _template(model.architecture)
            template.network.load_arrays(model.weights)
            weights = template.flat.to(self._dtype, copy=True)
        self._architecture, self._weights = model.architecture, weights.to(self._device)

    def warm_up(self, largest: NDArray[np.uint8]) -> None:
        """Capture the graphs of all batches up to the `largest` now, so that no move spends its time on that."""
        sizes = sorted({padded_size(batch) for batch in range(1, len(largest) + 1)}, reverse=True)
        with _WARMING, ExitStack() as stack:
            for _ in range(LANES):
                stack.callback(self._lanes.put, lane := self._lanes.get())
                for size in sizes:  # The largest comes first, so that the others fit in its memory.
                    if not lane.has_pass(self._architecture, self._weights.dtype, (size, *largest.shape[1:])):
                        lane.evaluate(self._architecture, self._weights, largest[:size])

    def __call__(self, planes: NDArray[np.uint8]) -> Evaluation:
        lane = self._lanes.get()
        try:
            return lane.evaluate(self._architecture, self._weights, planes)
        finally:
            self._lanes.put(lane)


class _Replica:
    """A network whose weights can be replaced by one copy into `flat`."""

    def __init__(self, architecture: Architecture, device: torch.device, dtype: torch.dtype) -> None:
        self.network = new_network(architecture).to(device, dtype).eval().requires_grad_(False)
        self.flat = FlatTensors([[each] for each in (*self.network.parameters(), *float_buffers(self.network))]).data
        self.source: Tensor | None = None
        """The weights that were last copied into `flat`."""

        self.passes: dict[tuple[int, ...], _Pass] = {}


class _Pass:
    """The fixed buffers and the graph for one shape of batch."""

    def __init__(self, replica: _Replica, shape: tuple[int, ...], stream: Stream) -> None:
        self.planes = stream.host_tensor(shape, torch.uint8)
        self.answers = stream.host_tensor((shape[0], shape[2] * shape[3] + 1), torch.float32)
        self._inputs = torch.empty_like(self.planes, device=stream.device)
        self._outputs = torch.empty_like(self.answers, device=stream.device)
        self._network, self._graph = replica.network, stream.captured(self._forward)

    def run(self) -> None:
        self._inputs.copy_(self.planes, non_blocking=True)
        self._graph()
        self.answers.copy_(self._outputs, non_blocking=True)

    @torch.no_grad()
    def _forward(self) -> None:
        outputs = self._network(self._inputs)
        self._outputs.copy_(torch.cat([outputs.logits, outputs.scores.tanh()[:, None]], 1))


class _Lane:
    """A stream, with its own replica of each shape of network that it has met."""

    def __init__(self, device: torch.device) -> None:
        self._stream = Stream(device)
        self._replicas: dict[tuple[Architecture, torch.dtype], _Replica] = {}

    def has_pass(self, architecture: Architecture, dtype: torch.dtype, shape: tuple[int, ...]) -> bool:
        return (architecture, dtype) in self._replicas and shape in self._replicas[architecture, dtype].passes

    def evaluate(self, architecture: Architecture, weights: Tensor, planes: NDArray[np.uint8]) -> Evaluation:
        stream, key, shape = self._stream, (architecture, weights.dtype), (padded_size(len(planes)), *planes.shape[1:])
        if not self.has_pass(*key, shape):
            with stream.working(busy=False):
                if key not in self._replicas:
                    self._replicas[key] = _Replica(architecture, stream.device, weights.dtype)
                self._replicas[key].passes[shape] = _Pass(self._replicas[key], shape, stream)
        replica = self._replicas[key]
        forward = replica.passes[shape]
        forward.planes.numpy()[: len(planes)] = planes
        with stream.working():
            if replica.source is not weights:
                replica.flat.copy_(weights)
                replica.source = weights
            forward.run()
        answers = forward.answers.numpy()[: len(planes)]
        return Evaluation(answers[:, :-1].copy(), answers[:, -1].copy())


@cache
def _lanes_of(device: torch.device) -> LifoQueue[_Lane]:
    lanes: LifoQueue[_Lane] = LifoQueue()  # A lone caller keeps getting the same lane, and the others stay empty.
    for _ in range(LANES):
        lanes.put(_Lane(device))
    return lanes


@cache
def _template(architecture: Architecture) -> _Replica:
    return _Replica(architecture, torch.device("cpu"), torch.float32)
