"""SGF's syntax: from text to trees and back. Reading tolerates the mistakes of real editors."""

import re
from collections.abc import Iterator

from gomoku.errors import GomokuError
from gomoku.records.draft import MAX_GAMES, MAX_NESTING, MAX_NODES, Source, quote
from gomoku.records.tree import LETTERS, POINTS, Node
from gomoku.rules import Colour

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
_ESCAPE = re.compile(r"\\\n|\\(.)", re.DOTALL)
_NAME = re.compile(r"[A-Z0-9]+")
_NOT_IN_NAME = re.compile(r"[^A-Z0-9]")
_MOVE = re.compile(r";\s*+[BW]\s*+\[[a-z]{2}\]")
# In the wrong encoding a character can swallow a closing bracket, so that its value runs on into the next property.
_SWALLOWED = re.compile(r"(?:[;\]\x80-\U0010ffff]\s*+[BW]|A[BW]|SZ|RU|\(\s*+;\s*+[A-Z]{2})\s*+\[[-\w:]{0,20}$")
_UNCLOSED = re.compile(r";\s*+[BW]\s*+\[[a-z]{2}$")
_NODES_A_LINE = 12


def read_trees(text: str, source: Source) -> Iterator[tuple[Node, dict[int, int]]]:
    """Yield each game's root, and the line of the text for each node of its main line, by the node's `id`.

    A move that names no point stays among its node's properties.
    """
    position, counted, line, games = 0, 0, 1, 0

    def line_at(offset: int) -> int:
        nonlocal counted, line
        line += text.count("\n", counted, offset)
        counted = offset
        return line

    while True:
        start = GAME_START.search(text, position)
        if games and (stray := _MOVE.search(text, position, start.start() if start else len(text))):
            raise source.error(line_at(stray.start()), "there are moves after the bracket that ends the game")
        if start is None:
            return
        games += 1
        node = root = Node()
        lines = {id(root): line_at(start.start())}
        source.check_count(line, games, MAX_GAMES, "games")
        forks: list[Node] = []
        on_main_line, new_node, name, values = True, False, "", 0
        for token in _TOKEN.finditer(text, start.start()):
            plain_nodes, bracket, semicolon, word, value, closed = token.groups()
            if plain_nodes:
                node, count = _add_plain_nodes(node, plain_nodes, line_at(token.start()), lines if on_main_line else {})
                new_node, name = False, "C" if node.properties else plain_nodes.rpartition(";")[2][0]
                source.check_count(line, values := values + count, MAX_NODES, "moves and notes in one tree")
            elif word:
                name = word if word in MOVES else _property_name(word)
            elif semicolon:
                new_node = node is not root or values > 0 or len(forks) > 1
            elif bracket == "(":
                forks.append(node)
                new_node = len(forks) > 1
                if len(forks) > MAX_NESTING:
                    source.check_count(line_at(token.start()), len(forks), MAX_NESTING, "levels of variations")
            elif bracket == ")":
                if node is forks[-1] and len(forks) > 1:  # An empty variation holds its place: it may be the main line.
                    node.children.append(Node())
                    source.check_count(line, values := values + 1, MAX_NODES, "moves and notes in one tree")
                on_main_line = False
                node, new_node = forks.pop(), True
                if not forks:
                    position = token.end()
                    break
            elif closed and name:
                if (values := values + 1) > MAX_NODES:
                    source.check_count(line_at(token.start()), values, MAX_NODES, "moves and notes in one tree")
                # Some editors leave out the semicolons between moves, or put the first move in the root.
                if new_node or (name in MOVES and (node is root or node.colour or _has_bad_move(node))):
                    node.children.append(node := Node())
                    new_node = False
                    if on_main_line:
                        lines[id(node)] = line_at(token.start())
                if name in MOVES and ((letters := value.strip().lower()) in POINTS or letters in ("", "pass")):
                    node.move, node.colour = POINTS.get(letters), MOVES[name]
                    continue
                if "[" in value and (advice := _advice_if_unclosed(name, value)):
                    raise source.error(line_at(token.start()), f"{name} runs on into {quote(value[-12:])}; {advice}")
                node.properties.setdefault(name, []).append(_ESCAPE.sub(r"\1", value) if "\\" in value else value)
        else:
            if not values:
                raise source.error(lines[id(root)], "the game that begins here is cut short")
            source.warn(line_at(len(text.rstrip())), "the file ends in the middle of a game, which is read up to there")
            position = len(text)
        yield root, lines


def write_tree(root: Node, header: dict[str, list[str]], size: int) -> str:
    """Return the text of a tree whose root has `header` for its properties."""
    parts, run = ["(;", _write_properties(header)], 0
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
            return "".join(parts)
        node = item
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
