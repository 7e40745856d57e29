"""The network's input for the positions of some games, without a replay buffer."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from alphazero.data.games import Games
from gomoku.features import OPPONENT, OWN, Features
from gomoku.playback import encode_games

_BATCH = 256


def batches_of_planes(games: Games, features: Features) -> Iterator[tuple[NDArray[np.intp], NDArray[np.uint8]]]:
    """Yield every position once, in batches of one variant: their indices into `games.searched`, and their planes."""
    (variants, indices), (owners, starts, plies) = games.variants(), games.places()
    zeros = np.zeros_like(plies)
    samples = np.stack([zeros, starts, plies, zeros], 1)
    for index, (size, rule, connect) in enumerate(variants):
        positions = np.flatnonzero(indices[owners] == index)
        for first in range(0, len(positions), _BATCH):
            batch = positions[first : first + _BATCH]
            yield batch, encode_games(size, [(rule, connect)], games["move"], samples[batch], features)


def on_empty_points(logits: NDArray[np.float32], planes: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Return logits `[B, H * W]` with minus infinity on the stones."""
    occupied = (planes[:, OWN] | planes[:, OPPONENT]).reshape(len(planes), -1) > 0
    return np.where(occupied, np.float32(-np.inf), logits)
