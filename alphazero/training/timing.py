"""Where the trainer's time goes, for the metrics that say what limits a run."""

from alphazero.selfplay.pool import ActorPool
from alphazero.system.stopwatch import Stopwatch
from alphazero.training.peers import Peers
from alphazero.training.run.metrics import Report


class Timing:
    """A stopwatch for each of the trainer's jobs. `sampling` runs, within `learning`, while it waits for a batch."""

    def __init__(self, peers: Peers, actors: ActorPool, sampling: Stopwatch) -> None:
        self._peers, self._actors, self._sampling = peers, actors, sampling
        self.learning, self.storing, self.rating, self.saving = (Stopwatch() for _ in range(4))
        self._usage, self._spent = peers.device.usage(0), self._seconds()

    def figures(self) -> Report:
        """Return each job's share of the time since the last call, and how busy the devices were in that time."""
        usage, spent = self._peers.device.usage(self._actors.paused_seconds), self._seconds()
        shares = {name: (spent[name] - self._spent[name]) / (usage.wall - self._usage.wall) for name in spent}
        figures = self._peers.figures(usage.shares_since(self._usage), max(shares, key=shares.__getitem__))
        self._usage, self._spent = usage, spent
        return figures | {"trainer_shares": {name: round(share, 4) for name, share in shares.items()}}

    def _seconds(self) -> dict[str, float]:
        sampling = self._sampling.seconds
        seconds = {name: getattr(self, name).seconds for name in ("learning", "storing", "rating", "saving")}
        return seconds | {"learning": seconds["learning"] - sampling, "sampling": sampling}
