"""irace scenarios. tests/integration/external compares them with irace itself."""

import shlex
from pathlib import Path

import pytest
from support import write_file

import tunery
from tunery import TuneryError

PARAMETERS = 'kind "--" c (fast, slow)\nn "--n " i (1, 20)\nq "--q=" r (0, 1) | kind == "slow"\n'
LOG = 'echo "$@" >> calls\n'


def write_irace_scenario(scenario, runner=LOG + "echo $7"):
    write_file("s/parameters.txt", PARAMETERS)
    write_file("s/target-runner", f"#!/bin/sh\n{runner}\n", executable=True)
    for name in ("a.tsp", "more/b.tsp"):
        write_file(f"s/Instances/{name}", name)
    return write_file("s/scenario.txt", scenario)


def read_calls(directory="s"):
    return [line.split() for line in Path(directory, "calls").read_text().splitlines()]


def test_scenario_runs_with_instance_lists_arguments_and_initial_configs(tmp_path):
    write_file("s/train.txt", "a.tsp --opt 5 # a comment\n\nmore/b.tsp\n")
    write_file("s/first.txt", 'kind\tn  q\n"slow" 7 0.00001\nfast 9 NA\n')
    path = write_irace_scenario(
        'trainInstancesDir <- "./Instances"; trainInstancesFile = "train.txt"\ntestInstancesDir = "Instances/more"\n'
        "configurationsFile = 'first.txt'\nmaxExperiments = 100 # runs\nsampleInstances = FALSE\ntestNbElites = 2\n",
        LOG + 'for word; do test "$before" = --n && echo $word; before=$word; done; exit 0',
    )
    result = tunery.tune(path)
    first, last = read_calls()[0], read_calls()[-1]
    assert first[:2] + first[3:] == [
        "1",
        "1",
        f"{tmp_path}/s/Instances/a.tsp",
        "--opt",
        "5",
        "--slow",
        "--n",
        "7",
        "--q=0.00001",
    ]
    assert last[1] == "1t"
    assert result.best["n"] <= 2
    assert (result.summary["workers"], len(result.test["others"])) == (1, 1)


def test_capping_passes_integer_bounds_and_counts_the_reported_time():
    runner = LOG + "t=$(($8 * 3)); test $t -gt $5 && t=$5; echo $t $t"
    result = tunery.tune(
        write_irace_scenario("maxTime = 6000\nboundMax = 40\nboundPar = 10\nparallel = 2", runner),
        test_trials=4,
    )
    assert {"ok", "capped", "timeout"} == set(result.summary["statuses"])
    assert all(call[4].isdigit() for call in read_calls())
    assert 5400 < result.summary["target_seconds"] <= 6040
    assert set(result.history.query("status == 'timeout'").cost) == {400}
    assert result.best["n"] == 1


def test_bound_without_capping_does_not_cause_a_timeout():
    assert set(tunery.run(write_irace_scenario("boundMax = 5", "echo 77 5")).cost) == {77}


def test_bound_is_at_most_bound_max_and_passed_only_if_the_file_sets_it():
    tunery.run(write_irace_scenario("maxTime = 99\nboundMax = 0.5", LOG + "echo 0.1 0.1"))
    tunery.run(write_irace_scenario(""), cutoff=5)
    assert [call[4] for call in read_calls()] == ["0.5", "0.5", "--slow", "--slow"]


def test_infinite_cost_rejects_the_config():
    result = tunery.tune(
        write_irace_scenario("maxExperiments = 150", "test $7 -lt 5 -a $2 = 2 && echo Inf || echo $7"),
        test_trials=0,
    )
    assert result.best["n"] >= 5
    assert result.summary["statuses"]["rejected"]


def test_launcher_and_custom_command_line_are_used():
    path = write_irace_scenario(
        'targetRunnerLauncher = "/bin/sh"\n'
        'targetCmdline = "-e {targetRunner} --seed={seed} {targetRunnerArgs} {instance}"'
    )
    words = shlex.split(tunery.check(path)["runs"][0]["command"])
    assert words[3:6] == ["/bin/sh", "-e", str(path.parent / "target-runner")]
    assert (words[6][:7], words[-1][-4:]) == ("--seed=", ".tsp")


def test_evaluator_scores_are_relative_and_not_stored_as_costs():
    # As irace's examples do, it deletes the output of configs that are no longer rivals.
    cleanup = 'for f in c*-$2-$3; do id=${f%%-*}; case " $rivals " in *" ${id#c} "*) ;; *) rm $f;; esac; done'
    evaluator = (
        f"rivals=$(shift 5; echo $@); {cleanup}; echo $5 >> calls; echo $(($(cat c$1-$2-$3) * 100 + $5))"
    )
    write_file("s/evaluate", f"#!/bin/sh\n{evaluator}\n", executable=True)
    path = write_irace_scenario('maxExperiments = 200\ntargetEvaluator = "./evaluate"', "echo $7 > c$1-$2-$3")
    result = tunery.tune(path, out="out", test_trials=4)
    assert result.best["n"] <= 3
    assert result.history.cost.isna().all()
    assert result.test["tuned"] == 100 * result.best["n"] + 2
    assert len({count for (count,) in read_calls()}) > 2
    before = read_calls()
    assert (tunery.tune(path, out="out", test_trials=4).test, read_calls()) == (result.test, before)
    with pytest.raises(TuneryError, match="Use iterated-race"):
        tunery.tune(path, tuner="random")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed = 1\n\nmaxTime = 60 * hours", "line 3.*R code"),
        ('instances = c("a",\n "b")\nsystem("touch x")', "line 3.*R code"),
        ("targetRunner = function(experiment, scenario) {\n 1 }", "line 1.*R code"),
        ("maxExperiment = 5", "line 1.*Did you mean 'maxExperiments'"),
        ("mpi = 1", "cannot honour the option 'mpi'"),
        ("repairConfiguration = function(x) x", "cannot honour the option 'repairConfiguration'"),
        ('batchmode = "slurm"', "cannot honour the option 'batchmode'"),
        ('maxExperiments = "many"', "line 1.*must be a number"),
        ('targetCmdline = "{seed} {instance} {targetRunnerArgs} 2>&1"', "needs a shell"),
    ],
)
def test_unsupported_statement_is_rejected_by_name_and_line(text, message):
    with pytest.raises(TuneryError, match=message):
        tunery.load_scenario(write_irace_scenario(text))


def test_constant_expressions_are_evaluated():
    path = write_irace_scenario(
        '.hours <- 2; .root = "Instances"\nboundMax = 2^3\nmaxTime = .hours * 60 *\n  boundMax\n'
        'testInstancesDir = file.path(.root, paste0("mo", "re"))\ninstances = 1:3\nfirstTest = 2*3'
    )
    tuning_config = tunery.load_scenario(path)
    assert (
        tuning_config.scenario.budget.target_seconds,
        tuning_config.scenario.cutoff,
        tuning_config.tuner.first_test,
    ) == (
        960,
        8,
        6,
    )
    assert [instance.value for instance in tuning_config.scenario.instances] == ["1", "2", "3"]
    assert [instance.name for instance in tuning_config.scenario.test.instances] == ["b.tsp"]


def test_irace_2_and_3_options_are_read():
    path = write_irace_scenario(
        'postselection = 0.1\nsgeCluster = 0\ntargetRunnerLauncher = "/bin/sh"\n'
        'targetRunnerLauncherArgs = "-e {targetRunner} --tune {targetRunnerArgs}"\nforbiddenExps = NULL'
    )
    assert tunery.load_scenario(path).tuner.final_race is True
    tunery.run(path)
    assert [(call[:2], call[4][-4:], call[5]) for call in read_calls()] == [
        (["--tune", "1"], ".tsp", "--slow")
    ] * 2


@pytest.mark.parametrize(
    ("entry", "option", "has_local_copy", "uses_default_directory"),
    [
        ("a.tsp", "", False, True),
        ("a.tsp", "", True, False),
        ("a.tsp", "digits = 2", True, True),
        ("a", "digits = 2", False, True),
        ("a", "", False, False),
        ("Instances/a.tsp", "digits = 2", False, False),
        ("a.tsp", 'trainInstancesDir = ""', False, False),
        ("a.tsp", "blockSize = 1", False, False),
    ],
)
def test_instance_list_uses_irace_3_default_directory(
    tmp_path, entry, option, has_local_copy, uses_default_directory
):
    write_file("s/train.txt", entry)
    if has_local_copy:
        write_file("s/a.tsp", "")
    (instance,) = tunery.load_scenario(
        write_irace_scenario(f'trainInstancesFile = "train.txt"\n{option}')
    ).scenario.instances
    assert instance.value == (f"{tmp_path}/s/Instances/{entry}" if uses_default_directory else entry)


RACING_OPTIONS = (
    'maxExperiments = 99\ntestType = "t-test"\n'
    "firstTest = 10\nnbIterations = 0\nelitistLimit = 0\nparallel = 3"
)


def test_racing_options_configure_iterated_race():
    tuner = tunery.load_scenario(write_irace_scenario(RACING_OPTIONS)).tuner
    assert (tuner.test, tuner.first_test, tuner.iterations, tuner.patience) == ("t", 10, None, 0)


def test_parallel_sets_the_worker_count():
    assert tunery.load_scenario(write_irace_scenario(RACING_OPTIONS)).workers == 3


def test_instances_default_to_the_instances_directory():
    assert len(tunery.load_scenario(write_irace_scenario(RACING_OPTIONS)).scenario.instances) == 2


def test_tuner_override_of_the_same_name_keeps_the_racing_options():
    tuner = tunery.load_scenario(write_irace_scenario(RACING_OPTIONS), tuner="iterated-race:patience=3").tuner
    assert (tuner.first_test, tuner.patience) == (10, 3)


def test_tuner_override_of_another_name_drops_the_racing_options():
    assert tunery.load_scenario(write_irace_scenario(RACING_OPTIONS), tuner="random").tuner_name == "random"
