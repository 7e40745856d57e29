"""The player's side of the engine: a process that takes tasks and sends back reports.

A thread would not do. Importing a library can keep the GIL for seconds, and the clock does not wait.
"""

from __future__ import annotations

import math
import os
import pickle
import signal
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from queue import SimpleQueue
from threading import Thread
from time import monotonic
from typing import IO, TYPE_CHECKING, Any

import gomoku
from alphazero.players.spec import PlayerSpec, make_player
from alphazero.system.hardware import cores
from gomoku.clock import Pace
from gomoku.errors import GomokuError, IllegalMoveError
from gomoku.position import Position
from gomoku.rules import Point, Rule

if TYPE_CHECKING:
    from alphazero.players.base import Player

_CLOSING_SECONDS = 0.2


@dataclass(frozen=True, slots=True)
class Setup:
    """What the player is made ready for."""

    size: int
    rule: Rule
    megabytes: int | None
    threads: int | None


@dataclass(frozen=True, slots=True)
class Selection:
    """Which moves are wanted: the fields of `Limit` with these names, which cannot be imported without Numba."""

    analyse: bool = False
    lines: int = 1
    exclude: frozenset[Point] = frozenset()
    target: float | None = None


@dataclass(frozen=True, slots=True)
class Question:
    """A position to search."""

    position: Position
    until: float
    """A `monotonic` time, or infinity."""

    nodes: int | None
    depth: int | None
    selection: Selection
    usual: float
    """The seconds that an ordinary move should take; see `Pace`."""


@dataclass(frozen=True, slots=True)
class Task:
    """Get ready, then answer the question if there is one. A new task ends the one before."""

    number: int
    spec: PlayerSpec
    setup: Setup
    question: Question | None


@dataclass(frozen=True, slots=True)
class Opinion:
    """An analysis as plain data, which can be read without Numba."""

    move: Point
    value: float | None
    nodes: int
    lines: list[tuple[str, tuple[Point, ...]]]
    """The value in words and the main line of each candidate."""


@dataclass(frozen=True, slots=True)
class TaskReport:
    """How far a task has come."""

    number: int
    begun: float = math.inf
    """The `monotonic` time at which the player was ready."""

    opinion: Opinion | None = None
    done: bool = False
    error: str = ""


def main() -> None:
    """Serve on standard input and output. The input ends when the engine does, however it dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with open(os.dup(0), "rb") as tasks, open(os.dup(1), "wb") as reports, open(os.devnull, "rb") as nothing:
        # On Windows, importing NumPy hangs while another thread waits on a piped standard input (numpy#24290).
        os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)  # Whatever a library prints goes to standard error.
        serve(tasks, reports)
        os._exit(0)  # A compilation cannot be interrupted.


def serve(tasks: IO[bytes], reports: IO[bytes]) -> None:
    """Carry out tasks until they end."""
    worker = _Worker(lambda report: send(reports, report))
    thread = Thread(target=worker.run, name="player", daemon=True)
    thread.start()
    for task in receive(tasks):
        worker.tasks.put(task)
    worker.tasks.put(None)
    thread.join(_CLOSING_SECONDS)


def send(pipe: IO[bytes], message: Task | TaskReport) -> None:
    """Write to the other process. If that has ended, the reader of the opposite pipe will notice."""
    with suppress(OSError, ValueError):
        pipe.write(pickle.dumps(message))
        pipe.flush()


def receive(pipe: IO[bytes]) -> Iterator[Any]:
    """Yield what the other process sends. Both ends are ours, so pickle is safe."""
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)


class _Worker:
    """Keeps one player from move to move, and with it the player's tree."""

    def __init__(self, tell: Callable[[TaskReport], None]) -> None:
        self.tasks: SimpleQueue[Task | None] = SimpleQueue()
        self._tell = tell
        self._player: Player | None = None
        self._spec: PlayerSpec | None = None
        self._ready: Setup | None = None

    def run(self) -> None:
        while task := self.tasks.get():
            if not self.tasks.empty():
                continue
            try:
                report = self._carry_out(task)
            except Exception as error:
                if not isinstance(error, GomokuError | OSError | MemoryError):
                    traceback.print_exc()
                report = TaskReport(task.number, error=str(error) or type(error).__name__)
            self._tell(replace(report, done=True))
        self._drop()

    def _carry_out(self, task: Task) -> TaskReport:
        from alphazero.analysis.review import analysis_limit, describe_value
        from alphazero.players.base import Limit

        player, question = self._load(task.spec, task.setup), task.question
        if question is None or not self.tasks.empty():
            return TaskReport(task.number)
        board = _board_of(question.position)
        self._tell(report := TaskReport(task.number, monotonic()))
        seconds = None if question.until == math.inf else max(question.until - monotonic(), 0.001)
        limit = Limit(time=seconds, nodes=question.nodes, depth=question.depth, **asdict(question.selection))
        limit = analysis_limit(task.spec, limit) if limit.analyse else limit
        search = player.analyse if limit.analyse or limit.selective else player.think
        pace = Pace(question.usual)
        with closing(search(board, limit)) as analyses:
            for analysis in analyses:
                lines = [(describe_value(each), each.pv or (each.move,)) for each in analysis.candidates]
                # A NumPy number would make the engine import NumPy to read it.
                value = None if analysis.best.value is None else float(analysis.best.value)
                report = replace(report, opinion=Opinion(analysis.best.move, value, int(analysis.nodes), lines))
                self._tell(report)
                visits = [each.visits for each in analysis.candidates]
                if not self.tasks.empty() or pace.enough(monotonic() - report.begun, analysis.best.move, visits):
                    break
        return report

    def _load(self, spec: PlayerSpec, setup: Setup) -> Player:
        options = dict(spec.options)
        if setup.megabytes:
            options["memory"] = min(setup.megabytes, options.get("memory", setup.megabytes))
        if setup.threads:
            options.setdefault("threads", min(setup.threads, cores()))
        spec = replace(spec, options=options)
        if self._player is None or spec != self._spec:
            self._drop()
            self._player, self._spec = make_player(spec), spec
        if setup != self._ready:
            self._ready = None
            board = gomoku.Board(setup.size, setup.rule)
            board.copy().push((0, 0))  # Loads the board's kernels now, off the clock.
            self._player.prepare(board)
            self._ready = setup
        return self._player

    def _drop(self) -> None:
        player, self._player, self._ready = self._player, None, None
        if player:
            player.close()


def _board_of(position: Position) -> gomoku.Board:
    """A manager may send stones in an order that the rules forbid; they are then set up, not played."""
    try:
        return position.board()
    except IllegalMoveError:
        return replace(position, setup=tuple(position.stones().items()), first=position.turn, moves=()).board()
