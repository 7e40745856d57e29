"""TD(lambda) returns: a game's result, blended backwards with the values of its searches."""

import math

import numpy as np
from numpy.typing import NDArray

from alphazero.data.games import Games
from gomoku.jit import kernel


def td_returns(games: Games, field: str, td_lambda: float) -> NDArray[np.float32]:
    """Return `[ply]`: the return of the position before each move, seen by the side to move.

    Backwards from the result, `return = (1 - lambda) * value - lambda * next return`, where the values are those of
    `field`. A ply that had no search passes the next return through.
    """
    returns = games[field].astype(np.float32)
    _blend_backwards(games["length"].astype(np.int64), games["result"].astype(np.int64), float(td_lambda), returns)
    return returns


@kernel
def _blend_backwards(
    lengths: NDArray[np.int64], results: NDArray[np.int64], td_lambda: float, values: NDArray[np.float32]
) -> None:
    end = 0
    for game in range(len(lengths)):
        end += lengths[game]
        later = float(-results[game] if lengths[game] & 1 else results[game])
        for ply in range(end - 1, end - 1 - lengths[game], -1):
            later = -later if math.isnan(values[ply]) else (1 - td_lambda) * values[ply] - td_lambda * later
            values[ply] = later
