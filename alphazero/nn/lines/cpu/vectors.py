"""A panel's channels as one value inside a kernel: floats, which LLVM maps to any CPU, or fixed point.

Numba's own vectoriser cannot keep a tile of a matrix product in registers, which makes it several times slower.
Each function takes the kind of number and the form from its arguments, so one kernel's source serves them all.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from alphazero.nn.lines.cpu.forms import ACTIVATION_BITS, GATE_BITS, Form

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic

INT32, INT64 = ir.IntType(32), ir.IntType(64)

INDEX_SCALE = 16
"""Stored indices of vectors are multiplied by this, so that x86 can turn them into an address within the load."""


class Vector(types.Type):  # type: ignore[misc]
    """Numba's type for such a value. It names the form, and so keeps each form's machine code apart in the cache."""

    def __init__(self, number: Any, form: Form) -> None:
        self.form, self.fixed = form, number == types.int16
        super().__init__(f"{number}x{form.lanes}-{form.name}")

    @property
    def llvm(self) -> Any:
        """LLVM's type for it."""
        return ir.VectorType(ir.IntType(16) if self.fixed else ir.FloatType(), self.form.lanes)


@extending.register_model(Vector)
class _Model(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, kind.llvm)


class Emitter:
    """Writes LLVM's instructions for one kind of vector."""

    def __init__(self, builder: Any, kind: Vector) -> None:
        self.builder, self.form, self.fixed, self.type = builder, kind.form, kind.fixed, kind.llvm
        self._words = ir.VectorType(INT32, kind.form.lanes // (2 if kind.fixed else 1))

    def call(self, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
        """Call one of LLVM's intrinsics."""
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}")
        return self.builder.call(function, arguments, **options)

    def x86(self, name: str, result: Any, *arguments: Any) -> Any:
        """Call an instruction that AVX2 and AVX-512 share."""
        return self.call(
            f"x86.avx2.{name}" if self.form.name == "avx2" else f"x86.avx512.{name}.512", result, *arguments
        )

    def pick(self, first: Any, second: Any, lanes: list[int]) -> Any:
        """Return some of the lanes of two vectors."""
        return self.builder.shuffle_vector(first, second, ir.VectorType(INT32, len(lanes))(lanes))

    def repeat(self, number: Any, count: int) -> Any:
        """Return a vector with a number in every lane."""
        first = self.builder.insert_element(ir.VectorType(number.type, 1)(ir.Undefined), number, INT32(0))
        return self.pick(first, first, [0] * count)

    def add(self, a: Any, b: Any) -> Any:
        """Return `a + b`. Fixed point saturates, so that an overflow shows."""
        return self.call(f"sadd.sat.v{self.form.lanes}i16", self.type, a, b) if self.fixed else self.builder.fadd(a, b)

    def multiply(self, a: Any, b: Any) -> Any:
        """Return `a * b`. In fixed point, `a` holds gates."""
        if not self.fixed:
            return self.builder.fmul(a, b)
        if self.form.name != "neon":
            return self.x86("pmul.hr.sw", self.type, a, b)
        lanes = list(range(self.form.lanes))  # They fill two registers.
        halves = [[self.pick(each, each, half) for each in (a, b)] for half in (lanes[:8], lanes[8:])]
        low, high = (self.call("aarch64.neon.sqrdmulh.v8i16", half[0].type, *half) for half in halves)
        return self.pick(low, high, lanes)

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        """Return `a * b + c`."""
        if self.fixed:
            return self.add(self.multiply(a, b), c)
        return self.call(f"fmuladd.v{self.form.lanes}f32", self.type, a, b, c)

    def halve(self, x: Any) -> Any:
        """Return `x / 2`."""
        return self.multiply(self.type(1 << GATE_BITS - 1 if self.fixed else 0.5), x)

    def where_greater(self, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        """Return `np.where(a > b, then, otherwise)`."""
        compare = self.builder.icmp_signed if self.fixed else self.builder.fcmp_ordered
        return self.builder.select(compare(">", a, b), then, otherwise)

    def maximum(self, a: Any, b: Any) -> Any:
        """Return the greater of each pair, and `b` where either is NaN."""
        return self.where_greater(a, b, a, b)

    def relu(self, x: Any) -> Any:
        """Return `max(0, x)`, which passes NaN through."""
        return self.maximum(self.type(None), x)

    def where_positive(self, x: Any, of: Any) -> Any:
        """Return `x` where `of > 0`, and zero elsewhere: the gradient of a ReLU."""
        return self.where_greater(of, self.type(None), x, self.type(None))

    def compress(self, a: Any, b: Any) -> Any:
        """Round two vectors of floats to bfloat16, and return them as the low and the high halves of one's lanes."""
        builder, bits = self.builder, self._words
        low, high = (builder.add(builder.bitcast(each, bits), bits(1 << 15)) for each in (a, b))
        return builder.bitcast(builder.or_(builder.lshr(low, bits(16)), builder.and_(high, bits(-1 << 16))), self.type)

    def expand_low(self, pair: Any) -> Any:
        """Return the first of the two vectors that `compress` took."""
        builder, bits = self.builder, self._words
        return builder.bitcast(builder.shl(builder.bitcast(pair, bits), bits(16)), self.type)

    def expand_high(self, pair: Any) -> Any:
        """Return the second of the two vectors that `compress` took."""
        builder, bits = self.builder, self._words
        return builder.bitcast(builder.and_(builder.bitcast(pair, bits), bits(-1 << 16)), self.type)

    def widen_peak(self, peak: Any, x: Any) -> Any:
        """Return `peak | abs(x)`, which reaches a power of two only if one of them does. Floats skip this check."""
        if not self.fixed:
            return peak
        return self.builder.or_(peak, self.call(f"abs.v{self.form.lanes}i16", self.type, x, ir.IntType(1)(0)))


def _for_kernels(method: Callable[..., Any]) -> Callable[..., Any]:
    """Return an `Emitter`'s method as a function of vectors."""

    def typed(_: Any, *vectors: Any) -> Any:
        def generate(_: Any, builder: Any, __: Any, packed: Any) -> Any:
            return method(Emitter(builder, vectors[0]), *cgutils.unpack_tuple(builder, packed[0]))

        return vectors[0](types.StarArgTuple.from_types(vectors)), generate

    return intrinsic(typed)


add, multiply_add = _for_kernels(Emitter.add), _for_kernels(Emitter.multiply_add)
times, maximum, relu = _for_kernels(Emitter.multiply), _for_kernels(Emitter.maximum), _for_kernels(Emitter.relu)
where_greater, where_positive = _for_kernels(Emitter.where_greater), _for_kernels(Emitter.where_positive)
halve, widen_peak = _for_kernels(Emitter.halve), _for_kernels(Emitter.widen_peak)
compress = _for_kernels(Emitter.compress)
expand_low, expand_high = _for_kernels(Emitter.expand_low), _for_kernels(Emitter.expand_high)


@intrinsic
def lanes_of(_: Any, vectors: Any) -> Any:
    """Return the lanes of the vectors behind a pointer."""
    return types.int64(vectors), lambda *_: INT64(vectors.dtype.form.lanes)


@intrinsic
def scaled_at(_: Any, vectors: Any, index: Any) -> Any:
    """Return the pointer to `vectors[index / INDEX_SCALE]`."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        unit = ir.IntType(8 * context.get_abi_sizeof(vectors.dtype.llvm) // INDEX_SCALE).as_pointer()
        return builder.bitcast(builder.gep(builder.bitcast(arguments[0], unit), [arguments[1]]), arguments[0].type)

    return vectors(vectors, types.int64), generate


@intrinsic
def holds_floats(_: Any, vectors: Any) -> Any:
    """Whether the vectors behind a pointer are floats. It is a constant, so the code for the other case is dropped."""
    return types.boolean(vectors), lambda *_: ir.IntType(1)(not vectors.dtype.fixed)


@intrinsic
def zeros(_: Any, vectors: Any) -> Any:
    """Return zeros of the kind behind a pointer."""
    return vectors.dtype(vectors), lambda *_: vectors.dtype.llvm(None)


@intrinsic
def splat(_: Any, vectors: Any, number: Any) -> Any:
    """Return a float in every lane, of the kind behind a pointer."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return Emitter(builder, vectors.dtype).repeat(arguments[1], vectors.dtype.form.lanes)

    return vectors.dtype(vectors, types.float32), generate


@intrinsic
def from_bytes(_: Any, source: Any, units: Any) -> Any:
    """Return the bytes at a pointer, each times its unit. In fixed point, a product that is too large saturates."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        emit, lanes = Emitter(builder, units), units.form.lanes
        numbers = builder.load(builder.bitcast(arguments[0], ir.VectorType(ir.IntType(8), lanes).as_pointer()), align=1)
        if not units.fixed:
            return builder.fmul(builder.uitofp(numbers, emit.type), arguments[1])
        product = builder.mul(builder.zext(numbers, emit.type), arguments[1])
        return emit.call(f"umin.v{lanes}i16", emit.type, product, emit.type(2**15 - 1))

    return units(source, units), generate


@intrinsic
def reaches(_: Any, peak: Any, limit: Any) -> Any:
    """Whether a peak from `widen_peak` has reached a limit, which is a power of two."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        if not peak.fixed:
            return cgutils.false_bit
        bits = Emitter(builder, peak).call(f"vector.reduce.or.v{peak.form.lanes}i16", ir.IntType(16), arguments[0])
        return builder.icmp_unsigned(">=", builder.zext(bits, INT64), builder.shl(arguments[1], INT64(ACTIVATION_BITS)))

    return types.boolean(peak, types.int64), generate


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """Return the sum of the lanes of floats."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        zero, name = ir.FloatType()(-0.0), f"vector.reduce.fadd.v{vector.form.lanes}f32"
        return Emitter(builder, vector).call(name, zero.type, zero, *arguments, fastmath=["reassoc"])

    return types.float32(vector), generate
