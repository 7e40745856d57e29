"""Rank 0's view of the others in a job of several ranks."""

import time
from collections import Counter
from socket import socket
from statistics import fmean

from alphazero.cluster.hub import Hub
from alphazero.cluster.job import Job
from alphazero.cluster.learners import LearnerGroup, Rendezvous, open_rendezvous
from alphazero.cluster.worker import Start
from alphazero.data.games import Games
from alphazero.nn.model import Model
from alphazero.selfplay.actor import Round
from alphazero.training.device import Device, Usage
from alphazero.training.display import Display
from alphazero.training.peers import Peers
from alphazero.training.placement import Placement, format_placements
from alphazero.training.run.metrics import Report
from alphazero.training.state import RunState


class Leader(Peers):
    """Brings the workers' games to the trainer and to the other learners, and its weights to the workers."""

    def __init__(self, job: Job, device: Device | None = None) -> None:
        assert isinstance(job.post, Hub)
        super().__init__(device or Device(job.placement), job.signalled)
        self._job, self._hub = job, job.post
        self._group: LearnerGroup | None = None
        self._listener: socket | None = None
        self._counts = [Counter[str]() for _ in range(job.world.size)]
        self._before = [Counter[str]() for _ in range(job.world.size)]
        self._usages: dict[int, Usage] = {}
        self._shares = [Usage()] * job.world.size

    def start(self, state: RunState, display: Display) -> None:
        job, config = self._job, state.config
        self._state, self._display = state, display
        self._hub.config = config

        def decide(placements: list[Placement]) -> Start:
            self._placements, rendezvous = placements, None
            if job.learners > 1:
                rendezvous, self._listener = open_rendezvous(
                    config, job.world.firsts[: job.learners], placements[: job.learners]
                )
            return Start([self.seed(rank) for rank in range(job.world.size)], rendezvous and (*rendezvous,))

        start = job.meet(job.placement, Start, decide)
        job.running = True
        display.say(format_placements(job.world.hosts, self._placements, job.learners))
        for host, warning in dict.fromkeys(zip(job.world.hosts, (p.warning for p in self._placements), strict=True)):
            if warning:
                display.warn(f"{host}: {warning}")
        self.threads = sum(placement.threads for placement in self._placements)
        self._reported = time.monotonic()
        job.heartbeat()
        if start.rendezvous:
            rendezvous = Rendezvous(*start.rendezvous)
            display.say(f"{job.learners} learners add up their gradients over {'NCCL' if rendezvous.nccl else 'gloo'}")
            self._group = LearnerGroup(state.learner, state.replay, config, rendezvous, 0, self._listener)
            self.share = self._group.share

    def seed(self, rank: int) -> list[int]:
        """Return a worker's seed, which no other rank has, nor any earlier call that left games behind."""
        return [self._state.config.run.seed, 2, rank, self._state.totals.games]

    def stopped(self) -> bool:
        return super().stopped() or self._hub.asked_to_stop

    def heartbeat(self, playing: bool = False) -> None:
        self._job.heartbeat(playing)

    def collect(self, own: list[Round]) -> list[Round]:
        arrivals = self._hub.take()
        for played in own:
            self._count(0, played)
        for rank, played, faults in arrivals:
            self._count(rank, played)
            if faults and not self._counts[rank]["refused"]:
                name = self._job.world.name(rank)
                self._display.warn(f"refused a game from {name}: {faults[0]}; any more are counted in refused_games")
            self._counts[rank]["refused"] += len(faults)
            self._state.totals.refused_games += len(faults)
        for rank, status in self._hub.statuses.items():
            if status.usage.wall:  # Its first reading.
                self._usages.setdefault(rank, status.usage)
        return own + [arrival.played for arrival in arrivals]

    def share_games(self, games: Games) -> None:
        if self._group:
            self._group.add(games)

    def throttle(self, room: int) -> None:
        self._hub.room = room

    def publish(self, model: Model) -> None:
        self._hub.publish(model)

    def announce(self, steps: int, cores: int) -> None:
        if self._group:
            self._group.announce(steps, cores)

    def figures(self, own: Usage, holding: str) -> Report:
        now, state = time.monotonic(), self._state
        ranks: list[Report] = []
        elapsed, self._reported = max(now - self._reported, 1e-9), now
        self._shares[0] = own
        for rank, counts in enumerate(self._counts):
            status, new = self._hub.statuses.get(rank), counts - self._before[rank]
            if status and status.usage.wall > self._usages.get(rank, status.usage).wall:
                self._shares[rank], self._usages[rank] = status.usage.shares_since(self._usages[rank]), status.usage
            shares = self._shares[rank]
            # Rank 0 never waits for another, and takes the newest weights whenever it plays.
            steps = status.weights_steps if status else state.playing.trained["steps"]
            ranks.append(
                {
                    "rank": rank,
                    "games": counts["games"],
                    "refused_games": counts["refused"],
                    "positions_per_second": round(new["positions"] / elapsed, 2),
                    "simulations_per_second": round(new["simulations"] / elapsed, 2),
                    "waiting_seconds": round(status.usage.paused, 2) if status else 0.0,
                    "waiting_share": round(shares.paused, 3) if status else 0.0,
                    "weights_age_steps": None if steps is None else state.learner.steps - steps,
                    "device_busy_share": round(shares.busy, 3),
                    "limited_by": shares.limit(holding),
                }
            )
            self._before[rank] = counts.copy()
        return {
            "refused_games": state.totals.refused_games,
            "waiting_share": fmean(each["waiting_share"] for each in ranks),
            "weights_age_steps": max(each["weights_age_steps"] or 0 for each in ranks),
            "device_busy_share": fmean(each["device_busy_share"] for each in ranks),
            "limited_by": min(ranks, key=lambda each: each["device_busy_share"])["limited_by"],
            "ranks": ranks,
        }

    def dismiss(self) -> None:
        if self._group:
            self._group.close()
            self._group = None
        self._job.leave()

    def _count(self, rank: int, played: Round) -> None:
        games = played.games
        self._counts[rank].update(games=len(games), positions=games.positions, simulations=played.simulations)
