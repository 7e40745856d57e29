"""What a run shows: a live panel in a terminal, plain lines anywhere else."""

from datetime import timedelta
from types import TracebackType
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from alphazero.arena.rating import Rating
from alphazero.cluster.environment import find_launch, find_supervisor
from alphazero.training.display import Display
from alphazero.training.run.metrics import Report
from alphazero.training.verdicts import format_elo

_FIGURES = (
    {"games": "{:,} games", "positions": "{:,} positions", "steps": "{:,} steps"},
    {"simulations_per_second": "{:,.0f} sims/s", "game_length": "length {:.0f}", "black_share": "black {:.0%}"},
    {"policy_loss": "policy loss {:.2f}", "value_loss": "value loss {:.3f}"},
)
_DEVICE_FIGURES = (
    {"device_busy_share": "device busy {:.0%}", "limited_by": "limited by {}"},
    {"waiting_share": "ranks wait {:.0%}", "weights_age_steps": "weights {:,} steps old"},
)


class TerminalDisplay(Display):
    """Use it as a context. With `devices` it also shows how busy they are, and what limits them."""

    def __init__(self, devices: bool) -> None:
        self._rows = _FIGURES + _DEVICE_FIGURES if devices else _FIGURES
        self._console = Console(
            markup=False, highlight=False, emoji=False, soft_wrap=True, force_terminal=_is_terminal()
        )
        self._live = Live(console=self._console, transient=True) if self._console.is_interactive else None
        self._figures: Report = {}
        self._status = ""

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._live:
            self._live.stop()

    def say(self, message: str) -> None:
        self._console.print(message)

    def warn(self, message: str) -> None:
        self._console.print(f"warning: {message}", style="yellow")

    def status(self, doing: str, totals: Report, done: float | None, seconds_left: float | None) -> None:
        self._figures |= totals
        self._status = doing if seconds_left is None else f"{doing}, {_clock(seconds_left)} left"
        if self._live:
            bar = ProgressBar(total=1.0 if done is not None else None, completed=done or 0, width=60)
            self._live.update(Group(Text(self._status, "bold"), bar, Text(), *map(Text, self._lines())))

    def report(self, report: Report) -> None:
        self._figures |= report
        if not self._live:
            self.say(" | ".join([_clock(report["seconds"]), *self._lines(), self._status]))

    def _lines(self) -> list[str]:
        known, rows = self._figures, self._rows
        lines = [", ".join(text.format(known[name]) for name, text in row.items() if name in known) for row in rows]
        if self._live and "elo" in known:  # Elsewhere the sentence of the last rating is still in view.
            lines.append(f"rating {format_elo(Rating(known['elo'], known['elo_low'], known['elo_high']))}")
        return [line for line in lines if line]


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(min(max(seconds, 0), 1e10))))


def _is_terminal() -> bool | None:
    """A rank cannot tell for itself: MPICH gives it a pipe and Open MPI a terminal, wherever the output goes."""
    if supervisor := find_supervisor():
        return supervisor.terminal
    return False if find_launch() else None
