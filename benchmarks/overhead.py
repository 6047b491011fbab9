"""Measure a tuner's overhead per run on a trivial target, against R irace.

    python benchmarks/overhead.py [TUNER...] [--runs 10000] [--repeats 5]
    python benchmarks/overhead.py --scale

Both tools tune the same ten parameters and store their runs. The time covers the tuning call, after the libraries
have loaded; for tunery that includes starting and stopping its workers. irace is timed if Rscript is on the PATH.
--scale measures `random` at up to a million runs.
"""

import argparse
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import tunery

WARM_UP_RUN_COUNT = 500
SCALE_RUN_COUNTS = (10_000, 100_000, 1_000_000)
PARAMETERS = "\n".join(
    [
        *(f'x{i} "" r (0, 1)' for i in range(5)),
        *(f'n{i} "" i (1, 100)' for i in range(2)),
        *(f'c{i} "" c (a, b, c)' for i in range(2)),
        'q "" r (0, 1) | c0 == "a"',
    ]
)
# The cost depends on one parameter and on noise, so that races eliminate configs at a typical rate.
IRACE_SCRIPT = """
runner <- function(experiment, scenario) {
  x <- experiment$configuration$x0
  list(cost = x + (experiment$seed * x) %%%% 1)
}
scenario <- list(parameterFile = "parameters.txt", targetRunner = runner, instances = 1:20, quiet = TRUE, seed = %d)
invisible(irace::irace(c(scenario, maxExperiments = 500)))
seconds <- system.time(irace::irace(c(scenario, maxExperiments = %d)))[["elapsed"]]
cat("\\n", seconds / nrow(irace::read_logfile("irace.Rdata")$state$experiment_log))
"""


def compute_trivial_cost(config, instance, seed):
    return config["x0"] + seed * config["x0"] % 1


def time_tunery(tuner, run_count, worker_count, seed):
    """Return the wall seconds per run of one tuning."""
    with tempfile.TemporaryDirectory() as directory:
        space_path = Path(directory, "parameters.txt")
        space_path.write_text(PARAMETERS)
        start_time = time.perf_counter()
        result = tunery.tune(
            compute_trivial_cost,
            space_path,
            instances=range(20),
            tuner=tuner,
            runs=run_count,
            seed=seed,
            workers=worker_count,
            test_trials=0,
            out=Path(directory, "out"),
            progress=False,
        )
        return (time.perf_counter() - start_time) / result.runs


def time_irace(run_count, seed):
    """Return the wall seconds per run of one tuning by R irace."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "parameters.txt").write_text(PARAMETERS + "\n")
        Path(directory, "run.R").write_text(IRACE_SCRIPT % (seed, run_count))
        process = subprocess.run(
            ["Rscript", "run.R"], cwd=directory, capture_output=True, text=True, check=True
        )
        return float(process.stdout.split()[-1])


def benchmark_tuners(tuners, run_count, repeat_count, worker_count):
    timers = {"R irace": partial(time_irace, run_count)} if shutil.which("Rscript") else {}
    for tuner in tuners:
        time_tunery(tuner, WARM_UP_RUN_COUNT, worker_count, seed=0)
        timers[tuner] = partial(time_tunery, tuner, run_count, worker_count)
    samples = [{name: timer(seed) for name, timer in timers.items()} for seed in range(1, repeat_count + 1)]
    medians = {name: statistics.median(sample[name] for sample in samples) for name in timers}
    baseline = next(iter(medians))
    for name, seconds in medians.items():
        print(f"{name:16} {seconds * 1e6:7.1f} us per run   {seconds / medians[baseline]:.2f} of {baseline}")


def benchmark_scaling(worker_count):
    time_tunery("random", WARM_UP_RUN_COUNT, worker_count, seed=0)
    rss_units_per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
    for run_count in SCALE_RUN_COUNTS:
        seconds = time_tunery("random", run_count, worker_count, seed=1)
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / rss_units_per_megabyte
        print(
            f"{run_count:>9,} runs {seconds * 1e6:7.1f} us per run   peak memory of the driver {megabytes:.0f} MB"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tuners", nargs="*", default=["iterated-race"])
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--scale", action="store_true")
    arguments = parser.parse_args()
    if arguments.scale:
        benchmark_scaling(arguments.workers)
    else:
        benchmark_tuners(arguments.tuners, arguments.runs, arguments.repeats, arguments.workers)


if __name__ == "__main__":
    main()
