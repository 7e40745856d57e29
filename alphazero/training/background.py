"""Self-play that goes on while its process learns, rates, saves or talks to other ranks."""

import itertools
import math
import threading
from collections.abc import Callable, Sequence
from contextlib import closing

from alphazero.config.sections import Config
from alphazero.nn.backend import Backend
from alphazero.nn.model import Model
from alphazero.selfplay.episode import Episode
from alphazero.selfplay.packed import PackedExperience
from alphazero.selfplay.rounds import SelfPlay
from alphazero.system.stopwatch import Stopwatch


class BackgroundPlay:
    """Threads that each play round after round by themselves, so that none waits for another at a round's end.

    There is one for each list of `unfinished` games. Each begins a round with the newest `model`. They start out
    paused.
    """

    def __init__(
        self,
        config: Config,
        open_backend: Callable[[Model], Backend],
        model: Model,
        seed: Sequence[int],
        unfinished: Sequence[Sequence[Episode]],
    ) -> None:
        self._config, self._open_backend, self._seed = config, open_backend, seed
        self.model, self.threads = model, len(unfinished)
        self.unfinished = list(unfinished)
        """Each thread's games in progress, as of the rounds that have been taken."""

        self._changed = threading.Condition()
        self._rounds: list[tuple[int, PackedExperience, list[Episode]]] = []
        self._allowed, self._room, self._queued = 0, math.inf, 0
        self._closing = False
        self._error: BaseException | None = None
        self._pauses = [Stopwatch() for _ in unfinished]
        self._silent = set[int]()
        self._threads = [
            threading.Thread(target=self._run, args=[index], name=f"rounds-{index}", daemon=True)
            for index in range(self.threads)
        ]
        for thread in self._threads:
            thread.start()

    @property
    def paused_seconds(self) -> float:
        """The mean over the threads."""
        return sum(pause.seconds for pause in self._pauses) / max(1, self.threads)

    def progressed(self) -> bool:
        """Whether every thread that may play has shown progress since the last yes."""
        if not self._closing and any(map(self._may_play, self._silent.copy())):
            return False
        self._silent = set(range(self.threads))
        return True

    def allow(self, threads: int, room: float = math.inf) -> None:
        """Let so many threads play, until `room` positions wait to be taken. The others stand still in mid-round."""
        with self._changed:
            self._allowed, self._room = threads, room
            self._changed.notify_all()

    def take(self) -> list[PackedExperience]:
        """Return the rounds that have ended, or raise what a thread has."""
        with self._changed:
            if self._error:
                raise self._error
            rounds, self._rounds = self._rounds, []
            self._room, self._queued = self._room - self._queued, 0
        for index, _, unfinished in rounds:
            self.unfinished[index] = unfinished
        return [experience for _, experience, _ in rounds]

    def wait(self, seconds: float) -> None:
        """Sleep until there is something to take, or for so long."""
        with self._changed:
            self._changed.wait_for(lambda: self._rounds or self._error, seconds)

    def close(self) -> None:
        """Abandon the rounds that are under way, and end the threads."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def _run(self, index: int) -> None:
        try:
            self._play(index)
        except BaseException as error:
            with self._changed:
                self._error = error
                self._changed.notify_all()

    def _play(self, index: int) -> None:
        loaded = self.model
        backend = self._open_backend(loaded)
        with closing(SelfPlay(self._config, backend, 1, self.unfinished[index], lambda: self._go_on(index))) as play:
            for number in itertools.count():
                self._go_on(index)
                if self._closing:
                    return
                if loaded is not self.model:
                    loaded = self.model
                    backend.load(loaded)
                if experience := play.play([*self._seed, index, number], lambda: self._closing):
                    packed = PackedExperience.of(experience)
                    with self._changed:
                        self._rounds.append((index, packed, play.unfinished))
                        self._queued += packed.games.positions
                        self._changed.notify_all()

    def _go_on(self, index: int) -> None:
        if not self._may_play(index):
            with self._pauses[index], self._changed:
                self._changed.wait_for(lambda: self._may_play(index))
        self._silent.discard(index)

    def _may_play(self, index: int) -> bool:
        return self._closing or (index < self._allowed and self._queued < self._room)


def deal_games(episodes: Sequence[Episode], threads: int, parallel: int) -> list[list[Episode]]:
    """Give each thread the next `parallel` games of each size."""
    hands: list[list[Episode]] = [[] for _ in range(threads)]
    for size in dict.fromkeys(episode.variant.size for episode in episodes):
        games = [episode for episode in episodes if episode.variant.size == size]
        for index, hand in enumerate(hands):
            hand += games[index * parallel : (index + 1) * parallel]
    return hands
