from pathlib import Path
from typing import Any, Literal

import numpy as np
import pytest

from gomoku import GomokuError
from gomoku.settings import checked, parsed

RULE = Literal["renju", "standard"]


@pytest.mark.parametrize(
    ("value", "kind", "expected"),
    [
        (np.int64(3), int, 3),
        (1e3, int, 1000),
        (2, float, 2.0),
        (np.float32(0.5), float, 0.5),
        (np.True_, bool, True),
        (np.str_("renju"), RULE, "renju"),
        (Path("games"), str, "games"),
        (np.array([8, 9]), int | tuple[int, ...], (8, 9)),
        ([np.int8(8), 9.0], int | tuple[int, ...], (8, 9)),
        ({"rate": 1.0, "sizes": (np.int64(1), [2])}, dict[str, Any], {"rate": 1.0, "sizes": [1, [2]]}),
    ],
)
def test_a_value_gets_its_declared_type(value, kind, expected):
    assert repr(checked("key", value, kind)) == repr(expected)


@pytest.mark.parametrize(
    ("value", "kind", "message"),
    [
        (True, int, "key must be a whole number, got True"),
        (10**400, float, "key must be a number"),
        (float("inf"), float, "key must be a number, got inf"),
        (3, str, "key must be text, got 3"),
        ("a", tuple[str, ...], "key must be a list, got 'a'"),
        ([8, "x"], int | tuple[int, ...], "key must be a whole number, got 'x'"),
        (["renju", "standrd"], RULE | tuple[RULE, ...], "unknown key 'standrd'; did you mean 'standard'"),
        ("renj", RULE | tuple[RULE, ...], "did you mean 'renju'"),
        (3, dict[str, Any], "key must be a table"),
        ({"a b": 1}, dict[str, Any], "Python names"),
        ({"a": [float("nan")]}, dict[str, Any], "key.a must be a number, text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refusal_names_the_setting_and_the_cause(value, kind, message):
    with pytest.raises(GomokuError, match=message):
        checked("key", value, kind)


def test_text_keeps_every_digit_of_a_seed():
    assert parsed("seed", str(2**63 - 1), int, (0, 2**63 - 1)) == 2**63 - 1
