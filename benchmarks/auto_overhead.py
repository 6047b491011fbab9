"""Measure the overhead and memory of `auto` at 1,000 to 100,000 runs, and of SMAC at 1,000.

    python benchmarks/auto_overhead.py [SCENARIO...] [--repeats N]

Each measurement is a whole `tunery tune` command on a simulated target that takes microseconds. Times are the CPU
times of the command and its child processes, including start-up. The cases are interleaved, and the table shows
medians.
"""

import argparse
import os
import subprocess
import sys
import tempfile

import numpy as np

#: The tuner and the run count of each case. The first is the baseline.
CASES = [("smac", 1000), ("auto", 1000), ("auto", 20_000), ("auto", 100_000)]


def measure_command(scenario, tuner, run_count):
    """Return the CPU milliseconds per run, and the peak memory of the largest process in MB."""
    with tempfile.TemporaryDirectory() as output_directory:
        command = [
            sys.executable,
            "-m",
            "tunery",
            "tune",
            scenario,
            "--tuner",
            tuner,
            "--runs",
            str(run_count),
        ]
        command += ["--workers", "1", "--test-trials", "0", "--quiet", "--out", output_directory]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{tuner} failed on {scenario}")
    return 1000 * (usage.ru_utime + usage.ru_stime) / run_count, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenarios", nargs="*", default=["conditional", "irrelevant"])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print("| scenario | tuner | runs | ms per run | against SMAC | peak MB |\n|---|---|---|---|---|---|")
    for scenario in arguments.scenarios:
        samples = [[measure_command(scenario, *case) for case in CASES] for _ in range(arguments.repeats)]
        medians = np.median(samples, axis=0)
        baseline_milliseconds = medians[0, 0]
        for (tuner, run_count), (milliseconds, megabytes) in zip(CASES, medians, strict=True):
            print(
                f"| `{scenario}` | `{tuner}` | {run_count:,} | {milliseconds:.2f} "
                f"| 1/{baseline_milliseconds / milliseconds:.0f} | {megabytes:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
