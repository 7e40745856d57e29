"""The line kernels are C functions of pointers, which Python and the search call alike.

They call each other by address, so each is compiled once and not again into its callers, and the ones that know
nothing of vectors serve every form. Pointers check no index: the classes that allocate the memory check the shapes.
"""

import ctypes
import math
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeAlias, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import DTypeLike, NDArray

from alphazero.nn.lines.forms import Form
from alphazero.nn.lines.vectors import INT64, Vector, intrinsic
from gomoku.errors import require
from gomoku.jit import Function, kernel

Pointer: TypeAlias = Any
"""In Python, a contiguous array or a `Struct`. In a kernel, a pointer to its first number, vector or named tuple."""

BYTES, FLOATS = types.CPointer(types.uint8), types.CPointer(types.float32)

_ALIGNMENT = 128
"""The size of the largest vector."""


class Struct:
    """A named tuple laid out for kernels. With a form, its arrays hold vectors.

    It keeps alive its fields, and what is `owned` by those that are bare addresses.
    """

    def __init__(self, fields: Any, form: Form | None = None, owned: object = None) -> None:
        words, kinds = zip(*(_word(field, form) for field in fields), strict=True)
        self.fields, self._owned, self._words = fields, owned, (ctypes.c_int64 * len(words))(*words)
        self.address, self.type = ctypes.addressof(self._words), _struct_type(type(fields), *kinds)


def aligned_zeros(*shape: int, kind: DTypeLike = np.float32) -> NDArray[Any]:
    """Return zeros at which a vector may start. The system provides only the pages that are used."""
    count = math.prod(shape)
    memory = np.zeros(count + _ALIGNMENT, kind)
    start = -memory.ctypes.data % _ALIGNMENT // memory.itemsize
    return memory[start : start + count].reshape(shape)


def c_function(function: Function) -> Function:
    """Mark a kernel that is called at its `address_of`. It takes pointers and integers, and returns a float."""
    compiled: Any = kernel(function)
    if not numba.config.DISABLE_JIT:
        compiled.targetoptions.update(no_cfunc_wrapper=False, no_cpython_wrapper=True)
    return compiled  # type: ignore[no-any-return]


def _cached_by_names(function: Function) -> Function:
    """Cache a function of one object and some of Numba's types, whose own hashes take microseconds each."""
    results: dict[tuple[Any, ...], Any] = {}

    @wraps(function)
    def cached(first: Any, *kinds: Any) -> Any:
        key = first, *[kind.name for kind in kinds]
        if key not in results:
            results[key] = function(first, *kinds)
        return results[key]

    return cast(Function, cached)


@_cached_by_names
def address_of(function: Any, *arguments: Any) -> int:
    """Compile a `c_function` for some types of argument, or load it from the cache."""
    require(not numba.config.DISABLE_JIT, "a line network cannot run on a CPU with NUMBA_DISABLE_JIT set")
    function.compile(types.float32(*arguments))
    compiled = function.overloads[arguments]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_cfunc_wrapper_name))


@_cached_by_names
def for_python(function: Any, *arguments: Any) -> Callable[..., float]:
    """Return a `c_function` that takes addresses for pointers, and releases the GIL."""
    return ctypes.CFUNCTYPE(ctypes.c_float, *[ctypes.c_int64] * len(arguments))(address_of(function, *arguments))


@intrinsic
def call(_: Any, address: Any, *arguments: Any) -> Any:
    """In a kernel, call the `c_function` at an address."""

    def generate(_: Any, builder: Any, __: Any, packed: Any) -> Any:
        values = cgutils.unpack_tuple(builder, packed[1])
        kind = ir.FunctionType(ir.FloatType(), [value.type for value in values])
        return builder.call(builder.inttoptr(packed[0], kind.as_pointer()), values)

    return types.float32(types.int64, types.StarArgTuple.from_types([*map(types.unliteral, arguments)])), generate


@intrinsic
def at(_: Any, pointer: Any, index: Any) -> Any:
    """In a kernel, return the pointer to `pointer[index]`."""
    return pointer(pointer, types.int64), lambda _, builder, __, each: builder.gep(each[0], [each[1]])


@intrinsic
def take_next(_: Any, counter: Any) -> Any:
    """In a kernel, add one to a counter that threads share, and return what it was."""
    return types.int64(counter), lambda _, builder, __, each: builder.atomic_rmw("add", each[0], INT64(1), "monotonic")


def _word(field: Any, form: Form | None) -> tuple[int, Any]:
    if isinstance(field, Struct):
        return field.address, field.type
    if isinstance(field, np.ndarray):
        return field.ctypes.data, _array_type(field.dtype, form)
    return field, types.int64


@cache
def _array_type(kind: Any, form: Form | None) -> Any:
    number = numba.from_dtype(kind)
    return types.CPointer(Vector(number, form) if form else number)


@_cached_by_names
def _struct_type(named_tuple: type, *kinds: Any) -> Any:
    return types.CPointer(types.BaseTuple.from_types(kinds, named_tuple))
