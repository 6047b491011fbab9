"""Time per offspring of `pa-cga` beside pacga.c, and on more threads. Needs `cc` and two idle cores.

usage: python benchmarks/pacga_speed.py [TASKSxMACHINES ...]
"""

import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tunery.core.config import Config
from tunery.core.target import Instance, Job
from tunery.targets.pacga import PaCga
from tunery.targets.pacga.instances import generate_etc

PARAMETER_NAMES = (
    "side",
    "p_crossover",
    "p_mutation",
    "iter_mutation",
    "p_search",
    "iter_search",
    "load_search",
)
#: The settings, the generations, and how many runs make one timing at 512 tasks.
LEVELS = {
    "low": ((8, 0.1, 0.1, 1, 0.1, 1, 0.1), 100, 100),
    "low, long": ((8, 0.1, 0.1, 1, 0.1, 1, 0.1), 10_000, 2),
    "middle": ((20, 0.55, 0.55, 3, 0.55, 5, 0.5), 100, 8),
    "high": ((32, 1.0, 1.0, 5, 1.0, 10, 0.9), 100, 1),
}
ROUND_COUNT = 7


def build_baseline(build_directory: Path, task_count: int, machine_count: int) -> Path:
    """Compile pacga.c with arrays of exactly the instance's size, which is its fastest build."""
    source = Path(__file__).with_name("pacga.c").read_text()
    source = re.sub(r"(#define MAX_TASKS) \d+", rf"\1 {task_count}", source)
    source = re.sub(r"(#define MAX_MACHINES) \d+", rf"\1 {machine_count}", source)
    (build_directory / "pacga.c").write_text(source)
    command = ["cc", "-O3", "-march=native", "-o", "pacga", "pacga.c", "-lm"]
    subprocess.run(command, cwd=build_directory, check=True)
    return build_directory / "pacga"


def measure_offspring_time(
    problem: object, values: tuple[float, ...], generations: int, threads: int, run_count: int
) -> float:
    """Return wall nanoseconds per offspring over whole runs, including initialisation and metrics."""
    target = PaCga(generations=generations)
    config = Config({**dict(zip(PARAMETER_NAMES, values, strict=True)), "threads": threads})
    start_time = time.perf_counter()
    offspring_count = sum(
        target.run(Job(config, problem, seed)).metrics["offspring"] for seed in range(run_count)
    )
    return 1e9 * (time.perf_counter() - start_time) / offspring_count


def print_comparison(build_directory: Path, task_count: int, machine_count: int) -> None:
    times = generate_etc("u_c_hihi", task_count, machine_count, seed=1).times
    file = build_directory / "instance.txt"
    file.write_text(f"{task_count} {machine_count} 0\n" + "\n".join(map(repr, times.ravel().tolist())))
    baseline, problem = (
        build_baseline(build_directory, task_count, machine_count),
        PaCga().load(Instance(file.name, file)),
    )
    for level, (values, generations, base_run_count) in LEVELS.items():
        run_count = max(1, base_run_count * 512 // task_count)
        command = [baseline, file, *map(str, (*values, generations, run_count, 1))]
        rounds = [
            (
                float(subprocess.check_output(command).split()[2]),
                *(
                    measure_offspring_time(problem, values, generations, threads, run_count)
                    for threads in (1, 2, 4)
                ),
            )
            for _ in range(ROUND_COUNT)
        ]
        baseline_time, one_thread_time, two_thread_time, four_thread_time = map(
            statistics.median, zip(*rounds, strict=True)
        )
        print(
            f"| {task_count} x {machine_count} | {level} | {baseline_time:.0f} | "
            f"{one_thread_time:.0f} | {baseline_time / one_thread_time:.1f} "
            f"| {one_thread_time / two_thread_time:.2f} | {one_thread_time / four_thread_time:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    print("| size | settings | C, ns | one thread, ns | speed against C | two threads | four threads |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for size in sys.argv[1:] or ["512x16", "4096x128"]:
            print_comparison(Path(scratch), *map(int, size.split("x")))
