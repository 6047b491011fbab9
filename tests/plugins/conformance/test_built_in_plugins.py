"""Every built-in tuner and target passes the conformance kit."""

from unittest import mock

import pytest
from support import PLANE, bowl, write_file

import tunery
from tunery.plugins.registry import Registry

ENTRIES = Registry().entries
# Each program prints a cost that depends on all of its arguments.
COST_SCRIPT = 'cost=$(echo "$@" | cksum | cut -c1-4)\n'


def list_built_ins(kind):
    return [name for name, entry in ENTRIES[kind].items() if entry.source.startswith("tunery.")]


def write_program(last_line):
    return str(write_file("program.sh", f"#!/bin/sh\n{COST_SCRIPT}{last_line}\n", executable=True))


#: The options of the targets that wrap a user's function or program.
OPTION_FACTORIES = {
    "function": lambda: {"function": bowl},
    "command": lambda: {"command": f"{write_program('echo $cost')} {{instance}} {{seed}} {{params}}"},
    "irace-runner": lambda: {"runner": write_program("echo $cost")},
    "aclib-wrapper": lambda: {
        "algo": write_program('echo "Result for ParamILS: SAT, 0.001, 0, $cost, $5"'),
        "run_obj": "quality",
    },
}
# The external tuners need their tools, so tests/integration/external checks them.
TUNER_NAMES = [name for name in list_built_ins("tuner") if "external" not in ENTRIES["tuner"][name].source]


def find_quickest_scenario(target_name):
    def get_target_name(scenario):
        target = ENTRIES["scenario"][scenario].value["target"]
        return target if isinstance(target, str) else target["name"]

    scenarios = [
        scenario for scenario in list_built_ins("scenario") if get_target_name(scenario) == target_name
    ]
    assert scenarios, f"bundle a scenario for {target_name}, or add it to OPTION_FACTORIES"
    return max(scenarios, key=lambda scenario: scenario.endswith("-mini"))


def collect_failures(checks):
    """Run all checks, but render figures in only one of them: rendering takes most of a tuning's time."""
    verify = checks.verify

    def verify_without_rendering(name):
        if name == "failed-runs":
            return verify(name)
        with mock.patch.object(
            tunery.Figure, "of", lambda title, figure, text="": tunery.Figure(title, "", text)
        ):
            return verify(name)

    checks.verify = verify_without_rendering
    return checks.failures()


SLOW_TUNER_NAMES = {"doe", "fast99", "per-instance"}


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW_TUNER_NAMES)) for name in TUNER_NAMES],
)
def test_tuner_conforms(name):
    assert collect_failures(tunery.TunerChecks(name)) == {}


@pytest.mark.parametrize("name", ["auto", "iterated-race"])
def test_asynchronous_tuner_conforms(name):
    assert collect_failures(tunery.TunerChecks(f"{name}:asynchronous=true", runs=80)) == {}


@pytest.mark.parametrize("name", list_built_ins("target"))
def test_target_conforms(name):
    if name in OPTION_FACTORIES:
        checks = tunery.TargetChecks(name, [1, 2], PLANE, options=OPTION_FACTORIES[name]())
    else:
        scenario = tunery.load_scenario(find_quickest_scenario(name)).scenario
        checks = tunery.TargetChecks(scenario.target, scenario.instances[:2], scenario.space)
    assert checks.failures() == {}
