from pathlib import Path

import pytest
from app_support import enter_empty_directory, run_cli_in_process, tune_with_special_text


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    with enter_empty_directory(tmp_path_factory):
        output = run_cli_in_process("report", tune_with_special_text().folder).stdout
        return Path(output.strip()).read_text()


def test_sections_are_in_order(page):
    titles = ("The answer", "Test against", "Progress over", "Where the search", "Failed runs")
    offsets = [page.index(title) for title in titles]
    assert offsets == sorted(offsets)


def test_all_images_are_embedded(page):
    assert page.count("<img") == page.count('src="data:') == 5


def test_user_text_is_escaped(page):
    assert "<script" not in page
    assert "&lt;script&gt;" in page
