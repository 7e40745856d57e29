"""A game as a file states it, and its check against the rules. Every reader ends here."""

import warnings
from dataclasses import dataclass, field, replace

from gomoku.errors import GomokuError, IllegalMoveError
from gomoku.records.record import GameRecord, RecordWarning, keep_tree
from gomoku.records.text import check_encoding
from gomoku.records.tree import Node, follow
from gomoku.rules import Point, Rule, check_game, format_point

MAX_BYTES = 64 << 20
MAX_GAMES = 200_000
MAX_NESTING = 100_000
MAX_NODES = 1_000_000
MAX_MOVES = 10_000
"""Of one game's main line. A board holds far fewer, but a record may run on past its end."""

CARO = "this is a game of caro; the rules here are freestyle, standard and renju"


@dataclass(frozen=True, slots=True)
class Source:
    """Where a text came from, and what to assume where it is silent."""

    name: str = ""
    rule: Rule | None = None
    size: int | None = None
    connect: int | None = None
    top_down: bool = False
    encoding: str | None = None

    def __post_init__(self) -> None:
        check_game(15 if self.size is None else self.size, self.rule or "freestyle", self.connect)
        check_encoding(self.encoding)

    def draft(self, line: int, size: int | None = None, rule: Rule | None = None, connect: int = 0) -> "Draft":
        """Begin the game that starts on `line`, with what the text states of it."""
        size = (self.size or 15) if size is None else size
        try:
            return Draft(GameRecord(size, rule or self.rule or "freestyle", [], connect or self.connect or 0), line)
        except GomokuError as error:
            raise self.error(line, error) from None

    def error(self, line: int, message: object) -> GomokuError:
        """Return the error for a fault on `line`."""
        return GomokuError(self._locate(line, message))

    def warn(self, line: int, message: str) -> None:
        """Report a fault on `line` that reading survives."""
        warnings.warn(self._locate(line, message), RecordWarning, stacklevel=2)

    def check_count(self, line: int, count: int, limit: int, what: str) -> None:
        """Refuse a text that goes past one of the limits."""
        if count > limit:
            raise self.error(line, f"more than {limit:,} {what}, which is the limit")

    def _locate(self, line: int, message: object) -> str:
        """Line 0 stands for the whole file."""
        place = ", ".join(filter(None, [self.name, f"line {line}" if line else ""]))
        return f"{place}: {message}" if place else str(message)


@dataclass(slots=True)
class Draft:
    """A game whose moves have not been checked yet."""

    game: GameRecord
    line: int
    lines: list[int] = field(default_factory=list)
    """The line of each move."""

    root: Node | None = None
    """The whole tree, where the file holds more than the fields of `game`."""

    turns: list[Point | None] = field(default_factory=list)
    """What `add` was given: the moves, and None for each pass."""

    notes: dict[str, list[str]] = field(default_factory=dict)
    """Properties for the root."""

    def add(self, move: Point | None, line: int) -> None:
        """Append a move, legal or not, or a pass."""
        self.turns.append(move)
        if move:
            self.game.moves.append(move)
            self.lines.append(line)

    def finish(self, source: Source) -> None:
        """Put into a tree what the fields of `game` cannot hold: passes and notes."""
        if not self.notes and None not in self.turns:
            return
        root = Node()
        root.properties = self.notes
        if None in self.turns:
            root.add_line(self.turns, "black")
            self.take_tree(root, source)
        else:  # The moves' nodes are made when the tree is asked for, which spares a large database's memory.
            moves, self.game.tree = self.game.moves, root
            self.game.moves = moves

    def take_tree(self, root: Node, source: Source, lines: dict[int, int] | None = None) -> None:
        """Take the moves from a tree's main line. `lines` has the line of each of its nodes, by the node's `id`."""
        source.check_count(self.line, sum(1 for _ in root.main_line()), MAX_MOVES, "moves and stones in one game")
        main, game, lines = follow(root), self.game, lines or {}
        game.setup, game.first, game.moves, self.root = main.setup, main.first, main.moves, root
        self.lines = [lines.get(id(node), self.line) for node in main.nodes]
        if main.stop:
            written = main.stop.properties.get("B") or main.stop.properties.get("W")
            fault = "has the same colour as the one before"
            if written:
                fault = f"is {quote(written[0])}, which is not a point of the {game.size}x{game.size} board"
            line = lines.get(id(main.stop), self.line)
            source.warn(line, f"move {len(game.moves) + 1} {fault}; the game is read up to it")


def replay(draft: Draft, source: Source, *, opening: bool = False) -> GameRecord:
    """Return the game up to its first illegal move, with a warning. An opening must be legal and unfinished."""
    game = draft.game
    try:
        board = game.board(0)
    except GomokuError as error:
        raise source.error(draft.line, error) from None
    for ply, move in enumerate(game.moves):
        try:
            board.push(move)
        except IllegalMoveError:
            game = replace(game, moves=game.moves[:ply])
            if board.outcome:
                fault = "comes after the end of the game"
            elif not all(0 <= coordinate < game.size for coordinate in move):
                fault = f"is off the {game.size}x{game.size} board"
            elif board.stone(move):
                fault = f"is on {format_point(move, game.size)}, which is occupied"
            else:
                foul = f"{format_point(move, game.size)} ({board.foul(move)})"
                fault = f"is on the forbidden point {foul}, so black loses"
                game = replace(game, result="white", reason=game.reason or f"forbidden move {foul}")
            if opening:
                raise source.error(draft.lines[ply], f"move {ply + 1} of the opening {fault}") from None
            source.warn(draft.lines[ply], f"move {ply + 1} {fault}; the game is read up to it")
            break
    if opening and board.outcome:
        raise source.error(draft.line, "the opening is a finished game")
    game.result = board.outcome or game.result
    if draft.root:
        keep_tree(game, draft.root)
    return game


def quote(text: str) -> str:
    """Return a piece of a file, short and printable enough for a message."""
    return repr(text if len(text) <= 24 else text[:24] + "...")


def one_line(text: str) -> str:
    """Return a name or a reason with single spaces for line ends and control characters."""
    return " ".join("".join(letter if letter >= " " else " " for letter in text).split())
