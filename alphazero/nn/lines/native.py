"""The line network as a C function of a `Grid`, for the compiled search."""

from functools import cache
from typing import Any

import numba
import numpy as np
from numba import types

from alphazero.nn.lines.passes import forward
from gomoku.features import encode
from gomoku.grid import GRID, Grid
from gomoku.jit import kernel
from mcts.evaluator import NativeEvaluator


def native_evaluator(*parts: Any) -> NativeEvaluator:
    """Return an evaluator whose context holds the parts that `_evaluate` unpacks."""
    words = np.array(_words(parts), np.int64)
    return NativeEvaluator(_address(numba.typeof(parts)), words.ctypes.data, (words, parts))


def _words(part: Any) -> list[int]:
    if isinstance(part, tuple):
        return [word for each in part for word in _words(each)]
    if isinstance(part, np.ndarray):
        return [0, 0, part.size, part.itemsize, part.ctypes.data, *part.shape, *part.strides]
    return [part]


@cache
def _address(context: Any) -> int:
    function: Any = _evaluate
    function.targetoptions.update(no_cfunc_wrapper=False, no_cpython_wrapper=True)
    arguments = types.CPointer(context), numba.from_dtype(GRID), types.CPointer(types.float32)
    function.compile(types.float32(*arguments))
    compiled = function.overloads[arguments]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_cfunc_wrapper_name))


@kernel
def _evaluate(context: Any, grid: Grid, out: Any) -> Any:
    fast, fast_work, exact, exact_work, planes, flat, logits, scores = context[0]
    encode(grid, flat)
    forward(fast, fast_work, planes, logits, scores)
    if np.isnan(scores[0]):
        forward(exact, exact_work, planes, logits, scores)
    for move in range(logits.shape[1]):
        out[move] = logits[0, move]
    return np.tanh(scores[0])
