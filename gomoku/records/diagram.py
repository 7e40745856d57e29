"""Boards that are drawn in text, as forums and chats show them."""

import re
import unicodedata
from collections import Counter

from gomoku.rules import MAX_SIZE, MIN_SIZE, Colour, Point

_STONES: dict[str, Colour] = {**dict.fromkeys("Xx●⚫@#", "black"), **dict.fromkeys("Oo○◯〇⚪", "white")}  # noqa: RUF001
_ROW = re.compile(f"[{''.join(_STONES)}.,*+·・_\u250c-\u254b\u2552-\u256c-]+")  # The ranges are corners and crossings.
_BETWEEN_POINTS = re.compile(r"[\s\d|$>─━═│┃║\ufe0f]")
_GO_TITLE = re.compile(r"\$\$([BW]?)")
_GO_ROW = re.compile(r"\$\$[\s|]*+((?:[^\s|+-]\s*+)++)\|?\s*+")
_GO_MARKED_STONES = str.maketrans("B#YZW@QP", "XXXXOOOO")
_MAX_LENGTH = 10_000


def read_diagram(text: str) -> tuple[int, dict[Point, Colour]] | None:
    """Return the size and the stones of a whole board that is drawn in the text, if there is one.

    Stones are `X` and `O`, or `●` and `○`. Empty points are dots, or the corners and crossings of box drawing.
    """
    lines = unicodedata.normalize("NFKC", text[:_MAX_LENGTH]).splitlines()
    rows = [row for line in _plain_lines(lines) if _ROW.fullmatch(row := _BETWEEN_POINTS.sub("", line))]
    # A hyphen is a line between two points in some diagrams, and an empty point in others.
    for candidates in ([row.replace("-", "") for row in rows], rows):
        for size, count in Counter(map(len, candidates)).items():
            board = [row for row in candidates if len(row) == size]
            # Without a stone, rows of commas and hyphens are more likely to be what is left of lists of numbers.
            if MIN_SIZE <= size == count <= MAX_SIZE and "".join(board).strip(",-"):
                signs = {(x, y): sign for y, row in enumerate(board) for x, sign in enumerate(row)}
                return size, {point: _STONES[sign] for point, sign in signs.items() if sign in _STONES}
    return None


def _plain_lines(lines: list[str]) -> list[str]:
    """Rewrite the rows of a Go diagram, which begin with `$$`: digits there are moves, and other letters are labels."""
    title = next(filter(None, (_GO_TITLE.match(line.strip()) for line in lines)), None)
    if title is None:
        return lines
    odd, even = ("O", "X") if title[1] == "W" else ("X", "O")
    signs = _GO_MARKED_STONES | str.maketrans("1234567890", (odd + even) * 5)
    rows = (_GO_ROW.fullmatch(line.strip()) for line in lines if line.strip()[2:3].isspace() or "|" in line)
    return [re.sub("[a-zCSTM]", ".", row[1].translate(signs)) for row in rows if row]
