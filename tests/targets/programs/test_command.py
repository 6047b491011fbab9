import json
import sys

import pytest
from support import list_processes_in, run_cli, write_file

import tunery
from tunery import Categorical, Integer, Real, Space, TuneryError

SPACE = Space([Integer("n", 1, 3, default=2)])
PYTHON = [sys.executable, "-S", "-E"]


def run_script(body, *, scenario=None, **target):
    """Run a shell script once, and return the row of that run."""
    write_file("solver", f"#!/bin/sh\n{body}\n", executable=True)
    return tunery.run(
        {"target": {"command": "./solver {n}", **target}, "space": SPACE, **(scenario or {})}
    ).iloc[0]


def test_values_and_paths_stay_single_arguments_and_nothing_is_expanded():
    write_file("échos.py", "import json, sys; json.dump(sys.argv[1:], open('argv', 'w')); print(1)")
    instance = write_file("my files/it's $HOME;.cnf", "")
    write_file("list.txt", '"my files/it\'s $HOME;.cnf" --best 7\n')
    special_text = 'a "b" $(touch x) {seed}'
    space = Space(
        [
            Categorical("text", [special_text]),
            Categorical("glued", ["p q"], switch="-x -g="),
            Categorical("flag", [True]),
            Categorical("bare", [""], switch=""),
            Real("off", 0, 1, when="!flag"),
            Real("named", 0, 1, when="!flag"),
            Real("tiny", 0, 1, default=1e-7),
        ]
    )
    command = [*PYTHON, "échos.py", "{instance}", "--named={named}", "t={cutoff}", "{{{tiny}}}", "{params}"]
    tunery.run({"target": {"command": command}, "space": space, "instances": "list.txt", "cutoff": 20})
    with open("argv") as file:
        assert json.load(file) == [
            *(
                str(instance),
                "--best",
                "7",
                "t=20",
                "{1e-07}",
                "--text",
                special_text,
                "-x",
                "-g=p q",
                "--flag",
                "true",
            )
        ]


def test_cost_and_metrics_are_extracted_by_pattern():
    run = run_script(
        "echo best=$1 nodes 70; echo 99", cost_pattern=r"best=(\S+)", metrics={"nodes": r"nodes (\d+)"}
    )
    assert (run.cost, run.nodes) == (2, 70)


def test_cost_and_metrics_are_extracted_from_json():
    run = run_script("""echo '{"q": 0.5, "nodes": 3, "note": "x"}'""", cost_key="q")
    assert (run.cost, run.nodes) == (0.5, 3)


def test_failure_message_shows_command_directory_and_stderr(tmp_path):
    run = run_script("echo 5; echo broken >&2; exit 10")
    assert run.status == "failed"
    assert all(part in run.message for part in ("status 10", "./solver 2", str(tmp_path), "stderr: broken"))


def test_exit_codes_option_defines_success():
    assert run_script("echo 5; exit 10", exit_codes=[10, 20]).cost == 5


@pytest.mark.parametrize("body", ["echo 3,14", "echo inf", "echo words", "echo 1; kill -SEGV $$"])
def test_invalid_cost_fails_the_run(body):
    assert run_script(body).status == "failed"


def test_a_failed_run_is_retried():
    assert run_script("echo . >> tries; test $(wc -l < tries) = 3 && echo 8", retries=2).cost == 8


def test_process_tree_that_ignores_sigterm_is_killed(tmp_path):
    body = "trap '' TERM; setsid sleep 99 & (sleep 99 &) ; while :; do sleep 1; done"
    run = run_script(body, cost="wall", scenario={"cutoff": 0.3, "objective": {"par": 5}})
    assert (run.status, run.seconds, run.cost) == ("timeout", 0.3, 1.5)
    assert list_processes_in(tmp_path) == []


def test_orphaned_child_is_killed_without_delaying_the_run(tmp_path):
    assert run_script("sleep 999 & echo 1").cost == 1
    assert list_processes_in(tmp_path) == []


@pytest.fixture
def busy_loop():
    """A command that uses as many CPU seconds as its argument says."""
    write_file("busy.py", "import sys, time\nwhile time.process_time() < float(sys.argv[1]): pass")
    return f"{' '.join(PYTHON)} busy.py"


def test_cpu_time_covers_the_process_tree_and_excludes_sleep(busy_loop):
    run = run_script(f"{busy_loop} 0.15 & {busy_loop} 0.15; wait; sleep 0.5", cost="cpu")
    assert run.cost == pytest.approx(0.33, abs=0.08)


def test_cpu_cutoff_covers_child_processes(busy_loop):
    assert run_script(f"{busy_loop} 99 & wait", cost="cpu", scenario={"cutoff": 0.2}).status == "timeout"


def test_the_memory_limit_covers_children():
    body = f"""{" ".join(PYTHON)} -c 'import time; data = b"x" * 150_000_000; time.sleep(99)' & wait"""
    assert "more than 80 MB" in run_script(body, memory_mb=80).message


@pytest.fixture
def project_result():
    """The result of tuning a scenario file in a subdirectory."""
    write_file("project/solver", "#!/bin/sh\ncat value\n", executable=True)
    write_file("project/value", "6")
    write_file(
        "project/s.toml",
        '[target]\ncommand = "env A=1 ./solver {params}"\n[parameters]\nn = { values = [1, 2] }',
    )
    return tunery.tune("project/s.toml", runs=4, out="out")


def test_paths_are_relative_to_the_scenario_file(project_result):
    assert project_result.summary["evidence"]["mean"] == 6


def test_resume_rejects_a_changed_solver(project_result):
    write_file("project/solver", "#!/bin/sh\necho 7\n", executable=True)
    with pytest.raises(TuneryError, match="the program's files"):
        tunery.tune("project/s.toml", runs=8, out="out")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("echo {params} | tail -1", "needs a shell"),
        ("echo {sead} {params}", "Did you mean 'seed'"),
        ("echo {n}", "never passes the parameter q"),
        ("echo {n} --q {q}", "can be inactive"),
        ("echo {instance} {params}", "give instances"),
        ("no-such-solver {params}", "not on the PATH"),
        ("./solver {params}", "chmod"),
        ("echo 'a {params}", "closing quotation"),
    ],
)
def test_invalid_command_is_rejected_before_any_run(command, message):
    write_file("solver", "")
    with pytest.raises(TuneryError, match=message):
        tunery.load_scenario({"target": {"command": command}}, Space([*SPACE, Real("q", 0, 1, when="n > 1")]))


@pytest.fixture(scope="module")
def template_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("init") / "new"
    run_cli("init", directory)
    return directory


def test_check_shows_the_command_of_the_init_template(template_directory):
    assert "python3 solver.py" in run_cli("check", template_directory / "scenario.toml").stdout


def test_init_rejects_an_existing_scenario(template_directory):
    assert "already exists" in run_cli("init", template_directory, status=2).stderr


def test_init_template_can_be_tuned(template_directory):
    process = run_cli("tune", template_directory / "scenario.toml", "--runs", 12, "--test-trials", 2)
    assert "held-out" in process.stdout
