"""Seeded damage to files, for the property tests of readers."""

import re

_PUNCTUATION = b'()[]{};,=.\\\n-09azBW:<>"\xff\0 '
_VALUE = re.compile(rb'"[^"\n]*"|-?[0-9][0-9.e]*|null|true|false')
_VALUES = (b"null", b"true", b"-1", b"0", b"0.5", b"1e999", b"9" * 30, b'""', b'"x\\ny"', b"[]", b"[[1]]", b"{}")


def damaged(data, rng):
    """Return `data` with a few bytes changed, a stretch lost, or a number or a string replaced by another value."""
    if (values := list(_VALUE.finditer(data))) and rng.random() < 0.5:
        start, end = rng.choice(values).span()
        return data[:start] + rng.choice(_VALUES) + data[end:]
    start, count = rng.randrange(len(data)), rng.randrange(4)
    junk = rng.choice([bytes(rng.choices(_PUNCTUATION, k=count)), rng.randbytes(count)])
    return data[:start] + junk + data[start + rng.choice([0, 1, count, 5, 999]) :]
