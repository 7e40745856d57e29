"""A run's clock, budget and reports."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from statistics import fmean

import numpy as np

from alphazero.data.games import Games, NewestGames
from alphazero.data.replay import Replay
from alphazero.selfplay.actor import Round
from alphazero.training.display import Display
from alphazero.training.run.events import EventLog
from alphazero.training.run.health import GAMES, Health
from alphazero.training.run.metrics import MetricsLog, Report
from alphazero.training.state import RunState
from gomoku.errors import require

_HELD_OUT_POSITIONS, _HELD_OUT_STEPS = 128, 100
"""So many new positions are measured once in so many steps, and at least once for each report."""

_TEACHING_REPORTS = 20


class Monitor:
    """Gathers what happens between two reports. `started` is this call's start on the monotonic clock."""

    def __init__(self, state: RunState, log: MetricsLog, events: EventLog, display: Display, started: float) -> None:
        self._state, self._log, self._events, self._display, self._started = state, log, events, display, started
        self.figures: Callable[[], Report] = dict
        """Returns further figures for each report."""

        self._run, self._games = state.config.run, NewestGames()
        self._health = Health(state.config)
        self._before = self._counts()
        self._last_report = self._last_game = time.monotonic()
        self._work = Counter[str]()
        self._updates: dict[str, list[float]] = defaultdict(list)
        self._extra: Report = {}
        self._warned: set[str] = set()
        self._problems: dict[str, str] = {}
        self._next_held_out, self._reported_taught_steps = 1, state.taught_steps
        of_call = self._run.minutes * 60 or math.inf
        of_run = max(0.0, (self._run.total_hours or math.inf) * 3600 - state.totals.seconds)
        self.allowed_seconds = 0.0 if state.has_spent_its_hours else min(of_call, of_run)
        """How long this call may take, by `run.minutes` and `run.total_hours`. It is infinite if neither is set."""

        self.hours_end_this_call = of_run <= of_call and of_run < math.inf

    @property
    def seconds_left(self) -> float:
        """The seconds that are left of this call."""
        return self.allowed_seconds - (time.monotonic() - self._started)

    @property
    def is_frozen(self) -> bool:
        """Whether the latest updates have left the network as it was."""
        return self._health.is_frozen

    def see_round(self, played: Round) -> None:
        """Take in self-play that the learner has yet to see."""
        games = played.games
        self._work.update(simulations=played.simulations, evaluations=played.evaluations, batches=played.batches)
        self._games.add(games, len(games), GAMES)
        if len(games):
            self._last_game = time.monotonic()
        if games.positions and self._state.learner.steps >= self._next_held_out:
            self._measure_held_out(games)

    def _measure_held_out(self, games: Games) -> None:
        """Measure the losses on games that the learner has not seen. New self-play is such, until the next update."""
        state, fresh = self._state, Replay(self._state.config)
        fresh.add(games, games.positions)
        rng = np.random.default_rng(state.learner.steps)  # A fixed seed would draw the same size of board each time.
        losses = state.learner.held_out_losses(fresh.sample(_HELD_OUT_POSITIONS, rng))
        self._next_held_out = state.learner.steps + _HELD_OUT_STEPS
        for name, loss in losses.items():
            if math.isfinite(loss):
                self._updates[name].append(loss)

    def see_update(self, metrics: dict[str, float]) -> None:
        """Take in an update of the learner."""
        self._health.see_update(metrics)
        for name, value in metrics.items():
            self._updates[name].append(value)

    def note(self, figures: Report) -> None:
        """Add figures to the next report."""
        self._extra |= figures

    def see_problems(self, problems: dict[str, str]) -> None:
        """Warn of problems in the next report, each under a name that is warned of once in a call."""
        self._problems |= problems

    def tick(self, doing: str, report: bool = False) -> None:
        """Bring the clock and the display up to date, and write a line of metrics if it is time or `report` is set."""
        state, now = self._state, time.monotonic()
        state.totals.seconds = self._before["seconds"] + now - self._started
        if doing != "playing":  # Nobody waits for games meanwhile.
            self._last_game = now
        elif state.missing_positions:
            doing = f"waiting for {state.missing_positions:,} more positions before learning"
        require(
            not 0 < self._run.patience_minutes * 60 < now - self._last_game,
            f"no game has arrived for {self._run.patience_minutes:g} minutes; lower selfplay.simulations or "
            "selfplay.parallel, or raise run.patience_minutes",
        )
        counts = self._counts()
        budgets = {"seconds": self._before["seconds"] + self.allowed_seconds}
        budgets |= {"games": self._run.games, "steps": self._run.steps}
        shares = [
            (counts[k] - self._before[k]) / (end - self._before[k])
            for k, end in budgets.items()
            if self._before[k] < end < math.inf
        ]
        done = min(1.0, max(shares)) if shares else None
        self._display.status(doing, counts, done, (now - self._started) * (1 - done) / done if done else None)
        # A teacher's steps may take less time than lies between two reports, and should still make a curve.
        report |= state.taught_steps - self._reported_taught_steps > state.config.teacher.steps / _TEACHING_REPORTS
        if report or now - self._last_report >= max(self._run.report_seconds, state.totals.seconds / 100):
            self._report()

    def _report(self) -> None:
        """Write a line of metrics, and warn of what has newly gone wrong."""
        now, work, state = time.monotonic(), self._work, self._state
        report = self._counts() | {"time": int(time.time()), "replay_positions": len(state.replay)}
        if state.totals.taught_positions:
            report["taught_steps"] = self._reported_taught_steps = state.taught_steps
        if state.held_out.positions:
            self._measure_held_out(state.held_out)
        if work["batches"]:
            elapsed = max(now - self._last_report, 1e-9)
            report["simulations_per_second"] = work["simulations"] / elapsed
            report["evaluations_per_second"] = work["evaluations"] / elapsed
            report["batch_size"] = work["evaluations"] / work["batches"]
        games, self._games = self._games.joined(), NewestGames()
        self._health.see_games(games.select(np.arange(len(games)) >= len(games) - GAMES))
        report |= self._health.game_metrics() | {name: fmean(each) for name, each in self._updates.items()}
        report |= self._extra | self.figures()
        warnings = self._health.warnings(state.learner.steps) | self._problems
        if new := [message for kind, message in warnings.items() if kind not in self._warned]:
            report["warnings"] = new
        self._log.write(report)
        self._events.write(report)
        state.totals.reports = self._log.lines
        self._display.report(report)
        for message in new:
            self._display.warn(message)
        self._warned |= set(warnings)
        self._last_report, self._work, self._extra = now, Counter(), {}
        self._updates.clear()
        self._next_held_out = 1

    def _counts(self) -> Report:
        totals = self._state.totals
        counts = {name: getattr(totals, name) for name in ("seconds", "games", "positions", "simulations")}
        return counts | {"steps": self._state.learner.steps}
