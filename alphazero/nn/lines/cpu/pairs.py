"""The messages of the windows, regrouped by pairs of points, which is how the kernels pass them.

Two points on a line share up to four windows. What one receives from the other is that one's message times the sum of
its own gates in those windows: their *pair gate*. So a point can add up its neighbours' messages in a register, where
each window would have to read and write the sums of all its points.

A point's pair gates along one line follow from its *context*: the stones on the four cells to either side.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alphazero.nn.lines.gates import KINDS, gates_for
from alphazero.nn.lines.layout import PROMISE, STEPS, WINDOW

NO_PAIR, OWN_GATE = range(2)
"""The first pair gate is zero, and the second is a point's gate to itself."""

SHARED = WINDOW - 1
"""The most windows that two points share."""


class PairTable(NamedTuple):
    """The numbering of the pair gates, and what follows from each context."""

    contexts: NDArray[np.int16]
    """`[key]`. A key has a bit for a stone of the side to move at each of the `STEPS`, and then the opponent's."""

    pairs: NDArray[np.int64]  # [context, step]: the pair gate with which the point hears that cell
    kind_counts: NDArray[np.int64]  # [context, kind]: the windows through the point
    promises: NDArray[np.int64]  # [context]
    members: NDArray[np.int32]  # [pair, SHARED]: the gates that it adds up, and then -1
    reverse: NDArray[np.int64]  # [pair]: the pair gate with which the other point hears this one


@cache
def pairs_for(patterns: bool) -> PairTable:
    """Number the contexts and the pair gates."""
    gates, places, steps = gates_for(patterns), np.arange(WINDOW), np.array(STEPS)
    no_gate, other_places = len(gates.kinds), places[:, None] + steps  # [place, step]
    in_window = np.isin(other_places, places)

    # Keys are the same context if their windows have the same codes, apart from those that hold both sides' stones.
    stones = np.arange(2 ** len(steps))[:, None] >> np.arange(len(steps)) & 1
    one_side = stones @ (in_window << other_places % WINDOW).T
    own, theirs = one_side.astype(np.int16)[None], one_side.astype(np.int16)[:, None]
    codes = np.where((own > 0) & (theirs > 0), 1 + 2**WINDOW, own | theirs << WINDOW).reshape(-1, WINDOW)
    _, firsts, contexts = np.unique(_as_words(codes, 2 * WINDOW), return_index=True, return_inverse=True)
    codes = codes[firsts]  # [context, place]

    def shared_gates(at: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return `[context, step, SHARED]`: the gates at some places `[place, step]` of the windows that both share."""
        shared = in_window & (gates.numbers[codes[:, :, None], other_places % WINDOW] < no_gate)
        found = np.where(shared, gates.numbers[codes[:, :, None], at], no_gate)
        return np.sort(found, 1)[:, :SHARED].swapaxes(1, 2)

    hearing, heard = shared_gates(places[:, None]), shared_gates(other_places % WINDOW)
    special = np.full((2, 2 * SHARED), no_gate)
    special[OWN_GATE, ::SHARED] = no_gate - 1
    both = np.concatenate([special, np.concatenate([hearing, heard], 2).reshape(-1, 2 * SHARED)])
    # From the highest down, since that puts `NO_PAIR` and `OWN_GATE` first.
    words, firsts, pairs = np.unique(-_as_words(both, 7), return_index=True, return_inverse=True)
    both = both[firsts]

    kinds = np.append(gates.kinds, len(KINDS))[gates.numbers[codes, places]]
    kind_counts = (kinds[:, :, None] == np.arange(len(KINDS))).sum(1)
    return PairTable(
        contexts=contexts.astype(np.int16),
        pairs=pairs[len(special) :].reshape(-1, len(steps)),
        kind_counts=kind_counts,
        promises=kind_counts @ [PROMISE[sum(kind)] for kind in KINDS],
        members=np.where(both < no_gate, both, -1)[:, :SHARED].astype(np.int32, order="C"),
        reverse=np.searchsorted(words, -_as_words(np.roll(both, SHARED, 1), 7)),
    )


def _as_words(rows: NDArray[np.integer], bits: int) -> NDArray[np.int64]:
    """Pack each row into one number, the first column highest."""
    words: NDArray[np.int64] = rows @ (1 << bits * np.arange(rows.shape[1])[::-1])
    return words
