"""The manual's tables of measurements match their data files."""

import importlib.util
import re
from pathlib import Path

import pytest

DOCS_DIRECTORY = Path(__file__).resolve().parents[2] / "docs"
SPEC = importlib.util.spec_from_file_location("doc_tables", DOCS_DIRECTORY / "hooks" / "tables.py")
tables = importlib.util.module_from_spec(SPEC)
SPEC.loader.exec_module(tables)

STALE_PAGE = "Before\n\n<!-- table: times -->\n| old |\n<!-- /table -->\n\nAfter\n"


@pytest.fixture(scope="module")
def headline_output():
    return tables.run_headline_script()


@pytest.fixture
def stale_page(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "times.csv").write_text('tuner,ms\n"a|b, c",1.50\n')
    page = tmp_path / "page.md"
    page.write_text(STALE_PAGE)
    return page


def test_pages_match_their_data_files():
    assert list(tables.render_stale_pages()) == [], "Run `python docs/hooks/tables.py`."


def test_each_data_file_is_rendered_exactly_once():
    text = "\n".join(page.read_text(encoding="utf-8") for page in DOCS_DIRECTORY.rglob("*.md"))
    expected = sorted(path.stem for path in (DOCS_DIRECTORY / "data").glob("*.csv"))
    assert sorted(tables.TABLE_PATTERN.findall(text)) == expected


def test_which_tuner_data_follows_from_headline_results(headline_output):
    actual = {name: tables.read_rows(name) for name in tables.HEADLINE_TABLES}
    assert actual == tables.parse_headline_tables(headline_output), "Run `docs/hooks/tables.py --headline`."


def test_which_tuner_verdict_follows_from_headline_results(headline_output):
    text = (DOCS_DIRECTORY / "benchmarks" / "which-tuner.md").read_text(encoding="utf-8")
    (verdict,) = re.findall(r"^> .*", text, re.MULTILINE)
    assert verdict in headline_output.splitlines()


def test_rendering_replaces_only_the_table_and_keeps_significant_digits(stale_page):
    expected = STALE_PAGE.replace("| old |\n", "\n| tuner | ms |\n|---|---|\n| a\\|b, c | 1.50 |\n\n")
    assert tables.render_stale_pages(stale_page.parent) == {stale_page: expected}


def test_hook_fails_the_build_on_a_stale_page(stale_page):
    with pytest.raises(SystemExit, match=r"out of date in .*page\.md"):
        tables.on_pre_build({"docs_dir": str(stale_page.parent)})


def test_missing_end_marker_is_an_error(stale_page):
    stale_page.write_text("<!-- table: times -->\n\nProse that must not be overwritten.\n\n" + STALE_PAGE)
    with pytest.raises(ValueError, match="end marker"):
        tables.render_stale_pages(stale_page.parent)


def test_row_with_a_missing_column_is_an_error(stale_page):
    (stale_page.parent / "data" / "times.csv").write_text("tuner,ms\nauto\n")
    with pytest.raises(ValueError, match="same number of columns"):
        tables.render_stale_pages(stale_page.parent)
