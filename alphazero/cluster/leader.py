"""Rank 0's crew in a job of several ranks."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from socket import socket

from alphazero.cluster.hub import Hub
from alphazero.cluster.inspection import find_fault
from alphazero.cluster.job import Job
from alphazero.cluster.placement import Seat, format_seats
from alphazero.cluster.team import Team, Venue, open_venue
from alphazero.cluster.worker import Start
from alphazero.training.actor import Harvest
from alphazero.training.crew import Crew
from alphazero.training.display import Display
from alphazero.training.metrics import Report
from alphazero.training.replay import Batch
from alphazero.training.state import RunState


class Leader(Crew):
    """Brings the workers' games to the trainer, and its weights and batches to them."""

    def __init__(self, job: Job) -> None:
        assert isinstance(job.post, Hub)
        super().__init__(job.seat, job.signalled)
        self._job, self._hub = job, job.post
        self._team: Team | None = None
        self._listener: socket | None = None
        self._counts = [Counter[str]() for _ in range(job.world.size)]
        self._before = [Counter[str]() for _ in range(job.world.size)]
        self._waited = [0.0] * job.world.size

    def start(self, state: RunState, display: Display) -> None:
        job, config = self._job, state.config
        self._state, self._display = state, display

        def decide(seats: list[Seat]) -> Start:
            self._seats, venue = seats, None
            if job.learners > 1:
                venue, self._listener = open_venue(config, job.world.firsts[: job.learners], seats[: job.learners])
            return Start([self.seed(rank) for rank in range(job.world.size)], venue and (*venue,))

        start = job.meet(job.seat, decide)
        job.running = True
        display.say(format_seats(job.world.hosts, self._seats, job.learners))
        threads = sum(seat.threads for seat in self._seats)
        self._backlog = config.cluster.backlog_rounds * config.selfplay.round_moves * threads
        self._reported = time.monotonic()
        job.pulse()
        if start.venue:
            self._team = Team(state.learner, config, Venue(*start.venue), 0, self._listener)

    def seed(self, rank: int) -> list[int]:
        """Return a worker's seed, which no other rank has, nor any earlier call that left games behind."""
        return [self._state.config.run.seed, 2, rank, self._state.totals.games]

    def stopped(self) -> bool:
        return super().stopped() or self._hub.asked_to_stop

    def pulse(self) -> None:
        self._job.pulse()

    def exchange(self, absorb: Callable[[Harvest], None]) -> None:
        state = self._state
        for rank, harvest in self._hub.take():
            harvest.episodes = [episode for episode in harvest.episodes if self._accept(rank, episode)]
            self._count(rank, harvest)
            absorb(harvest)
        self._hub.publish(state.playing)
        owed_positions = state.owed_steps * state.config.learner.batch / state.config.learner.reuse
        self._hub.room = math.ceil(self._backlog - owed_positions) if state.wants_games else 0

    def played(self, harvest: Harvest) -> None:
        self._count(0, harvest)

    def deal(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in self._team.deal(batches) if self._team else batches:
            self.pulse()
            yield batch

    def figures(self) -> Report:
        now, state = time.monotonic(), self._state
        ranks: list[Report] = []
        elapsed, self._reported = max(now - self._reported, 1e-9), now
        for rank, counts in enumerate(self._counts):
            status, new = self._hub.statuses.get(rank), counts - self._before[rank]
            # Rank 0 never waits, and takes the newest weights whenever it plays.
            waited = status.waiting_seconds if status else 0.0
            steps = status.weights_steps if status else state.playing.trained["steps"]
            ranks.append(
                {
                    "rank": rank,
                    "games": counts["games"],
                    "refused_games": counts["refused"],
                    "positions_per_second": round(new["positions"] / elapsed, 2),
                    "simulations_per_second": round(new["simulations"] / elapsed, 2),
                    "waiting_seconds": round(waited, 2),
                    "waiting_share": round(min(1.0, (waited - self._waited[rank]) / elapsed), 3),
                    "weights_age_steps": None if steps is None else state.learner.steps - steps,
                }
            )
            self._before[rank], self._waited[rank] = counts.copy(), waited
        return {
            "refused_games": state.totals.refused_games,
            "waiting_share": sum(each["waiting_share"] for each in ranks) / len(ranks),
            "weights_age_steps": max(each["weights_age_steps"] or 0 for each in ranks),
            "ranks": ranks,
        }

    def dismiss(self) -> None:
        if self._team:
            self._team.close()
        self._job.leave()

    def _accept(self, rank: int, episode: object) -> bool:
        if fault := find_fault(episode, self._state.config):
            self._state.totals.refused_games += 1
            self._counts[rank]["refused"] += 1
            if self._counts[rank]["refused"] == 1:
                name = self._job.world.name(rank)
                self._display.warn(f"refused a game from {name}: {fault}; any more are counted in refused_games")
        return not fault

    def _count(self, rank: int, harvest: Harvest) -> None:
        positions = sum(episode.positions for episode in harvest.episodes)
        self._counts[rank].update(games=len(harvest.episodes), positions=positions, simulations=harvest.simulations)
