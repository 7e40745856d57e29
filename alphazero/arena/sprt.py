"""The sequential probability ratio test: stop a match as soon as its result is clear."""

import math
from typing import Literal

from alphazero.arena.intervals import PRIOR_PAIRS
from alphazero.arena.rating import expected_score
from gomoku.errors import GomokuError

ERROR_RATE = 0.05
BOUND = math.log((1 - ERROR_RATE) / ERROR_RATE)

_EVEN_VARIANCE = 1 / 8
"""The variance of the score of a pair of independent games between equal players."""


class Sprt:
    """Tests H0, that the first player is `elo0` stronger than the second, against H1, that it is `elo1` stronger.

    A pair's score is taken as normal, with the variance that is seen around each hypothesis's mean.
    """

    def __init__(self, elo0: float, elo1: float) -> None:
        if not -1000 <= elo0 < elo1 <= 1000:
            raise GomokuError(f"SPRT needs two Elo bounds within 1000 of zero, the lower first; got {elo0:g},{elo1:g}")
        self.elo0, self.elo1 = elo0, elo1
        self.pairs = 0
        self._squares = {elo0: PRIOR_PAIRS * _EVEN_VARIANCE, elo1: PRIOR_PAIRS * _EVEN_VARIANCE}

    def add(self, points: float) -> None:
        """Count the first player's points in a pair.

        Add pairs in the order of their openings, not of their ending: short games are not a fair sample.
        """
        self.pairs += 1
        for elo in self._squares:
            self._squares[elo] += (points / 2 - expected_score(elo)) ** 2

    @property
    def llr(self) -> float:
        """The log-likelihood ratio of H1 to H0."""
        return (self.pairs + PRIOR_PAIRS) / 2 * math.log(self._squares[self.elo0] / self._squares[self.elo1])

    @property
    def accepted(self) -> Literal["H0", "H1"] | None:
        """The verdict, once there is one."""
        return "H1" if self.llr >= BOUND else "H0" if self.llr <= -BOUND else None
