"""`@kernel`: the one place that configures Numba.

Kernels release the GIL and run without Numba's runtime, so they cannot allocate, and passing an array costs no
reference count. A kernel may call itself, but must then be entered through a wrapper that casts every scalar with
`as_int`: a cached recursive function with a second signature crashes the next process.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import extending

from gomoku.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

as_int = cast(Callable[[Any], int], np.int64)
"""Inside a kernel, makes a literal or a narrow number the one type that its callees are compiled for."""

as_bool = cast(Callable[[Any], bool], np.bool_)

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile `function` when it is first called, and keep the machine code on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    if not numba.config.DISABLE_JIT:
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def inner(function: Function) -> Function:
    """Mark a kernel that only kernels call and that does not recurse. With no Python face, it compiles much faster."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Mark a small kernel that is pasted into its callers: it may return records, and its callees compile once less."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def _count_trailing_zeros(_: Any, word: Any) -> Any:
    return numba.int64(numba.int64), lambda _, builder, __, each: builder.cttz(each[0], ir.IntType(1)(1))


lowest_bit: Callable[[int], int] = (
    (lambda word: int(word & -word).bit_length() - 1)
    if numba.config.DISABLE_JIT
    else extending.intrinsic(_count_trailing_zeros)
)
"""Inside a kernel, the place of the lowest set bit of a word that has one."""


def record(**fields: Any) -> np.dtype[Any]:
    """Return the type of a NumPy record, which a kernel takes as one pointer."""
    return np.dtype((np.record, list(fields.items())), align=True)


def is_compiled(function: Callable[..., Any]) -> bool:
    """Whether a kernel has been compiled before, by this process or an earlier one."""
    compiled: Any = function
    return bool(numba.config.DISABLE_JIT or compiled.signatures or compiled._cache.is_warm())
