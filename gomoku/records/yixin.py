"""Yixin-Board's saved games (.sav): the height, the width, the number of moves, then each move's row and column."""

import re
from itertools import islice

from gomoku.records.draft import MAX_MOVES, Draft, Source, quote
from gomoku.rules import RULE_SETS

START = re.compile(r"\s*+(?:[0-9]{1,3}[ \t]*+\n\s*+){2}[0-9]{1,3}[ \t]*+(?:\n|$)")

LZ4_MAGIC = b"\x04\x22\x4d\x18"
RULES_BY_CODE = {record.yixin_code: rule for rule, record in RULE_SETS.items() if record.yixin_code is not None}

_UTF8_DATABASE = re.compile(rb".{4}\x03\0\0\0\0.{7}charset=", re.DOTALL)
_WORD = re.compile(r"[^\s,;]+")
_NUMBER = re.compile(r"-?[0-9]{1,6}")


def is_database(data: bytes, suffix: str) -> bool:
    """Whether bytes are a database of Rapfi or Yixin. An old one is known by its suffix alone."""
    return data.startswith(LZ4_MAGIC) or bool(_UTF8_DATABASE.match(data)) or (suffix == ".db" and 0 in data[:8])


def read(text: str, source: Source) -> list[Draft]:
    """Return the game of a text."""
    words = [match[0] for match in islice(_WORD.finditer(text), 2 * MAX_MOVES + 4)]
    source.check_count(0, len(words) // 2 - 1, MAX_MOVES, "moves in one game")
    if bad := next((word for word in words if not _NUMBER.fullmatch(word)), None):
        raise source.error(0, f"a Yixin game holds only whole numbers, not {quote(bad)}")
    if len(words) < 3:
        raise source.error(0, "a Yixin game begins with its height, its width and its number of moves")
    height, width, count, *numbers = map(int, words)
    old = width in RULES_BY_CODE  # Old files have the rule in place of the width.
    if width != height and not old:
        raise source.error(0, f"the board is {width}x{height}, but boards are square")
    if len(numbers) != 2 * count:
        raise source.error(0, f"the game has {count} moves, but {len(numbers)} numbers follow, not {2 * count}")
    draft = source.draft(0, height, RULES_BY_CODE[width] if old else None)
    for row, column in zip(numbers[::2], numbers[1::2], strict=True):
        draft.add((column, row), 0)
    return [draft]
