"""How long a move may take."""

import math
from dataclasses import dataclass

_EXPECTED_MOVES = 18
_SECONDS_PER_REPLY = 0.01
"""Kept back for each move that may still come: pipes and the manager take time too."""

_FASTEST = 0.002
_PATIENCE = 0.4
"""How long "as fast as possible" may take."""


@dataclass(frozen=True, slots=True)
class Budget:
    """Seconds from the request; infinite with no limit."""

    search: float
    """When the search should end."""

    answer: float
    """When the answer goes out, even if the search has not ended or begun."""


@dataclass(slots=True)
class Clock:
    """The manager's limits, in seconds."""

    turn: float = math.inf
    match: float = math.inf
    left: float = math.inf
    increment: float = 0.0

    def new_game(self) -> None:
        """Restore the game's allowance."""
        self.left = self.match

    def charge(self, seconds: float) -> None:
        """Count a move against the allowance, for managers that do not send `time_left`."""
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
        return Budget(max(min(search, share, 0.9 * most), _FASTEST), min(answer, most))
