"""A worker's end of the conversation: one thread that reports, fetches weights, and passes them on within its host."""

import math
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

from alphazero.cluster.messages import Fetch, Orders, PackedModel, WorkerReport, WorkerStatus
from alphazero.cluster.watchdog import SILENCE
from alphazero.cluster.world import World
from alphazero.nn.model import Model
from alphazero.selfplay.actor import Round

_REPORT_SECONDS = 0.2
_ANSWER_POLL_SECONDS = 0.002
_IDLE_POLL_SECONDS = 0.02


class Link:
    """Nothing that self-play calls here waits for another rank."""

    def __init__(self, world: World, signalled: Callable[[], bool]) -> None:
        self._world, self._signalled = world, signalled
        first = world.firsts[world.rank]
        self._source = 0 if first == world.rank else first
        self.orders, self.status = Orders(), WorkerStatus()
        self.weights_seconds = 0.0
        self.weights_steps: int | None = None
        """Of the last `new_model`."""

        self._weights, self._opened = PackedModel(), 0
        self._lock = threading.Lock()
        self._report = WorkerReport()
        self._decisions: SimpleQueue[Any] = SimpleQueue()
        self._asked: set[int] = set()
        self._next_report = self._next_fetch = -math.inf
        self._closing = self._said_goodbye = False
        self._thread = threading.Thread(target=self._converse, name="link", daemon=True)
        self._thread.start()

    def meet(self, offer: Any) -> Any:
        """Make an offer to `Hub.meet`, and wait for the decision."""
        with self._lock:
            self._report.offers.append(offer)
        return self._decisions.get()

    def deliver(self, rounds: list[Round]) -> None:
        """Send games to rank 0."""
        with self._lock:
            self._report.rounds += rounds

    def new_model(self) -> Model | None:
        """Return the newest weights that have arrived, unless the last call did."""
        weights = self._weights
        if weights.version == self._opened:
            return None
        self._opened, self.weights_steps = weights.version, weights.steps
        return weights.model()

    def close(self) -> None:
        """Send what is left with a goodbye, and wait until every rank has."""
        self._closing = True
        self._thread.join()

    def _converse(self) -> None:
        world = self._world
        while self._asked or not self._said_goodbye:
            if not self._said_goodbye:
                self._speak()
            self._listen()
        # Ranks on this host may still ask for weights.
        world.watchdog.expect("barrier", 2, f"{world.name(0)} has not ended the job")
        everyone_left = world.barrier()
        while not everyone_left():
            self._listen()
        world.watchdog.drop("barrier")

    def _speak(self) -> None:
        now, waiting = time.monotonic(), self._report
        urgent = self._closing or waiting.offers or waiting.rounds
        behind = self.orders.version > self._weights.version and not self._closing
        if behind and now >= self._next_fetch and self._source not in self._asked and now < self._next_report:
            self._next_fetch = now + _REPORT_SECONDS
            self._ask(self._source, Fetch(self._weights.version))
        elif (urgent or now >= self._next_report) and 0 not in self._asked:
            # Read first: all that was delivered before `close` is then in the report.
            self._said_goodbye = self._closing
            with self._lock:
                report, self._report = self._report, WorkerReport()
            report.status, report.stop, report.goodbye = self.status, self._signalled(), self._said_goodbye
            self._ask(0, report)

    def _ask(self, rank: int, message: WorkerReport | Fetch) -> None:
        self._asked.add(rank)
        if rank == 0:  # It keeps watch over all the others.
            self._world.watchdog.expect(0, SILENCE, f"{self._world.name(0)} has been silent")
        self._world.send(rank, message)

    def _listen(self) -> None:
        if not (letter := self._world.receive()):
            time.sleep(_ANSWER_POLL_SECONDS if self._asked else _IDLE_POLL_SECONDS)
            return
        rank, message = letter
        if isinstance(message, Fetch):
            self._world.send(rank, self._weights if self._weights.version > message.version else PackedModel())
            return
        self._asked.remove(rank)
        self._world.watchdog.drop(rank)
        if isinstance(message, Orders):
            self.orders, self._next_report = message, time.monotonic() + _REPORT_SECONDS
            for decision in message.decisions:
                self._decisions.put(decision)
        elif message.version:
            self._weights, self._next_fetch = message, time.monotonic() + self.weights_seconds
