"""The analyser's opinion of the position on show, and of the whole game."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from alphazero.gui.background import BackgroundJob
from alphazero.gui.game import BranchedGame
from alphazero.gui.player_thread import PlayerThread
from alphazero.gui.ruling import judge
from alphazero.players.mistakes import is_mistake
from gomoku.position import Position
from gomoku.rules import Point

if TYPE_CHECKING:
    from alphazero.players.base import Analysis, Candidate

MAX_CANDIDATES = 10

Purpose = Literal["graph", "hint", "live"]
_SECONDS: dict[Purpose, float] = {"graph": 0.15, "hint": 1.0, "live": 120.0}


@dataclass(frozen=True, slots=True)
class Mistake:
    """The chances are those of the side that made the move."""

    before: float
    after: float
    better: Point


class Study:
    """Keeps the analyser on the most urgent question: a hint, then gaps in the graph, then the position on show."""

    def __init__(self, seat: PlayerThread) -> None:
        self.seat = seat
        self.live = False
        self.reviews = False
        """Whether a finished game gets its graph even though live analysis is off."""

        self.hint_for: Position | None = None
        self.analyses: dict[Position, Analysis] = {}
        self._searched: dict[Position, float] = {}
        self._task: tuple[Position, Purpose] | None = None
        self._job: BackgroundJob[Analysis] | None = None
        self._seen: Analysis | None = None
        self._broken = False

    def forget(self) -> None:
        """Drop what is known, for another game."""
        self.stop()
        self.analyses.clear()
        self._searched.clear()
        self.hint_for, self._broken = None, False

    def stop(self) -> None:
        """Give up the search in hand."""
        if self._job:
            self._job.cancelled = True
        self._task = self._job = None

    @property
    def purpose(self) -> Purpose | None:
        """What the analyser is working on."""
        return self._task[1] if self._task else None

    @property
    def loading(self) -> bool:
        """Whether a question waits for the analyser to load."""
        return self._job is not None and self._job.loading

    @property
    def progress(self) -> object:
        """A value that changes whenever there is something new to show."""
        return self._task, self.loading, self._seen

    def hint(self, position: Position) -> "Candidate | None":
        """Return the move to suggest, once it has been asked for and found."""
        if position == self.hint_for and self._searched.get(position, 0) >= _SECONDS["hint"]:
            return self.analyses[position].best
        return None

    def update(self, game: BranchedGame, *, yield_to: PlayerThread | None = None) -> str:
        """Collect the answer so far and ask the next question; return the failure to report, if any.

        No question is asked while the analyser is `yield_to`, the program that must move.
        """
        error = self._collect()
        if self.hint_for != game.position:
            self.hint_for = None
        task = None if yield_to is self.seat else self._next_task(game)
        if task != self._task:
            self.stop()
            if task:
                self._task, self._job = task, self.seat.think(task[0], _SECONDS[task[1]])
        return error

    def chances(self, game: BranchedGame) -> list[float | None]:
        """Return black's win chance in each position of the line; a draw counts as a half."""
        chances: list[float | None] = []
        for position in game.positions:
            chance = win_chance(self.analyses[position].best) if position in self.analyses else None
            chances.append(1 - chance if chance is not None and position.turn == "white" else chance)
        if outcome := judge(game.positions[-1]).outcome:
            chances[-1] = {"black": 1.0, "draw": 0.5, "white": 0.0}[outcome]
        return chances

    def mistakes(self, game: BranchedGame) -> dict[int, Mistake]:
        """Return the line's mistakes by move number, counted from 1."""
        found = {}
        chances, positions = self.chances(game), game.positions
        for ply, move in enumerate(game.line.moves):
            before, after = chances[ply], chances[ply + 1]
            if before is None or after is None:
                continue
            if positions[ply].turn == "white":
                before, after = 1 - before, 1 - after
            best = self.analyses[positions[ply]].best.move
            if is_mistake(move, best, before - after):
                found[ply + 1] = Mistake(before, after, best)
        return found

    def _collect(self) -> str:
        if self._job is None or self._task is None:
            return ""
        job, (position, purpose) = self._job, self._task
        done, analysis = job.done, job.result  # In this order: once done, the result is final.
        if analysis is not None and analysis is not self._seen:
            self._seen = analysis
            known = self.analyses.get(position)
            if known is None or analysis.nodes >= known.nodes or analysis.best.win_in or analysis.best.loss_in:
                self.analyses[position] = replace(analysis, candidates=analysis.candidates[:MAX_CANDIDATES])
        if not done:
            return ""
        self.stop()
        self._seen = None
        if not job.error:
            self._searched[position] = _SECONDS[purpose]
            return ""
        asked = self.live or purpose == "hint"
        self.live, self.hint_for, self._broken = False, None, True
        return f"The analyser failed: {job.error}" if asked else ""

    def _next_task(self, game: BranchedGame) -> tuple[Position, Purpose] | None:
        wanted: list[tuple[Position, Purpose]] = [(self.hint_for, "hint")] if self.hint_for else []
        if self.live or (self.reviews and not self._broken and game.finished):
            wanted += [(position, "graph") for position in (game.position, *reversed(game.positions))]
        if self.live:
            wanted.append((game.position, "live"))
        for position, purpose in wanted:
            if self._searched.get(position, 0) < _SECONDS[purpose] and not judge(position).outcome:
                return position, purpose
        return None


def win_chance(candidate: "Candidate") -> float | None:
    """Return the expected score of the side that makes the move, if the player gave one."""
    if candidate.win_in or candidate.loss_in:
        return 1.0 if candidate.win_in else 0.0
    return None if candidate.value is None else min(1.0, max(0.0, (candidate.value + 1) / 2))


def winner_moves(candidate: "Candidate") -> int:
    """Return how many more stones the winner of a proven game needs."""
    return ((candidate.win_in or candidate.loss_in or 0) + 1) // 2


def verdict(candidate: "Candidate") -> str:
    """Return `62%`, `wins in 3` or `loses in 2`; nothing if the player gave no value."""
    if candidate.win_in or candidate.loss_in:
        return f"{'wins' if candidate.win_in else 'loses'} in {winner_moves(candidate)}"
    chance = win_chance(candidate)
    return "" if chance is None else f"{chance:.0%}"
