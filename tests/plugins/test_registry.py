import os
import subprocess
import sys

import pytest
from app_support import enter_empty_directory
from support import run_cli, run_cli_json, tune_in_process, write_file

import tunery
from tunery.core import events
from tunery.plugins.registry import Registry

PLUGIN = '''
from dataclasses import dataclass
import tunery

@dataclass(frozen=True)
class Corners:
    """Tries the corners of the space."""
    trials: int = tunery.option(2, "Trials for each config.", ge=1)

    def tune(self, engine):
        engine.evaluate(engine.space.grid(2), engine.trials(self.trials))
        engine.attach(tunery.Note("Hello", "from a plugin"), corners=2)

@dataclass(frozen=True)
class Slope(tunery.Target):
    sign: float = 1.0

    def space(self):
        return tunery.Space([tunery.Real("x", 0, 1)])

    def run(self, job):
        return self.sign * job.config["x"]

@tunery.hookimpl
def tunery_tuners():
    return {"corners": Corners}

@tunery.hookimpl
def tunery_targets():
    return {"slope": Slope}
'''
HOOK_PREFIX = "import tunery\n@tunery.hookimpl\ndef "


@pytest.fixture(scope="module")
def summary(tmp_path_factory):
    """The summary of a tuning whose tuner and target come from a local file."""
    with enter_empty_directory(tmp_path_factory):
        flags = ["--tuner", "corners:trials=3", "--with", "sign=-1", "--runs", 99, "--workers", 1]
        return run_cli_json("tune", "slope", "--plugin", write_file("mine.py", PLUGIN), *flags)


def test_local_file_provides_a_tuner_and_a_target_with_options(summary):
    assert (summary["best"], summary["runs"], summary["corners"]) == ({"x": 1}, 6, 2)


def test_report_shows_the_findings_of_a_plugin(summary):
    assert "from a plugin" in tunery.report(summary["out"]).read_text()


@pytest.fixture(scope="module")
def listing(tmp_path_factory):
    """The output of `tunery plugins` with a package installed that has a working and a broken entry point."""
    with enter_empty_directory(tmp_path_factory):
        write_file("site/mine.py", PLUGIN)
        write_file("site/mine-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
        write_file("site/mine-1.dist-info/entry_points.txt", "[tunery]\nbad = missing_module\ngood = mine\n")
        return run_cli("plugins", env={**os.environ, "PYTHONPATH": "site"}).stdout


def test_entry_point_is_listed_with_its_summary_and_options(listing):
    assert "tuner corners: Tries" in listing and "Trials for each config." in listing


def test_broken_entry_point_is_named_and_the_others_load(listing):
    assert "broken missing_module" in listing and "tuner random" in listing


def test_loading_the_plugins_imports_no_heavy_library():
    code = "import sys; from tunery.plugins.registry import Registry; assert not Registry().broken; print(*sys.modules)"
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert not set(process.stdout.split()) & {
        "numba",
        "pandas",
        "scipy.stats",
        "statsmodels",
        "sklearn",
        "matplotlib",
    }


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("def (", "SyntaxError"),
        ("x = 1", "implements no hook"),
        (HOOK_PREFIX + "tunery_tunerz(): pass", "tunery_tunerz"),
        (HOOK_PREFIX + "tunery_tuners(): raise KeyError('k')", "KeyError"),
        (HOOK_PREFIX + "tunery_tuners(): return {'mine': int}", "method tune"),
        (PLUGIN.replace('"corners"', '"random"'), "already comes from"),
    ],
)
def test_broken_plugin_registers_nothing(code, cause):
    registry = Registry(
        [path := write_file("bad.py", code), write_file("good.py", PLUGIN.replace("slope", "other"))]
    )
    assert list(registry.broken) == [str(path)]
    assert cause in registry.broken[str(path)]
    assert ("slope" in registry.entries["target"], "other" in registry.entries["target"]) == (False, True)


class RecordingObserver:
    def __init__(self):
        self.events = []

    @tunery.hookimpl
    def tunery_event(self, event):
        self.events.append(event)


class FailingObserver:
    @tunery.hookimpl
    def tunery_event(self, event):
        raise RuntimeError


def test_observer_receives_all_events_although_another_raises():
    observer = RecordingObserver()
    tune_in_process(tuner="random", runs=30, plugins=[FailingObserver(), observer])
    event_types = [type(event) for event in observer.events]
    assert (event_types[0], event_types[-1]) == (events.TuningStarted, events.TuningFinished)
    assert event_types.count(events.RunFinished) == 30


def test_last_recommended_event_holds_the_best_config():
    observer = RecordingObserver()
    result = tune_in_process(tuner="random", runs=30, plugins=[observer])
    assert [event.config for event in observer.events if isinstance(event, events.Recommended)][
        -1
    ] == result.best
