"""Measure worker utilisation and tuning quality at 64 workers against R irace, and throughput on Dask.

    python benchmarks/busy_workers.py [--runs 20000] [--repeats 1] [--only busy|quality|pace]

All tools call the same compiled target-runner through one irace scenario, each as a whole command. A run sleeps
for a log-normal time (median 0.2 s, standard deviation 0.8 in the logarithm), and logs it. Utilisation is the
fraction of worker time spent in that sleep, from the first run's start to the last run's end. Wall time includes
start-up. Requires cc, Rscript with irace, and the extra dask.
"""

import argparse
import csv
import json
import math
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
lazy from distributed import LocalCluster

import tunery
from tunery.api.tune import tune_from_config
from tunery.core.execution.simulated import SimulatedExecutor

WORKER_COUNT = 64
INSTANCE_COUNT = 20
OPTIMUM = [0.8, 0.3, 0.65, 0.1, 0.45, 0.9, 0.2, 0.7]
SPACE = tunery.Space([tunery.Real(f"x{index}", 0, 1) for index in range(len(OPTIMUM))])
R_IRACE = "R irace"
#: The tuner and the run count of each throughput measurement.
THROUGHPUT_CASES = [("random", 200_000), ("iterated-race", 100_000), ("auto", 100_000), ("paramils", 1000)]
# The cost is (1 + excess) times the instance's scale and log-normal noise; the excess is a weighted quadratic.
RUNNER_SOURCE = """
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
static double normal(void) { return sqrt(-2 * log(1 - drand48())) * cos(6.283185307 * drand48()); }
int main(int argc, char **argv) {
  double optimum[] = {%s}, excess = 0;
  unsigned long hash = atol(argv[3]);
  for (int j = 0; j < 8; j++) excess += pow(0.75, j) * pow(atof(argv[5 + j]) - optimum[j], 2);
  for (int j = 5; j < argc; j++) for (char *c = argv[j]; *c; c++) hash = hash * 1000003 + *c;
  srand48(hash ^ hash >> 32);
  double seconds = 0.2 * exp(0.8 * normal());
  struct timespec start, duration = {(long)seconds, (long)(fmod(seconds, 1) * 1e9)};
  clock_gettime(CLOCK_MONOTONIC, &start);
  nanosleep(&duration, 0);
  FILE *log = fopen("sleeps.csv", "a");
  fprintf(log, "%%f,%%f\\n", start.tv_sec + start.tv_nsec / 1e9, seconds);
  printf("%%.9f\\n", atoi(argv[2]) * (1 + excess) * exp(0.05 * normal()));
}
"""
IRACE_SCRIPT = """
elites <- irace::irace(irace::readScenario("scenario.txt", list(seed = %d, quiet = TRUE)))
cat("\\n", unlist(irace::removeConfigurationsMetaData(elites)[1, ]))
"""


class CommandResult(NamedTuple):
    wall_seconds: float
    utilisation: float
    regret: float


def compute_excess(values):
    """Return the weighted squared distance of `values` from `OPTIMUM`."""
    pairs = zip(values, OPTIMUM, strict=True)
    return sum(0.75**index * (value - optimum) ** 2 for index, (value, optimum) in enumerate(pairs))


#: The unit of regret.
MEDIAN_EXCESS = statistics.median(
    compute_excess(config.values()) for config in SPACE.sample(1000, np.random.default_rng(0))
)


def write_scenario(directory, run_count):
    """Compile the target-runner and write the irace scenario."""
    (directory / "runner.c").write_text(RUNNER_SOURCE % ", ".join(map(str, OPTIMUM)))
    subprocess.run(["cc", "-O2", "-o", "target-runner", "runner.c", "-lm"], cwd=directory, check=True)
    (directory / "parameters.txt").write_text("".join(f'{name} "" r (0, 1)\n' for name in SPACE.names))
    (directory / "instances.txt").write_text("".join(f"i{index}\n" for index in range(INSTANCE_COUNT)))
    (directory / "scenario.txt").write_text(
        'trainInstancesFile = "instances.txt"\ntrainInstancesDir = ""\n'
        f"maxExperiments = {run_count}\nparallel = {WORKER_COUNT}\n"
    )


def measure_command(directory, tuner, seed, flags):
    """Tune the scenario in `directory` with `R_IRACE` or a tuner of tunery."""
    log_path = directory / "sleeps.csv"
    log_path.unlink(missing_ok=True)
    if tuner == R_IRACE:
        command = ["Rscript", "-e", IRACE_SCRIPT % seed]
    else:
        command = [
            sys.executable,
            "-m",
            "tunery",
            "tune",
            "scenario.txt",
            "--tuner",
            tuner,
            "--seed",
            str(seed),
        ]
        command += [
            "--test-trials",
            "0",
            "--json",
            "--quiet",
            "--out",
            tempfile.mkdtemp(dir=directory),
            *flags,
        ]
    start_time = time.perf_counter()
    output = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=True).stdout
    wall_seconds = time.perf_counter() - start_time
    if tuner == R_IRACE:
        best_values = map(float, output.split()[-len(OPTIMUM) :])
    else:
        best_values = json.loads(output)["best"].values()
    sleeps = [
        (float(start), float(seconds)) for start, seconds in csv.reader(log_path.read_text().splitlines())
    ]
    makespan = max(start + seconds for start, seconds in sleeps) - min(start for start, _ in sleeps)
    utilisation = sum(seconds for _, seconds in sleeps) / makespan / WORKER_COUNT
    return CommandResult(wall_seconds, utilisation, compute_excess(best_values) / MEDIAN_EXCESS)


def start_loopback_cluster(worker_count, thread_count):
    return LocalCluster(
        n_workers=worker_count,
        threads_per_worker=thread_count,
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


def benchmark_utilisation(run_count, repeat_count):
    print("| tool | wall, s | of irace's | utilisation | regret |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        write_scenario(directory, run_count)

        def measure_and_print(label, tuner, flags=(), baseline_seconds=None):
            results = [measure_command(directory, tuner, seed, flags) for seed in range(1, repeat_count + 1)]
            seconds = statistics.mean(result.wall_seconds for result in results)
            ratio = seconds / (baseline_seconds or seconds)
            utilisations = ", ".join(f"{result.utilisation:.1%}" for result in results)
            regrets = ", ".join(f"{result.regret:.3f}" for result in results)
            print(f"| {label} | {seconds:.0f} | {ratio:.2f} | {utilisations} | {regrets} |", flush=True)
            return seconds

        irace_seconds = measure_and_print(R_IRACE, R_IRACE)
        for tuner in ("auto", "iterated-race"):
            measure_and_print(f"`{tuner}`", f"{tuner}:asynchronous=true", baseline_seconds=irace_seconds)
        for tuner in ("auto", "iterated-race"):
            with start_loopback_cluster(2, WORKER_COUNT // 2) as cluster:
                flags = ["--scheduler", cluster.scheduler_address]
                measure_and_print(f"`{tuner}` on Dask", f"{tuner}:asynchronous=true", flags, irace_seconds)


def compute_noisy_cost(config, instance, seed):
    """Compute the target-runner's cost function, without the sleep."""
    noise = random.Random(f"{seed}{config}").lognormvariate(0, 0.05)
    return (1 + instance) * (1 + compute_excess(config.values())) * noise


def measure_simulated_regret(tuner, run_count, seed):
    """Tune with `WORKER_COUNT` simulated workers, whose runs complete in random order."""
    tuning_config = tunery.load_scenario(
        compute_noisy_cost,
        SPACE,
        instances=range(INSTANCE_COUNT),
        tuner=tuner,
        runs=run_count,
        seed=seed,
        test_trials=0,
    )
    executor = SimulatedExecutor(tuning_config.scenario.target, WORKER_COUNT, seed=seed)
    with tempfile.TemporaryDirectory() as output_directory:
        result = tune_from_config(
            tuning_config,
            out=output_directory,
            restart=False,
            progress=False,
            resumable=False,
            executor=executor,
        )
        return compute_excess(result.best[name] for name in SPACE.names) / MEDIAN_EXCESS


def benchmark_quality(run_count, repeat_count=10):
    print("| tuner | regret | minus irace's (95%) |\n|---|---|---|")
    regrets = {}
    for tuner in ("irace", "auto:asynchronous=true", "iterated-race:asynchronous=true"):
        regrets[tuner] = np.array(
            [measure_simulated_regret(tuner, run_count, seed) for seed in range(repeat_count)]
        )
        mean, low, high = tunery.mean_interval(regrets[tuner] - regrets["irace"])
        print(
            f"| `{tuner}` | {regrets[tuner].mean():.4f} | {mean:+.4f} ({low:+.4f} to {high:+.4f}) |",
            flush=True,
        )


def compute_trivial_cost(config, instance, seed):
    return math.fsum(config.values()) + seed % 7


def measure_throughput(tuner, run_count, scheduler):
    """Return the runs per second of a whole tuning."""
    with tempfile.TemporaryDirectory() as output_directory:
        start_time = time.perf_counter()
        result = tunery.tune(
            compute_trivial_cost,
            SPACE,
            instances=range(INSTANCE_COUNT),
            tuner=tuner,
            runs=run_count,
            test_trials=0,
            scheduler=scheduler,
            out=output_directory,
            progress=False,
        )
        return result.runs / (time.perf_counter() - start_time)


def benchmark_throughput():
    print("| tuner | runs | runs per second on Dask | locally |\n|---|---|---|---|")
    with start_loopback_cluster(2, 1) as cluster:
        for tuner, run_count in THROUGHPUT_CASES:
            dask_rate = measure_throughput(tuner, run_count, cluster.scheduler_address)
            local_rate = measure_throughput(tuner, run_count, None)
            print(f"| `{tuner}` | {run_count:,} | {dask_rate:,.0f} | {local_rate:,.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=20_000)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument(
        "--only", choices=["busy", "quality", "pace"], help="utilisation, regret or throughput"
    )
    arguments = parser.parse_args()
    if arguments.only in (None, "busy"):
        benchmark_utilisation(arguments.runs, arguments.repeats)
    if arguments.only in (None, "quality"):
        benchmark_quality(arguments.runs)
    if arguments.only in (None, "pace"):
        benchmark_throughput()


if __name__ == "__main__":
    main()
