"""One run of PA-CGA: allocate the population, start the threads and join them."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tunery.plugins.sdk import SpaceError, count_available_cores
from tunery.targets.pacga.evolution import (
    EVOLVE_KERNELS,
    INITIALIZING_COUNT,
    SCRATCH_ROW_COUNT,
    STOP_FLAG,
    KernelSettings,
)
from tunery.targets.pacga.problem import Problem, allocate_aligned, round_up
from tunery.targets.pacga.settings import Settings
from tunery.targets.pacga.simd import GENE_LANES

MAX_POPULATION_BYTES = 4 * 2**30
#: A run with more gene and move operations than this does not use the calling thread, which must handle
#: signals.
_MAX_CALLING_THREAD_WORK = 10**10


@dataclass(frozen=True)
class Population:
    """The final population, one row per cell. Loads and makespans are in the problem's ticks."""

    genes: NDArray[Any]
    loads: NDArray[np.int64]
    makespans: NDArray[np.int64]
    offspring_count: int

    def get_best_schedule(self) -> NDArray[np.int64]:
        schedule: NDArray[np.int64] = self.genes[self.makespans.argmin()].astype(np.int64)
        return schedule


@lru_cache(maxsize=32)
def get_neighbourhoods(side: int) -> NDArray[np.uint32]:
    """Return the L5 neighbourhoods, of shape (side^2, 5): each cell and its four neighbours on the torus."""
    grid = np.arange(side * side, dtype=np.uint32).reshape(side, side)
    shifted = [np.roll(grid, step, axis) for axis in (0, 1) for step in (1, -1)]
    return np.stack([grid, *shifted], axis=-1).reshape(-1, 5)


def evolve(
    problem: Problem,
    settings: Settings,
    seed: int,
    max_offspring: int,
    max_seconds: float | None = None,
    use_min_min: bool = True,
) -> Population:
    """Run PA-CGA until it has created `max_offspring` offspring or `max_seconds` have elapsed."""
    start_time = time.perf_counter()
    task_count, machine_count = problem.etc.times.shape
    cell_count, thread_count = settings.side**2, settings.threads
    row_count = cell_count + SCRATCH_ROW_COUNT * thread_count
    gene_width = round_up(task_count, GENE_LANES)
    load_width = len(problem.initial_loads)
    gene_dtype = np.dtype(np.uint8 if machine_count < 2**8 else np.uint16)
    if row_count * (gene_width * gene_dtype.itemsize + load_width * 8) > MAX_POPULATION_BYTES:
        raise SpaceError(
            f"a grid of side {settings.side} with {task_count:,} tasks needs over "
            f"{MAX_POPULATION_BYTES // 2**30} GiB. Lower 'side'."
        )
    genes = allocate_aligned(row_count, gene_width, gene_dtype)
    loads = allocate_aligned(row_count, load_width, np.int64)
    genes[:, task_count:] = 256**gene_dtype.itemsize - 1  # padding that equals no machine index
    if use_min_min:
        genes[0, :task_count] = problem.min_min_schedule
    makespans, locks, control = allocate_aligned(3, round_up(cell_count, 16), np.int64)
    control[INITIALIZING_COUNT] = thread_count
    kernel_settings = KernelSettings(
        machine_count=machine_count,
        machine_mask=problem.machine_mask,
        side=settings.side,
        crossover_threshold=round(settings.p_crossover * 2**32),
        mutation_threshold=round(settings.p_mutation * 2**32),
        mutation_count=settings.iter_mutation,
        search_threshold=round(settings.p_search * 2**32),
        search_iterations=settings.iter_search,
        candidate_count=max(1, int(settings.load_search * machine_count + 0.5)),
        seeded_cell_count=int(use_min_min),
        is_oversubscribed=int(thread_count > 1 and thread_count > count_available_cores()),
    )
    shared_arguments = (
        kernel_settings,
        problem.times,
        problem.initial_loads,
        get_neighbourhoods(settings.side),
        genes,
        loads,
    )
    seeds = np.random.SeedSequence(seed % 2**64).generate_state(thread_count, np.uint64)
    calls = []
    for thread in range(thread_count):
        first_cell, end_cell = cell_count * thread // thread_count, cell_count * (thread + 1) // thread_count
        block_offspring = max_offspring * end_cell // cell_count - max_offspring * first_cell // cell_count
        # Padded against false sharing with other threads' data.
        rng_state = np.zeros(32, np.uint64)[16:]
        scratch = np.zeros(gene_width // GENE_LANES + 64, np.int32)[32:]
        child_row = cell_count + SCRATCH_ROW_COUNT * thread
        block_arguments: Any = (
            first_cell,
            end_cell,
            child_row,
            block_offspring,
            seeds[thread],
            rng_state,
            scratch,
        )
        calls.append(
            partial(
                EVOLVE_KERNELS[gene_dtype.itemsize],
                *shared_arguments,
                makespans,
                locks,
                control,
                *block_arguments,
            )
        )

    work = max_offspring * gene_width * (1 + settings.iter_search + settings.iter_mutation)
    deadline = None if max_seconds is None else start_time + max_seconds
    offspring_count = _run_threads(
        calls, control, deadline, use_calling_thread=deadline is None and work < _MAX_CALLING_THREAD_WORK
    )
    return Population(
        genes[:cell_count, :task_count],
        loads[:cell_count, :machine_count],
        makespans[:cell_count],
        offspring_count,
    )


def _run_threads(
    calls: Sequence[Callable[[], int]], control: Any, deadline: float | None, use_calling_thread: bool
) -> int:
    """Run each call in its own thread, and return the total offspring count.

    With `use_calling_thread`, the first call runs in this thread.
    """
    offspring_counts: list[int] = []
    errors: list[BaseException] = []

    def request_stop() -> None:
        control[STOP_FLAG] = 1

    def run_block(call: Callable[[], int]) -> None:
        try:
            offspring_counts.append(call())
        except BaseException as error:
            errors.append(error)
            request_stop()

    background_calls = calls[1:] if use_calling_thread else calls
    threads = [threading.Thread(target=run_block, args=(call,), daemon=True) for call in background_calls]
    try:
        for thread in threads:
            thread.start()
        if use_calling_thread:
            run_block(calls[0])
        for thread in threads:
            thread.join(None if deadline is None else max(0.0, deadline - time.perf_counter()))
    finally:
        request_stop()
    for thread in threads:
        thread.join()
    if errors:
        raise errors[0]
    return sum(offspring_counts)
