"""Reading and validating the columns of a user's data frame."""

from typing import Any

import numpy as np
import pandas as pd

from tunery.plugins.sdk import Floats, Indices, InputError, make_unknown_name_error


def get_column(table: pd.DataFrame, name: str) -> pd.Series[Any]:
    if name not in table.columns:
        raise make_unknown_name_error("column", name, map(str, table.columns))
    return table[name]


def read_numbers(table: pd.DataFrame, name: str) -> Floats:
    """Read a numeric column, with NaN for an empty cell."""
    cells = get_column(table, name)
    numbers = pd.to_numeric(cells, errors="coerce")
    if (invalid := cells[numbers.isna() & cells.notna()]).size:
        raise InputError(f"column '{name}', row {invalid.index[0]}: {invalid.iloc[0]!r} is not a number.")
    return numbers.to_numpy(dtype=float, na_value=np.nan)


def read_group_codes(table: pd.DataFrame, name: str) -> Indices:
    """Read a column of labels as integer codes from 0."""
    codes = pd.factorize(get_column(table, name))[0]
    if (codes < 0).any():
        raise InputError(f"column '{name}', row {table.index[int(codes.argmin())]}: the cell is empty.")
    return np.asarray(codes, dtype=np.intp)
