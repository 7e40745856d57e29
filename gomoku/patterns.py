"""Tables that say what a stone on an empty point would make.

An *arm* is what one side sees from a point in one direction: up to five cells that are empty or its own, and then
what stops the view, if anything does: an enemy stone or the wall. A *key* numbers the pair of arms along one line, and
`PATTERNS[kind, key]` is what a stone on the point makes on that line. The four lines' patterns, four bits each, form a
*code*; `THREATS[fouls, code]` is what the stone makes in all.

A *kind* is an index into `WINNING_ROWS`. All that the tables know of winning comes from `WinningRow.wins`.

The names are those of five in a row. Where three or four win, a "four" is still one stone short of winning.
"""

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gomoku.rules import COLOURS, RULE_SETS, WinningRow

REACH = 5
"""Neighbours on each side: four to complete a five, and one more to tell it from an overline or a shut five."""

SPAN = (1 << 2 * REACH + 1) - 1
"""Masks a *span*: a bit for a point and for each of its neighbours along a line."""

KEY_BITS, KEY_MASK = 16, 0xFFFF
"""Black's key and white's are packed into one number, so that one addition finds both."""

WINNING_ROWS = tuple(
    dict.fromkeys(
        record.winning_row(colour, connect)
        for record in RULE_SETS.values()
        for colour in COLOURS
        for connect in ((5, 4, 3) if record.shorter_rows else (5,))
    )
)
"""Every winning condition that some rule has."""

OVERLINE_WINS = np.array([row.overline_wins for row in WINNING_ROWS])
"""By kind."""

ROW_WINS = np.array([row.wins(*np.indices((REACH + 2, 2))) for row in WINNING_ROWS], np.bool_)
"""`[kind, length, shut]`: whether an unbroken row wins. The greatest length stands for all that are longer."""

# An arm is written from the point outwards: "." is empty, "x" is the viewer's, "o" is the enemy's, and "#" is the wall.
_ARMS = [
    "".join(cells) + stop
    for length in range(REACH + 1)
    for cells in product(".x", repeat=length)
    for stop in (("o", "#") if length < REACH else ("",))
]
_ARM_NUMBERS = {arm: number for number, arm in enumerate(_ARMS)}

# Patterns on one line. DEAD has no room for a five; SPLIT_FOURS is two fours on one line, such as X.XXX.X.
# No single stone stops that or an OPEN_FOUR. Under caro, two ways to five that one stone stops are only a FOUR.
DEAD, ONE, TWO, OPEN_TWO, THREE, OPEN_THREE, FOUR, OPEN_FOUR, SPLIT_FOURS, FIVE, OVERLINE = range(11)

# Threats over all four lines. MAKES_WIN is an open four or two fours, which no single stone stops.
MAKES_NOTHING, MAKES_THREE, MAKES_THREES, MAKES_FOUR, MAKES_FOUR_THREE, MAKES_WIN, MAKES_FIVE = range(7)

# What a code says of black's move in renju. A SUSPECT point shows two open threes, which may not be real.
FAIR, SUSPECT, FOUR_FOUR, TOO_LONG, THREE_THREE = range(5)


def _arm_number(cells: str) -> int:
    """Return the number of the arm that a line of cells, written from the point outwards, begins with."""
    hidden = cells.lstrip(".x")[1:]
    return _ARM_NUMBERS[cells.removesuffix(hidden)]


def _keys_of_bits() -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """Return what the cells before a point, and those after it, add to its packed keys, by the cells' bits.

    The bits are black's stones in the order of their track, and above them white's. The wall has both.
    """
    numbers = np.array([_arm_number("".join(cells)) for cells in product(".xo#", repeat=REACH)])
    black, white = (np.arange(4**REACH)[:, None] >> np.arange(REACH) + REACH * side & 1 for side in range(2))
    cells, weights = np.stack([black + 2 * white, white + 2 * black]), 4 ** np.arange(REACH)
    before, after = ([1, 1 << KEY_BITS] @ numbers[cells @ each] for each in (weights, weights[::-1]))
    return (before * len(_ARMS)).astype(np.uint32), after.astype(np.uint32)


def _keys_with_stone(stone: str) -> NDArray[np.int64]:
    """Return `[neighbour, key]`: the key once `stone` is put on a neighbour, or the same key if that is not empty.

    The neighbours are at -1 to -`REACH` from the point, and then at 1 to `REACH`.
    """
    arms = np.array(
        [
            [_arm_number(arm[:at] + stone + arm[at + 1 :] if arm[at : at + 1] == "." else arm) for arm in _ARMS]
            for at in range(REACH)
        ]
    )
    before, after = np.divmod(np.arange(len(_ARMS) ** 2), len(_ARMS))
    return np.concatenate([arms[:, before] * len(_ARMS) + after, before * len(_ARMS) + arms[:, after]])


def _line_tables(
    row: WinningRow, with_own: NDArray[np.int64], with_enemy: NDArray[np.int64]
) -> tuple[NDArray[np.uint8], NDArray[np.int8]]:
    """Return one kind's rows of `PATTERNS` and of `SHUTTING_OFFSETS`."""
    empty = with_own != np.arange(with_own.shape[1])

    def leads_to(target: Any) -> Any:
        return target[with_own] & empty

    stones = np.array([len(arm) - len(arm.lstrip("x")) for arm in _ARMS])
    ends_at_enemy = np.array([arm.lstrip("x") == "o" for arm in _ARMS])
    run = (stones[:, None] + 1 + stones).ravel()
    five = row.wins(run, (ends_at_enemy[:, None] & ends_at_enemy).ravel())
    short = run < row.length
    completions = leads_to(five) & short
    four = completions.any(0)
    unstoppable = four[with_enemy].all(0)
    both_ends = unstoppable & completions[:REACH].any(0) & completions[REACH:].any(0) & (run == row.length - 1)
    three, open_three = (leads_to(each).any(0) & short for each in (four, both_ends))
    two, open_two = (leads_to(each).any(0) & short for each in (three, open_three))
    ranked = {
        FIVE: five,
        OVERLINE: run > row.length,
        OPEN_FOUR: both_ends,
        SPLIT_FOURS: unstoppable,
        FOUR: four,
        OPEN_THREE: open_three,
        THREE: three,
        OPEN_TWO: open_two,
        TWO: two,
        ONE: leads_to(two).any(0),
    }
    distances = np.arange(1, REACH + 1)
    offsets = np.concatenate([-distances, distances])[:, None] * (five & ~five[with_enemy])
    return np.select(list(ranked.values()), list(ranked), DEAD).astype(np.uint8), offsets.sum(0, dtype=np.int8)


def _patterns_and_shutting_offsets() -> tuple[NDArray[np.uint8], NDArray[np.int8]]:
    with_own, with_enemy = _keys_with_stone("x"), _keys_with_stone("o")
    patterns, offsets = zip(*(_line_tables(row, with_own, with_enemy) for row in WINNING_ROWS), strict=True)
    return np.stack(patterns), np.stack(offsets)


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


KEYS_BEFORE, KEYS_AFTER = _keys_of_bits()
PATTERNS, SHUTTING_OFFSETS = _patterns_and_shutting_offsets()
"""The second is by `[kind, key]` too: how far along the line an enemy stone would shut a `FIVE`, or 0 if none can."""

THREATS, FOULS = _threats_and_fouls()
