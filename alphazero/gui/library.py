"""Games on their way in and out of a session: files, and move strings."""

import os
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from alphazero.gui.background import BackgroundJob
from alphazero.gui.game import BranchedGame
from alphazero.gui.ruling import load_rules
from alphazero.gui.session import Session
from gomoku.errors import GomokuError
from gomoku.records import GameRecord, RecordWarning, format_games, format_moves, parse_games, read_games, write_games
from gomoku.rules import MAX_SIZE, Colour, Rule

T = TypeVar("T")


@dataclass(frozen=True, slots=True, kw_only=True)
class Assume:
    """What to assume where a game does not say, and who is to play it on."""

    size: int | None = None
    rule: Rule | None = None
    connect: int | None = None
    players: dict[Colour, str] = field(default_factory=dict)


class Library:
    """Reads and writes on the session's threads. The game on show changes only once another has been read."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._records: list[GameRecord] = []
        self._index = 0
        self._shown: BranchedGame | None = None

    @property
    def place(self) -> str:
        """`game 2 of 40`, if the game on show is one of a file's several."""
        several = len(self._records) > 1 and self._shown is self.session.game
        return f"game {self._index + 1} of {len(self._records)}" if several else ""

    def open(self, path: Path, assume: Assume | None = None) -> None:
        """Show the first game of a file."""
        given = assume or Assume()
        self._read(lambda: read_games(path, given.rule, given.size, connect=given.connect), given, path)

    def paste(self, text: str, assume: Assume | None = None) -> None:
        """Show the game in a text. A move string is by default for the size and rule of the game on show."""
        if not text.strip():
            raise GomokuError("There are no moves to paste")
        given = assume or self._like_this_game(text[:10_000].lower())
        self._read(lambda: parse_games(text, given.rule, given.size, connect=given.connect), given, None)

    def turn_page(self, step: int) -> None:
        """Show the next game of the file, or with -1 the one before."""
        if not self.place:
            raise GomokuError("This is not one of a file's several games")
        earlier, untouched = self.session.memory.previous, self._untouched()
        self._show((self._index + step) % len(self._records), {})
        if untouched:  # The file still has that game, so the one from before the file is worth more.
            self.session.memory.previous = earlier

    def moves_text(self) -> str:
        """Return the position on show as a move string, or as SGF if it has set-up stones."""
        position = self.session.game.position
        if position.setup or position.first != "black":
            moves, setup = list(position.moves), dict(position.setup)
            record = GameRecord(position.size, position.rule, moves, position.connect, setup, position.first)
            return format_games([record], "sgf")
        if not position.moves:
            raise GomokuError("There are no moves yet")
        return format_moves(position.moves, position.size)

    def save(self, path: Path, *, overwrite: bool = False) -> None:
        """Write the whole line, in the format of the name's suffix."""
        if not self.session.ready:
            raise GomokuError("One moment: the game is still loading")
        record = self.session.game.record()
        self.write(path, lambda: write_games(path, [record]), overwrite=overwrite)

    def write(self, path: Path, writer: Callable[[], None], *, overwrite: bool) -> None:
        """Have `writer` write `path`, unless that would replace a file without leave."""

        def work(job: BackgroundJob[str]) -> str:
            if not overwrite and os.path.lexists(path):
                raise GomokuError(f"{path} exists already")
            return _with_warnings(writer)[1]

        def done(warning: str) -> None:
            self._note_folder(path)
            self.session.say(f"Saved {path}{warning}")

        self.session.pending.add(f"save {path}", self.session.disk.submit(work), done, failure="Not saved")

    def _like_this_game(self, text: str) -> Assume:
        """Return the size and rule on show for a move string; a larger usual size if its moves need one."""
        if ";" in text or "piskvorky" in text:
            return Assume()
        start = self.session.game.start
        reach = [max(ord(column) - ord("a") + 1, int(row)) for column, row in re.findall(r"([a-v])(\d\d?)", text)]
        size = next((size for size in (start.size, 15, 20) if size >= max(reach, default=0)), MAX_SIZE)
        return Assume(size=size, rule=start.rule, connect=start.connect if size == start.size else None)

    def _read(self, reader: Callable[[], list[GameRecord]], assume: Assume, path: Path | None) -> None:
        def work(job: BackgroundJob[tuple[list[GameRecord], str]]) -> tuple[list[GameRecord], str]:
            load_rules()
            return _with_warnings(reader)

        def done(result: tuple[list[GameRecord], str]) -> None:
            self._records, warning = result
            self._show(0, assume.players)
            if path:
                self._note_folder(path)
            count = f" ({len(self._records):,} games)" if self.place else ""
            self.session.say(f"Opened {path.name if path else 'the moves'}{count}{warning}")

        job = self.session.reader.submit(work)
        self.session.pending.add("open", job, done, failure="Not opened", label="Reading the game")

    def _show(self, index: int, players: dict[Colour, str]) -> None:
        self._index, self._shown = index, BranchedGame.from_record(self._records[index])
        for colour, player in players.items():
            self._shown.players[colour], self._shown.names[colour] = player, ""
        self.session.replace_game(self._shown)

    def _untouched(self) -> bool:
        return self.session.game.lines == BranchedGame.from_record(self._records[self._index]).lines

    def _note_folder(self, path: Path) -> None:
        self.session.memory.folder = str(path.absolute().parent)
        self.session.touch()


def _with_warnings(work: Callable[[], T]) -> tuple[T, str]:
    """Return the result of `work`, and its first warning as the end of a sentence."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RecordWarning)
        result = work()
    found = [str(warning.message) for warning in caught if warning.category is RecordWarning]
    more = f" (and {len(found) - 1} more)" if len(found) > 1 else ""
    return result, f", with a warning: {found[0]}{more}" if found else ""
