"""Atomic operations and spin locks, for kernels on several threads that share one tree."""

from collections.abc import Callable
from typing import Any, Protocol

import numba
from numba import extending, types

from gomoku.jit import as_int, inner


class Lockable(Protocol):
    """A record with a spin lock, which is 1 while it is held."""

    lock: int


def _address(target: Any, builder: Any, kind: Any, record: Any, field: str) -> Any:
    number = target.get_value_type(kind.typeof(field))
    start = builder.bitcast(record, target.get_value_type(types.uint8).as_pointer())
    return builder.bitcast(
        builder.gep(start, [target.get_constant(types.intp, kind.offset(field))]), number.as_pointer()
    )


def _read_modify_write(operation: str, field: str, ordering: str) -> Callable[[Any, int], int]:
    """Return a function for kernels that applies LLVM's `atomicrmw` to a field, and returns the field's old value."""

    def interpreted(record: Any, operand: int) -> int:
        old = int(record[field])
        record[field] = old + operand if operation == "add" else operand
        return old

    def compiled(_: Any, record: Any, operand: Any) -> Any:
        def generate(target: Any, builder: Any, _: Any, arguments: Any) -> Any:
            address, number = _address(target, builder, record, arguments[0], field), record.typeof(field)
            old = builder.atomic_rmw(operation, address, target.cast(builder, arguments[1], operand, number), ordering)
            return target.cast(builder, old, number, types.int64)

        return types.int64(record, operand), generate

    return interpreted if numba.config.DISABLE_JIT else extending.intrinsic(compiled)


def _fence(ordering: str) -> Callable[[], None]:
    def compiled(_: Any) -> Any:
        def generate(target: Any, builder: Any, *_: Any) -> Any:
            builder.fence(ordering)
            return target.get_dummy_value()

        return types.none(), generate

    return (lambda: None) if numba.config.DISABLE_JIT else extending.intrinsic(compiled)


def fetch_and_add(field: str) -> Callable[[Any, int], int]:
    """Return a function for kernels that atomically adds to a record's field, and returns the field's old value."""
    return _read_modify_write("add", field, "monotonic")


release_fence = _fence("release")
"""Put between writes, so that a thread which sees the later ones can see the earlier ones too."""

acquire_fence = _fence("acquire")
"""Put between reads, to pair with a `release_fence`. On x86 neither costs an instruction."""

_take_lock = _read_modify_write("xchg", "lock", "acquire")


def _clear_lock(_: Any, record: Any) -> Any:
    """An exchange would wait until all of the thread's earlier writes had reached the cache. A store does not."""

    def generate(target: Any, builder: Any, _: Any, arguments: Any) -> Any:
        address, number = _address(target, builder, record, arguments[0], "lock"), record.typeof("lock")
        builder.store_atomic(target.get_constant(number, 0), address, "release", number.bitwidth // 8)
        return target.get_dummy_value()

    return types.none(record), generate


_return_lock: Callable[[Any], None] = (
    (lambda record: setattr(record, "lock", 0)) if numba.config.DISABLE_JIT else extending.intrinsic(_clear_lock)
)


@inner
def lock(record: Lockable, shared: bool) -> None:
    """Take a record's lock, if the tree is `shared`. Locks are held for well under a microsecond, so waiting spins."""
    while shared and _take_lock(record, as_int(1)):
        while record.lock:  # Reading leaves the cache line with its holder, and the fence makes each read a new one.
            acquire_fence()


@inner
def unlock(record: Lockable, shared: bool) -> None:
    """Undo `lock`."""
    if shared:
        _return_lock(record)
