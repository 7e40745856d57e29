"""RenLib's binary files: libraries (.lib), which are one tree on 15x15, and single lines (.pos)."""

import re
from collections.abc import Iterable
from contextlib import suppress

from gomoku.errors import GomokuError
from gomoku.records.draft import MAX_NODES, Draft, Source
from gomoku.records.record import GameRecord
from gomoku.records.text import clean, encoding_of, is_encoding
from gomoku.records.tree import LETTERS, SETUP, Node
from gomoku.rules import Colour, Point, other

MAGIC = b"\xffRenLib\xff"

_HEADER = MAGIC + b"\x03\x04" + b"\xff" * 10
_SIZE = 15
_SIBLING, _LEAF, _OLD_COMMENT, _MARKED, _COMMENT, _START, _NO_MOVE, _MORE = (0x80 >> bit for bit in range(8))
_LABEL = b"\x00\x01"
_TITLE_END = "\x08"
_POS_PASS = 0xF0
_MOVE_STRINGS = re.compile(rb"(?:[a-vA-V][0-9]|#[^\n]*+|pass|[\s!-@\[\]|])*+")


def read_library(data: bytes, source: Source) -> list[Draft]:
    """Return the tree of a library. A mark becomes `MA`, the place where it opens `HO`, and its code page `CA`."""
    if len(data) < len(_HEADER):
        raise source.error(0, "the library is cut short in its header")
    if data[len(MAGIC)] > 3:
        raise source.error(0, f"the library has version {data[len(MAGIC)]}, but RenLib is read up to version 3")
    parent = root = Node()
    forks: list[Node] = []
    texts: list[tuple[Node, str, str, bytes]] = []
    offset, count = len(_HEADER), 0
    while offset + 2 <= len(data):  # Real files may end in a stray byte.
        start, code, flags = offset, data[offset], data[offset + 1]
        offset += 2
        if (count := count + 1) > MAX_NODES:
            source.check_count(0, count, MAX_NODES, "moves in one tree")
        point = ((code & 15) - 1, code >> 4) if code else None
        if point and (point[0] < 0 or point[1] >= _SIZE):
            raise source.error(0, f"the library is damaged: byte {start} is no point")
        if flags & _SIBLING:
            forks.append(parent)
        node = parent
        if not flags & _NO_MOVE and (point or count > 1):
            parent.children.append(node := Node(point, "white" if parent.colour == "black" else "black"))
        labelled = False
        if flags & _MORE:
            if offset + 2 > len(data):
                raise source.error(0, f"the library is cut short at byte {offset}")
            labelled, offset = bool(data[offset + 1] & 1), offset + 2
        if flags & (_COMMENT | _OLD_COMMENT):
            text, offset = _read_text(data, offset, source)
            texts.append((node, "C", "", text.replace(_TITLE_END.encode(), b"\n")))
        if labelled:
            text, offset = _read_text(data, offset, source)
            texts.append((parent, "LB", f"{LETTERS[point]}:", text) if point else (node, "N", "", text))
        if flags & _MARKED and point:
            node.properties.setdefault("MA", []).append(LETTERS[point])
        if flags & _START:
            node.properties["HO"] = ["1"]
        parent = node if not flags & _LEAF else forks.pop() if forks else root
    encoding = source.encoding or encoding_of(b"\n".join(text for *_, text in texts))
    for node, name, prefix, text in texts:
        node.properties.setdefault(name, []).append(prefix + clean(text.decode(encoding, "replace")))
    if encoding != "utf-8":
        root.properties["CA"] = [encoding]
    draft = source.draft(0, _SIZE, source.rule or "renju")
    draft.take_tree(root, source)
    return [draft]


def write_library(games: Iterable[GameRecord]) -> bytes:
    """Return one library with the lines of all the games."""
    root = Node()
    stated: list[str] = []
    for game in games:
        if game.size != _SIZE:
            raise GomokuError(f"a RenLib library is 15x15, not {game.size}x{game.size}")
        _merge(game.tree, root)
        stated += game.tree.properties.get("CA", ())
    records, encoding = [_HEADER], _code_page(root, stated)
    stack: list[tuple[Node, str | None, bool]] = [(root, None, False)]
    while stack:
        node, label, has_sibling = stack.pop()
        labels = node.labels
        rows = [(child, labels.pop(child.move, None) if child.move else None) for child in node.children]
        rows += [(Node(point), text) for point, text in labels.items()]
        stack += [(child, text, index > 0) for index, (child, text) in enumerate(reversed(rows))]
        flags = (_SIBLING if has_sibling else 0) | (0 if rows else _LEAF)
        records.append(_write_record(node, label, flags, encoding))
    return b"".join(records)


def is_pos(data: bytes, suffix: str) -> bool:
    """Whether bytes are a count and that many moves. Other programs give the same suffix to move strings."""
    if not data or len(data) != data[0] + 1 or data[0] > _SIZE**2:
        return False
    return (suffix == ".pos" or (0 < data[0] < 32 and data[0] not in b"\t\n\r")) and not _MOVE_STRINGS.fullmatch(data)


def read_pos(data: bytes, source: Source) -> list[Draft]:
    """Return the game of a binary .pos file."""
    if any(code >= _SIZE**2 and code != _POS_PASS for code in data[1:]):
        raise source.error(0, "the file is damaged: it has a move that is off the 15x15 board")
    draft = source.draft(0, _SIZE)
    for code in data[1:]:
        draft.add(None if code == _POS_PASS else (code % _SIZE, code // _SIZE), 0)
    return [draft]


def _read_text(data: bytes, offset: int, source: Source) -> tuple[bytes, int]:
    end = data.find(0, offset)
    if end < 0:
        raise source.error(0, f"the library is cut short in the text at byte {offset}")
    return data[offset:end], end + 2 - (end - offset) % 2


def _merge(tree: Node, root: Node) -> None:
    """Add a tree to a library's. A node with no move gives its notes to the move before."""
    stack = [(tree, root)]
    while stack:
        node, target = stack.pop()
        turn: Colour = other(target.colour) if target.colour else "black"
        if node.colour not in (None, turn) or not {*SETUP, "B", "W"}.isdisjoint(node.properties):
            raise GomokuError("only SGF can hold this game: a RenLib library has alternate moves, black first")
        if node.colour:
            target = target.child(node.move, turn)
        for name in node.properties.keys() & ("C", "LB", "MA", "HO", "N"):
            values = target.properties.get(name, []) + node.properties[name]
            target.properties[name] = list(dict.fromkeys(values))
        stack += [(child, target) for child in reversed(node.children)]


def _code_page(root: Node, stated: list[str]) -> str:
    """RenLib knows only its machine's code page, so text stays in the one that it came in, for as long as it fits."""
    text = "".join(value for node in root.walk() for values in node.properties.values() for value in values)
    for name in filter(is_encoding, stated[:1]):
        with suppress(UnicodeError):
            if 0 not in text.encode(name):
                return name
    return "utf-8"


def _write_record(node: Node, label: str | None, flags: int, encoding: str) -> bytes:
    tail = b""
    if node.move is None and node.properties.get("N"):
        label = node.properties["N"][0]
    if label is not None:
        flags, tail = flags | _MORE, _LABEL
    if "C" in node.properties:
        flags |= _COMMENT
        tail += _write_text(node.comment.replace("\n", _TITLE_END, 1).replace("\n", "\r\n"), encoding)
    if label is not None:
        tail += _write_text(label, encoding)
    flags |= _NO_MOVE if node.move and not node.colour else 0
    flags |= _MARKED if node.move in node.points("MA") else 0
    flags |= _START if "HO" in node.properties else 0
    return bytes([_point_code(node.move), flags]) + tail


def _point_code(point: Point | None) -> int:
    if point and not all(0 <= coordinate < _SIZE for coordinate in point):
        raise GomokuError(f"the point {point} is off the 15x15 board")
    return point[1] << 4 | point[0] + 1 if point else 0


def _write_text(text: str, encoding: str) -> bytes:
    data = text.replace("\0", "").encode(encoding, "replace")
    return data + b"\0" * (2 - len(data) % 2)
