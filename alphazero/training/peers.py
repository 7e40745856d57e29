"""The other ranks, as the training loop sees them."""

from collections.abc import Callable

from alphazero.selfplay.packed import PackedExperience, PackedGames
from alphazero.training.device import Device, Usage
from alphazero.training.display import Display
from alphazero.training.run.metrics import Report
from alphazero.training.state import RunState


class Peers:
    """A single process has none. `alphazero.cluster.leader.Leader` stands for those of a larger job."""

    def __init__(self, device: Device, signalled: Callable[[], bool]) -> None:
        self.device, self._signalled = device, signalled
        self.threads = device.placement.threads
        """The self-play threads of all ranks."""

        self.share = slice(None)
        """This rank's part of each batch."""

    def start(self, state: RunState, display: Display) -> None:
        """Set the others to work, and warn of GPUs that stay idle."""
        if self.device.placement.warning:
            display.warn(self.device.placement.warning)

    def stopped(self) -> bool:
        """Whether any rank has been asked to stop."""
        return self._signalled()

    def pulse(self, playing: bool = False) -> None:
        """Show that this rank's main thread is not stuck, and with `playing` that its self-play threads are not."""

    def collect(self, own: list[PackedExperience]) -> list[PackedExperience]:
        """Return this rank's `own` self-play, and all that has arrived from the others."""
        return own

    def offer(self, games: PackedGames | None, room: int) -> None:
        """Pass on the weights that play now, the `games` just absorbed, and the `room` left for new positions."""

    def announce(self, steps: int, cores: int) -> None:
        """Have the other learners take so many steps with this one, on so many cores each."""

    def figures(self, own: Usage, holding: str) -> Report:
        """Return how busy the devices were since the last line of metrics, given this rank's shares of that time."""
        return {"device_busy_share": own.busy, "limited_by": own.limit(holding)}

    def dismiss(self) -> None:
        """Stop the others. One more `collect` brings their last games."""
