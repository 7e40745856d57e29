"""SGF's syntax: from text to trees and back. Reading tolerates the mistakes of real editors."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from gomoku.errors import GomokuError
from gomoku.records.draft import MAX_NESTING, MAX_NODES, Source, quote, warn
from gomoku.records.tree import LETTERS, POINTS, SETUP, LazyNode, Node
from gomoku.rules import Colour, Point

GAME_START = re.compile(r"\(\s*+(?:;|[A-Z]{1,2}\[)")
MOVES: dict[str, Colour] = {"B": "black", "W": "white"}

# Most of a file is plain nodes: one move, and perhaps a comment of one line. For speed, a run of them is one token.
_PLAIN_NODE = re.compile(r";([BW])\[(..)\](?:C\[([^\]]++)\])?+(\s*+)")
_TOKEN = re.compile(
    r"""((?:;[BW]\[[a-v]{2}\](?:C\[[^\[\]\\\n]++\])?+\s*+(?=[;()])){1,1000}+)  # Plain nodes.
    | ([()])
    | (;)[;\s]*+
    | (\w++)  # A property's name.
    | \[((?:[^\]\\]++|\\.)*+)(\]?)  # A value, and its closing bracket if it has one.
    """,
    re.DOTALL | re.VERBOSE,
)
# Most games of a database are plain too: simple properties in the root, and then plain nodes of alternate colours.
_PLAIN_PROPERTY = re.compile(r"([A-Z]++)\[([^\]]*+)\]")
_PLAIN_POINT = re.compile(r";[BW]\[(..)")
_PLAIN_MOVE = r"\[[a-v]{2}\](?:C\[[^\[\]\\]*+\])?+\s*+"
_PLAIN_GAME = re.compile(
    r"\(;((?:[A-Z]++\[[^\[\]\\]*+\]\s*+){1,100}+)"
    rf"((?:;B{_PLAIN_MOVE};W{_PLAIN_MOVE}){{0,250}}+(?:;B{_PLAIN_MOVE})?+)\)"
)
_NOT_IN_PLAIN_HEADER = {*MOVES, *SETUP, "PL"}
_HEADER_START = re.compile(r"\(\s*+;\s*+(?:FF|GM)\s*+\[")
NEXT_GAME = re.compile(r"\)\s*+\(\s*+;(?!\s*+[BW]\[)")
_ESCAPE = re.compile(r"\\\n|\\(.)", re.DOTALL)
_NAME = re.compile(r"[A-Z0-9]+")
_NOT_IN_NAME = re.compile(r"[^A-Z0-9]")
_MOVE = re.compile(r";\s*+[BW]\s*+\[[a-z]{2}\]")
# In the wrong encoding a character can swallow a closing bracket, so that its value runs on into the next property.
_SWALLOWED = re.compile(r"(?:[;\]\x80-\U0010ffff]\s*+[BW]|A[BW]|SZ|RU|\(\s*+;\s*+[A-Z]{2})\s*+\[[-\w:]{0,20}$")
_UNCLOSED = re.compile(r";\s*+[BW]\s*+\[[a-z]{2}$")
_NODES_A_LINE = 12


@dataclass(slots=True)
class GameText:
    """One game of a text: a tree, or for a plain game what is needed to spare building it."""

    root: Node
    line: int
    lines: dict[int, int] = field(default_factory=dict)
    """The line of the text for each node of a tree's main line, by the node's `id`."""

    header: dict[str, list[str]] | None = None
    """The root's properties if the game is plain: one line of alternate moves, black first, with simple comments."""

    moves: list[Point] = field(default_factory=list)
    """The moves of a plain game."""


class _UnparsedGame(LazyNode):
    """The root of a plain game, which is kept as text until its tree is used."""

    __slots__ = ("_text",)

    def __init__(self, text: str) -> None:
        super().__init__()
        self._text = text

    def _twin(self) -> Node:
        return _UnparsedGame(self._text) if self.packed else Node()

    def _unpack(self) -> tuple[dict[str, list[str]], list[Node]]:
        root = _Parser(self._text, Source()).read_tree(0).root
        return root.properties, root.children


def split_games(text: str, source: Source) -> Iterator[GameText]:
    """Yield each game of a text. A move that names no point stays among its node's properties."""
    parser, start = _Parser(text, source), GAME_START.search(text)
    while start:
        game = parser.read_plain_game(start.start()) or parser.read_tree(start.start())
        start = GAME_START.search(text, parser.position)
        if stray := _MOVE.search(text, parser.position, start.start() if start else len(text)):
            parser.note_fault(stray.start(), "there are moves after the bracket that ends the game")
        if fault := parser.fault:
            parser.fault = None
            source.on_bad_game(fault)
        else:
            yield game


def parse_in_full(game: GameText, source: Source) -> GameText:
    """Return a plain game as a tree, with the line of each move."""
    assert isinstance(game.root, _UnparsedGame)
    return _Parser(game.root._text, source, game.line).read_tree(0)


class _Parser:
    """Reads the games of a text in order."""

    def __init__(self, text: str, source: Source, line: int = 1) -> None:
        self._text, self._source, self._line, self._counted = text, source, line, 0
        self.position = 0
        """Where the last game ended."""

        self.fault: GomokuError | None = None
        """Why the last game cannot be used."""

    def note_fault(self, offset: int, message: str) -> None:
        self.fault = self.fault or self._source.error(self._line_at(offset), message)

    def read_plain_game(self, start: int) -> GameText | None:
        """Read a game as referees and databases write it, about ten times as fast as `read_tree`."""
        match = _PLAIN_GAME.match(self._text, start)
        if match is None:
            return None
        properties = _PLAIN_PROPERTY.findall(match[1])
        header = {name: [value] for name, value in properties}
        if len(header) < len(properties) or not _NOT_IN_PLAIN_HEADER.isdisjoint(header):
            return None
        self.position = match.end()
        moves = list(map(POINTS.__getitem__, _PLAIN_POINT.findall(match[2])))
        return GameText(_UnparsedGame(match[0]), self._line_at(start), header=header, moves=moves)

    def read_tree(self, start: int) -> GameText:
        """Read any game."""
        text, source, line_at = self._text, self._source, self._line_at
        node = root = Node()
        game = GameText(root, line_at(start), {id(root): self._line})
        forks: list[Node] = []
        on_main_line, new_node, name, values = True, False, "", 0
        for token in _TOKEN.finditer(text, start):
            plain_nodes, bracket, semicolon, word, value, closed = token.groups()
            if values > MAX_NODES:
                source.check_count(line_at(token.start()), values, MAX_NODES, "moves and notes in one tree")
            if plain_nodes:
                lines = game.lines if on_main_line else {}
                node, count = _add_plain_nodes(node, plain_nodes, line_at(token.start()), lines)
                new_node, name = False, "C" if node.properties else plain_nodes.rpartition(";")[2][0]
                values += count
            elif word:
                name = word if word in MOVES else _property_name(word)
            elif semicolon:
                new_node = node is not root or values > 0 or len(forks) > 1
            elif bracket == "(":
                if len(game.lines) > 1 and _HEADER_START.match(text, token.start()):
                    source.warn(line_at(token.start()), "the game before this one lacks its ) and is read up to here")
                    self.position = token.start()
                    return game
                forks.append(node)
                new_node = len(forks) > 1
                if len(forks) > MAX_NESTING:
                    source.check_count(line_at(token.start()), len(forks), MAX_NESTING, "levels of variations")
            elif bracket == ")":
                if node is forks[-1] and len(forks) > 1:  # An empty variation holds its place: it may be the main line.
                    node.children.append(Node())
                    values += 1
                on_main_line = False
                node, new_node = forks.pop(), True
                if not forks:
                    self.position = token.end()
                    return game
            elif closed and name:
                values += 1
                # Some editors leave out the semicolons between moves, or put the first move in the root.
                if new_node or (name in MOVES and (node is root or node.colour or _has_bad_move(node))):
                    node.children.append(node := Node())
                    new_node = False
                    if on_main_line:
                        game.lines[id(node)] = line_at(token.start())
                if name in MOVES and ((letters := value.strip().lower()) in POINTS or letters in ("", "pass")):
                    node.move, node.colour = POINTS.get(letters), MOVES[name]
                    continue
                if "[" in value and (advice := _advice_if_unclosed(name, value)):
                    self.note_fault(token.start(), f"{name} runs on into {quote(value[-12:])}; {advice}")
                node.properties.setdefault(name, []).append(_ESCAPE.sub(r"\1", value) if "\\" in value else value)
        self.position = len(text)
        if not values:
            self.fault = source.error(game.line, "the game that begins here is cut short")
        elif not self.fault:
            source.warn(line_at(len(text.rstrip())), "the file ends in the middle of a game, which is read up to there")
        return game

    def _line_at(self, offset: int) -> int:
        self._line += self._text.count("\n", self._counted, offset)
        self._counted = offset
        return self._line


def write_tree(root: Node, header: dict[str, list[str]], size: int) -> str:
    """Return the text of a tree whose root has `header` for its properties."""
    parts, run, count = ["(;", _write_properties(header)], 0, 0
    stack: list[Node | str] = [")\n"]
    node = root
    while True:
        if len(node.children) == 1:
            stack.append(node.children[0])
        else:
            for child in reversed(node.children):
                stack += (")", child, "\n(")
        while stack and isinstance(item := stack.pop(), str):
            parts.append(item)
            run = 1
        if isinstance(item, str):
            if count > MAX_NODES:
                warn(
                    f"SGF is read back here only up to {MAX_NODES:,} moves, and this tree has {count:,}; .lib holds it"
                )
            return "".join(parts)
        node = item.copy() if item.packed else item  # The copy's nodes are freed once they are written.
        count += 1
        if run % _NODES_A_LINE == 0:
            parts.append("\n")
        run += 1
        parts.append(";" + _write_move(node, size) + _write_properties(node.properties))


def _add_plain_nodes(node: Node, text: str, line: int, lines: dict[int, int]) -> tuple[Node, int]:
    """Add a run of plain nodes below `node`, and their lines to `lines`. Return the last, and the number of values."""
    values = 0
    for colour, letters, comment, space in _PLAIN_NODE.findall(text):
        node.children.append(node := Node(POINTS[letters], MOVES[colour]))
        lines[id(node)] = line
        values += 1
        if comment:
            node.properties["C"] = [comment]
            values += 1
        if space:
            line += space.count("\n")
    return node, values


def _property_name(word: str) -> str:
    # Old files spell names out, as in `AddBlack`; hand-typed ones may be all in lower case.
    return _NOT_IN_NAME.sub("", word.upper() if word.islower() else word)


def _advice_if_unclosed(name: str, value: str) -> str:
    """If a value has swallowed the property after it, return advice on mending the file; otherwise ""."""
    if not value.isascii() and _SWALLOWED.search(value[-40:]):
        return "name its encoding, as in convert --encoding gbk"
    return "a ] is missing, or has a \\ before it" if name not in MOVES and _UNCLOSED.search(value[-40:]) else ""


def _has_bad_move(node: Node) -> bool:
    return "B" in node.properties or "W" in node.properties


def _write_move(node: Node, size: int) -> str:
    if node.colour is None:
        return ""
    if node.move is None:
        return f"{node.colour[0].upper()}[]"
    x, y = node.move
    if not (0 <= x < size and 0 <= y < size):
        raise GomokuError(f"the move ({x}, {y}) is off the {size}x{size} board")
    return f"{node.colour[0].upper()}[{LETTERS[x, y]}]"


def _write_properties(properties: dict[str, list[str]]) -> str:
    text = ""
    for name, values in properties.items():
        if not _NAME.fullmatch(name) or isinstance(values, str):
            raise GomokuError(f"a property has a name in capitals and a list of values, unlike {quote(name)}")
        if values:
            text += name + "".join(f"[{_escape(value)}]" for value in values)
    return text


def _escape(value: str) -> str:
    value = value.replace("\\", "\\\\").replace("]", "\\]")
    return value.replace("[", "\\[") if _SWALLOWED.search(value[-40:]) else value
