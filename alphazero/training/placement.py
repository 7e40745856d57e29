"""Each rank's device and share of its host's cores."""

import os
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from alphazero.config.sections import Config
from alphazero.nn.backend import count_gpus, pick_device
from alphazero.system.hardware import cores

_GPU_THREADS = 4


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


def place_rank(config: Config, local_rank: int, share: int) -> Placement:
    """Place the `local_rank`th rank of a host, which has `share` cores. Ranks take the GPUs in turn."""
    device = pick_device(config.run.device, config.network)
    if device != "cpu" and ":" not in config.run.device:
        device = f"cuda:{local_rank % count_gpus()}"
    return Placement(
        device, search_threads(config, device, share), os.getpid(), os.environ.get("CUDA_VISIBLE_DEVICES", "")
    )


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
