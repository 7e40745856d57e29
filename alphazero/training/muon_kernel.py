"""Muon's orthogonalisation of small matrices on a CPU, with the line network's SIMD products.

On matrices this small, PyTorch's products reach a quarter of the processor's speed, and would take a quarter of a step.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from alphazero.nn.lines.cpu.forms import TILE, supported_forms
from alphazero.nn.lines.cpu.pointers import (
    FLOATS,
    Pointer,
    Struct,
    aligned_zeros,
    at,
    c_function,
    cast_like,
    clear_bytes,
    for_python,
    per_thread,
)
from alphazero.nn.lines.cpu.product import add_outer, multiply
from alphazero.nn.lines.cpu.vectors import lanes_of, multiply_add, splat, times, total, zeros

ITERATIONS, LINEAR, CUBIC, QUINTIC = 5, 3.4445, -4.7750, 2.0315
"""The Newton-Schulz iteration of Muon (Jordan, 2024), which applies this polynomial to the singular values."""

LARGEST_SIDE = 128


class _Memory(NamedTuple):
    """Four matrices, each `[panel, row]` in vectors."""

    x: Pointer
    next_x: Pointer
    gram: Pointer
    factor: Pointer


def orthogonalise_in_place(matrices: NDArray[np.float32]) -> None:
    """Bring the singular values of contiguous matrices `[N, A, B]` near 1."""
    if not matrices.flags.c_contiguous or matrices.dtype != np.float32 or max(matrices.shape[1:]) > LARGEST_SIDE:
        raise ValueError(f"cannot orthogonalise {matrices.dtype} {matrices.shape} with strides {matrices.strides}")
    memory = per_thread(_new_memory)
    run = for_python(_orthogonalise, memory.type, FLOATS, types.int64, types.int64, types.int64)
    run(memory.address, matrices.ctypes.data, *matrices.shape)


def _new_memory() -> Struct:
    return Struct(_Memory(*aligned_zeros(4, LARGEST_SIDE**2)), supported_forms()[0])


@c_function
def _orthogonalise(memory: Pointer, matrices: Pointer, count: int, height: int, width: int) -> float:
    x, next_x, gram, factor = memory[0]
    # `x` is the matrix or its transpose, whichever is tall, padded with zeros.
    rows, columns, row_step, column_step = (height, width, width, 1) if height > width else (width, height, 1, width)
    lanes = lanes_of(x)
    stride, panels = -(-rows // TILE) * TILE, -(-columns // lanes)
    side = panels * lanes
    for index in range(count):
        matrix, numbers = at(matrices, index * height * width), cast_like(x, matrices)
        clear_bytes(x, 4 * stride * side)
        for column in range(columns):
            first = column // lanes * stride * lanes + column % lanes
            for row in range(rows):
                numbers[first + row * lanes] = matrix[row * row_step + column * column_step]
        whole = zeros(x)
        for vector in range(panels * stride):
            whole = multiply_add(x[vector], x[vector], whole)
        scale = splat(x, 1 / (math.sqrt(total(whole)) + 1e-12))
        for vector in range(panels * stride):
            x[vector] = times(x[vector], scale)

        for _ in range(ITERATIONS):
            clear_bytes(gram, 4 * side * side)
            add_outer(gram, x, x, (rows, side, panels))
            multiply(factor, gram, gram, (side, side, panels), None, None, None)
            for vector in range(panels * side):
                factor[vector] = multiply_add(splat(x, QUINTIC), factor[vector], times(splat(x, CUBIC), gram[vector]))
            for column in range(side):
                cast_like(factor, matrices)[(column // lanes * side + column) * lanes + column % lanes] += LINEAR
            multiply(next_x, x, factor, (rows, side, panels), None, None, None)
            x, next_x = next_x, x

        numbers = cast_like(x, matrices)
        for column in range(columns):
            first = column // lanes * stride * lanes + column % lanes
            for row in range(rows):
                matrix[row * row_step + column * column_step] = numbers[first + row * lanes]
    return 0.0
