"""The same scenario in tunery and in irace itself: active parameters, forbidden configs and command lines."""

import csv
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import write_file

import tunery
from tunery.core.target import Job

PARAMETER_TABLE = """
mode  "--"        c ("x1", "x2", "two words")
level "--level "  o (2, 10, 30)
freq  "--freq="   o (0, 0.0001, 0.001, 100000)
size  "-n "       i,log (1, 1000000)
tiny  "--tiny "   r,log (0.000001, 1)   | mode != "x2"
part  "--part "   i (0, "size / 3")     | size %% 2 == 0 | level > 2
share "--share "  r ("min(tiny, 0.5)", 2)
fixed "--fixed "  c (on)                | freq %in% c(0.0001, 0.001, 100000)
deep  ""          c ("", "--deep")      | !(fixed == "on") | is.na(part)
deep2 "--d2 "     i (-5, 5)             | !(fixed %in% c("on")) & as.numeric(level) >= 10

[forbidden]
tiny < 0.00001 & mode == "x1"
deep2 > 3 | (part == 0 & level == 30)

[global]
digits = 6
"""
R_CLASSIFY_POINTS = """
p <- irace::readParameters("parameters.txt")
points <- read.csv("points.csv", colClasses = "character", na.strings = character(0), check.names = FALSE)
for (name in p$names_numeric) points[[name]] <- as.numeric(points[[name]])
for (i in seq_len(nrow(points))) {
  row <- points[i, , drop = FALSE]
  for (q in p$get_ordered())
    if (!irace:::conditionsSatisfied(q$condition, row) || anyNA(row[all.vars(q$domain)])) row[[q$name]] <- NA
  allowed <- nrow(irace:::checkForbidden(row, p$forbidden)) == 1
  cat(if (allowed) p$names[!is.na(unlist(row[p$names]))] else "forbidden", "\\n")
}
"""

pytestmark = pytest.mark.slow


def run_r(rscript, code):
    process = subprocess.run([rscript, write_file("code.R", code)], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout


def assert_irace_agrees(rscript, space, names=None):
    unconditional_space = tunery.Space(
        [p if getattr(p, "dependent", 0) else type(p)(**{**get_field_values(p), "when": None}) for p in space]
    )
    points = [
        {name: config.get(name, 0) for name in space.names}
        for config in unconditional_space.sample(300, np.random.default_rng(0))
    ]
    with open("points.csv", "w") as file:
        rows = ([str(v).lower() if isinstance(v, bool) else v for v in point.values()] for point in points)
        csv.writer(file).writerows([names or space.names, *rows])
    irace_results = [
        line.split() for line in run_r(rscript, R_CLASSIFY_POINTS).splitlines() if not line.startswith("#")
    ]
    renamed = dict(zip(space.names, names or space.names, strict=True))
    assert irace_results == [
        [renamed[name] for name in config] if config else ["forbidden"] for config in space.adapt(points)
    ]


def get_field_values(parameter):
    return {name: getattr(parameter, name) for name in parameter.__dataclass_fields__ if name != "kind"}


def test_active_parameters_and_forbidden_configs_match_irace(rscript):
    assert_irace_agrees(rscript, tunery.read_space(write_file("parameters.txt", PARAMETER_TABLE)))


@pytest.mark.parametrize("name", ["acotsp-irace.txt", "spear-irace.txt", "template-irace.txt"])
def test_public_spaces_match_irace(rscript, shared, name):
    assert_irace_agrees(
        rscript, tunery.read_space(write_file("parameters.txt", (shared / "data/spaces" / name).read_text()))
    )


def test_irace_reads_a_written_space_as_equivalent(rscript):
    space = tunery.Space(
        [
            tunery.Ordinal("my-level", ["low", "mid", "high"]),
            tunery.Ordinal("k", [2, 10, 100000]),
            tunery.Categorical("on", [True, False], when="k > 2"),
            tunery.Real("x", 0, 1, when='`my-level` >= "mid" and not on'),
            tunery.Integer("n", 1, 9, when="k * x > 4 or k == 100000"),
        ],
        ["n in [1, 2] and on"],
    )
    tunery.write_space(space, "parameters.txt")
    assert_irace_agrees(rscript, space, ["my_level", "k", "on", "x", "n"])


@pytest.mark.parametrize(
    "settings",
    [
        'trainInstancesDir = "./inst"\ntrainInstancesFile = "list.txt"',
        'trainInstancesDir = "inst"\nboundMax = 100000\nexecDir = "inst"',
        'trainInstancesFile = "list.txt"\ntargetRunnerLauncher = "/bin/sh"\n'
        'targetCmdline = "{targetRunner} {configurationID} {instanceID} {seed} {instance} --x=1 {targetRunnerArgs}"',
    ],
)
def test_command_lines_match_irace(rscript, settings, tmp_path):
    write_file("parameters.txt", PARAMETER_TABLE)
    write_file("list.txt", "a.tsp --opt 5\nsub/b.tsp\n")
    for name in ("a.tsp", "sub/b.tsp"):
        write_file(f"inst/{name}", name)
    write_file(
        "target-runner",
        f'#!/bin/sh\n(printf "%s\\t" "$@"; echo) >> {tmp_path}/calls\necho $1\n',
        executable=True,
    )
    write_file(
        "scenario.txt",
        f"{settings}\nmaxExperiments = 120\nnbIterations = 1\nseed = 1\nlogFile = '{tmp_path}/log.Rdata'",
    )
    export = 'write.csv(irace::read_logfile("log.Rdata")$allConfigurations, "configs.csv", row.names = FALSE)'
    run_r(rscript, f'invisible(irace::irace(irace::readScenario("scenario.txt")))\n{export}')
    scenario = tunery.load_scenario("scenario.txt").scenario
    with open("configs.csv") as file:
        rows = {
            row[".ID."]: {k: v for k, v in row.items() if k[0] != "." and v != "NA"}
            for row in csv.DictReader(file)
        }
    calls = [line.split("\t")[:-1] for line in Path("calls").read_text().splitlines()]
    assert len(calls) > 80
    for call in calls:
        config, instance = scenario.space.config(rows[call[0]]), scenario.instances[int(call[1]) - 1]
        job = Job(config, instance, int(call[2]), scenario.cutoff, int(call[0]), call[1])
        assert shlex.split(scenario.target.explain(job))[-len(call) :] == call
