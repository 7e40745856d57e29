"""A RenLib library as a packed tree: the file's own bytes, and arrays that say how its records are joined."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gomoku.jit import kernel
from gomoku.records.draft import MAX_PACKED, Source
from gomoku.records.packed import NO_STONE, NOTE, PackedTree
from gomoku.records.renlib_layout import (
    COMMENT,
    HEADER,
    LEAF,
    MARKED,
    MORE,
    NO_MOVE,
    OLD_COMMENT,
    SIBLING,
    SIZE,
    START,
    TITLE_END,
)
from gomoku.records.text import clean, encoding_of
from gomoku.records.tree import LETTERS
from gomoku.rules import Point

_WHOLE, _NO_POINT, _CUT_SHORT, _TOO_MANY = range(4)
_ENCODING_SAMPLE = 1 << 18
"""The bytes of text from which the code page is told."""


class LibraryTree(PackedTree):
    """Entry 0 is the empty board, and the others are the file's records in their order."""

    def __init__(self, data: bytes, source: Source) -> None:
        most = min((len(data) - len(HEADER)) // 2, MAX_PACKED) + 1
        # Memory that a shorter tree leaves untouched is never taken from the system.
        offsets, parents, forks = (np.zeros(most + 1, np.int32) for _ in range(3))
        stones, turns, beyond_ascii = np.zeros(most, np.int16), np.zeros(most, np.uint8), np.zeros(most, np.bool_)
        arrays = offsets, parents, stones, turns, beyond_ascii, forks
        count, status = _scan(np.frombuffer(data, np.uint8), len(HEADER), *arrays)
        if status == _NO_POINT:
            raise source.error(0, f"the library is damaged: byte {offsets[count]} is no point")
        if status == _CUT_SHORT:
            raise source.error(0, f"the library is cut short in the record at byte {offsets[count]}")
        source.check_count(0, count if status == _TOO_MANY else 0, MAX_PACKED, "moves in one library")
        super().__init__(SIZE, parents[:count], stones[:count], turns[:count])
        self._data, self._offsets = data, offsets[: count + 1]
        self._beyond_ascii = np.flatnonzero(beyond_ascii[:count])
        """The entries whose text depends on the code page."""

        self.encoding = source.encoding or encoding_of(self._text_sample())

    def properties(self, entry: int) -> dict[str, list[str]]:
        """A mark becomes `MA`, the place where the library opens `HO`, and its code page `CA`."""
        properties = self.own_properties(entry) if entry else {}
        for child in self.children(entry):
            if self.stones.item(child) == NOTE:
                for name, values in self.own_properties(child).items():
                    properties.setdefault(name, []).extend(values)
            if self._data[self._offsets.item(child) + 1] & MORE:
                point, _, _, label = self._record(child)
                if point and label is not None:
                    properties.setdefault("LB", []).append(f"{LETTERS[point]}:{self._decode(label)}")
        if "HO" in properties:
            properties["HO"] = ["1"]
        if not entry and self.encoding != "utf-8":
            properties["CA"] = [self.encoding]
        return properties

    def own_properties(self, entry: int) -> dict[str, list[str]]:
        """Return what an entry's own record says, less the label of its point, which belongs to its parent."""
        point, flags, comment, label = self._record(entry)
        properties = {}
        if comment is not None:
            properties["C"] = [self._decode(comment.replace(TITLE_END.encode(), b"\n"))]
        if label is not None and not point:
            properties["N"] = [self._decode(label)]
        if flags & MARKED and point:
            properties["MA"] = [LETTERS[point]]
        if flags & START:
            properties["HO"] = ["1"]
        return properties

    def may_hold(self, entry: int, name: str) -> bool:
        """Only the place where the library opens is known without unpacking."""
        return name != "HO" or self._has_any(self._starts, entry)

    def records_below(self, entry: int, encoding: str) -> memoryview | None:
        """Return the records of all that is below an entry, or None if their text is not in this encoding."""
        if encoding != self.encoding and self._has_any(self._beyond_ascii, entry):
            return None
        return self._regular_data[self._offsets.item(entry + 1) : self._offsets.item(self._end(entry))]

    @cached_property
    def _regular_data(self) -> memoryview:
        """The file with the flags that its shape calls for. Real files leave some out, where nothing follows."""
        data, flags = np.frombuffer(self._data, np.uint8).copy(), self._offsets[1:-1] + 1
        shape = np.where(self.next_sibling[1:] >= 0, np.uint8(SIBLING), np.uint8(0))
        shape[self.first_child[1:] < 0] |= LEAF
        data[flags] = data[flags] & (0xFF ^ SIBLING ^ LEAF) | shape
        return data.data

    @cached_property
    def _starts(self) -> NDArray[np.int64]:
        return np.flatnonzero(np.frombuffer(self._data, np.uint8)[self._offsets[1:-1] + 1] & START) + 1

    def _end(self, entry: int) -> int:
        """Return the first entry that comes after an entry and all below it."""
        while entry and self.next_sibling.item(entry) < 0:
            entry = self.parents.item(entry)
        return self.next_sibling.item(entry) if entry else len(self.parents)

    def _has_any(self, entries: NDArray[np.int64], top: int) -> bool:
        return bool(entries.searchsorted(top) < entries.searchsorted(self._end(top)))

    def _record(self, entry: int) -> tuple[Point | None, int, bytes | None, bytes | None]:
        """Return a record's point, flags, comment and label."""
        data, offset = self._data, self._offsets.item(entry)
        code, flags = data[offset], data[offset + 1]
        labelled = flags & MORE and data[offset + 3] & 1
        offset += 4 if flags & MORE else 2
        texts: list[bytes | None] = []
        for present in (flags & (COMMENT | OLD_COMMENT), labelled):
            texts.append(text := data[offset : data.index(0, offset)] if present else None)
            offset += 0 if text is None else len(text) + 2 - len(text) % 2
        return ((code & 15) - 1, code >> 4) if code else None, flags, texts[0], texts[1]

    def _text_sample(self) -> bytes:
        sample = bytearray()
        for entry in self._beyond_ascii:
            for text in filter(None, self._record(int(entry))[2:]):
                sample += text.replace(TITLE_END.encode(), b"\n") + b"\n"
            if len(sample) > _ENCODING_SAMPLE:
                break
        return bytes(sample)

    def _decode(self, text: bytes) -> str:
        return clean(text.decode(self.encoding, "replace"))


@kernel
def _scan(
    data: NDArray[np.uint8],
    offset: int,
    offsets: NDArray[np.int32],
    parents: NDArray[np.int32],
    stones: NDArray[np.int16],
    turns: NDArray[np.uint8],
    beyond_ascii: NDArray[np.bool_],
    forks: NDArray[np.int32],
) -> tuple[int, int]:
    """Fill the arrays from the records. Return the number of entries, and why the scan ended."""
    entry, parent, open_forks = 1, 0, 0
    while offset + 2 <= len(data):  # Real files may end in a stray byte.
        if entry == len(stones):
            return entry, _TOO_MANY
        offsets[entry], code, flags = offset, data[offset], data[offset + 1]
        x, y = (code & 15) - 1, code >> 4
        if code and (x < 0 or y >= SIZE):
            return entry, _NO_POINT
        offset += 4 if flags & MORE else 2
        if offset > len(data):
            return entry, _CUT_SHORT
        texts = (1 if flags & (COMMENT | OLD_COMMENT) else 0) + (data[offset - 1] & 1 if flags & MORE else 0)
        for _ in range(texts):
            start = offset
            while offset < len(data) and data[offset]:
                beyond_ascii[entry] |= data[offset] > 127
                offset += 1
            if offset >= len(data):
                return entry, _CUT_SHORT
            offset += 2 - (offset - start) % 2
        if flags & SIBLING:
            forks[open_forks] = parent
            open_forks += 1
        parents[entry] = parent
        if flags & NO_MOVE or (not code and entry == 1):  # A first record with no point is the empty board's.
            stones[entry], turns[entry] = NOTE, turns[parent]
        else:
            stones[entry] = 1 + 2 * (y * SIZE + x) + turns[parent] if code else NO_STONE
            turns[entry], parent = 1 - turns[parent], entry
        if flags & LEAF:
            parent = forks[open_forks - 1] if open_forks else 0
            open_forks = max(0, open_forks - 1)
        entry += 1
    offsets[entry] = offset
    return entry, _WHOLE
