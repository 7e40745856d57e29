"""Text for people: names, counts, command lines and the streams that show them."""

import io
import re
import shlex
import sys
from collections.abc import Iterable
from importlib import metadata

from gomoku.errors import GomokuError

# Both of Windows' shells give a meaning to commas, and to most other marks.
_PLAIN_ON_WINDOWS = re.compile(r"[\w:=./\\+-]+")


def printable(text: str, mark: str = " ") -> str:
    """Replace control characters, with which a name from a file or an engine could steer a terminal or break a font."""
    return text if text.isprintable() else "".join(letter if letter.isprintable() else mark for letter in text)


def spreadsheet_text(text: str) -> str:
    """Return a cell of a CSV file that a spreadsheet will not run as a formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def counted(number: int, noun: str) -> str:
    """Return `1 game` or `1,000 games`."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def release() -> str:
    """Return the installed version."""
    try:
        return metadata.version("gomoku-zero")
    except metadata.PackageNotFoundError:
        return "unknown"


def split_words(command: str) -> list[str]:
    """Split a command line into words. Either kind of quote groups them; on Windows a backslash is a letter."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if sys.platform == "win32":
        lexer.escape = ""
    try:
        return list(lexer)
    except ValueError as error:
        raise GomokuError(f"cannot read the command {command!r}: {str(error).lower()}") from None


def join_words(words: Iterable[str]) -> str:
    """Return a command line that this system's shell splits into `words`."""
    if sys.platform != "win32":
        return shlex.join(words)
    return " ".join(word if _PLAIN_ON_WINDOWS.fullmatch(word) else _in_double_quotes(word) for word in words)


def configure_streams() -> None:
    """Let any name be printed. Windows gives redirected output a code page that holds few of them."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")


def _in_double_quotes(word: str) -> str:
    inside = word.rstrip("\\")  # A backslash before the closing quote would escape it.
    return '"' + inside.replace('"', '""') + '"' + word[len(inside) :]
