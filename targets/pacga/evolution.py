"""The main loop of the cellular GA, as one thread runs it on its block of the grid.

Shapes, with rows padded to whole vectors: `genes` is (cells + scratch rows, tasks), `loads` is
(cells + scratch rows, machines), `makespans` and `locks` are (cells,), and `neighbourhoods` is (cells, 5).
"""

from typing import Any, NamedTuple

import numpy as np

from tunery.targets.common.kernels import draw_bits, draw_integer, inlined, kernel
from tunery.targets.pacga.locks import (
    acquire_read_lock,
    acquire_write_lock,
    fetch_add,
    load_acquire,
    load_relaxed,
    release_read_lock,
    release_write_lock,
    store_release,
    yield_cpu,
)
from tunery.targets.pacga.operators import (
    apply_local_search,
    copy_gene_range,
    copy_individual,
    find_max_load,
    move_task,
)

#: Indices into `control`: the number of threads that are still initialising, and the request to stop.
INITIALIZING_COUNT = 0
STOP_FLAG = 1
#: Private rows per thread, after the grid's: the child, a parent from another block, and padding that stops
#: the CPU from prefetching the next thread's rows.
SCRATCH_ROW_COUNT = 8


class KernelSettings(NamedTuple):
    """A run's settings in the kernel's types. A threshold is a probability times 2**32."""

    machine_count: int
    machine_mask: int
    side: int
    crossover_threshold: int
    mutation_threshold: int
    mutation_count: int
    search_threshold: int
    search_iterations: int
    candidate_count: int
    seeded_cell_count: int  # 1 if the first cell already holds its genes
    is_oversubscribed: int  # 1 if there are more threads than cores


@inlined
def initialize_individual(
    times: Any,
    initial_loads: Any,
    genes: Any,
    loads: Any,
    machine_count: Any,
    keeps_genes: Any,
    rng_state: Any,
) -> None:
    """Draw random genes unless `keeps_genes` is set, and compute the individual's loads."""
    for lane in range(len(loads)):
        loads[lane] = initial_loads[lane]
    for task in range(len(times)):
        machine = np.uint64(genes[task] if keeps_genes else draw_integer(rng_state, machine_count))
        genes[task] = machine
        loads[machine] += times[task, machine]


@inlined
def select_by_tournament(neighbours: Any, makespans: Any, draw: Any) -> Any:
    """Return the winner of a binary tournament between neighbours chosen by the 32 random bits of `draw`."""
    draw *= 5
    first = np.uint64(neighbours[np.uint64(draw >> 32)])
    second = np.uint64(neighbours[np.uint64((draw & 0xFFFFFFFF) * 5 >> 32)])
    return np.int64(first if load_relaxed(makespans, first) < load_relaxed(makespans, second) else second)


@inlined
def draw_uint32_pair(rng_state: Any) -> Any:
    bits = draw_bits(rng_state)
    return np.int64(bits >> np.uint64(32)), np.int64(bits & np.uint64(0xFFFFFFFF))


@inlined
def read_individual(genes: Any, loads: Any, locks: Any, source: Any, target: Any, is_foreign: Any) -> None:
    """Copy an individual. A thread reads its own cells without a lock, because it is their only writer."""
    if is_foreign:
        acquire_read_lock(locks, source)
    copy_individual(genes, loads, source, target)
    if is_foreign:
        release_read_lock(locks, source)


def _evolve_block(
    settings: KernelSettings,
    times: Any,
    initial_loads: Any,
    neighbourhoods: Any,
    genes: Any,
    loads: Any,
    makespans: Any,
    locks: Any,
    control: Any,
    first_cell: int,
    end_cell: int,
    child_row: int,
    max_offspring: int,
    seed: Any,
    rng_state: Any,
    scratch: Any,
) -> int:
    """Initialise cells `first_cell` to `end_cell` - 1 and update them in order. Return the offspring count."""
    task_count, cell_count, side = len(times), len(neighbourhoods), settings.side
    rng_state[0] = seed
    for cell in range(first_cell, end_cell):
        initialize_individual(
            times,
            initial_loads,
            genes[cell],
            loads[cell],
            settings.machine_count,
            cell < settings.seeded_cell_count,
            rng_state,
        )
        makespans[cell] = find_max_load(loads[cell]) & ~settings.machine_mask
    # The only barrier: the initial population must be complete.
    fetch_add(control, INITIALIZING_COUNT, -1)
    while load_acquire(control, INITIALIZING_COUNT) and not load_relaxed(control, STOP_FLAG):
        yield_cpu()

    child_genes, child_loads = genes[child_row], loads[child_row]
    cell = first_cell - 1
    for offspring_count in range(max_offspring):
        if load_relaxed(control, STOP_FLAG):
            return offspring_count
        cell += 1
        if cell == end_cell:
            cell = first_cell
            # A time slice can be longer than a run, and the blocks would then evolve sequentially.
            if settings.is_oversubscribed:
                yield_cpu()
        neighbours = neighbourhoods[np.uint64(cell)]
        parent_draw, mate_draw = draw_uint32_pair(rng_state)
        base = donor = select_by_tournament(neighbours, makespans, parent_draw)
        mutation_draw, search_draw = draw_uint32_pair(rng_state)
        crossover_draw, cut_draw = draw_uint32_pair(rng_state)

        start = stop = 0
        if crossover_draw < settings.crossover_threshold:
            mate = select_by_tournament(neighbours, makespans, mate_draw)
            cut = 1 + (cut_draw * (task_count - 1) >> 32)
            # One-point crossover: copy the parent that contributes more genes, then patch in the other's.
            if 2 * cut >= task_count:
                donor, start, stop = mate, cut, task_count
            else:
                base, start, stop = mate, 0, cut
        applies_mutation = mutation_draw < settings.mutation_threshold
        applies_search = search_draw < settings.search_threshold
        current_makespan = makespans[np.uint64(cell)]
        if (
            (donor == base)
            & ~applies_mutation
            & ~applies_search
            & (load_relaxed(makespans, base) >= current_makespan)
        ):
            continue  # an unchanged copy that would be rejected

        read_individual(genes, loads, locks, base, child_row, (base < first_cell) | (base >= end_cell))
        if donor != base:
            if (donor < first_cell) | (donor >= end_cell):
                read_individual(genes, loads, locks, donor, child_row + 1, True)
                donor = child_row + 1
            copy_gene_range(times, child_genes, child_loads, genes[np.uint64(donor)], start, stop)
        if applies_mutation:
            for _ in range(settings.mutation_count):
                task_draw, machine_draw = draw_uint32_pair(rng_state)
                move_task(
                    times,
                    child_genes,
                    child_loads,
                    task_draw * task_count >> 32,
                    machine_draw * settings.machine_count >> 32,
                )
        if applies_search:
            apply_local_search(
                times,
                child_genes,
                child_loads,
                settings.search_iterations,
                settings.candidate_count,
                settings.machine_mask,
                scratch,
                rng_state,
            )

        makespan = find_max_load(child_loads) & ~settings.machine_mask
        if makespan < current_makespan:
            # Other threads read only cells within a row of the block's ends.
            is_border_cell = (end_cell - first_cell < cell_count) & (
                (cell < first_cell + side) | (cell >= end_cell - side)
            )
            if is_border_cell:
                acquire_write_lock(locks, cell)
            copy_individual(genes, loads, child_row, cell)
            store_release(makespans, cell, makespan)
            if is_border_cell:
                release_write_lock(locks, cell)
    return max_offspring


#: One kernel per gene size, in bytes.
EVOLVE_KERNELS = {size: kernel(_evolve_block, f"_{size}") for size in (1, 2)}
