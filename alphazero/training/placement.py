"""Each rank's device and share of its host's cores."""

import os
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from alphazero.config.sections import Config
from alphazero.nn.backend import count_gpus, has_gpu, pick_device, why_no_gpu
from alphazero.system.hardware import cores
from alphazero.system.text import counted

_GPU_THREADS = 10
_GPU_BATCH = 128
"""From this `selfplay.parallel` on, `auto` takes a GPU even for a network with CPU kernels of its own."""


class Cores(NamedTuple):
    """The cores that a rank may run on, and how many of them a container's quota leaves it."""

    allowed: frozenset[int]
    usable: int


class Placement(NamedTuple):
    """Where a rank works."""

    device: str
    threads: int
    process: int
    visible_gpus: str
    """Tells apart the `cuda:0` of ranks that a scheduler has given one GPU each."""

    cores: int = 1
    warning: str = ""
    """Why GPUs of its host stay idle, if any do."""


def own_cores() -> Cores:
    """Return the cores of this process."""
    return Cores(frozenset(os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(cores())), cores())


def share_cores(hosts: Sequence[Hashable], claims: Sequence[Cores]) -> list[int]:
    """Return each rank's number of cores. Ranks whose cores overlap split them, and the lowest get the remainder."""
    by_host: dict[Hashable, list[int]] = {}
    for rank, host in enumerate(hosts):
        by_host.setdefault(host, []).append(rank)
    shares = []
    for rank, claim in enumerate(claims):
        rivals = [other for other in by_host[hosts[rank]] if claim.allowed & claims[other].allowed]
        each, spare = divmod(claim.usable, len(rivals))
        shares.append(max(1, each + (rivals.index(rank) < spare)))
    return shares


def place_rank(config: Config, local_rank: int, share: int, local_ranks: int = 1) -> Placement:
    """Place the `local_rank`th of a host's ranks, which has `share` cores. Ranks take the GPUs in turn."""
    device = run_device(config)
    if device != "cpu" and ":" not in config.run.device:
        device = f"cuda:{local_rank % count_gpus()}"
    threads, visible = search_threads(config, device, share), os.environ.get("CUDA_VISIBLE_DEVICES", "")
    return Placement(device, threads, os.getpid(), visible, share, idle_gpus(config, device, local_ranks))


def run_device(config: Config) -> str:
    """Resolve `run.device` to `cpu` or `cuda:N`."""
    if config.run.device == "auto" and config.selfplay.parallel >= _GPU_BATCH and count_gpus():
        return "cuda:0"
    return pick_device(config.run.device, config.network)


def idle_gpus(config: Config, device: str, local_ranks: int = 1) -> str:
    """Return a warning if a host's ranks leave GPUs idle, and otherwise an empty string."""
    if device != "cpu":
        gpus, named = count_gpus(), ":" in config.run.device
        if (used := 1 if named else local_ranks) >= gpus:
            return ""
        reason = f"run.device is {device}" if named else f"it runs {counted(used, 'rank')}, and a rank takes one GPU"
        return f"ONLY {used} OF THIS MACHINE'S {gpus} GPUS WILL WORK: {reason}; use --ranks {gpus} with run.device=auto"
    if not has_gpu():
        return ""
    reason = "run.device is cpu" if config.run.device == "cpu" else why_no_gpu()
    reason = reason or (
        f"a {config.network.kind} network stays on the CPU while selfplay.parallel is below {_GPU_BATCH}; train gpu15, "
        "or set run.device=cuda"
    )
    return f"THIS MACHINE HAS A GPU, BUT THE RUN USES ONLY ITS CPU: {reason}"


def search_threads(config: Config, device: str, share: int | None = None) -> int:
    """Return how many threads search, given a `share` of the cores, by default all."""
    share = share or cores()
    return config.run.threads or (share if device == "cpu" else min(share, _GPU_THREADS))


def format_placements(hosts: Sequence[str], placements: Sequence[Placement], learners: int) -> str:
    """Return the table of ranks."""
    rows = [("rank", "host", "role", "device", "threads", "pid")]
    for rank, (host, placement) in enumerate(zip(hosts, placements, strict=True)):
        role = "leader" if rank == 0 else "learner" if rank < learners else "self-play"
        rows.append((str(rank), host, role, placement.device, str(placement.threads), str(placement.process)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
