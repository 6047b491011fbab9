"""Measure the target time that adaptive capping saves when `iterated-race` tunes MiniSat (examples/minisat).

    python benchmarks/capping.py [--seconds 60] [--repeats 8] [--out DIR]

The budget is --seconds of target time without capping, and half of that with capping. Both variants use the
t-test, run the same trials in each repeat and are tested on the same held-out formulas.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import tunery

EXAMPLE_DIRECTORY = Path(__file__).parent.parent / "examples" / "minisat"


def get_par10_milliseconds(summaries, contender):
    """Return the test PAR10 of `contender`, "tuned" or "default", in each tuning."""
    return np.array([1000 * summary["test"][contender] for summary in summaries])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--repeats", type=int, default=8)
    parser.add_argument("--out", type=Path, default=Path("tunery-results/capping"))
    arguments = parser.parse_args()

    subprocess.run([sys.executable, EXAMPLE_DIRECTORY / "generate.py", arguments.out], check=True)
    scenario = shutil.copy(EXAMPLE_DIRECTORY / "scenario.toml", arguments.out)
    summaries_by_capping = {True: [], False: []}
    for seed in range(arguments.repeats):
        for capping, seconds in ((True, arguments.seconds / 2), (False, arguments.seconds)):
            result = tunery.tune(
                scenario,
                tuner=f"iterated-race:test=t,capping={capping}",
                target_seconds=seconds,
                seed=seed,
                test_trials=100,
                out=arguments.out / f"{capping}-{seconds:g}-{seed}",
                progress=False,
            )
            summaries_by_capping[capping].append(result.summary)

    par10 = {}
    for capping, summaries in summaries_by_capping.items():
        par10[capping] = get_par10_milliseconds(summaries, "tuned")
        target_seconds = np.mean([summary["target_seconds"] for summary in summaries])
        run_count = np.mean([summary["runs"] for summary in summaries])
        print(
            f"capping {capping!s:5}  {target_seconds:5.1f} target s  {run_count:6.0f} runs  "
            f"test PAR10 {par10[capping].mean():.2f} ms"
        )
    default_par10 = get_par10_milliseconds(summaries_by_capping[True], "default")
    print(f"the default's test PAR10: {default_par10.mean():.2f} ms")
    mean, low, high = tunery.mean_interval(par10[True] - par10[False])
    print(f"with minus without capping: {mean:.2f} ms (95% interval {low:.2f} to {high:.2f})")


if __name__ == "__main__":
    main()
