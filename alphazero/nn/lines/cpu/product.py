"""Matrix products, in floats or in fixed point: a tile of rows by one panel at a time, summed in registers.

Activations are `[panel, row, lanes]`, with the rows padded to a multiple of `TILE`, or `[panel, lanes]` if they have
one row. A matrix is `[panel, input, lanes]`. A `shape` is `(rows, inputs, panels of the result)`, and its inputs are a
multiple of `TILE`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from alphazero.nn.lines.cpu.forms import ACTIVATION_BITS, MATRIX_BITS, TILE, Form
from alphazero.nn.lines.cpu.vectors import INT32, INT64, Emitter, Vector, intrinsic

RELU = True
"""As the argument `keep` of a product, applies a ReLU."""

_SHAPE = types.UniTuple(types.int64, 3)


def packing_order(form: Form) -> list[int]:
    """Return the order of a fixed-point matrix's columns. x86 undoes it when it packs two sums into a vector."""
    lanes = np.arange(form.lanes)
    return [*(lanes.reshape(-1, 2, 4).swapaxes(0, 1) if form.pairs_inputs else lanes).ravel().tolist()]


def _multiplication(one_row: bool) -> Callable[..., Any]:
    @intrinsic
    def multiply(_: Any, out: Any, a: Any, matrix: Any, shape: Any, bias: Any, base: Any, keep: Any) -> Any:
        """`out = a @ matrix + bias + base`. Rows up to the end of a tile are read and written.

        `bias` is one row of floats. `keep` is `RELU`, or activations outside whose positive ones the result is zero.
        Those two and `base` may be None. If `a` and `matrix` are in fixed point, `out` may be of either kind.
        """

        def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
            to, source, weights, sizes, biases, bases, kept = arguments
            rows, inputs, panels = cgutils.unpack_tuple(builder, sizes)
            height, stride = (1, INT64(1)) if one_row else (a.dtype.form.rows, _whole_tiles(builder, rows))
            tile, emit = _Tile(builder, a.dtype, height), Emitter(builder, out.dtype)
            with _loop(builder, panels) as panel:
                shift = None if bias == types.none else builder.load(builder.gep(biases, [panel]))
                start = tile.rounding(shift) if emit.fixed else None
                with _loop(builder, rows, height) as row:
                    tile.clear(start)
                    columns = builder.gep(weights, [builder.mul(panel, inputs)])
                    tile.add_product(builder.gep(source, [row]), stride, columns, inputs)
                    first = builder.add(builder.mul(panel, stride), row)
                    for index in range(height):
                        place = [builder.add(first, INT64(index))]
                        result = tile.fixed_row(index) if emit.fixed else tile.float_row(index, shift)
                        if base != types.none:
                            result = emit.add(result, builder.load(builder.gep(bases, place)))
                        if isinstance(keep, types.Boolean):
                            result = emit.relu(result)
                        elif keep != types.none:
                            result = emit.where_positive(result, builder.load(builder.gep(kept, place)))
                        builder.store(result, builder.gep(to, place))

        return types.void(out, a, matrix, _SHAPE, bias, base, types.unliteral(keep)), generate

    return multiply


def _outer_product(one_row: bool) -> Callable[..., Any]:
    @intrinsic
    def add_outer(_: Any, out: Any, a: Any, gradient: Any, shape: Any) -> Any:
        """`out += a.T @ gradient`, in floats: the gradient of the matrix of a product of that shape."""

        def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
            to, source, gradients, sizes = arguments
            rows, inputs, panels = cgutils.unpack_tuple(builder, sizes)
            form, stride = a.dtype.form, INT64(1) if one_row else _whole_tiles(builder, rows)
            tile, lanes = _Tile(builder, a.dtype, form.rows), INT64(form.lanes)
            with _loop(builder, panels) as panel, _loop(builder, inputs, form.rows) as first:
                left = builder.gep(source, [builder.mul(builder.udiv(first, lanes), stride)])
                left = builder.gep(tile.numbers(left), [builder.urem(first, lanes)])
                right = builder.gep(gradients, [builder.mul(panel, stride)])
                tile.clear(None)
                with _loop(builder, rows) as row:
                    tile.add_step(builder.gep(left, [builder.mul(row, lanes)]), 1, builder.gep(right, [row]))
                sums = builder.gep(to, [builder.add(builder.mul(panel, inputs), first)])
                for index in range(form.rows):
                    place = builder.gep(sums, [INT64(index)])
                    builder.store(tile.float_row(index, builder.load(place)), place)

        return types.void(out, a, gradient, _SHAPE), generate

    return add_outer


multiply, multiply_row = _multiplication(one_row=False), _multiplication(one_row=True)
add_outer, add_outer_row = _outer_product(one_row=False), _outer_product(one_row=True)


class _Tile(Emitter):
    """The sums of some rows, as floats or 32-bit integers. On x86 the integers are two halves in `packing_order`."""

    def __init__(self, builder: Any, kind: Vector, height: int) -> None:
        super().__init__(builder, kind)
        self._terms = 2 if self.fixed and self.form.pairs_inputs else 1
        self._part = ir.VectorType(INT32, self.form.lanes // self._terms) if self.fixed else self.type
        self._sums = [[cgutils.alloca_once(builder, self._part) for _ in range(self._terms)] for _ in range(height)]

    def numbers(self, vectors: Any) -> Any:
        """Return a pointer to vectors as one to their lanes."""
        return self.builder.bitcast(vectors, self.type.element.as_pointer())

    def rounding(self, bias: Any) -> list[Any]:
        """Return the start of a row that will be shifted down to fixed point: its bias, and a half."""
        builder, half = self.builder, self._part(1 << MATRIX_BITS - 1)
        if bias is None:
            return [half] * self._terms
        scaled = builder.fmul(bias, bias.type(2.0 ** (ACTIVATION_BITS + MATRIX_BITS)))
        whole = builder.fptosi(scaled, ir.VectorType(INT32, self.form.lanes))
        parts = np.reshape(packing_order(self.form), (self._terms, -1)).tolist()
        return [builder.add(self.pick(whole, whole, lanes), half) for lanes in parts]

    def clear(self, start: list[Any] | None) -> None:
        """Start every row at `start`, or at zero."""
        for row in self._sums:
            for index, part in enumerate(row):
                self.builder.store(start[index] if start else self._part(None), part)

    def add_product(self, a: Any, stride: Any, matrix: Any, inputs: Any) -> None:
        """Add the rows that start at `a`, whose panels lie `stride` vectors apart, times one panel of a matrix."""
        builder, lanes = self.builder, INT64(self.form.lanes)
        with _loop(builder, inputs, self.form.lanes) as first:
            numbers = self.numbers(builder.gep(a, [builder.mul(builder.udiv(first, lanes), stride)]))
            count = self.call("smin.i64", INT64, lanes, builder.sub(inputs, first))
            # Not unrolled: given two of VNNI's instructions on one sum, LLVM splits one into a product and an addition.
            with _loop(builder, count, self._terms) as index:
                weights = builder.gep(matrix, [builder.add(first, index)])
                self.add_step(builder.gep(numbers, [index]), self.form.lanes, weights)

    def add_step(self, numbers: Any, stride: int, weights: Any) -> None:
        """Add to each row its next input, or its next two, times their weights. Rows lie `stride` numbers apart."""
        builder = self.builder
        factors = [builder.load(builder.gep(weights, [INT64(index)])) for index in range(self._terms)]
        for index, row in enumerate(self._sums):
            place = builder.gep(numbers, [INT64(index * stride)])
            place = builder.bitcast(place, INT32.as_pointer()) if self._terms == 2 else place
            inputs = self.repeat(builder.load(place), self._part.count)
            for part, factor in zip(row, factors, strict=True):
                builder.store(self._added(builder.load(part), inputs, factor), part)

    def fixed_row(self, index: int) -> Any:
        """Return a row in fixed point, saturated."""
        parts = [self.builder.ashr(self.builder.load(part), self._part(MATRIX_BITS)) for part in self._sums[index]]
        if self.form.pairs_inputs:
            return self.x86("packssdw", self.type, *parts)
        row = self.call(f"smin.v{self.form.lanes}i32", self._part, parts[0], self._part(2**15 - 1))
        row = self.call(f"smax.v{self.form.lanes}i32", self._part, row, self._part(-(2**15)))
        return self.builder.trunc(row, self.type)

    def float_row(self, index: int, bias: Any) -> Any:
        """Return a row in floats, plus a bias or None."""
        builder, parts = self.builder, [self.builder.load(part) for part in self._sums[index]]
        row = parts[0]
        if self.fixed:
            floats = ir.VectorType(ir.FloatType(), self.form.lanes)
            whole = self.pick(parts[0], parts[-1], np.argsort(packing_order(self.form)).tolist())
            row = builder.fmul(builder.sitofp(whole, floats), floats(2.0 ** -(ACTIVATION_BITS + MATRIX_BITS)))
        return row if bias is None else builder.fadd(row, bias)

    def _added(self, sums: Any, inputs: Any, factors: Any) -> Any:
        builder = self.builder
        if not self.fixed:
            return self.multiply_add(inputs, factors, sums)
        if not self.form.pairs_inputs:
            return builder.add(sums, builder.mul(builder.sext(inputs, sums.type), builder.sext(factors, sums.type)))
        if "avx512vnni" in self.form.needs:
            return self.call("x86.avx512.vpdpwssd.512", sums.type, sums, inputs, builder.bitcast(factors, sums.type))
        name = "pmadd.wd" if self.form.name == "avx2" else "pmaddw.d"
        return builder.add(sums, self.x86(name, sums.type, builder.bitcast(inputs, self.type), factors))


def _whole_tiles(builder: Any, rows: Any) -> Any:
    return builder.and_(builder.add(rows, INT64(TILE - 1)), INT64(-TILE))


@contextmanager
def _loop(builder: Any, stop: Any, step: int = 1) -> Iterator[Any]:
    with cgutils.for_range_slice(builder, INT64(0), stop, INT64(step)) as (index, _):
        yield index
