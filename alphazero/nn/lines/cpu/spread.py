"""Passing the messages within the windows, for one panel. Windows are grouped by their number of points."""

from collections.abc import Callable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from alphazero.nn.lines.cpu.points import INDEX_SCALE, MOST_WINDOWS, WINDOW_FIELDS
from alphazero.nn.lines.cpu.vectors import INT32, INT64, Emitter, intrinsic
from alphazero.nn.lines.layout import WINDOW

_CACHE_LINE, _LINES_PER_WINDOW = 64, 2


@intrinsic
def spread(_: Any, out: Any, x: Any, gates: Any, lists: Any, sent: Any, gate_gradients: Any, ahead: Any) -> Any:
    """Add to each point of `out` the gated sum of `x` over the other points of its windows.

    The `lists` are the `windows`, `counts` and `patterns` of some `Points`. If `sent` is not None, this is the
    backward pass: `x` and `out` are gradients, `sent` holds the forward messages, and `gate_gradients` is added to.

    In floats, the memory from `ahead` on is prefetched meanwhile. That hides the latency of the learner's tape.
    """

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        to, source, all_gates, packed_lists, forward, sums, upcoming = arguments
        windows, counts, patterns = cgutils.unpack_tuple(builder, packed_lists)
        emit = Emitter(builder, x.dtype)
        cursor = cgutils.alloca_once_value(builder, builder.bitcast(upcoming, cgutils.voidptr_t))
        unit = ir.IntType(8 * context.get_abi_sizeof(emit.type) // INDEX_SCALE).as_pointer()

        def at(vectors: Any, index: Any) -> Any:
            return builder.bitcast(builder.gep(builder.bitcast(vectors, unit), [index]), vectors.type)

        def load(vectors: Any, indices: list[Any]) -> list[Any]:
            return [builder.load(at(vectors, index)) for index in indices]

        def add_products(vectors: Any, indices: list[Any], factors: list[Any], others: list[Any]) -> None:
            for index, factor, other in zip(indices, factors, others, strict=True):
                place = at(vectors, index)
                builder.store(emit.multiply_add(factor, other, builder.load(place)), place)

        def add_each(vectors: Any, indices: list[Any], values: list[Any]) -> None:
            for index, value in zip(indices, values, strict=True):
                builder.store(emit.add(builder.load(at(vectors, index)), value), at(vectors, index))

        def by_kind(rows: list[Any], kind: list[Any]) -> None:
            """With one gate for the window, the map is its own transpose."""
            others = _sums_of_others(emit, load(source, rows))
            add_products(to, rows, load(all_gates, kind) * len(rows), others)
            if sent != types.none:
                values = load(forward, rows)
                gradient = emit.multiply(values[0], others[0])
                for value, other in zip(values[1:], others[1:], strict=True):
                    gradient = emit.multiply_add(value, other, gradient)
                add_each(sums, kind, [gradient])

        def by_pattern(rows: list[Any], numbers: list[Any]) -> None:
            values, factors = load(source, rows), load(all_gates, numbers)
            if sent == types.none:
                add_products(to, rows, factors, _sums_of_others(emit, values))
            else:
                add_each(to, rows, _sums_of_others(emit, list(map(emit.multiply, factors, values))))
                add_products(sums, numbers, values, _sums_of_others(emit, load(forward, rows)))

        def prefetch() -> None:
            for _ in range(_LINES_PER_WINDOW):
                line = builder.load(cursor)
                emit.call("prefetch.p0", ir.VoidType(), line, INT32(0), INT32(2), INT32(1))  # Data to read, into L2.
                builder.store(builder.gep(line, [INT64(_CACHE_LINE)]), cursor)

        def each_window(points: int, gate_fields: range, work: Callable[[list[Any], list[Any]], None]) -> None:
            with cgutils.for_range(builder, builder.load(builder.gep(counts, [INT64(points)]))) as loop:
                if not emit.fixed:
                    prefetch()
                number = builder.add(loop.index, INT64((points - 1) * MOST_WINDOWS))
                window = builder.gep(windows, [builder.mul(number, INT64(WINDOW_FIELDS))])
                fields = (builder.gep(window, [INT64(field)]) for field in (*range(1, 1 + points), *gate_fields))
                indices = [builder.sext(builder.load(field), INT64) for field in fields]
                work(indices[:points], indices[points:])

        with builder.if_else(cgutils.is_not_null(builder, patterns)) as (with_patterns, with_kinds):
            with with_patterns:
                for points in range(2, WINDOW + 1):
                    each_window(points, range(1 + WINDOW, 1 + WINDOW + points), by_pattern)
            with with_kinds:
                for points in range(2, WINDOW + 1):
                    each_window(points, range(1), by_kind)

    return types.void(out, x, gates, lists, sent, gate_gradients, ahead), generate


def _sums_of_others(emit: Emitter, values: list[Any]) -> list[Any]:
    """In fixed point these wrap, which is faster than saturating, and exact below `LARGEST_SENT`."""
    builder = emit.builder
    add, subtract = (builder.add, builder.sub) if emit.fixed else (builder.fadd, builder.fsub)
    if len(values) <= 3:
        return [reduce(add, values[:index] + values[index + 1 :]) for index in range(len(values))]
    whole = reduce(add, values)
    return [subtract(whole, value) for value in values]
