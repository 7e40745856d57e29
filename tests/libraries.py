"""Large libraries for tests, made in no time."""

from gomoku.records.renlib_layout import HEADER


def full_library(width, depth):
    """Return a library with every line of `depth` moves from `width` points each, after h8."""
    below = b""
    for row in range(depth):
        codes = [row * 16 + column + 1 for column in range(width)]
        flags = [(0x80 if code != codes[-1] else 0) | (0 if below else 0x40) for code in codes]
        below = b"".join(bytes(pair) + below for pair in zip(codes, flags, strict=True))
    return HEADER + b"\0\0\x78\0" + below
