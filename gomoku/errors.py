"""Errors that a user can mend."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class GomokuError(ValueError):
    """Bad input. The message is one line that names the cause."""


class IllegalMoveError(GomokuError):
    """A move that is off the board, occupied, forbidden, or comes after the end of the game."""


class UntrainedWarning(UserWarning):
    """A model is asked to play a rule or a size of board that it has not learned."""


def unknown(what: str, name: object, choices: Iterable[str]) -> GomokuError:
    """Return the error for a name that is none of `choices`, with the likeliest correction."""
    names = list(choices)
    close = get_close_matches(str(name).lower(), names, n=1)
    advice = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(names)}"
    return GomokuError(f"unknown {what} {name!r}; {advice}")


def require(condition: bool, message: str) -> None:
    """Raise `GomokuError` unless `condition` holds."""
    if not condition:
        raise GomokuError(message)


def require_range(settings: object, low: float, high: float, *names: str) -> None:
    """Raise `GomokuError` unless each named attribute of `settings` lies from `low` to `high`."""
    for name in names:
        value = getattr(settings, name)
        require(low <= value <= high, f"{name} must be from {low:,} to {high:,}, got {value}")


def describe_error(error: Exception) -> str:
    """Return an error as one line."""
    if isinstance(error, OSError) and error.filename:
        return escaped(f"{error.filename}: {error.strerror}")
    text = str(error) if isinstance(error, GomokuError | OSError) else f"{type(error).__name__}: {error}"
    return escaped(" ".join(text.split()))


def escaped(text: str) -> str:
    """Spell out control characters, with which a file's name could steer the terminal that shows a message."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)
