"""The openings of self-play that come from a file."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from alphazero.config.sections import Config
from gomoku.records import read_openings
from gomoku.rules import Variant, index_of


def opening_book(file: str, variants: Sequence[Variant]) -> tuple[NDArray[np.int16], NDArray[np.int64]]:
    """Read the openings of `selfplay.opening_file`, if there is one. The compiled loop makes all others itself.

    Return a row for each opening, which holds its length and then its moves, and the bounds of each variant's rows.
    """
    listed = {variant: read_openings(file, *variant) if file else [] for variant in dict.fromkeys(variants)}
    lines = [[index_of(point, variant.size) for point in line] for variant in variants for line in listed[variant]]
    book = np.zeros((len(lines), 1 + max(map(len, lines), default=0)), np.int16)
    for row, line in zip(book, lines, strict=True):
        row[: 1 + len(line)] = len(line), *line
    return book, np.cumsum([0, *(len(listed[variant]) for variant in variants)], dtype=np.int64)


def check_opening_file(config: Config) -> None:
    """Raise now if the run's opening file cannot be read, or does not fit one of its games."""
    opening_book(config.selfplay.opening_file, list(dict.fromkeys(config.game.variants)))
