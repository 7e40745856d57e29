"""The other ranks, as the training loop sees them."""

from collections.abc import Callable, Iterable

from alphazero.cluster.placement import Seat
from alphazero.training.actor import Harvest
from alphazero.training.display import Display
from alphazero.training.metrics import Report
from alphazero.training.replay import Batch
from alphazero.training.state import RunState


class Crew:
    """The crew of a single process, which is nobody. `alphazero.cluster.leader.Leader` is that of a larger job."""

    def __init__(self, seat: Seat, signalled: Callable[[], bool]) -> None:
        self.seat, self._signalled = seat, signalled

    def start(self, state: RunState, display: Display) -> None:
        """Set the others to work."""

    def stopped(self) -> bool:
        """Whether any rank has been asked to stop."""
        return self._signalled()

    def pulse(self) -> None:
        """Show that this rank is not stuck."""

    def exchange(self, absorb: Callable[[Harvest], None]) -> None:
        """Pass the games that have arrived to `absorb`, and offer the weights that play now."""

    def played(self, harvest: Harvest) -> None:
        """Count this rank's own self-play."""

    def deal(self, batches: Iterable[Batch]) -> Iterable[Batch]:
        """Return this rank's share of the batches of an update."""
        return batches

    def figures(self) -> Report:
        """Return what the ranks add to a line of metrics."""
        return {}

    def dismiss(self) -> None:
        """Stop the others. One more `exchange` brings their last games."""
