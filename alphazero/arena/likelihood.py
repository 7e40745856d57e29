"""The Bradley-Terry likelihood of a set of games, and the strengths that maximise it. All is in logits.

A game's lead is its first player's strength, less its second player's, plus black's advantage if the first had black.
The fit works on lists of pairings, so its time and memory grow with the games, and not with the square of the players.

SciPy takes a third of a second to import, so the functions that need it import it themselves.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

_COLOUR_DRAWS = 0.1
"""Imaginary draws between equal players, which keep black's advantage finite when black has won every game."""

_MAX_DENSE_PARAMETERS = 200
"""Above this, a step of Newton's method is found by conjugate gradients, without the information matrix."""


class Games(NamedTuple):
    """Results as arrays [G]. Players are numbered from 0, and the anchors, whose strengths are fixed, come last."""

    first: Indices
    second: Indices
    coloured: NDArray[np.bool_]
    """Whether the first player is known to have had black."""

    points: Floats
    """The first player's, in [0, 1]."""

    group: Indices
    """Games with one number share an opening, so their results are not independent."""


class Likelihood:
    """The fit of `players` strengths and of black's advantage, given the strengths of the `anchors`.

    A vector of parameters [P] holds the players, then the colour, and last a constant 0, which stands for every anchor.
    A row [R] holds the games that have one lead: those of one pairing with one colouring, or its imaginary draws.
    """

    def __init__(self, games: Games, players: int, anchors: Floats) -> None:
        self.games, self.players = games, players
        self.colour, self.constant, self.size = players, players + 1, players + 2
        everyone = players + len(anchors)
        keys, self.row_of_game = np.unique(
            (games.first * everyone + games.second) * 2 + games.coloured, return_inverse=True
        )
        first, second = np.divmod(keys // 2, everyone)
        low, high = np.divmod(np.unique(np.minimum(first, second) * everyone + np.maximum(first, second)), everyone)

        # Each player has one imaginary draw, shared among its opponents, which keeps a perfect score finite.
        share = np.zeros(everyone)
        share[:players] = 1 / np.bincount(np.append(low, high))[:players]
        draws = np.append(np.maximum(share[low], share[high]), _COLOUR_DRAWS)
        self.count = np.append(np.bincount(self.row_of_game), draws)
        self.points = np.append(np.bincount(self.row_of_game, games.points), draws / 2)

        first, second = np.concatenate([first, low, [players]]), np.concatenate([second, high, [players]])
        fixed = np.append(np.zeros(players), anchors)
        self.offset = fixed[first] - fixed[second]
        self.first, self.second = (np.where(side < players, side, self.constant) for side in (first, second))
        self.third = np.where(np.concatenate([keys % 2, np.zeros(len(low)), [1]]), self.colour, self.constant)

        start = np.append(np.full(players, anchors.mean()), [0, 0])
        self.best, self.peak = self.maximise(start)
        self.expected = sigmoid(self.leads(self.best))
        self.variance = self.count * self.expected * (1 - self.expected)

    def effect(self, change: Floats) -> Floats:
        """Return how much a change of the parameters [P] adds to each row's lead [R]."""
        return np.asarray(change[self.first] - change[self.second] + change[self.third])

    def leads(self, parameters: Floats) -> Floats:
        """Return each row's lead [R]."""
        return np.asarray(self.effect(parameters) + self.offset)

    def total(self, values: Floats, second_sign: int = 1) -> Floats:
        """Return for each parameter [P] the sum of `values` [R] over its rows."""
        first, second, third = (np.bincount(side, values, self.size) for side in (self.first, self.second, self.third))
        return np.asarray(first + second_sign * second + third)

    def information(self, variance: Floats, held: int | None = None, dtype: DTypeLike = np.float64) -> NDArray[Any]:
        """Return the Fisher information [P, P]. The constant and a `held` parameter get a row of the identity."""
        matrix = np.zeros((self.size, self.size), dtype)
        for one, other, sign in (
            (self.first, self.second, -1),
            (self.first, self.third, 1),
            (self.second, self.third, -1),
        ):
            for cells in (one * self.size + other, other * self.size + one):
                np.add.at(matrix.ravel(), cells, (sign * variance).astype(dtype))
        np.fill_diagonal(matrix, self.total(variance))
        for parameter in (self.constant,) if held is None else (self.constant, held):
            matrix[parameter] = matrix[:, parameter] = 0
            matrix[parameter, parameter] = 1
        return matrix

    def maximise(self, parameters: Floats, held: int | None = None) -> tuple[Floats, float]:
        """Return the best parameters, from a start, and their log-likelihood. The one that is `held` does not move.

        This is Newton's method, and a step is halved until it gains.
        """
        likelihood = self._log_likelihood(parameters)
        for _ in range(200):
            expected = sigmoid(self.leads(parameters))
            gradient = self.total(self.points - self.count * expected, second_sign=-1)
            gradient[[self.constant, self.constant if held is None else held]] = 0
            step = self._newton_step(self.count * expected * (1 - expected), gradient, held)
            while (after := self._log_likelihood(parameters + step)) < likelihood and np.abs(step).max() > 1e-6:
                step /= 2
            parameters, likelihood = parameters + step, after
            if np.abs(step).max() <= 3e-3:  # Convergence is quadratic, so the next step would be under 0.001 Elo.
                break
        return parameters, likelihood

    def _newton_step(self, variance: Floats, gradient: Floats, held: int | None) -> Floats:
        if self.size <= _MAX_DENSE_PARAMETERS or held is not None:
            return np.asarray(np.linalg.solve(self.information(variance, held), gradient), np.float64)
        from scipy.sparse import diags_array
        from scipy.sparse.linalg import LinearOperator, cg

        def product(change: Floats) -> Floats:
            return self.total(variance * self.effect(np.append(change, 0)), second_sign=-1)[:-1]

        information = LinearOperator((self.size - 1, self.size - 1), product, dtype=np.float64)
        step, _ = cg(information, gradient[:-1], rtol=1e-7, M=diags_array(1 / self.total(variance)[:-1]))
        return np.append(step, 0)

    def _log_likelihood(self, parameters: Floats) -> float:
        leads = self.leads(parameters)
        return float(self.points @ leads - self.count @ np.logaddexp(0, leads))


def sigmoid(leads: Floats) -> Floats:
    """Return the expected score for each lead. It never reaches 0 or 1, so that every game has some variance."""
    return np.asarray(1 / (1 + np.exp(-leads.clip(-27, 27))))
