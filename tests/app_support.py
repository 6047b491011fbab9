"""Targets and tools that the tests of app/ and plugins/ share."""

import gc
import io
import logging
import random
import signal
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from types import SimpleNamespace
from unittest import mock

import pytest
from support import make_scripted_tuner, tune_in_process

import tunery
from tunery.cli import main
from tunery.plugins.conformance import NonconformanceError, NotApplicableError

PLANTED_SPACE = tunery.Space(
    [
        tunery.Real("small", 0, 1, default=1),
        tunery.Real("idle", 0, 1, default=1),
        tunery.Categorical("mode", ["off", "on"], default="off"),
        tunery.Real("child", 0, 1, default=1, when="mode == 'on'"),
        tunery.Real("large", 0, 1, default=1),
    ]
)
PLANTED_OPTIMUM = {"small": 0.0, "idle": 0.0, "mode": "on", "child": 0.0, "large": 0.0}
TRADE_OFF_SPACE = (tunery.Integer("effort", 1, 10), tunery.Integer("waste", 0, 2))
TRADE_OFF_OBJECTIVE = "cost@0..25*2,seconds@0..25"
#: Text that a spreadsheet, a browser, matplotlib or SQL would interpret if it were not escaped.
SPECIAL_TEXT = "=1+1 <script>alert(1)</script> $\\frac$ '; DROP TABLE runs; --"


def compute_planted_cost(config, instance, seed):
    """From the default to the optimum, the gains are: large 8, mode 3, child 2, small 1."""
    mode_cost = 5 if config["mode"] == "off" else 2 * config["child"]
    noise = random.Random(f"{seed}{config}").gauss(0, 0.2)
    return 8 * config["large"] + mode_cost + config["small"] + 3 * instance + noise


def compute_trade_off(effort, waste, instance):
    """`effort` lowers the cost and takes time; `waste` only takes time."""
    return {"cost": (1 + instance) * 10 / effort, "seconds": (1 + instance) * (effort + waste)}


def make_constant_tuner(values):
    def recommend_values(engine):
        engine.evaluate([values], engine.trials(1))
        engine.recommend(values)

    return make_scripted_tuner(recommend_values)


def tune_with_special_text():
    """Return a result with SPECIAL_TEXT as a name, a value, an instance and a message, and clashing column names."""
    parameters = [
        tunery.Categorical(SPECIAL_TEXT, [SPECIAL_TEXT, "-1"]),
        tunery.Real("cost", 0.1, 10, log=True),
    ]

    def compute_metrics(config, instance):
        if config["cost"] > 9:
            raise ValueError(SPECIAL_TEXT)
        return {"cost": -config["cost"], "seed": 5}

    return tune_in_process(
        compute_metrics,
        tunery.Space(parameters),
        instances=[SPECIAL_TEXT, "b"],
        runs=300,
        test_trials=4,
        tuner="random:trials=2",
    )


@contextmanager
def enter_empty_directory(tmp_path_factory):
    """Isolate a module-scoped fixture as conftest.py isolates each test."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.chdir(directory := tmp_path_factory.mktemp("module"))
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state"))
        yield directory


def run_cli_in_process(*arguments, status=0):
    """`run_cli` without the cost of a new interpreter. It restores the process state that `main` changes."""
    logger = logging.getLogger("tunery")
    level, threshold, sigterm_handler = logger.level, gc.get_threshold(), signal.getsignal(signal.SIGTERM)
    try:
        with (
            mock.patch("sys.argv", ["tunery", *map(str, arguments)]),
            mock.patch.object(logger, "handlers", []),
            mock.patch("gc.freeze"),
            redirect_stdout(io.StringIO()) as stdout,
            redirect_stderr(io.StringIO()) as stderr,
            pytest.raises(SystemExit) as exit_info,
        ):
            main()
    finally:
        logger.setLevel(level)
        gc.set_threshold(*threshold)
        signal.signal(signal.SIGTERM, sigterm_handler)
    assert exit_info.value.code == status, stderr.getvalue()
    return SimpleNamespace(stdout=stdout.getvalue(), stderr=stderr.getvalue())


def get_failure_message(checks, name):
    """Return the message of a failed conformance check, or None if it passes or is skipped."""
    try:
        checks.verify(name)
    except NonconformanceError as error:
        return str(error)
    except NotApplicableError:
        pass
    return None
