"""Rebuilding the planes of many stored positions at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gomoku.features import PLANES, Features, encode
from gomoku.grid import GRID, cell_of, memory_of, new_grid, play
from gomoku.jit import as_int, kernel
from gomoku.rules import Rule
from gomoku.symmetry import move_maps


def encode_games(
    size: int,
    rules: list[tuple[Rule, int]],
    moves: NDArray[np.int16],
    samples: NDArray[np.int64],
    features: Features,
) -> NDArray[np.uint8]:
    """Return the planes `[B, C, H, W]` of positions, given as `samples` `[B, 4]`.

    A sample holds an index into `rules`, which lists `(rule, connect)`; the start and the length of its legal moves
    in `moves`; and a symmetry.
    """
    empties = np.stack([memory_of(new_grid(size, *rule)) for rule in rules]).view(np.int64)
    planes = np.empty((len(samples), PLANES[features], size, size), np.uint8)
    scratch = np.zeros(1, GRID)
    _encode_games(
        empties, scratch, scratch.view(np.int64), moves, samples, move_maps(size), planes.reshape(len(samples), -1)
    )
    return planes


@kernel
def _encode_games(
    empties: NDArray[np.int64],
    scratch: NDArray[Any],
    words: NDArray[np.int64],
    moves: NDArray[np.int16],
    samples: NDArray[np.int64],
    maps: NDArray[np.int16],
    planes: NDArray[np.uint8],
) -> None:
    grid = scratch[0]
    for index in range(len(samples)):
        empty, start, symmetry = empties[samples[index, 0]], samples[index, 1], samples[index, 3]
        for word in range(len(words)):  # `words` is the memory of `grid`.
            words[word] = empty[word]
        for ply in range(start, start + samples[index, 2]):
            play(grid, cell_of(grid, as_int(maps[symmetry, moves[ply]])))
        encode(grid, planes[index])
