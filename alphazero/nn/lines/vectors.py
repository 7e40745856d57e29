"""Sixteen numbers as one value inside a kernel: floats, which LLVM maps to any CPU, or fixed point, which needs AVX2.

Numba's own vectoriser cannot keep a tile of a matrix product in registers, which costs several times the speed.
Each function takes the kind of number from its arguments, so one kernel serves both. Fixed point saturates.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from alphazero.nn.lines.fixed import ACTIVATION_BITS
from gomoku.jit import inner

LANES = 16

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


class Vector(types.Type):  # type: ignore[misc]
    """Numba's type for such a value."""

    def __init__(self, number: Any) -> None:
        self.number = number
        super().__init__(f"{number}x{LANES}")


FLOATS = Vector(types.float32)


@extending.register_model(Vector)
class _Model(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.number).get_value_type(), LANES))


def address(context: Any, builder: Any, kind: Any, array: Any, index: Any, count: int = LANES) -> Any:
    """Emit a pointer to `count` numbers from `array.flat[index]` on."""
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(first, ir.VectorType(context.get_value_type(kind.dtype), count).as_pointer())


def call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    """Emit a call of one of LLVM's intrinsics."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), arguments, **options)


def lanes_of(builder: Any, first: Any, second: Any, places: list[int]) -> Any:
    """Emit a vector of some of the lanes of two."""
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(places))(places))


def _repeated(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, LANES)(ir.Undefined), number, ir.IntType(32)(0))
    return lanes_of(builder, first, first, [0] * LANES)


@intrinsic
def unit(_: Any, array: Any) -> Any:
    """Return what stands for 1 in an array of activations."""
    one = 1 if array.dtype == types.float32 else 1 << ACTIVATION_BITS
    return types.int32(array), lambda *_: ir.IntType(32)(one)


@intrinsic
def zeros(_: Any, array: Any) -> Any:
    """Return zeros of an array's kind."""
    kind = Vector(array.dtype)
    return kind(array), lambda context, *_: context.get_value_type(kind)(None)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Return `array.flat[index : index + LANES]` of a contiguous array."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(address(context, builder, array, *arguments), align=1)

    return Vector(array.dtype)(array, types.int64), generate


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Set `array.flat[index : index + LANES]`."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        builder.store(arguments[2], address(context, builder, array, *arguments[:2]), align=1)

    return types.void(array, types.int64, Vector(array.dtype)), generate


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """Return a float in every lane."""
    return FLOATS(types.float32), lambda _, builder, __, arguments: _repeated(builder, arguments[0])


@intrinsic
def add(_: Any, a: Any, b: Any) -> Any:
    """Return `a + b`."""

    def generate(_: Any, builder: Any, __: Any, pair: Any) -> Any:
        return builder.fadd(*pair) if a == FLOATS else call(builder, "sadd.sat.v16i16", pair[0].type, *pair)

    return a(a, a), generate


@intrinsic
def subtract(_: Any, a: Any, b: Any) -> Any:
    """Return `a - b`."""

    def generate(_: Any, builder: Any, __: Any, pair: Any) -> Any:
        return builder.fsub(*pair) if a == FLOATS else call(builder, "ssub.sat.v16i16", pair[0].type, *pair)

    return a(a, a), generate


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return `a * b + c`. In fixed point, `a` holds gates."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        kind = arguments[0].type
        if a == FLOATS:
            return call(builder, "fmuladd.v16f32", kind, *arguments)
        product = call(builder, "x86.avx2.pmul.hr.sw", kind, *arguments[:2])
        return call(builder, "sadd.sat.v16i16", kind, product, arguments[2])

    return a(a, a, a), generate


@intrinsic
def where_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Return `np.where(a > b, then, otherwise)`."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        compare = builder.fcmp_ordered if a == FLOATS else builder.icmp_signed
        return builder.select(compare(">", *arguments[:2]), *arguments[2:])

    return a(a, a, a, a), generate


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """Return the sum of the lanes of floats."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        zero = ir.FloatType()(0)
        return call(builder, "vector.reduce.fadd.v16f32", zero.type, zero, *arguments, fastmath=["reassoc"])

    return types.float32(FLOATS), generate


@intrinsic
def greatest(_: Any, vector: Any) -> Any:
    """Return the greatest lane."""
    name = "vector.reduce.fmax.v16f32" if vector == FLOATS else "vector.reduce.smax.v16i16"
    return vector.number(vector), lambda _, builder, __, each: call(builder, name, each[0].type.element, *each)


@inner
def maximum(a: Any, b: Any) -> Any:
    """Return the greater of each pair, and `b` where either is not a number."""
    return where_greater(a, b, a, b)
