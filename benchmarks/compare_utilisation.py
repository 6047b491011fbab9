"""Measure the core utilisation of a comparison whose runs take 10 ms.

    python benchmarks/compare_utilisation.py [--runs 500] [--repeats 10] [--workers 2]

Utilisation is the CPU time inside the target, in tunings and their tests, divided by the worker count and by the
wall time of the whole call. The call includes the time estimate, all start-ups and the report.
"""

import argparse
import tempfile
import time
from pathlib import Path

import tunery
from tunery.core.storage import FILE_NAME, StoreReader

TUNERS = ["iterated-race", "paramils", "evoca", "random"]
SECONDS_PER_RUN = 0.01


def run_busy_loop(config, instance, seed):
    deadline = time.process_time() + SECONDS_PER_RUN
    while time.process_time() < deadline:
        pass
    return sum(config.values()) + seed * config["x0"] % 1


def count_stored_runs(output_directory):
    """Count the runs of all phases of all stores below `output_directory`."""
    run_count = 0
    for path in Path(output_directory).rglob(FILE_NAME):
        with StoreReader(path.parent) as store:
            run_count += sum(sum(store.count_statuses(phase.id).values()) for phase in store.get_phases())
    return run_count


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()

    parameters = [tunery.Real(f"x{index}", 0, 1) for index in range(6)]
    with tempfile.TemporaryDirectory() as output_directory:
        start_time = time.perf_counter()
        tunery.compare(
            {"target": run_busy_loop, "space": parameters, "instances": range(10)},
            TUNERS,
            runs=arguments.runs,
            repeats=arguments.repeats,
            workers=arguments.workers,
            out=output_directory,
            progress=False,
        )
        wall_seconds = time.perf_counter() - start_time
        run_count = count_stored_runs(output_directory)
    utilisation = run_count * SECONDS_PER_RUN / (wall_seconds * arguments.workers)
    print(
        f"{run_count:,} runs in {wall_seconds:.1f} s: {utilisation:.1%} of {arguments.workers} cores in target code"
    )


if __name__ == "__main__":
    main()
