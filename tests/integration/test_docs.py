"""Check that the manual's examples run, its links resolve, and its reference is complete.

Each page runs in an empty directory. A code block whose first line is a comment with a file name is written
to that file. The `sh` blocks run as one script and the `python` blocks as another. Blocks in other
languages, including `py` for Python fragments, do not run.
"""

import os
import re
import runpy
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from support import write_file

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIAL = ROOT / "docs/how-to/write-a-tuner.md"  # installs a package, so test_tutorial.py runs it
CODE_BLOCK_PATTERN = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
INTERPRETERS = {"sh": ["sh", "-e"], "python": [sys.executable]}


def has_examples(page):
    return any(language in INTERPRETERS for language, _ in CODE_BLOCK_PATTERN.findall(page.read_text()))


def expand_reference_page(name):
    hook = runpy.run_path(str(ROOT / "docs/hooks/reference.py"))
    return hook["on_page_markdown"]((ROOT / "docs/reference" / name).read_text())


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page != TUTORIAL and has_examples(page)],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)
def test_examples_run(page):
    scripts = {}
    for language, code in CODE_BLOCK_PATTERN.findall(page.read_text()):
        if file_comment := re.match(r"# ([\w/-]+\.\w+)\n", code):
            write_file(file_comment[1], code)
        elif language in INTERPRETERS:
            scripts[language] = scripts.get(language, "") + code
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, code in scripts.items():
        command = [*INTERPRETERS[language], write_file(f"page-example.{language}", code)]
        process = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert process.returncode == 0, process.stderr


def test_relative_links_resolve():
    broken_links = [
        f"{page.relative_to(ROOT)}: {target}"
        for page in PAGES
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", CODE_BLOCK_PATTERN.sub("", page.read_text()))
        if not (page.parent / target).exists()
    ]
    assert broken_links == []


def test_readme_links_to_every_section():
    sections = {page.parent.name for page in (ROOT / "docs").glob("*/*.md")}
    assert sections == set(
        re.findall(r"\]\(docs/([\w-]+)/(?:index\.md)?\)", (ROOT / "README.md").read_text())
    )


def test_command_reference_lists_own_and_shared_flags():
    tune_section = expand_reference_page("commands.md").split("## tune\n")[1]
    assert "tunery tune SCENARIO [FLAGS]" in tune_section
    assert "| `--restart` |" in tune_section
    assert "| `--runs N` |" in tune_section


def test_option_reference_lists_defaults():
    random_section = expand_reference_page("options.md").split("### random ")[1].split("###")[0]
    assert "| `trials` | int | `10` |" in random_section


@pytest.mark.parametrize(
    ("page_name", "module_name"), [("api.md", "tunery"), ("sdk.md", "tunery.plugins.sdk")]
)
def test_reference_lists_every_public_name(page_name, module_name):
    directives_and_links = re.findall(r"(?:::: |\]\[)tunery[\w.]*\.(\w+)", expand_reference_page(page_name))
    assert sorted(directives_and_links) == sorted(import_module(module_name).__all__)
