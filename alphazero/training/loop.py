"""The training loop: collect self-play games, take the learning steps that they pay for, and publish the weights."""

import math
import time
from collections.abc import Iterator
from contextlib import closing

from alphazero.data.replay import Batch
from alphazero.nn.module import use_cores
from alphazero.selfplay.actor import Round
from alphazero.selfplay.pool import ActorPool
from alphazero.training.assessment import Assessor
from alphazero.training.display import Display
from alphazero.training.monitor import Monitor
from alphazero.training.peers import Peers
from alphazero.training.run.folder import RunFolder
from alphazero.training.sampler import Sampler
from alphazero.training.state import RunState
from alphazero.training.student import teach
from alphazero.training.timing import Timing

_LATE_SECONDS, _LATE_SHARE = 2.0, 0.02
"""A call that overruns its minutes by both of these says so."""

_WAIT_SECONDS = 0.05
_COLLECT_SECONDS = 0.1
"""How often the trainer collects the other actors' games while it plays a round of its own."""

_FIRST_PAUSE, _LAST_PAUSE = 0.25, 0.5
"""The shares of `cluster.backlog_rounds` between which this rank's actors give their cores to learning."""


class Trainer:
    """Trains until a budget is spent or it is stopped, and leaves a checkpoint.

    The actors play in the background. On a CPU the trainer's thread counts as one of the run's threads, and plays
    whenever learning has caught up with the data. The state changes only by whole rounds and whole updates, each
    seeded by its number. So with one process and one thread, the result does not depend on where a run was stopped.
    """

    def __init__(self, state: RunState, folder: RunFolder, monitor: Monitor, display: Display, peers: Peers) -> None:
        config, device = state.config, peers.device
        self._state, self._config, self._device = state, config, device
        self._folder, self._monitor, self._display, self._peers = folder, monitor, display, peers
        self._actors = ActorPool(
            config,
            device.open_backend,
            state.playing,
            seed=[config.run.seed, 3, state.totals.games],
            threads=device.placement.threads - device.is_cpu,
            caller_plays=device.is_cpu,
            unfinished=state.unfinished,
        )
        self._sampler = Sampler(config, state.replay, state.learner, device.sampler_threads, peers.share)
        self._timing = Timing(peers, self._actors, self._sampler.waiting)
        self._assessor = Assessor(state, folder, monitor, display, peers, self._timing.rating, self._stop_match)
        self._learning_cores, self._next_probe = 1, 0
        self._collected_at = self._saved_at = time.monotonic()
        monitor.figures = self._timing.figures

    def run(self) -> None:
        """Train."""
        state, first_step = self._state, self._state.learner.steps
        with closing(self._assessor):
            with closing(self._sampler):
                with closing(self._actors):
                    self._loop()
                # The rounds that ended after the budget of games ran out pay for their steps too.
                self._collect_games()
                while state.owed_steps and not self._should_stop():
                    self._learn()
                    self._publish_weights()
            self._finish(first_step)

    def _loop(self) -> None:
        state = self._state
        self._publish_weights()
        self._collect_games()
        while not self._should_stop():
            if self._assessor.gating_is_due():
                self._assessor.gate()
            elif state.owed_steps:
                self._learn()
            elif state.wants_games:
                self._play()
            else:
                break
            self._publish_weights()
            self._collect_games()
            if self._assessor.rating_is_due():
                self._save()  # Later ratings play against this model, so it must be among those that are kept.
                self._assessor.start_rating()
            self._assessor.report_rating()
            if time.monotonic() - self._saved_at >= self._config.run.save_seconds:
                self._save()

    def _collect_games(self) -> None:
        """Move every finished round into the replay buffer, and tell the actors how many more positions are welcome."""
        state, peers = self._state, self._peers
        self._heartbeat()
        with self._timing.storing:
            if rounds := peers.collect(self._actors.take()):
                played = state.add_round(Round.join(rounds))
                self._monitor.see_round(played)
                peers.share_games(played.games)
            backlog = self._config.cluster.backlog_rounds * self._config.selfplay.round_moves * peers.threads
            room = math.ceil(backlog - state.owed_positions) if state.wants_games else 0
            peers.throttle(room)
        # Actors pause one by one as the backlog grows, so that the learner settles at the cores that it needs.
        lag = (1 - room / backlog - _FIRST_PAUSE) / (_LAST_PAUSE - _FIRST_PAUSE)
        paused = math.ceil(self._actors.threads * min(max(lag, 0), 1))
        self._actors.throttle(self._actors.threads - paused, room)
        self._learning_cores = 1 + paused if self._device.is_cpu else 1
        self._collected_at = time.monotonic()

    def _learn(self) -> None:
        """Take one update: up to `learner.update_steps` of the steps that the games have paid for."""
        state, most = self._state, self._config.learner.update_steps
        self._monitor.tick("learning")
        count, probe = state.update_steps, state.learner.steps >= self._next_probe
        if probe:  # Probing each of many short updates would cost as much as a step.
            self._next_probe = state.learner.steps + most
        with self._timing.learning:
            use_cores(self._config.network, self._learning_cores)
            self._peers.announce(count, self._learning_cores)
            self._monitor.see_update(state.learner.update(self._batches(count), probe))
            if state.follow_schedule():
                self._display.say(f"from step {state.learner.steps:,}: {state.describe_stage()}")
            if not self._config.gating.games:
                state.playing = state.newest_model()
        if games := state.release_held_out():
            self._peers.share_games(games)

    def _publish_weights(self) -> None:
        """Give the model that plays to this rank's actors, to the other ranks and to the ratings."""
        self._actors.publish(self._state.playing)
        self._peers.publish(self._state.playing)
        self._assessor.see_model()

    def _play(self) -> None:
        """With nothing to learn from, play a round on this thread; or on a GPU, wait for the actors."""

        def stopped() -> bool:
            if time.monotonic() - self._collected_at < _COLLECT_SECONDS:
                return False
            self._collect_games()
            self._monitor.tick("playing")
            return self._should_stop()

        totals = self._state.totals
        self._monitor.tick("playing")
        if not self._device.is_cpu:
            self._actors.wait(_WAIT_SECONDS)
        elif self._actors.play_round([self._config.run.seed, 1, totals.rounds], stopped):
            totals.rounds += 1

    def _batches(self, count: int) -> Iterator[Batch]:
        for batch in self._sampler.batches(count):
            self._heartbeat()
            if (student := self._state.student) and self._state.learner.config.distil:
                teach(student, self._state.learner, batch)
            yield batch

    def _finish(self, first_step: int) -> None:
        """Rate the last model, dismiss the other ranks, report and save."""
        state, peers, ending = self._state, self._peers, "done"
        if self._monitor.hours_end_this_call and self._should_stop() and not peers.stopped():
            state.totals.spent_hours = self._config.run.total_hours
        self._save()
        if not peers.stopped() and self._assessor.is_unrated():
            self._assessor.rate_last_model()  # The other ranks play on meanwhile, for the next call to learn from.
            if not peers.stopped() and self._assessor.is_unrated():
                self._display.say("no time was left to rate the last model")
        if not peers.stopped() and (reason := state.why_nothing_was_learned(first_step)):
            ending = "nothing was learned"
            self._display.warn(f"{ending}: {reason}")
        elif not peers.stopped() and self._monitor.is_frozen:
            ending = "the network has not learned"
        peers.dismiss()
        self._collect_games()
        allowed = self._monitor.allowed_seconds
        if allowed and (late := -self._monitor.seconds_left) > max(_LATE_SECONDS, _LATE_SHARE * allowed):
            self._display.warn(
                f"this call ran {late:.0f} s past its time: starting, an update or a save took that long"
            )
        self._monitor.tick("stopped" if peers.stopped() else ending, report=True)
        self._save()

    def _save(self) -> None:
        self._state.unfinished = self._actors.unfinished
        with self._timing.saving:
            self._state.save(self._folder)
        self._saved_at = time.monotonic()

    def _should_stop(self) -> bool:
        return self._peers.stopped() or self._monitor.seconds_left <= self._assessor.closing_seconds()

    def _stop_match(self) -> bool:
        self._heartbeat()
        return self._peers.stopped() or self._monitor.seconds_left <= 0

    def _heartbeat(self) -> None:
        self._peers.heartbeat(self._actors.progressed())
