"""A search of several lines: the best few root moves each get a real search, as with a chess engine's MultiPV.

PUCT spends nearly all its simulations on one move, and leaves the others with the values of a few visits. Here the
simulations are shared out in rounds. Most of a round goes to the moves that lead, and the rest to those that may yet
displace one of them.
"""

import numpy as np
from numpy.typing import NDArray

from mcts.tree import LONGEST_PLAN

LEAST_VISITS = 32
"""With fewer visits than this, a move's value is little more than the network's guess."""

_LEAST_SHARE = 0.1
"""A value also needs this share of the visits of the most searched move, or the two could not be compared."""

_LISTED_SHARE = 0.25
"""To be listed ahead of the moves with less, a move needs this share of the visits of the most searched move."""

DOUBT = 0.6
"""A move's value is taken to be uncertain by this over the square root of its visits."""

_ROUNDS_TO_DOUBLE, _SHORTEST_ROUND, _LONGEST_ROUND = 24, 16, 32_768
_CHALLENGERS = 4

_CHALLENGERS_SHARE, _SHARE_WITH_TARGET = 0.2, 0.6
"""Of each round. The policy does not point to the moves near a target, so finding those takes more of the effort."""

_EXPLORATION = 1.0
"""The weight of the prior in the PUCT score by which challengers are chosen."""


def is_earned(visits: int, most_visits: int) -> bool:
    """Whether a move has been searched enough for its value to be shown."""
    return visits >= max(LEAST_VISITS, _LEAST_SHARE * most_visits)


class LinePlanner:
    """Shares out the simulations among the root's moves, so as to find the best `lines` of them and their values.

    The best moves are those of the highest value or, given a `target`, those whose values are closest to it. `priors`
    and the `rows` that the methods take, which are those of a `Result`, have one entry for each move.
    """

    def __init__(self, priors: NDArray[np.float64], lines: int, target: float | None = None) -> None:
        self._priors, self._lines, self._target = priors, lines, target

    def next_round(self, rows: NDArray[np.void]) -> tuple[NDArray[np.int64], int]:
        """Return the rows that the next simulations follow in a cycle, and how many to run: 0 if all is settled."""
        visits, scores, proven = rows["visits"], self._scores(rows), rows["proven"]
        bounds = np.where(proven, scores, scores - DOUBT / np.sqrt(np.maximum(visits, 1)))
        # A move that has not been tried, or is only very unpromising, still ranks above a proven loss.
        bounds = np.where(rows["plies"] < 0, scores - 10, np.nan_to_num(bounds, nan=-5))
        order = np.lexsort((-self._priors, -bounds))
        leaders, others = (each[~proven[each]] for each in np.split(order, [self._lines]))
        # A win that is left from an earlier search does not spare a likelier move its first visit: it may win sooner.
        overlooked = ((visits[others] == 0) & (self._priors[others] > self._priors[order[0]])).any()
        won = self._target is None and scores[order[: self._lines]].min() > 0 and not overlooked
        if not len(leaders) and (won or not len(others)):
            return leaders, 0
        size = min(max(_SHORTEST_ROUND, int(visits.sum()) // _ROUNDS_TO_DOUBLE), _LONGEST_ROUND)
        challengers = self._challengers(others, visits, scores)
        # The best move counts double. The leaders with the fewest visits catch up first.
        weights = np.where(leaders == order[0], 2, 1)
        cycles = -(-size // LONGEST_PLAN)
        size, visits = size // cycles, visits // cycles
        challenges = round(size * (_CHALLENGERS_SHARE if self._target is None else _SHARE_WITH_TARGET))
        for_leaders = _fill_evenly(leaders, visits[leaders], weights, size - challenges)
        for_challengers = _fill_evenly(challengers, visits[challengers], visits[challengers] + 1, challenges)
        plan = np.concatenate([for_leaders, for_challengers])
        return plan, len(plan) * cycles

    def ranked(self, rows: NDArray[np.void]) -> list[int]:
        """Return the rows to list, the best first. Moves that have been searched less come after the others."""
        visits, scores, proven = rows["visits"], self._scores(rows), rows["proven"]
        searched = proven | (visits >= max(1, _LISTED_SHARE * visits[~proven].max(initial=0)))
        merit = np.where(searched, scores, visits)
        order = np.lexsort((-self._priors, -merit, ~searched, rows["plies"] < 0))
        return [int(row) for row in order[: self._lines]]

    def _scores(self, rows: NDArray[np.void]) -> NDArray[np.float64]:
        """Return what each move is ranked by, or NaN if it has no value. Fast wins and slow losses rank higher."""
        values = rows["value"] + np.sign(rows["plies"]) / np.maximum(abs(rows["plies"]), 1)
        return np.asarray(values if self._target is None else -abs(values - self._target))

    def _challengers(
        self, others: NDArray[np.int64], visits: NDArray[np.int64], scores: NDArray[np.float64]
    ) -> NDArray[np.int64]:
        """Return the few of `others` that PUCT would choose if the leaders were not there."""
        if not len(others):
            return others
        visits, scores = visits[others], scores[others]
        priors = self._priors[others] / self._priors[others].sum()
        if self._target is not None:
            priors = (priors + 1 / len(others)) / 2
        scores = np.nan_to_num(scores, nan=np.nan_to_num(scores, nan=-2).max())
        bonus = _EXPLORATION * priors * np.sqrt(1 + visits.sum()) / (1 + visits)
        return others[np.argsort(-(scores + bonus), kind="stable")[:_CHALLENGERS]]


def _fill_evenly(
    moves: NDArray[np.int64], visits: NDArray[np.int64], weights: NDArray[np.int64], count: int
) -> NDArray[np.int64]:
    """Give each of `count` simulations in turn to the move with the fewest visits for its weight.

    No move much more than doubles its visits in a round, since a value that rests on few may soon collapse.
    """
    added = np.arange(count)
    load = np.where(added <= visits[:, None] + 1, (visits[:, None] + added) / weights[:, None], np.inf).ravel()
    chosen = np.argsort(load, kind="stable")[:count]
    return moves[chosen[np.isfinite(load[chosen])] // count]
