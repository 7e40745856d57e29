"""The panel that picks a file to open or to write."""

import os
from collections.abc import Callable, Mapping
from itertools import islice
from pathlib import Path

from alphazero.gui.forms.base import Button, Entry, Form, Listing, Note, Options, Row
from alphazero.nn.model import LATEST
from gomoku.errors import GomokuError

_MAX_LISTED = 5000


class FileForm(Form):
    """Browses folders, and hands an existing file to `accept`."""

    def __init__(self, title: str, folder: Path, accept: Callable[[Path], object]) -> None:
        super().__init__(title, [Button("Open", self._submit)])
        self.listing = Listing()
        self.name = Entry("Name", example="a file, a folder or a path")
        self.focus = self.name
        self.folder = folder
        self._accept = accept
        try:
            self._enter(folder if os.path.isdir(folder) else Path.cwd())
        except GomokuError as error:
            self.error = str(error)

    def rows(self) -> list[Row]:
        return [self.listing, self.name]

    def press(self, key: str) -> None:
        if self.listing.step(key):
            self._choose(self.listing.chosen)
        else:
            super().press(key)

    def click(self, index: int) -> None:
        """Enter a folder or choose a file; a second click takes the file."""
        again, self.error, typed = index == self.listing.chosen, "", self.name.text
        self._choose(index)
        if self.name.text.endswith("/"):
            self.push(self.buttons[-1])
            self._keep(typed)
        elif again:
            self.push(self.buttons[-1])

    def _choose(self, index: int) -> None:
        self.listing.choose(index)
        self.name.set(self.listing.names[index], selected=True)
        self.focus = self.name

    def _submit(self) -> object:
        text = self.name.text.strip().strip('"')
        if not text:
            raise GomokuError("Choose a file, or type its name")
        path = self.folder / os.path.expanduser(text)
        if not os.path.isdir(path):
            return self._take(path)
        self._enter(path)
        self._keep("")
        return False

    def _take(self, path: Path) -> object:
        if not os.path.isfile(path):
            raise GomokuError(f"{path}: no such file")
        return self._accept(path)

    def _lists(self, folder: Path, name: str) -> bool:
        """Whether to list an entry of a folder. The name of a folder ends in a slash."""
        return True

    def _keep(self, typed: str) -> None:
        """Set the name after a change of folder."""
        self.name.set("")

    def _enter(self, folder: Path) -> None:
        folder = Path(os.path.abspath(folder))
        try:
            with os.scandir(folder) as entries:
                shown = (entry for entry in islice(entries, _MAX_LISTED) if not entry.name.startswith("."))
                names = [entry.name + ("/" if os.path.isdir(entry) else "") for entry in shown]
                names = [name for name in names if self._lists(folder, name)]
        except OSError as error:
            raise GomokuError(f"{folder}: {error.strerror}") from None
        names.sort(key=lambda name: (not name.endswith("/"), name.casefold()))
        self.folder, self.listing = folder, Listing(str(folder), ["../"] * (folder != folder.parent) + names)


class CollectionForm(FileForm):
    """Hands `accept` a file of games, or the folder that is being browsed."""

    def __init__(self, folder: Path, accept: Callable[[Path], object]) -> None:
        super().__init__("Explore a file or a folder of games", folder, accept)
        self.buttons.insert(1, Button("This whole folder", lambda: accept(self.folder)))


class ModelForm(FileForm):
    """Lists only what can play. Choosing a run folder takes it, since its models are picked by their step."""

    def __init__(self, folder: Path, accept: Callable[[Path], object], title: str = "Choose a run or a model") -> None:
        super().__init__(title, folder, accept)

    def _submit(self) -> object:
        path = self.folder / os.path.expanduser(self.name.text.strip().strip('"'))
        is_run = path.name != ".." and os.path.isfile(path / LATEST)
        return self._accept(path) if is_run else super()._submit()

    def _lists(self, folder: Path, name: str) -> bool:
        if name in ("checkpoints/", "replay/"):  # A run keeps its trainer's state and its games there.
            return not os.path.isfile(folder / LATEST)
        return name.endswith("/") or (name.endswith(".safetensors") and not name.startswith(("state-", "games-")))


class SaveForm(FileForm):
    """Hands `write` a path, and whether the user has agreed to replace what is there."""

    def __init__(
        self, title: str, folder: Path, stem: str, formats: Mapping[str, str], write: Callable[[Path, bool], object]
    ) -> None:
        """`formats` maps a label to a suffix. A suffix that the user types wins over the label."""
        super().__init__(title, folder, lambda path: None)
        self.buttons[-1].label = "Save"
        self.format = Options("Format", list(formats), next(iter(formats)))
        self.name.set(stem, selected=True)
        self._stem, self._formats, self._write = stem, formats, write
        self.more: list[Row] = []
        """Further rows, which are the caller's to read."""

    def rows(self) -> list[Row]:
        return [self.listing, self.name, self.format, *self.more]

    def _keep(self, typed: str) -> None:
        self.name.set(typed if typed and not typed.endswith("/") else self._stem, selected=True)

    def _take(self, path: Path) -> object:
        if path.suffix.lower() not in self._formats.values():
            path = path.with_name(path.name + self._formats[self.format.value])
        if not os.path.isdir(path.parent):
            raise GomokuError(f"{path.parent}: no such folder")
        if not os.path.lexists(path):
            return self._write(path, False)

        def replace() -> None:
            self._write(path, True)
            self.closed = True

        self.child = Form("Replace the file?", [Button("Replace", replace)], [Note(f"{path} exists already.")])
        self.child.focus = self.child.buttons[0]  # A second Enter must not be enough to lose a file.
        return False
