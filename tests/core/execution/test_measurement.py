"""Secrets in what a run reports."""

import json

import pytest
from executor_support import (
    TASK,
    open_executor,
    run_tasks,
)
from support import (
    write_file,
)

import tunery
from tunery.core.execution.measurement import MAX_MESSAGE_LENGTH, execute_run
from tunery.core.masking import mask_head, mask_secrets, mask_tail
from tunery.core.target import Job
from tunery.targets.function import Function
from tunery.targets.programs.command import Command

SECRET = "Qx7'Zk9\\Vw3-Jp5Ym8Rt"


@pytest.mark.parametrize("name", ["HF_TOKEN", "PGPASSWORD", "AWS_SECRET_ACCESS_KEY", "api_key", "DB_PASS"])
def test_secret_is_masked_at_every_cut(monkeypatch, name):
    monkeypatch.setenv(name, SECRET)
    for length in range(1, len(SECRET) + 1):
        assert mask_head(f"a {SECRET} b", 2 + length) == "a ***"
        assert mask_tail(f"a {SECRET} b", 2 + length) == "*** b"
    assert mask_secrets(f"{SECRET[:12]}... {SECRET[5:]} {SECRET!r}") == '***... *** "***"'


def test_settings_are_not_secrets_but_a_url_password_is(monkeypatch):
    settings = {
        "TOKENIZERS_PARALLELISM": "false",
        "MAX_TOKENS": "4096",
        "KEY_FILE": "/keys/a",
        "PWD": "/project",
    }
    for name, value in {**settings, "DATABASE_URL": "db://me:hunter2@host"}.items():
        monkeypatch.setenv(name, value)
    text = " ".join(settings.values())
    assert mask_secrets(f"{text} db://me:hunter2@host") == f"{text} db://me:***@host"


def test_message_and_details_of_a_python_target_are_masked(monkeypatch):
    monkeypatch.setenv("DUMMY_TOKEN", SECRET)
    padding = " " * (MAX_MESSAGE_LENGTH - 3)
    failure = tunery.Measurement(
        status=tunery.Status.FAILED, message=padding + SECRET, details={"a": [SECRET, 1]}
    )
    result = execute_run(0, Function(lambda: failure), Job(TASK.config, None, 1))
    assert (result.message, json.loads(result.details)) == (padding + "***", {"a": ["***", 1]})


def test_command_and_output_of_a_program_are_masked(monkeypatch, tmp_path):
    monkeypatch.setenv("DUMMY_TOKEN", SECRET)
    # The ends of stdout and stderr that are kept begin five characters before the end of the secret.
    write_file("solver.sh", 'printf "%s%495s" "$1" .; printf "%s%1495s" "$1" . >&2; exit 1')
    with open_executor(Command(command=("sh", "solver.sh", SECRET, "{x}"), folder=tmp_path)) as executor:
        message, [command] = run_tasks(executor)[0].message, executor.call("explain", [TASK], one_by_one=True)
    assert (message.count("***"), command.count("***")) == (3, 1)
    assert SECRET[:3] not in message + command and SECRET[-3:] not in message + command
