"""The training loop: learn what is owed, play a round, and now and then rate and save."""

import time
from contextlib import closing

from alphazero.nn.backend import open_backend
from alphazero.selfplay.episode import Experience
from alphazero.selfplay.rounds import SelfPlay
from alphazero.training.display import Display
from alphazero.training.monitor import Monitor
from alphazero.training.peers import Peers
from alphazero.training.rating import Referee
from alphazero.training.run.folder import RunFolder
from alphazero.training.state import RunState

_FIRST_RATING_SECONDS = 20.0


class Trainer:
    """Runs until a budget is spent or it is stopped, and leaves a checkpoint.

    The state changes only by whole rounds and whole updates, each seeded by its number. So alone, with one thread,
    the result does not depend on where a run was stopped.
    """

    def __init__(self, state: RunState, folder: RunFolder, monitor: Monitor, display: Display, peers: Peers) -> None:
        device, threads = peers.placement.device, peers.placement.threads
        self._state, self._config = state, state.config
        self._folder, self._monitor, self._display, self._peers = folder, monitor, display, peers
        self._backend, self._loaded = open_backend(state.playing, device), state.playing
        self._selfplay = SelfPlay(state.config, self._backend, threads, state.unfinished, peers.pulse)
        self._referee = Referee(state.config, device, threads, self._stop_match)
        self._saved = time.monotonic()

    def run(self) -> None:
        """Train."""
        state, config, peers = self._state, self._config, self._peers
        with closing(self._selfplay):
            while not self._should_stop():
                self._exchange()
                if config.gating.games and state.learner.steps - state.totals.gated_steps >= config.gating.interval:
                    self._gate()
                elif state.owed_steps:
                    self._learn()
                elif not state.wants_games:
                    break
                else:
                    self._play()
                if self._rating_is_due():
                    self._rate()
                if time.monotonic() - self._saved >= config.run.save_seconds:
                    self._save()
        self._exchange()
        self._save()
        if config.rating.share and not peers.stopped() and state.ladder.steps != state.playing.trained["steps"]:
            self._rate()  # The other ranks play on meanwhile, for the next call to learn from.
        peers.dismiss()
        self._exchange()
        self._monitor.tick("stopped" if peers.stopped() else "done", last=True)
        self._save()

    def _should_stop(self) -> bool:
        return self._peers.stopped() or self._monitor.seconds_left <= self._state.ladder.last_seconds

    def _stop_match(self) -> bool:
        self._peers.pulse()
        return self._peers.stopped()

    def _exchange(self) -> None:
        self._peers.pulse()
        self._peers.exchange(self._absorb)

    def _absorb(self, experience: Experience) -> None:
        self._state.absorb(experience)
        self._monitor.see_experience(experience)

    def _play(self) -> None:
        def stop() -> bool:
            self._peers.exchange(self._absorb)
            self._monitor.tick("playing")
            return self._should_stop()

        state = self._state
        if self._loaded is not state.playing:
            self._loaded = state.playing
            self._backend.load(state.playing)
        if not stop() and (experience := self._selfplay.play([self._config.run.seed, 1, state.totals.rounds], stop)):
            state.totals.rounds += 1
            state.unfinished = self._selfplay.unfinished
            self._peers.played(experience)
            self._absorb(experience)

    def _learn(self) -> None:
        state = self._state
        self._monitor.tick("learning")
        first, count = state.learner.steps, min(state.owed_steps, self._config.learner.update_steps)
        batches = self._peers.deal(map(state.batch, range(first, first + count)))
        self._monitor.see_update(state.learner.update(batches))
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
        ladder, seconds = state.ladder, state.totals.seconds
        if not share or state.playing.trained["steps"] in (0, ladder.steps) or seconds < _FIRST_RATING_SECONDS:
            return False
        # Leave the last stretch before the end to the closing rating.
        ends_soon = self._monitor.seconds_left < ladder.last_seconds / share / 2
        return not ends_soon and share * (seconds - ladder.last_ended) >= ladder.last_seconds

    def _rate(self) -> None:
        state, started = self._state, time.monotonic()
        ladder = state.ladder
        self._monitor.tick("rating")
        if not (outcome := self._referee.rate(state.playing, state.rated, ladder)):
            return
        rating, scores = outcome
        state.rated, ladder.steps = state.playing, state.playing.trained["steps"]
        ladder.last_seconds = time.monotonic() - started
        ladder.seconds += ladder.last_seconds
        ladder.last_ended = state.totals.seconds + ladder.last_seconds
        self._monitor.note({"elo": rating.elo, "elo_low": rating.low, "elo_high": rating.high, "scores": scores})
        self._monitor.note({"rating_seconds": ladder.seconds})
        against = ", ".join(f"{score:.0%} against {name}" for name, score in scores.items())
        self._display.say(
            f"step {ladder.steps:,} rates {rating.elo:+.0f} Elo ({rating.low:+.0f} to {rating.high:+.0f}): {against}"
        )

    def _save(self) -> None:
        self._state.save(self._folder)
        self._saved = time.monotonic()
