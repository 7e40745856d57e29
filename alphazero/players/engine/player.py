"""An outside program that speaks the Gomocup protocol, as a player."""

import math
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from pathlib import Path

from alphazero.players.base import Analysis, Limit, Player, bounds_of, check_unfinished
from alphazero.players.engine.client import EngineClient, Info
from alphazero.players.engine.command import read_command
from alphazero.players.engine.conventions import UNSEARCHED
from alphazero.players.engine.messages import MessageReader
from alphazero.players.engine.process import EngineError
from alphazero.system.text import counted
from gomoku import Board, Point
from gomoku.clock import Clock
from gomoku.errors import GomokuError
from gomoku.position import Position
from gomoku.procedures import Decision, Procedure
from gomoku.rules import format_point

START_SECONDS = 20.0
"""How long an engine may take to answer START."""

LOADING_SECONDS = 5.0
"""Added to the first move after a launch: engines put off loading until then."""

GRACE_SECONDS = 1.0
"""How late a move with a time limit may come."""

UNTIMED_SECONDS = 60.0
"""How long a move without a time limit may take."""

DEFAULT_MEGABYTES = 1024
"""As much as `net` has."""


class EnginePlayer(Player):
    """Raises `EngineError` when the engine misbehaves, and launches it afresh for the next position.

    `memory` is in MB. `timeout` is the seconds after which a missing move counts as a hang. `dir` is the folder in
    which it starts, and `info` holds further settings to send as `INFO`.
    """

    name = "engine"

    def __init__(
        self,
        cmd: str,
        nodes: int | None = None,
        depth: int | None = None,
        time: float | None = None,
        threads: int = 1,
        memory: int = DEFAULT_MEGABYTES,
        timeout: float | None = None,
        dir: str | None = None,
        info: Mapping[str, str] | None = None,
    ) -> None:
        if time is not None and timeout is not None and timeout < time:
            raise GomokuError(f"timeout={timeout:g} is shorter than time={time:g}")
        self.clock: Clock | None = None
        """The game's clock, which a referee keeps."""
        self.margin = 0.0
        """Seconds by which that referee lets a move overrun."""
        self.log: Path | None = None
        """How the paths of its logs begin; there is one for each launch."""
        self.seconds = 0.0
        """How long the last request took the engine, without launching it and waiting until it listens."""
        self.unsearched = False
        """Whether the engine said that it answered the last request without a search."""
        self._reader = MessageReader()
        self._command = read_command(cmd, dir)
        self._own = Limit(time=time, nodes=nodes, depth=depth)
        self._options: dict[str, int | str] = {"max_memory": memory * 2**20, "thread_num": threads, **(info or {})}
        self._timeout = timeout
        self._client: EngineClient | None = None
        self._info_keys: set[str] = set()  # Those that this process was sent; none until its first move.
        self._busy = False

    def prepare(self, board: Board) -> None:
        if board.connect != min(5, board.size):
            raise GomokuError(f"the Gomocup protocol cannot ask an engine for {board.connect} in a row")
        with self._talking() as client:
            client.start(board, _ms(self.clock.match) if self.clock else 0)

    def think(self, board: Board, limit: Limit | None = None) -> Generator[Analysis, None, None]:
        check_unfinished(board)
        with self._asking(board, limit) as (client, info, patience):
            move = client.move(board, info, patience)
            _check(board, move)
        yield self._reader.report(client.messages, board, move)

    def swap2(self, procedure: Procedure) -> list[Decision]:
        """Return the engine's decisions in Swap2. If it takes white, they are followed by its move."""
        stones = procedure.position.moves
        with self._asking(procedure.position.board(), None) as (client, info, patience):
            added = client.swap2(stones, info, patience)
            answers: dict[tuple[int, int], list[Decision]] = {
                (0, 3): [],
                (3, 0): ["swap"],
                (3, 1): ["keep"],
                (3, 2): ["more"],
                (5, 0): ["keep"],
                (5, 1): ["swap"],
            }
            if (answer := answers.get((len(stones), len(added)))) is None:
                said = counted(len(added), "stone") if added else "SWAP"
                raise EngineError(f"answered SWAP2BOARD of {len(stones)} stones with {said}")
            try:
                reduce(Position.after, added, procedure.position)
            except GomokuError as error:
                raise EngineError(f"illegal move: {error}") from None
        return [*answer, *added]

    def close(self) -> None:
        """End the engine. Another thread may call this, to break off a search."""
        client, self._client = self._client, None
        self._info_keys = set()
        if client is not None:
            client.close(politely=not self._busy)

    @contextmanager
    def _asking(self, board: Board, limit: Limit | None) -> Iterator[tuple[EngineClient, Info, float]]:
        """Give an engine that is ready for `board`, the request's INFO values, and the seconds to wait."""
        self.seconds = 0.0
        info, patience = self._settings(limit or Limit())
        if self._info_keys - info.keys():  # The protocol has no way to take a limit back.
            self.close()
        if self._client is None or not self._client.can_follow(board):
            self.prepare(board)
        with self._talking() as client:
            try:
                yield client, info, patience if self._info_keys else patience + LOADING_SECONDS
            finally:
                self.seconds, self.unsearched = client.seconds, UNSEARCHED in client.messages
            self._info_keys = set(info)

    @contextmanager
    def _talking(self) -> Iterator[EngineClient]:
        self._busy = True
        try:
            client = self._client = self._client or EngineClient(
                self._command, max(START_SECONDS, self._timeout or 0), self.log
            )
            yield client
        except BaseException:
            self.close()
            raise
        finally:
            self._busy = False

    def _settings(self, limit: Limit) -> tuple[Info, float]:
        """Return the INFO values for a move, and the seconds to wait for it.

        An engine answers only once, so even an analysis keeps the player's own bounds.
        """
        limit = bounds_of(self._own, replace(limit, analyse=False))
        time, bounds = limit.time, {"max_node": limit.nodes, "max_depth": limit.depth}
        info = self._options | {key: int(value) for key, value in bounds.items() if value is not None}
        patience = self._timeout or (UNTIMED_SECONDS if time is None else time + self.margin + GRACE_SECONDS)
        if self.clock:
            left = self.clock.left
            info |= {"time_left": _ms(left), "time_increment": round(1000 * self.clock.increment)}
            time = min(left, math.inf if time is None else time)  # Or its default for a move would hold.
            patience = self._timeout or time + self.margin + GRACE_SECONDS
        if time is None and any(bounds.values()):
            time = 0.9 * patience  # Or the engine's default clock would cut its search short.
        if time is not None:
            info.setdefault("timeout_turn", _ms(time))
        return info, patience


def _ms(seconds: float) -> int:
    return max(1, round(1000 * seconds))


def _check(board: Board, move: Point) -> None:
    x, y = move
    if not (0 <= x < board.size and 0 <= y < board.size):
        raise EngineError(f"illegal move: {x},{y} is off the board")
    if not board.is_legal(move):
        fault = "occupied" if board.stone(move) else f"forbidden ({board.foul(move)})"
        raise EngineError(f"illegal move: {format_point(move, board.size)} is {fault}")
