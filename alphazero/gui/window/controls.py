"""What each action of `keys.py` does."""

from collections.abc import Callable
from functools import partial

import pygame

from alphazero.gui import commands, notes
from alphazero.gui.forms.base import Entry
from alphazero.gui.forms.small import label_form
from alphazero.gui.library import Library
from alphazero.gui.window.file_controls import FileControls
from alphazero.gui.window.grid import ScreenGrid, turned
from alphazero.gui.window.marks import stone_colour
from alphazero.gui.window.prompts import prompts
from alphazero.gui.window.view import View
from gomoku.errors import require
from gomoku.rules import Point


class Controls:
    """Carries out actions on a session and its view."""

    def __init__(self, window: pygame.Window, library: Library, view: View, stop: Callable[[], object]) -> None:
        """`stop` closes the window."""
        self._window, self._view = window, view
        self._session = session = library.session
        self._full_screen = self._awaits_review = False
        self.grid = ScreenGrid(0, 0, 100, session.game.start.size)
        """Where the board lay in the last frame."""

        self.files = FileControls(library, view, stop)
        on_session: dict[str, Callable[..., object]] = {
            "take_back": commands.take_back,
            "redo_turn": commands.redo_turn,
            "hint": commands.hint,
            "pause": commands.toggle_pause,
            "swap": commands.swap,
            "resign": commands.resign,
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
            "move_now": session.move_now,
            "pass": partial(session.play, None),
            "comment": self._begin_comment,
            "mark": lambda: setattr(view, "mark_tool", "" if view.mark_tool else "letter"),
            "analyse": self._toggle_analysis,
            "policy": self._toggle_policy,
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
        self._awaits_review = False
        self.handlers[name]()

    def update(self) -> None:
        """Show the first mistake, once the review that the user is waiting for has ended."""
        session = self._session
        if self._awaits_review and not session.study.review_asked:
            self._awaits_review = False
            if not session.study.unjudged(session.game):
                commands.next_mistake(session, first=True)

    def step(self, moves: int) -> None:
        """Go forward through the game, or back."""
        commands.go_to(self._session, self._session.game.cursor + moves)

    def aim(self, dx: int, dy: int) -> None:
        """Move the keyboard's point across the screen; the first call puts it on the last move."""
        game, grid = self._session.game, self.grid
        aim = self._view.aim or game.node.move or (grid.size // 2, grid.size // 2)
        x, y = grid.centre(aim)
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
        elif second or view.mark_tool:
            self._mark(point, "text" if second else view.mark_tool)
        else:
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
        box.follows_caret = True

    def _review(self) -> None:
        require(bool(self._session.game.line.moves), "There are no moves to review")
        self._session.study.review_asked = self._awaits_review = True

    def _toggle_editor(self) -> None:
        self._view.mark_tool = ""
        if self._session.editing:
            self._session.editing = False
        else:
            commands.set_up(self._session)

    def _toggle_analysis(self) -> None:
        self._session.study.live = not self._session.study.live
        self._view.policy = False

    def _toggle_policy(self) -> None:
        self._view.policy = not self._view.policy
        self._session.study.live |= self._view.policy

    def _toggle_full_screen(self) -> None:
        self._full_screen = not self._full_screen
        self._window.set_fullscreen(desktop=True) if self._full_screen else self._window.set_windowed()

    def _dismiss(self) -> None:
        view, session = self._view, self._session
        view.keys, view.notice, view.aim, view.mark_tool = False, None, None, ""
        session.pending.cancel("open", "opening")
        session.study.hint_for, session.study.review_asked = None, False
        if session.solver.job:
            session.solver.stopping = True
        elif session.game.node is session.solver.node:
            session.solver.forget()
