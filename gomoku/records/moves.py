"""Move strings (`h8i9j10`, also called pos notation) and offset openings (`0,0, 1,-1`): a game a line."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from gomoku.errors import GomokuError
from gomoku.records.draft import MAX_GAMES, MAX_MOVES, Draft, Source, quote
from gomoku.records.record import GameRecord
from gomoku.rules import Outcome, Point, format_point

RESULTS: dict[str, Outcome | None] = {"1-0": "black", "0-1": "white", "1/2-1/2": "draw", "0.5-0.5": "draw", "*": None}

_SEPARATORS = r"""[\s,;:.)(\[\]"'|/>、。\-\u2013]"""
_TOKEN = re.compile(rf"(pass)|([a-z])([0-9]{{1,2}})(?![0-9])|([0-9]{{1,6}})(?![0-9])|{_SEPARATORS}++|(\S{{1,30}})")
_RESULT = re.compile(r"(?<![a-z0-9])(1 ?[-:] ?0|0 ?[-:] ?1|1/2 ?[-:] ?1/2|0\.5 ?[-:] ?0\.5|\*)[.)\]\"']?$")
_SPACED = re.compile(rf"[0-9]{_SEPARATORS}")
_OFFSETS = re.compile(r"""[\s"']*+(?:[-+]?[0-9]{1,6}(?:[\s,;"']++|$))++""")
_INTEGER = re.compile(r"[-+]?[0-9]{1,6}")
_LINE = re.compile(r"\S.*")
_COMMENT = re.compile(r"#(?!N/A|REF!|VALUE!|NUM!|NAME\?|DIV/0!).*", re.DOTALL)  # A spreadsheet's error is no comment.
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u2044", "--/")
_NO_MOVES = "-"
_MAX_LINE = 10 * MAX_MOVES


def format_moves(moves: Iterable[Point], size: int) -> str:
    """Return moves as one string, such as `h8i9j10`."""
    return "".join(format_point(move, size) for move in moves)


def parse_moves(text: str, size: int) -> list[Point]:
    """Return the points of a move string, which must lie on the board. Whether they are legal is not checked."""
    moves = []
    for number, move in enumerate(scan_moves(text, size), 1):
        if move is None:
            raise GomokuError(f"move {number} is a pass, which is no point")
        if not all(0 <= coordinate < size for coordinate in move):
            raise GomokuError(f"move {number}, {format_point(move, size)}, is off the {size}x{size} board")
        moves.append(move)
    return moves


def scan_moves(text: str, size: int) -> list[Point | None]:
    """Return the points of a move string, on the board or not, and None for each pass."""
    return _scan(_plain(text), size, top_down=False).moves


def write(game: GameRecord) -> str:
    """Return the line for a game."""
    return (format_moves(game.moves, game.size) or _NO_MOVES) + "\n"


def read(text: str, source: Source, *, openings: bool = False) -> list[Draft]:
    """Return the games or openings of a text."""
    rows = []
    for line, content in numbered_lines(text):
        source.check_count(line, len(content), _MAX_LINE, "characters on one line")
        if content := _plain(content).strip(",; \t"):  # A spreadsheet pads its rows with separators.
            rows.append((line, content))
            source.check_count(line, len(rows), MAX_GAMES, "games")
    if rows and _OFFSETS.fullmatch(rows[0][1]):
        # Pairs such as `7,7 8,8` are more likely points of some other notation than distances from the centre.
        if not (openings or any("-" in content or content.startswith("0,0") for _, content in rows)):
            raise source.error(rows[0][0], "these numbers are not moves; write moves like h8 i9 j10")
        return [_read_offsets(line, content, source) for line, content in rows]
    return _read_strings(rows, source, openings)


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield the lines that are not blank, stripped, each after its number."""
    line, position = 1, 0
    for match in _LINE.finditer(text):
        line += text.count("\n", position, match.start())
        position = match.start()
        yield line, match[0].rstrip()


@dataclass(frozen=True, slots=True)
class _Row:
    moves: list[Point | None]
    numbers: list[tuple[int, int]]
    """Each move number, after how many of the moves it stands."""

    result: str = ""
    """The key of `RESULTS` that it ends with."""


def _plain(text: str) -> str:
    # NFKC turns the full-width letters and commas of Chinese and Japanese keyboards into ASCII.
    return unicodedata.normalize("NFKC", _COMMENT.sub("", text)).translate(_TYPOGRAPHY).lower().strip()


def _scan(text: str, size: int, top_down: bool) -> _Row:
    moves: list[Point | None] = []
    numbers, pending, result = [], None, ""
    if ending := _RESULT.search(text, max(0, len(text) - 12)):
        text, result = text[: ending.start()].rstrip(), ending[1].replace(" ", "").replace(":", "-")
    for token in _TOKEN.finditer(text):
        passed, letter, row, number, rubbish = token.groups()
        if rubbish or (number and pending):
            raise GomokuError(f"{quote(rubbish or text[token.start() :])} is not a move; write moves like h8 i9 j10")
        if passed:
            moves.append(None)
            pending = None
        elif letter:
            moves.append((ord(letter) - ord("a"), int(row) - 1 if top_down else size - int(row)))
            pending = None
        elif number:
            pending = number
            numbers.append((int(number), len(moves)))
    if pending and not text.endswith("."):
        raise GomokuError(f"{quote(pending)} is not a move; write moves like h8 i9 j10")
    return _Row(moves, numbers, result)


def _read_strings(rows: list[tuple[int, str]], source: Source, openings: bool) -> list[Draft]:
    scanned = []
    for line, content in rows:
        try:
            scanned.append(_scan(content, source.size or 15, source.top_down))
        except GomokuError as error:
            raise source.error(line, error) from None
        source.check_count(line, len(scanned[-1].moves), MAX_MOVES, "moves in one game")
        if not scanned[-1].moves and content != _NO_MOVES and not (scanned[-1].result and len(scanned) > 1):
            raise source.error(line, f"{quote(content)} holds no move; write moves like h8 i9 j10")
    drafts: list[Draft] = []
    above = _Row([], [])  # The lines of the last game, as one.
    moving = [row.moves for row in scanned if row.moves or not row.result]
    column = all(len(moves) == 1 for moves in moving) and len({moves[0] for moves in moving}) == len(moving)
    for (line, content), row in zip(rows, scanned, strict=True):
        only_result = bool(row.result) and not row.moves
        goes_on = only_result or (not openings and (column or _continues(row, content, above)))
        if above.result and only_result:
            raise source.error(line, "the game has a result already")
        if above.result or not (drafts and goes_on):
            drafts.append(source.draft(line))
            above = _Row([], [])
        above = _Row(above.moves + row.moves, (above.numbers + row.numbers)[-2:], row.result)
        source.check_count(line, len(above.moves), MAX_MOVES, "moves in one game")
        drafts[-1].game.result = RESULTS.get(row.result)
        for move in row.moves:
            drafts[-1].add(move, line)
    return drafts


def _continues(row: _Row, content: str, above: _Row) -> bool:
    """Whether a line goes on with the game above, as on a score sheet that numbers single moves or pairs."""
    if not above.moves or not row.moves:
        return False
    fresh = row.moves[0] is None or row.moves[0] not in above.moves
    if not row.numbers:  # An editor has wrapped the sheet before its last moves.
        return len(above.numbers) > 1 and len(row.moves) <= 2 and fresh
    number, before = row.numbers[0]
    played = len(above.moves) + before
    if number not in (played + 1, played // 2 + 1 if "..." in content else played / 2 + 1):
        return False
    # In a numbered list of games the moves run together, or come again.
    return len(row.moves) == 1 or (len(_SPACED.findall(content)) > 1 and fresh)


def _read_offsets(line: int, content: str, source: Source) -> Draft:
    if not _OFFSETS.fullmatch(content):
        raise source.error(line, f"{quote(content)} is not a list of offsets such as 0,0, 1,-1")
    numbers = [int(number) for number in _INTEGER.findall(content)]
    if len(numbers) % 2:
        raise source.error(line, f"offsets come in pairs, but there are {len(numbers)} numbers")
    draft = source.draft(line)
    centre = draft.game.size // 2
    for dx, dy in zip(numbers[::2], numbers[1::2], strict=True):
        draft.add((centre + dx, centre + dy), line)
    return draft
