"""The table of everything that is recorded about a game of self-play.

The buffers of the compiled loop, the messages between ranks, the checks on them and the replay files are all made
from this table. To record something new, add a row here and write its value in `mcts.selfplay`. Files that were saved
before the row existed then read as its `missing` value.
"""

from math import nan
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from gomoku.rules import MAX_SIZE, RULES, Outcome

Axis = Literal["game", "ply", "policy", "root"]
"""What a field has one value for: a game; a ply; a move of a policy target; or a root move that a search tried."""

_AREA = MAX_SIZE**2


class Field(NamedTuple):
    """One recorded quantity."""

    name: str
    dtype: DTypeLike
    axis: Axis
    symmetry: Literal["invariant", "point"]
    """A `point` is a row-major index on the board, so it moves when the board is turned or reflected."""

    low: float
    high: float
    missing: float
    """Its value in older data, and on a ply that had no search. If this is NaN, then NaN counts as within range."""


# Black moves first. A value lies in [-1, 1], and is seen by the side that is to move at its ply.
FIELDS = (
    Field("size", np.int16, "game", "invariant", 3, MAX_SIZE, 15),
    Field("rule", np.int16, "game", "invariant", 0, len(RULES) - 1, 0),  # An index into `RULES`.
    Field("connect", np.int16, "game", "invariant", 3, 5, 5),
    Field("length", np.int16, "game", "invariant", 0, _AREA, 0),  # In plies.
    Field("opening", np.int16, "game", "invariant", 0, _AREA, 0),  # The plies that were given rather than played.
    Field("result", np.int16, "game", "invariant", -1, 1, 0),  # 1 if black won, -1 if white did.
    Field("sparring", np.int16, "game", "invariant", -1, 1, 0),  # 1 if a fixed opponent had black, -1 for white.
    Field("move", np.int16, "ply", "point", 0, _AREA - 1, 0),
    Field("value", np.float16, "ply", "invariant", -1, 1, nan),  # The search's value of the position before the move.
    Field("leaf_value", np.float16, "ply", "invariant", -1, 1, nan),  # The value at the end of the search's main line.
    Field("teacher_value", np.float16, "ply", "invariant", -1, 1, nan),  # The raw value of `teacher.model`.
    Field("policy_count", np.uint16, "ply", "invariant", 0, _AREA, 0),  # 0 for a position that is not learned from.
    Field("root_count", np.uint16, "ply", "invariant", 0, _AREA, 0),
    Field("policy_move", np.int16, "policy", "point", 0, _AREA - 1, 0),
    Field("policy", np.float16, "policy", "invariant", 1e-7, 1, 0),
    Field("root_move", np.int16, "root", "point", 0, _AREA - 1, 0),
    Field("root_value", np.float16, "root", "invariant", -1, 1, nan),
    Field("root_visits", np.uint32, "root", "invariant", 0, 2**31, 0),
)

FIELD = {field.name: field for field in FIELDS}

COUNTED_BY: dict[Axis, Field] = {"ply": FIELD["length"], "policy": FIELD["policy_count"], "root": FIELD["root_count"]}
"""For each axis but the games', the field that says how many of its rows belong to a game, or to a ply."""

RESULTS: dict[Outcome, int] = {"black": 1, "white": -1, "draw": 0}


def fields_along(axis: Axis) -> list[Field]:
    """Return the fields that have one value for each row of an axis."""
    return [field for field in FIELDS if field.axis == axis]
