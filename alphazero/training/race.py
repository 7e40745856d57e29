"""Timing a network on a GPU and on the cores, so that the device `auto` can take the faster."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Barrier

import numpy as np

from alphazero.nn.architecture import Architecture
from alphazero.nn.backend import open_backend
from alphazero.nn.snapshot import Snapshot
from gomoku.encoding import encode
from gomoku.openings import random_opening
from gomoku.rules import Variant

_SECONDS = 0.5
_STONES = 20
"""The most stones in a timed position. The CPU kernels' cost grows with the points that lie near a stone."""

_LARGEST_CPU_BATCH = 32
"""A larger batch is no faster on a CPU, and one call of a large network would outlast the whole timing."""


@cache
def evaluation_rate(architecture: Architecture, variant: Variant, batch: int, device: str, threads: int) -> float:
    """Return the positions a second that some threads evaluate together on a device, with random weights."""
    import torch

    from alphazero.nn.module import new_network

    with torch.random.fork_rng([]):
        backend = open_backend(Snapshot(architecture, new_network(architecture).arrays()), device)
    rng, count = np.random.default_rng(0), min(batch, _LARGEST_CPU_BATCH) if device == "cpu" else batch
    planes = encode([random_opening(variant, _STONES, rng) for _ in range(count)], architecture.features)
    together = Barrier(threads)

    def rate(_: int) -> float:
        try:
            for _ in range(2):  # The first calls allocate memory and capture graphs.
                backend(planes)
        finally:
            together.wait()
        started, calls = time.perf_counter(), 0
        while not calls or time.perf_counter() - started < _SECONDS:
            backend(planes)
            calls += 1
        return calls * count / (time.perf_counter() - started)

    with ThreadPoolExecutor(threads, "race") as pool:
        return sum(pool.map(rate, range(threads)))
