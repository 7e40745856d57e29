"""The window's loop: input, the session's update, and a frame when something has changed."""

import locale
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from string import ascii_lowercase

import pygame

from alphazero.gui import commands
from alphazero.gui.forms.base import Entry, Listing
from alphazero.gui.forms.small import question_form
from alphazero.gui.keys import ACTION_OF_KEY
from alphazero.gui.library import Library
from alphazero.gui.session import Session
from alphazero.gui.status import describe
from alphazero.gui.window import sprites
from alphazero.gui.window.comment_view import click_in_comment, press_in_comment
from alphazero.gui.window.controls import Controls
from alphazero.gui.window.file_controls import clipboard, copy
from alphazero.gui.window.frame import draw_frame
from alphazero.gui.window.sidebar import clock_reading
from alphazero.gui.window.sound import Sounds
from alphazero.gui.window.typed_point import TypedPoint
from alphazero.gui.window.view import View, is_studying
from gomoku.errors import GomokuError
from gomoku.rules import COLOURS

_TITLE = "Gomoku Zero"
_ARROWS = {"shift+left": (-1, 0), "shift+right": (1, 0), "shift+up": (0, -1), "shift+down": (0, 1)}
_DIGITS = set("12345678")
_REPEATING = {"back", "forward", "back_ten", "forward_ten", "above", "below", "take_back", "redo_turn"}
_REPEATING |= {"undo", "redo", "next_game", "last_game"}
_BUSY_FRAME, _IDLE_FRAME, _ANIMATION_FRAME = 1 / 60, 1 / 25, 1 / 10


def open_window() -> pygame.Window:
    """Show the window; raise `GomokuError` if there is no display."""
    os.environ.setdefault("SDL_WINDOWS_DPI_AWARENESS", "permonitorv2")
    os.environ.setdefault("SDL_VIDEO_ALLOW_SCREENSAVER", "1")
    os.environ.setdefault("SDL_MOUSE_FOCUS_CLICKTHROUGH", "1")
    os.environ.setdefault("SDL_VIDEO_X11_WMCLASS", "gomoku-zero")
    os.environ.setdefault("SDL_QUIT_ON_LAST_WINDOW_CLOSE", "0")  # There may be a question to ask first.
    os.environ.setdefault("SDL_IME_SHOW_UI", "1")
    if sys.platform == "linux":  # X11 takes the pixels as they are; a detour through OpenGL only costs time.
        os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "1" if os.environ.get("WAYLAND_DISPLAY") else "0")
    advice = "`--text` plays in the terminal"
    try:
        pygame.display.init()
        # With no display, SDL falls back on a driver whose window nobody can see.
        if pygame.display.get_driver() in ("dummy", "offscreen", "evdev") and not os.environ.get("SDL_VIDEODRIVER"):
            raise GomokuError(f"there is no display to open a window on; {advice}")
        width, height = pygame.display.get_desktop_sizes()[0]
        scale = max(0.72, min(0.9 * width / 1110, 0.82 * height / 700))
        size = round(1080 * scale), round(680 * scale)
        window = pygame.Window(_TITLE, size, resizable=True, allow_high_dpi=True)
    except pygame.error as error:
        raise GomokuError(f"there is no display to open a window on ({error}); {advice}") from None
    # In a UTF-8 locale, SDL labels the X11 title with an encoding that plain window managers and tools cannot read.
    before = locale.setlocale(locale.LC_CTYPE)
    locale.setlocale(locale.LC_CTYPE, "C")
    window.title = _TITLE
    locale.setlocale(locale.LC_CTYPE, before)
    window.minimum_size = (720, 480)
    window.set_icon(sprites.stone("black", 44))
    pygame.font.init()
    pygame.key.set_repeat(350, 50)
    return window


class App:
    """Joins a window to a session."""

    def __init__(self, window: pygame.Window, session: Session, library: Library) -> None:
        self.window, self.session, self.library = window, session, library
        self.view = View()
        self.running = True
        self.controls = Controls(window, library, self.view, lambda: setattr(self, "running", False))
        self.act = self.controls.act
        self._held: set[int] = set()
        self._shown: object = None
        self._drawn_at = self._input_at = self._notice_at = time.monotonic()
        self._stale = False
        self._typing = True
        self._game, self._typed_point, self._sounds = session.game, TypedPoint(), Sounds()
        session.study.reviews = session.has_coach = True
        self.draw()

    def run(self) -> None:
        """Loop until the window is closed."""
        # A compiling thread holds the GIL for 5 ms at a time by default, and a frame asks for it many times.
        sys.setswitchinterval(0.001)
        try:
            while self.running:
                start = time.monotonic()
                self.tick()
                active = start - self._input_at < 2 or self.canvas.animated or self.session.study.purpose
                # Not `pygame.event.wait`, which polls a thousand times a second.
                time.sleep(max(0.002, start + (_BUSY_FRAME if active else _IDLE_FRAME) - time.monotonic()))
        finally:
            self.window.hide()

    def tick(self) -> None:
        """Take the waiting input, move the session on, and draw if that changed anything."""
        events = pygame.event.get()
        for event, following in zip_longest(events, events[1:]):
            if following and event.type == following.type == pygame.MOUSEMOTION:
                continue  # A mouse can report far more often than frames are drawn.
            with self._refusals():
                self._handle(event)
            self._stale, self._input_at = True, time.monotonic()
        self._act_on_letter()
        with self._refusals():
            self.session.update()
            self.controls.update()
        self._sounds.update(self.session)
        self._tidy()
        session, view, game = self.session, self.view, self.session.game
        clocks = [clock_reading(session, colour) for colour in COLOURS]
        place = game.line, game.cursor, game.history.revision, session.document.unsaved
        opinions = id(session.watch.thoughts.get(game.position)), id(session.watch.policy(game))
        looked_up = id(session.library.entry(game)), id(session.explorer.found(game.position)), session.explorer.busy
        found = session.study.progress, len(session.study.verdicts), opinions, looked_up
        state = (place, describe(session), clocks, found, view.notice, view.form)
        due = self.canvas.animated and time.monotonic() - self._drawn_at >= _ANIMATION_FRAME
        if self._stale or due or state != self._shown:
            self._shown = state
            self.draw()

    def draw(self) -> None:
        """Draw a frame."""
        self.canvas, self.controls.grid = draw_frame(self.window.get_surface(), self.library, self.view, self.act)
        self.window.flip()
        self._stale, self._drawn_at = False, time.monotonic()
        if self.view.comment.entry:
            pygame.key.set_text_input_rect(self.view.comment.rect)  # An input method lists its candidates there.

    @contextmanager
    def _refusals(self) -> Iterator[None]:
        try:
            yield
        except GomokuError as error:  # Such as an occupied point: it fades, where a failure stays.
            self.session.say(str(error))

    def _act_on_letter(self, *, interrupted: bool = False) -> None:
        """Carry out the action of a letter that has turned out not to begin a point."""
        if name := self._typed_point.due_action(interrupted=interrupted):
            self._stale = True
            with self._refusals():
                self._act_on_key(name)

    def _act_on_key(self, name: str) -> None:
        view = self.view
        view.notice, view.keys, view.menu, view.comment.entry = None, view.keys and name == "keys", "", None
        self.act(name)

    def _tidy(self) -> None:
        """Drop from the view whatever has ended, and take up the newest notice or question."""
        view, notices, now = self.view, self.session.notices, time.monotonic()
        if view.form and view.form.closed:
            view.form = None
        if self.library.question:
            view.form, view.menu, self.library.question = question_form(self.library.question), "", None
        if view.aim and max(view.aim) >= self.session.game.start.size:
            view.aim = None
        if view.comment.entry and view.comment.node is not self.session.game.node:
            view.comment.entry = None
        if self._game is not self.session.game:
            self._game, view.study, view.excluding = self.session.game, False, False
        if notices:
            errors = [notice for notice in notices if notice.error]
            if errors or not (view.notice and view.notice.error):
                view.notice, self._notice_at = (errors or notices)[-1], now
            notices.clear()
        elif view.notice and not view.notice.error and now - self._notice_at > 4 + len(view.notice.text) / 20:
            view.notice = None

    def _handle(self, event: pygame.Event) -> None:
        self._tidy()
        view, form = self.view, self.view.form.top() if self.view.form else None
        if event.type == pygame.QUIT:  # A signal, or the end of the desktop's session: nobody is there to ask.
            self.running = False
        elif event.type == pygame.WINDOWCLOSE:
            self.act("quit")
        elif event.type == pygame.KEYDOWN:
            self._press(event)
        elif event.type == pygame.KEYUP:
            self._held.discard(event.key)
            self._typing = True
        elif event.type == pygame.WINDOWFOCUSLOST:
            self._held.clear()
        elif event.type == pygame.TEXTINPUT and self._typing:
            self._type(event.text)
        elif event.type == pygame.WINDOWLEAVE:
            view.pointer = None
        elif event.type == pygame.MOUSEMOTION:
            self._point(event.pos)
            if event.buttons[0]:
                self._click(only="graph")
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button in (pygame.BUTTON_LEFT, pygame.BUTTON_RIGHT):
            self._act_on_letter(interrupted=True)
            self._point(event.pos)
            self._click(second=event.button == pygame.BUTTON_RIGHT)
        elif event.type == pygame.MOUSEWHEEL:
            self._scroll(-event.y)
        elif event.type == pygame.DROPFILE:
            self._drop(event.file)
        elif event.type == pygame.DROPTEXT and not form and event.text:
            self.controls.files.paste(event.text)

    def _point(self, pos: tuple[int, int]) -> None:
        """Events count in the desktop's points, of which a high-density screen has fewer than pixels."""
        density = self.window.get_surface().get_width() / self.window.size[0]
        self.view.pointer, self.view.aim = (round(pos[0] * density), round(pos[1] * density)), None

    def _click(self, only: str = "", *, second: bool = False) -> None:
        self.draw()  # The zones must be those of this state and this pointer, not of the last frame.
        view, pointer = self.view, self.view.pointer or (-1, -1)
        zone = next((zone for zone in reversed(self.canvas.zones) if zone.rect.collidepoint(pointer)), None)
        name = zone.name if zone else ""
        if only and name != only:
            return
        was_writing = view.comment.entry is not None
        if name != "comment":
            view.comment.entry = None
        if zone is None or (name == "board" and was_writing) or (second and name != "board"):
            return
        view.notice = None
        self.controls.click_board(second=True) if second else zone.click()
        if name == "comment" and view.comment.entry:
            click_in_comment(view.comment, pointer)

    def _scroll(self, by: int) -> None:
        view = self.view
        if view.form:
            for row in view.form.top().rows():
                if isinstance(row, Listing):
                    row.scroll(3 * by)
        elif view.comment.entry or view.comment.rect.collidepoint(view.pointer or (-1, -1)):
            view.comment.top += by
        elif view.explorer.rect.collidepoint(view.pointer or (-1, -1)):
            view.explorer.top += by
        else:
            self.controls.step(by)

    def _type(self, text: str) -> None:
        if self.view.form:
            self.view.form.top().insert(text)
        elif entry := self.view.comment.entry:
            entry.insert(text)
            self.view.comment.follows_caret = True
            commands.comment(self.session, entry.text)

    def _press(self, event: pygame.Event) -> None:
        key, repeat, view = _key_name(event), event.key in self._held, self.view
        self._held.add(event.key)
        size, typed = self.session.game.start.size, self._typed_point
        if key.isdecimal() and typed.takes_digit() and not (view.form or view.comment.entry):
            view.aim, view.keeps_aim = typed.add_digit(key, size), False
            return
        if not repeat:
            self._act_on_letter(interrupted=True)
        entry = view.comment.entry
        # The letter that opens a panel also arrives as text, which must not land in the panel.
        self._typing = (view.form is not None or entry is not None) and (self._typing or not repeat)
        if key in ("ctrl+q", "f11") and not repeat:
            self.act(ACTION_OF_KEY[key])
        elif key == "ctrl+v" and (view.form or entry):
            self._type(clipboard())
        elif view.form:
            if not (repeat and key in ("enter", "escape")):
                view.form.top().press(key)
        elif entry and key in ("escape", "tab", "ctrl+enter"):
            view.comment.entry = None
        elif entry and key == "ctrl+c":
            copy(entry.text)
        elif entry and key not in ("ctrl+s", "ctrl+z"):
            press_in_comment(view.comment, key)
            commands.comment(self.session, entry.text)
        elif key in _ARROWS:
            self.controls.aim(*_ARROWS[key])
        elif key in _DIGITS and not repeat:
            self.controls.choose(int(key))
        elif key in tuple(ascii_lowercase[:size]) and not (repeat or view.keys) and self.session.takes_moves:
            typed.begin(key, ACTION_OF_KEY.get(key, ""), in_play=not is_studying(self.session, view))
        elif (name := ACTION_OF_KEY.get(key)) and (not repeat or name in _REPEATING):
            self._act_on_key(name)

    def _drop(self, name: str) -> None:
        form = self.view.form.top() if self.view.form else None
        if form and isinstance(form.focus, Entry):
            form.focus.set(name)
        else:
            self.view.form, self.view.notice, self.view.keys = None, None, False
            self.controls.files.open(Path(name))


def _key_name(event: pygame.Event) -> str:
    name = "enter" if event.key in (pygame.K_RETURN, pygame.K_KP_ENTER) else pygame.key.name(event.key)
    ctrl = event.mod & (pygame.KMOD_CTRL | pygame.KMOD_GUI)
    held = {
        "alt": event.mod & pygame.KMOD_ALT,
        "ctrl": ctrl,
        "shift": event.mod & pygame.KMOD_SHIFT and (ctrl or name[1:]),
    }
    return "+".join([*(modifier for modifier, down in held.items() if down), name])
