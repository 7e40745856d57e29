"""`@kernel`: the one place that configures Numba.

Kernels release the GIL and run without Numba's runtime, so they cannot allocate, and passing an array costs no
reference count. A kernel may call itself, but must then be entered through a wrapper that casts every scalar with
`as_int`: a cached recursive function with a second signature crashes the next process.
"""

import hashlib
import os
import platform
import shutil
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import binding, ir
from numba import extending

Function = TypeVar("Function", bound=Callable[..., Any])

as_int = cast(Callable[[Any], int], np.int64)
"""Inside a kernel, makes a literal or a narrow number the one type that its callees are compiled for."""

as_bool = cast(Callable[[Any], bool], np.bool_)

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_UNUSED_DAYS = 14


def kernel(function: Function) -> Function:
    """Compile `function` when it is first called, and keep the machine code on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    folder = _cache_folder(Path(function.__code__.co_filename).parent)
    if folder and not numba.config.DISABLE_JIT:
        before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            compiled.enable_caching()
        finally:
            numba.config.CACHE_DIR = before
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
    if numba.config.DISABLE_JIT or compiled.signatures:
        return True
    folder = compiled.stats.cache_path
    return folder is not None and any(Path(folder).glob(f"*.{function.__name__}-*.nbi"))


@cache
def _cache_folder(package: Path) -> Path | None:
    """Return a writable folder for the kernels of a package, or None to run uncached.

    Numba notices a change in a kernel's own file only, so the name covers all that a kernel can depend on.
    """
    digest = hashlib.sha256()
    machine = platform.machine(), binding.get_host_cpu_name()
    digest.update(repr((numba.__version__, numba.config.BOUNDSCHECK, sys.version_info[:2], machine)).encode())
    for source in sorted({*Path(__file__).parent.glob("*.py"), *package.glob("*.py")}):
        digest.update(source.read_bytes())
    try:
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        root = Path(os.environ.get("GOMOKU_ZERO_CACHE") or home / "gomoku-zero")
        folder = root / f"kernels-{digest.hexdigest()[:16]}"
        folder.mkdir(parents=True, exist_ok=True)
        os.utime(folder)
        for other in root.glob("kernels-" + "[0-9a-f]" * 16):
            if time.time() - other.stat().st_mtime > _UNUSED_DAYS * 86400:
                shutil.rmtree(other, ignore_errors=True)
    except (OSError, RuntimeError):  # A read-only home, or none.
        return None
    return folder if os.access(folder, os.W_OK) else None
