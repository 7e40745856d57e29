"""A game as a file states it, and its check against the rules. Every reader ends here."""

import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TypeVar

from gomoku.errors import GomokuError, IllegalMoveError, escaped
from gomoku.records.record import GameRecord, RecordWarning, keep_notes, keep_tree
from gomoku.records.text import check_encoding
from gomoku.records.tree import Node, follow
from gomoku.rules import Outcome, Point, Rule, check_game, format_point

MAX_BYTES = 1 << 30
MAX_GAMES = 1_000_000
MAX_NESTING = 100_000
MAX_NODES = 1_000_000
"""Of a tree that is read from text, where each node is an object."""

MAX_PACKED = 50_000_000
MAX_POSITIONS = 10_000_000
MAX_MOVES = 10_000
"""Of one game's main line. A board holds far fewer, but a record may run on past its end."""

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")

Part = TypeVar("Part")


def warn(message: str) -> None:
    """Give a `RecordWarning`."""
    warnings.warn(message, RecordWarning, stacklevel=3)


def _refuse(error: GomokuError) -> None:
    raise error


@dataclass(frozen=True, slots=True)
class Source:
    """Where a text came from, what to assume where it is silent, and whom to tell of its faults."""

    name: str = ""
    rule: Rule | None = None
    size: int | None = None
    connect: int | None = None
    top_down: bool = False
    encoding: str | None = None
    on_left_out: Callable[[str], object] = warn
    on_damage: Callable[[str], object] = warn
    on_bad_game: Callable[[GomokuError], None] = _refuse
    """Takes the error of a game that cannot be read. If it returns, the reader goes on to the next game."""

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

    def read_each(self, parts: Iterable[Part], read: "Callable[[Part, Source], Draft]") -> "Iterator[Draft]":
        """Yield the game that `read` makes of each part of a text, and hand its errors to `on_bad_game`."""
        for part in parts:
            try:
                draft = read(part, self)
            except GomokuError as error:
                self.on_bad_game(error)
            else:
                yield draft

    def error(self, line: int, message: object) -> GomokuError:
        """Return the error for a fault on `line`."""
        return GomokuError(self._locate(line, message))

    def warn(self, line: int, message: str) -> None:
        """Report a fault on `line` that reading survives."""
        self.on_damage(self._locate(line, message))

    def check_count(self, line: int, count: int, limit: int, what: str) -> None:
        """Refuse a text that goes past one of the limits."""
        if count > limit:
            raise self.error(line, f"more than {limit:,} {what}, which is the limit")

    def _locate(self, line: int, message: object) -> str:
        """Line 0 stands for the whole file."""
        place = ", ".join(filter(None, [escaped(self.name), f"line {line}" if line else ""]))
        return f"{place}: {message}" if place else str(message)


@dataclass(slots=True)
class Draft:
    """A game whose moves have not been checked yet."""

    game: GameRecord
    line: int
    lines: list[int] = field(default_factory=list)
    """The line of each move."""

    find_lines: Callable[[], list[int]] | None = None
    """Gives `lines` for a reader that works them out only when a message needs one."""

    root: Node | None = None
    """The whole tree, where the file holds more than the fields of `game`."""

    turns: list[Point | None] = field(default_factory=list)
    """What `add` was given: the moves, and None for each pass."""

    notes: dict[str, list[str]] = field(default_factory=dict)
    """Properties for the root."""

    stated_winner: Outcome | None = None
    """The winner that the file names. `replay` sets it, since the board's result takes its place in `game`."""

    def add(self, move: Point | None, line: int) -> None:
        """Append a move, legal or not, or a pass."""
        self.turns.append(move)
        if move:
            self.game.moves.append(move)
            self.lines.append(line)

    def extend(self, turns: list[Point | None], line: int) -> None:
        """Append moves and passes that stand on one line."""
        moves = list(filter(None, turns))
        self.turns += turns
        self.game.moves += moves
        self.lines += [line] * len(moves)

    def finish(self, source: Source) -> None:
        """Put into a tree what the fields of `game` cannot hold: passes and notes."""
        has_pass = len(self.turns) > len(self.game.moves)
        if self.root or not (self.notes or has_pass):
            return
        root = Node()
        root.properties = self.notes
        if has_pass:
            root.add_line(self.turns, "black")
            self.take_tree(root, source)
        else:  # The moves' nodes are made when the tree is asked for, which spares a large database's memory.
            keep_notes(self.game, root)

    def take_tree(self, root: Node, source: Source, lines: dict[int, int] | None = None) -> None:
        """Take the moves from a tree's main line. `lines` has the line of each of its nodes, by the node's `id`."""
        length = sum(1 for _ in islice(root.main_line(), MAX_MOVES + 1))
        source.check_count(self.line, length, MAX_MOVES, "moves and stones in one game")
        main, game, lines = follow(root), self.game, lines or {}
        game.setup, game.first, game.moves, self.root = main.setup, main.first, main.moves, root
        self.notes = root.properties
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
    from gomoku.records.legality import play_through  # It loads Numba.

    game, legal, outcome = draft.game, False, None
    draft.stated_winner = None if game.result == "draw" else game.result
    if not game.setup and game.first == "black":
        legal, outcome = play_through(game.moves, game.size, game.rule, game.connect)
    if not legal:
        game, outcome = _replay_on_board(draft, source, opening)
    if opening and outcome:
        raise source.error(draft.line, "the opening is a finished game")
    if outcome and game.result not in (None, outcome):
        shown = f"under the rule {game.rule} the board's is {outcome}"
        source.warn(draft.line, f"the stated result is {game.result}, but {shown}")
    game.result = outcome or game.result
    if draft.root:
        keep_tree(game, draft.root)
    return game


def _replay_on_board(draft: Draft, source: Source, opening: bool) -> tuple[GameRecord, Outcome | None]:
    """Play the moves one by one, to name the first fault. Return the game up to it, and the board's outcome."""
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
            line = (draft.find_lines() if draft.find_lines else draft.lines)[ply]
            if opening:
                raise source.error(line, f"move {ply + 1} of the opening {fault}") from None
            source.warn(line, f"move {ply + 1} {fault}; the game is read up to it")
            break
    return game, board.outcome


def quote(text: str) -> str:
    """Return a piece of a file, short and printable enough for a message."""
    return repr(text if len(text) <= 24 else text[:24] + "...")


def one_line(text: str) -> str:
    """Return a name or a reason with single spaces for line ends and control characters."""
    text = unicodedata.normalize("NFC", text)  # macOS stores accents apart, which would make two players of one.
    return " ".join((text if text.isprintable() else _CONTROL.sub(" ", text)).split())
