"""The gradients of a batch on a CPU: the checked face of the backward kernels, on any number of threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from queue import Empty, SimpleQueue

import numpy as np
from numba import types
from numpy.typing import NDArray

from alphazero.nn.lines.backend import PLANES_ARGUMENTS, Kernels, per_thread
from alphazero.nn.lines.backward import Lesson, Targets, backward, learn, new_changes
from alphazero.nn.lines.evaluate import evaluate_planes
from alphazero.nn.lines.forms import Form
from alphazero.nn.lines.layout import Floats, Weights
from alphazero.nn.lines.pointers import FLOATS, Struct, address_of, aligned_zeros, for_python

_LEAST_CHUNK, _CHUNKS_PER_THREAD = 8, 4
"""With several chunks each, the other threads do the work of one that shares its core. Each has sums of its own."""


def answers(weights: Weights, planes: NDArray[np.uint8], threads: int, form: Form | None) -> tuple[Floats, Floats]:
    """Return the logits and the scores, in floats."""
    kernels, chunks = Kernels(weights, exact=True, form=form), _chunks(len(planes), threads)
    parts: dict[int, tuple[Floats, ...]] = {}

    def answer(index: int) -> None:
        parts[index] = kernels.answers(planes[slice(*chunks[index])])

    _share_out(answer, len(chunks), threads)
    logits, scores, _ = map(np.concatenate, zip(*(parts[index] for index in range(len(chunks))), strict=True))
    return logits, scores


def gradients(
    weights: Weights, planes: NDArray[np.uint8], logits: Floats, scores: Floats, threads: int, form: Form | None
) -> Weights:
    """Return the gradients of the weights, given those of the answers."""
    if logits.shape != (len(planes), planes.shape[-1] ** 2) or scores.shape != (len(planes),):
        raise ValueError(f"gradients {logits.shape} and {scores.shape} do not fit planes {planes.shape}")
    no_moves, unused = np.zeros(0, np.int64), np.zeros(0, np.float32)
    targets = Targets(_bytes(planes), -1, no_moves, _floats(logits), _floats(scores), unused, unused)
    return _summed_gradients(weights, targets, threads, form)


def loss_gradients(
    weights: Weights,
    batch: tuple[NDArray[np.uint8], NDArray[np.int64], Floats, Floats],
    value_weight: float,
    threads: int,
    form: Form | None,
) -> tuple[Weights, Floats]:
    """Return what `Network.fused_gradients` finds: the gradients, and the two mean losses."""
    planes, moves, policy, values = batch
    count, area = len(planes), planes.shape[-1] ** 2
    if not count or moves.ndim != 2 or moves.shape != policy.shape or len(moves) != count or values.shape != (count,):
        raise ValueError(f"not a batch: {', '.join(str(array.shape) for array in batch)}")
    if moves.size and not 0 <= moves.min() <= moves.max() < area:
        raise ValueError(f"moves must lie in 0 to {area - 1}, got {moves.min()} to {moves.max()}")
    targets = Targets(
        planes=_bytes(planes),
        entries=moves.shape[1],
        moves=np.ascontiguousarray(moves, np.int64),
        policy=_floats(policy),
        values=_floats(values),
        weights=np.array([1 / count, value_weight / count], np.float32),
        losses=np.empty((count, 2), np.float32),
    )
    return _summed_gradients(weights, targets, threads, form), targets.losses.mean(0)


def _summed_gradients(weights: Weights, targets: Targets, threads: int, form: Form | None) -> Weights:
    kernels, batch = Kernels(weights, exact=True, form=form, learning=True), Struct(targets)
    form, packing, shape = kernels.form, kernels.packing, targets.planes.shape
    transposed, chunks = Struct(packing.pack(weights, transposed=True), form), _chunks(shape[0], threads)
    sums = aligned_zeros(len(chunks), packing.size)

    def add_chunk(index: int) -> None:
        context, work = kernels.context(shape), kernels.workspace()
        changes, out = per_thread(new_changes, form, transposed.fields.panels), Struct(packing.view(sums[index]), form)
        kinds = transposed.type, work.type, changes.type, context.fields.points.type, FLOATS, FLOATS, out.type
        lesson = Lesson(
            evaluate_planes=address_of(evaluate_planes, context.type, *PLANES_ARGUMENTS),
            context=context,
            logits=np.empty(shape[-1] ** 2, np.float32),
            answers=np.empty(2, np.float32),
            backward=address_of(backward, *kinds),
            transposed=transposed.address,
            work=work.address,
            changes=changes.address,
        )
        struct = Struct(lesson)
        run = for_python(learn, struct.type, batch.type, types.int64, types.int64, types.int64)
        run(struct.address, batch.address, *chunks[index], out.address)

    _share_out(add_chunk, len(chunks), threads)
    return packing.unpack_gradients(sums.sum(0))  # In the chunks' order, whichever thread took each.


def _chunks(batch: int, threads: int) -> list[tuple[int, int]]:
    count = max(1, min(batch // _LEAST_CHUNK, _CHUNKS_PER_THREAD * threads)) if threads > 1 else 1
    return list(pairwise(batch * index // count for index in range(count + 1)))


def _share_out(task: Callable[[int], None], count: int, threads: int) -> None:
    """Run `task` on each number below `count`, on whichever thread is free. This one works too."""
    waiting: SimpleQueue[int] = SimpleQueue()
    for index in range(count):
        waiting.put(index)

    def work() -> None:
        while True:
            try:
                index = waiting.get_nowait()
            except Empty:
                return
            task(index)

    helpers = [_pool(threads - 1).submit(work) for _ in range(min(threads, count) - 1)]
    work()
    for helper in helpers:
        if not helper.cancel():  # One that has not had a core yet is not waited for.
            helper.result()


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "learner")


def _bytes(planes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(planes, np.uint8)


def _floats(array: Floats) -> Floats:
    return np.ascontiguousarray(array, np.float32)
