"""The other ranks, as the training loop sees them."""

from collections.abc import Callable

from alphazero.data.games import Games
from alphazero.nn.model import Model
from alphazero.selfplay.actor import Round
from alphazero.training.device import Device, Usage
from alphazero.training.display import Display
from alphazero.training.run.metrics import Report
from alphazero.training.state import RunState


class Peers:
    """The peers of a single process, which has none. `alphazero.cluster.leader.Leader` stands for those of a job."""

    def __init__(self, device: Device, signalled: Callable[[], bool]) -> None:
        self.device, self._signalled = device, signalled
        self.threads = device.placement.threads
        """The self-play threads of all ranks."""

        self.share = 0, 1
        """This rank's part of each batch: its number among the learners, and their number."""

    def start(self, state: RunState, display: Display) -> None:
        """Set the others to work, and warn of GPUs that stay idle."""
        if self.device.placement.warning:
            display.warn(self.device.placement.warning)

    def stopped(self) -> bool:
        """Whether any rank has been asked to stop."""
        return self._signalled()

    def heartbeat(self, playing: bool = False) -> None:
        """Tell the watchdog that this rank is alive. `playing` adds that its actors have made progress."""

    def collect(self, own: list[Round]) -> list[Round]:
        """Return this rank's `own` rounds, and all that have arrived from the other ranks."""
        return own

    def share_games(self, games: Games) -> None:
        """Pass games that have joined the replay buffer on to the other learners."""

    def throttle(self, room: int) -> None:
        """Let the other ranks play until `room` new positions wait to be collected."""

    def publish(self, model: Model) -> None:
        """Offer the other ranks the model that plays."""

    def announce(self, steps: int, cores: int) -> None:
        """Have the other learners take so many steps with this one, on so many cores each."""

    def figures(self, own: Usage, holding: str) -> Report:
        """Return how busy the devices were since the last line of metrics, given this rank's shares of that time."""
        return {"device_busy_share": own.busy, "limited_by": own.limit(holding)}

    def dismiss(self) -> None:
        """Stop the others. One more `collect` brings their last games."""
