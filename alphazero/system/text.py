"""Text for people."""

from importlib import metadata


def printable(text: str, mark: str = " ") -> str:
    """Replace control characters, with which a name from a file or an engine could steer a terminal or break a font."""
    return text if text.isprintable() else "".join(letter if letter.isprintable() else mark for letter in text)


def counted(number: int, noun: str) -> str:
    """Return `1 game` or `1,000 games`."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def release() -> str:
    """Return the installed version."""
    try:
        return metadata.version("gomoku-zero")
    except metadata.PackageNotFoundError:
        return "unknown"
