"""The panels that pick a game from a list: a file's, the explorer's, a named opening, or one that the user has left."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from alphazero.analysis.opening_names import RENJU_OPENINGS, RenjuOpening
from alphazero.gui.document import Document, summary
from alphazero.gui.forms.base import Button, Entry, Form, Listing, Note, Row
from alphazero.gui.library import Library
from alphazero.gui.session import Session
from alphazero.gui.store import Earlier
from alphazero.system.text import counted
from gomoku.errors import require
from gomoku.rules import format_point

if TYPE_CHECKING:
    from alphazero.analysis.explorer import Visit

_MOST_VISITS = 20_000
"""The most of the explorer's games that are listed. They are the last of their files, which are usually the newest."""

_WITH_EVENTS = 5000
"""Of more games than this the events are not listed, since that takes each game's tree."""


class PickForm(Form):
    """Narrows a list to the names that have every typed word, and hands the chosen one's index to `accept`."""

    def __init__(
        self, title: str, names: Sequence[str], accept: Callable[[int], object], chosen: int = 0, noun: str = "game"
    ) -> None:
        super().__init__(title, [Button("Open", lambda: accept(self.index))])
        self.search = self.focus = Entry("Search", example="a name, a result, or the first moves")
        self._noun = noun
        self._names, self._sought, self._found = names, "", list(range(len(names)))
        self.listing = Listing(counted(len(names), noun), list(names), height=14)
        self.listing.choose(chosen)

    @property
    def index(self) -> int:
        """The place of the chosen name among all."""
        self._narrow()
        require(bool(self._found), f"No {self._noun} is listed")
        return self._found[self.listing.chosen]

    def rows(self) -> list[Row]:
        self._narrow()
        return [self.listing, self.search]

    def press(self, key: str) -> None:
        if not self.listing.step(key):
            super().press(key)

    def click(self, index: int) -> None:
        """Choose a game; a second click opens it."""
        if index == self.listing.chosen:
            self.push(self.buttons[-1])
        self.listing.choose(index)

    def _narrow(self) -> None:
        if self.search.text != self._sought:
            self._sought, words = self.search.text, self.search.text.casefold().split()
            self._found = [i for i, name in enumerate(self._names) if all(word in name.casefold() for word in words)]
            title = f"{len(self._found):,} of {counted(len(self._names), self._noun)}"
            self.listing = Listing(title, [self._names[index] for index in self._found], 0, height=14)


def list_games(document: Document) -> list[str]:
    """Return a line for each game."""
    lines = []
    for index, record in enumerate(document.records):
        tree = document.trees.get(index)
        parts = [f"{index + 1}. {summary(tree.header() if tree else record, len(record.moves))}"]
        if len(document.records) <= _WITH_EVENTS:
            parts += [value[:60] for name in ("GN", "EV", "DT") for value in record.tree.properties.get(name, ())[:1]]
        parts.append("".join(format_point(move, record.size) for move in record.moves[:5]))
        lines.append(", ".join(filter(None, [*parts, "not saved" if tree and tree.changed else ""])))
    return lines


def list_earlier(entries: Sequence[Earlier]) -> list[str]:
    """Return a line for each game or file that has been left."""
    return [f"{each.time:%Y-%m-%d %H:%M}   {each.title}{', not saved' if each.unsaved else ''}" for each in entries]


def games_form(library: Library) -> Form:
    """Return the list of the open file's games."""
    document = library.session.document
    require(len(document.records) > 1, "This is not one of a file's several games")
    return PickForm(document.title, list_games(document), library.turn_to, document.index)


def visits_form(session: Session, show: "Callable[[Visit], object]") -> Form:
    """Return the list of the explorer's games that reached the position on show."""
    found = session.explorer.found(session.game.position)
    require(found is not None and bool(found.games), "None of the games reached this position")
    assert found is not None
    visits, names = list(found.games[-_MOST_VISITS:]), []
    for each in (visit.found for visit in visits):
        game = each.game if each.result == each.game.result else replace(each.game, result=each.result)
        names.append(", ".join(filter(None, [summary(game, len(game.moves)), each.event, each.date])))
    part = f": the last {len(visits):,} of {len(found.games):,}" if len(found.games) > len(visits) else ""
    form = PickForm(f"Games with this position{part}", names, lambda index: show(visits[index]))
    form.search.example = "a name, a result, an event or a date"
    return form


def openings_form(show: Callable[[RenjuOpening], object]) -> Form:
    """Return the list of the 26 openings."""
    names = [f"{each}, {' '.join(format_point(move, 15) for move in each.moves)}" for each in RENJU_OPENINGS]
    form = PickForm("The openings of renju", names, lambda index: show(RENJU_OPENINGS[index]), noun="opening")
    form.search.example = "a name, a number such as D4, or a third move"
    return form


def earlier_form(session: Session, go_back: Callable[[Earlier], object]) -> Form:
    """Return the one list of the games and files that have been left. Work that is not saved can be discarded there."""
    entries = session.store.earlier()
    form = PickForm("My games", list_earlier(entries), lambda index: go_back(entries[index]))
    form.search.example = "a name, a result or a date"

    def discard(entry: Earlier) -> None:
        session.store.discard(entry)
        form.closed = True

    def ask() -> bool:
        entry = entries[form.index]
        finished = entry.file and entry.file.parent == session.store.games_folder and not entry.unsaved
        require(not finished, f"A finished game is a file, which stays until you delete it: {entry.file}")
        note = Note(
            f"{entry.title}: " + ("what is not saved will be lost." if entry.unsaved else "it leaves this list.")
        )
        form.child = Form("Discard it?", [Button("Discard", lambda: discard(entry))], [note])
        form.child.focus = form.child.buttons[0]
        return False

    form.buttons.insert(1, Button("Discard", ask))
    return form
