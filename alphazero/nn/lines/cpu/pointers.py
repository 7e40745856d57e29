"""The line kernels are C functions of pointers, which Python and the search call alike.

They call each other by address, so each is compiled once and not again into its callers, and the ones that know
nothing of vectors serve every form. Pointers check no index: the classes that allocate the memory check the shapes.
"""

import ctypes
import math
import threading
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import DTypeLike, NDArray

from alphazero.nn.lines.cpu.forms import Form
from alphazero.nn.lines.cpu.vectors import INT32, INT64, Vector, intrinsic
from gomoku.errors import require
from gomoku.jit import Function, kernel

Pointer: TypeAlias = Any
"""In Python, a contiguous array or a `Struct`. In a kernel, a pointer to its first number, vector or named tuple."""

BYTES, FLOATS = types.CPointer(types.uint8), types.CPointer(types.float32)
INTEGERS = types.CPointer(types.int32)

VECTOR_BYTES = 128
"""The size of the largest vector."""

_THREAD = threading.local()
_Memory = TypeVar("_Memory")


class Struct:
    """A named tuple laid out for kernels. With a form, its arrays hold vectors.

    It keeps its fields alive. Pass as `owned` the objects behind any fields that are plain addresses.
    """

    def __init__(self, fields: Any, form: Form | None = None, owned: Any = None) -> None:
        words, kinds = zip(*(_word(field, form) for field in fields), strict=True)
        self.fields, self.owned, self._words = fields, owned, (ctypes.c_int64 * len(words))(*words)
        self.address, self.type = ctypes.addressof(self._words), _struct_type(type(fields), *kinds)


def aligned_zeros(*shape: int, kind: DTypeLike = np.float32) -> NDArray[Any]:
    """Return zeros that are aligned for vectors. The operating system provides only the pages that are written to."""
    count = math.prod(shape)
    memory = np.zeros(count + VECTOR_BYTES, kind)
    start = -memory.ctypes.data % VECTOR_BYTES // memory.itemsize
    return memory[start : start + count].reshape(shape)


def per_thread(allocate: Callable[..., _Memory], *arguments: Any) -> _Memory:
    """Return `allocate(*arguments)`, which is called once for each thread and then kept."""
    kept: dict[tuple[Any, ...], _Memory] = vars(_THREAD).setdefault("kept", {})
    if (allocate, arguments) not in kept:
        kept[allocate, arguments] = allocate(*arguments)
    return kept[allocate, arguments]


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
def cast_like(_: Any, pointer: Any, example: Any) -> Any:
    """In a kernel, return a pointer as one of the same type as `example`."""
    return example(pointer, example), lambda _, builder, __, each: builder.bitcast(each[0], each[1].type)


@intrinsic
def clear_bytes(_: Any, pointer: Any, count: Any) -> Any:
    """In a kernel, set some bytes to zero."""
    return types.void(pointer, types.int64), lambda _, builder, __, each: cgutils.memset(builder, *each, 0)


@intrinsic
def copy_bytes(_: Any, target: Any, source: Any, count: Any) -> Any:
    """In a kernel, copy some bytes."""
    return types.void(target, source, types.int64), lambda _, builder, __, each: cgutils.raw_memcpy(builder, *each, 1)


@intrinsic
def put_word(_: Any, pointer: Any, word: Any) -> Any:
    """In a kernel, store the eight bytes of a word, the lowest first."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        builder.store(arguments[1], builder.bitcast(arguments[0], INT64.as_pointer()), align=1)

    return types.void(pointer, types.int64), generate


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    """In a kernel, return the number of bits that a word has set."""
    return types.int64(types.int64), lambda _, builder, __, each: builder.ctpop(each[0])


@intrinsic
def prefetch(_: Any, pointer: Any) -> Any:
    """In a kernel, begin to fetch a line of memory into the second-level cache. Any address is safe."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INT32, INT32, INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(arguments[0], cgutils.voidptr_t), INT32(0), INT32(2), INT32(1)])

    return types.void(pointer), generate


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
