"""Writing a comparison's tables as LaTeX and Markdown."""

import io

from tunery.reporting.table_writers import write_latex, write_markdown


def format_table(write, columns, rows):
    write(file := io.StringIO(), columns, rows)
    return file.getvalue()


def test_latex_escapes_text():
    text = format_table(write_latex, ["a_b"], [["\\input{x} 5% & $"]])
    assert "a\\_b" in text
    assert "\\textbackslash{}input\\{x\\} 5\\% \\& \\$ \\\\\n" in text


def test_latex_aligns_numbers_and_uses_a_minus_sign():
    text = format_table(write_latex, ["name", "gain"], iter([["a-b", -0.5], ["c", 2]]))
    assert "{lr}" in text and "a-b & $-$0.5 \\\\\nc & 2" in text


def test_markdown_escapes_text():
    assert format_table(write_markdown, ["a"], [["<b>|\n[x](y)"]]).endswith("| \\<b\\>\\| \\[x\\](y) |\n")
