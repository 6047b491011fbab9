"""Which files are instances, and the limit on their number."""

import os
import time
from pathlib import Path

import pytest
from support import write_file

import tunery
from tunery import TuneryError
from tunery.scenarios import discovery, instances

SPACE = [tunery.Real("x", 0, 1)]
SCENARIO = {"target": {"command": "echo {instance} {x}"}, "space": SPACE}


@pytest.fixture(autouse=True)
def instance_files(isolate_working_directory):
    for name in ("a", "deep/b"):
        write_file(f"data/{name}", name)


def load_scenario(source="data"):
    return tunery.load_scenario(SCENARIO, instances=source).scenario


def list_names(source="data"):
    return [instance.name for instance in load_scenario(source).instances]


@pytest.mark.parametrize("output_directory", [None, "data/out", "data/deep/out", "data"])
def test_result_directories_are_not_instances(output_directory):
    tunery.tune(
        SCENARIO, instances=".", out=output_directory, runs=4, tuner="random", workers=1, test_trials=0
    )
    for source in (".", "data", "data/**/*", "./data/**"):
        if output_directory != "data" or source != ".":
            assert list_names(source) == ["a", "b"]


def test_interrupted_comparison_is_not_an_instance():
    for name in (".lock", "tunings/s/t/1/scores.json"):
        write_file(f"data/comparison/{name}", "")
    assert list_names() == ["a", "b"]


def test_target_output_is_excluded_and_later_user_files_are_included(caplog):
    with discovery.track_target_output(load_scenario()):
        write_file("data/a.solution", "")
        write_file("data/logs/1.txt", "")
    write_file("data/c", "")
    with discovery.track_target_output(load_scenario()):
        write_file("data/a.solution", "again")
    assert list_names() == ["a", "c", "b"]
    assert "a.solution, logs/1.txt" in caplog.text


def test_output_of_a_killed_process_is_excluded_up_to_its_last_heartbeat():
    (pattern,) = load_scenario().instance_patterns
    discovery._write_record(pattern, set(), {"a", "deep/b"})  # the record that a killed process leaves
    write_file("data/c", "")
    assert list_names() == ["a", "b"]
    os.utime(discovery._get_record_path(pattern), (time.time() - 60,) * 2)
    assert list_names() == ["a", "c", "b"]


def test_instance_modified_by_the_target_is_reported(caplog):
    with discovery.track_target_output(load_scenario()):
        os.utime("data/a", (0, 0))
    assert f"{Path('data/a').absolute()} changed" in caplog.text


@pytest.mark.parametrize(
    "source",
    [
        "four.list",
        "many",
        "many/*",
        ["data", "three.list"],
        range(4),
        dict.fromkeys("abcd"),
        iter(range(10**12)),
    ],
    ids=["list file", "directory", "glob", "sum", "sequence", "mapping", "iterator"],
)
def test_instance_limit_is_checked_before_instances_are_built(source, monkeypatch):
    write_file("four.list", "p\nq\nr\ns\n")
    write_file("three.list", "p\nq\nr\n")
    for name in "pqrs":
        write_file(f"many/{name}", "")
    for module in (tunery.core.scenario, discovery, instances):
        monkeypatch.setattr(module, "MAX_INSTANCES", 3)
    for name in ("split_entry", "_wrap_file", "_wrap_object"):
        monkeypatch.setattr(instances, name, None)
    with pytest.raises(TuneryError, match="over the limit of 3 instances"):
        load_scenario(source)


def test_tuning_resumes_after_the_target_writes_among_its_instances():
    write_file("parameters.txt", 'x "--x " r (0, 1)\n')
    write_file("target-runner", '#!/bin/sh\necho done > "$4.$1.log"\necho "$6"\n', executable=True)
    path = write_file("scenario.txt", 'trainInstancesDir = "./"\nmaxExperiments = 10\n')
    instance_count = tunery.check(path)["instances"]
    first, second = (tunery.tune(path, tuner="random", test_trials=0) for _ in range(2))
    assert first.folder == second.folder
    assert len(tunery.load_scenario(path).scenario.instances) == instance_count == 5
