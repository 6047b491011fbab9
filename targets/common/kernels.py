"""Typed numba decorators and a random number generator for the targets' kernels.

Importing this module loads numba, so a plugin's entry module imports it lazily. A kernel module imports
eagerly whatever its kernels use, because numba reads their globals without resolving lazy imports.
"""

import inspect
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, cast

import numba
import numpy as np


@cache
def _compute_source_checksum(directory: Path) -> int:
    """Return a checksum of the code that a kernel may inline: its own directory and this package."""
    paths = [*sorted(Path(__file__).parent.rglob("*.py")), *sorted(directory.glob("*.py"))]
    return zlib.crc32(b"".join(path.read_bytes() for path in paths))


def kernel[F: Callable[..., Any]](function: F, variant: str = "") -> F:
    """Compile a function that Python calls. It is cached on disk and runs without the GIL.

    Numba's cache ignores changes to inlined functions in other files, so the kernel's name includes a source
    checksum. Give each signature its own `variant`: processes that compile two signatures concurrently can
    corrupt a shared cache index.
    """
    copy = FunctionType(function.__code__, function.__globals__, argdefs=function.__defaults__)
    checksum = _compute_source_checksum(Path(inspect.getfile(function)).parent)
    copy.__qualname__ += f"{variant}_{checksum:08x}"
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(copy)
    # With no writable cache directory numba raises, and each process then compiles the kernel itself.
    if dispatcher is not copy:  # NUMBA_DISABLE_JIT returns the function itself
        with suppress(RuntimeError, OSError):
            dispatcher.enable_caching()
    return cast(F, dispatcher)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Compile a function into each kernel that calls it.

    The function cannot allocate or return arrays. In exchange, array arguments need no reference counting.
    """
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(forceinline=True, error_model="numpy", **options)(function))


@inlined
def to_bits(value: float) -> int:
    return np.float64(value).view(np.int64)  # type: ignore[return-value]


@inlined
def from_bits(bits: int) -> float:
    return np.int64(bits).view(np.float64)


@inlined
def draw_bits(state: Any) -> Any:
    """Return 64 random bits from SplitMix64. `state` is a uint64 array whose first element is the seed."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    z = state[0]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inlined
def draw_integer(state: Any, count: Any) -> Any:
    """Return a uniform int64 in [0, `count`), for `count` < 2**32."""
    return np.int64(((draw_bits(state) >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32))


@inlined
def draw_uniform(state: Any) -> Any:
    """Return a uniform float in [0, 1)."""
    return np.int64(draw_bits(state) >> np.uint64(11)) * 2.0**-53
