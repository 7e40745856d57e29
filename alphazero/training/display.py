"""What a run has to say while it trains."""

from alphazero.training.run.metrics import Report


class Display:
    """A display that shows nothing. `gomoku-zero train` uses a subclass that writes to the terminal."""

    def say(self, message: str) -> None:
        """Show a message that stays on the screen, unlike the status."""

    def warn(self, message: str) -> None:
        """Show a warning."""

    def status(self, doing: str, totals: Report, done: float | None, seconds_left: float | None) -> None:
        """Show what the run is doing, and the share of this call's budget that is used."""

    def report(self, report: Report) -> None:
        """Show a line of metrics."""
