import gzip
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

from tunery.core.errors import InputError
from tunery.targets.common.tsp.tsplib import read_tsplib

CLEAN_FILE = """NAME : box
TYPE : TSP
DIMENSION : 3
EDGE_WEIGHT_TYPE : EUC_2D
NODE_COORD_SECTION
1 0 0
2 3 0
3 3 4
EOF
"""
EXPECTED_DISTANCES = [[0, 3, 5], [3, 0, 4], [5, 4, 0]]
allow_shared_directory = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def parse_distances(text):
    Path("x.tsp").write_bytes(text.encode())
    return read_tsplib(Path("x.tsp")).compute_distances().tolist()


def format_explicit_instance(layout, city_count, numbers):
    return (
        f"DIMENSION: {city_count}\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {layout}\n"
        f"EDGE_WEIGHT_SECTION\n{numbers}\n"
    )


@pytest.mark.parametrize(
    ("kind", "a", "b", "distance"),
    [
        ("EUC_2D", "0 0", "1.5 2", 3),  # 2.5 rounds up, not to the even number
        ("EUC_3D", "0 0 0", "2 3 6", 7),
        ("CEIL_2D", "0 0", "1 1", 2),
        ("MAN_2D", "0 0", "1.3 -2.3", 4),
        ("MAN_3D", "0 0 0", "1 2 -3", 6),
        ("MAX_2D", "0 0", "1 -2.6", 3),
        ("MAX_3D", "0 0 0", "1 2 -7", 7),
        ("ATT", "0 0", "10 0", 4),  # the root of 10, rounded up
        ("ATT", "0 0", "30 10", 10),
        ("GEO", "0 -0.30", "0 0.30", 112),  # one degree of the equator is 111.3 km
        ("XRAY1", "359 0 0", "2 1 2", 300),
        ("XRAY2", "0 0 0", "1 3 1", 200),
        ("EUC_2D", "0 0", "3e12 4e12", 5e12),
    ],
)
def test_distance_type_gives_the_expected_value(kind, a, b, distance):
    text = f"DIMENSION: 2\nEDGE_WEIGHT_TYPE: {kind}\nNODE_COORD_SECTION\n1 {a}\n2 {b}\n"
    assert parse_distances(text) == [[0, distance], [distance, 0]]


@allow_shared_directory
@pytest.mark.parametrize("order", ["ROW", "COL"])
@pytest.mark.parametrize("part", ["UPPER", "LOWER", "UPPER_DIAG", "LOWER_DIAG", "FULL"])
@given(city_count=st.integers(1, 7), seed=st.integers(0, 99), per_line=st.integers(1, 9))
def test_matrix_layout_is_parsed_with_any_line_breaks(part, order, city_count, seed, per_line):
    upper = np.triu(np.random.default_rng(seed).integers(0, 999, (city_count, city_count)), 1)
    matrix = upper + upper.T
    cells = [(i, j) if order == "ROW" else (j, i) for i in range(city_count) for j in range(city_count)]
    listed = [
        matrix[i, j]
        for i, j in cells
        if part == "FULL" or ("DIAG" in part if i == j else ("UPPER" in part) == (i < j))
    ]
    numbers = "".join(f"{value}" + ("\n" if i % per_line == 0 else " ") for i, value in enumerate(listed))
    layout = "FULL_MATRIX" if part == "FULL" else f"{part}_{order}"
    assert parse_distances(format_explicit_instance(layout, city_count, numbers)) == matrix.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN_FILE.replace("\n", "\r\n\r\n"),
        CLEAN_FILE.replace(" ", "\t").lower(),
        "Three towns\n" + CLEAN_FILE.replace(" : ", ":").replace("EOF\n", ""),
        CLEAN_FILE.replace("1 0 0\n2 3 0", "2 3.0e+00 0\n# moved\n1 0 0"),
        CLEAN_FILE.replace("1 0 0\n2 3 0\n3 3 4", "0 0 0\n1 3 0\n2 3 4"),
        CLEAN_FILE.replace("EOF", "DISPLAY_DATA_SECTION\n1 9 9\n2 8 8\n3 7 7\nEOF\nnotes"),
    ],
)
def test_formatting_variants_parse_like_the_clean_file(text):
    assert parse_distances(text) == EXPECTED_DISTANCES


def test_gzipped_file_is_decompressed():
    Path("x.tsp.gz").write_bytes(gzip.compress(CLEAN_FILE.encode()))
    assert read_tsplib(Path("x.tsp.gz")).compute_distances().tolist() == EXPECTED_DISTANCES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "x.tsp: DIMENSION is missing"),
        (CLEAN_FILE.replace(": TSP", ": ATSP"), "line 2: the type is 'ATSP'"),
        (CLEAN_FILE.replace(": 3", ": many"), "line 3: DIMENSION is 'many'"),
        (CLEAN_FILE.replace(": 3", ": 900000000"), "line 3: .* 1 to 20,000 cities"),
        (CLEAN_FILE.replace(": 3", ": 4"), "line 5: 3 cities follow, but DIMENSION is 4"),
        (CLEAN_FILE.replace("EUC_2D", "EUC2D"), "line 4: .*Did you mean 'EUC_2D'"),
        (CLEAN_FILE.replace("2 3 0", "2 3,5 0"), "line 7: '3,5' is not a number"),
        (CLEAN_FILE.replace("2 3 0", "2 nan 0"), "line 7: 'nan' is not a number"),
        (CLEAN_FILE.replace("2 3 0", "2 3"), "line 7: expected a city's number and 2 coordinates"),
        (CLEAN_FILE.replace("2 3 0", "1 3 0"), "line 7: city 1 is repeated"),
        (CLEAN_FILE.replace("EOF", "FIXED_EDGES_SECTION\n1 2\n-1"), "line 9: .*fixed edges"),
        (format_explicit_instance("UPPER_ROW", 3, "1 2"), "line 4: 2 distances follow"),
        (format_explicit_instance("UPPER_ROW", 3, "1 2 -3"), "city 2 to 3 is negative"),
        (format_explicit_instance("FULL_MATRIX", 2, "0 1 2 0"), "city 1 to 2 differs"),
    ],
)
def test_invalid_file_is_rejected_with_line_and_cause(text, message):
    with pytest.raises(InputError, match=message):
        parse_distances(text)


@allow_shared_directory
@given(st.integers(0, len(CLEAN_FILE)), st.integers(0, 12), st.text("0123456789 .-e:\nEOF_x²", max_size=6))
def test_corrupted_file_gives_a_valid_matrix_or_an_input_error(start, deleted_length, insert):
    try:
        matrix = np.array(parse_distances(CLEAN_FILE[:start] + insert + CLEAN_FILE[start + deleted_length :]))
    except InputError as error:
        assert str(error).startswith("x.tsp")
    else:
        assert np.isfinite(matrix).all() and (matrix == matrix.T).all()


@pytest.mark.parametrize(("file", "length"), [("tsp/pcb442", 221_440), ("tsp-formats/att532", 309_636)])
def test_canonical_tour_has_the_length_that_tsplib_documents(shared, file, length):
    distances = read_tsplib(shared / f"data/{file}.tsp").compute_distances()
    assert np.trace(np.roll(distances, 1, axis=0)) == length
