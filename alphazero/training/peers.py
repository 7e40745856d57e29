"""The other ranks, as the training loop sees them."""

from collections.abc import Callable, Iterable

from alphazero.selfplay.episode import Experience
from alphazero.training.display import Display
from alphazero.training.placement import Placement
from alphazero.training.replay import Batch
from alphazero.training.run.metrics import Report
from alphazero.training.state import RunState


class Peers:
    """A single process has none. `alphazero.cluster.leader.Leader` stands for those of a larger job."""

    def __init__(self, placement: Placement, signalled: Callable[[], bool]) -> None:
        self.placement, self._signalled = placement, signalled

    def start(self, state: RunState, display: Display) -> None:
        """Set the others to work."""

    def stopped(self) -> bool:
        """Whether any rank has been asked to stop."""
        return self._signalled()

    def pulse(self) -> None:
        """Show that this rank is not stuck."""

    def exchange(self, absorb: Callable[[Experience], None]) -> None:
        """Pass the games that have arrived to `absorb`, and offer the weights that play now."""

    def played(self, experience: Experience) -> None:
        """Count this rank's own self-play."""

    def deal(self, batches: Iterable[Batch]) -> Iterable[Batch]:
        """Return this rank's share of the batches of an update."""
        return batches

    def figures(self) -> Report:
        """Return what the ranks add to a line of metrics."""
        return {}

    def dismiss(self) -> None:
        """Stop the others. One more `exchange` brings their last games."""
