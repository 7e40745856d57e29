"""The messages within windows, for one panel. Each number of points in a window has a loop of its own."""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from alphazero.nn.lines.layout import WINDOW
from alphazero.nn.lines.points import INDEX_SCALE, MOST_WINDOWS, WINDOW_FIELDS
from alphazero.nn.lines.vectors import INT64, Emitter, intrinsic


@intrinsic
def spread(_: Any, out: Any, x: Any, gates: Any, windows: Any, counts: Any, sent: Any, gate_gradients: Any) -> Any:
    """Add to each point of `out` the gated sum of `x` over the other points of its windows.

    The map is symmetric, so it also carries gradients back. Given what was `sent` forward, and not None, it then
    adds to the gradients of the gates too.
    """

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        to, source, all_gates, lists, lengths, forward, sums = arguments
        emit = Emitter(builder, x.dtype)
        unit = ir.IntType(8 * context.get_abi_sizeof(emit.type) // INDEX_SCALE).as_pointer()

        def at(vectors: Any, index: Any) -> Any:
            return builder.bitcast(builder.gep(builder.bitcast(vectors, unit), [index]), vectors.type)

        for points in range(2, WINDOW + 1):
            with cgutils.for_range(builder, builder.load(builder.gep(lengths, [INT64(points)]))) as loop:
                number = builder.add(loop.index, INT64((points - 1) * MOST_WINDOWS))
                window = builder.gep(lists, [builder.mul(number, INT64(WINDOW_FIELDS))])
                fields = (builder.load(builder.gep(window, [INT64(field)])) for field in range(1 + points))
                kind, *rows = (builder.sext(field, INT64) for field in fields)
                gate = builder.load(at(all_gates, kind))
                others = _sums_of_others(emit, [builder.load(at(source, row)) for row in rows])
                for row, heard in zip(rows, others, strict=True):
                    builder.store(emit.multiply_add(gate, heard, builder.load(at(to, row))), at(to, row))
                if sent != types.none:
                    change = emit.multiply(builder.load(at(forward, rows[0])), others[0])
                    for row, heard in zip(rows[1:], others[1:], strict=True):
                        change = emit.multiply_add(builder.load(at(forward, row)), heard, change)
                    builder.store(emit.add(builder.load(at(sums, kind)), change), at(sums, kind))

    return types.void(out, x, gates, windows, counts, sent, gate_gradients), generate


def _sums_of_others(emit: Emitter, values: list[Any]) -> list[Any]:
    """In fixed point these wrap, which is faster than saturating, and exact below `LARGEST_SENT`."""
    builder = emit.builder
    add, subtract = (builder.add, builder.sub) if emit.fixed else (builder.fadd, builder.fsub)
    if len(values) <= 3:
        return [reduce(add, values[:index] + values[index + 1 :]) for index in range(len(values))]
    whole = reduce(add, values)
    return [subtract(whole, value) for value in values]
