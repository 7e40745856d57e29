"""The gradients of a batch on a CPU: the checked face of the backward kernels, on any number of threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from alphazero.nn.lines.backend import PLANES_ARGUMENTS, Kernels, per_thread
from alphazero.nn.lines.backward import backward, new_changes
from alphazero.nn.lines.evaluate import evaluate_planes
from alphazero.nn.lines.forms import Form
from alphazero.nn.lines.layout import Floats, Weights
from alphazero.nn.lines.losses import Chunks, Passes, Targets, learn
from alphazero.nn.lines.packing import Packing
from alphazero.nn.lines.pointers import FLOATS, Struct, address_of, aligned_zeros, for_python

_LEAST_CHUNK, _CHUNKS_PER_THREAD = 8, 4
"""With several chunks each, the other threads do the work of one that shares its core."""


def answers(weights: Weights, planes: NDArray[np.uint8], threads: int, form: Form | None) -> tuple[Floats, Floats]:
    """Return the logits and the scores, in floats."""
    kernels, bounds = Kernels(weights, exact=True, form=form), _bounds(len(planes), threads)
    logits, scores = np.empty((len(planes), planes.shape[-1] ** 2), np.float32), np.empty(len(planes), np.float32)
    chunks = iter([slice(*pair) for pair in pairwise(bounds)])  # A list's iterator gives each to one thread.

    def answer_chunks() -> None:
        for chunk in chunks:
            logits[chunk], scores[chunk], _ = kernels.answers(planes[chunk])

    _on_threads(answer_chunks, threads, len(bounds) - 1)
    return logits, scores


def gradients(
    weights: Weights, planes: NDArray[np.uint8], logits: Floats, scores: Floats, threads: int, form: Form | None
) -> Weights:
    """Return the gradients of the weights, given those of the answers."""
    if logits.shape != (len(planes), planes.shape[-1] ** 2) or scores.shape != (len(planes),):
        raise ValueError(f"gradients {logits.shape} and {scores.shape} do not fit planes {planes.shape}")
    unused = np.zeros(0, np.float32)
    targets = Targets(_bytes(planes), 1, _floats(logits), _floats(scores), unused, unused)
    return _summed_gradients(weights, targets, threads, form)


def loss_gradients(
    weights: Weights,
    batch: tuple[NDArray[np.uint8], Floats, Floats],
    value_weight: float,
    threads: int,
    form: Form | None,
) -> tuple[Weights, Floats]:
    """Return what `Network.fused_gradients` finds: the gradients, and the two mean losses."""
    planes, policy, values = batch
    count, area = len(planes), planes.shape[-1] ** 2
    if not count or policy.shape != (count, area) or values.shape != (count,):
        raise ValueError(f"not a batch: {', '.join(str(array.shape) for array in batch)}")
    targets = Targets(
        planes=_bytes(planes),
        given=0,
        policy=_floats(policy),
        values=_floats(values),
        weights=np.array([1 / count, value_weight / count], np.float32),
        losses=np.empty((count, 2), np.float32),
    )
    return _summed_gradients(weights, targets, threads, form), targets.losses.mean(0)


def _summed_gradients(weights: Weights, targets: Targets, threads: int, form: Form | None) -> Weights:
    kernels, batch = Kernels(weights, exact=True, form=form, learning=True), Struct(targets)
    form, packing, shape = kernels.form, kernels.packing, targets.planes.shape
    transposed, bounds = Struct(packing.pack(weights, transposed=True), form), _bounds(shape[0], threads)
    sums, outs = per_thread(_new_sums, packing, form, len(bounds) - 1)
    sums[:] = 0
    addresses = np.array([out.address for out in outs], np.int64)
    chunks = Struct(Chunks(len(outs), np.zeros(1, np.int64), np.array(bounds, np.int64), addresses))

    def add_chunks() -> None:
        context, work = kernels.context(shape), kernels.workspace()
        changes = per_thread(new_changes, form, transposed.fields.panels)
        kinds = transposed.type, work.type, changes.type, context.fields.points.type, FLOATS, FLOATS, outs[0].type
        passes = Passes(
            evaluate_planes=address_of(evaluate_planes, context.type, *PLANES_ARGUMENTS),
            context=context,
            logits=np.empty(shape[-1] ** 2, np.float32),
            answers=np.empty(2, np.float32),
            backward=address_of(backward, *kinds),
            transposed=transposed.address,
            work=work.address,
            changes=changes.address,
        )
        struct = Struct(passes)
        for_python(learn, struct.type, batch.type, chunks.type)(struct.address, batch.address, chunks.address)

    _on_threads(add_chunks, threads, len(outs))
    return packing.unpack_gradients(sums.sum(0))


def _new_sums(packing: Packing, form: Form, chunks: int) -> tuple[Floats, list[Struct]]:
    sums = aligned_zeros(chunks, packing.size)
    return sums, [Struct(packing.view(each), form) for each in sums]


def _bounds(batch: int, threads: int) -> list[int]:
    count = max(1, min(batch // _LEAST_CHUNK, _CHUNKS_PER_THREAD * threads)) if threads > 1 else 1
    return [batch * index // count for index in range(count + 1)]


def _on_threads(take_chunks: Callable[[], None], threads: int, chunks: int) -> None:
    """Run a function that works until no chunk is left, on this thread and on others."""
    helpers = [_pool(threads - 1).submit(take_chunks) for _ in range(min(threads, chunks) - 1)]
    try:
        take_chunks()
    finally:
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
