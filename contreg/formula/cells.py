"""Errors that point at a cell which is missing, infinite or undefined."""

import numpy as np
import pandas as pd

from contreg.formula.diagnosis import listed
from contreg.formula.table import Table


def not_finite(label: str, values: np.ndarray, index: pd.Index) -> ValueError:
    bad = ~np.isfinite(values.reshape(len(values), -1)).all(axis=1)
    return ValueError(
        f"{label} is infinite or undefined in row {index[bad.argmax()]} ({bad.sum():,} of "
        f"{len(bad):,} rows), as from the log of 0, a division by 0 or a flat spectrum. "
        "Change the term, or leave such rows out."
    )


def bad_cell(table: Table, positions: np.ndarray, rows: np.ndarray, infinite: bool) -> ValueError:
    """Name the first cell that is missing, or infinite, in the rows of a mask."""
    row = table.where(np.arange(len(table)) == rows.argmax())
    while len(positions) > 1:
        left, right = np.array_split(positions, 2)
        positions = left if row.gaps(left)[infinite][0] else right
    place = f"in row {row.index[0]} ({rows.sum():,} of {len(table):,} rows have such a value)"
    name = table.names[positions[0]]
    if infinite:
        return ValueError(f"Column {name!r} is infinite {place}. Correct it, or set it to NaN.")
    return ValueError(
        f'Column {name!r} is missing {place}. Fill it in, or use na_action="drop" to leave '
        "such rows out."
    )


def no_rows(table: Table, positions: np.ndarray) -> ValueError:
    empty = [table.names[j] for j in positions if table.column(j).isna().all()]
    cause = "Leave out the columns with the most gaps, or fill them in."
    if empty:
        cause = f"Nothing is in {listed(empty)}: leave that out of the formula."
        if empty[-1] == table.names[-1] and not isinstance(table.source_index, pd.RangeIndex):
            cause += " If the file's rows end in a separator, read it with index_col=False."
    return ValueError(f"No rows are left: all {len(table):,} have a missing value. {cause}")
