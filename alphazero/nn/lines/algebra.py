"""The layers, on contiguous arrays whose rows are a multiple of `LANES` wide."""

import numpy as np
from numpy.typing import NDArray

from alphazero.nn.lines.layout import KINDS, WINDOW, Floats
from alphazero.nn.lines.vectors import (
    LANES,
    add,
    broadcast,
    load,
    maximum,
    multiply_add,
    splat,
    store,
    subtract,
    where_greater,
)
from gomoku.jit import as_int, inner, kernel

LINEAR, RELU = -np.inf, 0.0
"""Floors for `multiply`."""

_SELF = len(KINDS)


@inner
def multiply(out: Floats, a: Floats, b: Floats, base: Floats, rows: int, floor: float) -> None:
    """`out[:rows] = maximum(a[:rows] @ b + base, floor)`, where `base` is one row or many. Up to three more rows are
    read and written."""
    _product(out, a, a.shape[1], as_int(1), b, base, b.shape[1] * (len(base) > 1), rows, len(b), floor)


@inner
def add_outer(out: Floats, a: Floats, b: Floats, rows: int) -> None:
    """`out += a[:rows].T @ b[:rows]`, the gradient of a matrix. The rows of `out` are rounded up to four."""
    _product(out, a, as_int(1), a.shape[1], b, out, b.shape[1], a.shape[1], rows, LINEAR)


@kernel
def _product(
    out: Floats,
    a: Floats,
    row_step: int,
    step: int,
    b: Floats,
    base: Floats,
    base_step: int,
    rows: int,
    depth: int,
    floor: float,
) -> None:
    width, lowest = b.shape[1], splat(floor)
    for row in range(0, rows, 4):
        for column in range(0, width, LANES):
            at = row * base_step + column
            first, second = load(base, at), load(base, at + base_step)
            third, fourth = load(base, at + 2 * base_step), load(base, at + 3 * base_step)
            for index in range(depth):
                at, weights = row * row_step + index * step, load(b, index * width + column)
                first = multiply_add(broadcast(a, at), weights, first)
                second = multiply_add(broadcast(a, at + row_step), weights, second)
                third = multiply_add(broadcast(a, at + 2 * row_step), weights, third)
                fourth = multiply_add(broadcast(a, at + 3 * row_step), weights, fourth)
            at = row * width + column
            store(out, at, maximum(lowest, first))
            store(out, at + width, maximum(lowest, second))
            store(out, at + 2 * width, maximum(lowest, third))
            store(out, at + 3 * width, maximum(lowest, fourth))


@kernel
def spread(out: Floats, x: Floats, gates: Floats, windows: NDArray[np.int32], rows: int) -> None:
    """Give each point the gated sum of itself and of the other points of its windows. The last rows of `x` are zero.

    The map is symmetric, so it also carries gradients back.
    """
    width = x.shape[1]
    for row in range(rows):
        for column in range(0, width, LANES):
            at = row * width + column
            store(out, at, multiply_add(load(gates, _SELF * width + column), load(x, at), splat(0.0)))
    for window in range(len(windows)):
        a, b, c = windows[window, 0] * width, windows[window, 1] * width, windows[window, 2] * width
        d, e, kind = windows[window, 3] * width, windows[window, 4] * width, windows[window, WINDOW] * width
        for column in range(0, width, LANES):
            xa, xb, xc = load(x, a + column), load(x, b + column), load(x, c + column)
            xd, xe, gate = load(x, d + column), load(x, e + column), load(gates, kind + column)
            whole = add(add(add(xa, xb), add(xc, xd)), xe)
            store(out, a + column, multiply_add(gate, subtract(whole, xa), load(out, a + column)))
            store(out, b + column, multiply_add(gate, subtract(whole, xb), load(out, b + column)))
            store(out, c + column, multiply_add(gate, subtract(whole, xc), load(out, c + column)))
            store(out, d + column, multiply_add(gate, subtract(whole, xd), load(out, d + column)))
            store(out, e + column, multiply_add(gate, subtract(whole, xe), load(out, e + column)))


@kernel
def add_gate_gradient(out: Floats, x: Floats, gradient: Floats, windows: NDArray[np.int32], rows: int) -> None:
    """Add the gradient of the gates of `spread`, given that of its result. The last rows of both are zero."""
    width = x.shape[1]
    for column in range(0, width, LANES):
        own = load(out, _SELF * width + column)
        for row in range(rows):
            own = multiply_add(load(x, row * width + column), load(gradient, row * width + column), own)
        store(out, _SELF * width + column, own)
    for window in range(len(windows)):
        for column in range(0, width, LANES):
            sent = heard = echo = splat(0.0)
            for place in range(WINDOW):
                at = windows[window, place] * width + column
                sent, heard = add(sent, load(x, at)), add(heard, load(gradient, at))
                echo = multiply_add(load(x, at), load(gradient, at), echo)
            at = windows[window, WINDOW] * width + column
            store(out, at, add(load(out, at), subtract(multiply_add(sent, heard, splat(0.0)), echo)))


@kernel
def keep_where_positive(x: Floats, of: Floats, rows: int) -> None:
    """`x[:rows] *= of[:rows] > 0`: the ReLU if the two are the same, and else its gradient."""
    for at in range(0, rows * x.shape[1], LANES):
        # A product, as LLVM would turn a choice into a masked store, which is slow on AMD's CPUs.
        kept = where_greater(load(of, at), splat(0.0), splat(1.0), splat(0.0))
        store(x, at, multiply_add(kept, load(x, at), splat(0.0)))


@kernel
def add_rows(out: Floats, x: Floats, rows: int) -> None:
    """`out[0] += x[:rows].sum(0)`."""
    for column in range(0, x.shape[1], LANES):
        whole = load(out, column)
        for row in range(rows):
            whole = add(whole, load(x, row * x.shape[1] + column))
        store(out, column, whole)
