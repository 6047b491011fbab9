import tracemalloc

import pytest

from tunery.targets.programs.output import (
    OutputScanner,
    find_last_number,
    make_json_extractor,
    make_pattern_extractor,
)


def extract(extractor, text):
    output = OutputScanner({"it": extractor})
    output.feed(text.encode())
    return output.finish().get("it")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("best 12 at 3.5e-2s\ndone\n", "3.5e-2"),
        ("cost: -4.\nsee log_2 for information\n", "-4."),
        ("step 10\ncost nan\n", "nan"),
        ("\x1b[32m7\x1b[0m\r\n", "7"),
        ("cost 1,234,567\n", "1,234,567"),
        ("1.5D+03 or \N{MINUS SIGN}2.5d-1", "-2.5e-1"),
        ("none\n", None),
        ("[1] NA\n", "NA"),
        ("seed 42\ncost None\n", "None"),
        ('{"seed": 42, "cost": null}', "null"),
        ("7 undefined", "undefined"),
        ("gap None, cost 8 by NASA\n", "8"),
        ("cost 1'234", "1'234"),
        ("cost -1 234 567.5\n", "-1 234 567.5"),
        ("cost 1\N{NARROW NO-BREAK SPACE}234", "1\N{NARROW NO-BREAK SPACE}234"),
        ("cost 1.234.567", "1.234.567"),
        ("cost 1_234", "1_234"),
        ("cost 1.#INF", "1.#INF"),
        ("cost 0x1F", "0x1F"),
        ("took 1:23.5", "1:23.5"),
        ("cost 3/4", "3/4"),
        ("done 2027-01-08", "2027-01-08"),
        ("run1:523", "523"),
        ("[1] 523", "523"),
        ("4711 5 523", "523"),
        ("0.5 523", "523"),
        ("12 5234", "5234"),
    ],
)
def test_last_number_is_never_an_earlier_or_partial_value(text, expected):
    assert extract(find_last_number, text) == expected


def test_json_is_found_among_other_output():
    text = 'log {x}\n{"a": {"cost": 1}}\nnow: {\n "a": {"cost": 2},\n "n": 5\n}\n{"other": 1}\n'
    assert extract(make_json_extractor("a.cost"), text) == {"a.cost": 2, "n": 5}


def test_large_output_uses_bounded_memory_and_keeps_an_early_match():
    output = OutputScanner({"cost": make_pattern_extractor(r"^cost (\d+)$")})
    chunk = b"c " + b"x" * 60_000 + b"\n"
    tracemalloc.start()
    output.feed(b"cost 42\n")
    for index in range(700):
        output.feed(chunk if index < 350 else chunk.strip())
    assert output.finish() == {"cost": "42"}
    assert tracemalloc.get_traced_memory()[1] < 25e6
    tracemalloc.stop()
