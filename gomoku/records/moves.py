"""Move strings (`h8i9j10`, also called pos notation) and offset openings (`0,0, 1,-1`): a game a line."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from gomoku.errors import GomokuError
from gomoku.records.draft import MAX_GAMES, MAX_MOVES, Draft, Source, quote
from gomoku.records.record import GameRecord
from gomoku.rules import MAX_SIZE, Outcome, Point, format_point

RESULTS: dict[str, Outcome | None] = {"1-0": "black", "0-1": "white", "1/2-1/2": "draw", "0.5-0.5": "draw", "*": None}

_SEPARATORS = r"""[\s,;:.)(\[\]"'|/>、。\-\u2013]"""
_TOKEN = re.compile(rf"(pass)|([a-z])([0-9]{{1,2}})(?![0-9])|([0-9]{{1,6}})(?![0-9])|{_SEPARATORS}++|(\S{{1,30}})")
_RESULT = re.compile(r"(?<![a-z0-9])(1 ?[-:] ?0|0 ?[-:] ?1|1/2 ?[-:] ?1/2|0\.5 ?[-:] ?0\.5|\*)[.)\]\"']?$")
_SIMPLE = re.compile(r"\s*+(?:[a-v](?:1[0-9]|2[0-2]|[1-9])\s*+)++")
_POINT = re.compile(r"[a-v][0-9]++")
_SPACED = re.compile(rf"[0-9]{_SEPARATORS}")
_OFFSETS = re.compile(r"""[\s"']*+(?:[-+]?[0-9]{1,6}(?:[\s,;"']++|$))++""")
_INTEGER = re.compile(r"[-+]?[0-9]{1,6}")
_LINE = re.compile(r"\S.*")
_COMMENT = re.compile(r"#(?!N/A|REF!|VALUE!|NUM!|NAME\?|DIV/0!).*", re.DOTALL)  # A spreadsheet's error is no comment.
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u2044", "--/")
_NO_MOVES = "-"
_MAX_TITLE_LINES = 100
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
    with suppress(KeyError):  # Databases give nothing but points with spaces between them.
        return list(map(_points_by_name(size, top_down=False).__getitem__, text.split()))
    return _scan(plain_text(text), size, top_down=False).moves


def write(game: GameRecord) -> str:
    """Return the line for a game."""
    return (format_moves(game.moves, game.size) or _NO_MOVES) + "\n"


def read(text: str, source: Source, *, openings: bool = False) -> Iterator[Draft]:
    """Yield the games or openings of a text."""
    rows = []
    for line, content in numbered_lines(text):
        source.check_count(line, len(content), _MAX_LINE, "characters on one line")
        if content := plain_text(content).strip(",; \t"):  # A spreadsheet pads its rows with separators.
            rows.append((line, content))
            source.check_count(line, len(rows), MAX_GAMES, "games")
    if rows and _OFFSETS.fullmatch(rows[0][1]):
        # Pairs such as `7,7 8,8` are more likely points of some other notation than distances from the centre.
        if not (openings or any("-" in content or content.startswith("0,0") for _, content in rows)):
            raise source.error(rows[0][0], "these numbers are not moves; write moves like h8 i9 j10")
        return source.read_each(rows, _read_offsets)
    return _read_strings(rows, source, openings)


def numbered_lines(text: str, pattern: re.Pattern[str] = _LINE) -> Iterator[tuple[int, str]]:
    """Yield the lines that are not blank, stripped, each after its number. A `pattern` may take several as one."""
    line, position = 1, 0
    for match in pattern.finditer(text):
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


def plain_text(text: str) -> str:
    """Return a line in lower case and plain ASCII marks, without its comment."""
    # NFKC turns the full-width letters and commas of Chinese and Japanese keyboards into ASCII.
    text = _COMMENT.sub("", text)
    return (text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)).lower().strip()


@cache
def _points_by_name(size: int, top_down: bool) -> dict[str, Point]:
    rows = {row: row - 1 if top_down else size - row for row in range(1, MAX_SIZE + 1)}
    return {f"{chr(ord('a') + x)}{row}": (x, y) for x in range(MAX_SIZE) for row, y in rows.items()}


def _scan(text: str, size: int, top_down: bool) -> _Row:
    if _SIMPLE.fullmatch(text):  # Most games are nothing but points, which a table reads five times as fast.
        return _Row(list(map(_points_by_name(size, top_down).__getitem__, _POINT.findall(text))), [])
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


def _scan_rows(rows: list[tuple[int, str]], source: Source) -> list[_Row | GomokuError]:
    """Return the moves of each line, or why it has none. A text that is mostly something else is refused."""
    scanned: list[_Row | GomokuError] = []
    faults = []
    for line, content in rows:
        try:
            row = _scan(content, source.size or 15, source.top_down)
            if not row.moves and content != _NO_MOVES and not (row.result and scanned):
                raise GomokuError(f"{quote(content)} holds no move; write moves like h8 i9 j10")
            scanned.append(row)
        except GomokuError as error:
            faults.append(source.error(line, error))
            scanned.append(faults[-1])
            if 2 * len(faults) > len(rows) or len(faults) == len(scanned) > _MAX_TITLE_LINES:
                raise GomokuError(str(faults[0])) from None
    return scanned


def _read_strings(rows: list[tuple[int, str]], source: Source, openings: bool) -> Iterator[Draft]:
    scanned = _scan_rows(rows, source)
    moving = [row.moves for row in scanned if isinstance(row, _Row) and (row.moves or not row.result)]
    column = all(len(moves) == 1 for moves in moving) and len({moves[0] for moves in moving}) == len(moving)
    draft: Draft | None = None
    above = _Row([], [])  # The lines of the last game, as one.
    fault: GomokuError | None = None  # That of the last bad line, until a game begins after it.
    for (line, content), row in zip(rows, scanned, strict=True):
        if isinstance(row, GomokuError):
            if fault:
                source.on_bad_game(fault)
            fault = row
            continue
        only_result = bool(row.result) and not row.moves
        if fault and (only_result or (not openings and ((column and bool(above.moves)) or _is_mid_game(row, content)))):
            # The bad line was part of a score sheet, and the moves after it would get the wrong colours, so all of
            # that sheet is left out.
            if draft and not above.result and (column or above.numbers):
                draft = None
            continue
        if fault:
            source.on_bad_game(fault)
            fault, above = None, _Row([], [], "*")
        goes_on = only_result or (not openings and (column or _continues(row, content, above)))
        if above.result and only_result:
            draft, fault = None, source.error(line, "the game has a result already")
            continue
        if above.result or not (draft and goes_on):
            if draft:
                yield draft
            draft, above = source.draft(line), _Row([], [])
        above = _Row(above.moves + row.moves, (above.numbers + row.numbers)[-2:], row.result)
        source.check_count(line, len(above.moves), MAX_MOVES, "moves in one game")
        draft.game.result = RESULTS.get(row.result)
        draft.extend(row.moves, line)
    if draft:
        yield draft
    if fault:
        source.on_bad_game(fault)


def _is_mid_game(row: _Row, content: str) -> bool:
    """Whether a line is from the middle of a numbered score sheet, and not from a numbered list of games."""
    numbered_later = bool(row.numbers) and (row.numbers[0][0] > 1 or row.numbers[0][1] > 0)
    return numbered_later and (len(row.moves) == 1 or len(_SPACED.findall(content)) > 1)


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


def _read_offsets(row: tuple[int, str], source: Source) -> Draft:
    line, content = row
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
