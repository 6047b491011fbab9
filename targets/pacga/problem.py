"""An instance prepared for the kernel: integer times, the Min-min schedule and the lower bound."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tunery.targets.common.kernels import kernel
from tunery.targets.pacga.etc import Etc
from tunery.targets.pacga.simd import LOAD_LANES

_CACHE_LINE_BYTES = 64


@dataclass(frozen=True)
class Problem:
    etc: Etc
    lower_bound: float
    min_min_schedule: NDArray[np.int64]
    times: NDArray[np.int64]  # in ticks, shifted past `machine_mask`, with padded rows
    initial_loads: NDArray[np.int64]  # ready time and machine index, padded with -1
    machine_mask: int


def prepare_problem(etc: Etc) -> Problem:
    task_count, machine_count = etc.times.shape
    shift = (machine_count - 1).bit_length()
    # A tick is the smallest power of two for which the maximum load does not overflow.
    exponent = 62 - shift - int(np.frexp(etc.compute_max_load())[1])

    def to_ticks(values: NDArray[np.float64]) -> Any:
        return np.rint(np.ldexp(values, exponent)).astype(np.int64) << shift

    times = allocate_aligned(task_count, round_up(machine_count, LOAD_LANES), np.int64)
    times[:, :machine_count] = to_ticks(etc.times)
    initial_loads = np.full(times.shape[1], -1, np.int64)
    initial_loads[:machine_count] = to_ticks(etc.ready) + np.arange(machine_count)
    return Problem(
        etc, etc.compute_lower_bound(), build_min_min_schedule(etc), times, initial_loads, 2**shift - 1
    )


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def allocate_aligned(row_count: int, column_count: int, dtype: DTypeLike) -> NDArray[Any]:
    """Return zeros aligned to a cache line, so that no vector spans two lines."""
    byte_count = row_count * column_count * np.dtype(dtype).itemsize
    memory = np.zeros(byte_count + _CACHE_LINE_BYTES, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE_BYTES
    return memory[start : start + byte_count].view(dtype).reshape(row_count, column_count)


def build_min_min_schedule(etc: Etc) -> NDArray[np.int64]:
    """Return each task's machine by Min-min, which repeatedly assigns the task that can complete first."""
    task_count, machine_count = etc.times.shape
    queues = np.ascontiguousarray(np.argsort(etc.times.T, axis=1, kind="stable"))
    schedule = np.full(task_count, -1, np.int64)
    _assign_tasks(etc.times, queues, np.zeros(machine_count, np.int64), etc.ready.copy(), schedule)
    return schedule


@kernel
def _assign_tasks(times: Any, queues: Any, heads: Any, loads: Any, schedule: Any) -> None:
    """Run Min-min on per-machine queues of tasks sorted by time. Ties go to the lowest task, then machine."""
    for _ in range(len(schedule)):
        min_completion_time, best_task, best_machine = np.inf, 0, 0
        for machine in range(len(loads)):
            while schedule[queues[machine, heads[machine]]] >= 0:
                heads[machine] += 1
            task = queues[machine, heads[machine]]
            completion_time = loads[machine] + times[task, machine]
            if completion_time < min_completion_time or (
                completion_time == min_completion_time and task < best_task
            ):
                min_completion_time, best_task, best_machine = completion_time, task, machine
        schedule[best_task] = best_machine
        loads[best_machine] = min_completion_time
