"""Changes to a tree, and the way back from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from gomoku.records import Node
from gomoku.rules import Colour, Outcome

Properties = dict[str, list[str]]
Names = Mapping[Colour, str]

_DEPTH = 1000


class Ending(NamedTuple):
    """How the line along `path` ended."""

    path: list[Node]
    result: Outcome
    reason: str = ""

    @property
    def node(self) -> Node:
        """The line's last node."""
        return self.path[-1]


@dataclass(slots=True)
class _Change:
    """All that a change replaced."""

    what: str
    path: list[Node]
    endings: tuple[Ending, ...]
    names: Names | None = None
    nodes: dict[int, tuple[Node, list[Node], Properties]] = field(default_factory=dict)


class History:
    """Gives a node new children or properties, and never alters the old ones.

    So those can be put back, and another thread can write the tree out while it is being edited.
    """

    def __init__(self, names: Names) -> None:
        self.names = names
        self.endings: tuple[Ending, ...] = ()
        self.revision = 0
        """Grows with every change, and with every undo."""

        self.travelled_at = 0
        """The revision that the last undo or redo made."""

        self.done: list[_Change] = []
        self.undone: list[_Change] = []
        self._open: _Change | None = None

    def begin(self, what: str, path: list[Node], *, join: bool = False) -> None:
        """Start a change at the end of `path`, or with `join` go on with one of that name.

        All that is set until the next one begins is undone with it.
        """
        if not (join and self._open and self._open.what == what):
            self._open = _Change(what, path, self.endings)

    def set(self, node: Node, *, children: list[Node] | None = None, properties: Properties | None = None) -> None:
        """Replace a node's children or its properties."""
        if self._open:
            self._open.nodes.setdefault(id(node), (node, node.children, node.properties))
        node.children = node.children if children is None else children
        node.properties = node.properties if properties is None else properties
        self._changed()

    def set_ending(self, node: Node, ending: Ending | None) -> None:
        """Replace the ending at a node."""
        self.endings = (*(each for each in self.endings if each.node is not node), *filter(None, [ending]))
        self._changed()

    def set_names(self, names: Names) -> None:
        """Replace the names of the players."""
        if self._open and self._open.names is None:
            self._open.names = self.names
        self.names = names
        self._changed()

    def travel(self, path: list[Node], *, back: bool) -> tuple[str, list[Node]]:
        """Undo or redo one change, from the end of `path`. Return what it was, and the path to show."""
        source, target = (self.done, self.undone) if back else (self.undone, self.done)
        change, self._open = source.pop(), None
        target.append(reverse := _Change(change.what, path, self.endings))
        for key, (node, children, properties) in change.nodes.items():
            reverse.nodes[key] = node, node.children, node.properties
            node.children, node.properties = children, properties
        self.endings = change.endings
        if change.names is not None:
            self.names, reverse.names = change.names, self.names
        self.travelled_at = self.revision = self.revision + 1
        return change.what, change.path

    def _changed(self) -> None:
        self.revision += 1
        self.undone = []
        if self._open and not (self.done and self.done[-1] is self._open):
            self.done = [*self.done[-_DEPTH:], self._open]
