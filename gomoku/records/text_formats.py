"""Telling which format a text has, and counting its games and players without parsing them.

Counting is about a hundred times as fast as reading, so it is how input past a limit is refused quickly. It sees only
games that are written in the usual way; any others are counted as they are read.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from gomoku.records import moves, playok, psq, sgf, xml_games, yixin
from gomoku.records.draft import MAX_BYTES, Draft, Source, one_line
from gomoku.records.renlib_layout import MAGIC
from gomoku.records.sgf_tree import GAME_START, NEXT_GAME
from gomoku.records.text import clean, encoding_of

_SGF_FIRST = re.compile(r"\s*+" + GAME_START.pattern)
_SGF_IN_PROSE = re.compile(r"\(\s*+;\s*+[A-Za-z]{1,20}\s*+\[")
"""A bare `(;` in the middle of a text is more likely a program's than an empty game."""

_PIECE, _OVERLAP = 1 << 20, 1 << 10
"""In characters. A file is counted a piece at a time, and each piece begins with the end of the one before."""


class TextFormat(NamedTuple):
    """A format's reader, and the patterns by which to count."""

    read: Callable[[str, Source], Iterable[Draft]]
    next_game: re.Pattern[str] | None = None
    """Matches once for each game after the first, unless a file holds only one."""

    players: re.Pattern[str] | None = None
    """Its two groups are players' names or numbers, or empty."""

    def count_games(self, text: str) -> int:
        """Return the number of games in a text of this format."""
        return 1 + (sum(1 for _ in self.next_game.finditer(text)) if self.next_game else 0)


_SGF = TextFormat(sgf.read, NEXT_GAME, re.compile(r"P(?:B\[([^\]]{1,200}+)|W\[([^\]]{1,200}+))\]"))
_PSQ = TextFormat(psq.read_psq, re.compile(r"\nPiskvorky [0-9]"), re.compile(r"\n([^\W\d].*+)\n([^\W\d].*+)\n-1\n"))
_XML = TextFormat(
    xml_games.read,
    re.compile(r"</game>\s*+<game[\s>]"),
    re.compile(r'<game\s[^<>]*? black="(\w++)"\s++white="(\w++)"'),
)
_PLAYOK = TextFormat(
    playok.read, re.compile(r"\n\n\[(?:Event|Date) "), re.compile(r'\[(?:Black "([^"\n]*+)|White "([^"\n]*+))"\]')
)
MOVE_STRINGS = TextFormat(moves.read, re.compile(r"\n[a-v][0-9]"))


def text_format(text: str) -> TextFormat | None:
    """Return the format that a text shows itself to have. Move strings and diagrams have no mark of their own."""
    if psq.is_psq(text):
        return _PSQ
    if psq.is_rec(text):
        return TextFormat(psq.read_rec)
    if xml_games.START.match(text):
        return _XML
    tag, game = playok.START.search(text, 0, 4096), _SGF_FIRST.match(text) or _SGF_IN_PROSE.search(text)
    if tag and not (game and game.start() < tag.start()):
        return _PLAYOK
    if game:
        return _SGF
    return TextFormat(yixin.read) if yixin.START.match(text) else None


class Piece(NamedTuple):
    """A part of a file, and the number of games that begin in it."""

    format: TextFormat
    text: str
    games: int

    def players(self) -> set[str]:
        """Return the players' names, or in a database their numbers."""
        found = set(chain.from_iterable(self.format.players.findall(self.text))) if self.format.players else ()
        return set(map(one_line, found)) - {""}


def skim(path: Path, source: Source) -> Iterator[Piece]:
    """Yield a file in pieces, which takes little memory. Its format is judged by the first piece."""
    if path.stat().st_size > MAX_BYTES:  # The reader refuses it for its size.
        return
    with path.open("rb") as raw:
        start = raw.read(4 * _OVERLAP)
    if start.startswith(MAGIC) or yixin.is_database(start, path.suffix.lower()):
        return
    encoding = source.encoding or encoding_of(start)
    # Only a stream of UTF-16 insists on a byte-order mark. Without one, the games are counted as they are read.
    with suppress(UnicodeError), path.open(encoding=encoding, errors="replace") as file:
        text, counted = clean(file.read(_PIECE)), 0
        found = text_format(text) or MOVE_STRINGS
        while text:
            yield Piece(found, text, found.count_games(text) - counted)
            if not (more := file.read(_PIECE)):
                return
            text, counted = text[-_OVERLAP:] + more, found.count_games(text[-_OVERLAP:])
