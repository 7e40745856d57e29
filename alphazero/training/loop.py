"""The training loop: learn what is owed, play a round, and now and then rate and save."""

import time
from collections.abc import Callable
from contextlib import closing

from alphazero.nn.backend import open_backend
from alphazero.training.display import Display
from alphazero.training.folder import RunFolder
from alphazero.training.ladder import Referee
from alphazero.training.monitor import Monitor
from alphazero.training.selfplay import SelfPlay
from alphazero.training.state import RunState

_FIRST_RATING_SECONDS = 20.0


class Trainer:
    """Runs until a budget is spent or `stopped` says so, and leaves a checkpoint.

    The state changes only by whole rounds and whole updates, each seeded by its number. So with one thread the
    result does not depend on where a run was stopped.
    """

    def __init__(
        self,
        state: RunState,
        folder: RunFolder,
        monitor: Monitor,
        display: Display,
        device: str,
        threads: int,
        stopped: Callable[[], bool],
    ) -> None:
        self._state, self._config = state, state.config
        self._folder, self._monitor, self._display, self._stopped = folder, monitor, display, stopped
        self._backend, self._loaded = open_backend(state.playing, device), state.playing
        self._selfplay = SelfPlay(state.config, self._backend, threads, state.unfinished)
        self._referee = Referee(state.config, device, threads, stopped)
        self._saved = time.monotonic()

    def run(self) -> None:
        """Train."""
        state, config = self._state, self._config
        with closing(self._selfplay):
            while not self._should_stop():
                if config.gating.games and state.learner.steps - state.totals.gated_steps >= config.gating.interval:
                    self._gate()
                elif state.owed_steps:
                    self._learn()
                elif 0 < config.run.games <= state.totals.games or 0 < config.run.steps <= state.learner.steps:
                    break
                else:
                    self._play()
                if self._rating_is_due():
                    self._rate()
                if time.monotonic() - self._saved >= config.run.save_seconds:
                    self._save()
        self._save()
        if config.rating.share and not self._stopped() and state.standing.steps != state.playing.trained["steps"]:
            self._rate()
        self._monitor.tick("stopped" if self._stopped() else "done")
        self._monitor.report()
        self._save()

    def _should_stop(self) -> bool:
        return self._stopped() or self._monitor.seconds_left <= self._state.standing.last_seconds

    def _play(self) -> None:
        def stop() -> bool:
            self._monitor.tick("playing")
            return self._should_stop()

        state = self._state
        if self._loaded is not state.playing:
            self._loaded = state.playing
            self._backend.load(state.playing)
        if not stop() and (harvest := self._selfplay.play([self._config.run.seed, 1, state.totals.rounds], stop)):
            state.totals.rounds += 1
            state.unfinished = self._selfplay.unfinished
            state.absorb(harvest)
            self._monitor.see_harvest(harvest)

    def _learn(self) -> None:
        state = self._state
        self._monitor.tick("learning")
        first, count = state.learner.steps, min(state.owed_steps, self._config.learner.update_steps)
        self._monitor.see_update(state.learner.update(map(state.batch, range(first, first + count))))
        if not self._config.gating.games:
            state.playing = state.newest_model()

    def _gate(self) -> None:
        state = self._state
        self._monitor.tick("gating")
        challenger = state.newest_model()
        score = self._referee.challenge(challenger, state.playing)
        if score is not None:
            state.totals.gated_steps = state.learner.steps
            self._monitor.note({"gating_score": score})
            if score >= self._config.gating.threshold:
                state.playing = challenger

    def _rating_is_due(self) -> bool:
        state, share = self._state, self._config.rating.share
        standing, seconds = state.standing, state.totals.seconds
        if not share or state.playing.trained["steps"] in (0, standing.steps) or seconds < _FIRST_RATING_SECONDS:
            return False
        # Leave the last stretch before the end to the closing rating.
        ends_soon = self._monitor.seconds_left < standing.last_seconds / share / 2
        return not ends_soon and standing.seconds + standing.last_seconds <= share * seconds

    def _rate(self) -> None:
        state, started = self._state, time.monotonic()
        standing = state.standing
        self._monitor.tick("rating")
        if not (outcome := self._referee.rate(state.playing, state.rated, standing)):
            return
        rating, scores = outcome
        state.rated, standing.steps = state.playing, state.playing.trained["steps"]
        standing.last_seconds = time.monotonic() - started
        standing.seconds += standing.last_seconds
        self._monitor.note({"elo": rating.elo, "elo_low": rating.low, "elo_high": rating.high, "scores": scores})
        self._monitor.note({"rating_seconds": standing.seconds})
        against = ", ".join(f"{score:.0%} against {name}" for name, score in scores.items())
        self._display.say(
            f"step {standing.steps:,} rates {rating.elo:+.0f} Elo ({rating.low:+.0f} to {rating.high:+.0f}): {against}"
        )

    def _save(self) -> None:
        self._state.save(self._folder)
        self._saved = time.monotonic()
