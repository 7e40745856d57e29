"""The training loop: learn what is owed, take in games, and now and then rate and save."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing

from alphazero.nn.module import use_cores
from alphazero.selfplay.packed import PackedExperience
from alphazero.selfplay.rounds import SelfPlay
from alphazero.system.stopwatch import Stopwatch
from alphazero.training.background import BackgroundPlay, deal_games
from alphazero.training.display import Display
from alphazero.training.monitor import Monitor
from alphazero.training.peers import Peers
from alphazero.training.rating import Referee
from alphazero.training.replay import Batch
from alphazero.training.run.folder import RunFolder
from alphazero.training.run.metrics import Report
from alphazero.training.sampler import Sampler
from alphazero.training.state import RunState

_FIRST_RATING_SECONDS = 20.0
_UNKNOWN_RATING_SECONDS = 4.0
_CLOSING_SHARE = 0.25
"""The most of a call's minutes that is kept for the closing rating."""

_LATE_SECONDS, _LATE_SHARE = 2.0, 0.02
"""A call that overruns its minutes by both says so."""

_WAIT_SECONDS = 0.05
_FIRST_PAUSE, _LAST_PAUSE = 0.25, 0.5
"""The shares of `cluster.backlog_rounds` between which this rank's self-play threads give way to learning."""


class Trainer:
    """Runs until a budget is spent or it is stopped, and leaves a checkpoint.

    Self-play goes on in the background. On a CPU this thread counts as one of the run's, and plays whenever learning
    is level with the data. The state changes only by whole rounds and whole updates, each seeded by its number. So
    alone, with one thread, the result does not depend on where a run was stopped.
    """

    def __init__(self, state: RunState, folder: RunFolder, monitor: Monitor, display: Display, peers: Peers) -> None:
        config, device, placement = state.config, peers.device, peers.device.placement
        self._state, self._config, self._device = state, config, device
        self._folder, self._monitor, self._display, self._peers = folder, monitor, display, peers
        self._referee = Referee(config, placement.device, placement.threads, self._stop_match)
        self._sampler = Sampler(config, state.replay, state.learner, device.sampler_threads, peers.share)
        hands = deal_games(state.unfinished, placement.threads, config.selfplay.parallel)
        self._selfplay: SelfPlay | None = None
        if device.is_cpu:
            self._backend, self._loaded = device.open_backend(state.playing), state.playing
            self._selfplay = SelfPlay(config, self._backend, 1, hands.pop(0), self._pulse)
        seed = [config.run.seed, 3, state.totals.games]
        self._background = BackgroundPlay(config, device.open_backend, state.playing, seed, hands)
        self._cores, self._next_probe = 1, 0
        self._saved = time.monotonic()
        self._clocks = {name: Stopwatch() for name in ("learning", "storing", "rating", "saving")}
        self._usage, self._spent = device.usage(0), dict.fromkeys([*self._clocks, "sampling"], 0.0)
        monitor.figures = self._figures

    def run(self) -> None:
        """Train."""
        state, config, peers = self._state, self._config, self._peers
        first_step = state.learner.steps
        with closing(self._sampler):
            self._play_and_learn()
            self._exchange()
            # Rounds that were under way when the budget of games ran out earn their steps too.
            while state.owed_steps and not self._should_stop():
                self._learn()
        self._save()
        if config.rating.share and not peers.stopped() and self._is_unrated():
            self._rate()  # The other ranks play on meanwhile, for the next call to learn from.
            if self._is_unrated() and not peers.stopped():
                self._display.say("no time was left to rate the last model")
        ending = "done"
        if not peers.stopped() and (reason := state.why_nothing_was_learned(first_step)):
            ending = "nothing was learned"
            self._display.warn(f"{ending}: {reason}")
        peers.dismiss()
        self._exchange()
        if (late := -self._monitor.seconds_left) > max(_LATE_SECONDS, _LATE_SHARE * 60 * config.run.minutes):
            self._display.warn(
                f"this call ran {late:.0f} s past its time: starting, an update or a save took that long"
            )
        self._monitor.tick("stopped" if peers.stopped() else ending, last=True)
        self._save()

    def _play_and_learn(self) -> None:
        state, config = self._state, self._config
        with ExitStack() as stack:
            stack.callback(self._background.close)
            if self._selfplay:
                stack.callback(self._selfplay.close)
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

    def _should_stop(self) -> bool:
        return self._peers.stopped() or self._monitor.seconds_left <= self._closing_seconds()

    def _closing_seconds(self) -> float:
        """Return the time to keep for the closing rating: none, if the last one shows that it would not fit."""
        last, most = self._state.ladder.last_seconds, _CLOSING_SHARE * 60 * self._config.run.minutes
        if not self._config.rating.share or last > most or not self._is_unrated():
            return 0.0
        return min(most, 2 * last + 0.5 if last else _UNKNOWN_RATING_SECONDS)

    def _is_unrated(self) -> bool:
        return self._state.playing.trained["steps"] not in (0, self._state.ladder.steps)

    def _pulse(self) -> None:
        self._peers.pulse(self._background.progressed())

    def _stop_match(self) -> bool:
        self._pulse()
        return self._peers.stopped() or self._monitor.seconds_left <= 0

    def _exchange(self, *own: PackedExperience) -> None:
        """Take in all rounds that have ended, and tell self-play how to go on."""
        state, background, games = self._state, self._background, None
        self._pulse()
        with self._clocks["storing"]:
            if rounds := self._peers.collect([*own, *background.take()]):
                experience = PackedExperience.joined(rounds)
                state.absorb(experience)
                self._monitor.see_experience(experience)
                games = experience.games
            backlog = self._config.cluster.backlog_rounds * self._config.selfplay.round_moves * self._peers.threads
            room = math.ceil(backlog - state.owed_positions) if state.wants_games else 0
            self._peers.offer(games, room)
        # Threads give way one by one, so that the learner settles at the number of cores that it needs.
        lag = (1 - room / backlog - _FIRST_PAUSE) / (_LAST_PAUSE - _FIRST_PAUSE)
        paused = math.ceil(background.threads * min(max(lag, 0), 1))
        background.model = state.playing
        background.allow(background.threads - paused, room)
        self._cores = 1 + paused if self._device.is_cpu else 1

    def _play(self) -> None:
        def stop() -> bool:
            self._exchange()
            self._monitor.tick("playing")
            return self._should_stop()

        state = self._state
        if not self._selfplay:
            self._monitor.tick("playing")
            self._background.wait(_WAIT_SECONDS)
            return
        if self._loaded is not state.playing:
            self._loaded = state.playing
            self._backend.load(state.playing)
        if not stop() and (experience := self._selfplay.play([self._config.run.seed, 1, state.totals.rounds], stop)):
            state.totals.rounds += 1
            self._exchange(PackedExperience.of(experience))

    def _learn(self) -> None:
        state, most = self._state, self._config.learner.update_steps
        self._monitor.tick("learning")
        count, probe = min(state.owed_steps, most), state.learner.steps >= self._next_probe
        if probe:  # Around each of many short updates, it would cost as much as a step.
            self._next_probe = state.learner.steps + most
        with self._clocks["learning"]:
            use_cores(self._config.network, self._cores)
            self._peers.announce(count, self._cores)
            self._monitor.see_update(state.learner.update(self._batches(count), probe))
            if not self._config.gating.games:
                state.playing = state.newest_model()

    def _batches(self, count: int) -> Iterator[Batch]:
        for batch in self._sampler.batches(count):
            self._pulse()
            yield batch

    def _gate(self) -> None:
        state = self._state
        self._monitor.tick("gating")
        challenger = state.newest_model()
        with self._clocks["rating"]:
            score = self._referee.challenge(challenger, state.playing)
        if score is not None:
            state.totals.gated_steps = state.learner.steps
            self._monitor.note({"gating_score": score})
            if score >= self._config.gating.threshold:
                state.playing = challenger

    def _rating_is_due(self) -> bool:
        state, share = self._state, self._config.rating.share
        ladder, seconds = state.ladder, state.totals.seconds
        if not share or not self._is_unrated() or seconds < _FIRST_RATING_SECONDS:
            return False
        # Leave the last stretch before the end to the closing rating.
        ends_soon = self._monitor.seconds_left < ladder.last_seconds / share / 2
        return not ends_soon and share * (seconds - ladder.last_ended) >= ladder.last_seconds

    def _rate(self) -> None:
        state, started = self._state, time.monotonic()
        ladder = state.ladder
        self._monitor.tick("rating")
        with self._clocks["rating"]:
            outcome = self._referee.rate(state.playing, state.rated, ladder)
        if not outcome:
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
        hands = [self._selfplay.unfinished if self._selfplay else [], *self._background.unfinished]
        self._state.unfinished = [episode for hand in hands for episode in hand]
        with self._clocks["saving"]:
            self._state.save(self._folder)
        self._saved = time.monotonic()

    def _figures(self) -> Report:
        """Return where the time has gone since the last call."""
        usage = self._device.usage(self._background.paused_seconds)
        spent = {name: clock.seconds for name, clock in self._clocks.items()}
        spent["sampling"] = self._sampler.waiting.seconds
        spent["learning"] -= spent["sampling"]
        shares = {name: (spent[name] - self._spent[name]) / (usage.wall - self._usage.wall) for name in spent}
        figures = self._peers.figures(usage.shares_since(self._usage), max(shares, key=shares.__getitem__))
        self._usage, self._spent = usage, spent
        return figures | {"trainer_shares": {name: round(share, 4) for name, share in shares.items()}}
