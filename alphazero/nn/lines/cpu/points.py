"""From a position's stones to its points, their inputs, and the list of messages that each receives.

Cells are numbered as in a `Grid`.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alphazero.nn.architecture import Architecture
from alphazero.nn.lines.cpu.forms import MOST_ROWS, TILE
from alphazero.nn.lines.cpu.pairs import NO_PAIR, pairs_for
from alphazero.nn.lines.cpu.pointers import (
    Pointer,
    Struct,
    at,
    c_function,
    cast_like,
    clear_bytes,
    copy_bytes,
    count_bits,
    put_word,
)
from alphazero.nn.lines.cpu.vectors import INDEX_SCALE
from alphazero.nn.lines.layout import DIRECTIONS, NEAR, PROMISE, STEPS, WINDOW
from gomoku.features import BOARD, OPPONENT, OWN, PLANES
from gomoku.grid import CELLS, STRIDE
from gomoku.jit import inlined, inner, lowest_bit
from gomoku.patterns import REACH

INPUT_BYTES = 64
"""The room for a point's inputs, a whole number of vectors."""

GROUP = 4
"""So many rows receive their messages together. A *round* is one message for each of them."""

MESSAGE_OFFSET = GROUP
"""A message is 32 bits: the sender's row in the low half and the pair gate in the high half, both times `INDEX_SCALE`,
plus this. The sender's cell and the pair gate each bring half of it, so a sum that is no message lacks that bit."""

_LINES, _LINE_STEPS = len(DIRECTIONS), len(STEPS)
_OFFSETS = tuple(step * (dy * STRIDE + dx) for dx, dy in DIRECTIONS for step in STEPS)
_TRACKS = 2 * STRIDE
"""The room for the tracks of one direction. A *track* is a whole line, as one word in the form of `Points.stones`."""

_PROMISE_BITS = (_LINES * WINDOW * PROMISE[-1]).bit_length()


class Tables(NamedTuple):
    """A `PairTable`, as `find_points` reads it."""

    contexts: Pointer  # [key]
    messages: Pointer  # [context, step]: the pair gate's part of a message
    counts: Pointer  # [context, 2]: a byte for each kind of window with stones; a byte for the rest, and the promise


class Points(NamedTuple):
    """One position's points and messages. Each point has a *row* of the activations."""

    size: int
    planes: int
    limit: int  # The most points.
    tables: Pointer
    stones: Pointer  # [y + REACH]: bit `x + REACH` for a stone of the side to move, `STRIDE` higher for the opponent's
    walls: Pointer  # [direction, track]: the tracks of the empty board. A wall has the bits of both sides.
    tracks: Pointer  # [direction, track]
    senders: Pointer  # [cell]: a point's part of the messages that it sends, and elsewhere 0
    contexts: Pointer  # [row, direction]
    promises: Pointer  # [row]
    counts: Pointer  # [2]: the points, and the rounds of all groups
    cells_of_rows: Pointer  # [row]: the point's cell
    moves: Pointer  # [row]
    inputs: Pointer  # [row, INPUT_BYTES]: whole numbers, before `STONE_WEIGHT` and `WINDOW_WEIGHT`
    rounds: Pointer  # [group]: how many it has
    messages: Pointer  # [round, GROUP], as pairs of 64-bit words. A row with too few gets some that have `NO_PAIR`.


def new_points(size: int, architecture: Architecture) -> Struct:
    """Allocate `Points` for a size of board."""
    walls = np.full((_LINES, _TRACKS), -1, np.int64)
    for y, x in np.ndindex(size, size):
        for direction, (track, place) in enumerate(_on_tracks.py_func(x + REACH, y + REACH)):  # type: ignore[attr-defined]
            walls[direction, track] &= ~((1 + (1 << STRIDE)) << place)
    points = Points(
        size,
        PLANES[architecture.features],
        limit=architecture.points or MOST_ROWS,
        tables=_tables_for(architecture.patterns),
        stones=np.zeros(STRIDE, np.int64),
        walls=walls,
        tracks=walls.copy(),
        senders=np.zeros(CELLS, np.int32),
        contexts=np.zeros((MOST_ROWS, _LINES), np.int16),
        promises=np.zeros(MOST_ROWS, np.int16),
        counts=np.zeros(2, np.int64),
        cells_of_rows=np.zeros(MOST_ROWS, np.int32),
        moves=np.zeros(MOST_ROWS, np.int32),
        inputs=np.zeros((MOST_ROWS, INPUT_BYTES), np.uint8),
        rounds=np.zeros(MOST_ROWS // GROUP, np.int32),
        messages=np.zeros((MOST_ROWS + GROUP) * len(_OFFSETS) // 2, np.int64),
    )
    return Struct(points)


@cache
def _tables_for(patterns: bool) -> Struct:
    table = pairs_for(patterns)
    messages = (INDEX_SCALE * table.pairs << 16) + MESSAGE_OFFSET // 2 * (table.pairs != NO_PAIR)
    with_stones = table.kind_counts[:, 1:].astype(np.uint8).view(np.int64)[:, 0]
    counts: NDArray[np.int64] = np.stack([with_stones, table.kind_counts[:, 0] | table.promises << 8], 1)
    return Struct(Tables(table.contexts, messages.astype(np.int32), counts))


@c_function
def find_points(struct: Pointer) -> float:
    """Fill all of `Points` from its `stones`, except for the inputs that come from other planes, which stay zero."""
    points = struct[0]
    _write_tracks(points)
    rows = _list_near_cells(points)
    if rows > points.limit:
        rows = _keep_most_promising(points, rows)
    for row in range(rows):
        points.senders[points.cells_of_rows[row]] = INDEX_SCALE * row + MESSAGE_OFFSET // 2
        _write_inputs(points, row)
    points.counts[0], points.counts[1] = rows, _list_messages(points, rows)
    for row in range(rows):
        points.senders[points.cells_of_rows[row]] = 0
    return 0.0


@inlined
def _on_tracks(x: int, y: int) -> tuple[tuple[int, int], ...]:
    """Return, for each of the `DIRECTIONS`, the track through a cell and the cell's place on it."""
    return (y, x), (x, y), (STRIDE + x - y, y), (x + y, y)


@inner
def _write_tracks(points: Points) -> None:
    copy_bytes(points.tracks, points.walls, 8 * _LINES * _TRACKS)
    for y in range(REACH, REACH + points.size):
        bits = points.stones[y]
        while bits:
            bit = lowest_bit(bits)
            for direction, (track, place) in enumerate(_on_tracks(bit & STRIDE - 1, y)):
                points.tracks[direction * _TRACKS + track] |= 1 << place + (bit & STRIDE)
            bits &= bits - 1


@inner
def _list_near_cells(points: Points) -> int:
    """Give a row to each empty cell near a stone, with its contexts. Return their number."""
    size, stones, contexts, anywhere, rows = points.size, points.stones, points.tables[0].contexts, 0, 0
    board, centre, before = (1 << size) - 1 << REACH, REACH + size // 2, (1 + (1 << STRIDE)) * (2 ** (WINDOW - 1) - 1)
    for y in range(REACH, REACH + size):
        anywhere |= stones[y]
    for y in range(REACH, REACH + size):
        seeds, bits = (not anywhere and abs(y - centre) <= NEAR) << centre, 0
        for offset in range(-NEAR, NEAR + 1):
            seeds |= stones[y + offset]
        seeds |= seeds >> STRIDE
        for offset in range(NEAR + 1):
            bits |= seeds << offset | seeds >> offset
        bits &= board & ~(stones[y] | stones[y] >> STRIDE)
        while bits:
            x = lowest_bit(bits)
            for direction, (track, place) in enumerate(_on_tracks(x, y)):
                line = points.tracks[direction * _TRACKS + track] >> place - (WINDOW - 1)
                line = line & before | line >> 1 & before << WINDOW - 1  # Without the cell itself.
                key = (line | line >> STRIDE - _LINE_STEPS) & 4**_LINE_STEPS - 1
                points.contexts[rows * _LINES + direction] = contexts[key]
            points.cells_of_rows[rows] = y * STRIDE + x
            rows += 1
            bits &= bits - 1
    return rows


@inner
def _keep_most_promising(points: Points, rows: int) -> int:
    """Drop all but at most `limit` rows, and return how many are left. Cells that tie for the last row all go."""
    promises, cut, kept = points.promises, 0, 0
    for row in range(rows):
        promises[row] = _window_counts(points, row)[1] >> 8
    for bit in range(_PROMISE_BITS - 1, -1, -1):  # Find the highest promise that more than `limit` rows reach.
        trial, count = np.int16(cut + (1 << bit)), np.int16(0)
        for row in range(rows):
            count = np.int16(count + (promises[row] >= trial))
        cut += int(count > points.limit) << bit
    for row in range(rows):
        points.cells_of_rows[kept] = points.cells_of_rows[row]
        for direction in range(_LINES):
            points.contexts[kept * _LINES + direction] = points.contexts[row * _LINES + direction]
        kept += promises[row] > cut
    return kept


@inner
def _window_counts(points: Points, row: int) -> tuple[int, int]:
    """Return the two words of `Tables.counts`, summed over a row's lines."""
    first = second = 0
    for direction in range(_LINES):
        counts = at(points.tables[0].counts, 2 * points.contexts[row * _LINES + direction])
        first, second = first + counts[0], second + counts[1]
    return first, second


@inner
def _write_inputs(points: Points, row: int) -> None:
    inputs, cell, around = at(points.inputs, row * INPUT_BYTES), points.cells_of_rows[row], 0
    x, y = cell & STRIDE - 1, cell // STRIDE
    for offset in range(3):
        around |= (points.stones[y - 1 + offset] >> x - 1 & (7 | 7 << STRIDE)) << 3 * offset
    with_stones, empty = _window_counts(points, row)
    clear_bytes(inputs, INPUT_BYTES)
    inputs[OWN], inputs[OPPONENT] = count_bits(around & 2**STRIDE - 1), count_bits(around >> STRIDE)
    inputs[points.planes] = empty
    put_word(at(inputs, points.planes + 1), with_stones)
    points.moves[row] = (y - REACH) * points.size + x - REACH


@inner
def _list_messages(points: Points, rows: int) -> int:
    """Write the `messages` and the `rounds` of whole tiles of rows, and return the number of all rounds."""
    table, rounds = points.tables[0].messages, 0
    for group in range(groups_of(rows)):
        messages, longest = at(cast_like(points.messages, table), rounds * GROUP), 0
        for index in range(len(_OFFSETS) * GROUP):
            messages[index] = MESSAGE_OFFSET
        for row in range(group * GROUP, min(rows, (group + 1) * GROUP)):
            own, senders, end = at(messages, row & GROUP - 1), at(points.senders, points.cells_of_rows[row]), 0
            for direction in range(_LINES):
                gates = at(table, _LINE_STEPS * points.contexts[row * _LINES + direction])
                for step in range(_LINE_STEPS):  # The next sum overwrites one that is no message: no branch.
                    message = senders[_OFFSETS[direction * _LINE_STEPS + step]] + gates[step]
                    own[end] = message
                    end += message & MESSAGE_OFFSET
            own[end], longest = MESSAGE_OFFSET, max(longest, end // GROUP)
        points.rounds[group] = longest
        rounds += longest
    return rounds


@c_function
def read_planes(struct: Pointer, planes: Pointer) -> float:
    """Fill all of `Points` from one position's planes `[C, H * W]`."""
    points = struct[0]
    size, area = points.size, points.size * points.size
    for y in range(size):
        own, theirs, bits = at(planes, OWN * area + y * size), at(planes, OPPONENT * area + y * size), 0
        for x in range(size):
            bits |= ((own[x] != 0) + ((theirs[x] != 0) << STRIDE)) << x
        points.stones[y + REACH] = bits << REACH
    find_points(struct)
    rows = points.counts[0]
    for plane in range(BOARD, points.planes, 2):  # Two at a time: there is an even number.
        source, inputs = at(planes, plane * area), at(points.inputs, plane)
        for row in range(rows):
            move = points.moves[row]
            inputs[row * INPUT_BYTES], inputs[row * INPUT_BYTES + 1] = source[move], source[area + move]
    return 0.0


@inner
def list_bytes(points: Points) -> int:
    """Return the memory that `copy_lists` needs."""
    return 16 + 4 * points.counts[0] + 4 * groups_of(points.counts[0]) + 4 * GROUP * points.counts[1]  # type: ignore[no-any-return]


@inner
def copy_lists(points: Points, memory: Pointer, save: bool) -> None:
    """Save what the backward pass needs of `Points` to `memory`, or load it from there."""
    end = _copy(points.counts, cast_like(memory, points.inputs), 16, save)
    end = _copy(points.moves, end, 4 * points.counts[0], save)
    end = _copy(points.rounds, end, 4 * groups_of(points.counts[0]), save)
    _copy(points.messages, end, 4 * GROUP * points.counts[1], save)


@inner
def groups_of(rows: int) -> int:
    """Return the groups that so many rows make, once they are padded to whole tiles."""
    return -(-rows // TILE) * (TILE // GROUP)


@inner
def _copy(field: Pointer, memory: Pointer, count: int, save: bool) -> Pointer:
    if save:
        copy_bytes(memory, field, count)
    else:
        copy_bytes(field, memory, count)
    return at(memory, count)
