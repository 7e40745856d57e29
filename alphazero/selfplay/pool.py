"""A process's pool of actors: take their games, publish weights to them, and throttle them."""

import itertools
import math
import threading
from collections.abc import Callable, Sequence

import numpy as np

from alphazero.config.sections import Config
from alphazero.config.stages import at_steps, stage_at
from alphazero.data.games import Games
from alphazero.nn.backend import Backend
from alphazero.nn.model import Model
from alphazero.selfplay.actor import Actor, Round
from alphazero.system.stopwatch import Stopwatch


class ActorPool:
    """Each of its `threads` has an actor that plays round after round, so that none waits for another's round to end.

    The threads start out paused. If the `caller_plays`, one more actor plays whenever the caller lends it its own
    thread, through `play_round`. An actor begins each round with the newest weights that have been published,
    and with the settings of their stage, so no rank needs to be told of the schedule.
    """

    def __init__(
        self,
        config: Config,
        open_backend: Callable[[Model], Backend],
        model: Model,
        seed: Sequence[int],
        threads: int,
        *,
        caller_plays: bool = False,
        unfinished: Games | None = None,
    ) -> None:
        self._config, self._open_backend, self._model, self._seed = config, open_backend, model, seed
        self.threads = threads
        shares = _share_out(unfinished or Games.of(), threads + caller_plays, config.selfplay.parallel)
        self._unfinished = shares[caller_plays:] + shares[:caller_plays]  # The caller is last here, but served first.
        self._actors: dict[int, tuple[Actor, Backend, Model]] = {}
        self._changed = threading.Condition()
        self._rounds: list[tuple[int, Round, Games]] = []
        self._allowed, self._room, self._queued = 0, math.inf, 0
        self._closing = False
        self._error: BaseException | None = None
        self._pauses = [Stopwatch() for _ in range(threads)]
        self._silent = set[int]()
        self._threads = [
            threading.Thread(target=self._run, args=[index], name=f"actor-{index}", daemon=True)
            for index in range(threads)
        ]
        for thread in self._threads:
            thread.start()

    @property
    def unfinished(self) -> Games:
        """The actors' games in progress, as of the rounds that have been taken."""
        return Games.join(self._unfinished[self.threads :] + self._unfinished[: self.threads])

    @property
    def paused_seconds(self) -> float:
        """The mean time for which a thread has been held back."""
        return sum(pause.seconds for pause in self._pauses) / max(1, self.threads)

    def publish(self, model: Model) -> None:
        """Give the actors new weights for their next rounds."""
        self._model = model

    def throttle(self, threads: int, room: float = math.inf) -> None:
        """Let so many threads play, until `room` positions wait to be taken. The others stand still in mid-round."""
        with self._changed:
            self._allowed, self._room = threads, room
            self._changed.notify_all()

    def take(self) -> list[Round]:
        """Return the rounds that have ended since the last call, or raise the error that has ended a thread."""
        with self._changed:
            if self._error:
                raise self._error
            rounds, self._rounds = self._rounds, []
            self._room, self._queued = self._room - self._queued, 0
        for index, _, unfinished in rounds:
            self._unfinished[index] = unfinished
        return [played for _, played, _ in rounds]

    def wait(self, seconds: float) -> None:
        """Sleep until there is something to take, or for so long."""
        with self._changed:
            self._changed.wait_for(lambda: self._rounds or self._error, seconds)

    def play_round(self, seed: Sequence[int], stopped: Callable[[], bool]) -> bool:
        """Play a round on the caller's thread, for `take` to return. Return False if it was `stopped` and abandoned."""
        return self._play_round(self.threads, seed, stopped)

    def progressed(self) -> bool:
        """Whether every thread that may play has made progress since this last returned True."""
        if not self._closing and any(map(self._may_play, self._silent.copy())):
            return False
        self._silent = set(range(self.threads))
        return True

    def close(self) -> None:
        """Abandon the rounds that are under way, and end the threads. Finished rounds can still be taken."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()
        self._actors.clear()

    def _run(self, index: int) -> None:
        try:
            for number in itertools.count():
                if self._pause_or_stop(index):
                    return
                self._play_round(index, [*self._seed, index, number], lambda: self._pause_or_stop(index))
        except BaseException as error:
            with self._changed:
                self._error = error
                self._changed.notify_all()

    def _play_round(self, index: int, seed: Sequence[int], stopped: Callable[[], bool]) -> bool:
        model = self._model
        actor, backend, loaded = self._actors.get(index) or self._new_actor(model, self._unfinished[index])
        if self._stage_of(loaded) != self._stage_of(model):
            actor, backend, _ = self._new_actor(model, actor.unfinished)
        elif loaded is not model:
            backend.load(model)
        self._actors[index] = actor, backend, model
        if not (played := actor.play_round(seed, stopped)):
            return False
        with self._changed:
            self._rounds.append((index, played, actor.unfinished))
            self._queued += played.games.positions
            self._changed.notify_all()
        return True

    def _new_actor(self, model: Model, unfinished: Games) -> tuple[Actor, Backend, Model]:
        backend = self._open_backend(model)
        return Actor(at_steps(self._config, model.all_steps), backend, unfinished), backend, model

    def _stage_of(self, model: Model) -> object:
        return stage_at(self._config, model.all_steps), model.architecture

    def _pause_or_stop(self, index: int) -> bool:
        """Block while a thread is throttled, note that it is alive, and return whether the pool is closing."""
        if not self._may_play(index):
            with self._pauses[index], self._changed:
                self._changed.wait_for(lambda: self._may_play(index))
        self._silent.discard(index)
        return self._closing

    def _may_play(self, index: int) -> bool:
        return self._closing or (index < self._allowed and self._queued < self._room)


def _share_out(games: Games, actors: int, parallel: int) -> list[Games]:
    """Give each actor the next `parallel` games of each size. Any that are left over are dropped."""
    owners = np.zeros(len(games), np.int64)
    for size in np.unique(games["size"]):
        same_size = games["size"] == size
        owners[same_size] = np.arange(same_size.sum()) // parallel
    return [games.select(owners == actor) for actor in range(actors)]
