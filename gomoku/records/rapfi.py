"""Rapfi's and Yixin's databases (.db), which hold positions in no order and with no moves between them.

Each position is put into a tree, below one that has a stone fewer. Where the file has none, an empty one is added.
"""

import io
import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import lz4.frame  # type: ignore[import-untyped]
import numpy as np
from numpy.typing import NDArray

from gomoku.records.draft import MAX_BYTES, MAX_POSITIONS, Draft, Source
from gomoku.records.packed import NO_STONE, PackedNode, PackedTree, point_of
from gomoku.records.position_index import stone_hashes
from gomoku.records.text import clean, encoding_of
from gomoku.records.tree import LETTERS
from gomoku.records.yixin import LZ4_MAGIC, RULES_BY_CODE
from gomoku.rules import MAX_SIZE, MIN_SIZE
from gomoku.symmetry import SYMMETRIES, move_maps, turn_point

_TEXT_START = 5
"""A value has a label's byte, an evaluation and a depth before its text."""

_BOARD_TEXT = re.compile("@BTXT@([^\b]*)\b?")
_POINT_TEXT = re.compile(r"^([0-9A-L])([0-9A-L])(.+)", re.MULTILINE)
_FIVE, _LONGEST_WIN, _EXACT = 30_000, 500, 3
_NO_RECORD = -1
_ENCODING_SAMPLE = 10_000
_MOST_STONES = 40 * MAX_POSITIONS
"""In all the positions of a tree together, those that are added to join it included."""


@dataclass(slots=True)
class _Group:
    """The records of one rule, size and number of stones."""

    coordinates: bytearray = field(default_factory=bytearray)
    values: list[int] = field(default_factory=list)
    """Where each record's value is in the file."""


class _DatabaseTree(PackedTree):
    def __init__(self, data: bytes, encoding: str, size: int, groups: dict[int, _Group], source: Source) -> None:
        self._data, self._encoding = data, encoding
        parents, stones, turns, self._values, self._symmetries = _join(size, groups, source)
        super().__init__(size, parents, stones, turns)

    def properties(self, entry: int) -> dict[str, list[str]]:
        """The verdict on a position becomes its name, `N`, and the label of the move that leads to it."""
        text = clean(_value(self._data, self._values.item(entry))[_TEXT_START:].decode(self._encoding, "replace"))
        labels = {point_of(self.stones.item(child), self.size): self._verdict(child) for child in self.children(entry)}
        if board_text := _BOARD_TEXT.match(text):
            text = text[board_text.end() :]
            for x, y, label in _POINT_TEXT.findall(board_text[1]):
                if max(point := (int(x, 36), int(y, 36))) < self.size:
                    labels[turn_point(point, self.size, self._symmetries.item(entry))] = label.strip("\0")
        properties = {
            "C": [text.replace("\b", "\n")],
            "N": [self._verdict(entry)],
            "LB": [f"{LETTERS[point]}:{label}" for point, label in labels.items() if point and label],
        }
        return {name: values for name, values in properties.items() if any(values)}

    def may_hold(self, entry: int, name: str) -> bool:
        return name in ("C", "N", "LB")

    def _verdict(self, entry: int) -> str:
        """Return `W9` for a win in 9 plies, `L`, `D` or an evaluation, for the side that has just moved."""
        label, value, depth = struct.unpack_from("<bhh", _value(self._data, self._values.item(entry)) + bytes(5))
        if label > 32:
            letter = chr(label).upper()
            return (
                f"{letter}{_FIVE + 1 - abs(value)}" if letter in "WL" and _FIVE - abs(value) < _LONGEST_WIN else letter
            )
        return f"{-value:+}" if label and depth & _EXACT == _EXACT else ""


def read(data: bytes, source: Source) -> Iterator[Draft]:
    """Yield a tree for each rule and size that the database has positions of."""
    if data.startswith(LZ4_MAGIC):
        try:
            data = lz4.frame.open(io.BytesIO(data)).read(MAX_BYTES + 1)
        except (RuntimeError, EOFError):
            raise source.error(0, "the database's LZ4 compression is damaged") from None
        source.check_count(0, len(data), MAX_BYTES, "bytes once it is decompressed")
    games, is_utf8 = _read_records(data, source)
    encoding = source.encoding or ("utf-8" if is_utf8 else _detect_encoding(data, games))
    for (code, size), groups in sorted(games.items()):
        draft = source.draft(0, size, RULES_BY_CODE[code])
        draft.take_tree(PackedNode(_DatabaseTree(data, encoding, size, groups, source)), source)
        yield draft


def _read_records(data: bytes, source: Source) -> tuple[dict[tuple[int, int], dict[int, _Group]], bool]:
    """Return the records by rule and size, then by their number of stones, and whether the text is in UTF-8."""
    games: dict[tuple[int, int], dict[int, _Group]] = defaultdict(lambda: defaultdict(_Group))
    count, offset, is_utf8, left_out = int.from_bytes(data[:4], "little"), 4, False, 0
    if 2 * count + offset > len(data):
        raise source.error(0, "the file does not begin as Rapfi's and Yixin's databases do, or it is cut short")
    source.check_count(0, count, MAX_POSITIONS, "positions in one database")
    for number in range(1, count + 1):
        value = offset + 2 + int.from_bytes(data[offset : offset + 2], "little")
        key = data[offset + 2 : value]
        offset = value + 2 + int.from_bytes(data[value : value + 2], "little") if key else value
        if offset > len(data):
            source.warn(0, f"the database is cut short in position {number:,} of {count:,}, and is read up to it")
            break
        if key[1:3] == b"\0\0":
            is_utf8 = _value(data, value).startswith(b'charset="UTF-8"', _TEXT_START)
        elif len(key) % 2 and len(key) > 1 and key[0] in RULES_BY_CODE and MIN_SIZE <= key[1] == key[2] <= MAX_SIZE:
            group = games[key[0], key[1]][(len(key) - 3) // 2]
            group.coordinates += key[3:]
            group.values.append(value)
        elif key:
            left_out += 1
    if left_out and games:
        source.on_left_out(str(source.error(0, f"{left_out:,} positions of another rule or board are left out")))
    return games, is_utf8


def _value(data: bytes, offset: int) -> bytes:
    if offset == _NO_RECORD:
        return b""
    return data[offset + 2 : offset + 2 + int.from_bytes(data[offset : offset + 2], "little")]


def _detect_encoding(data: bytes, games: dict[tuple[int, int], dict[int, _Group]]) -> str:
    values = (value for groups in games.values() for group in groups.values() for value in group.values)
    texts = (text.strip(b"\0") for value in values if not (text := _value(data, value)[_TEXT_START:]).isascii())
    return encoding_of(b"\n".join(islice(texts, _ENCODING_SAMPLE)).replace(b"\b", b"\n"))


def _stone_codes(group: _Group, count: int, size: int, source: Source) -> NDArray[np.int16]:
    """Return `[record, stone]`, black's stones first. A pass, which the file gives as -1 -1, is no stone."""
    points = np.frombuffer(group.coordinates, np.int8).reshape(len(group.values), count, 2).astype(np.int16)
    passes = (points == -1).all(2)
    if count > size * size + 1 or not (passes | ((points >= 0) & (points < size)).all(2)).all():
        raise source.error(0, f"the database is damaged: it has a stone that is off the {size}x{size} board")
    codes = 1 + 2 * (points[..., 1] * size + points[..., 0]) + (np.arange(count) >= (count + 1) // 2)
    return np.where(passes, NO_STONE, codes).astype(np.int16)


def _images(stones: NDArray[np.int16], size: int) -> NDArray[np.uint64]:
    """Return `[position, symmetry]`: the hash of each image of each position."""
    images = np.zeros((len(stones), SYMMETRIES), np.uint64)
    for column in stones.T:
        images ^= stone_hashes(size)[column]
    return images


@dataclass(slots=True)
class _Level:
    """The positions that have one number of stones, each as the file turns it."""

    values: NDArray[np.int64]
    images: NDArray[np.uint64]
    last_stones: NDArray[np.int16]
    parents: NDArray[np.int64]
    """The place in the level above of the position without the last stone."""


def _levels(size: int, groups: dict[int, _Group], source: Source) -> list[_Level]:
    """Give every position a parent, from the fullest boards up to the empty one."""
    levels, total, count = [], 0, max(groups)
    stones, values = _stone_codes(groups[count], count, size, source), np.array(groups[count].values, np.int64)
    images = _images(stones, size)
    for count in range(max(groups), 0, -1):
        source.check_count(0, total := total + stones.size, _MOST_STONES, "stones in all its positions")
        above = _stone_codes(groups[count - 1], count - 1, size, source)
        above_images = _images(above, size)
        keys = above_images.min(1)
        order = keys.argsort()
        keys = keys[order]
        parents, last_stones = np.full(len(stones), -1), np.zeros(len(stones), np.int16)
        movers = range((count + 1) // 2) if count % 2 else range(count // 2, count)
        for column in movers if len(keys) else ():
            rows = np.flatnonzero(parents < 0)
            wanted = (images[rows] ^ stone_hashes(size)[stones[rows, column]]).min(1)
            places = keys.searchsorted(wanted).clip(max=len(keys) - 1)
            rows, places = rows[found := keys[places] == wanted], places[found]
            parents[rows], last_stones[rows] = order[places], stones[rows, column]
        orphans = np.flatnonzero(parents < 0)
        last_stones[orphans] = stones[orphans, movers[-1]]
        added_images = images[orphans] ^ stone_hashes(size)[last_stones[orphans]]
        _, firsts, places = np.unique(added_images.min(1), return_index=True, return_inverse=True)
        parents[orphans] = len(above) + places
        levels.append(_Level(values, images, last_stones, parents))
        stones = np.vstack([above, np.delete(stones[orphans[firsts]], movers[-1], 1)])
        images = np.vstack([above_images, added_images[firsts]])
        values = np.array(groups[count - 1].values + [_NO_RECORD] * len(firsts), np.int64)
    for level in levels[-1:]:  # A damaged file may hold the empty board twice.
        level.parents[:] = 0
    return [_Level(values[:1], images[:1], np.zeros(1, np.int16), np.zeros(1, np.int64)), *reversed(levels)]


def _join(size: int, groups: dict[int, _Group], source: Source) -> list[NDArray[Any]]:
    """Return each entry's parent, stone, turn and value, and the symmetry from its board in the file to the tree's."""
    columns, start, end = [], 0, 0
    boards = np.zeros(1, np.uint64)  # The hash of each position of the level above, as the tree turns it.
    for count, level in enumerate(_levels(size, groups, source)):
        before = level.images ^ stone_hashes(size)[level.last_stones]
        symmetries = (before == boards[level.parents, None]).argmax(1)
        boards = level.images[np.arange(len(symmetries)), symmetries]
        moves, colours = np.divmod(np.maximum(level.last_stones, 1) - 1, 2)
        stones = np.where(level.last_stones, 1 + 2 * move_maps(size)[symmetries, moves] + colours, NO_STONE)
        columns.append((start + level.parents, stones, np.full(len(stones), count % 2), level.values, symmetries))
        start, end = end, end + len(stones)
    types = np.int32, np.int16, np.uint8, np.int32, np.uint8
    return [np.concatenate(parts).astype(kind) for parts, kind in zip(zip(*columns, strict=True), types, strict=True)]
