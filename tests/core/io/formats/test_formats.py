"""Reading, detecting and converting space files of all formats."""

from functools import cache

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings, strategies as st
from support import write_file

import tunery
from tunery import Categorical, Integer, Ordinal, Real, Space, TuneryError, read_space, write_space

EXPECTED_COUNTS = {
    "acotsp-irace.txt": (11, 5, 1),
    "spear-irace.txt": (26, 9, 0),
    "template-irace.txt": (6, 2, 1),
    "acotsp.pcs": (11, 5, 0),
    "branin-ordinal.pcs": (2, 0, 0),
    "cadical.pcs": (62, 0, 0),
    "cplex.pcs": (74, 4, 0),
    "leading-ones-1000.pcs": (1000, 999, 0),
    "lpg.pcs": (67, 22, 2),
    "probsat.pcs": (9, 4, 0),
    "spear.pcs": (26, 9, 0),
}
IRACE = """# name switch type values condition
mode  "--mode=" c ("a b", plain, "x,y")
size  "--size " i,log (1, 100) # a comment
rate  "-r"      r (0.5, "size / 2") | mode %in% c("a b", "x,y") & size > 2
level "--l "    o (2, 10, 30)

[forbidden]
mode == "plain" && size > 50

[global]
digits = 2
"""
OLD_PCS = """heur {rnd, best-fit, 0.0} [rnd] # a comment
depth [1, 100] [10]il
noise-rate [0, 1][0.5]

Conditionals:
noise-rate | heur in {rnd, 0.0}
noise-rate | depth in {10, 20}

Forbidden:
{heur=best-fit, depth=1}
"""
NEW_PCS = """heur categorical {rnd, best-fit, 0.0} [rnd]
depth integer [1, 100] [10] log
noise-rate real [0, 1] [0.5]
noise-rate | heur != best-fit && depth == 10 || heur != best-fit && depth == 20
{ heur == best-fit && depth * 2 < 3 }
"""
TOML = """forbidden = ["n > 8"]
[parameters]
n = { type = "integer", range = [1, 9] }
kind = { values = ["é", "b"], when = "n > 2" }
"""
reuse_tmp_path = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@cache
def read_public_space(shared, name):
    return read_space(shared / "data/spaces" / name)


def list_active_parameters(space, points):
    """List each point's active parameters, or None where it is forbidden."""
    return [config and sorted(config) for config in space.adapt(points)]


@cache
def sample_points(space, count=300):
    """Sample values for all parameters, whether or not they are active or allowed together."""
    rng = np.random.default_rng(0)
    levels = {name: space.get_levels(name, 5) for name in space.names}
    columns = [
        [values[index] for index in rng.integers(len(values), size=count)] for values in levels.values()
    ]
    return [dict(zip(levels, row, strict=True)) for row in zip(*columns, strict=True)]


def assert_equivalent(first, second):
    points = sample_points(first)
    renamed = dict(
        zip(first.names, second.names, strict=True) if set(first.names) != set(second.names) else ()
    )
    converted = [
        {(n := renamed.get(name, name)): second[n].parse(v) for name, v in point.items()} for point in points
    ]
    expected = [
        names and sorted(renamed.get(name, name) for name in names)
        for names in list_active_parameters(first, points)
    ]
    assert list_active_parameters(second, converted) == expected


atoms = st.sampled_from(
    ['c == "a"', 'c != "b"', "c %in% c('a', 'c')", 'o > "low"', "k >= 4", "n <= 3", "n != 5", "n > m", "on"]
)

formulas = st.recursive(
    atoms,
    lambda inner: st.one_of(
        st.builds("!({})".format, inner),
        st.builds("({}) {} ({})".format, inner, st.sampled_from("&|"), inner),
    ),
    max_leaves=4,
)


def make_space(condition, clause):
    parameters = [
        Categorical("on", [True, False]),
        Categorical("c", list("abc"), when="on"),
        Ordinal("o", ["low", "mid", "high"]),
    ]
    parameters += [
        Ordinal("k", [2, 4, 10]),
        Integer("n", 1, 5),
        Integer("m", 1, 5),
        Real("x", 0, 1, when=condition),
    ]
    return Space(parameters, [f"({clause}) & m == 5"])


@pytest.mark.parametrize("name", EXPECTED_COUNTS)
def test_public_space_has_the_known_counts_and_valid_samples(shared, name):
    space = read_public_space(shared, name)
    assert (len(space), sum(p.when is not None for p in space), len(space.forbidden)) == EXPECTED_COUNTS[name]
    configs = space.sample(1000, np.random.default_rng(0))
    assert space.adapt(configs) == configs


@pytest.mark.parametrize("name", [name for name in EXPECTED_COUNTS if "1000" not in name])
@pytest.mark.parametrize("suffix", [".toml", ".txt", ".pcs", ".json"])
def test_public_space_round_trips_through_each_format(shared, name, suffix):
    space = read_public_space(shared, name)
    lossy = {("template-irace.txt", ".pcs"): "'very low'", ("cadical.pcs", ".txt"): "32 bits"}
    if (name, suffix) in lossy:
        with pytest.raises(TuneryError, match=lossy[name, suffix]):
            write_space(space, f"out{suffix}")
    else:
        write_space(space, f"out{suffix}")
        assert_equivalent(space, read_space(f"out{suffix}"))


@pytest.mark.parametrize(
    ("name", "text"), [("p.txt", IRACE), ("p.pcs", OLD_PCS), ("p.txt", NEW_PCS), ("p.toml", TOML)]
)
def test_space_file_is_independent_of_line_ends_bom_and_blank_lines(name, text):
    clean = read_space(write_file(name, text))
    for saved in (
        text.replace("\n", "\r\n"),
        "\ufeff" + text,
        "\n# é\n" + text.replace("\n", " \t\n\n"),
        text.replace("\n", "\r"),
    ):
        assert read_space(write_file(f"données/{name}", saved)) == clean


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("p.txt", 'a "" r (0, 1)\nb "" x (0, 1)', "line 2: cannot read"),
        ("p.txt", 'a "" r (0,5, 1,5)', "line 1.*decimal point"),
        ("p.txt", 'a "" r (0, 1)\n\nb "" r (0, 1) | aa > 0', "line 3.*Did you mean 'a'"),
        ("p.txt", 'a "" r (0, system("touch x"))', "unknown function"),
        ("p.txt", 'a "" c (on, off) b %in% c("x")', "line 1.*is missing"),
        ("p.txt", 'a "" c ("on" "off")', "line 1.*is missing"),
        ("p.pcs", "a {x, y,} [x]", "line 1.*empty value"),
        (
            "p.toml",
            'forbiden = ["a > 1"]\n[parameters]\na = { values = [1] }',
            "line 1.*Did you mean 'forbidden'",
        ),
        ("p.pcs", "a {x, y} [z]", "line 1.*unknown value 'z'"),
        ("p.pcs", "a {x, y} [x]\nb | a in {x}", "line 2: unknown parameter 'b'"),
        ("p.pcs", "a [0, 1] [0]\na [0, 2] [0]", "line 2.*twice"),
        (
            "p.toml",
            '[parameters]\na = { values = [1] }\nb = { type = "real", rnage = [0, 1] }',
            "line 3.*Did you mean 'range'",
        ),
        ("p.toml", "a = " + "[" * 5000, "nested too deeply"),
    ],
)
def test_invalid_file_error_names_the_line_and_cause(name, text, message):
    with pytest.raises(TuneryError, match=message):
        read_space(write_file(name, text))


@reuse_tmp_path
@given(
    st.sampled_from([("p.txt", IRACE), ("p.pcs", OLD_PCS), ("p.pcs", NEW_PCS), ("p.toml", TOML)]), st.data()
)
def test_corrupted_file_gives_a_space_or_an_error_with_its_name(sample, data):
    name, text = sample
    start = data.draw(st.integers(0, len(text)))
    corrupted = (
        text[:start]
        + data.draw(st.text('{}[]()|,"=& 0a\n', max_size=3))
        + text[start + data.draw(st.integers(0, 6)) :]
    )
    try:
        space = read_space(write_file(name, corrupted))
    except TuneryError as error:
        assert name in str(error)
    else:
        assert space.adapt([space.default]) == [space.default]


@reuse_tmp_path
@given(formulas, formulas, st.sampled_from([".toml", ".txt", ".pcs", ".json"]))
def test_conversion_is_equivalent_or_rejected(condition, clause, suffix):
    space = make_space(condition, clause)
    try:
        write_space(space, f"out{suffix}")
    except TuneryError:
        assert suffix in (".pcs", ".json")
    else:
        assert_equivalent(space, read_space(f"out{suffix}"))


def test_configspace_samples_are_valid_in_the_original_space():
    space = make_space('c != "b" & n <= 3 | o > "mid"', 'k >= 4 | c == "a"')
    converted = tunery.to_configspace(space)
    converted.seed(0)
    for sample in converted.sample_configuration(300):
        assert space.config(dict(sample)).keys() == dict(sample).keys()


@pytest.mark.parametrize(
    ("parameter", "suffix", "reason"),
    [
        (Real("x", 0, "n"), ".pcs", "bounds of 'x' depend"),
        (Real("x", 0, 1, when="n * 2 > 3"), ".json", "not a plain comparison"),
        (Real("x", 0, 1, digits=1), ".pcs", "rounded"),
        (Real("x", 1, "n", log=True), ".txt", "log scale"),
        (Categorical("x", [None, 1]), ".toml", "None"),
    ],
)
def test_lossy_conversion_is_rejected_with_the_cause(parameter, suffix, reason, tmp_path):
    with pytest.raises(TuneryError, match=reason):
        write_space(Space([Integer("n", 1, 5), parameter]), f"out{suffix}")
    assert not list(tmp_path.glob("out*"))


@pytest.mark.parametrize("written_suffix", ["toml", "txt", "pcs", "json", "yaml"])
@pytest.mark.parametrize("read_suffix", ["pcs", "txt"])
def test_space_format_is_detected_from_the_content(tmp_path, written_suffix, read_suffix):
    space = tunery.Space([tunery.Integer("n", 1, 3), tunery.Categorical("mode", ["on", "off"], when="n > 2")])
    tunery.write_space(space, path := tmp_path / f"original.{written_suffix}")
    for file in (path, path.copy(tmp_path / f"renamed.{read_suffix}")):
        assert set(tunery.read_space(file).enumerate(100)) == set(space.enumerate(100))
