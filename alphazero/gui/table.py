"""The two sides' programs, and the one move that is being thought about."""

import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from alphazero.gui.background import BackgroundJob
from alphazero.gui.player_thread import PlayerThread
from alphazero.players.spec import parse_player
from gomoku.errors import GomokuError
from gomoku.position import Position
from gomoku.rules import COLOURS, Colour, Point

if TYPE_CHECKING:
    from alphazero.players.base import Analysis, Player


class Table:
    """A move is handed out only for the very position that it was asked for."""

    def __init__(self, build: Callable[[str], "Player"], pace: float) -> None:
        """`pace` is the least time that a move takes, in seconds, so that people can follow the game."""
        self.seats: dict[Colour, PlayerThread] = {}
        self.job: BackgroundJob[Analysis] | None = None
        self.hurried = False
        """Whether to take the best move so far."""

        self._build, self._pace = build, pace
        self._asked: Position | None = None
        self._since = 0.0
        self._retired: list[PlayerThread] = []

    @property
    def seconds(self) -> float:
        """How long the program to move has thought."""
        return time.monotonic() - self._since

    def seat(self, players: Mapping[Colour, str]) -> None:
        """Seat these PLAYERs, keeping those that are loaded already."""
        # One that is still thinking is replaced: it may be an engine that never answers.
        busy = self.seats.get(self._asked.turn) if self._asked and self.job and not self.job.loading else None
        self.stop()
        spare, self.seats = list(self.seats.values()), {}
        for colour in COLOURS:
            if parse_player(players[colour]).kind != "human":
                same = [seat for seat in spare if seat.spec == players[colour] and seat is not busy]
                self.seats[colour] = (
                    spare.pop(spare.index(same[0])) if same else PlayerThread(players[colour], self._build)
                )
        for seat in spare:
            seat.close()
        self._retired = [seat for seat in self._retired + spare if seat.worker.thread.is_alive()]

    def move(self, position: Position, seat: PlayerThread) -> Point | None:
        """Return the move of `seat` if it is ready, and None while it thinks; raise `GomokuError` if it fails."""
        if self.job is None or position != self._asked:
            hurried = self.hurried and self.job is None
            self.stop()
            self._asked, self.job, self._since, self.hurried = position, seat.think(position), time.monotonic(), hurried
        job = self.job
        if job.loading:
            self._since = time.monotonic()
        if job.error:
            self.stop()
            raise GomokuError(job.error)
        if (self.hurried or (job.done and self.seconds >= self._pace)) and job.result:
            self.stop()
            return job.result.best.move
        return None

    def stop(self) -> None:
        """Give up the move in hand."""
        if self.job:
            self.job.cancelled = True
        self._asked, self.job, self.hurried = None, None, False

    def close(self) -> list[PlayerThread]:
        """Start closing every program, and return those that may still be running."""
        self.seat(dict.fromkeys(COLOURS, "human"))
        return self._retired
