"""Each rank's device and share of its host's cores."""

import os
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from alphazero.config.sections import Config
from alphazero.nn.backend import count_gpus, gpu_uuid, has_gpu, pick_device, why_no_gpu
from alphazero.system.hardware import cores
from alphazero.system.text import counted
from alphazero.training.race import evaluation_rate

_GPU_THREADS = 10


class Cores(NamedTuple):
    """The cores that a rank may run on, and how many of them a container's quota leaves it."""

    allowed: frozenset[int]
    usable: int


class Placement(NamedTuple):
    """Where a rank works."""

    device: str
    threads: int
    process: int
    gpu_uuid: str
    """Tells GPUs apart. A scheduler that gives each rank one GPU may call them all `cuda:0`."""

    cores: int = 1
    warning: str = ""
    """Why GPUs of its host stay idle, if any do."""

    choice: str = ""
    """How `auto` chose the device, if there was a choice."""


class Race(NamedTuple):
    """The positions a second that the network evaluates on GPUs, and on the cores of their ranks. With no GPU, 0."""

    gpu: float = 0.0
    cores: float = 0.0

    @classmethod
    def total(cls, races: Sequence["Race"]) -> "Race":
        """Add up the races of a job's ranks, which must all make the same choice."""
        return cls(sum(race.gpu for race in races), sum(race.cores for race in races))

    def __str__(self) -> str:
        rates = f"{self.gpu:,.0f} positions a second on the GPU and {self.cores:,.0f} on the cores"
        return f"run.device=auto takes the {'GPU' if self.gpu > self.cores else 'cores'}: the network evaluates {rates}"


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


def place_rank(
    config: Config, local_rank: int, share: int, local_ranks: int = 1, race: Race | None = None
) -> Placement:
    """Place the `local_rank`th of a host's ranks, which has `share` cores. Ranks take the GPUs in turn.

    `auto` takes the winner of a `race`, by default of this rank's own.
    """
    race = race or run_race(config, local_rank, share)
    lost = race.cores > 0 and race.cores >= race.gpu
    device = "cpu" if lost else offered_device(config, local_rank)
    warning, threads = "" if lost else idle_gpus(config, device, local_ranks), search_threads(config, device, share)
    return Placement(device, threads, os.getpid(), gpu_uuid(device), share, warning, str(race) if race.gpu else "")


def run_device(config: Config) -> str:
    """Resolve `run.device` to `cpu` or `cuda:N`, for a run of one process."""
    return place_rank(config, 0, cores()).device


def offered_device(config: Config, local_rank: int = 0) -> str:
    """Return the GPU that a rank may take, or `cpu` if it has none."""
    if config.run.device in ("auto", "cuda") and (gpus := count_gpus()):
        return f"cuda:{local_rank % gpus}"
    return pick_device(config.run.device, config.network)


def run_race(config: Config, local_rank: int, share: int) -> Race:
    """Time a rank's GPU against its cores, if `auto` has that choice. Evaluations are most of a run's work."""
    if config.run.device != "auto" or (gpu := offered_device(config, local_rank)) == "cpu":
        return Race()
    work = config.network, config.game.variants[0], config.selfplay.parallel
    return Race(*(evaluation_rate(*work, device, search_threads(config, device, share)) for device in (gpu, "cpu")))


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
