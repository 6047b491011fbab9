"""The same fault names a Python argument in Python, and a flag on the command line."""

from pathlib import Path

import pytest
from app_support import run_cli_in_process
from support import PLANE, bowl, make_scripted_tuner, tune_in_process, write_file

import tunery

PLUGIN = """
from dataclasses import dataclass
import tunery

@dataclass(frozen=True)
class Interrupted:
    def tune(self, engine):
        engine.evaluate([engine.default], engine.trials(1))
        raise KeyboardInterrupt

@dataclass(frozen=True)
class Untestable(tunery.Target):
    def space(self):
        return tunery.Space([tunery.Categorical("text", ["`out=`", "b"], default="b")])

    def load(self, instance):
        if instance.name.endswith("test.dat"):
            raise tunery.InputError("the instance is damaged. Name others with `test_instances=`.")

    def run(self, job):
        return float(job.config["text"] == "b")

@tunery.hookimpl
def tunery_tuners():
    return {"interrupted": Interrupted}

@tunery.hookimpl
def tunery_targets():
    return {"untestable": Untestable}
"""


@pytest.fixture
def plugin():
    return write_file("plugin.py", PLUGIN)


def test_error_names_the_argument_or_the_flag():
    tune_in_process("smooth", None, tuner="random", runs=5, out="result")
    with pytest.raises(tunery.ResumeError, match="another `out=`") as error_info:
        tune_in_process("smooth", None, tuner="random", runs=5, out="result", seed=1)
    stderr = run_cli_in_process(
        *("tune", "smooth", "--tuner", "random", "--runs", 5, "--out", "result", "--seed", 1, "--workers", 1),
        status=2,
    ).stderr
    assert "--out" not in str(error_info.value)
    assert "another --out" in stderr and "`out=" not in stderr


def test_interrupt_warning_names_the_directory_and_the_argument(plugin, caplog):
    with pytest.raises(KeyboardInterrupt):
        tune_in_process("smooth", None, tuner="interrupted", plugins=[plugin], out="my result", restart=True)
    assert caplog.messages[-1] == (
        "Interrupted. The runs are stored in my result. To resume, run it again without `restart=True`."
    )


def test_interrupt_warning_names_the_directory_and_the_flag(plugin):
    flags = ["--tuner", "interrupted", "--plugin", plugin, "--out", "my result", "--restart", "--workers", 1]
    stderr = run_cli_in_process("tune", "smooth", *flags, status=130).stderr
    assert (
        "Interrupted. The runs are stored in my result. To resume, run it again without --restart.\n"
        in stderr
    )


def test_interrupt_warning_asks_for_out_if_the_default_directory_is_not_found_again(caplog):
    def interrupt(engine):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tune_in_process(bowl, PLANE, tuner=make_scripted_tuner(interrupt), runs=5)
    (directory,) = Path("tunery-results").iterdir()
    assert f"stored in {directory}. To resume, run it again with `out=` set to that directory." in caplog.text


@pytest.fixture
def failed_test_output(plugin):
    flags = ["--plugin", plugin, "--tuner", "random", "--runs", 20]
    flags += ["--instances", write_file("train.dat", "1"), "--test-instances", write_file("test.dat", "2")]
    return run_cli_in_process("tune", "untestable", *flags, "--out", "result", "--workers", 1).stdout


def test_stored_message_names_the_argument_or_the_flag(failed_test_output):
    assert "Name others with `test_instances=`." in repr(tunery.Result("result"))
    assert "Name others with --test-instances." in failed_test_output


def test_tuned_value_that_looks_like_an_argument_is_printed_unchanged(failed_test_output):
    assert failed_test_output.splitlines()[1].split() == ["text", "`out=`", "b"]
