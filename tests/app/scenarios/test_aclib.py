"""AClib scenarios."""

from pathlib import Path

import pytest
from support import write_file

import tunery
from tunery import TuneryError

LOG = 'echo "$@" >> calls\n'


def read_calls(directory="s"):
    return [line.split() for line in Path(directory, "calls").read_text().splitlines()]


def write_aclib_scenario(result, settings="run_obj = runtime\noverall_obj = mean10\ncutoff_time = 5\n"):
    write_file("lib/wrapper.sh", LOG + result)
    write_file("lib/p.pcs", "n [1, 9] [4]i\nkind {a, b} [a]\nq [0, 1] [0.5]\nq | kind in {b}\n")
    write_file("lib/sets/train.txt", "i/a.cnf SAT\n")
    write_file("lib/sets/test.txt", '"i/b.cnf","UNSAT"\n')
    write_file("lib/sets/features.txt", "INSTANCE_NAME, nvars\ni/a.cnf,10\ni/b.cnf,20\n")
    for name in "ab":
        write_file(f"lib/i/{name}.cnf", name)
    files = "instance_file = sets/train.txt\ntest-instance-file = sets/test.txt\nfeature_file = sets/features.txt\n"
    return write_file(
        "lib/scenarios/x/scenario.txt",
        f"algo = sh ./wrapper.sh\nexecdir = .\nparamfile = p.pcs\n{files}{settings}",
    )


def test_scenario_runs_from_any_directory_and_starts_at_the_default():
    path = write_aclib_scenario(
        'echo "Result for ParamILS: SAT, 0.$7, 0, 0, $5"', "run_obj=runtime\ncutoff_time=5\ntunerTimeout = 30"
    )
    assert tunery.load_scenario(path).scenario.features == {
        "i/a.cnf": {"nvars": 10},
        "i/b.cnf": {"nvars": 20},
    }
    result = tunery.tune(path, workers=1, test_trials=2)
    first = read_calls("lib")[0]
    assert first[:4] + first[5:] == ["i/a.cnf", "SAT", "5.0", "2147483647", "-n", "4", "-kind", "a"]
    assert read_calls("lib")[-1][:2] == ["i/b.cnf", "UNSAT"]
    assert (result.best["n"], result.test["objective"]) == (1, "PAR10")


@pytest.mark.parametrize(
    ("line", "objective", "status", "cost"),
    [
        ("Result for SMAC: UNSAT, 1.5, 9, 3, 1, more, text", "runtime", "ok", 1.5),
        ("Result of this algorithm run: SUCCESS, 5.5, 0, 0, 1", "runtime", "timeout", 50),
        ("Result for ParamILS: CRASHED, 0.1, 0, 0, 1", "runtime", "failed", 50),
        ('Result of this algorithm run: {"status": "TIMEOUT", "cost": 7, "runtime": 5}', "quality", "ok", 7),
        (
            'Result of this algorithm run: {"status": "CRASHED", "cost": 0, "runtime": 1}',
            "quality",
            "failed",
            999,
        ),
        ("Result of algorithm run: SUCCESS, 0, 0, 1.5, 0", "quality", "ok", 1.5),
        ("Result for SMAC: TIMEOUT, 5, 0, 0, 1", "quality", "timeout", 999),
        ("no result", "runtime", "failed", 50),
    ],
)
def test_result_line_gives_the_status_and_cost(line, objective, status, cost):
    path = write_aclib_scenario(
        f"echo '{line}'", f"run_obj = {objective}\ncutoff_time = 5\ncost_for_crash = 999"
    )
    assert tuple(tunery.run(path).iloc[0][["status", "cost"]]) == (status, cost)


def test_abort_stops_the_tuning():
    with pytest.raises(TuneryError, match="asked to abort"):
        tunery.tune(write_aclib_scenario("echo 'Result for SMAC: ABORT, 0, 0, 0, 0'"), runs=10)


@pytest.mark.parametrize(("line", "message"), [("overall_obj = median", "overall_obj"), ("fix = n=3", "fix")])
def test_unsupported_option_is_rejected(line, message):
    with pytest.raises(TuneryError, match=f"line 8.*cannot honour.*{message}"):
        tunery.load_scenario(write_aclib_scenario("", f"run_obj = quality\n{line}"))


@pytest.mark.parametrize("value", ["max", "MAX", "inf", "Infinity", "2147483647"])
def test_limits_accept_unlimited_values(value):
    names = ("cutoff_time", "cutoff_length", "wallclock_limit", "tunerTimeout", "memory_limit")
    settings = "run_obj = runtime\nmaxEvals = 7\n" + "".join(f"{name} = {value}\n" for name in names)
    scenario = tunery.load_scenario(write_aclib_scenario("", settings)).scenario
    assert (scenario.cutoff, scenario.target.memory_mb) == (None, None)
    assert scenario.budget.limits == (7, float("inf"), float("inf"))


def test_wrapper_splits_values_without_a_shell():
    path = write_aclib_scenario('shift 5; printf "[%s]" "$@" > arguments', "run_obj = quality")
    assert "_splits_values" not in tunery.load_scenario(path).scenario.target.identity()
    write_file(
        "lib/p.pcs",
        "walk {on 0.5, on 0.55} [on 0.5]\nlabel {'a b', c} ['a b']\nhome {$HOME} [$HOME]\n{walk=on 0.55, label=c}",
    )
    scenario = tunery.load_scenario(path).scenario
    assert len(list(scenario.space.enumerate(100))) == 3
    assert scenario.target.identity()["_splits_values"]
    tunery.run(path)
    assert Path("lib/arguments").read_text() == "[-walk][on][0.5][-label][a b][-home][$HOME]"


SMAC_OPTIONS = "run_obj = runtime\ncutoff_time = 5\npar_factor = 2\nvalidN = 6\nrf-num-trees = 9\n"
BASIC_OPTIONS = SMAC_OPTIONS + "approach = basic\nN = 20\nrw_prob = 0.5\npruning = 0"


def test_smac_search_options_are_ignored_with_a_warning(caplog):
    assert tunery.load_scenario(write_aclib_scenario("", SMAC_OPTIONS)).tuner_name == "auto"
    assert "rf-num-trees is ignored" in caplog.text


def test_basic_approach_options_configure_paramils():
    tuner = tunery.load_scenario(write_aclib_scenario("", BASIC_OPTIONS)).tuner
    assert (tuner.variant, tuner.trials, tuner.restart, tuner.capping) == ("basic", 20, 0.5, "off")


def test_par_factor_and_validation_runs_are_translated():
    scenario = tunery.load_scenario(write_aclib_scenario("", BASIC_OPTIONS)).scenario
    assert (scenario.objective.par, scenario.test.trials) == (2, 6)


def test_max_runs_option_limits_the_trials_of_focused_paramils():
    path = write_aclib_scenario("", SMAC_OPTIONS + "approach = focused\nmaxR = 50")
    assert tunery.load_scenario(path).tuner.max_trials == 50
