"""RenLib's binary files: libraries (.lib), which are one tree on 15x15, and single lines (.pos)."""

import re
from collections.abc import Iterable
from contextlib import suppress

from gomoku.errors import GomokuError
from gomoku.records import renlib_layout as layout
from gomoku.records.draft import Draft, Source, warn
from gomoku.records.record import GameRecord
from gomoku.records.renlib_layout import HEADER, MAGIC, SIZE
from gomoku.records.text import is_encoding
from gomoku.records.tree import SETUP, Node
from gomoku.rules import Colour, Point, other

_POS_PASS = 0xF0
_MOVE_STRINGS = re.compile(rb"(?:[a-vA-V][0-9]|#[^\n]*+|pass|[\s!-@\[\]|])*+")


def read_library(data: bytes, source: Source) -> list[Draft]:
    """Return the tree of a library, packed."""
    from gomoku.records.packed import PackedNode  # These load Numba.
    from gomoku.records.renlib_tree import LibraryTree

    if len(data) < len(HEADER):
        raise source.error(0, "the library is cut short in its header")
    if data[len(MAGIC)] > 3:
        raise source.error(0, f"the library has version {data[len(MAGIC)]}, but RenLib is read up to version 3")
    draft = source.draft(0, SIZE, source.rule or "renju")
    draft.take_tree(PackedNode(LibraryTree(data, source)), source)
    return [draft]


def write_library(games: Iterable[GameRecord]) -> bytes:
    """Return one library with the lines of all the games."""
    root = Node()
    stated: list[str] = []
    for game in games:
        if game.size != SIZE:
            raise GomokuError(f"a RenLib library is 15x15, not {game.size}x{game.size}")
        _merge(game.tree, root)
        stated += game.tree.properties.get("CA", ())
    # RenLib knows only its machine's code page, so text stays in the one that it came in, for as long as it fits.
    for encoding in filter(is_encoding, stated[:1]):
        with suppress(UnicodeError):
            if "a".encode(encoding) == b"a":
                return _write_tree(root, encoding)
    return _write_tree(root, "utf-8")


def is_pos(data: bytes, suffix: str) -> bool:
    """Whether bytes are a count and that many moves. Other programs give the same suffix to move strings."""
    if not data or len(data) != data[0] + 1 or data[0] > SIZE**2:
        return False
    return (suffix == ".pos" or (0 < data[0] < 32 and data[0] not in b"\t\n\r")) and not _MOVE_STRINGS.fullmatch(data)


def read_pos(data: bytes, source: Source) -> list[Draft]:
    """Return the game of a binary .pos file."""
    if any(code >= SIZE**2 and code != _POS_PASS for code in data[1:]):
        raise source.error(0, "the file is damaged: it has a move that is off the 15x15 board")
    draft = source.draft(0, SIZE)
    for code in data[1:]:
        draft.add(None if code == _POS_PASS else (code % SIZE, code // SIZE), 0)
    return [draft]


def _merge(tree: Node, root: Node) -> None:
    """Add a tree to a library's. A node with no move gives its notes to the move before."""
    from gomoku.records.packed import PackedNode

    stack, has_shapes = [(tree, root)], False
    while stack:
        node, target = stack.pop()
        turn: Colour = other(target.colour) if target.colour else "black"
        is_packed = isinstance(node, PackedNode) and node.packed and node.colour == turn
        if is_packed and all(child.move != node.move for child in target.children):
            target.children.append(node.copy())
            continue
        if node.colour not in (None, turn) or not {*SETUP, "B", "W"}.isdisjoint(node.properties):
            raise GomokuError("only SGF can hold this game: a RenLib library has alternate moves, black first")
        if node.colour:
            target = target.child(node.move, turn)
        has_shapes |= not node.properties.keys().isdisjoint(("CR", "SQ", "TR"))
        for name in node.properties.keys() & ("C", "LB", "MA", "HO", "N"):
            values = target.properties.get(name, []) + node.properties[name]
            target.properties[name] = list(dict.fromkeys(values))
        stack += [(child, target) for child in reversed(node.children)]
    if has_shapes:
        warn("a RenLib library cannot hold shapes such as circles and triangles; SGF can")


def _write_tree(root: Node, encoding: str) -> bytes:
    from gomoku.records.packed import PackedNode
    from gomoku.records.renlib_tree import LibraryTree

    data = bytearray(HEADER)
    stack: list[tuple[Node, str | None, int]] = [(root, None, 0)]
    while stack:
        node, label, flags = stack.pop()
        if isinstance(node, PackedNode) and node.packed:
            # What has never been looked at cannot have changed, and is copied from the file that it came from.
            if (
                isinstance(tree := node.tree, LibraryTree)
                and (below := tree.records_below(node.entry, encoding)) is not None
            ):
                top = Node(node.move, node.colour)
                top.properties = tree.own_properties(node.entry)
                data += _write_record(top, label, flags | (0 if below else layout.LEAF), encoding)
                data += below
                continue
            node = node.copy()  # The copy's nodes are freed once they are written.
        labels = node.labels
        rows = [(child, labels.pop(child.move, None) if child.move else None) for child in node.children]
        rows += [(Node(point), text) for point, text in labels.items()]
        stack += [(child, text, layout.SIBLING if index else 0) for index, (child, text) in enumerate(reversed(rows))]
        data += _write_record(node, label, flags | (0 if rows else layout.LEAF), encoding)
    return bytes(data)


def _write_record(node: Node, label: str | None, flags: int, encoding: str) -> bytes:
    tail = b""
    if node.move is None and node.properties.get("N"):
        label = node.properties["N"][0]
    if label is not None:
        flags, tail = flags | layout.MORE, layout.HAS_LABEL
    if "C" in node.properties:
        flags |= layout.COMMENT
        tail += _write_text(node.comment.replace("\n", layout.TITLE_END, 1).replace("\n", "\r\n"), encoding)
    if label is not None:
        tail += _write_text(label, encoding)
    flags |= layout.NO_MOVE if node.move and not node.colour else 0
    flags |= layout.MARKED if node.move in node.points("MA") else 0
    flags |= layout.START if "HO" in node.properties else 0
    return bytes([_point_code(node.move), flags]) + tail


def _point_code(point: Point | None) -> int:
    if point and not all(0 <= coordinate < SIZE for coordinate in point):
        raise GomokuError(f"the point {point} is off the 15x15 board")
    return point[1] << 4 | point[0] + 1 if point else 0


def _write_text(text: str, encoding: str) -> bytes:
    data = text.replace("\0", "").encode(encoding, "replace" if encoding == "utf-8" else "strict")
    return data + b"\0" * (2 - len(data) % 2)
