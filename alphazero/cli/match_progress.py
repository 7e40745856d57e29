"""Showing a match's progress on standard error: a bar on a terminal, and otherwise a line now and then."""

import time
from collections import Counter
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from alphazero.arena.games import PlayedGame
from alphazero.arena.standings import describe_forfeit

_SECONDS_BETWEEN_LINES = 15


class MatchProgress:
    """A `progress` callback for `play_match`."""

    def __init__(self) -> None:
        self.playing = False
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
        self._bar = Progress(*columns, TimeRemainingColumn(), console=self._console, transient=True)
        self._task = self._bar.add_task("Preparing players and openings", total=None)
        self._last_line = time.monotonic()
        self._points: Counter[str] = Counter()  # In halves, and of this call's games only.
        self._resumed = False

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._console.is_terminal:
            self._bar.stop()

    def __call__(self, played: int, total: int, game: PlayedGame | None) -> None:
        if game is None:
            self.playing, self._resumed = True, played > 0
            self._bar.reset(self._task, total=total, completed=played, description="Playing")
            if played:
                self._console.print(f"Resuming: {played} of {total} games are played")
            return
        if game.forfeit:
            self._console.print("{player} forfeits against {opponent}: {reason}".format(**describe_forfeit(game)))
        self._points.update({name: round(2 * game.points(name)) for name in game.fixture[1:]})
        state = "Playing"
        if len(self._points) == 2 and not self._resumed:
            (leader, ahead), (_, behind) = self._points.most_common()
            state = f"{ahead / 2:g}-{behind / 2:g}" + (f" to {leader[:40]}" if ahead > behind else "")
        self._bar.update(self._task, completed=played, description=state)
        if not self._console.is_terminal and time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            self._console.print(f"{played} of {total} games played" + ("" if state == "Playing" else f", {state}"))
