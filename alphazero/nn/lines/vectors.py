"""Sixteen floats as one value inside a kernel. LLVM maps them to the registers of any CPU.

Numba's own vectoriser cannot keep a tile of a matrix product in registers, which costs several times the speed.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from gomoku.jit import inner

LANES = 16

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic

_IR = ir.VectorType(ir.FloatType(), LANES)


class _Vector(types.Type):  # type: ignore[misc]
    """Numba's type for such a value."""


_VECTOR = _Vector("float32x16")


@extending.register_model(_Vector)
class _Model(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, _IR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


def _vector_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.bitcast(_address(context, builder, signature, arguments), _IR.as_pointer())


def _repeated(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_IR(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Return `array.flat[index : index + LANES]` of a contiguous float32 array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_vector_address(context, builder, signature, arguments), align=4)

    return _VECTOR(array, types.int64), generate


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Set `array.flat[index : index + LANES]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _vector_address(context, builder, signature, arguments), align=4)

    return types.void(array, types.int64, _VECTOR), generate


@intrinsic
def broadcast(_: Any, array: Any, index: Any) -> Any:
    """Return `array.flat[index]` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeated(builder, builder.load(_address(context, builder, signature, arguments)))

    return _VECTOR(array, types.int64), generate


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """Return a number in every lane."""
    return _VECTOR(types.float32), lambda _, builder, __, arguments: _repeated(builder, arguments[0])


@intrinsic
def add(_: Any, a: Any, b: Any) -> Any:
    """Return `a + b`."""
    return _VECTOR(a, b), lambda _, builder, __, arguments: builder.fadd(*arguments)


@intrinsic
def subtract(_: Any, a: Any, b: Any) -> Any:
    """Return `a - b`."""
    return _VECTOR(a, b), lambda _, builder, __, arguments: builder.fsub(*arguments)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return `a * b + c`."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_IR, [_IR] * 3)
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32"), arguments
        )

    return _VECTOR(a, b, c), generate


@intrinsic
def where_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Return `np.where(a > b, then, otherwise)`."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return _VECTOR(a, b, then, otherwise), generate


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """Return the sum of the lanes."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _IR])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{LANES}f32")
        return builder.call(function, [ir.FloatType()(0), *arguments], fastmath=["reassoc"])

    return types.float32(vector), generate


@inner
def maximum(a: Any, b: Any) -> Any:
    """Return the greater of each pair, and `b` where either is not a number."""
    return where_greater(a, b, a, b)
