import pandas as pd
import pytest

from tunery import Real, Space
from tunery.core.errors import InputError
from tunery.tuners.doe.runs import read_runs

TABLE = pd.DataFrame({"x": [0.0, 1.0, None], "cost": [1, 2, "oops"], "instance": ["a", "b", None]})


@pytest.mark.parametrize(
    ("table", "parameters", "instance", "message"),
    [
        (TABLE, ["y"], "instance", "unknown column 'y'"),
        (TABLE, ["x"], "instance", "row 2: 'x' is empty"),
        (TABLE, Space([Real("x", 0, 0.5)]), "instance", "row 1: parameter 'x'"),
        (TABLE.assign(x=[0, 1, 2]), ["x"], "instance", "row 2: the cell is empty"),
        (TABLE.assign(x=[0, 1, 2]), ["x"], None, "row 2: 'oops' is not a number"),
    ],
)
def test_invalid_table_names_the_location_and_cause(table, parameters, instance, message):
    with pytest.raises(InputError, match=message):
        read_runs(table, parameters, instance=instance)
