"""The layers other than matrix products, on contiguous arrays whose rows are a multiple of `LANES` wide."""

import numpy as np
from numpy.typing import NDArray

from alphazero.nn.lines.layout import KINDS, WINDOW, Floats
from alphazero.nn.lines.vectors import (
    LANES,
    add,
    greatest,
    load,
    maximum,
    multiply_add,
    splat,
    store,
    subtract,
    where_greater,
    zeros,
)
from gomoku.jit import as_int, inner, kernel

_SELF = len(KINDS)
_USUAL_WIDTH = 32
"""`spread` is a quarter faster with a constant width."""


@kernel
def spread(out: Floats, x: Floats, gates: Floats, windows: NDArray[np.int32], rows: int) -> None:
    """Give each point the gated sum of itself and of the other points of its windows. The last rows of `x` are zero.

    The map is symmetric, so it also carries gradients back.
    """
    if x.shape[1] == _USUAL_WIDTH:
        _spread(out, x, gates, windows, rows, as_int(_USUAL_WIDTH))
    else:
        _spread(out, x, gates, windows, rows, x.shape[1])


@inner
def _spread(out: Floats, x: Floats, gates: Floats, windows: NDArray[np.int32], rows: int, width: int) -> None:
    for row in range(rows):
        for column in range(0, width, LANES):
            at = row * width + column
            store(out, at, multiply_add(load(gates, _SELF * width + column), load(x, at), zeros(x)))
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
def rectify(x: Floats, rows: int) -> None:
    """Apply a ReLU to `x[:rows]`."""
    for at in range(0, rows * x.shape[1], LANES):
        store(x, at, maximum(zeros(x), load(x, at)))


@kernel
def peak(x: Floats, rows: int) -> float:
    """Return `abs(x[:, :rows]).max()`, as it is stored."""
    high = low = zeros(x)
    for layer in range(len(x)):
        start = layer * x.shape[1] * x.shape[2]
        for at in range(start, start + rows * x.shape[2], LANES):
            high, low = maximum(high, load(x, at)), where_greater(low, load(x, at), load(x, at), low)
    return greatest(maximum(high, subtract(zeros(x), low)))  # type: ignore[no-any-return]


@kernel
def keep_where_positive(x: Floats, of: Floats, rows: int) -> None:
    """`x[:rows] *= of[:rows] > 0`: the gradient of a ReLU."""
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
