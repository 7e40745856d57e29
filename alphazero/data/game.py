"""One game of self-play as users see it, in `selfplay_games` and in the functions of `register_target`."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from alphazero.data.fields import RESULTS
from alphazero.data.games import Games
from alphazero.data.returns import td_returns
from gomoku import GameRecord
from gomoku.errors import require
from gomoku.rules import RULES


class SelfPlayGame:
    """A game with what its searches found.

    A `ply` counts from 0, and stands for the position before the move `record.moves[ply]`. Values lie in [-1, 1] and
    are seen by the side to move there. In an array `[H * W]`, the point `(x, y)` has the index `y * W + x`.
    """

    def __init__(self, game: Games) -> None:
        self._game, self._size = game, game["size"].item()

    @cached_property
    def record(self) -> GameRecord:
        """The moves, the rule and the result. `record.board(ply)` is the position at a ply."""
        game, size = self._game, self._size
        moves = [(move % size, move // size) for move in game["move"].tolist()]
        results = {number: outcome for outcome, number in RESULTS.items()}
        rule, result = RULES[game["rule"].item()], results[game["result"].item()]
        return GameRecord(size, rule, moves, game["connect"].item(), result=result)

    @cached_property
    def searched(self) -> list[int]:
        """The plies that have targets. The opening, fast searches and most forced moves have none."""
        return [*self._game.searched.tolist()]

    def policy(self, ply: int) -> NDArray[np.float32]:
        """Return the policy target of a searched ply: float32 `[H * W]`, which sums to 1."""
        policy = self._by_point("policy", ply)
        policy /= policy.sum()
        return policy

    def value(self, ply: int) -> float:
        """Return the search's value at a searched ply. A forced move takes it from the position that follows."""
        self._index_of(ply)
        return float(self._values[ply])

    def move_values(self, ply: int) -> NDArray[np.float32]:
        """Return the value of each move at a searched ply: float32 `[H * W]`.

        It is NaN for a move that the search did not try, and in games that version 0.1 played.
        """
        return self._by_point("root_value", ply)

    def move_visits(self, ply: int) -> NDArray[np.float32]:
        """Return the visits of each move at a searched ply: float32 `[H * W]`, and 0 wherever `move_values` is NaN."""
        return self._by_point("root_visits", ply)

    @cached_property
    def _values(self) -> NDArray[np.float32]:
        return td_returns(self._game, "value", 0.0)

    def _by_point(self, name: str, ply: int) -> NDArray[np.float32]:
        index, sparse = self._index_of(ply), self._game.by_point(name)
        first = int(sparse.counts[:index].sum())
        entries = slice(first, first + int(sparse.counts[index]))
        dense = np.full(self._size**2, sparse.fill, np.float32)
        dense[sparse.points[entries]] = sparse.values[entries]
        return dense

    def _index_of(self, ply: int) -> int:
        require(ply in self.searched, f"ply {ply} has no targets; take the plies from game.searched")
        return self.searched.index(ply)
