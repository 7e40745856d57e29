"""The window's loop: input, the session's update, and a frame when something has changed."""

import locale
import os
import sys
import time
from itertools import zip_longest
from pathlib import Path

import pygame

from alphazero.gui.file_form import FileForm
from alphazero.gui.form import Entry
from alphazero.gui.keys import ACTION_OF_KEY
from alphazero.gui.library import Library
from alphazero.gui.session import Session
from alphazero.gui.status import describe
from alphazero.gui.window import sprites
from alphazero.gui.window.controls import Controls, clipboard
from alphazero.gui.window.frame import View, draw_frame
from gomoku.errors import GomokuError

_TITLE = "Gomoku Zero"
_ARROWS = {"shift+left": (-1, 0), "shift+right": (1, 0), "shift+up": (0, -1), "shift+down": (0, 1)}
_REPEATING = {"back", "forward", "back_ten", "forward_ten", "undo", "redo", "next_game", "last_game"}
_BUSY_FRAME, _IDLE_FRAME, _ANIMATION_FRAME = 1 / 60, 1 / 25, 1 / 10


def open_window() -> pygame.Window:
    """Show the window; raise `GomokuError` if there is no display."""
    os.environ.setdefault("SDL_WINDOWS_DPI_AWARENESS", "permonitorv2")
    os.environ.setdefault("SDL_VIDEO_ALLOW_SCREENSAVER", "1")
    os.environ.setdefault("SDL_MOUSE_FOCUS_CLICKTHROUGH", "1")
    os.environ.setdefault("SDL_VIDEO_X11_WMCLASS", "gomoku-zero")
    if sys.platform == "linux":  # X11 takes the pixels as they are; a detour through OpenGL only costs time.
        os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "1" if os.environ.get("WAYLAND_DISPLAY") else "0")
    advice = "`--text` plays in the terminal"
    try:
        pygame.display.init()
        # With no display, SDL falls back on a driver whose window nobody can see.
        if pygame.display.get_driver() in ("dummy", "offscreen", "evdev") and not os.environ.get("SDL_VIDEODRIVER"):
            raise GomokuError(f"there is no display to open a window on; {advice}")
        width, height = pygame.display.get_desktop_sizes()[0]
        scale = max(0.72, min(0.9 * width / 1040, 0.82 * height / 700))
        size = round(1012 * scale), round(680 * scale)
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
        self.controls = Controls(window, library, self.view)
        self.running = True
        self._held: set[int] = set()
        self._shown: object = None
        self._drawn_at = self._input_at = self._notice_at = time.monotonic()
        self._stale = False
        self._typing = True
        session.study.reviews = True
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
            try:
                self._handle(event)
            except GomokuError as error:  # A refusal, such as an occupied point: it fades, where a failure stays.
                self.session.say(str(error))
            self._stale, self._input_at = True, time.monotonic()
        self.session.update()
        self._tidy()
        session, view = self.session, self.view
        state = (id(session.game), session.game.position, describe(session), session.study.progress, view.notice)
        due = self.canvas.animated and time.monotonic() - self._drawn_at >= _ANIMATION_FRAME
        if self._stale or due or state != self._shown:
            self._shown = state
            self.draw()

    def draw(self) -> None:
        """Draw a frame."""
        self.canvas, self.grid = draw_frame(self.window.get_surface(), self.library, self.view, self.act)
        self.window.flip()
        self._stale, self._drawn_at = False, time.monotonic()

    def act(self, name: str) -> None:
        """Carry out an action of `keys.py`."""
        self.controls.handlers[name]()

    def _tidy(self) -> None:
        """Drop from the view whatever has ended, and take up the newest notice."""
        view, notices, now = self.view, self.session.notices, time.monotonic()
        if view.form and view.form.closed:
            view.form = None
        if view.aim and max(view.aim) >= self.session.game.start.size:
            view.aim = None
        view.policy &= self.session.study.live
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
        if event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
            self.running = False
        elif event.type == pygame.KEYDOWN:
            self._press(event)
        elif event.type == pygame.KEYUP:
            self._held.discard(event.key)
            self._typing = True
        elif event.type == pygame.WINDOWFOCUSLOST:
            self._held.clear()
        elif event.type == pygame.TEXTINPUT and form and self._typing:
            form.insert(event.text)
        elif event.type == pygame.WINDOWLEAVE:
            view.pointer = None
        elif event.type == pygame.MOUSEMOTION:
            self._point(event.pos)
            if event.buttons[0]:
                self._click(only="graph")
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            self._point(event.pos)
            self._click()
        elif event.type == pygame.MOUSEWHEEL:
            if isinstance(form, FileForm):
                form.listing.scroll(-3 * event.y)
            elif not form:
                self.controls.step(-event.y)
        elif event.type == pygame.DROPFILE:
            self._drop(event.file)
        elif event.type == pygame.DROPTEXT and not form and event.text:
            self.library.paste(event.text)

    def _point(self, pos: tuple[int, int]) -> None:
        """Events count in the desktop's points, of which a high-density screen has fewer than pixels."""
        density = self.window.get_surface().get_width() / self.window.size[0]
        self.view.pointer, self.view.aim = (round(pos[0] * density), round(pos[1] * density)), None

    def _click(self, only: str = "") -> None:
        self.draw()  # The zones must be those of this state and this pointer, not of the last frame.
        pointer = self.view.pointer or (-1, -1)
        zone = next((zone for zone in reversed(self.canvas.zones) if zone.rect.collidepoint(pointer)), None)
        if zone and only in ("", zone.name):
            self.view.notice = None
            zone.click()

    def _press(self, event: pygame.Event) -> None:
        key, repeat, view = _key_name(event), event.key in self._held, self.view
        self._held.add(event.key)
        # The letter that opens a panel also arrives as text, which must not land in the panel.
        self._typing = view.form is not None and (self._typing or not repeat)
        if key in ("ctrl+q", "f11") and not repeat:
            self.act(ACTION_OF_KEY[key])
        elif view.form:
            form = view.form.top()
            if key == "ctrl+v":
                form.insert(clipboard())
            elif not (repeat and key in ("enter", "escape")):
                form.press(key)
        elif key in _ARROWS:
            self.controls.aim(*_ARROWS[key])
        elif (name := ACTION_OF_KEY.get(key)) and (not repeat or name in _REPEATING):
            view.notice, view.keys = None, view.keys and name == "keys"
            self.act(name)

    def _drop(self, name: str) -> None:
        form = self.view.form.top() if self.view.form else None
        if form and isinstance(form.focus, Entry):
            form.focus.set(name)
        else:
            self.view.form, self.view.notice, self.view.keys = None, None, False
            self.library.open(Path(name))


def _key_name(event: pygame.Event) -> str:
    name = "enter" if event.key in (pygame.K_RETURN, pygame.K_KP_ENTER) else pygame.key.name(event.key)
    ctrl, shift = event.mod & (pygame.KMOD_CTRL | pygame.KMOD_GUI), event.mod & pygame.KMOD_SHIFT and len(name) > 1
    return "alt+" * bool(event.mod & pygame.KMOD_ALT) + "ctrl+" * bool(ctrl) + "shift+" * bool(shift) + name
