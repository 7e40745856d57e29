"""What each action of `keys.py` does."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal

import pygame

from alphazero.gui import commands, notes
from alphazero.gui.forms.analyser import AnalyserForm
from alphazero.gui.forms.base import Entry
from alphazero.gui.forms.files import ModelForm
from alphazero.gui.forms.small import label_form, question_form
from alphazero.gui.library import Library, Question
from alphazero.gui.watch import run_in_play, run_of
from alphazero.gui.window.file_controls import FileControls
from alphazero.gui.window.grid import ScreenGrid, turned
from alphazero.gui.window.marks import stone_colour
from alphazero.gui.window.prompts import prompts
from alphazero.gui.window.view import View, is_studying
from gomoku.errors import require
from gomoku.rules import Point, other


class Controls:
    """Carries out actions on a session and its view."""

    def __init__(self, window: pygame.Window, library: Library, view: View, stop: Callable[[], object]) -> None:
        """`stop` closes the window."""
        self._window, self._view = window, view
        self._session = session = library.session
        self._full_screen = False
        self._awaited_mistake: Literal["first", "last"] | None = None
        self.grid = ScreenGrid(0, 0, 100, session.game.start.size)
        """Where the board lay in the last frame."""

        self.files = FileControls(library, view, stop)
        on_session: dict[str, Callable[..., object]] = {
            "take_back": commands.take_back,
            "redo_turn": commands.redo_turn,
            "hint": commands.hint,
            "pause": commands.toggle_pause,
            "swap": commands.swap,
            "reveal": commands.reveal,
            "undo": commands.undo,
            "redo": partial(commands.undo, back=False),
            "promote": commands.promote,
            "delete": commands.delete,
            "line": commands.next_line,
            "solve": commands.solve,
            "solve_fours": partial(commands.solve, fours=True),
            "mistake": commands.next_mistake,
            "retry": commands.retry,
            "better": commands.keep_better_line,
            "above": partial(commands.switch, by=-1),
            "below": partial(commands.switch, by=1),
            "first": partial(commands.go_to, step=0),
        }
        self.handlers: dict[str, Callable[[], object]] = {
            **self.files.handlers,
            **{name: partial(command, session) for name, command in on_session.items()},
            "set_up": self._toggle_editor,
            "resign": self._ask_to_resign,
            "coach": lambda: setattr(session.memory, "coach", not session.memory.coach),
            "sound": lambda: setattr(session.memory, "sound", not session.memory.sound),
            "study": self._toggle_study,
            "models": self._toggle_models,
            "every_threat": self._toggle_every_threat,
            "move_now": session.move_now,
            "pass": partial(session.play, None),
            "comment": self._begin_comment,
            "mark": lambda: setattr(view, "mark_tool", "" if view.mark_tool else "letter"),
            "analyse": self._toggle_analysis,
            "exclude": self._toggle_excluding,
            "even": self._toggle_even,
            "analyser": lambda: setattr(view, "form", AnalyserForm(session)),
            "policy": lambda: setattr(session.watch, "shows_policy", not session.watch.shows_policy),
            "threats": lambda: setattr(view, "threats", not view.threats),
            "review": self._review,
            "numbers": lambda: setattr(session.memory, "numbers", not session.memory.numbers),
            "next_moves": lambda: setattr(view, "next_moves", not view.next_moves),
            "turn": lambda: setattr(view, "symmetry", turned(view.symmetry, mirror=False)),
            "mirror": lambda: setattr(view, "symmetry", turned(view.symmetry, mirror=True)),
            "full_screen": self._toggle_full_screen,
            "keys": lambda: setattr(view, "keys", not view.keys),
            "back": lambda: self.step(-1),
            "forward": lambda: self.step(1),
            "back_ten": lambda: self.step(-10),
            "forward_ten": lambda: self.step(10),
            "last": lambda: self.step(session.game.line.last),
            "aim": lambda: self.aim(0, 0),
            "place": self.click_board,
            "choose": lambda: self.choose(1),
            "dismiss": self._dismiss,
        }

    def act(self, name: str) -> None:
        """Carry out an action of `keys.py`."""
        self._awaited_mistake = None
        self.handlers[name]()

    def update(self) -> None:
        """End a tool that no longer applies, and show a mistake once the review that is awaited has ended."""
        session, which = self._session, self._awaited_mistake
        self._view.excluding &= session.study.live and not (self._view.mark_tool or session.editing)
        if which and not session.study.review_asked:
            self._awaited_mistake = None
            if not session.study.unjudged(session.game):
                commands.next_mistake(session, which)

    def step(self, moves: int) -> None:
        """Go forward through the game, or back."""
        commands.go_to(self._session, self._session.game.cursor + moves)

    def aim(self, dx: int, dy: int) -> None:
        """Move the keyboard's point across the screen; the first call puts it on the last move."""
        game, grid = self._session.game, self.grid
        aim = self._view.aim or game.node.move or (grid.size // 2, grid.size // 2)
        x, y = grid.centre(aim)
        self._view.keeps_aim = True
        self._view.aim = grid.point_at((x + dx * grid.step, y + dy * grid.step)) or aim

    def choose(self, number: int) -> None:
        """Press one of the buttons under the status, counted from 1."""
        for prompt in prompts(self._session, self._view, self.act)[number - 1 : number]:
            prompt.click()

    def click_board(self, *, second: bool = False) -> None:
        """Act on the point under the keyboard's aim or the pointer; `second` is the right button."""
        session, view = self._session, self._view
        if (point := view.aim or self.grid.point_at(view.pointer)) is None:
            self.aim(0, 0)
        elif session.editing:
            taken = view.stone_tool == "in turn" and point in session.game.position.stones()
            commands.place_stone(session, point, None if taken else stone_colour(session, view, second=second))
        elif view.excluding:
            session.study.toggle_exclusion(session.game.position, point)
        elif second or view.mark_tool:
            self._mark(point, "text" if second else view.mark_tool)
        else:
            view.aim = view.aim if view.keeps_aim else None
            session.play(point)

    def _mark(self, point: Point, tool: str) -> None:
        game = self._session.game
        if tool == "text":
            self._hold()
            self._view.form = label_form(game, point)
        elif tool in ("letter", "number"):
            notes.toggle_label(game, point, letters=tool == "letter")
        else:
            notes.toggle_mark(game, point, tool)

    def _hold(self) -> None:
        """Keep the node on show while the user writes on it."""
        self._session.require_loaded()
        if self._session.thinker:
            commands.toggle_pause(self._session)

    def _begin_comment(self) -> None:
        require(not self._session.editing, "Finish setting up first")
        self._hold()
        box = self._view.comment
        box.entry = box.entry or Entry("Comment", self._session.game.node.comment, multiline=True)
        box.node, box.follows_caret = self._session.game.node, True

    def _review(self) -> None:
        require(bool(self._session.game.line.moves), "There are no moves to review")
        session = self._session
        has_lost = len(session.game.people) == 1 and session.result == other(session.game.people[0])
        session.study.review_asked = self._view.study = True
        self._awaited_mistake = "last" if has_lost else "first"

    def _ask_to_resign(self) -> None:
        commands.check_may_resign(self._session)
        answers = {"Resign": partial(commands.resign, self._session)}
        self._view.form = form = question_form(Question("Resign this game?", "It counts as a loss.", answers))
        form.focus = form.buttons[0]  # A stray Enter must not be enough.

    def _toggle_study(self) -> None:
        session, view = self._session, self._view
        if not is_studying(session, view):
            view.study = True
            if session.puzzles.active:
                session.puzzles.leave()
            return
        require(session.results.is_played_here(session.game), "Nobody is playing this game; New plays on from here")
        view.study, view.mark_tool, session.study.live = False, "", False
        session.solver.forget()
        commands.go_to(session, session.game.line.last)
        session.resume()

    def _toggle_models(self) -> None:
        session = self._session

        def compare(path: Path) -> None:
            self._hold()
            session.watch.compare(run_of(str(path)) or path)

        if session.watch.models:
            session.watch.models = []
        elif run := run_in_play(session.game):
            compare(run)
        else:
            self._view.form = ModelForm(Path.cwd(), compare, "Choose a run folder")

    def _toggle_every_threat(self) -> None:
        self._view.every_threat = not self._view.every_threat
        self._view.threats |= self._view.every_threat

    def _toggle_editor(self) -> None:
        self._view.mark_tool = ""
        if self._session.editing:
            self._session.editing = False
        else:
            commands.set_up(self._session)

    def _toggle_analysis(self) -> None:
        self._set_analysis(on=not self._session.study.live)

    def _set_analysis(self, *, on: bool) -> None:
        study = self._session.study
        study.live, self._session.watch.shows_policy = on, False
        study.pointed_out = study.revealed = None

    def _toggle_excluding(self) -> None:
        self._session.require_loaded()
        self._view.excluding, self._view.mark_tool = not self._view.excluding, ""
        self._set_analysis(on=True)

    def _toggle_even(self) -> None:
        study = self._session.study
        study.even = not (study.even and study.live)
        self._set_analysis(on=True)

    def _toggle_full_screen(self) -> None:
        self._full_screen = not self._full_screen
        self._window.set_fullscreen(desktop=True) if self._full_screen else self._window.set_windowed()

    def _dismiss(self) -> None:
        view, session = self._view, self._session
        view.keys, view.notice, view.aim, view.mark_tool = False, None, None, ""
        session.pending.cancel("open", "opening", "puzzle")
        session.watch.models, view.excluding = [], False
        session.study.pointed_out = session.study.revealed = None
        session.study.hint_for, session.study.review_asked = None, False
        if session.solver.job:
            session.solver.stopping = True
        elif session.game.node is session.solver.node:
            session.solver.forget()
