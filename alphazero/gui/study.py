"""The analyser's opinion of the position on show, and of each move of the line."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from alphazero.analysis.reasons import refute
from alphazero.gui.background import BackgroundJob
from alphazero.gui.game import GameTree
from alphazero.gui.line import Move
from alphazero.gui.player_thread import PlayerThread
from alphazero.gui.ruling import board_of, judge
from alphazero.players.spec import parse_player
from gomoku.position import Position
from gomoku.rules import Point

if TYPE_CHECKING:
    from alphazero.analysis.review import ReviewedMove
    from alphazero.players.base import Analysis, Candidate, Player

MAX_CANDIDATES = 10

Purpose = Literal["review", "hint", "live"]
_HINT = 1.0
_LIVE = (0.3, 120.0)
"""Seconds on the position on show: before the line is reviewed, and after."""

_LIVE_IN_STEPS = (0.3, 1.0, 3.0)
"""The same for an outside engine, which answers only when its time is up."""

_REVIEW_NODES, _REVIEW_SECONDS = 800, 0.2
"""For each search of a review: by a tree search, and by any other player."""

_PLAIN_WIN = 3
"""Plies. To miss a win as short as this is always a mistake."""


class _Task(NamedTuple):
    purpose: Purpose
    position: Position
    seconds: float = 0
    move: Point | None = None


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

    def __init__(self, seat: PlayerThread) -> None:
        self.seat = seat
        self.live = False
        self.reviews = False
        """Whether a finished game is reviewed unasked."""

        self.review_asked = False
        self.hint_for: Position | None = None
        self.retried: Position | None = None
        """The position in which the user is trying to do better."""

        self.revealed: Move | None = None
        """The mistake whose better move the user has asked to see."""

        self.analyses: dict[Position, Analysis] = {}
        self.verdicts: dict[tuple[Position, Point], ReviewedMove | None] = {}
        self._replies: dict[tuple[Position, Point], Candidate | None] = {}
        self._blunders: set[tuple[Position, Point]] = set()
        self._kind = parse_player(seat.spec).kind
        self._searched: dict[Position, float] = {}
        self._task: _Task | None = None
        self._job: BackgroundJob[Any] | None = None
        self._seen: Analysis | None = None
        self._broken = False

    def forget(self) -> None:
        """Drop what is known, for another game."""
        self.stop()
        for known in (self.analyses, self.verdicts, self._replies, self._blunders, self._searched):
            known.clear()
        self.hint_for = self.retried = self.revealed = None
        self._broken = self.review_asked = False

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
        if position == self.hint_for and self._searched.get(position, 0) >= _HINT:
            return self.analyses[position].best
        return None

    def update(self, game: GameTree, *, idle: bool = False) -> str:
        """Collect the answer so far and, unless `idle`, ask the next question. Return the failure to report, if any."""
        error = self._collect()
        if self.hint_for != game.position:
            self.hint_for = None
        self.review_asked &= bool(self.unjudged(game))
        task = None if idle else self._next_task(game)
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
            judged = self.verdicts.get(key := (move.before, move.point))
            if judged and (judged.mistake or key in self._blunders) and game.line.numbers[move.step] > opening:
                before, after = win_chance(judged.best) or 0, (1 + (judged.value or 0)) / 2
                found[move.step] = Mistake(move, before, after, judged.best, self._replies.get(key))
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
        if task.move is None and result is not None and result is not self._seen:
            self._seen, known = result, self.analyses.get(task.position)
            if known is None or result.nodes >= known.nodes or result.best.win_in or result.best.loss_in:
                self.analyses[task.position] = replace(result, candidates=result.candidates[:MAX_CANDIDATES])
        if not done:
            return ""
        self.stop()
        self._seen = None
        if job.error:
            asked = self.live or self.review_asked or task.purpose == "hint"
            self.live, self.review_asked, self.hint_for, self._broken = False, False, None, True
            return f"The analyser failed: {job.error}" if asked else ""
        if task.move:
            self.verdicts[task.position, task.move] = result
        else:
            self._searched[task.position] = task.seconds
        return ""

    def _next_task(self, game: GameTree) -> _Task | None:
        position, unjudged = game.position, self.unjudged(game)
        first, *later = _LIVE_IN_STEPS if self._kind == "engine" else _LIVE
        wanted = [_Task("hint", self.hint_for, _HINT)] if self.hint_for else []
        if self.live:
            wanted.append(_Task("live", position, first))
        if not (self.live or self.review_asked or (self.reviews and not self._broken and game.finished)):
            unjudged = [move for move in unjudged if move.before == self.retried and not self._broken]
        # From the end, so that a loss which is seen late is traced to the move that caused it.
        wanted += [_Task("review", move.before, move=move.point) for move in unjudged[-1:]]
        if self.live:
            wanted += [_Task("live", position, seconds) for seconds in later]
        for task in wanted:
            if task.move or (self._searched.get(task.position, 0) < task.seconds and not judge(task.position).outcome):
                return task
        return None

    def _ask(self, task: _Task, game: GameTree) -> BackgroundJob[Any]:
        if task.move is None:
            return self.seat.think(task.position, task.seconds, solving=self._searches and task.purpose == "live")
        after = task.position.after(task.move)
        following = [self.verdicts.get((after, move.point)) for move in game.line.moves if move.before == after]
        return self.seat.run(task.position, partial(self._judge, task.position, task.move, [*following, None][0]))

    @property
    def _searches(self) -> bool:
        return self._kind in ("net", "level")

    def _judge(
        self, position: Position, move: Point, following: "ReviewedMove | None", player: "Player", job: object
    ) -> "ReviewedMove | None":
        from alphazero.analysis.review import judge_move, value_after, value_before
        from alphazero.players.base import Limit

        if judge(position).outcome or not (board := board_of(position)).is_legal(move):
            return None
        limit = Limit(nodes=_REVIEW_NODES) if self._searches else Limit(time=_REVIEW_SECONDS)
        limit, after = replace(limit, analyse=True), board.copy()
        after.push(move)
        value, reply = (value_before(following), following.best) if following else value_after(player, after, limit)
        judged = judge_move(player, board, move, value, limit)
        self._replies[position, move] = reply
        # These cost little win chance where the game is decided already, but they are what a learner must see.
        missed_win = 0 < (judged.best.win_in or 0) <= _PLAIN_WIN and (value or 0) < 1
        if judged.best.move != move and (missed_win or (refute(board, move) and not refute(board, judged.best.move))):
            self._blunders.add((position, move))
        return judged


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
