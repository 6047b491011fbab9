import pytest

from tunery.core.errors import to_cli_message


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("use another `out=`.", "use another --out."),
        ("add `restart=True`", "add --restart"),
        ("such as `target_seconds=60`", "such as --target-seconds 60"),
        ("set `options=`", "set --with"),
        ("`engine.collect` and `x == 1`", "`engine.collect` and `x == 1`"),
    ],
)
def test_python_arguments_become_flags(message, expected):
    assert to_cli_message(message) == expected
