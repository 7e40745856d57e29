"""Several learners under DistributedDataParallel. Rank 0 samples each batch and deals it out."""

import ipaddress
import os
import socket
import sys
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import distributed
from torch.nn.parallel import DistributedDataParallel

from alphazero.config.sections import Config
from alphazero.training.learner import Learner
from alphazero.training.placement import Placement
from alphazero.training.replay import Batch
from gomoku.errors import GomokuError, require

_FOR_EVER = timedelta(days=365)
"""Learners may wait hours for the next update. Noticing a frozen rank is the watchdog's job."""

_LOOPBACK = "127.0.0.1"
_REST, _END = "rest", "end"


class Rendezvous(NamedTuple):
    """Where learners meet, and how they talk."""

    address: str
    port: int
    size: int
    nccl: bool


def open_rendezvous(
    config: Config, hosts: Sequence[Hashable], placements: Sequence[Placement]
) -> tuple[Rendezvous, socket.socket]:
    """On rank 0, open a port for the learners on these hosts and placements, on one interface only."""
    count, gpus = len(placements), [placement.device != "cpu" for placement in placements]
    require(config.learner.batch >= 2 * count, f"{count} learners need a learner.batch of at least {2 * count}")
    require(all(gpus) or not any(gpus), "some learners have a GPU and some have none; lower cluster.learners")
    # NCCL refuses two ranks on one GPU.
    apart = (
        len(
            {
                (host, placement.visible_gpus, placement.device)
                for host, placement in zip(hosts, placements, strict=True)
            }
        )
        == count
    )
    listener = socket.create_server((_LOOPBACK if len(set(hosts)) == 1 else _own_address(), 0), backlog=count)
    address, port = listener.getsockname()
    return Rendezvous(address, port, count, all(gpus) and apart and distributed.is_nccl_available()), listener


class LearnerGroup:
    """Joins a learner to the others, which all take over rank 0's weights and optimiser."""

    def __init__(
        self, learner: Learner, config: Config, rendezvous: Rendezvous, rank: int, listener: socket.socket | None = None
    ) -> None:
        self._learner, self._size = learner, rendezvous.size
        if rendezvous.address == _LOOPBACK:
            os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
        store = distributed.TCPStore(  # type: ignore[attr-defined]
            rendezvous.address,
            rendezvous.port,
            rendezvous.size,
            is_master=rank == 0,
            timeout=timedelta(seconds=config.cluster.timeout_seconds),
            master_listen_fd=listener.detach() if listener else None,
        )
        distributed.init_process_group("gloo", store=store, rank=rank, world_size=rendezvous.size, timeout=_FOR_EVER)
        state: list[Any] = [None if rank else learner.state()]
        distributed.broadcast_object_list(state)
        if rank:
            learner.restore(*state[0])
        self._device = next(learner.network.parameters()).device
        self._use_device()
        group = distributed.new_group(backend="nccl", timeout=_FOR_EVER) if rendezvous.nccl else None
        # The strides of a 1x1 convolution's gradient are ambiguous, and make no difference.
        warnings.filterwarnings("ignore", "Grad strides do not match bucket view strides")
        # DDP averages over ranks, so a rank with a smaller share of the batch must count for less.
        share = len(np.array_split(np.arange(config.learner.batch), rendezvous.size)[rank]) / config.learner.batch
        learner.join(DistributedDataParallel(learner.network, process_group=group), share * rendezvous.size)

    def deal(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """On rank 0, yield its share of each batch. The others take one step for each that it does, and no more."""
        for batch in batches:
            shares = zip(*(np.array_split(array, self._size) for array in batch), strict=True)
            own, *others = (Batch(*share) for share in shares)
            self._scatter([None, *((share, self._learner.multiplier) for share in others)])
            yield own
        self._scatter([_REST] * self._size)

    def follow(self, busy: Callable[[bool], None]) -> None:
        """On the other ranks, step with rank 0 until it closes. `busy` hears of each step, and of each rest."""
        self._use_device()
        while (order := self._scatter(None)) != _END:
            busy(order != _REST)
            if order != _REST:
                batch, self._learner.multiplier = order
                self._learner.step(batch)
        self._disband()

    def close(self) -> None:
        """On rank 0, let the others go."""
        self._scatter([_END] * self._size)
        self._disband()

    def _scatter(self, orders: list[Any] | None) -> Any:
        received = [None]
        distributed.scatter_object_list(received, orders, src=0)
        return received[0]

    def _use_device(self) -> None:
        if self._device.type == "cuda":  # Each thread has its own current device.
            torch.cuda.set_device(self._device)

    def _disband(self) -> None:
        distributed.barrier()
        self._learner.join(self._learner.network, 1.0)
        distributed.destroy_process_group()


def _own_address() -> str:
    name = os.environ.get("MASTER_ADDR") or socket.gethostname()
    advice = "set MASTER_ADDR to an address of rank 0 that the other learners can reach"
    try:
        address = socket.gethostbyname(name)
    except OSError:
        raise GomokuError(f"{name} has no IPv4 address; {advice}") from None
    require(not ipaddress.ip_address(address).is_loopback, f"{name} is {address}, a loopback address; {advice}")
    return address
