"""What the open library and the explorer's games know about the position on show. Each works on a thread of its own."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from alphazero.gui.background import BackgroundJob, JobThread
from alphazero.gui.document import Document
from alphazero.gui.game import GameTree
from alphazero.system.text import counted
from gomoku.position import Position
from gomoku.records import FoundGame, Node, scan_games
from gomoku.rules import Rule

if TYPE_CHECKING:
    from alphazero.analysis.explorer import Exploration, Explorer, Results
    from alphazero.analysis.library import Library, LibraryEntry
    from alphazero.analysis.library_index import Place


class LibraryLookUp:
    """Follows the game on show, if that is a library, in any order of moves and under any symmetry."""

    def __init__(self) -> None:
        self.worker = JobThread("library")
        self._root: Node | None = None
        self._index: BackgroundJob[Library] | None = None
        self._indexed = 0
        """How many of the game's `additions` the index has been given."""

        self._asked: tuple[Node, int] | None = None
        self._job: BackgroundJob[LibraryEntry | None] | None = None
        self._entry: LibraryEntry | None = None

    @property
    def busy(self) -> bool:
        """Whether an answer is awaited."""
        return self._job is not None

    def entry(self, game: GameTree) -> "LibraryEntry | None":
        """Return what the library knows about the position on show, once that has been looked up."""
        return self._entry if self._asked and self._asked[0] is game.node else None

    def other_places(self, game: GameTree) -> "list[Place]":
        """Return the other nodes that have the position on show, and something to say about it."""
        places = entry.places if (entry := self.entry(game)) else []
        return [each for each in places if each.node is not game.node and (each.node.children or each.node.properties)]

    def update(self, document: Document) -> str:
        """Take the answer, and ask again if the node on show or the tree has changed. Return any failure."""
        game = document.game
        if game.root is not self._root:
            self._follow(document)
        index = self._index
        if index is None or not index.done:
            return ""
        if (library := index.result) is None:
            failure, self._index, self._job = index.error, None, None
            return f"Other orders of moves will not be found: {failure}"
        same_node = self._asked is not None and self._asked[0] is game.node
        if not (self._asked and same_node and self._asked[1] == game.history.revision):
            self._asked, self._entry = (game.node, game.history.revision), self._entry if same_node else None
            self._ask(library, game)
        elif self._job and self._job.done:
            job, self._job = self._job, None
            self._entry = job.result
            return job.error and f"The library failed: {job.error}"
        return ""

    def _follow(self, document: Document) -> None:
        game = document.game
        for job in filter(None, [self._index, self._job]):
            job.cancelled = True
        self._root, self._indexed = game.root, len(game.additions)
        self._index = self._job = self._asked = self._entry = None
        if not document.is_library:
            return
        record = game.header()

        def build(job: object) -> "Library":
            from alphazero.analysis.library import Library

            record.tree = game.root
            return Library(record)

        self._index, self._job = self.worker.submit(build), BackgroundJob()

    def _ask(self, library: "Library", game: GameTree) -> None:
        position, additions, self._indexed = game.position, game.additions[self._indexed :], len(game.additions)
        if self._job:
            self._job.cancelled = True

        def take_in(job: object) -> None:
            for path in additions:
                library.index(path)

        self.worker.submit(take_in)  # A job of its own, since the look-up may be cancelled.
        self._job = self.worker.submit(lambda job: library.look_up(position))


class GamesLookUp:
    """The explorer. It stays open while other games and files are on show."""

    def __init__(self) -> None:
        self.worker = JobThread("explorer")
        self.path: Path | None = None
        """The file or folder that is being explored."""

        self.games_read = 0
        self.explorer: Explorer | None = None
        self._skipped: list[str] = []
        self._reading: BackgroundJob[Explorer] | None = None
        self._asked: Position | None = None
        self._job: BackgroundJob[Exploration] | None = None

    @property
    def busy(self) -> bool:
        """Whether an answer is awaited."""
        return self._reading is not None or (self._job is not None and not self._job.done)

    def open(self, path: Path, rule: Rule) -> None:
        """Begin to read games. `rule` is for those that state none."""
        self.close()
        faults: list[str] = []
        self.path, self.games_read, self._skipped = path, 0, faults

        def read(job: "BackgroundJob[Explorer]") -> "Explorer":
            from alphazero.analysis.explorer import Explorer

            def games() -> Iterator[FoundGame]:
                found = scan_games(path, rule, on_left_out=faults.append, on_damage=faults.append)
                for self.games_read, game in enumerate(takewhile(lambda _: not job.cancelled, found), 1):
                    yield game

            return Explorer(games())

        self._reading = self.worker.submit(read)

    def close(self) -> None:
        """Stop reading, and let go of the games."""
        if self._reading:
            self._reading.cancelled = True
        self.path = self.explorer = self._reading = self._asked = self._job = None

    def found(self, position: Position) -> "Exploration | None":
        """Return what the games did in a position, once that has been looked up."""
        return self._job.result if self._job and self._asked == position else None

    def update(self, position: Position) -> str:
        """Look up the position on show. Return what to report about the reading, if anything."""
        report = ""
        if (reading := self._reading) and reading.done:
            self.explorer, self._reading = reading.result, None
            if reading.error:
                self.close()
                return f"Not explored: {reading.error}"
            more = f" (and {len(self._skipped) - 1:,} more)" if self._skipped[1:] else ""
            report = "".join(f"Explored with a warning: {first}{more}" for first in self._skipped[:1])
        if (explorer := self.explorer) and position != self._asked:
            if self._job:
                self._job.cancelled = True
            self._asked, self._job = position, self.worker.submit(lambda job: explorer.look_up(position))
        return report


def describe_results(results: "Results") -> str:
    """Return `12 games: black won 7, white won 4, 1 drawn`."""
    unknown = f", {results.unknown:,} with no result" if results.unknown else ""
    wins = f"black won {results.black_wins:,}, white won {results.white_wins:,}"
    return f"{counted(results.games, 'game')}: {wins}, {results.draws:,} drawn{unknown}"


def moves_to(path: Sequence[Node], position: Position) -> str:
    """Return the moves of a path, named as on the board of `position`."""
    return " ".join(position.name(node.move) if node.move else "pass" for node in path if node.colour)
