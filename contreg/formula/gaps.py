"""Rows without a value: when a term costs one, and errors that point at the cell.

A row goes when the *result* of a term is missing. For most terms that is whenever one of their
columns is, which needs no computing.
"""

from typing import Any

import numpy as np
import pandas as pd

from contreg.formula.diagnosis import listed
from contreg.formula.functions import MAKE_GAPS, SEE_GAPS
from contreg.formula.rowwise import rows_with_gaps
from contreg.formula.steps import Step
from contreg.formula.table import Table
from contreg.formula.tree import Call, Node, Value, columns_in, functions_in, walk

# The arguments that count only in some rows, as log(z) does in ifelse(z > 0, log(z), 0).
_BRANCHES: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(("ifelse", "where", "np.where"), (1, 2)),
    **dict.fromkeys(("and", "or"), (0, 1)),
    ".where": (0, 2),
    ".fillna": (1,),
}


def decides_gaps(node: Node) -> bool:
    """Whether the expression has to be computed to know in which rows it is missing."""
    seeing = (not isinstance(f, str) or f in SEE_GAPS for f in functions_in(node))
    return any(seeing) or makes_gaps(node)


def makes_gaps(node: Node) -> bool:
    """Whether the expression may be missing, on purpose, where its columns are not."""
    constants = (part.value for part in walk(node) if isinstance(part, Value))
    has_na = any(isinstance(value, float) and np.isnan(value) for value in constants)
    return has_na or any(isinstance(f, str) and f in MAKE_GAPS for f in functions_in(node))


def missing_results(node: Node, values: Any, table: Table) -> np.ndarray:
    """Return the mask of the rows that lack a result. The log of -1 is an error, and no gap."""
    missing = np.broadcast_to(rows_with_gaps([values]), len(table))
    if not missing.any() or makes_gaps(node):
        return missing
    return missing & table.gaps(table.locate(columns_in(node)))[0]


def is_branch(call: Call, i: int) -> bool:
    return isinstance(call.function, str) and i in _BRANCHES.get(call.function, ())


def taken_for_gaps(call: Call, arg: Node, values: Any, table: Table) -> np.ndarray:
    """Return the mask of the rows where an argument is undefined, and the call would see a gap."""
    handles_gaps = isinstance(call.function, Step) or call.function in (*SEE_GAPS, *MAKE_GAPS)
    if not handles_gaps or not isinstance(arg, Call):
        return np.zeros(len(table), dtype=bool)
    return rows_with_gaps([values]) & ~missing_results(arg, values, table)


def missing_rows(table: Table, needed: np.ndarray, optional: np.ndarray) -> np.ndarray:
    """Return the mask of the rows that lack a `needed` column. Refuse infinity in the others."""
    missing, infinite = table.gaps(needed)
    if len(optional):
        infinite |= table.gaps(optional)[1]
    if (infinite := infinite & ~missing).any():
        raise bad_cell(table, np.append(needed, optional), infinite, infinite=True)
    return missing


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


def no_rows(table: Table, positions: np.ndarray, responses: np.ndarray) -> ValueError:
    empty = [table.names[j] for j in positions if table.column(j).isna().all()]
    cause = "Leave out the columns with the most gaps, or fill them in."
    if empty:
        cause = f"Nothing is in {listed(empty)}: leave that out of the formula."
        if unmeasured := [table.names[j] for j in responses if table.names[j] in empty]:
            cause = f"Nothing is in the response {listed(unmeasured)}, so there is nothing to fit."
        if empty[-1] == table.names[-1] and not isinstance(table.source_index, pd.RangeIndex):
            cause += " If the file's rows end in a separator, read it with index_col=False."
    return ValueError(f"No rows are left: all {len(table):,} have a missing value. {cause}")
