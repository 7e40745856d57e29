"""Rank 0's view of the others in a job of several ranks."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from socket import socket

from alphazero.cluster.hub import Hub
from alphazero.cluster.inspection import find_fault
from alphazero.cluster.job import Job
from alphazero.cluster.learners import LearnerGroup, Rendezvous, open_rendezvous
from alphazero.cluster.worker import Start
from alphazero.selfplay.episode import Experience
from alphazero.training.display import Display
from alphazero.training.peers import Peers
from alphazero.training.placement import Placement, format_placements
from alphazero.training.replay import Batch
from alphazero.training.run.metrics import Report
from alphazero.training.state import RunState


class Leader(Peers):
    """Brings the workers' games to the trainer, and its weights and batches to them."""

    def __init__(self, job: Job) -> None:
        assert isinstance(job.post, Hub)
        super().__init__(job.placement, job.signalled)
        self._job, self._hub = job, job.post
        self._group: LearnerGroup | None = None
        self._listener: socket | None = None
        self._counts = [Counter[str]() for _ in range(job.world.size)]
        self._before = [Counter[str]() for _ in range(job.world.size)]
        self._waited = [0.0] * job.world.size

    def start(self, state: RunState, display: Display) -> None:
        job, config = self._job, state.config
        self._state, self._display = state, display

        def decide(placements: list[Placement]) -> Start:
            self._placements, rendezvous = placements, None
            if job.learners > 1:
                rendezvous, self._listener = open_rendezvous(
                    config, job.world.firsts[: job.learners], placements[: job.learners]
                )
            return Start([self.seed(rank) for rank in range(job.world.size)], rendezvous and (*rendezvous,))

        start = job.meet(job.placement, decide)
        job.running = True
        display.say(format_placements(job.world.hosts, self._placements, job.learners))
        threads = sum(placement.threads for placement in self._placements)
        self._backlog = config.cluster.backlog_rounds * config.selfplay.round_moves * threads
        self._reported = time.monotonic()
        job.pulse()
        if start.rendezvous:
            self._group = LearnerGroup(state.learner, config, Rendezvous(*start.rendezvous), 0, self._listener)

    def seed(self, rank: int) -> list[int]:
        """Return a worker's seed, which no other rank has, nor any earlier call that left games behind."""
        return [self._state.config.run.seed, 2, rank, self._state.totals.games]

    def stopped(self) -> bool:
        return super().stopped() or self._hub.asked_to_stop

    def pulse(self) -> None:
        self._job.pulse()

    def exchange(self, absorb: Callable[[Experience], None]) -> None:
        state = self._state
        for rank, experience in self._hub.take():
            experience.episodes = [episode for episode in experience.episodes if self._accept(rank, episode)]
            self._count(rank, experience)
            absorb(experience)
        self._hub.publish(state.playing)
        owed_positions = state.owed_steps * state.config.learner.batch / state.config.learner.reuse
        self._hub.room = math.ceil(self._backlog - owed_positions) if state.wants_games else 0

    def played(self, experience: Experience) -> None:
        self._count(0, experience)

    def deal(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in self._group.deal(batches) if self._group else batches:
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
        if self._group:
            self._group.close()
        self._job.leave()

    def _accept(self, rank: int, episode: object) -> bool:
        if fault := find_fault(episode, self._state.config):
            self._state.totals.refused_games += 1
            self._counts[rank]["refused"] += 1
            if self._counts[rank]["refused"] == 1:
                name = self._job.world.name(rank)
                self._display.warn(f"refused a game from {name}: {fault}; any more are counted in refused_games")
        return not fault

    def _count(self, rank: int, experience: Experience) -> None:
        positions = sum(episode.positions for episode in experience.episodes)
        self._counts[rank].update(
            games=len(experience.episodes), positions=positions, simulations=experience.simulations
        )
