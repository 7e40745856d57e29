"""Games on their way in and out of a session: files, move strings and diagrams."""

import os
import re
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from alphazero.analysis.puzzles import record_of
from alphazero.gui import commands
from alphazero.gui.background import BackgroundJob
from alphazero.gui.document import Assume, Document, FileState
from alphazero.gui.ruling import load_rules
from alphazero.gui.session import Session
from alphazero.gui.store import Earlier
from gomoku.errors import GomokuError, require
from gomoku.position import Position
from gomoku.records import RecordWarning, format_games, format_moves, parse_games, parse_moves, write_games
from gomoku.records.diagram import read_diagram
from gomoku.records.draft import MAX_NODES
from gomoku.records.tree import usual_turn
from gomoku.rules import MAX_SIZE, Colour

if TYPE_CHECKING:
    from alphazero.analysis.explorer import Visit

T = TypeVar("T")

WHOLE_FORMATS = (".sgf", ".lib")
"""Those that hold a tree."""


@dataclass(frozen=True, slots=True)
class Question:
    """Something to ask the user. The last answer is the likeliest, and giving none changes nothing."""

    title: str
    text: str
    answers: Mapping[str, Callable[[], object]]


class Library:
    """Reads and writes on the session's threads. The game on show changes only once another has been read."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.question: Question | None = None
        """What has not yet been asked; the reader takes it away."""

    @property
    def place(self) -> str:
        """`game 2 of 40`, if the game on show is one of several."""
        document = self.session.document
        return f"game {document.index + 1:,} of {len(document.records):,}" if len(document.records) > 1 else ""

    @property
    def home(self) -> Path | None:
        """The file that can be saved over unasked: it holds a tree, was read whole, and has not changed since."""
        file = self.session.document.file
        fit = file and file.sound and file.path.suffix.lower() in WHOLE_FORMATS and file.is_current()
        return file.path if file and fit else None

    def open(
        self, path: Path, assume: Assume | None = None, players: Mapping[Colour, str] = {}, *, discard: bool = False
    ) -> None:
        """Show the first game of a file, with these PLAYERs to play it on."""
        given = assume or Assume()

        def read() -> tuple[Document, str]:
            file = FileState.take(path, given)
            records, warning = _with_warnings(lambda: given.read(path))
            return Document(records, replace(file, sound=not warning)), warning

        self._read(read, lambda document, warning: self._show(document, warning, players, discard))

    def paste(
        self, text: str, assume: Assume | None = None, players: Mapping[Colour, str] = {}, *, discard: bool = False
    ) -> None:
        """Show the game in a text. A move string is by default for the size and rule of the game on show."""
        require(bool(text.strip()), "There are no moves to paste")
        given, session = assume or self._like_this_game(text[:10_000].lower()), self.session
        if stones := self._diagram(text) or (session.editing and _stones_of(text, given)):
            commands.set_up(session, stones)
            return

        def read() -> tuple[Document, str]:
            records, warning = _with_warnings(lambda: parse_games(text, **asdict(given)))
            return Document(records), warning

        def done(document: Document, warning: str) -> None:
            if not (warning and (stones := _stones_of(text, given))):
                self._show(document, warning, players, discard)
                return
            read, total = len(document.records[0].moves), len(stones.stones())
            words = f"As a game, these {total} stones stop after {read}. They may be a diagram's, in no order."
            answers = {
                "Read as a game": lambda: self._show(document, warning, players, discard),
                "Set up a position": lambda: commands.set_up(session, stones),
            }
            self.question = Question("A game or a position?", words, answers)

        self._read(read, done)

    def turn_to(self, index: int) -> None:
        """Show another of the games. All keep their changes."""
        require(bool(self.place), "This is not one of a file's several games")
        self.session.require_loaded()
        self.session.document.index = index % len(self.session.document.records)
        self.session.show_game()

    def turn_page(self, step: int) -> None:
        """Show the next game of the file, or with -1 the one before."""
        self.turn_to(self.session.document.index + step)

    def bring_back(self) -> None:
        """Change places with the game before."""
        self.session.take_up(self.session.store.previous())

    def go_back(self, entry: Earlier, *, discard: bool = False) -> None:
        """Show one of the games or files that have been left."""
        if entry.key:
            self.session.take_up(self.session.store.fetch(entry.key), discard=discard)
        elif entry.file:
            self.open(entry.file, discard=discard)

    def show_visit(self, visit: "Visit", *, discard: bool = False) -> None:
        """Show one of the explorer's games at the position on show, turned to fit it."""
        stones, record, found = self.session.game.position.stones(), visit.turned(), visit.found
        record.tree.properties |= {name: [text] for name, text in (("EV", found.event), ("DT", found.date)) if text}
        document = Document([record])
        positions = document.game.line.positions
        document.game.cursor = next((step for step, each in enumerate(positions) if each.stones() == stones), 0)
        self.session.take_up(document, discard=discard)
        self.session.say(f"Game {found.number:,} of {found.path.name}{', turned to fit' if visit.symmetry else ''}")

    def moves_text(self) -> str:
        """Return the position on show as a move string, or as SGF if it has set-up stones."""
        position = self.session.game.position
        if position.setup or position.first != "black":
            return format_games([record_of(position)], "sgf")
        require(bool(position.moves), "There are no moves yet")
        return format_moves(position.moves, position.size)

    def save(
        self, path: Path, *, overwrite: bool = False, only_shown: bool = False, then: Callable[[], object] | None = None
    ) -> None:
        """Write the games in the format of the name's suffix, and `then` go on."""
        session, document, suffix = self.session, self.session.document, path.suffix.lower()
        session.require_loaded()
        if suffix == ".sgf" and document.is_library and session.game.start.size == 15:
            fits = session.game.root.count_moves() <= MAX_NODES
            require(fits, f"An SGF file of over {MAX_NODES:,} moves could not be opened again; save it as RenLib")
        records = document.snapshot(only_shown=only_shown)
        revisions = {game: game.history.revision for game in document.trees.values()}
        alone = len(document.records) == 1
        whole = (suffix == ".sgf" and not only_shown) or (suffix in WHOLE_FORMATS and alone)

        def saved() -> None:
            if whole:
                with suppress(OSError):
                    document.file = FileState.take(path, Assume(rule=document.game.start.rule))
                for game, revision in revisions.items():
                    game.saved_revision = revision
                document.original = None
            if then:
                then()

        self.write(path, lambda: write_games(path, records()), overwrite=overwrite, then=saved)

    def write(
        self, path: Path, writer: Callable[[], None], *, overwrite: bool, then: Callable[[], object] = lambda: None
    ) -> None:
        """Have `writer` write `path`, unless that would replace a file without leave."""

        def work(job: BackgroundJob[str]) -> str:
            require(overwrite or not os.path.lexists(path), f"{path} exists already")
            return _with_warnings(writer)[1]

        def done(warning: str) -> None:
            self.session.memory.folder = str(path.absolute().parent)
            self.session.say(f"Saved {path}{warning}")
            then()

        self.session.pending.add(f"save {path}", self.session.store.disk.submit(work), done, failure="Not saved")

    def _like_this_game(self, text: str) -> Assume:
        """Return the size and rule on show for a move string; a larger usual size if its moves need one."""
        start = self.session.game.start
        if "[" in text or "<" in text or "piskvorky" in text:
            return Assume()
        reach = [max(ord(column) - ord("a") + 1, int(row)) for column, row in re.findall(r"([a-v])(\d\d?)", text)]
        size = next((size for size in (start.size, 15, 20) if size >= max(reach, default=0)), MAX_SIZE)
        return Assume(size=size, rule=start.rule, connect=start.connect if size == start.size else None)

    def _diagram(self, text: str) -> Position | None:
        if not (diagram := read_diagram(text)):
            return None
        (size, stones), start = diagram, self.session.game.start
        empty = start if size == start.size else Position(size=size, rule=start.rule)
        return replace(empty, setup=tuple(stones.items()), first=usual_turn(stones))

    def _read(self, reader: Callable[[], tuple[Document, str]], then: Callable[[Document, str], None]) -> None:
        def work(job: BackgroundJob[tuple[Document, str]]) -> tuple[Document, str]:
            load_rules()
            document, warning = reader()
            for index in range(1 if document.file else len(document.records)):
                document.tree(index)
            return document, warning

        def done(result: tuple[Document, str]) -> None:
            then(*result)

        job = self.session.reader.submit(work)
        self.session.pending.add("open", job, done, failure="Not opened", label="Reading the game")

    def _show(self, document: Document, warning: str, players: Mapping[Colour, str], discard: bool) -> None:
        session, file = self.session, document.file
        session.take_up(document, discard=discard)
        if file and file.path.parent != session.store.games_folder:
            session.memory.folder = str(file.path.parent)
        if players:
            document.game.cursor = document.game.line.last
            commands.set_players(session, document.game.players | dict(players))
            session.resume()  # But not past a resignation.
        count = f" ({len(document.records):,} games)" if self.place else ""
        session.say(f"Opened {file.path.name if file else 'the moves'}{count}{warning}")


def _stones_of(text: str, assume: Assume) -> Position | None:
    """Return a move string's stones as a position, whatever their order."""
    size = assume.size or 15
    try:
        moves = tuple(parse_moves(text[:10_000], size))
    except GomokuError:
        return None
    played = Position(size=size, rule=assume.rule or "freestyle", connect=assume.connect or 5, moves=moves)
    return played if moves and len(set(moves)) == len(moves) else None


def _with_warnings(work: Callable[[], T]) -> tuple[T, str]:
    """Return the result of `work`, and its first warning as the end of a sentence."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RecordWarning)
        result = work()
    found = [str(warning.message) for warning in caught if warning.category is RecordWarning]
    more = f" (and {len(found) - 1} more)" if len(found) > 1 else ""
    return result, f", with a warning: {found[0]}{more}" if found else ""
