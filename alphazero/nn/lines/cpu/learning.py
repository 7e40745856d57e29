"""A batch's forward and backward pass on any number of threads. This checks the shapes, and allocates the memory."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import ClassVar

import numpy as np
from numba import types
from numpy.typing import NDArray

from alphazero.nn.architecture import Architecture
from alphazero.nn.lines.cpu.activations import activation_floats, tape_floats
from alphazero.nn.lines.cpu.backward import backward, new_gradients
from alphazero.nn.lines.cpu.batches import Batch, Scratch, backward_chunks, forward_chunks
from alphazero.nn.lines.cpu.forms import MOST_ROWS, Form, chosen_form
from alphazero.nn.lines.cpu.forward import forward
from alphazero.nn.lines.cpu.fused import TERMS, Targets, learn_chunks
from alphazero.nn.lines.cpu.packed_network import check_planes
from alphazero.nn.lines.cpu.packing import Floats, Packing, packing_for
from alphazero.nn.lines.cpu.pointers import (
    BYTES,
    FLOATS,
    INTEGERS,
    Struct,
    address_of,
    aligned_zeros,
    for_python,
    per_thread,
)
from alphazero.nn.lines.cpu.points import new_points, read_planes
from alphazero.nn.lines.cpu.spread import collect_gate_gradients

TAPE_BYTES = 256 * 2**20
"""The most memory for the activations of a batch. The backward pass computes again those that did not fit."""

_LEAST_CHUNK, _CHUNKS_PER_THREAD = 8, 4
"""With several chunks for each thread, the others take over the work of a thread that has to share its core."""


class BatchPass:
    """The memory for one batch, from its forward pass to its backward pass.

    It is used again for the next batch, since the page faults of fresh memory would cost as much as the arithmetic.
    """

    _spare: ClassVar[dict[tuple[Architecture, Form], "BatchPass"]] = {}

    def __init__(self, architecture: Architecture, form: Form) -> None:
        self._architecture, self._form = architecture, form
        self._packing = packing = packing_for(architecture, form)
        self._weights, self._transposed = packing.new_weights(), packing.new_weights()
        self._tape = aligned_zeros(TAPE_BYTES // 4)
        self._allocate_sums(chunks=1)

    @classmethod
    def acquire(cls, architecture: Architecture, form: Form | None) -> "BatchPass":
        """Return a pass that nobody else is using."""
        key = architecture, chosen_form(form)
        return cls._spare.pop(key, None) or cls(*key)

    def release(self) -> None:
        """Hand this pass on to the next caller of `acquire`."""
        self._spare[self._architecture, self._form] = self

    def forward(self, weights: Floats, planes: NDArray[np.uint8], threads: int, keep: bool) -> list[Floats]:
        """Return the output of each point head `[B, H * W]`, and then of each board head `[B]`.

        `weights` holds all weights in one vector, in the order of `weight_shapes`. `keep` prepares for `backward`.
        """
        batch = self._prepare(weights, planes, threads, keep)
        self._run(forward_chunks)
        return [head.copy() for head in (*batch.point_heads.swapaxes(0, 1), *batch.board_heads.T)]

    def backward(self, output_gradients: Sequence[Floats]) -> Floats:
        """Return the gradient of the weights of the last `forward`, given the gradient of each of its outputs."""
        batch = self._batch
        for head, gradient in zip(
            (*batch.point_heads.swapaxes(0, 1), *batch.board_heads.T), output_gradients, strict=True
        ):
            head[...] = gradient
        self._run(backward_chunks)
        return self._summed_gradients()

    def fused(
        self,
        weights: Floats,
        planes: NDArray[np.uint8],
        policy: Floats,
        value: Floats,
        term_weights: Sequence[float],
        threads: int,
    ) -> tuple[Floats, Floats]:
        """Return the mean of each of the loss's `TERMS`, and the gradient of their weighted sum. See `fused.py`."""
        batch = self._prepare(weights, planes, threads, keep=True)
        count = batch.positions
        if not count or batch.point_heads.shape != policy[:, None].shape or value.shape != (count,):
            raise ValueError(f"the targets {policy.shape} and {value.shape} do not fit the network's outputs")
        policy, value = (np.ascontiguousarray(target, np.float32) for target in (policy, value))
        targets = Targets(
            policy, value, np.array(term_weights, np.float32) / count, np.zeros((count, len(TERMS)), np.float32)
        )
        self._run(learn_chunks, Struct(targets))
        return targets.losses.mean(0), self._summed_gradients()

    def _prepare(self, weights: Floats, planes: NDArray[np.uint8], threads: int, keep: bool) -> Batch:
        check_planes(planes.shape, self._architecture)
        count, size, heads = len(planes), planes.shape[-1], self._weights.fields
        chunks = max(1, min(count // _LEAST_CHUNK, _CHUNKS_PER_THREAD * threads)) if threads > 1 else 1
        if chunks > len(self._sums):
            self._allocate_sums(chunks)
        self._packing.pack(weights, self._weights, transposed=self._transposed if keep else None)
        self._threads, self._size = min(threads, chunks), size
        self._batch = batch = Batch(
            positions=count,
            planes=np.ascontiguousarray(planes, np.uint8),
            point_heads=np.empty((count, heads.point_head_count, size * size), np.float32),
            board_heads=np.empty((count, heads.board_head_count), np.float32),
            chunks=chunks,
            chunks_taken=np.zeros(1, np.int64),
            tape=self._tape,
            tape_floats=len(self._tape) if keep else 0,
            tape_starts=np.empty(count, np.int64),
            weights=self._weights.address,
            transposed=self._transposed.address,
            sums=self._sums,
            sum_floats=self._packing.size,
            sum_addresses=self._sum_addresses,
        )
        self._struct = Struct(batch)
        return batch

    def _summed_gradients(self) -> Floats:
        for chunk in range(1, self._batch.chunks):
            self._sums[0] += self._sums[chunk]
        return self._packing.unpack_gradients(self._sums[0])

    def _allocate_sums(self, chunks: int) -> None:
        self._sums = aligned_zeros(chunks, self._packing.size)
        self._sum_structs = [self._packing.new_weights(each) for each in self._sums]
        self._sum_addresses = np.array([each.address for each in self._sum_structs], np.int64)

    def _run(self, kernel: Callable[..., float], *more: Struct) -> None:
        """Run a kernel that works until no chunk is left, on this thread and on others."""

        def take_chunks() -> None:
            scratch = per_thread(_new_scratch, self._packing, self._form, self._size)
            structs = self._struct, scratch, *more
            for_python(kernel, *(each.type for each in structs))(*(each.address for each in structs))

        self._batch.chunks_taken[0] = 0
        helpers = [_pool(self._threads - 1).submit(take_chunks) for _ in range(self._threads - 1)]
        try:
            take_chunks()
        finally:
            for helper in helpers:
                if not helper.cancel():  # One that has not started yet is not waited for.
                    helper.result()


def _new_scratch(packing: Packing, form: Form, size: int) -> Struct:
    architecture, weights = packing.architecture, packing.new_weights()
    points = new_points(size, architecture)
    gradients, width = new_gradients(form, weights.fields), weights.fields.panels * form.lanes
    point_heads, board_heads = weights.fields.point_head_count, weights.fields.board_head_count
    scratch = Scratch(
        points=points,
        activations=aligned_zeros(activation_floats(width)),
        tape=aligned_zeros(tape_floats(MOST_ROWS, width, architecture.blocks)),
        gradients=gradients.address,
        point_heads=np.empty((point_heads, size * size), np.float32),
        board_heads=np.empty(board_heads, np.float32),
        point_head_count=point_heads,
        board_head_count=board_heads,
        width=width,
        blocks=architecture.blocks,
        read_planes=address_of(read_planes, points.type, BYTES),
        forward=address_of(forward, weights.type, points.type, FLOATS, FLOATS, types.int64, FLOATS, FLOATS),
        backward=address_of(
            backward, weights.type, points.type, FLOATS, FLOATS, gradients.type, FLOATS, FLOATS, weights.type
        ),
        members=packing.members[1],
        collect_gate_gradients=address_of(collect_gate_gradients, weights.type, INTEGERS, gradients.type),
    )
    return Struct(scratch, owned=gradients)


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "learner")
