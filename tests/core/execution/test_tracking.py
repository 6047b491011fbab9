"""Which files and libraries count as a target's dependencies, and what an edit to them does."""

import shutil
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from executor_support import TASK, open_executor, run_tasks
from support import write_file

import tunery
from tunery.core.dependencies import find_changes
from tunery.core.fingerprint import collect_plugin_code, compute_fingerprint
from tunery.core.user_code import import_file
from tunery.targets.function import Function
from tunery.targets.programs.command import Command

SOLVER = """
import os, subprocess, tempfile
import eager_helper

def cost(x):
    import iniconfig, fractions
    from lazy_package import model
    os.chdir(os.path.dirname(__file__))
    open("state.txt").read()
    open("state.txt", "a").write("x")
    subprocess.run("echo $$ > output.txt", shell=True)
    open("output.txt").read()
    open(os.devnull).read()
    with tempfile.NamedTemporaryFile() as file:
        open(file.name).read()
    return float(open("data.txt").read()) + float(open("../sibling.txt").read()) + model.VALUE
"""


@pytest.fixture(autouse=True)
def restore_imports(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    for name, module in list(sys.modules.items()):
        if str(tmp_path) in str(vars(module).get("__spec__")) if hasattr(module, "__dict__") else False:
            del sys.modules[name]


def write_files(directory, files):
    for name, text in files.items():
        write_file(Path(directory, name), text, executable=text.startswith("#!"))
    return Path(directory).absolute()


def get_file_names(executor):
    return {
        key.partition("\n")[0].removeprefix("file:")
        for key in executor.dependencies
        if key.startswith("file:")
    }


def test_function_depends_on_what_it_imports_and_reads_also_after_a_copy():
    modules = {"solver.py": SOLVER, "eager_helper.py": "", "leaf_module.py": "VALUE = 4"}
    modules |= {"lazy_package/__init__.py": "", "lazy_package/model.py": "from leaf_module import VALUE"}
    inputs = {**modules, "data.txt": "1", "../sibling.txt": "2"}
    directory = write_files(
        "original/project", {**inputs, "state.txt": "", "output.txt": "", "unused.py": ""}
    )
    with open_executor(Function("solver.py:cost", directory)) as executor:
        assert [run_tasks(executor)[0].cost for _ in range(2)] == [7, 7]
    assert get_file_names(executor) == set(inputs)
    libraries = {key: value for key, value in executor.dependencies.items() if key.startswith("library:")}
    assert libraries["library:iniconfig"] == version("iniconfig")
    assert not {"library:tunery", "library:cloudpickle"} & set(libraries)

    shutil.copytree("original", "copy")
    copy = Function("solver.py:cost", Path("copy/project").absolute())
    write_file("copy/project/leaf_module.py", "# a comment\nVALUE  =  4\n")
    assert find_changes(executor.dependencies, copy) == []
    edited = [write_file("copy/project/leaf_module.py", "VALUE = 5"), write_file("copy/sibling.txt", "3")]
    assert set(find_changes(executor.dependencies, copy)) == {f"the file {path}" for path in edited}


SCRATCH_SOLVER = """
import os, runpy, subprocess, tempfile

def cost(x):
    print("run", file=open("calls.log", "a"))
    directory = tempfile.mkdtemp(dir=".")
    subprocess.run(f"cp -p template {directory}/copy; cp -p template {directory}/code.py", shell=True)
    open(f"{directory}/copy").read()
    runpy.run_path(f"{directory}/code.py")
    os.remove(f"{directory}/code.py") if x == 1 else subprocess.run(["rm", "-r", directory])
    return 1.0
"""


def test_scratch_files_are_not_dependencies_and_cause_no_repeated_run():
    directory = write_files(".", {"scratch.py": SCRATCH_SOLVER, "template": "pass"})
    with open_executor(Function("scratch.py:cost", directory)) as executor:
        results = run_tasks(executor, [TASK._replace(id=x, config=tunery.Config({"x": x})) for x in (1, 2)])
    assert [result.cost for result in results] == [1, 1]
    assert (get_file_names(executor), Path("calls.log").read_text().split()) == (
        {"scratch.py"},
        ["run", "run"],
    )


def test_library_change_names_both_versions():
    assert find_changes({"library:pytest": "0.1"}) == [
        f"the library pytest (was 0.1, is {version('pytest')})"
    ]


def test_program_depends_on_named_files_and_imports_but_not_on_its_outputs():
    inputs = {
        "settings.cfg": "",
        "tools/common.sh": f"{sys.executable} -S tools/main.py",
        "tools/main.py": "import os\nfrom package import model\nprint(model.VALUE)",
        "tools/package/model.py": "from .leaf import VALUE",
        "tools/package/leaf.py": "VALUE = 3",
    }
    wrapper = '#!/bin/sh\necho x >> "$2"\nHERE=.\n. $HERE/tools/common.sh\n'
    directory = write_files(".", {**inputs, "wrapper": wrapper, "trace.txt": "", "best.txt": ""})
    command = "./wrapper --config=settings.cfg trace.txt --output best.txt {x}"
    with open_executor(Command(command=command, folder=directory)) as executor:
        assert [run_tasks(executor)[0].cost for _ in range(2)] == [3, 3]
    assert get_file_names(executor) == set(inputs)


@pytest.mark.parametrize("name", ["solver.sh", "settings.cfg", "instance.txt"])
def test_edit_between_program_runs_raises(name):
    directory = write_files(".", {"solver.sh": "cat $1 $2", "settings.cfg": "1", "instance.txt": "2"})
    target = Command(command="sh solver.sh settings.cfg {instance} {x}", folder=directory)
    with open_executor(target, instance=tunery.Instance("a", directory / "instance.txt")) as executor:
        run_tasks(executor)
        write_file(name, "echo 100")
        with pytest.raises(tunery.TuneryError, match=f"{name} changed"):
            run_tasks(executor)


def test_edit_in_the_middle_of_a_run_raises():
    script = "[ -e edited.cfg ] && mv edited.cfg settings.cfg; cat $1"
    directory = write_files(".", {"solver.sh": script, "settings.cfg": "1"})
    with open_executor(Command(command="sh solver.sh settings.cfg {x}", folder=directory)) as executor:
        run_tasks(executor)
        write_file("edited.cfg", "100")
        with pytest.raises(tunery.TuneryError, match=r"settings\.cfg changed"):
            run_tasks(executor)


def test_rewriting_data_raises_only_if_the_content_differs():
    directory = write_files(".", {"reader.py": "def cost(x): return float(open('data').read())", "data": "1"})
    with open_executor(Function("reader.py:cost", directory)) as executor:
        run_tasks(executor)
        recorded = executor.dependencies
        write_file("data", "1")
        assert run_tasks(executor)[0].cost == 1
        assert executor.dependencies is recorded
        write_file("data", "22")
        with pytest.raises(tunery.TuneryError, match="data changed"):
            run_tasks(executor)


@pytest.mark.parametrize(
    ("header", "body"),
    [
        ("", "import steps.middle"),
        ("", "from steps import middle"),
        ("import importlib", "importlib.import_module('steps.middle')"),
        ("import steps.middle", "steps.middle.step()"),
        ("lazy from steps.middle import step", "step()"),
    ],
)
def test_plugin_code_fingerprint_covers_modules_that_a_tuner_imports(header, body):
    files = {"steps/__init__.py": "", "steps/leaf.py": "SIZE = 1", "steps/unused.py": ""}
    files["steps/middle.py"] = "def step():\n    from . import leaf"
    files["plugin.py"] = f"{header}\nclass Search:\n    def tune(self, engine):\n        {body}"
    tuner = import_file(write_files(".", files) / "plugin.py").Search()
    before = compute_fingerprint(collect_plugin_code(tuner))
    tuner.tune(None)
    write_file("steps/unused.py", "SIZE = 2")
    assert compute_fingerprint(collect_plugin_code(tuner)) == before
    write_file("steps/leaf.py", "SIZE = 2")
    assert compute_fingerprint(collect_plugin_code(tuner)) != before
