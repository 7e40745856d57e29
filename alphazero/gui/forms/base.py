"""What a panel is made of: rows, buttons and a focus."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from gomoku.errors import GomokuError

_MAX_TEXT, _MAX_PARAGRAPHS = 4000, 100_000


@dataclass(eq=False)
class Options:
    """One of a few words."""

    label: str
    words: Sequence[str]
    value: str
    presets: Sequence[str] = ()
    """Of many words, show only these and the value, with buttons to step through the rest."""

    def step(self, by: int) -> None:
        """Choose a neighbour, stopping at the ends."""
        self.value = self.words[max(0, min(len(self.words) - 1, self.words.index(self.value) + by))]


@dataclass(eq=False)
class Entry:
    """A line of text, or with `multiline` several."""

    label: str
    text: str = ""
    example: str = ""
    browse: Callable[[], None] | None = None
    after: int = 0
    """How many letters follow the caret."""

    selected: bool = False
    """Whether typing replaces the whole text."""

    multiline: bool = False

    @property
    def caret(self) -> int:
        """The index at which typing goes in."""
        return len(self.text) - self.after

    def set(self, text: str, *, selected: bool = False) -> None:
        """Replace the text."""
        self.text, self.after, self.selected = text, 0, selected

    def insert(self, text: str) -> None:
        """Type or paste."""
        if self.selected:
            self.set("")
        room = max(0, (_MAX_PARAGRAPHS if self.multiline else _MAX_TEXT) - len(self.text))
        text = "".join(sign for sign in text[:room] if sign.isprintable() or (self.multiline and sign in "\n\u3000"))
        self.text = self.text[: self.caret] + text + self.text[self.caret :]

    def press(self, key: str) -> None:
        """Take an editing key; others do nothing."""
        caret = self.caret
        moves = {"left": self.after + 1, "right": self.after - 1, "home": len(self.text), "end": 0}
        if key == "ctrl+a":
            self.selected = True
        elif key in moves:
            self.after, self.selected = max(0, min(len(self.text), moves[key])), False
        elif key in ("backspace", "delete") and self.selected:
            self.set("")
        elif key == "backspace" and caret:
            self.text = self.text[: caret - 1] + self.text[caret:]
        elif key == "delete" and self.after:
            self.text, self.after = self.text[:caret] + self.text[caret + 1 :], self.after - 1


@dataclass(eq=False)
class Listing:
    """A list that scrolls; a folder's name ends in a slash."""

    title: str = ""
    names: list[str] = field(default_factory=list)
    chosen: int = -1
    top: int = 0
    height: int = 11

    def choose(self, index: int) -> None:
        """Choose the nearest name that there is, and bring it into view."""
        self.chosen = index = min(len(self.names) - 1, max(0, index))
        self.top = max(0, min(self.top, index), index - self.height + 1)

    def step(self, key: str) -> bool:
        """Move the choice, and return whether the key is one that does."""
        steps = {"down": 1, "up": -1, "page down": self.height, "page up": -self.height}
        if moves := key in steps and bool(self.names):
            self.choose(self.chosen + steps[key])
        return moves

    def scroll(self, by: int) -> None:
        """Move the view, keeping it full."""
        self.top = max(0, min(len(self.names) - self.height, self.top + by))


@dataclass(eq=False)
class Button:
    """A way to end a panel."""

    label: str
    press: Callable[[], object]


@dataclass(eq=False)
class Note:
    """A sentence to read."""

    text: str
    aside: bool = False
    """Whether it explains the row above, on one line."""


Row = Options | Entry | Listing | Note


class Form:
    """A panel. Enter presses its last button, unless another has the focus; Escape closes it."""

    def __init__(self, title: str, buttons: Sequence[Button], rows: Sequence[Row] = ()) -> None:
        self.title = title
        self.buttons = [Button("Cancel", lambda: None), *buttons]
        self.error = ""
        self.closed = False
        self.child: Form | None = None
        """A panel that this one has opened above itself."""

        self.focus: Row | Button | None = None
        self._rows = list(rows)

    def rows(self) -> list[Row]:
        """Return the rows to show now."""
        return self._rows

    def top(self) -> "Form":
        """Return the panel that takes the input."""
        if self.child and self.child.closed:
            self.child = None
        return self.child.top() if self.child else self

    def push(self, button: Button) -> None:
        """Press a button. The panel stays open if that fails, or if the button's function returns False."""
        try:
            self.closed = button.press() is not False
        except GomokuError as error:
            self.error = str(error)

    def click(self, index: int) -> None:
        """Take a click on a name of the panel's listing."""

    def insert(self, text: str) -> None:
        """Type or paste into the row with the focus."""
        if isinstance(self.focus, Entry):
            self.focus.insert(text)

    def press(self, key: str) -> None:
        """Take a key, named as in `keys.py`."""
        focus, self.error = self.focus, ""
        if key == "escape":
            self.closed = True
        elif key == "enter":
            self.push(focus if isinstance(focus, Button) else self.buttons[-1])
        elif key in ("tab", "down", "shift+tab", "up"):
            self._move_focus(1 if key in ("tab", "down") else -1)
        elif isinstance(focus, Entry):
            focus.browse() if key == "ctrl+o" and focus.browse else focus.press(key)
        elif key in ("left", "right"):
            (focus.step if isinstance(focus, Options) else self._move_focus)(1 if key == "right" else -1)

    def _move_focus(self, by: int) -> None:
        stops: list[Row | Button] = [*(row for row in self.rows() if isinstance(row, Options | Entry)), *self.buttons]
        self.focus = stops[(stops.index(self.focus) + by) % len(stops) if self.focus in stops else 0]
