"""Reading tables of numbers."""

import math

import pytest
from support import write_file

from tunery import TuneryError
from tunery.core.io.tables import read_number_table


@pytest.mark.parametrize(
    "text",
    [
        "name,size,cv\na b,100,0.5\nc,20,1.25\n",
        "\ufeffFeatures, second try\r\n\r\nname;size;cv\r\na b;100;0,5\r\n;;\r\nc;20;1,25\r\n",
        "# note\nname\tsize\tcv\t\na b\t100\t0.5\t\nc\t20\t1.25\t\n",
        "size,note,instance,cv\n100,easy,a b,0.5\n20,hard,c,1.25\n",
        'size cv\n"a b"   100  0.5\nc 20 1.25',
    ],
)
def test_table_is_independent_of_its_dialect(text):
    table = read_number_table(write_file("t.csv", text))
    assert (table.columns, table.rows) == (("size", "cv"), {"a b": (100, 0.5), "c": (20, 1.25)})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n;v\na;21,282\n", "line 2.*thousands"),
        ("n,v\na,21\xa0282\nb,4\n", "line 2"),
        ("n,v\na,#N/A\nb,4\n", "line 2"),
        ("n,v\na,1\na,2\n", "line 3.*twice"),
        ("n,v\na,1\nb,x\nc,3\n", "line 3"),
    ],
)
def test_ambiguous_table_is_rejected_with_its_line(text, message):
    with pytest.raises(TuneryError, match=message):
        read_number_table(write_file("t.csv", text))


def test_number_table_reads_infinity_and_percentages():
    table = read_number_table(
        write_file("t.csv", "name;ratio;share\na;Inf;2,5%\nb;-inf;50 %\nc;\u22121;0%\n")
    )
    assert table.rows == {"a": (math.inf, 0.025), "b": (-math.inf, 0.5), "c": (-1, 0)}


@pytest.mark.parametrize("title", ["Results,\n,\n", "Results,\nMarch,\n", "Results\n"])
def test_two_column_table_skips_its_title(title):
    table = read_number_table(write_file("t.csv", f"{title}instance,optimum\na,12\n"))
    assert (table.columns, table.rows) == (("optimum",), {"a": (12,)})


def test_quoted_cell_may_span_lines():
    table = read_number_table(
        write_file("t.csv", 'instance,"best\nlength",note\na,12,"one\n\ntwo, 3"\nb,14,x\n')
    )
    assert (table.columns, table.rows) == (("best length",), {"a": (12,), "b": (14,)})


def test_unclosed_quote_is_rejected_with_its_line():
    with pytest.raises(TuneryError, match="line 2: a quoted cell has no closing quote"):
        read_number_table(write_file("t.csv", 'instance,length\n"a,12\nb,14\n'))
