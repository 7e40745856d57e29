"""The actions that change which game is on show or write it out, and the question before work is left behind."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path

import pygame

from alphazero.analysis.opening_names import RenjuOpening
from alphazero.gui import commands
from alphazero.gui.choice import Choice
from alphazero.gui.document import LIBRARY_FORMATS, Document
from alphazero.gui.forms.base import Form, Options
from alphazero.gui.forms.files import CollectionForm, FileForm, SaveForm
from alphazero.gui.forms.lists import earlier_form, games_form, openings_form, visits_form
from alphazero.gui.forms.new_game import NewGameForm
from alphazero.gui.forms.small import details_form
from alphazero.gui.library import Library, Question
from alphazero.gui.store import Earlier
from alphazero.gui.window.frame import picture
from alphazero.gui.window.view import View
from gomoku.errors import GomokuError, require
from gomoku.files import write_atomically
from gomoku.records import GameRecord

_GAME_FORMATS = {"SGF": ".sgf", "RenLib": ".lib", "PSQ": ".psq", "Moves": ".txt"}


class FileControls:
    """Carries out the actions of the Game menu."""

    def __init__(self, library: Library, view: View, stop: Callable[[], object]) -> None:
        """`stop` closes the window."""
        self._library, self._view = library, view
        self._session = session = library.session
        self.handlers: dict[str, Callable[[], object]] = {
            "new": lambda: self._show(NewGameForm(session, self._begin, from_here=session.editing)),
            "puzzles": lambda: self._leave(lambda discard: session.puzzles.set_next(discard=discard)),
            "open": lambda: self._show(FileForm("Open a game", Path(session.memory.folder), self.open)),
            "my_games": lambda: self._show(earlier_form(session, self._go_back)),
            "games": self._list_games,
            "openings": lambda: self._show(openings_form(self._show_opening)),
            "explore": self._toggle_explorer,
            "next_game": lambda: library.turn_page(1),
            "last_game": lambda: library.turn_page(-1),
            "details": lambda: self._show(details_form(session)),
            "save": self._save,
            "save_as": self._save_as,
            "picture": self._save_picture,
            "copy": self._copy,
            "paste": lambda: self.paste(clipboard()),
            "quit": lambda: self._leave(lambda discard: self._quit(discard, stop)),
        }

    def open(self, path: Path) -> None:
        """Show a file."""
        self._leave(lambda discard: self._library.open(path, discard=discard))

    def paste(self, text: str) -> None:
        """Show a text's game, or set up its stones."""
        require(bool(text.strip()), "There are no moves to paste")
        self._leave(lambda discard: self._library.paste(text, discard=discard))

    def _leave(self, go: Callable[[bool], object]) -> None:
        """Call `go` with whether to discard the document on show, once the user has said what becomes of its changes.

        A game with no file is kept among the recent ones unasked, if it can be.
        """
        document, safe = self._session.document, self._session.store.safe
        if not document.unsaved or document.empty or (safe and not document.file):
            go(False)
            return
        answers = {"Discard": lambda: go(True), "Keep for later": lambda: go(False)}
        text = f"{document.title} has changes that are not saved. "
        if safe:
            text += "What you keep for later is under My games."
        else:
            del answers["Keep for later"]
        answers["Save"] = lambda: self._save(lambda: go(False))
        self._library.question = Question("Save the changes?", text, answers)

    def _show(self, form: Form) -> None:
        self._view.form = form

    def _begin(self, choice: Choice) -> None:
        self._leave(lambda discard: self._session.new_game(choice, discard=discard))

    def _list_games(self) -> None:
        """List the explorer's games while it is open, and otherwise the file's."""
        if self._session.explorer.path is None:
            self._show(games_form(self._library))
            return
        show = self._library.show_visit
        self._show(visits_form(self._session, lambda visit: self._leave(lambda discard: show(visit, discard=discard))))

    def _toggle_explorer(self) -> None:
        session = self._session

        def explore(path: Path) -> None:
            session.explorer.open(path, session.game.start.rule)
            self._view.study = True

        if session.explorer.path:
            session.explorer.close()
        else:
            self._show(CollectionForm(Path(session.memory.folder), explore))

    def _show_opening(self, opening: RenjuOpening) -> None:
        session = self._session
        if session.document.is_library and session.game.start.size == 15:
            commands.show_opening(session, opening.moves)
            return
        document = Document([GameRecord(15, "renju", list(opening.moves))])
        self._leave(lambda discard: session.take_up(document, discard=discard))

    def _go_back(self, entry: Earlier) -> None:
        self._leave(lambda discard: self._library.go_back(entry, discard=discard))

    def _quit(self, discard: bool, stop: Callable[[], object]) -> None:
        if discard:
            self._session.take_up(Document.holding(self._session.memory.choice.game()), discard=True)
        stop()

    def _save(self, then: Callable[[], object] | None = None) -> None:
        if home := self._library.home:
            self._library.save(home, overwrite=True, then=then)
        else:
            self._save_as(then)

    def _save_as(self, then: Callable[[], object] | None = None) -> None:
        which = Options("Games", ("All", "This one"), "All")

        def write(path: Path, overwrite: bool) -> None:
            self._library.save(path, overwrite=overwrite, only_shown=which.value != "All", then=then)

        form, file = self._ask_where("Save the game", _GAME_FORMATS, write), self._session.document.file
        if len(self._session.document.records) > 1:
            form.more.append(which)
        if file and file.path.suffix.lower() in LIBRARY_FORMATS and self._session.game.start.size == 15:
            form.format.value = "RenLib"

    def _save_picture(self) -> None:
        encode = picture(self._session, self._view)

        def write(path: Path, overwrite: bool) -> None:
            self._library.write(path, lambda: write_atomically(path, encode()), overwrite=overwrite)

        self._ask_where("Save a picture", {"PNG": ".png"}, write)

    def _ask_where(self, title: str, formats: dict[str, str], write: Callable[[Path, bool], None]) -> SaveForm:
        session, file = self._session, self._session.document.file
        stem = file.path.stem if file else f"{session.game.start.rule}-{datetime.now():%Y-%m-%d-%H%M}"
        self._show(form := SaveForm(title, Path(session.memory.folder), stem, formats, write))
        return form

    def _copy(self) -> None:
        text = self._library.moves_text()
        copy(text)
        self._session.say(f"Copied {text[:60]}{'…' if len(text) > 60 else ''}")


def clipboard() -> str:
    """Return the clipboard's text, or nothing if it holds none."""
    try:
        return pygame.scrap.get_text()
    except (pygame.error, UnicodeError):
        return ""


def copy(text: str) -> None:
    """Put a text on the clipboard."""
    try:
        pygame.scrap.put_text(text)
    except pygame.error as error:
        raise GomokuError(f"The clipboard refused: {error}") from None
