"""The two sides' programs, and the one turn that is being thought about."""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from random import Random
from typing import TYPE_CHECKING

from alphazero.gui.background import BackgroundJob
from alphazero.gui.game import Seat
from alphazero.gui.player_thread import PlayerThread
from alphazero.gui.ruling import board_of
from alphazero.players.resign import reason_to_resign
from gomoku.clock import Budget, Clock, Pace
from gomoku.errors import GomokuError
from gomoku.position import Position
from gomoku.procedures import Decision, Procedure
from gomoku.rules import COLOURS, Colour

if TYPE_CHECKING:
    from alphazero.players.base import Analysis, Player


@dataclass(frozen=True, slots=True)
class Turn:
    """What a program is asked: for a move, or for its decisions in `procedure`."""

    position: Position
    procedure: Procedure | None = None
    clock: Clock | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Answer:
    """A program's move, or its decisions in a row."""

    decisions: list[Decision]
    analysis: "Analysis | None" = None
    """The search behind a move."""

    lost: str | None = None
    """Why it might as well resign."""


class Table:
    """An answer is handed out only for the very turn that it was made for."""

    def __init__(self, build: Callable[[str], "Player"], pace: float) -> None:
        """`pace` is the least time that a move takes, in seconds, so that people can follow the game."""
        self.seats: dict[Colour, PlayerThread] = {}
        self.job: BackgroundJob[Answer] | None = None
        self.hurried = False
        """Whether to take the best move so far."""

        self.pace, self._build = pace, build
        self._asked: tuple[Turn, PlayerThread] | None = None
        self._since = 0.0
        self._retired: list[PlayerThread] = []

    @property
    def seconds(self) -> float:
        """How long the program to move has thought."""
        return time.monotonic() - self._since

    def seat(self, players: Mapping[Colour, str]) -> None:
        """Seat these PLAYERs, keeping those that are loaded already."""
        self.stop()
        spare, self.seats = list(self.seats.values()), {}
        for colour in COLOURS:
            if not Seat(players[colour]).is_person:
                # One that is still thinking is replaced: it may be an engine that never answers.
                same = [seat for seat in spare if seat.spec == players[colour] and not seat.thinking]
                self.seats[colour] = (
                    spare.pop(spare.index(same[0])) if same else PlayerThread(players[colour], self._build)
                )
        for seat in spare:
            seat.close()
        self._retired = [seat for seat in self._retired + spare if seat.worker.thread.is_alive()]

    def answer(self, turn: Turn, seat: PlayerThread) -> Answer | None:
        """Return the answer of `seat` if it is ready, and None while it thinks; raise `GomokuError` if it fails."""
        if self.job is None or (turn, seat) != self._asked:
            hurried = self.hurried and self.job is None
            self.stop()
            work = partial(self._decide if turn.procedure else _choose_move, turn)
            self.job = seat.run(turn.position, work)
            self._asked, self._since, self.hurried = (turn, seat), time.monotonic(), hurried
        job = self.job
        if job.loading:
            self._since = time.monotonic()
        if job.error:
            self.stop()
            raise GomokuError(job.error)
        if (self.hurried or (job.done and self.seconds >= self.pace)) and job.result:
            self.stop()
            return job.result
        return None

    def stop(self) -> None:
        """Give up the turn in hand."""
        if self.job:
            self.job.cancelled = True
        self._asked, self.job, self.hurried = None, None, False

    def close(self) -> list[PlayerThread]:
        """Start closing every program, and return those that may still be running."""
        self.seat(dict.fromkeys(COLOURS, "human"))
        return self._retired

    def _decide(self, turn: Turn, player: "Player", job: BackgroundJob[Answer]) -> Answer:
        from alphazero.arena.referee import engine_of
        from alphazero.players.decisions import decide

        assert turn.procedure is not None
        seconds = _budget(turn, player).search
        if engine := engine_of(player):
            if turn.procedure.name != "swap2":
                raise GomokuError("an outside engine can open only by Swap2")
            return Answer(engine.swap2(turn.procedure))
        most = seconds if seconds < math.inf else None
        return Answer(decide(player, turn.procedure, Random(), most, lambda: job.cancelled or self.hurried))


def _choose_move(turn: Turn, player: "Player", job: BackgroundJob[Answer]) -> Answer:
    from alphazero.players.base import Limit

    board, budget, start = board_of(turn.position), _budget(turn, player), time.monotonic()
    pace, limit = Pace(budget.usual), Limit(time=budget.search) if budget.search < math.inf else None
    with closing(player.think(board.copy(), limit)) as analyses:
        for analysis in analyses:
            job.result = Answer([analysis.best.move], analysis, reason_to_resign(board, analysis))
            visits = [candidate.visits for candidate in analysis.candidates]
            if job.cancelled or (limit and pace.enough(time.monotonic() - start, analysis.best.move, visits)):
                break
    if job.result is None:
        raise GomokuError("it gave no move")
    return job.result


def _budget(turn: Turn, player: "Player") -> Budget:
    """Plan the use of the game's clock. An outside engine is given the clock, and plans for itself."""
    from alphazero.arena.referee import engine_of

    if engine := engine_of(player):
        engine.clock = turn.clock
    if engine or turn.clock is None:
        return Budget(math.inf, math.inf)
    return turn.clock.budget((turn.position.size**2 - len(turn.position.stones()) + 1) // 2)
