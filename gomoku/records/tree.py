"""A game's tree of moves. Nothing here recurses, so a tree may have any depth."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from gomoku.errors import GomokuError
from gomoku.rules import MAX_SIZE, Colour, Point, other

POINTS: dict[str, Point] = {chr(97 + x) + chr(97 + y): (x, y) for x in range(MAX_SIZE) for y in range(MAX_SIZE)}
"""SGF's two letters for each point of the largest board."""

LETTERS = {point: letters for letters, point in POINTS.items()}
SETUP: dict[str, Colour | None] = {"AE": None, "AB": "black", "AW": "white"}
MARKS = ("CR", "MA", "SQ", "TR")

_UNPACKING = threading.RLock()
"""A window saves a tree on one thread while it shows it on another, and both must get the same children."""

_Flat = list[tuple[Point | None, Colour | None, dict[str, list[str]], int]]


class Node:
    """A move and what is said of it. With a `colour` but no `move` it is a pass; with neither, nobody moves.

    `properties` has SGF's names, each with its values as plain text. The first of `children` is the main line.
    """

    __slots__ = ("children", "colour", "move", "properties")

    def __init__(self, move: Point | None = None, colour: Colour | None = None) -> None:
        self.move = move
        self.colour = colour
        self.properties: dict[str, list[str]] = {}
        self.children: list[Node] = []

    @property
    def comment(self) -> str:
        """The text of `C`."""
        return "\n".join(self.properties.get("C", ()))

    @comment.setter
    def comment(self, text: str) -> None:
        if text:
            self.properties["C"] = [text]
        else:
            self.properties.pop("C", None)

    @property
    def labels(self) -> dict[Point, str]:
        """The text that `LB` puts on each point."""
        return {POINTS[value[:2]]: value[3:] for value in self.properties.get("LB", ()) if value[:2] in POINTS}

    def points(self, name: str) -> list[Point]:
        """Return the points that a property lists, with rectangles such as `aa:cc` filled in."""
        return list(dict.fromkeys(point for value in self.properties.get(name, ()) for point in rectangle(value)))

    def child(self, move: Point | None, colour: Colour) -> Node:
        """Return the child with this move, which is added as the last variation if there is none."""
        for child in self.children:
            if (child.move, child.colour) == (move, colour):
                return child
        self.children.append(Node(move, colour))
        return self.children[-1]

    def add_line(self, moves: Iterable[Point | None], first: Colour) -> Node:
        """Follow or add alternate moves, None for a pass, and return the last node. Legality is not checked."""
        node = self
        for move in moves:
            node, first = node.child(move, first), other(first)
        return node

    def main_line(self) -> Iterator[Node]:
        """Yield this node, and then the first child at every step."""
        node = self
        yield node
        while node.children:
            yield (node := node.children[0])

    def walk(self) -> Iterator[Node]:
        """Yield this node and all below it, parents first and variations in order. This unpacks a whole library."""
        stack = [self]
        while stack:
            yield (node := stack.pop())
            stack += reversed(node.children)

    def path_to(self, name: str) -> list[Node] | None:
        """Return the nodes from this one down to the first that has a property, if any has."""
        path: list[Node] = []
        stack = [(self, 0)]
        while stack:
            node, depth = stack.pop()
            if node._may_hold(name):
                path[depth:] = [node]
                if name in node.properties:
                    return path
                stack += [(child, depth + 1) for child in reversed(node.children)]
        return None

    def count_moves(self) -> int:
        """Return the number of moves and passes in this node and below it. A library stays packed."""
        count, stack = 0, [self]
        while stack:
            node = stack.pop()
            known = node._known_move_count()
            count += node.colour is not None if known is None else known
            stack += node.children if known is None else ()
        return count

    def copy(self) -> Node:
        """Return an independent tree."""
        top = Node()
        waiting = [(self, top)]
        while waiting:
            node, parent = waiting.pop()
            parent.children.append(twin := node._twin())
            if not node.packed:
                twin.properties = {name: list(values) for name, values in node.properties.items()}
                twin.children = []
                waiting += [(child, twin) for child in reversed(node.children)]
        return top.children[0]

    @property
    def packed(self) -> bool:
        """Whether this node and all below it are still stored compactly, as they were read."""
        return False

    def _twin(self) -> Node:
        """Return a new node of the same kind and move. A packed one stands for the same stored tree."""
        return Node(self.move, self.colour)

    def _may_hold(self, name: str) -> bool:
        return True

    def _known_move_count(self) -> int | None:
        return None

    def __eq__(self, another: object) -> bool:
        return self is another or (isinstance(another, Node) and self._flatten() == another._flatten())

    def __reduce__(self) -> tuple[object, ...]:
        return _unflatten, (self._flatten(),)  # Left alone, `pickle` and `deepcopy` would recurse once a move.

    def __repr__(self) -> str:
        return f"<Node {self.colour} {self.move} {self.properties}, {len(self.children)} children>"

    def _flatten(self) -> _Flat:
        return [(node.move, node.colour, node.properties, len(node.children)) for node in self.walk()]


class LazyNode(Node):
    """A node whose properties and children stay in the form that they were read in until either is first used."""

    __slots__ = ("_children", "_properties")
    _children: list[Node] | None
    _properties: dict[str, list[str]]

    def __init__(self, move: Point | None = None, colour: Colour | None = None) -> None:
        self.move, self.colour, self._children = move, colour, None

    @property
    def packed(self) -> bool:
        """Whether neither the properties nor the children have been used."""
        return self._children is None

    @property
    def children(self) -> list[Node]:
        """The nodes that follow, the main line first."""
        return self._unpacked_children()

    @children.setter
    def children(self, children: list[Node]) -> None:
        self._unpacked_children()
        self._children = children

    @property
    def properties(self) -> dict[str, list[str]]:
        """SGF's names, each with its values."""
        self._unpacked_children()
        return self._properties

    @properties.setter
    def properties(self, properties: dict[str, list[str]]) -> None:
        self._unpacked_children()
        self._properties = properties

    def _unpacked_children(self) -> list[Node]:
        if self._children is None:
            with _UNPACKING:
                if self._children is None:
                    self._properties, self._children = self._unpack()
        return self._children

    def _unpack(self) -> tuple[dict[str, list[str]], list[Node]]:
        raise NotImplementedError


@dataclass(slots=True)
class MainLine:
    """A tree's main line as a `Board` can play it: set-up stones, and then alternate moves.

    The stones from before a pass or a later set-up count as set-up stones.
    """

    start: Node
    setup: dict[Point, Colour] = field(default_factory=dict)
    first: Colour = "black"
    nodes: list[Node] = field(default_factory=list)
    """The node of each move."""

    stop: Node | None = None
    """The node that cannot be followed: its move is out of turn, or names no point."""

    @property
    def moves(self) -> list[Point]:
        """The points of `nodes`."""
        return [node.move for node in self.nodes if node.move]

    def restart(self, start: Node) -> None:
        """Count the moves so far as set-up stones."""
        self.setup |= {node.move: node.colour for node in self.nodes if node.move and node.colour}
        self.start, self.nodes = start, []


def follow(root: Node) -> MainLine:
    """Return the main line of a tree. Only the order of the colours is checked."""
    line, before, passed = MainLine(root), root, False
    turn: Colour | None = None
    for node in root.main_line():
        if node.properties:
            if "B" in node.properties or "W" in node.properties:
                line.stop = node
                break
            if not SETUP.keys().isdisjoint(node.properties):
                line.restart(node)
                set_up(node, line.setup)
            if not line.nodes:
                turn = stated_turn(node) or turn
        if node.colour and node.move:
            if line.nodes and node.colour == line.nodes[-1].colour:
                taken = [*line.setup, *line.moves]
                if not passed or len(set(taken)) < len(taken):
                    line.stop = node
                    break
                line.restart(before)
            line.nodes.append(node)
        if node.colour:
            turn, passed = other(node.colour), node.move is None
        before = node
    line.first = (line.nodes[0].colour if line.nodes else turn) or usual_turn(line.setup)
    return line


def rectangle(value: str) -> list[Point]:
    """Return the points of `aa` or `aa:cc`; none if it is neither."""
    corners = [POINTS.get(corner) for corner in value.strip().lower().split(":", 1)]
    if not (corners[0] and corners[-1]):
        return []
    (left, right), (top, bottom) = map(sorted, zip(corners[0], corners[-1], strict=True))
    return [(x, y) for y in range(top, bottom + 1) for x in range(left, right + 1)]


def set_up(node: Node, stones: dict[Point, Colour]) -> None:
    """Place and remove the stones that a node sets up."""
    for name in node.properties:
        for point in node.points(name) if name in SETUP else ():
            if colour := SETUP[name]:
                stones[point] = colour
            else:
                stones.pop(point, None)


def setup_properties(stones: dict[Point, Colour], first: Colour) -> dict[str, list[str]]:
    """Return the properties of a root that has these stones, and `first` to move."""
    properties: dict[str, list[str]] = {}
    for point, colour in stones.items():
        if point not in LETTERS:
            raise GomokuError(f"the set-up stone {point} is off the board")
        properties.setdefault("AB" if colour == "black" else "AW", []).append(LETTERS[point])
    if stones or first != "black":
        properties["PL"] = [first[0].upper()]
    return properties


def stated_turn(node: Node) -> Colour | None:
    """Return the side to move that `PL` names."""
    if not node.properties.get("PL"):
        return None
    return "white" if node.properties["PL"][0].strip()[:1] in ("W", "w", "2") else "black"


def usual_turn(stones: dict[Point, Colour]) -> Colour:
    """Return the side to move where nothing says: black, unless it has more stones."""
    return "white" if 2 * list(stones.values()).count("black") > len(stones) else "black"


def _unflatten(flat: _Flat) -> Node:
    top = Node()
    parents = [top]  # Each node once for every child that it still lacks.
    for move, colour, properties, children in flat:
        node = Node(move, colour)
        node.properties = {name: list(values) for name, values in properties.items()}
        parents.pop().children.append(node)
        parents += [node] * children
    return top.children[0]
