"""Measure the overhead per run of tunery and R irace on one irace scenario with a compiled 1 ms target-runner.

    python benchmarks/runner_overhead.py [--runs 1000 10000] [--repeats 3]

Requires cc and Rscript. Each tool is timed as a whole command, including start-up. The baseline is a C loop that
spawns the same target-runner as often, on as many workers; overhead is the time in excess of it.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from overhead import PARAMETERS

RUNNER_SOURCE = r"""
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
static double now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec + t.tv_nsec / 1e9; }
int main(int argc, char **argv) {
    for (double end = now() + 0.001; now() < end;) {}
    double x = atof(argv[5]), noise = atof(argv[3]) * x;
    printf("%f\n", x + noise - (long)noise);
}
"""
BASELINE_SOURCE = r"""
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
extern char **environ;
int main(int argc, char **argv) {
    char *command[] = {"./target-runner", "1", "1", "1", "1", "0.5", 0};
    for (int run = 0, pid; run < atoi(argv[1]); run++) {
        if (run >= atoi(argv[2])) wait(0);
        posix_spawn(&pid, command[0], 0, 0, command, environ);
    }
    while (wait(0) > 0) {}
}
"""
IRACE_SCRIPT = 'invisible(irace::irace(irace::readScenario("scenario.txt")))'
IRACE_RUN_COUNT_SCRIPT = 'cat(nrow(irace::read_logfile("irace.Rdata")$state$experiment_log))'


def time_command(directory, *command):
    """Return the wall seconds and the stdout of a command."""
    start_time = time.perf_counter()
    process = subprocess.run(
        list(map(str, command)), cwd=directory, capture_output=True, text=True, check=True
    )
    return time.perf_counter() - start_time, process.stdout


def measure_overheads(directory, run_count, worker_count, seed):
    """Return the baseline's time, irace's overhead and tunery's overhead, in seconds per run."""
    Path(directory, "scenario.txt").write_text(
        f"maxExperiments = {run_count}\nparallel = {worker_count}\nseed = {seed}\nquiet = TRUE\n"
        'trainInstancesFile = "instances.txt"\n'
    )
    baseline_seconds, _ = time_command(directory, "./baseline", run_count, worker_count)
    irace_seconds, _ = time_command(directory, "Rscript", "-e", IRACE_SCRIPT)
    _, irace_run_count = time_command(directory, "Rscript", "-e", IRACE_RUN_COUNT_SCRIPT)
    command = [sys.executable, "-m", "tunery", "tune", "scenario.txt", "--tuner", "iterated-race"]
    command += ["--test-trials", 0, "--json", "--out", f"{run_count}-{worker_count}-{seed}"]
    tunery_seconds, output = time_command(directory, *command)
    baseline = baseline_seconds / run_count
    irace_overhead = irace_seconds / int(irace_run_count) - baseline
    tunery_overhead = tunery_seconds / json.loads(output)["runs"] - baseline
    return baseline, irace_overhead, tunery_overhead


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        for name, source in (("target-runner", RUNNER_SOURCE), ("baseline", BASELINE_SOURCE)):
            command = ["cc", "-O2", "-x", "c", "-", "-o", name]
            subprocess.run(command, input=source, text=True, cwd=directory, check=True)
        Path(directory, "parameters.txt").write_text(PARAMETERS + "\n")
        Path(directory, "instances.txt").write_text("".join(f"{number}\n" for number in range(20)))
        print("  runs workers  baseline ms  irace ms  tunery ms  ratio")
        for run_count in arguments.runs:
            for worker_count in (1, 2):
                seeds = range(1, arguments.repeats + 1)
                samples = [measure_overheads(directory, run_count, worker_count, seed) for seed in seeds]
                baseline_ms, irace_ms, tunery_ms = (
                    1000 * statistics.median(column) for column in zip(*samples, strict=True)
                )
                print(
                    f"{run_count:6} {worker_count:7} {baseline_ms:12.2f} {irace_ms:9.2f} {tunery_ms:10.2f} "
                    f"{tunery_ms / irace_ms:6.2f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
