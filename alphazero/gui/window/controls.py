"""What each action of `keys.py` does."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path

import pygame

from alphazero.gui.file_form import FileForm, SaveForm
from alphazero.gui.library import Library
from alphazero.gui.new_game_form import NewGameForm
from alphazero.gui.window.frame import View, picture
from gomoku.errors import GomokuError
from gomoku.files import write_atomically

_GAME_FORMATS = {"SGF": ".sgf", "PSQ": ".psq", "Moves": ".txt"}


class Controls:
    """Carries out actions on a session and its view."""

    def __init__(self, window: pygame.Window, library: Library, view: View) -> None:
        self._window, self._library, self._view = window, library, view
        self._session = session = library.session
        self._full_screen = False
        self.handlers: dict[str, Callable[[], object]] = {
            "new": lambda: setattr(view, "form", NewGameForm(session)),
            "undo": session.undo,
            "redo": session.redo,
            "hint": session.hint,
            "move_now": session.move_now,
            "pause": session.toggle_pause,
            "swap": session.swap,
            "resign": session.resign,
            "aim": lambda: self.aim(0, 0),
            "place": lambda: session.play(view.aim) if view.aim else self.aim(0, 0),
            "open": lambda: setattr(view, "form", FileForm("Open a game", Path(session.memory.folder), library.open)),
            "save": self._save,
            "picture": self._save_picture,
            "copy": self._copy,
            "paste": lambda: library.paste(clipboard()),
            "next_game": lambda: library.turn_page(1),
            "last_game": lambda: library.turn_page(-1),
            "analyse": self._toggle_analysis,
            "policy": self._toggle_policy,
            "numbers": self._toggle_numbers,
            "back": lambda: self.step(-1),
            "forward": lambda: self.step(1),
            "back_ten": lambda: self.step(-10),
            "forward_ten": lambda: self.step(10),
            "first": lambda: session.go_to(0),
            "last": lambda: session.go_to(len(session.game.line.moves)),
            "mistake": session.next_mistake,
            "line": session.next_line,
            "bring_back": session.bring_back,
            "keys": lambda: setattr(view, "keys", not view.keys),
            "full_screen": self._toggle_full_screen,
            "dismiss": self._dismiss,
            "quit": lambda: pygame.event.post(pygame.Event(pygame.QUIT)),
        }

    def step(self, moves: int) -> None:
        """Go forward through the game, or back."""
        self._session.go_to(self._session.game.cursor + moves)

    def aim(self, dx: int, dy: int) -> None:
        """Move the keyboard's point; the first call puts it on the last move."""
        position = self._session.game.position
        if self._view.aim is None:
            self._view.aim = position.moves[-1] if position.moves else (position.size // 2, position.size // 2)
        x, y = self._view.aim
        self._view.aim = max(0, min(position.size - 1, x + dx)), max(0, min(position.size - 1, y + dy))

    def _save(self) -> None:
        def write(path: Path, overwrite: bool) -> None:
            self._library.save(path, overwrite=overwrite)

        self._ask_where("Save the game", _GAME_FORMATS, write)

    def _save_picture(self) -> None:
        encode = picture(self._session, self._view)

        def write(path: Path, overwrite: bool) -> None:
            self._library.write(path, lambda: write_atomically(path, encode()), overwrite=overwrite)

        self._ask_where("Save a picture", {"PNG": ".png"}, write)

    def _ask_where(self, title: str, formats: dict[str, str], write: Callable[[Path, bool], None]) -> None:
        stem = f"{self._session.game.start.rule}-{datetime.now():%Y-%m-%d-%H%M}"
        self._view.form = SaveForm(title, Path(self._session.memory.folder), stem, formats, write)

    def _copy(self) -> None:
        text = self._library.moves_text()
        try:
            pygame.scrap.put_text(text)
        except pygame.error as error:
            raise GomokuError(f"The clipboard refused: {error}") from None
        self._session.say(f"Copied {text[:60]}{'…' * (len(text) > 60)}")

    def _toggle_analysis(self) -> None:
        self._session.study.live = not self._session.study.live
        self._view.policy = False

    def _toggle_policy(self) -> None:
        self._view.policy = not self._view.policy
        self._session.study.live |= self._view.policy

    def _toggle_numbers(self) -> None:
        self._session.memory.numbers = not self._session.memory.numbers
        self._session.touch()

    def _toggle_full_screen(self) -> None:
        self._full_screen = not self._full_screen
        self._window.set_fullscreen(desktop=True) if self._full_screen else self._window.set_windowed()

    def _dismiss(self) -> None:
        self._view.keys, self._view.notice, self._view.aim = False, None, None
        self._session.give_up_waiting()


def clipboard() -> str:
    """Return the clipboard's text, or nothing if it holds none."""
    try:
        return pygame.scrap.get_text()
    except (pygame.error, UnicodeError):
        return ""
