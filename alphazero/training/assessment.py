"""When a run rates its model and gates new weights, and what it does with the outcome."""

import copy
import itertools
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NamedTuple

from alphazero.arena.rating import Pair, Rating
from alphazero.nn.model import Model
from alphazero.system.stopwatch import Stopwatch
from alphazero.training.display import Display
from alphazero.training.ladder import SHIPPED, Field, Ladder, Work, model_name, play_rating
from alphazero.training.monitor import Monitor
from alphazero.training.peers import Peers
from alphazero.training.rating import Referee, Source, score_of
from alphazero.training.run.folder import RunFolder
from alphazero.training.state import RunState
from alphazero.training.verdicts import describe_rating, rating_warnings

_LEAST_GAP_SECONDS, _MOST_GAP_SECONDS = 15.0, 3600.0
_GAP_SHARE = 2**0.25 - 1
"""Four ratings each time the run's age doubles, so that the model at half its age has been rated too."""

_MOST_THREADS = 4
"""A rating in mid-run plays on one thread, which costs a run of N threads on a CPU an Nth of its time, so it is given
N times as long. The closing rating plays on N threads. N goes up to this, since matches spend much time in Python."""

_UNKNOWN_RATING_SECONDS, _MOST_CLOSING_SECONDS = 4.0, 30.0
_CLOSING_SHARE = 0.25
"""The largest share of a call's time that is kept for the closing rating."""

_POLL_SECONDS = 0.05


class _Outcome(NamedTuple):
    """A finished rating. `ladder` is a copy of the run's that includes its games."""

    ladder: Ladder
    players: Field
    work: Work
    leads: dict[str, Rating]
    scores: dict[str, float]
    seconds: float


class Assessor:
    """Plays the matches of rating and gating.

    A rating plays on a thread of its own, so that learning and the other ranks go on. `clock` runs while the trainer
    waits for a match, and the trainer's thread asks `stop` whether to abandon one.
    """

    def __init__(
        self,
        state: RunState,
        folder: RunFolder,
        monitor: Monitor,
        display: Display,
        peers: Peers,
        clock: Stopwatch,
        stop: Callable[[], bool],
    ) -> None:
        self._state, self._config, self._folder = state, state.config, folder
        self._monitor, self._display, self._clock, self._stop = monitor, display, clock, stop
        self._placement = peers.device.placement
        self._threads = min(self._placement.threads, _MOST_THREADS) if peers.device.is_cpu else 1
        self._may_overlap = peers.threads > 1 or not peers.device.is_cpu  # A run on one thread keeps to one core.
        self._pool, self._abandoned = ThreadPoolExecutor(1, "rating"), threading.Event()
        self._rating: Future[_Outcome | None] | None = None
        self._last_started = max((work["seconds"] for work in state.ladder.models.values()), default=0.0)
        self._call_started = state.totals.seconds
        self._early_models = deque[Model](maxlen=3)

    def see_model(self) -> None:
        """Remember a few models from before the first rating, whose gain would otherwise have no reference."""
        early, model = self._early_models, self._state.playing
        if self._state.ladder.models or not self.is_unrated():
            early.clear()
        elif not early or model.trained["steps"] >= 1.5 * early[-1].trained["steps"]:
            early.append(model)

    def gating_is_due(self) -> bool:
        """Whether gating is on, and the learner has taken enough steps for a new challenge."""
        state, gating = self._state, self._config.gating
        return gating.games > 0 and state.learner.steps - state.totals.gated_steps >= gating.interval

    def gate(self) -> None:
        """Let the newest weights challenge the model that plays, and replace it if they reach the threshold."""
        state, referee = self._state, Referee(self._config, self._placement.device, self._placement.threads, self._stop)
        self._monitor.tick("gating")
        challenger = state.newest_model()
        with self._clock:
            score = referee.challenge(challenger, state.playing)
        if score is not None:
            state.totals.gated_steps = state.learner.steps
            self._monitor.note({"gating_score": score})
            if score >= self._config.gating.threshold:
                state.playing = challenger

    def is_unrated(self) -> bool:
        """Whether rating is on, and the model that plays has learned since the last rating."""
        steps = self._state.playing.trained["steps"]
        return self._config.rating.share > 0 and steps > 0 and model_name(steps) not in self._state.ladder.models

    def rating_is_due(self) -> bool:
        """Whether to start a rating now. They grow rarer and longer as the run ages, until a setting is changed."""
        if self._rating or not self.is_unrated():
            return False
        changed = max((call["seconds"] for call in self._state.calls if call["changes"]), default=0.0)
        gap = min(max(_GAP_SHARE * (self._last_started - changed), _LEAST_GAP_SECONDS), _MOST_GAP_SECONDS)
        gap = max(gap, self._state.ladder.least_seconds / self._config.rating.share / self._threads)
        # The last stretch before the end is left to the closing rating.
        return self._state.totals.seconds - self._last_started >= gap and self._monitor.seconds_left > gap

    def closing_seconds(self) -> float:
        """Return the time to keep for the closing rating. It is 0 if the last rating shows that one would not fit."""
        least, most = self._state.ladder.least_seconds, _CLOSING_SHARE * self._monitor.allowed_seconds
        if least > most or not self.is_unrated():
            return 0.0
        return min(most, (max(self._closing_budget(), least) + least / 2 + 0.5 if least else _UNKNOWN_RATING_SECONDS))

    def start_rating(self) -> None:
        """Start to rate the model that plays, which must have been saved. `report_rating` takes the result."""
        self._start(self._threads * self._earned_seconds(), threads=1)
        if not self._may_overlap:
            self._wait()

    def report_rating(self) -> None:
        """Report the rating that was under way, if it has ended."""
        if self._rating and self._rating.done() and self._take(self._threads):
            self._monitor.tick("rating", report=True)

    def rate_last_model(self) -> None:
        """Let a rating that is under way end, and then rate the model that plays."""
        if self._rating:
            self._wait()
            self.report_rating()
        if self.is_unrated() and not self._stop():
            self._start(min(self._closing_budget(), 0.8 * self._monitor.seconds_left), self._threads)
            self._wait()
            self._take(1)

    def close(self) -> None:
        """Abandon a rating that is under way."""
        self._abandoned.set()
        self._pool.shutdown()

    def _earned_seconds(self) -> float:
        return self._config.rating.share * min(self._state.totals.seconds - self._last_started, 2 * _MOST_GAP_SECONDS)

    def _closing_budget(self) -> float:
        """The last rating is the one that a user reads, so it gets at least a third of the share of the whole call."""
        of_call = self._config.rating.share * (self._state.totals.seconds - self._call_started) / 3
        return min(max(self._earned_seconds(), of_call), _MOST_CLOSING_SECONDS)

    def _start(self, seconds: float, threads: int) -> None:
        state, model = self._state, self._state.playing
        steps = model.trained["steps"]
        kept: dict[int, Source] = {each.trained["steps"]: each for each in self._early_models}
        earlier = {
            each: source for each, source in sorted((kept | self._folder.kept_models()).items()) if 0 < each < steps
        }
        reference = self._reference(steps, list(earlier))
        networks: dict[str, Source] = dict(state.opponents)
        for each, source in earlier.items():
            if model_name(each) == reference or state.ladder.has_played(model_name(each)):
                networks[model_name(each)] = source
        anchors = self._config.rating.players
        if state.ladder.zero not in networks:  # It stays an opponent even if it has been taken off the list.
            anchors = {state.ladder.zero: state.ladder.zero_player} | anchors
        players = Field(
            model_name(steps), reference, list(networks), list(anchors), "rating.anchors" in state.origin.chosen
        )
        work = Work(steps=steps, seconds=state.totals.seconds, positions=model.trained["positions"])
        self._last_started, state.being_rated = state.totals.seconds, steps
        sources = {players.model: model, **networks, **anchors}
        judge = state.opponents.get(SHIPPED, model)
        self._rating = self._pool.submit(
            self._rate, copy.deepcopy(state.ladder), players, sources, judge, work, seconds, threads
        )

    def _reference(self, steps: int, earlier: list[int]) -> str | None:
        """Return the kept model that is nearest to half the steps, with a preference for one that has been rated."""
        names = {each: model_name(each) for each in earlier} | ({0: self._state.start} if self._state.start else {})

        def distance(each: int) -> float:
            return abs(each - steps / 2) - steps / 10 * (names[each] in self._state.ladder.models)

        return names[min(names, key=distance)] if names else None

    def _rate(
        self,
        ladder: Ladder,
        players: Field,
        sources: dict[str, Source],
        judge: Model,
        work: Work,
        seconds: float,
        threads: int,
    ) -> _Outcome | None:
        """Play a rating's games. This runs on the rating thread, and touches nothing of the run's state."""
        referee, started = (
            Referee(self._config, self._placement.device, threads, self._abandoned.is_set),
            time.monotonic(),
        )
        numbers, own_pairs = itertools.count(), defaultdict[str, list[Pair]](list)

        def play(player: str, opponent: str, pairs: int) -> list[Pair]:
            both = {name: sources[name] for name in (player, opponent)}
            results = referee.rating_match(both, pairs, judge, [work["steps"], next(numbers)])
            if results and player == players.model:
                own_pairs[opponent] += results
            return results

        leads = play_rating(ladder, players, play, (self._config.rating.games + 1) // 2, seconds, time.monotonic)
        scores = {name: score_of(pairs) for name, pairs in own_pairs.items()}
        return _Outcome(ladder, players, work, leads, scores, time.monotonic() - started) if leads else None

    def _wait(self) -> None:
        assert self._rating
        self._monitor.tick("rating")
        with self._clock:
            while wait([self._rating], _POLL_SECONDS).not_done:
                if self._stop():
                    self._abandoned.set()

    def _take(self, threads: int) -> bool:
        """Put the finished rating into the run's state and its next report. Return False if it was abandoned."""
        assert self._rating
        outcome, self._rating = self._rating.result(), None
        if not outcome:
            return False
        ladder, players, work, leads, scores, seconds = outcome
        self._state.ladder, ladder.models[players.model] = ladder, work
        ladder.seconds += seconds / threads
        figures = {"rated_steps": work["steps"], "elo_zero": ladder.zero, **_fields("elo", leads[ladder.zero])}
        if players.reference:
            gain = leads[players.reference]
            ladder.gains.append([work["steps"], gain.elo, gain.low, gain.high])
            figures |= {**_fields("gain", gain), "gain_over": players.reference}
        self._monitor.note(figures | {"scores": scores, "rating_seconds": ladder.seconds})
        self._monitor.see_problems(rating_warnings(ladder, leads, self._state.start, work["steps"]))
        self._display.say(describe_rating(players.model, leads, ladder.zero, players.reference))
        return True


def _fields(name: str, rating: Rating) -> dict[str, float]:
    return {name: rating.elo, f"{name}_low": rating.low, f"{name}_high": rating.high}
