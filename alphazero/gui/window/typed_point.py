"""Typing a point such as h8, when the letters are also the keys of actions."""

import time
from contextlib import suppress

from gomoku.errors import IllegalMoveError
from gomoku.rules import Point, parse_point

ACTION_DELAY, ACTION_DELAY_IN_PLAY = 0.4, 1.0
"""Seconds for which a letter's action waits to see whether a digit follows. In a game, points are the likelier."""

_DIGIT_DELAY = 2.5
"""Seconds for which a digit still belongs to the point, even if the letter's action has happened."""


class TypedPoint:
    """The letter and the digits that have been typed so far."""

    def __init__(self) -> None:
        self._text, self._action, self._time, self._delay = "", "", 0.0, 0.0

    def begin(self, letter: str, action: str, *, in_play: bool) -> None:
        """Take a letter that names a column, and hold back its action, if it has one."""
        self._text, self._action, self._time = letter, action, time.monotonic()
        self._delay = ACTION_DELAY_IN_PLAY if in_play else ACTION_DELAY

    def takes_digit(self) -> bool:
        """Whether a digit would be part of a point."""
        return bool(self._text) and time.monotonic() - self._time < _DIGIT_DELAY

    def add_digit(self, digit: str, size: int) -> Point | None:
        """Return the point that has been typed, or None if it is off the board."""
        self._text, self._action, self._time = self._text + digit, "", time.monotonic()
        with suppress(IllegalMoveError):
            return parse_point(self._text, size)
        return None

    def due_action(self, *, interrupted: bool = False) -> str:
        """Return the action that was held back, once: when its time has come, or other input has `interrupted`."""
        if interrupted:
            self._text = ""
        elif time.monotonic() - self._time < self._delay:
            return ""
        action, self._action = self._action, ""
        return action
