"""When a run rates its model and gates new weights, and what it does with the outcome."""

import time
from collections.abc import Callable

from alphazero.system.stopwatch import Stopwatch
from alphazero.training.display import Display
from alphazero.training.monitor import Monitor
from alphazero.training.placement import Placement
from alphazero.training.rating import Referee
from alphazero.training.state import RunState

_FIRST_RATING_SECONDS = 20.0
_UNKNOWN_RATING_SECONDS = 4.0
_CLOSING_SHARE = 0.25
"""The largest share of a call's minutes that is kept for the closing rating."""


class Assessor:
    """Plays the matches of rating and gating. `clock` runs during them, and `stop` is asked whether to abandon one."""

    def __init__(
        self,
        state: RunState,
        monitor: Monitor,
        display: Display,
        placement: Placement,
        clock: Stopwatch,
        stop: Callable[[], bool],
    ) -> None:
        self._state, self._config, self._monitor, self._display = state, state.config, monitor, display
        self._referee, self._clock = Referee(state.config, placement.device, placement.threads, stop), clock

    def gating_is_due(self) -> bool:
        """Whether gating is on, and the learner has taken enough steps for a new challenge."""
        state, gating = self._state, self._config.gating
        return gating.games > 0 and state.learner.steps - state.totals.gated_steps >= gating.interval

    def gate(self) -> None:
        """Let the newest weights challenge the model that plays, and replace it if they reach the threshold."""
        state = self._state
        self._monitor.tick("gating")
        challenger = state.newest_model()
        with self._clock:
            score = self._referee.challenge(challenger, state.playing)
        if score is not None:
            state.totals.gated_steps = state.learner.steps
            self._monitor.note({"gating_score": score})
            if score >= self._config.gating.threshold:
                state.playing = challenger

    def is_unrated(self) -> bool:
        """Whether rating is on, and the model that plays has learned since the last rating."""
        state = self._state
        return self._config.rating.share > 0 and state.playing.trained["steps"] not in (0, state.ladder.steps)

    def rating_is_due(self) -> bool:
        """Whether a rating now would keep ratings within `rating.share` of the time."""
        ladder, seconds, share = self._state.ladder, self._state.totals.seconds, self._config.rating.share
        if not self.is_unrated() or seconds < _FIRST_RATING_SECONDS:
            return False
        # The last stretch before the end is left to the closing rating.
        ends_soon = self._monitor.seconds_left < ladder.last_seconds / share / 2
        return not ends_soon and share * (seconds - ladder.last_ended) >= ladder.last_seconds

    def closing_seconds(self) -> float:
        """Return the time to keep for the closing rating. It is 0 if the last rating shows that one would not fit."""
        last, most = self._state.ladder.last_seconds, _CLOSING_SHARE * 60 * self._config.run.minutes
        if last > most or not self.is_unrated():
            return 0.0
        return min(most, 2 * last + 0.5 if last else _UNKNOWN_RATING_SECONDS)

    def rate(self) -> None:
        """Rate the model that plays, and report its rating."""
        state, ladder, started = self._state, self._state.ladder, time.monotonic()
        self._monitor.tick("rating")
        with self._clock:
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
