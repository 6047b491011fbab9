"""Run the benchmarks behind the manual's measurements, and print their results.

    python benchmarks/figures.py [NAME...] [--acotsp PROGRAM --data DIRECTORY]

Together they take about six hours on two idle cores; the comparisons among them resume. A benchmark with a
missing requirement is skipped with a message.
"""

import argparse
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

#: Each benchmark's command line, and the programs, Python packages and flags that it requires.
BENCHMARKS = {
    "overhead": (
        "overhead.py iterated-race paramils paramils:variant=basic evoca random --repeats 9",
        "Rscript",
    ),
    "overhead-at-scale": ("overhead.py --scale", ""),
    "auto-overhead": ("auto_overhead.py", "smac"),
    "programs": ("runner_overhead.py", "cc Rscript"),
    "commands": ("commands.py", ""),
    "busy-workers": ("busy_workers.py", "cc Rscript distributed"),
    "comparison-cores": ("compare_utilisation.py", ""),
    "capping": ("capping.py", "minisat"),
    "pa-cga": ("pacga_speed.py", "cc"),
    "ants": ("ants_speed.py", "--acotsp --data"),
    "fidelity": ("irace_fidelity.py", "Rscript"),
    "headline": ("headline/run.py", "minisat Rscript smac optuna"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--acotsp", help="an ACOTSP executable")
    parser.add_argument("--data", help="a directory with the TSPLIB files")
    arguments = parser.parse_args()
    if unknown_names := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {', '.join(unknown_names)}")
    flag_values = {"--acotsp": arguments.acotsp, "--data": arguments.data}

    def is_available(requirement):
        return flag_values.get(requirement) or shutil.which(requirement) or find_spec(requirement)

    failed_names = []
    for name in arguments.names or BENCHMARKS:
        command_line, requirements = BENCHMARKS[name]
        print(f"\n## {name}\n", flush=True)
        if missing := [item for item in requirements.split() if not is_available(item)]:
            print(f"Skipped: it requires {', '.join(missing)}.")
            continue
        script, *script_arguments = command_line.split()
        script_arguments += [flag_values[item] for item in requirements.split() if item in flag_values]
        if subprocess.run([sys.executable, Path(__file__).parent / script, *script_arguments]).returncode:
            failed_names.append(name)
    if failed_names:
        raise SystemExit(f"Failed: {', '.join(failed_names)}")


if __name__ == "__main__":
    main()
