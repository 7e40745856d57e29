"""A sitting of puzzles: setting one, answering the person's moves with the best defence, and keeping their record."""

import time
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Literal

from alphazero.analysis.puzzles import Defence, Puzzle, best_defence, prove, read_puzzles, shipped_puzzles
from alphazero.gui.background import BackgroundJob
from alphazero.gui.document import Document
from alphazero.gui.game import GameTree
from alphazero.gui.ruling import board_of, judge, load_rules
from gomoku.errors import GomokuError, require
from gomoku.procedures import Decision
from gomoku.rules import Point, Rule

if TYPE_CHECKING:
    from alphazero.gui.session import Session
    from alphazero.players.base import Candidate
    from mcts.solver.proof import Proof


class PuzzlePlay:
    """Only the first attempt at a puzzle counts, and a hint makes it a failure. Studying the position ends it."""

    puzzle: Puzzle
    proof: "Proof"
    """The win from the last position in which the person was right."""

    def __init__(self, session: "Session", pace: float) -> None:
        self.state: Literal["solving", "failed", "solved"] = "solving"
        self.shown: Literal["nothing", "hint", "answer"] = "nothing"
        self.is_own = False
        """Whether the puzzle is a win that the person missed in a game."""

        self.wrong: tuple[Point, Defence] | None = None
        """The move that does not win, with its refutation."""

        self.counted = False
        self._session, self._pace = session, pace
        self._file: Path | None = None
        self._collections: dict[Path | Rule, list[Puzzle]] = {}
        self._step = self._revision = self._verdicts = 0

    @property
    def active(self) -> bool:
        """Whether a puzzle is on show."""
        return self._session.document.is_puzzle

    @property
    def loads_solver(self) -> bool:
        """Whether the sitting's first puzzle is awaited, for which the solver may have to compile."""
        return "puzzle" in self._session.pending and not self.active

    @property
    def awaits_move(self) -> bool:
        """Whether the position on show is the one in which the person is to go on."""
        return self.active and self.state == "solving" and self._session.game.cursor == self._step

    @property
    def answer(self) -> "Candidate":
        """The winning move from there, with its line."""
        from alphazero.players.base import candidate_of

        line = self.proof.main_line(board_of(self._session.game.line.positions[self._step]))
        return candidate_of(line, 1.0, self.proof.win_in)

    def set_next(self, file: Path | None = None, *, rule: Rule | None = None, discard: bool = False) -> None:
        """Set the puzzle that suits the person. Those of a `file` go on until something else is on show."""
        session, progress = self._session, self._session.memory.puzzles
        self._file = file or (self._file if self.active else None)
        source = self._file or rule or session.game.start.rule

        def find(job: BackgroundJob[tuple[Puzzle, "Proof | None"]]) -> tuple[Puzzle, "Proof | None"]:
            load_rules()
            if source not in self._collections:
                self._collections[source] = (
                    read_puzzles(source) if isinstance(source, Path) else shipped_puzzles(source)
                )
            puzzle = progress.choose(self._collections[source], Random(), with_missed=not isinstance(source, Path))
            try:
                return puzzle, prove(puzzle)
            except GomokuError:
                return puzzle, None

        def show(found: tuple[Puzzle, "Proof | None"]) -> None:
            puzzle, proof = found
            is_own = puzzle in progress.missed
            progress.note_set(puzzle)
            if proof:
                self._begin(puzzle, proof, is_own, discard)
            elif is_own:  # The analyser may have proved a win that takes more than threats.
                progress.missed.remove(puzzle)
                self.set_next(rule=rule, discard=discard)
            else:
                session.say(f"The solver finds no win in the puzzle '{puzzle.title}'; ask for another", error=True)

        job = session.solver.worker.submit(find)
        session.pending.add("puzzle", job, show, failure="No puzzle", label="Loading a puzzle")

    def play(self, move: Decision | None) -> None:
        """Take the person's move, and have it answered."""
        session, game, position, proof = self._session, self._session.game, self._session.game.position, self.proof
        require(self.state == "solving", "That move does not win: try again, or take the next puzzle")
        require(self.awaits_move, "Go to the last move to go on with the puzzle")
        require(isinstance(move, tuple), "Play a stone")
        assert isinstance(move, tuple)
        board_of(position).push(move)
        self._place(move)
        self.shown = "nothing"
        if judge(game.position).outcome == position.turn:
            self.state = "solved"
            self._count(solved=True)
            return

        def defend(job: BackgroundJob[Defence]) -> Defence:
            due = time.monotonic() + self._pace
            defence = best_defence(board_of(position), move, proof, lambda: job.cancelled)
            time.sleep(max(0, due - time.monotonic()))
            return defence

        def answered(defence: Defence) -> None:
            game.cursor = game.line.last
            if defence.move:
                self._place(defence.move)
            if defence.proof:
                self.proof, self._step = defence.proof, game.cursor
            else:
                self.state, self.wrong = "failed", (move, defence)
                self._count(solved=False)

        job = session.solver.worker.submit(defend)
        session.pending.add("defence", job, answered, failure="The solver failed", label="Finding the best defence")

    def try_again(self) -> None:
        """Go back to the last position in which the person was right."""
        session, game = self._session, self._session.game
        require(self.state != "solved", "The puzzle is solved")
        session.pending.cancel("defence")
        if game.line.last > self._step:
            game.cursor = self._step + 1
            game.delete()
        game.cursor, self._revision = self._step, game.history.revision
        self.state, self.wrong = "solving", None

    def show(self, what: Literal["hint", "answer"]) -> None:
        """Show the next move, or the whole line."""
        require(self.active, "No puzzle is on show")
        self.try_again()
        self.shown = what
        self._count(solved=False)

    def leave(self) -> None:
        """Make the puzzle an ordinary position to study."""
        self._session.pending.cancel("defence")
        self._session.document.is_puzzle = False
        self._session.game.saved_revision = self._revision

    def update(self) -> None:
        """End a puzzle that the user has begun to study, and collect the wins that a review says they missed."""
        session, game, study = self._session, self._session.game, self._session.study
        studied = study.live or study.review_asked or session.solver.job or session.watch.models or session.thinker
        if self.active and (studied or game.history.revision != self._revision or len(game.people) < 2):
            self.leave()
        if len(study.verdicts) == self._verdicts:
            return
        self._verdicts = len(study.verdicts)
        for mistake in study.mistakes(game).values():
            if mistake.better.win_in and session.is_users(mistake.move.before.turn):
                session.memory.puzzles.note_missed(Puzzle(mistake.move.before, (mistake.better.win_in + 1) // 2))

    def _begin(self, puzzle: Puzzle, proof: "Proof", is_own: bool, discard: bool) -> None:
        document = Document.holding(game := GameTree(puzzle.record()))
        document.is_puzzle = True
        self._session.take_up(document, discard=discard)
        self._session.study.live = self._session.watch.shows_policy = False
        self.puzzle, self.proof, self.is_own, self.counted = puzzle, proof, is_own, False
        self.state, self.shown, self.wrong = "solving", "nothing", None
        self._step, self._revision = game.cursor, game.history.revision

    def _place(self, move: Point) -> None:
        self._session.game.play(move)
        self._revision = self._session.game.history.revision

    def _count(self, *, solved: bool) -> None:
        if not self.counted:
            self.counted = True
            self._session.memory.puzzles.note_result(self.puzzle, solved=solved)
