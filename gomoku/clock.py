"""A player's clock, and how long a move may take on it. It needs no NumPy or Numba."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from gomoku.errors import GomokuError
from gomoku.rules import Point

_EXPECTED_MOVES = 18
_SECONDS_PER_REPLY = 0.01
"""Kept back for each move that may still come: pipes and the manager take time too."""

_FASTEST = 0.002
_PATIENCE = 0.4
"""How long "as fast as possible" may take."""

_STRETCH = 2.5
"""How many even shares of the clock a hard move may take."""

_SECONDS = r"\s*([0-9]{1,6}(?:\.[0-9]{0,9})?|\.[0-9]{1,9})\s*"
_CONTROL = re.compile(f"{_SECONDS}(?:\\+{_SECONDS})?")


@dataclass(frozen=True, slots=True)
class Budget:
    """Seconds from the request; infinite with no limit."""

    search: float
    """When the search must end."""

    answer: float
    """When the answer goes out, even if the search has not ended or begun."""

    usual: float = math.inf
    """An even share of the game's clock. Infinite without one, since time that is saved is then of no use."""


class Pace:
    """Ends a search early on a move that is clear, so that the clock has more for those that are not."""

    def __init__(self, usual: float) -> None:
        self._usual = usual
        self._best: Point | None = None
        self._changed = 0.0

    def enough(self, seconds: float, best: Point, visits: Sequence[int]) -> bool:
        """Whether to stop after `seconds`. `visits` are those of the candidates, the best first; zeros if unknown."""
        if self._best not in (None, best):
            self._changed = seconds
        self._best = best
        need = 0.5 + 2 * (1 - visits[0] / sum(visits)) if any(visits) else 1.0
        if self._changed > seconds / 2:
            need *= 1.5
        return seconds >= need * self._usual


@dataclass(slots=True)
class Clock:
    """One player's limits for a move and for the game, and what is left of the second; in seconds."""

    turn: float = math.inf
    match: float = math.inf
    left: float = math.inf
    increment: float = 0.0

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `SECONDS` or `SECONDS+INCREMENT`."""
        match = _CONTROL.fullmatch(text)
        if not match or not float(match[1]):
            raise GomokuError(f"a clock is SECONDS or SECONDS+INCREMENT, such as 60 or 3+0.03; got {text[:40]!r}")
        return cls(match=float(match[1]), left=float(match[1]), increment=float(match[2] or 0))

    def __str__(self) -> str:
        return f"{self.match:.15g}+{self.increment:.15g}"

    @property
    def allowed(self) -> float:
        """The most that the next move may take."""
        return min(self.turn, self.left)

    def new_game(self) -> None:
        """Restore the game's allowance."""
        self.left = self.match

    def charge(self, seconds: float) -> None:
        """Count a move against the allowance."""
        self.left += self.increment - seconds

    def budget(self, moves_left: int) -> Budget:
        """Plan a move, when at most `moves_left` of our own can still be played."""
        if self.turn == math.inf:
            search = answer = math.inf
        elif self.turn == 0:
            search, answer = 0, _PATIENCE
        else:
            answer = self.turn - min(0.3 * self.turn, 0.005 + 0.035 * self.turn)
            search = answer - min(0.05 * answer, 0.2)
        spare = max(self.left - _SECONDS_PER_REPLY * (moves_left + 10), 0)
        share = spare / min(_EXPECTED_MOVES, moves_left + 3) + 0.8 * self.increment
        most = max(self.left / 3, 2 * _FASTEST)
        # Where the limit for a move is the tighter one, the clock will not run out however it is spent.
        usual = share if share < search else math.inf
        return Budget(max(min(search, _STRETCH * share, 0.9 * most), _FASTEST), min(answer, most), usual)
