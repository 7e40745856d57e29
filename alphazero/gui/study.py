"""The analyser's opinion of the position on show, and of each move of the line."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from alphazero.gui.analyser import AnalyserThread, Finding, Judgement, Query, Recalled
from alphazero.gui.background import BackgroundJob
from alphazero.gui.game import GameTree
from alphazero.gui.line import Move
from alphazero.gui.ruling import board_of, judge
from gomoku.errors import require
from gomoku.position import Position
from gomoku.rules import Point

if TYPE_CHECKING:
    from alphazero.analysis.review import ReviewedMove
    from alphazero.players.base import Candidate

MAX_CANDIDATES = 10

Purpose = Literal["recall", "review", "hint", "live"]
_HINT = 1.0
_LIVE = (0.3, 120.0)
"""Seconds on the position on show: before the line is reviewed, and after."""

_LIVE_IN_STEPS = (0.3, 1.0, 3.0)
"""The same for an outside engine, which answers only when its time is up."""


class _Task(NamedTuple):
    purpose: Purpose
    query: Query
    seconds: float = 0
    moves: tuple[Move, ...] = ()
    """The move to review, or those whose verdicts are to be recalled."""


@dataclass(frozen=True, slots=True)
class Mistake:
    """The chances are those of the side that made the move."""

    move: Move
    before: float
    after: float
    better: "Candidate"
    reply: "Candidate | None"
    """The opponent's best answer to the mistake."""


class Study:
    """Keeps the analyser on the most urgent question.

    A move is judged once, by equal searches on both sides of it. Longer analysis does not change the verdict.
    """

    def __init__(self, seat: AnalyserThread, lines: int) -> None:
        self.seat, self.lines = seat, lines
        self.live = False
        self.even = False
        """Whether live analysis lists the moves that bring the game closest to even."""

        self.excluded: dict[Position, frozenset[Point]] = {}
        self.reviews = False
        """Whether a finished game is reviewed unasked."""

        self.review_asked = False
        self.hint_for: Position | None = None
        self.retried: Position | None = None
        """The position in which the user is trying to do better."""

        self.revealed: Move | None = None
        """The mistake whose better move the user has asked to see."""

        self.pointed_out: Move | None = None
        """The mistake to which the user was last taken. Until there is one, mistakes are only marked."""

        self.findings: dict[Query, Finding] = {}
        self.verdicts: dict[tuple[Position, Point], ReviewedMove | None] = {}
        self._judgements: dict[tuple[Position, Point], Judgement] = {}
        self._searched: dict[Query, float] = {}
        self._recalled: set[Query | Move] = set()
        self._task: _Task | None = None
        self._job: BackgroundJob[Any] | None = None
        self._seen: Finding | None = None
        self._broken = False

    def forget(self) -> None:
        """Drop what is known, for another game or another analyser."""
        self.stop()
        for known in (self.findings, self.verdicts, self._judgements, self._searched, self._recalled, self.excluded):
            known.clear()
        self.hint_for = self.retried = self.revealed = self.pointed_out = None
        self._broken = self.review_asked = self.even = False

    def stop(self) -> None:
        """Give up the search in hand."""
        if self._job:
            self._job.cancelled = True
        self._task = self._job = None

    @property
    def purpose(self) -> Purpose | None:
        """What the analyser is working on."""
        return self._task.purpose if self._task else None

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
        if position == self.hint_for and self._searched.get(Query(position), 0) >= _HINT:
            return self.findings[Query(position)].analysis.best
        return None

    def query(self, game: GameTree) -> Query:
        """Return what live analysis asks. An opening procedure narrows that to the points that it allows."""
        position, lines, procedure = game.position, self.lines, game.deciding
        exclude = self.excluded.get(position, frozenset())
        if procedure and procedure.position == position and (allowed := set(procedure.points())):
            board = {(x, y) for x in range(position.size) for y in range(position.size)}
            exclude = frozenset(board.difference(position.moves, allowed - exclude or allowed))
            lines = len(allowed) if procedure.step.kind == "pick" else lines
        return Query(position, lines, exclude, self.even)

    def toggle_exclusion(self, position: Position, point: Point) -> None:
        """Leave a move and its mirror images out of a position's analysis, or let them in again."""
        from alphazero.players.lines import with_mirror_images

        board = board_of(position)
        require(board.is_legal(point), f"{position.name(point)} is not a move that can be played")
        excluded = self.excluded.get(position, frozenset()) ^ with_mirror_images(board, [point])
        require(not excluded.issuperset(board.legal_moves()), "One move must be left to analyse")
        self.excluded[position] = excluded

    def update(self, game: GameTree, *, idle: bool = False, recalls: bool = False) -> str:
        """Collect the answer so far and, unless `idle`, ask the next question. Return the failure to report, if any.

        With `recalls`, what was found in earlier sittings is brought back even if no analysis is asked for.
        """
        error = self._collect()
        if self.hint_for != game.position:
            self.hint_for = None
        self.review_asked &= bool(self.unjudged(game))
        task = None if idle else self._next_task(game, recalls)
        if task != self._task:
            self.stop()
            if task:
                self._task, self._job = task, self._ask(task, game)
        return error

    def unjudged(self, game: GameTree) -> list[Move]:
        """Return the line's moves that have no verdict yet."""
        return [move for move in game.line.moves if (move.before, move.point) not in self.verdicts]

    def chances(self, game: GameTree) -> list[float | None]:
        """Return black's win chance at each node of the line; a draw counts as a half."""
        chances: list[float | None] = [None] * len(game.line.nodes)
        for step, before, point in game.line.moves:
            if (judged := self.verdicts.get((before, point))) and judged.value is not None:
                sign = 1 if before.turn == "black" else -1
                chances[step] = (1 + sign * judged.value) / 2
                if chances[step - 1] is None and judged.best.value is not None:
                    chances[step - 1] = (1 + sign * judged.best.value) / 2
        return chances

    def mistakes(self, game: GameTree) -> dict[int, Mistake]:
        """Return the line's mistakes, by the index of their nodes. An opening's stones are not meant to be best."""
        found, opening = {}, game.opening_moves
        for move in game.line.moves:
            judged = self._judgements.get((move.before, move.point))
            if judged and (judged.verdict.mistake or judged.is_blunder) and game.line.numbers[move.step] > opening:
                best, after = judged.verdict.best, (1 + (judged.verdict.value or 0)) / 2
                found[move.step] = Mistake(move, win_chance(best) or 0, after, best, judged.reply)
        return found

    def marked_mistakes(self, game: GameTree) -> dict[int, Mistake]:
        """Return the mistakes that are counted and stepped through: a person's own, if they have made any."""
        mistakes = self.mistakes(game)
        return {step: each for step, each in mistakes.items() if each.move.before.turn in game.people} or mistakes

    def retry(self, game: GameTree) -> Move | None:
        """Return the line's move in the retried position, if it is on show or has just been answered."""
        moves = (move for move in game.line.moves if 0 <= game.cursor - move.step <= 1)
        return next((move for move in moves if move.before == self.retried), None)

    def _collect(self) -> str:
        if self._job is None or self._task is None:
            return ""
        job, task = self._job, self._task
        done, result = job.done, job.result  # In this order: once done, the result is final.
        if isinstance(result, Finding) and result is not self._seen:
            self._seen = result
            self._take_finding(task.query, result)
        if not done:
            return ""
        self.stop()
        self._seen = None
        if task.purpose == "recall":
            self._take_recalled(task, result or Recalled(None, {}))  # A search will report what is wrong.
        elif job.error:
            asked = self.live or self.review_asked or task.purpose == "hint"
            self.live, self.review_asked, self.hint_for, self._broken = False, False, None, True
            return f"The analyser failed: {job.error}" if asked else ""
        elif task.purpose == "review":
            self._take_judgement((task.moves[0].before, task.moves[0].point), result)
        else:
            self._searched[task.query] = task.seconds
        return ""

    def _take_finding(self, query: Query, finding: Finding) -> None:
        """Keep a finding, unless a deeper one by the same analyser is there."""
        known, analysis = self.findings.get(query), finding.analysis
        comparable = known and (known.found_by, known.analysis.lines) == (finding.found_by, analysis.lines)
        if not (known and comparable) or analysis.nodes >= known.analysis.nodes or analysis.best.proven:
            self.findings[query] = finding

    def _take_judgement(self, key: tuple[Position, Point], judgement: Judgement | None) -> None:
        self.verdicts[key] = judgement.verdict if judgement else None
        if judgement:
            self._judgements[key] = judgement

    def _take_recalled(self, task: _Task, recalled: Recalled) -> None:
        self._recalled.update([task.query, *task.moves])
        if recalled.finding:
            self.findings.setdefault(task.query, recalled.finding)
        for key, judgement in recalled.judgements.items():
            self._take_judgement(key, judgement)

    def _next_task(self, game: GameTree, recalls: bool) -> _Task | None:
        unjudged, plain = self.unjudged(game), Query(game.position, self.lines)
        reviews = self.live or self.review_asked or (self.reviews and not self._broken and game.finished)
        unasked = tuple(move for move in unjudged if move not in self._recalled)
        if (recalls or reviews) and (unasked or plain not in self._recalled):
            return _Task("recall", plain, moves=unasked)
        first, *later = _LIVE_IN_STEPS if self.seat.kind == "engine" else _LIVE
        wanted = [_Task("hint", Query(self.hint_for), _HINT)] if self.hint_for else []
        if self.live:
            wanted.append(_Task("live", query := self.query(game), first))
        if not reviews:
            unjudged = [move for move in unjudged if move.before == self.retried and not self._broken]
        # From the end, so that a loss which is seen late is traced to the move that caused it.
        wanted += [_Task("review", Query(move.before), moves=(move,)) for move in unjudged[-1:]]
        if self.live:
            wanted += [_Task("live", query, seconds) for seconds in later]
        return next((task for task in wanted if task.moves or self._needs_search(task)), None)

    def _needs_search(self, task: _Task) -> bool:
        return self._searched.get(task.query, 0) < task.seconds and not judge(task.query.position).outcome

    def _ask(self, task: _Task, game: GameTree) -> BackgroundJob[Any]:
        if task.purpose == "recall":
            return self.seat.recall(task.query, task.moves, game.line.nodes)
        if task.purpose != "review":
            return self.seat.analyse(task.query, task.seconds, solving=task.purpose == "live")
        after = task.moves[0].before.after(task.moves[0].point)
        following = [self.verdicts.get((after, move.point)) for move in game.line.moves if move.before == after]
        return self.seat.review(task.moves[0], [*following, None][0])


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
