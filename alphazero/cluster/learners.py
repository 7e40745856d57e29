"""Several learners. Each holds the whole replay buffer, samples its own share of each batch, and adds its gradients to
the others'. Rank 0 sends them only the new games, and how many steps to take."""

import ipaddress
import os
import socket
import sys
from collections.abc import Callable, Hashable, Sequence
from contextlib import closing
from datetime import timedelta
from typing import Any, NamedTuple

import torch
from torch import distributed

from alphazero.cluster.encoding import Message, decode, encode
from alphazero.config.sections import Config
from alphazero.data.games import Games, NewestGames
from alphazero.data.replay import Replay, ReplayState
from alphazero.system.storage import Arrays
from alphazero.training.learner import Learner
from alphazero.training.placement import Placement
from alphazero.training.sampler import Sampler
from gomoku.errors import GomokuError, require

_FOR_EVER = timedelta(days=365)
"""Learners may wait hours for the next update. Noticing a frozen rank is the watchdog's job."""

_LOOPBACK = "127.0.0.1"


class Rendezvous(NamedTuple):
    """Where learners meet, and how they talk."""

    address: str
    port: int
    size: int
    nccl: bool


class _Update(NamedTuple):
    games: Games
    """New since the last update."""

    positions: int
    """In the buffer, once they are added."""

    steps: int
    """0 ends the learners' work."""

    multiplier: float
    cores: int


def open_rendezvous(
    config: Config, hosts: Sequence[Hashable], placements: Sequence[Placement]
) -> tuple[Rendezvous, socket.socket]:
    """On rank 0, open a port for the learners on these hosts and placements, on one interface only."""
    count, gpus = len(placements), [placement.device != "cpu" for placement in placements]
    require(config.learner.batch >= 2 * count, f"{count} learners need a learner.batch of at least {2 * count}")
    require(all(gpus) or not any(gpus), "some learners have a GPU and some have none; lower cluster.learners")
    apart = len({placement.gpu_uuid for placement in placements}) == count  # NCCL refuses two ranks on one GPU.
    listener = socket.create_server((_LOOPBACK if len(set(hosts)) == 1 else _own_address(), 0), backlog=count)
    address, port = listener.getsockname()
    return Rendezvous(address, port, count, all(gpus) and apart and distributed.is_nccl_available()), listener


class LearnerGroup:
    """Joins a learner to the others, which all take over rank 0's weights, optimiser and replay buffer."""

    def __init__(
        self,
        learner: Learner,
        replay: Replay,
        config: Config,
        rendezvous: Rendezvous,
        rank: int,
        listener: socket.socket | None = None,
    ) -> None:
        self._learner, self._config, self._unsent = learner, config, NewestGames()
        self.share = rank, rendezvous.size
        """This learner's part of each batch."""

        if rendezvous.address == _LOOPBACK:
            for variable in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
                os.environ.setdefault(variable, "lo0" if sys.platform == "darwin" else "lo")
        store = distributed.TCPStore(  # type: ignore[attr-defined]
            rendezvous.address,
            rendezvous.port,
            rendezvous.size,
            is_master=rank == 0,
            timeout=timedelta(seconds=config.cluster.timeout_seconds),
            master_listen_fd=listener.detach() if listener else None,
        )
        distributed.init_process_group("gloo", store=store, rank=rank, world_size=rendezvous.size, timeout=_FOR_EVER)
        self._replay = replay
        if rank:
            numbers, arrays, buffer = _receive(tuple[dict[str, Any], Arrays, ReplayState])
            learner.restore(numbers, arrays)
            replay.restore(buffer)
        else:
            _broadcast((*learner.state(), replay.state()))
        self._use_device()
        group = distributed.new_group(backend="nccl", timeout=_FOR_EVER) if rendezvous.nccl else None
        learner.all_reduce = lambda gradients: distributed.all_reduce(gradients, group=group)
        # NCCL connects on first use, and may wait for the whole device meanwhile: before any thread captures, then.
        trial = torch.zeros(sum(weight.numel() for weight in learner.network.parameters()), device=learner.device)
        learner.all_reduce(trial)
        trial[0].item()

    def add(self, games: Games) -> None:
        """On rank 0, note games that have joined its buffer."""
        self._unsent.add(games, games.positions, len(self._replay))

    def announce(self, steps: int, cores: int) -> None:
        """On rank 0, have the others take the steps that it is about to."""
        games, self._unsent = self._unsent.joined(), NewestGames()
        _broadcast(_Update(games, len(self._replay), steps, self._learner.multiplier, cores))

    def follow(self, sampler_threads: int, busy: Callable[[int], None]) -> None:
        """On the other ranks, step with rank 0 until it closes. `busy` hears of each step's cores, and 0 for a rest."""
        learner = self._learner
        self._use_device()
        with closing(Sampler(self._config, self._replay, learner, sampler_threads, self.share)) as sampler:
            while (update := _receive(_Update)).steps:
                self._replay.add(update.games, update.positions)
                learner.multiplier = update.multiplier
                for batch in sampler.batches(update.steps):
                    busy(update.cores)
                    learner.step(batch)
                learner.follow_schedule()
                busy(0)
        self._disband()

    def close(self) -> None:
        """On rank 0, let the others go."""
        _broadcast(_Update(Games.of(), 0, 0, 0, 0))
        self._disband()

    def _use_device(self) -> None:
        if self._learner.device.type == "cuda":  # Each thread has its own current device.
            torch.cuda.set_device(self._learner.device)

    def _disband(self) -> None:
        distributed.barrier()
        self._learner.all_reduce = None
        distributed.destroy_process_group()


def _broadcast(message: object) -> None:
    """On rank 0, send a message to the other learners. `broadcast_object_list` would pickle it."""
    data = torch.frombuffer(bytearray(encode(message)), dtype=torch.uint8)
    distributed.broadcast(torch.tensor(len(data)), src=0)
    distributed.broadcast(data, src=0)


def _receive(kind: type[Message]) -> Message:
    """On the other learners, wait for rank 0's `_broadcast`."""
    distributed.broadcast(length := torch.tensor(0), src=0)
    distributed.broadcast(data := torch.empty(int(length), dtype=torch.uint8), src=0)
    return decode(data.numpy().tobytes(), kind)


def _own_address() -> str:
    name = os.environ.get("MASTER_ADDR") or socket.gethostname()
    advice = "set MASTER_ADDR to an address of rank 0 that the other learners can reach"
    try:
        address = socket.gethostbyname(name)
    except OSError:
        raise GomokuError(f"{name} has no IPv4 address; {advice}") from None
    require(not ipaddress.ip_address(address).is_loopback, f"{name} is {address}, a loopback address; {advice}")
    return address
