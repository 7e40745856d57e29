"""The analyser's work, which is done on its thread: searching, judging moves, and using the store of analysis."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from alphazero.analysis.reasons import refute
from alphazero.gui.background import BackgroundJob
from alphazero.gui.line import Move
from alphazero.gui.player_thread import PlayerThread
from alphazero.gui.ruling import board_of, judge
from alphazero.players.spec import PlayerSpec, parse_player
from gomoku.errors import GomokuError, describe_error
from gomoku.position import Position
from gomoku.records import Node
from gomoku.rules import Point, Rule

if TYPE_CHECKING:
    from alphazero.analysis.review import ReviewedMove
    from alphazero.analysis.store import Analyser, AnalysisStore, Known
    from alphazero.players.base import Analysis, Candidate, Limit, Player
    from gomoku import Board

Build = Callable[[PlayerSpec | str], "Player"]

_REVIEW_NODES, _REVIEW_SECONDS = 800, 0.2
"""For each search of a review: by a tree search, and by any other player."""

_PLAIN_WIN = 3
"""Plies. To miss a win as short as this is always a mistake."""


class Query(NamedTuple):
    """What the user wants to know about a position."""

    position: Position
    lines: int = 1
    exclude: frozenset[Point] = frozenset()
    even: bool = False
    """Whether to list the moves that bring the game closest to even, in place of the best."""


class Finding(NamedTuple):
    """The answer to a query."""

    analysis: "Analysis"
    found_by: str = ""
    """The name of whoever found it, if it comes from the store and is not the work of this analyser."""


class Judgement(NamedTuple):
    """The verdict on a move, with what a lesson about it needs."""

    verdict: "ReviewedMove"
    reply: "Candidate | None"
    """The opponent's best answer."""

    is_blunder: bool
    """Whether it loses at once or misses a short win, however little win chance that costs."""


class Recalled(NamedTuple):
    """What was found in earlier sittings."""

    finding: Finding | None
    judgements: dict[tuple[Position, Point], Judgement]


class SharedStore:
    """The store of analysis, for any thread. It is opened on first use, and if it fails the work goes on without it."""

    def __init__(self) -> None:
        self.failure = ""
        """What has not yet been reported; the reader takes it away."""

        self._store: AnalysisStore | None = None
        self._given_up = False
        self._lock = threading.Lock()

    @contextmanager
    def use(self) -> "Iterator[AnalysisStore | None]":
        """Give the store, or None if it has failed. A failure of the store ends the block, and is not raised."""
        from alphazero.analysis.store import AnalysisStore, default_path

        with self._lock:
            try:
                self._store = self._store or (None if self._given_up else AnalysisStore())
            except (GomokuError, OSError) as error:
                self._give_up(error)
        try:
            yield None if self._given_up else self._store
        except GomokuError as error:
            if str(default_path()) not in str(error):  # The store's errors name its file, so this is a player's.
                raise
            self._give_up(error)

    def close(self) -> None:
        """Close the file."""
        self._given_up = True
        if self._store:
            self._store.close()

    def _give_up(self, error: Exception) -> None:
        self._given_up, self.failure = True, f"Analysis will not be kept: {describe_error(error)}"


class AnalyserThread(PlayerThread):
    """A player that analyses on all cores, and keeps what it finds. Every method returns at once."""

    def __init__(self, spec: str, build: Build, store: SharedStore) -> None:
        def build_on_all_cores(text: str) -> "Player":
            from alphazero.analysis.review import on_all_cores

            return build(on_all_cores(parse_player(text)))

        super().__init__(spec, build_on_all_cores)
        self.kind = parse_player(spec).kind
        self._searches = self.kind in ("net", "level")
        self._store = store
        self._identities: dict[Rule, Analyser] = {}

    def analyse(self, query: Query, seconds: float, *, solving: bool = False) -> BackgroundJob[Finding]:
        """Analyse for `seconds`. With `solving`, first wait for the solver that a network runs beside its search."""

        def work(player: "Player", job: BackgroundJob[Finding]) -> Finding:
            from alphazero.players.base import Limit
            from alphazero.players.solver import compile_solver

            if solving and self._searches:
                job.loading = True
                compile_solver()
                job.loading = False
            target = 0.0 if query.even else None
            limit = Limit(time=seconds, analyse=True, lines=query.lines, exclude=query.exclude, target=target)
            self._search(player, board_of(query.position), limit, job)
            if job.result is None:
                raise GomokuError("it gave no move")
            return job.result

        return self.run(query.position, work)

    def review(self, move: Move, following: "ReviewedMove | None") -> BackgroundJob[Judgement | None]:
        """Judge a move. `following` is the verdict on the next one, which spares a search."""

        def work(player: "Player", job: object) -> Judgement | None:
            from alphazero.analysis.review import judge_move, value_after, value_before
            from alphazero.players.base import Limit

            if not (board := _board_before(move)):
                return None
            limit = Limit(nodes=_REVIEW_NODES) if self._searches else Limit(time=_REVIEW_SECONDS)
            limit, after = replace(limit, analyse=True), board.copy()
            after.push(move.point)
            value, reply = (value_before(following), following.best) if following else value_after(player, after, limit)
            verdict = judge_move(player, board, move.point, value, limit)
            with self._store.use() as store:
                if store:
                    store.record_verdict(board, verdict, self._identity(board), depth=_REVIEW_NODES)
            return _judgement(board, verdict, reply)

        return self.run(move.before, work)

    def recall(self, query: Query, moves: Sequence[Move], nodes: Sequence[Node]) -> BackgroundJob[Recalled]:
        """Look up a query, and the verdicts on some moves of the line through `nodes`. This loads no player."""

        def work(job: object) -> Recalled:
            recalled, finding = {}, None
            following: dict[Position, Candidate] = {}
            for move in reversed(moves):
                if (board := _board_before(move)) and (verdict := self._earlier_verdict(board, move, nodes)):
                    reply, following[move.before] = following.get(move.before.after(move.point)), verdict.best
                    recalled[move.before, move.point] = _judgement(board, verdict, reply)
            with self._store.use() as store:
                if store and not judge(query.position).outcome:
                    board = board_of(query.position)
                    known = store.look_up(board, self._identity(board), query.lines)
                    finding = self._finding(known, board) if known else None
            return Recalled(finding, recalled)

        return self.worker.submit(work)

    def _earlier_verdict(self, board: "Board", move: Move, nodes: Sequence[Node]) -> "ReviewedMove | None":
        """Return the verdict of a review that was saved in the file, or else this analyser's in the store."""
        from alphazero.analysis.annotate import read_verdict
        from alphazero.analysis.steps import Step

        verdict = read_verdict(Step(nodes[move.step - 1], nodes[move.step], move.before, move.step))
        with self._store.use() as store:
            if store and verdict is None:
                verdict = store.verdict(board, move.point, self._identity(board), own_only=True)
        return verdict

    def _search(self, player: "Player", board: "Board", limit: "Limit", job: BackgroundJob[Finding]) -> None:
        """Report each finding in `job`, until the search ends or is cancelled."""

        def report(findings: Iterator[Finding]) -> None:
            for job.result in findings:
                if job.cancelled:
                    break

        with self._store.use() as store:
            if store:
                with closing(store.analyse(player, self._identity(board), board, limit)) as results:
                    report(self._finding(known, board) for known in results)
                return
        with closing(player.analyse(board, limit)) as analyses:
            report(map(Finding, analyses))

    def _finding(self, known: "Known", board: "Board") -> Finding:
        return Finding(known.analysis, "" if known.analyser == self._identity(board).name else known.analyser)

    def _identity(self, board: "Board") -> "Analyser":
        """Return the analyser as the store knows it. Its network is read once for the checksum."""
        from alphazero.analysis.store import Analyser

        if board.rule not in self._identities:
            self._identities[board.rule] = Analyser.of(self.spec, board.rule)
        return self._identities[board.rule]


def _board_before(move: Move) -> "Board | None":
    """Return the board on which a move was made, unless the rules did not allow it."""
    if judge(move.before).outcome or not (board := board_of(move.before)).is_legal(move.point):
        return None
    return board


def _judgement(board: "Board", verdict: "ReviewedMove", reply: "Candidate | None") -> Judgement:
    # These cost little win chance where the game is decided already, but they are what a learner must see.
    move, best = verdict.move, verdict.best
    missed_win = 0 < (best.win_in or 0) <= _PLAIN_WIN and (verdict.value or 0) < 1
    is_blunder = best.move != move and (missed_win or (bool(refute(board, move)) and not refute(board, best.move)))
    return Judgement(verdict, reply, is_blunder)
