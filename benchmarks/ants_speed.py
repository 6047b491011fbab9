"""Time and tour quality of acs-tsp and aco-tsp beside ACOTSP, at equal settings and numbers of tours.

    python benchmarks/ants_speed.py ACOTSP [ACOTSP ...] DATA [--seconds S] [--only TEXT] [--long-lists]

DATA is a directory that holds the TSPLIB files below, at any depth. Of several builds of ACOTSP the one that
is fastest on a row's first seeds counts. Times are CPU time from the first tour to the last, with the
pheromone's set-up and without reading the instance. The exit status is 1 if a row is under 3 times as fast
(twice with local search), or its gap is worse beyond noise (at 95% for all rows together).
"""

import argparse
import math
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

from scipy import stats

from tunery.core.config import Config
from tunery.core.target import Instance, Job
from tunery.targets.ants import AcoTsp, AcsTsp

INSTANCES = ["kroA100", "lin318", "pcb442", "rat783", "pr2392"]
MIN_SEEDS = 3
MAX_SEEDS = 150
FLAGS = {"ants": "-m", "alpha": "-a", "beta": "-b", "rho": "-e", "xi": "--xi", "q0": "-q"}
FLAGS |= {"localsearch": "-l", "nnls": "-k", "dlb": "-d"}


class BenchmarkCase(NamedTuple):
    target: AcsTsp | AcoTsp
    config: dict[str, Any]
    candidates: int = 20

    @property
    def has_local_search(self) -> bool:
        return bool(self.config.get("localsearch"))


ACS = {"ants": 10, "alpha": 1, "beta": 2, "rho": 0.1, "q0": 0.9}
ACS_CONFIGS = {
    "acs-tsp, default": ACS | {"xi": 0.1},
    "acs-tsp, steep": {"ants": 10, "alpha": 2.5, "beta": 6.5, "rho": 0.5, "xi": 0.5, "q0": 0.3},
}
FLAT = {"ants": 10, "alpha": 1, "beta": 1, "rho": 0.5, "xi": 0.5, "q0": 0.01}  # our worst case
MMAS = {"algorithm": "mmas", "localsearch": 0, "ants": 25, "alpha": 1, "beta": 2, "rho": 0.2, "q0": 0}
SEARCH = {"nnls": 20, "dlb": 1}
CASES = {label: BenchmarkCase(AcsTsp(tours=2500), config) for label, config in ACS_CONFIGS.items()} | {
    "acs": BenchmarkCase(AcoTsp(tours=2500), ACS | {"algorithm": "acs", "localsearch": 0}),
    "mmas": BenchmarkCase(AcoTsp(tours=2500), MMAS),
    "as": BenchmarkCase(AcoTsp(tours=2500), MMAS | {"algorithm": "as", "rho": 0.5}),
    "mmas, 2-opt": BenchmarkCase(AcoTsp(tours=1000), MMAS | SEARCH | {"localsearch": 1}),
    "mmas, 3-opt": BenchmarkCase(AcoTsp(tours=500), MMAS | SEARCH | {"localsearch": 3}),
}


class Run(NamedTuple):
    length: float
    seconds: float


class Comparison(NamedTuple):
    table_cells: str
    speedup: float
    difference: float  # of the mean gaps, ours minus ACOTSP's
    variance: float
    p_value: float  # the p-value of our gap being worse


def run_acotsp(binary: Path, file: Path, case: BenchmarkCase, seed: int) -> Run:
    config = {"algorithm": "acs", "localsearch": 0} | case.config
    command = [binary.resolve(), "-i", file.resolve(), f"--{config.pop('algorithm')}"]
    command += ["-g", case.candidates, "-s", case.target.tours, "-t", 0, "-r", 1, "--seed", seed]
    command += ["--quiet", *(word for name, value in config.items() for word in (FLAGS[name], value))]
    with tempfile.TemporaryDirectory() as working_directory:
        output = subprocess.check_output([str(word) for word in command], cwd=working_directory, text=True)
    (length,) = re.findall(r"try 0, Best (\d+)", output)
    (seconds,) = re.findall(r"t_avgtotal = ([\d.]+)", output)
    return Run(float(length), float(seconds))


def compute_median_time(runs: list[Run]) -> float:
    return statistics.median(run.seconds for run in runs)


def compare_solvers(binaries: list[Path], file: Path, case: BenchmarkCase, seconds: float) -> Comparison:
    problem = case.target.load(Instance(file.stem, file))
    if not problem.is_optimum_known:
        sys.exit(f"{file} is not the published instance.")
    candidate_fraction = case.candidates / len(problem.graph.distances)
    config = Config(
        case.config | ({"candidates": candidate_fraction} if isinstance(case.target, AcsTsp) else {})
    )
    own_runs: list[Run] = []
    builds: dict[Path, list[Run]] = {binary: [] for binary in binaries}
    elapsed_seconds = 0.0
    for seed in range(1, MAX_SEEDS + 1):  # interleaved, so that machine load affects both equally
        start = time.process_time()
        length = case.target.run(Job(config, problem, seed)).metrics["length"]
        own_runs.append(Run(length, time.process_time() - start))
        for binary, runs in builds.items():
            runs.append(run_acotsp(binary, file, case, seed))
        elapsed_seconds += sum(runs[-1].seconds for runs in [own_runs, *builds.values()])
        if elapsed_seconds > seconds / 4:
            builds = dict([min(builds.items(), key=lambda build: compute_median_time(build[1]))])
        if elapsed_seconds > seconds and seed >= MIN_SEEDS:
            break
    return summarise_runs(own_runs, min(builds.values(), key=compute_median_time), problem.reference)


def summarise_runs(own_runs: list[Run], acotsp_runs: list[Run], optimum: float) -> Comparison:
    own_gaps, acotsp_gaps = (
        [100 * (run.length / optimum - 1) for run in runs] for runs in (own_runs, acotsp_runs)
    )
    speedup = compute_median_time(acotsp_runs) / compute_median_time(own_runs)
    difference = statistics.mean(own_gaps) - statistics.mean(acotsp_gaps)
    variance = (statistics.variance(own_gaps) + statistics.variance(acotsp_gaps)) / len(own_runs)
    if variance == 0:  # always the optimum, or always the nearest-neighbour tour
        interval, p_value = f"{difference:+.2f}, no spread", float(difference <= 0)
    else:
        low, high = stats.ttest_ind(own_gaps, acotsp_gaps, equal_var=False).confidence_interval()
        interval = f"{low:+.2f} to {high:+.2f}"
        p_value = stats.ttest_ind(own_gaps, acotsp_gaps, equal_var=False, alternative="greater").pvalue
    table_cells = (
        f"{len(own_runs)} | {1000 * compute_median_time(own_runs):.1f} | "
        f"{1000 * compute_median_time(acotsp_runs):.1f} | {speedup:.1f} | "
        f"{statistics.mean(own_gaps):.2f} | {statistics.mean(acotsp_gaps):.2f} | {interval}"
    )
    return Comparison(table_cells, speedup, difference, variance, p_value)


def make_long_list_cases() -> list[tuple[str, str, BenchmarkCase]]:
    return [
        (name, f"{label}, {size} candidates", BenchmarkCase(AcsTsp(tours=2500), config, size))
        for label, config in (ACS_CONFIGS | {"acs-tsp, flat": FLAT}).items()
        for name, size in [("kroA100", 10), ("kroA100", 80), ("pcb442", 44), ("pcb442", 354)]
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("acotsp", type=Path, nargs="+")
    parser.add_argument("data", type=Path)
    parser.add_argument("--seconds", type=float, default=6, help="CPU time to spend on the seeds of a row")
    parser.add_argument("--only", default="", help="the rows whose instance or setting has this text")
    parser.add_argument("--long-lists", action="store_true", help="10%% and 80%% of the cities, not 20")
    arguments = parser.parse_args()
    rows = [(name, label, case) for label, case in CASES.items() for name in INSTANCES]
    rows = [
        row
        for row in (make_long_list_cases() if arguments.long_lists else rows)
        if arguments.only in str(row[:2])
    ]
    if not rows:
        parser.error(f"no row has '{arguments.only}'")
    files = {name: next(arguments.data.rglob(f"{name}.tsp"), None) for name, _, _ in rows}
    if missing := [name for name, file in files.items() if file is None]:
        parser.error(f"{arguments.data} lacks {', '.join(missing)}")
    print("| setting | instance | seeds | ms | ACOTSP ms | speed | gap | ACOTSP gap | difference |")
    print("|---" * 9 + "|")
    passed = True
    groups: dict[str, list[Comparison]] = {}
    for name, label, case in rows:
        result = compare_solvers(arguments.acotsp, files[name], case, arguments.seconds)
        print(f"| {label} | {name} | {result.table_cells} |", flush=True)
        passed &= result.speedup >= (2 if case.has_local_search else 3) and result.p_value > 0.05 / len(rows)
        groups.setdefault("with" if case.has_local_search else "without", []).append(result)
    for word, results in groups.items():
        mean = statistics.mean(result.difference for result in results)
        margin = 1.96 * math.sqrt(sum(result.variance for result in results)) / len(results)
        print(
            f"Mean difference {word} local search: {mean:+.2f} ({mean - margin:+.2f} to {mean + margin:+.2f})"
        )
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
