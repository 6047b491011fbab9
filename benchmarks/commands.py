"""Time every command and its Python function, at a typical input size and at ten times that size.

    python benchmarks/commands.py [--only PATTERN]

Inputs are generated: a mixed space with conditions, and instances with features, for a function that takes
microseconds. The times are therefore tunery's overhead. A command's time includes start-up; a function is timed
after the libraries have loaded.
"""

import argparse
import contextlib
import io
import itertools
import re
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tunery

SOLVER_SOURCE = """
def solve(config, instance, seed):
    optimum = 0.2 + int(instance) % 7 / 10
    errors = [(value - optimum) ** 2 / k for k, value in enumerate(config.values(), 1) if type(value) is float]
    return sum(errors) + hash((seed, errors[0])) % 97 / 970
"""
PARAMETER_TEMPLATES = [
    '{{ type = "real", range = [0, 1], default = 0.95 }}',
    '{{ values = ["a", "b", "c"], default = "a" }}',
    """{{ type = "real", range = [0, 1], default = 0.9, when = 'p{parent} != "c"' }}""",
    '{{ type = "integer", range = [1, 500], log = true, default = 9 }}',
]
UNUSED_PATHS = (f"out-{number}" for number in itertools.count())


def write_scenario(parameter_count=12, instance_count=30):
    """Write a scenario file and a feature file with the same stem, and return the scenario's path."""
    stem = f"s-{parameter_count}-{instance_count}"
    instances = list(range(2 * instance_count))
    features = "".join(f"{instance},{instance % 7},{instance}\n" for instance in instances)
    Path(f"{stem}.csv").write_text(f"name,kind,size\n{features}")
    lines = [f"instances = {instances[:instance_count]}", f"test_instances = {instances[instance_count:]}"]
    lines += [f'features = "{stem}.csv"', "[target]", 'function = "solver.py:solve"', "[parameters]"]
    for index in range(parameter_count):
        template = PARAMETER_TEMPLATES[index % len(PARAMETER_TEMPLATES)]
        lines.append(f"p{index} = {template.format(parent=index - 1)}")
    Path(f"{stem}.toml").write_text("\n".join(lines) + "\n")
    return f"{stem}.toml"


def ensure_result(run_count, tuner="iterated-race", parameter_count=12):
    """Return the directory of a finished tuning, and run that tuning if it does not exist."""
    directory = f"stored-{run_count}-{tuner}-{parameter_count}"
    if not Path(directory).exists():
        tunery.tune(
            write_scenario(parameter_count), tuner=tuner, runs=run_count, out=directory, progress=False
        )
    return directory


# A call is a function that returns the command, the positional arguments and the options for one measurement.


def make_call(command, *arguments, **options):
    return lambda: (command, arguments, options)


def make_writing_call(command, *arguments, **options):
    """Make a call with a new output directory per measurement, so that it does not resume."""
    return lambda: (command, arguments, {**options, "out": next(UNUSED_PATHS)})


def make_resume_call(run_count):
    """Make a call that extends a finished tuning by ten runs per measurement, and so replays all of its runs."""
    directory = ensure_result(run_count, "random")
    budgets = itertools.count(run_count + 10, 10)
    return lambda: ("tune", [write_scenario()], {"tuner": "random", "runs": next(budgets), "out": directory})


def make_convert_call(parameter_count):
    source = write_scenario(parameter_count)
    return lambda: ("convert", [source, f"{next(UNUSED_PATHS)}.txt"], {})


def make_compare_call(tuner_count, repeat_count):
    tuners = [f"random:trials={count}" for count in range(1, tuner_count + 1)]
    return make_writing_call("compare", write_scenario(), tuners=tuners, runs=200, repeats=repeat_count)


def make_recommend_call(parameter_count):
    result = ensure_result(500, "per-instance", parameter_count)
    return make_call(
        "recommend", result, "3", features=Path(write_scenario(parameter_count)).with_suffix(".csv")
    )


#: The command and the quantity that is scaled, its typical size, and a function from a size to a call.
SCALED_CASES = [
    ("tune: runs", 1000, lambda n: make_writing_call("tune", write_scenario(), runs=n)),
    ("tune: parameters", 12, lambda n: make_writing_call("tune", write_scenario(n), runs=1000)),
    (
        "tune: instances",
        1000,
        lambda n: make_writing_call("tune", write_scenario(instance_count=n), runs=1000),
    ),
    (
        "tune, iterated-race: parameters",
        100,
        lambda n: make_writing_call("tune", write_scenario(n), tuner="iterated-race", runs=3000),
    ),
    (
        "tune, per-instance: runs",
        500,
        lambda n: make_writing_call("tune", write_scenario(), tuner="per-instance", runs=n),
    ),
    ("tune, resumed: stored runs", 100_000, make_resume_call),
    ("compare: tuners", 2, lambda n: make_compare_call(n, 5)),
    ("compare: repeats", 5, lambda n: make_compare_call(2, n)),
    (
        "sensitivity: parameters",
        12,
        lambda n: make_writing_call("sensitivity", write_scenario(n), method="morris"),
    ),
    ("ablate: parameters", 12, lambda n: make_writing_call("ablate", ensure_result(1000, parameter_count=n))),
    ("run: instances", 1000, lambda n: make_call("run", write_scenario(instance_count=n))),
    ("check: parameters", 100, lambda n: make_call("check", write_scenario(n))),
    ("convert: parameters", 100, make_convert_call),
    ("recommend: parameters", 12, make_recommend_call),
    ("report: stored runs", 100_000, lambda n: make_call("report", ensure_result(n, "random"))),
    ("report: parameters", 12, lambda n: make_call("report", ensure_result(1000, parameter_count=n))),
    (
        "export: stored runs",
        100_000,
        lambda n: make_call("export", ensure_result(n, "random"), output="runs.csv"),
    ),
]
#: The command lines whose input has no size.
FIXED_COMMANDS = [
    "--help",
    "plugins",
    "init {path}",
    "new-plugin {path} --kind tuner",
    "study robust-settings --quick --out {path}",
]


def time_process(arguments):
    start_time = time.perf_counter()
    subprocess.run([sys.executable, "-m", "tunery", *arguments], check=True, capture_output=True)
    return time.perf_counter() - start_time


def time_command(call):
    command, arguments, options = call()
    flags = []
    for name, values in options.items():
        for value in values if isinstance(values, list) else [values]:
            flags += ["--tuner" if name == "tuners" else f"--{name}", str(value)]
    return time_process([command, *arguments, *flags])


def time_function(call):
    command, arguments, options = call()
    function = getattr(tunery, command)
    start_time = time.perf_counter()
    with contextlib.redirect_stderr(io.StringIO()):
        function(*arguments, **options)
    return time.perf_counter() - start_time


def run_cases(pattern):
    """Time the cases that match the regular expression `pattern`, in the working directory."""
    Path("solver.py").write_text(SOLVER_SOURCE)
    tunery.report(tunery.tune(write_scenario(), runs=100, progress=False))  # loads the libraries
    print("| command: scaled quantity | from | command, s | tenfold | function, s | tenfold |")
    print("|---|---|---|---|---|---|")
    for label, size, make_sized_call in SCALED_CASES:
        if re.search(pattern, label):
            calls = [make_sized_call(size), make_sized_call(10 * size)]
            times = [f"{timer(call):.2f}" for timer in (time_command, time_function) for call in calls]
            print(f"| {label} | {size:,} | {' | '.join(times)} |", flush=True)
    for line in FIXED_COMMANDS:
        if re.search(pattern, line):
            arguments = shlex.split(line.format(path=next(UNUSED_PATHS)))
            print(f"| {arguments[0]} | | {time_process(arguments):.2f} | | | |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", default="", metavar="PATTERN")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as working_directory, contextlib.chdir(working_directory):
        run_cases(arguments.only)


if __name__ == "__main__":
    main()
