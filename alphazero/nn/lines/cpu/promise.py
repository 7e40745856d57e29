"""Choosing the points of a network that has a limit: those whose windows have the most `PROMISE`."""

from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from alphazero.nn.lines.cpu.pointers import Pointer, aligned_zeros, at
from alphazero.nn.lines.cpu.vectors import INT32, INT64, intrinsic
from alphazero.nn.lines.layout import DIRECTIONS, PROMISE, WINDOW
from gomoku.grid import CELLS, STRIDE
from gomoku.jit import inner
from gomoku.patterns import REACH

_STEPS = tuple(dy * STRIDE + dx for dx, dy in DIRECTIONS)
_OWN, _OPPONENT = 1, 8
"""A cell's mark. Five of them add up without mixing, and a wall has both."""

_MARKS, _CELL_PROMISES, _WINDOW_PROMISES = 0, CELLS, 2 * CELLS
_BITS = (len(DIRECTIONS) * WINDOW * PROMISE[-1]).bit_length()
_ROW = ir.VectorType(ir.IntType(16), STRIDE)


def new_promise_memory() -> NDArray[np.int16]:
    """Allocate the marks and the promises of the cells, and the promises of the windows in each direction."""
    memory = aligned_zeros(2 + len(DIRECTIONS), CELLS, kind=np.int16)
    memory[0] = _OWN + _OPPONENT
    return memory


@inner
def keep_most_promising(near: Pointer, limit: int, size: int, stones: Pointer, memory: Pointer) -> None:
    """Clear bits of `near` until at most `limit` are left. The arguments are as in `Points`."""
    count, walls = 0, ~((1 << size) - 1 << REACH)
    for y in range(REACH, REACH + size):
        count += _count_bits(near[y])
    if count <= limit:
        return
    marks, promises, windows = at(memory, _MARKS), at(memory, _CELL_PROMISES), at(memory, _WINDOW_PROMISES)
    for y in range(REACH, REACH + size):
        _write_marks(at(marks, y * STRIDE), stones[y] | walls, stones[y] >> STRIDE | walls)
    for y in range(REACH, REACH + size):
        _write_window_promises(at(windows, y * STRIDE), at(marks, y * STRIDE))
    for y in range(REACH, REACH + size):
        _write_cell_promises(at(promises, y * STRIDE), at(windows, y * STRIDE), near[y])

    cut = 0  # Bit by bit, find the highest promise that more than `limit` cells reach.
    for bit in range(_BITS - 1, -1, -1):
        count = 0
        for y in range(REACH, REACH + size):
            count += _count_bits(_cells_above(at(promises, y * STRIDE), cut + (1 << bit) - 1))
        cut += (count > limit) << bit
    for y in range(REACH, REACH + size):
        near[y] = _cells_above(at(promises, y * STRIDE), cut)


@intrinsic
def _count_bits(_: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, each: builder.ctpop(each[0])


# Each of these works on a row of the board as one vector.


@intrinsic
def _write_marks(_: Any, marks: Any, own: Any, opponent: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        sides = (_where(builder, bits, _ROW(mark)) for bits, mark in zip(arguments[1:], (_OWN, _OPPONENT), strict=True))
        _store(builder, builder.add(*sides), arguments[0], 0)

    return types.void(marks, types.int64, types.int64), generate


@intrinsic
def _write_window_promises(_: Any, windows: Any, marks: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        for direction, step in enumerate(_STEPS):
            whole, promise = _sum(builder, arguments[1], [place * step for place in range(WINDOW)]), _ROW(None)
            for stones, worth in enumerate(PROMISE):
                for mark in (_OWN, _OPPONENT):
                    promise = builder.select(
                        builder.icmp_signed("==", whole, _ROW(stones * mark)), _ROW(worth), promise
                    )
            _store(builder, promise, arguments[0], direction * CELLS)

    return types.void(windows, marks), generate


@intrinsic
def _write_cell_promises(_: Any, promises: Any, windows: Any, near: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        firsts = [index * CELLS - place * step for index, step in enumerate(_STEPS) for place in range(WINDOW)]
        _store(builder, _where(builder, arguments[2], _sum(builder, arguments[1], firsts)), arguments[0], 0)

    return types.void(promises, windows, types.int64), generate


@intrinsic
def _cells_above(_: Any, promises: Any, limit: Any) -> Any:
    """Return a bit for each cell whose promise is above a limit."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        first = builder.insert_element(_ROW(ir.Undefined), builder.trunc(arguments[1], _ROW.element), INT32(0))
        limits = builder.shuffle_vector(first, first, ir.VectorType(INT32, STRIDE)(None))
        above = builder.icmp_signed(">", _sum(builder, arguments[0], [0]), limits)
        return builder.zext(builder.bitcast(above, ir.IntType(STRIDE)), INT64)

    return types.int64(promises, types.int64), generate


def _where(builder: Any, bits: Any, row: Any) -> Any:
    """Return a row with zeros wherever a word has no bit."""
    mask = builder.bitcast(builder.trunc(bits, ir.IntType(STRIDE)), ir.VectorType(ir.IntType(1), STRIDE))
    return builder.select(mask, row, _ROW(None))


def _sum(builder: Any, cells: Any, offsets: list[int]) -> Any:
    return reduce(builder.add, (builder.load(_row_at(builder, cells, offset), align=2) for offset in offsets))


def _store(builder: Any, row: Any, cells: Any, offset: int) -> None:
    builder.store(row, _row_at(builder, cells, offset), align=2)


def _row_at(builder: Any, cells: Any, offset: int) -> Any:
    return builder.bitcast(builder.gep(cells, [INT64(offset)]), _ROW.as_pointer())
