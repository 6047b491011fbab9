from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from tunery.core.errors import TuneryError
from tunery.targets.pacga.etc_file import read_etc

EXPECTED_TIMES = [[1.5, 20, 3], [4, 5.25, 6]]


def parse_etc(text, name="instance.txt"):
    Path(name).write_bytes(text.encode())
    return read_etc(Path(name))


@pytest.mark.parametrize(
    "text",
    [
        "2 3 0\n1.5\n20\n3\n4\n5.25\n6\n",
        "2 3\n1.5\n20\n3\n4\n5.25\n6",
        "2\n3\n1.5\n20\n3\n4\n5.25\n6",
        "\ufeff2\t3\t0\r\n1.5\r\n\r\n20 \r\n3\r\n4\r\n5.25\r\n6e0\r\n",
        "My instance\n# a comment\n2 3 0\n1.5\n20\n3\n4\n5.25\n6\n",
        "2 3 0\n1,5\n20\n3\n4\n5,25\n6\n",
        "2 3 0\n1.5 20 3 4\n5.25 6\n",
        "2 3 0\n1.5 20 3\n4 5.25 6\n",
        "2 3\n1.5,20,3\n4,5.25,6\n",
        "  1.5   20  3\n  4    5.25 6\n",
        "a,b,c,task,note\n1.5,20,3,1,new\n4,5.25,6,2,old\n",
        "task,a,b,c\nx,1.5,20,3\ny,4,5.25,6\nTotal,5.5,25.25,9\n",
        "2 3 0\n\t1.5\n\t20\n\t3\n\t4\n\t5.25\n\t6\n",
        "\t1.5\t20\t3\n\t4\t5.25\t6\n",
        "2 3 0\n1.5,20,3,4,5.25,6\n",
        "Two words\n1.5 20 3\n4 5.25 6\n",
        "1.5\t20 3\n4\t5.25 6\n",
        "1,5;20;3\n4;5,25;6\n;;\n",
        "m1,m2,m3\n1.5,20,3\n4,5.25,6\n",
        "Times\n\nTask,m1,m2,m3\n1,1.5,20,3\n2,4,5.25,6\n",
        "job name;A;B;C\nsort;1,5;20;3\nzip;4;5,25;6\n",
        ",0,1,2\n0,1.5,20,3\n1,4,5.25,6\n",
        '"V1" "V2" "V3"\n"1" 1.5 20 3\n"2" 4 5.25 6\n',
    ],
)
def test_every_layout_gives_the_same_times(text):
    etc = parse_etc(text)
    assert etc.times.tolist() == EXPECTED_TIMES
    assert etc.ready.tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    "text",
    [
        "2 3 0\n1.5\n20\n3\n4\n5.25\n6\n7\n0\n9\n",
        "2 3 0\n1.5\n20\n3\n4\n5.25\n6\n7 0 9\n",
        "2 3\n1.5 20 3\n4 5.25 6\n7 0 9\n",
        "1.5 20 3\n4 5.25 6\nready 7 0 9\n",
        "task,a,b,c\nReady time,7,0,9\nt1,1.5,20,3\nt2,4,5.25,6\n",
    ],
)
def test_ready_times_are_read(text):
    etc = parse_etc(text)
    assert (etc.times.tolist(), etc.ready.tolist()) == (EXPECTED_TIMES, [7, 0, 9])


def test_list_of_8192_times_defaults_to_the_braun_size():
    times = parse_etc("\n".join(f"{index}.5" for index in range(8192))).times
    assert times.shape == (512, 16)
    assert times[1, 0] == 16.5


def test_list_takes_its_size_from_the_file_name():
    text = "\n".join(f"{index}.5" for index in range(8192))
    assert parse_etc(text, "u_c_256x32.txt").times.shape == (256, 32)


def test_braun_file_parses_with_and_without_its_size_line(shared):
    path = shared / "data" / "etc" / "u_s_hihi.0"
    expected = np.loadtxt(path, skiprows=1).reshape(512, 16)
    assert (read_etc(path).times == expected).all()
    assert (parse_etc(path.read_text().partition("\n")[2]).times == expected).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no times"),
        ("1.5\n2.5\n3.5\n", "how many machines"),
        ("2 3 0\n1\n2\n3\n", "need 6 times"),
        ("2 2 0\n1\n2\nx\n4\n", "line 4: 'x'"),
        ("2 2 0\n1\n-2\n3\n4\n", "line 3: '-2'"),
        ("2 2 0\n1\nnan\n3\n4\n", "line 3: 'nan'"),
        ("999999 99999 0\n1\n", "exceeds the limit"),
        ("5,2,3\n4,5\n7,8,9\n", "line 2: expected 3"),
        ("5,2,3\n4,,6\n7,8,9\n", "line 2: ''"),
        ("5,y,3\n4,5,6\n7,8,9\n", "line 1: 'y'"),
        ("5,x\n4,5\n7,8\n", "line 1: this row mixes"),
        ('"1,200.5",7,2\n"3,400.5",9,1\n', "line 1: '1,200.5'"),
        ("x,2,7\n4,5,6\n7,8,9\n", "line 1: 'x'"),
        ("2 2\n5 6\n7 8\n", "line 1: this could be the size"),
        ("12,5\n13,25\n", "line 1: the comma"),
        ("1,200;7\n3,400;9\n", "line 1: '1,200' could be"),
        ("0,1,2\n4,5,6\n7,8,9\n", "first row holds consecutive integers"),
        ("0,5,2\n1,5,6\n2,8,9\n", "first column holds consecutive integers"),
        ("2 3 0\n5 6\n7 8\n9 4\n", "header says 2 x 3"),
    ],
)
def test_invalid_or_ambiguous_file_is_rejected_with_its_cause(text, message):
    with pytest.raises(TuneryError, match=f"^instance.txt.*{message}"):
        parse_etc(text)


@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2), elements=st.floats(0.01, 1e6)),
    st.sampled_from(["\n", " ", "\t", ",", ";"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_times_round_trip_exactly(times, separator, line_end):
    rows = (separator.join(f"{time:.17e}" for time in row) for row in times)
    text = "\n".join(["{} {} 0".format(*times.shape), *rows]).replace("\n", line_end)
    assert parse_etc(text).times.tolist() == times.tolist()


@given(
    st.lists(st.sampled_from([*'0123,;.- \t\n\n"ex', "ready", "task", "2 2 0\n"]), max_size=30).map("".join)
)
def test_any_text_gives_times_or_a_user_error(text):
    try:
        etc = parse_etc(text)
    except TuneryError as error:
        assert str(error).startswith("instance.txt")
    else:
        assert etc.times.min() >= 0
