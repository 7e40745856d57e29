"""Self-play on all of a process's threads, a round at a time."""

import itertools
import operator
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

import numpy as np

from alphazero.config.sections import Config
from alphazero.selfplay.actor import Actor
from alphazero.selfplay.episode import Episode, Experience
from alphazero.selfplay.starts import Starts
from mcts.evaluator import Evaluator

_POLL_SECONDS = 0.1


class SelfPlay:
    """The threads share one evaluator, whose weights may change between rounds.

    Each calls `pulse` many times a second while it makes progress; a `pulse` that blocks holds it up.
    """

    def __init__(
        self,
        config: Config,
        evaluator: Evaluator,
        threads: int,
        unfinished: Sequence[Episode] = (),
        pulse: Callable[[], object] = lambda: None,
    ) -> None:
        self._config, self._threads = config, threads
        self._sizes = Counter(variant.size for variant in config.game.variants)
        starts = Starts(config)
        self._actors = {
            size: [Actor(config, size, starts, evaluator, pulse) for _ in range(threads)] for size in self._sizes
        }
        self._pool = ThreadPoolExecutor(threads, "selfplay")
        self.unfinished = list(unfinished)
        """The games in progress as the last whole round left them."""

    def play(self, seed: Sequence[int], stop: Callable[[], bool] = lambda: False) -> Experience | None:
        """Play one round. `stop` is asked often, in the calling thread; a yes abandons the round and returns None."""
        experience, unfinished = Experience(), []
        parallel, abandoned = self._config.selfplay.parallel, threading.Event()
        for size, actors in self._actors.items():
            games = [episode for episode in self.unfinished if episode.variant.size == size]
            # One allowance for all threads, so that they finish together.
            moves = self._config.selfplay.round_moves * self._threads * self._sizes[size] // self._sizes.total()
            claim = _allowance(max(1, moves), self._threads)
            futures = [
                self._pool.submit(
                    actor.play,
                    games[index * parallel : (index + 1) * parallel],
                    np.random.default_rng([*seed, size, index]),
                    claim,
                    abandoned.is_set,
                )
                for index, actor in enumerate(actors)
            ]
            try:
                while True:
                    done, running = wait(futures, _POLL_SECONDS, FIRST_EXCEPTION)
                    for future in done:
                        future.result()
                    if not running:
                        break
                    if stop():
                        return None
            finally:
                if not all(future.done() for future in futures):
                    abandoned.set()
                    wait(futures)
            for future in futures:
                part, left = future.result()
                experience.add(part)
                unfinished += left
        self.unfinished = unfinished
        return experience

    def close(self) -> None:
        """End the threads."""
        self._pool.shutdown()


def _allowance(moves: int, threads: int) -> Callable[[], int]:
    """Return a function that grants some of `moves`. Its shares shrink, so that the threads end together."""
    left = iter(range(moves))
    return lambda: len(list(itertools.islice(left, max(4, operator.length_hint(left) // (2 * threads - 1)))))
