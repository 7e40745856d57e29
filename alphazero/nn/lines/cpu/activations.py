"""Where the activations of one position lie in memory, and how they are kept for the backward pass.

Each block overwrites the activations of the one before, so that all stay in the first-level cache. To learn, the
forward pass also saves them to a *tape*, from which the backward pass restores them. A batch's tape does not fit in the
cache, so it holds bfloat16, the type in which a GPU learns. That rounds only the factors of the weights' gradients. The
outputs, the masks of the ReLUs and the gradients that flow from layer to layer are as exact as float32.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from alphazero.nn.lines.cpu.forms import MOST_ROWS, TILE
from alphazero.nn.lines.cpu.packing import Packed
from alphazero.nn.lines.cpu.pointers import Pointer, at, cast_like
from alphazero.nn.lines.cpu.points import INPUT_BYTES
from alphazero.nn.lines.cpu.vectors import compress, expand_high, expand_low, lanes_of
from gomoku.jit import inner

TRUNK, SENT, RECEIVED = range(3)

_BOARD_PANELS = 5
"""The size of `pooled`, `summary` and `context` together, in widths of the network."""


class Activations(NamedTuple):
    """Pointers to vectors, in the order in which they lie in memory, and named as in `LineNetwork`.

    An activation of the points is `[panel, stride]`: each point has a row, and the rows are padded to whole tiles.
    """

    pooled: Pointer  # [2 * panel]
    summary: Pointer  # [2 * panel]
    context: Pointer  # [panel]
    to_pool: Pointer
    features: Pointer
    inputs: Pointer  # From here on, the numbers have the type of the weights: floats or fixed point.
    trunk: Pointer
    sent: Pointer
    received: Pointer
    stride: int
    span: int  # The vectors of one activation of the points.
    input_span: int


def activation_floats(width: int) -> int:
    """Return the floats of memory that the `Activations` of any position need."""
    return _BOARD_PANELS * width + MOST_ROWS * (INPUT_BYTES + 5 * width)


@register_jitable  # type: ignore[untyped-decorator]
def tape_floats(rows: int, width: int, blocks: int) -> int:
    """Return the floats of tape that a position with `rows` points needs."""
    return _BOARD_PANELS * width + -(-rows // TILE) * TILE * (INPUT_BYTES + (3 * blocks + 4) * width) // 2


@inner
def activations_in(memory: Pointer, weights: Packed, rows: int) -> Activations:
    """Lay out the activations of `rows` points."""
    stride, panels = -(-rows // TILE) * TILE, weights.panels
    span, input_span = panels * stride, -(-weights.inputs // lanes_of(weights.stem)) * stride
    pooled = cast_like(memory, weights.summary)
    to_pool = at(pooled, _BOARD_PANELS * panels)
    inputs = cast_like(at(to_pool, 2 * span), weights.stem)
    trunk = at(inputs, input_span)
    summary, context, features = at(pooled, 2 * panels), at(pooled, 4 * panels), at(to_pool, span)
    sent, received = at(trunk, span), at(trunk, 2 * span)
    return Activations(
        pooled, summary, context, to_pool, features, inputs, trunk, sent, received, stride, span, input_span
    )


def last_block(memory: NDArray[np.float32], weights: Packed, rows: int) -> NDArray[np.float32]:
    """In Python, return the `trunk`, `sent` and `received` that a pass in floats has left, `[3, panel, row, lane]`."""
    stride, lanes = -(-rows // TILE) * TILE, weights.stem.shape[-1]
    span, input_span = weights.panels * stride, -(-weights.inputs // lanes) * stride
    trunk = _BOARD_PANELS * weights.panels + 2 * span + input_span
    return memory[trunk * lanes : (trunk + 3 * span) * lanes].reshape(3, -1, stride, lanes)[:, :, :rows]


@inner
def copy_activation(work: Activations, vectors: Pointer, tape: Pointer, block: int, which: int, save: bool) -> None:
    """Save a block's `TRUNK`, `SENT` or `RECEIVED` from `vectors` to the tape, or restore it to `vectors`."""
    pairs = work.span // 2
    _copy_rounded(vectors, at(cast_like(tape, vectors), (3 * block + which) * pairs), pairs, save)


@inner
def copy_heads(work: Activations, tape: Pointer, weights: Packed, save: bool) -> None:
    """Save or restore all that is not in a block. `to_pool` is not rounded, since it must match its maximum."""
    kept, exact = at(cast_like(tape, work.pooled), weights.blocks * 3 * work.span // 2), _BOARD_PANELS * weights.panels
    exact += work.span
    source, target = (work.pooled, kept) if save else (kept, work.pooled)
    for index in range(exact):
        target[index] = source[index]
    rounded = cast_like(work.features, work.trunk), cast_like(at(kept, exact), work.trunk)
    _copy_rounded(*rounded, work.span + work.input_span // 2, save)  # `features`, `inputs` and the last `trunk`.


@inner
def _copy_rounded(vectors: Pointer, tape: Pointer, pairs: int, save: bool) -> None:
    for index in range(pairs):
        if save:
            tape[index] = compress(vectors[2 * index], vectors[2 * index + 1])
        else:
            vectors[2 * index], vectors[2 * index + 1] = expand_low(tape[index]), expand_high(tape[index])
