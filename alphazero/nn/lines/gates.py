"""The numbering of the gates: one for each kind of window, or with `patterns` for each pattern of stones and place.

A window's *code* has bit `place` for a stone of the side to move, and bit `WINDOW + place` for one of the opponent.
A block's last gate is a point's gate to itself. Stored models depend on the gates' order.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alphazero.nn.lines.layout import WINDOW

CODES = 4**WINDOW

KINDS = ((0, 0), (1, 0), (2, 0), (3, 0), (4, 0), (0, 1), (0, 2), (0, 3), (0, 4))
"""A window's stones: those of the side to move, and the opponent's."""

_KIND_SCALES = (0.1, 0.25, 0.5, 1.0, 1.0, 0.25, 0.5, 1.0, 1.0, 1.0)
"""A point lies in many empty windows, so their gates count for less."""

_PATTERN_SCALE = 8
"""Stored gates of patterns are multiplied by this."""

PATTERN_RATE = 0.2
"""The share of the learning rate that those stored gates get. Most patterns are rare, so their gradients are noisy: at
the full rate, a network learns worse with patterns than without."""


class GateTable(NamedTuple):
    """The numbering of the gates, which is the same in every block and channel."""

    numbers: NDArray[np.int64]  # [code, place]; `len(kinds)` on a stone, and where both sides have stones
    kinds: NDArray[np.int64]  # [gate]; `len(KINDS)` for the last
    scales: NDArray[np.float32]  # [gate]: what a stored gate is multiplied by


@cache
def gates_for(patterns: bool) -> GateTable:
    """Number the gates. A pattern shares one with its mirror image."""
    numbers = np.full((CODES, WINDOW), -1)
    seen: dict[tuple[int, str], int] = {}
    for side in range(2):
        for stones in range(2**WINDOW - 1):
            kind = KINDS.index((0, stones.bit_count()) if side else (stones.bit_count(), 0))
            for place in (each for each in range(WINDOW) if not stones >> each & 1):
                row = "".join("?" if each == place else str(stones >> each & 1) for each in range(WINDOW))
                key = kind, min(row, row[::-1]) if patterns else ""
                numbers[stones << side * WINDOW, place] = seen.setdefault(key, len(seen))
    kinds = np.array([*(kind for kind, _ in seen), len(KINDS)])
    scales = np.float32(_PATTERN_SCALE if patterns else 1) * np.array(_KIND_SCALES, np.float32)[kinds]
    return GateTable(np.where(numbers < 0, len(kinds), numbers), kinds, scales)


def as_patterns(gates: NDArray[np.float32]) -> NDArray[np.float32]:
    """Turn a block's stored gates `[kind, C]` into gates `[pattern, C]` that give the same answers."""
    return gates[gates_for(True).kinds] / np.float32(_PATTERN_SCALE)
