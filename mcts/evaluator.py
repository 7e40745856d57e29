"""The two ways in which the search calls a network: with a batch of planes from Python, or directly from a kernel."""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import extending, types
from numpy.typing import NDArray

from gomoku.board import Board
from gomoku.grid import GRID, memory_of
from gomoku.jit import kernel


class Evaluation(NamedTuple):
    """A network's answers, for the side to move."""

    logits: NDArray[np.float32]  # [B, H * W]
    values: NDArray[np.float32]  # [B], in [-1, 1]


Evaluator = Callable[[NDArray[np.uint8]], Evaluation]
"""A function that evaluates a batch of positions, given as planes `[B, C, H, W]`."""


class NativeEvaluator(NamedTuple):
    """A network that kernels call themselves, one position at a time, on one thread.

    An evaluator offers one through a method `native(size)`, which returns None if it cannot.
    """

    function: int
    """The address of `float evaluate(void *context, Grid *grid, float *logits)`, in C's convention. It writes all
    `H * W` logits, and after them the error that it expects in its value, or 0 if it cannot tell. It leaves the grid as
    it found it, and returns the value, or NaN if the network has diverged."""

    context: int
    owner: object
    """Keeps alive the memory that `function` and `context` point to."""


def native_of(evaluator: Evaluator, size: int) -> NativeEvaluator | None:
    """Return an evaluator's native form, if it has one. It is valid on the calling thread until the weights change."""
    native: Callable[[int], NativeEvaluator | None] | None = getattr(evaluator, "native", None)
    return native(size) if native else None


def _call_native(_: Any, function: Any, context: Any, grid: Any, logits: Any) -> Any:
    def generate(target: Any, builder: Any, _: Any, arguments: Any) -> Any:
        address = ir.IntType(8).as_pointer()
        callee = builder.inttoptr(arguments[0], ir.FunctionType(ir.FloatType(), [address] * 3).as_pointer())
        answers = target.make_array(logits)(target, builder, arguments[3]).data
        pointers = [builder.bitcast(each, address) for each in (arguments[2], answers)]
        return builder.call(callee, [builder.inttoptr(arguments[1], address), *pointers])

    return types.float32(types.int64, types.int64, grid, logits), generate


call_native: Callable[..., float] = extending.intrinsic(_call_native)
"""Inside a kernel, calls a `NativeEvaluator`'s function with its context, a grid, and an array for the logits."""


def evaluate_natively(native: NativeEvaluator, boards: Sequence[Board], repeats: int = 1) -> Evaluation:
    """Evaluate boards of the evaluator's size as a search would, `repeats` times over."""
    grids = np.concatenate([memory_of(board.grid) for board in boards]).view(GRID)
    written, values = np.empty((len(boards), boards[0].size ** 2 + 1), np.float32), np.empty(len(boards), np.float32)
    _evaluate_all(native.function, native.context, grids, written, values, repeats)
    return Evaluation(np.ascontiguousarray(written[:, :-1]), values)


@kernel
def _evaluate_all(
    function: int,
    context: int,
    grids: NDArray[Any],
    logits: NDArray[np.float32],
    values: NDArray[np.float32],
    repeats: int,
) -> None:
    for _ in range(repeats):
        for index in range(len(grids)):
            values[index] = call_native(function, context, grids[index], logits[index])


def constant_evaluator(seconds: float = 0.0) -> Evaluator:
    """Return an evaluator with a uniform policy and a value of 0. Each call sleeps for `seconds`, to imitate a GPU."""

    def evaluate(planes: NDArray[np.uint8]) -> Evaluation:
        if seconds:
            time.sleep(seconds)
        batch, _, height, width = planes.shape
        return Evaluation(np.zeros((batch, height * width), np.float32), np.zeros(batch, np.float32))

    return evaluate
