"""The kernels that take the positions of a batch forward and backward. Each thread takes chunks as it comes free.

The forward pass writes each position's activations to a *tape*, where the backward pass finds them. Each chunk has its
own part of the tape and its own sums of gradients, so the result does not depend on which thread took which chunk.
"""

from typing import NamedTuple

from alphazero.nn.lines.cpu.activations import tape_floats
from alphazero.nn.lines.cpu.pointers import VECTOR_BYTES, Pointer, at, c_function, call, clear_bytes, take_next
from alphazero.nn.lines.cpu.points import copy_lists, list_bytes
from gomoku.jit import as_int, inner

_VECTOR_FLOATS = VECTOR_BYTES // 4
_NOT_KEPT = -1


class Batch(NamedTuple):
    """What all threads share."""

    positions: int
    planes: Pointer  # [B, C, H * W]
    point_heads: Pointer  # [B, head, H * W]: the outputs; for the backward pass, their gradients
    board_heads: Pointer  # [B, head]: likewise
    chunks: int
    chunks_taken: Pointer  # [1]
    tape: Pointer
    tape_floats: int
    tape_starts: Pointer  # [B]: where on the tape a position's lists begin. Its activations follow them.
    weights: int  # The address of the `Packed` weights.
    transposed: int  # The address of the same with transposed matrices.
    sums: Pointer  # [chunk, sum_floats]: the gradients of the packed weights
    sum_floats: int
    sum_addresses: Pointer  # [chunk]: the address of each chunk's `sums` as `Packed`


class Scratch(NamedTuple):
    """One thread's memory, and the addresses of the kernels for the network's form."""

    points: Pointer
    activations: Pointer
    tape: Pointer  # For one position that did not fit on the batch's tape.
    gradients: int  # The address of the `Gradients`.
    point_heads: Pointer  # For the outputs of a position that is computed again.
    board_heads: Pointer
    point_head_count: int
    board_head_count: int
    width: int
    blocks: int
    read_planes: int
    forward: int
    backward: int
    members: Pointer  # Of the pair gates, in the backward pass's order.
    collect_gate_gradients: int


@c_function
def forward_chunks(shared: Pointer, own: Pointer) -> float:
    """Take chunks until none is left. Write their outputs, and keep their activations while the tape has room."""
    batch, scratch = shared[0], own[0]
    points, memory = scratch.points, scratch.activations
    room = batch.tape_floats // batch.chunks // _VECTOR_FLOATS * _VECTOR_FLOATS
    while True:
        chunk = take_next(batch.chunks_taken)
        if chunk >= batch.chunks:
            return 0.0
        start = chunk * room
        for index in range(batch.positions * chunk // batch.chunks, batch.positions * (chunk + 1) // batch.chunks):
            planes, point_heads, board_heads = position_in(batch, scratch, index)
            call(scratch.read_planes, points, planes)
            first = start + _list_floats(points)
            end = first + _whole_vectors(tape_floats(points[0].counts[0], scratch.width, scratch.blocks))
            keep = end <= (chunk + 1) * room
            tape, batch.tape_starts[index] = at(batch.tape, first), start if keep else _NOT_KEPT
            if keep:
                copy_lists(points[0], at(batch.tape, start), True)
                start = end
            call(scratch.forward, batch.weights, points, memory, tape, as_int(keep), point_heads, board_heads)


@c_function
def backward_chunks(shared: Pointer, own: Pointer) -> float:
    """Take chunks until none is left, and write their sums. The last positions come first, while still in the cache."""
    batch, scratch = shared[0], own[0]
    points, memory = scratch.points, scratch.activations
    while True:
        chunk = batch.chunks - 1 - take_next(batch.chunks_taken)
        if chunk < 0:
            return 0.0
        clear_bytes(at(batch.sums, chunk * batch.sum_floats), 4 * batch.sum_floats)
        first, end = batch.positions * chunk // batch.chunks, batch.positions * (chunk + 1) // batch.chunks
        for index in range(end - 1, first - 1, -1):
            planes, point_heads, board_heads = position_in(batch, scratch, index)
            start, tape, sums = batch.tape_starts[index], scratch.tape, batch.sum_addresses[chunk]
            if start == _NOT_KEPT:
                call(scratch.read_planes, points, planes)
                call(scratch.forward, batch.weights, points, memory, tape, 1, scratch.point_heads, scratch.board_heads)
            else:
                copy_lists(points[0], at(batch.tape, start), False)
                tape = at(batch.tape, start + _list_floats(points))
            call(
                scratch.backward,
                batch.transposed,
                points,
                memory,
                tape,
                scratch.gradients,
                point_heads,
                board_heads,
                sums,
            )
        call(scratch.collect_gate_gradients, batch.sum_addresses[chunk], scratch.members, scratch.gradients)


@inner
def position_in(batch: Batch, scratch: Scratch, index: int) -> tuple[Pointer, Pointer, Pointer]:
    """Return where one position's planes, point heads and board heads are."""
    points = scratch.points[0]
    area = points.size * points.size
    return (
        at(batch.planes, index * points.planes * area),
        at(batch.point_heads, index * scratch.point_head_count * area),
        at(batch.board_heads, index * scratch.board_head_count),
    )


@inner
def _list_floats(points: Pointer) -> int:
    return _whole_vectors(list_bytes(points[0]) // 4 + 1)


@inner
def _whole_vectors(floats: int) -> int:
    return -(-floats // _VECTOR_FLOATS) * _VECTOR_FLOATS
