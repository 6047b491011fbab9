"""Atomic operations and read-write spin locks for threads that run without the GIL.

A lock is an int64: twice the reader count, plus one while the writer holds or awaits it. Only the thread
that owns an individual writes it, so there is one writer. Locking has acquire semantics and unlocking has
release semantics, which orders the guarded memory on weakly ordered CPUs too.
"""

import sys
from typing import Any

from llvmlite import ir

from tunery.targets.common.kernels import inlined
from tunery.targets.pacga.simd import define_intrinsic, emit_call

_WRITER = 1
_READER = 2
_MAX_SPINS = 200  # about as long as a running thread holds a lock


@define_intrinsic
def load_acquire(builder: Any, array: Any, index: Any) -> Any:
    return builder.load_atomic(builder.gep(array, [index]), "acquire", 8)


@define_intrinsic
def load_relaxed(builder: Any, array: Any, index: Any) -> Any:
    """Read a value that another thread may be writing, without ordering other memory."""
    return builder.load_atomic(builder.gep(array, [index]), "monotonic", 8)


@define_intrinsic
def store_release(builder: Any, array: Any, index: Any, value: Any) -> None:
    builder.store_atomic(value, builder.gep(array, [index]), "release", 8)


@define_intrinsic
def fetch_add(builder: Any, array: Any, index: Any, amount: Any) -> Any:
    """Add `amount` atomically, and return the previous value."""
    return builder.atomic_rmw("add", builder.gep(array, [index]), amount, "acq_rel")


@define_intrinsic
def yield_cpu(builder: Any) -> None:
    """Yield the CPU to another runnable thread, if there is one."""
    emit_call(builder, "SwitchToThread" if sys.platform == "win32" else "sched_yield", ir.IntType(32))


@inlined
def wait_until_clear(array: Any, index: Any, mask: Any) -> None:
    spin_count = 0
    while load_acquire(array, index) & mask:
        spin_count += 1
        if spin_count > _MAX_SPINS:
            yield_cpu()  # the lock holder is probably descheduled


@inlined
def acquire_read_lock(locks: Any, index: Any) -> None:
    while fetch_add(locks, index, _READER) & _WRITER:
        fetch_add(locks, index, -_READER)
        wait_until_clear(locks, index, _WRITER)


@inlined
def release_read_lock(locks: Any, index: Any) -> None:
    fetch_add(locks, index, -_READER)


@inlined
def acquire_write_lock(locks: Any, index: Any) -> None:
    if fetch_add(locks, index, _WRITER):
        wait_until_clear(locks, index, ~_WRITER)


@inlined
def release_write_lock(locks: Any, index: Any) -> None:
    fetch_add(locks, index, -_WRITER)
