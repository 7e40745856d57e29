"""Tables that say what a stone on an empty point would make.

A *key* describes the ten neighbours of a point along one line, for one side, in base 3: empty, own, or blocked by
the opponent or the wall. `PATTERNS[kind, key]` is what a stone there makes on that line. The four lines' patterns,
four bits each, form a *code*; `THREATS[fouls, code]` is what the stone makes in all.

The names are those of five in a row. Where three or four win, a "four" is still one stone short of winning.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

REACH = 5
"""Neighbours on each side: four to complete a five, and one more to tell it from an overline."""

OFFSETS = np.array([*range(-REACH, 0), *range(1, REACH + 1)])
WEIGHTS = 3 ** np.arange(2 * REACH)
OWN, BLOCKED = 1, 2

SPAN = (1 << 2 * REACH + 1) - 1
"""Masks a *span*: a bit for a point and for each of its neighbours along a line."""

DIGITS = ((np.arange(SPAN + 1)[:, None] >> OFFSETS + REACH & 1) @ WEIGHTS).astype(np.uint16)
"""For a span, the key with a 1 for each neighbour that is set."""

# Kinds of winning row.
FIVE_OR_MORE, EXACTLY_FIVE, FOUR_OR_MORE, THREE_OR_MORE = range(4)
WINNING_ROWS = ((5, False), (5, True), (4, False), (3, False))
"""For each kind, its length and whether that must be exact."""

# Patterns on one line. DEAD has no room for a five; SPLIT_FOURS is two fours on one line, such as X.XXX.X.
DEAD, ONE, TWO, OPEN_TWO, THREE, OPEN_THREE, FOUR, OPEN_FOUR, SPLIT_FOURS, FIVE, OVERLINE = range(11)

# Threats over all four lines. MAKES_WIN leaves two ways to five: an open four, or two fours.
MAKES_NOTHING, MAKES_THREE, MAKES_THREES, MAKES_FOUR, MAKES_FOUR_THREE, MAKES_WIN, MAKES_FIVE = range(7)

# What a code says of black's move in renju. A SUSPECT point shows two open threes, which may not be real.
FAIR, SUSPECT, FOUR_FOUR, TOO_LONG, THREE_THREE = range(5)


def _line_patterns(digits: NDArray[np.int8], connect: int, exact: bool) -> NDArray[np.uint8]:
    keys = np.arange(digits.shape[1])
    empty = digits == 0
    after = keys + empty * WEIGHTS[:, None]  # [neighbour, key]: the key with one more own stone.

    def leads_to(target: Any) -> Any:
        return target[after] & empty

    run = np.ones(len(keys), np.int8)
    for side in (digits[REACH - 1 :: -1], digits[REACH:]):
        unbroken = np.ones(len(keys), np.bool_)
        for neighbour in side:
            unbroken &= neighbour == OWN
            run += unbroken
    five = run == connect if exact else run >= connect
    short = run < connect
    completions = leads_to(five) & short
    four = completions.any(0)
    both_ends = (completions[:REACH].any(0) & completions[REACH:].any(0)) & (run == connect - 1)
    three, open_three = (leads_to(row).any(0) & short for row in (four, both_ends))
    two, open_two = (leads_to(row).any(0) & short for row in (three, open_three))
    ranked = {
        FIVE: five,
        OVERLINE: ~short,
        OPEN_FOUR: both_ends,
        SPLIT_FOURS: completions.sum(0) > 1,
        FOUR: four,
        OPEN_THREE: open_three,
        THREE: three,
        OPEN_TWO: open_two,
        TWO: two,
        ONE: leads_to(two).any(0),
    }
    return np.select(list(ranked.values()), list(ranked), DEAD).astype(np.uint8)


def _patterns() -> NDArray[np.uint8]:
    digits = np.indices((3,) * 2 * REACH, np.int8).reshape(2 * REACH, -1)[::-1]
    return np.stack([_line_patterns(digits, *kind) for kind in WINNING_ROWS])


def _threats_and_fouls() -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    lines = np.indices((16,) * 4, np.uint8).reshape(4, -1)
    count = [(lines == pattern).sum(0, dtype=np.uint8) for pattern in range(OVERLINE + 1)]
    five, threes = count[FIVE] > 0, count[OPEN_THREE]
    fours = count[FOUR] + count[OPEN_FOUR] + 2 * count[SPLIT_FOURS]
    ranked = {
        MAKES_FIVE: five,
        MAKES_WIN: (fours > 1) | (count[OPEN_FOUR] > 0),
        MAKES_FOUR_THREE: (fours > 0) & (threes > 0),
        MAKES_FOUR: fours > 0,
        MAKES_THREES: threes > 1,
        MAKES_THREE: threes > 0,
    }
    threats = np.select(list(ranked.values()), list(ranked), MAKES_NOTHING)
    fouls = np.select([five, count[OVERLINE] > 0, fours > 1, threes > 1], [FAIR, TOO_LONG, FOUR_FOUR, SUSPECT], FAIR)
    with_fouls = np.where(fouls > SUSPECT, MAKES_NOTHING, threats)
    return np.stack([threats, with_fouls]).astype(np.uint8), fouls.astype(np.uint8)


PATTERNS = _patterns()
THREATS, FOULS = _threats_and_fouls()
