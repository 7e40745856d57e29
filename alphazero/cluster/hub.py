"""Rank 0's end of the conversation: one thread that answers every worker, whatever the trainer is doing."""

import threading
import time
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, NamedTuple

from alphazero.cluster.inspection import sound_games
from alphazero.cluster.messages import Fetch, Orders, PackedModel, WorkerReport, WorkerStatus
from alphazero.cluster.watchdog import SILENCE
from alphazero.cluster.world import World
from alphazero.config.sections import Config
from alphazero.nn.model import Model
from alphazero.selfplay.actor import Round

_POLL_SECONDS = 0.004


class Arrival(NamedTuple):
    """A worker's round, less the games that were refused."""

    rank: int
    played: Round
    faults: list[str]
    """What was wrong with each refused game."""


class Hub:
    """Checks and queues the workers' games, and hands out weights."""

    config: Config
    """The run's config, against which games are checked. It must be set before the first weights are published."""

    def __init__(self, world: World) -> None:
        self._world, self._workers = world, range(1, world.size)
        self.statuses = {rank: WorkerStatus() for rank in self._workers}
        self.asked_to_stop = False
        self.room = 0
        """Workers pause while this many positions are queued."""

        self.weights_sent = 0
        self.cpu_seconds: dict[type, float] = {WorkerReport: 0.0, Fetch: 0.0}
        """Spent on reports that held self-play, and on handing out weights."""

        self._offers: dict[int, SimpleQueue[Any]] = {rank: SimpleQueue() for rank in self._workers}
        self._decisions: dict[int, tuple[Any]] = {}
        self._lock = threading.Lock()
        self._queue: list[Arrival] = []
        self._queued_positions = 0
        self._newest: tuple[int, Model | None] = 0, None
        self._weights = PackedModel()
        self._present, self._closing = set(self._workers), False
        self._thread = threading.Thread(target=self._serve, name="hub", daemon=True)
        self._thread.start()

    def meet(self, offer: Any, decide: Callable[[list[Any]], Any]) -> Any:
        """Wait for every rank's offer, and give all of them what `decide` makes of the list."""
        decision = decide([offer, *(queue.get() for queue in self._offers.values())])
        self._decisions = dict.fromkeys(self._workers, (decision,))
        return decision

    def publish(self, model: Model) -> None:
        """Offer weights to the workers."""
        if model is not self._newest[1]:
            self._newest = self._newest[0] + 1, model

    def take(self) -> list[Arrival]:
        """Empty the queue, and return what each rank sent."""
        with self._lock:
            taken, self._queue = self._queue, []
            self.room, self._queued_positions = self.room - self._queued_positions, 0
        return taken

    def close(self) -> None:
        """Stop the workers, and wait until their last games are in the queue."""
        self._closing = True
        self._thread.join()

    def _serve(self) -> None:
        world = self._world
        for rank in self._workers:
            self._expect(rank)
        while self._present:
            self._answer()
        world.watchdog.expect("barrier", SILENCE, "a rank that said goodbye has not left")
        everyone_left = world.barrier()
        while not everyone_left():
            time.sleep(_POLL_SECONDS)
        world.watchdog.drop("barrier")

    def _answer(self) -> None:
        started = time.thread_time()
        if not (letter := self._world.receive()):
            time.sleep(_POLL_SECONDS)
            return
        rank, message = letter
        self._expect(rank)
        fetch = isinstance(message, Fetch)
        self._world.send(rank, self._newer_weights(message) if fetch else self._orders(rank, message))
        if fetch or message.rounds:
            self.cpu_seconds[type(message)] += time.thread_time() - started

    def _orders(self, rank: int, report: WorkerReport) -> Orders:
        self.statuses[rank] = report.status
        self.asked_to_stop |= report.stop
        for offer in report.offers:
            self._offers[rank].put(offer)
        for played in report.rounds:
            games, faults = sound_games(played.games, self.config)
            with self._lock:
                self._queue.append(Arrival(rank, played._replace(games=games), faults))
                self._queued_positions += games.positions
        with self._lock:
            hold = self._queued_positions >= self.room
        if report.goodbye:
            self._present.remove(rank)
            self._world.watchdog.drop(rank)
        return Orders(self._newest[0], hold, self._closing, self._decisions.pop(rank, ()))

    def _newer_weights(self, fetch: Fetch) -> PackedModel:
        version, model = self._newest
        if model is None or version <= fetch.version:
            return PackedModel()
        if self._weights.version != version:  # Encoded once, and only if somebody asks.
            self._weights = PackedModel.of(version, model)
        self.weights_sent += 1
        return self._weights

    def _expect(self, rank: int) -> None:
        self._world.watchdog.expect(rank, SILENCE, f"{self._world.name(rank)} has been silent")
