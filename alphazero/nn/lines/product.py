"""The matrix product, in floats or in fixed point: four rows by `LANES` columns at a time, summed in registers."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from alphazero.nn.lines.fixed import ACTIVATION_BITS, MATRIX_BITS
from alphazero.nn.lines.layout import Floats
from alphazero.nn.lines.vectors import FLOATS, LANES, Vector, address, call, intrinsic, lanes_of, load
from gomoku.jit import as_int, inner, kernel

LINEAR, RELU = np.False_, np.True_
"""For `multiply`. NumPy's, since a kernel is compiled anew for each of Python's literals."""

_SUMS = Vector(types.int32)
_SUM_UNIT = 2.0 ** (ACTIVATION_BITS + MATRIX_BITS)
_FLOATS, _INTEGERS, _SHORTS = (ir.VectorType(kind, LANES) for kind in (ir.FloatType(), ir.IntType(32), ir.IntType(16)))


@inner
def multiply(out: Floats, a: Floats, b: Floats, base: Floats, rows: int, relu: np.bool_) -> None:
    """`out[:rows] = a[:rows] @ b + base`, where `base` is one row or many. Up to three more rows are read and written.

    If `a` and `b` are in fixed point, `out` and `base` may each be of either kind.
    """
    _product(out, a, a.shape[1], as_int(1), b, base, b.shape[1] * (len(base) > 1), rows, len(b), relu)


@inner
def add_outer(out: Floats, a: Floats, b: Floats, rows: int) -> None:
    """`out += a[:rows].T @ b[:rows]`, the gradient of a matrix. The rows of `out` are rounded up to four."""
    _product(out, a, as_int(1), a.shape[1], b, out, b.shape[1], a.shape[1], rows, LINEAR)


@kernel
def _product(
    out: Floats,
    a: Floats,
    row_step: int,
    step: int,
    b: Floats,
    base: Floats,
    base_step: int,
    rows: int,
    depth: int,
    relu: np.bool_,
) -> None:
    width, terms = b.shape[1], _terms(a)
    for row in range(0, rows, 4):
        for column in range(0, width, LANES):
            at = row * base_step + column
            first, second = _begin(a, load(base, at)), _begin(a, load(base, at + base_step))
            third, fourth = _begin(a, load(base, at + 2 * base_step)), _begin(a, load(base, at + 3 * base_step))
            for index in range(0, depth, terms):
                at, weights = row * row_step + index * step, index * width + column * terms
                first = _accumulate(first, a, at, b, weights)
                second = _accumulate(second, a, at + row_step, b, weights)
                third = _accumulate(third, a, at + 2 * row_step, b, weights)
                fourth = _accumulate(fourth, a, at + 3 * row_step, b, weights)
            at = row * width + column
            _finish(out, at, first, relu)
            _finish(out, at + width, second, relu)
            _finish(out, at + 2 * width, third, relu)
            _finish(out, at + 3 * width, fourth, relu)


@intrinsic
def _terms(_: Any, a: Any) -> Any:
    """Return how many inputs one `_accumulate` takes."""
    return types.int64(a), lambda *_: ir.IntType(64)(1 if a.dtype == types.float32 else 2)


@intrinsic
def _begin(_: Any, a: Any, base: Any) -> Any:
    """Return sums for products of `a` that start at `base`."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        if a.dtype == types.float32:
            return arguments[1]
        if base == FLOATS:
            return builder.fptosi(builder.fmul(arguments[1], _FLOATS(_SUM_UNIT)), _INTEGERS)
        return builder.shl(builder.sext(arguments[1], _INTEGERS), _INTEGERS(MATRIX_BITS))

    return (FLOATS if a.dtype == types.float32 else _SUMS)(a, base), generate


@intrinsic
def _accumulate(_: Any, sums: Any, a: Any, at: Any, b: Any, weights: Any) -> Any:
    """Add the next `_terms` inputs of `a`, times their weights in `b`."""
    terms = 1 if sums == FLOATS else 2

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        inputs = builder.load(address(context, builder, a, arguments[1], arguments[2], terms), align=1)
        factors = builder.load(address(context, builder, b, arguments[3], arguments[4], terms * LANES), align=1)
        if sums == FLOATS:
            inputs = lanes_of(builder, inputs, inputs, [0] * LANES)
            return call(builder, "fmuladd.v16f32", _FLOATS, inputs, factors, arguments[0])
        pair = builder.bitcast(inputs, ir.VectorType(ir.IntType(32), 1))
        inputs = builder.bitcast(lanes_of(builder, pair, pair, [0] * (LANES // 2)), _SHORTS)
        halves = (lanes_of(builder, factors, factors, [*range(start, start + LANES)]) for start in (0, LANES))
        half = ir.VectorType(ir.IntType(32), LANES // 2)
        low, high = (call(builder, "x86.avx2.pmadd.wd", half, inputs, each) for each in halves)
        return builder.add(arguments[0], lanes_of(builder, low, high, [*range(LANES)]))

    return sums(sums, a, types.int64, b, types.int64), generate


@intrinsic
def _finish(_: Any, out: Any, at: Any, sums: Any, relu: Any) -> Any:
    """Store sums at `out.flat[at:]`. A ReLU leaves what is not a number."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        result = arguments[2]
        if out.dtype == types.int16:
            result = builder.ashr(builder.add(result, _INTEGERS(1 << MATRIX_BITS - 1)), _INTEGERS(MATRIX_BITS))
            result = call(builder, "smin.v16i32", _INTEGERS, result, _INTEGERS(2**15 - 1))
            result = builder.trunc(call(builder, "smax.v16i32", _INTEGERS, result, _INTEGERS(-(2**15))), _SHORTS)
            floor = builder.select(arguments[3], _SHORTS(0), _SHORTS(-(2**15)))
            result = call(builder, "smax.v16i16", _SHORTS, result, floor)
        else:
            if sums == _SUMS:
                result = builder.fmul(builder.sitofp(result, _FLOATS), _FLOATS(1 / _SUM_UNIT))
            floor = builder.select(arguments[3], _FLOATS(0.0), _FLOATS(float("-inf")))
            result = builder.select(builder.fcmp_ordered(">", floor, result), floor, result)
        builder.store(result, address(context, builder, out, *arguments[:2]), align=1)

    return types.void(out, types.int64, sums, types.boolean), generate
