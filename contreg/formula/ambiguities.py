"""Frames that can be fitted, but probably not as their owner means.

Each check returns warnings that name the column or the row, and the remedy. None looks at more
than a few columns unless it has cause, and ordinary data passes them all in silence.
"""

import re
import unicodedata
from collections.abc import Iterator

import numpy as np
import pandas as pd

from contreg.formula.axis import find_axis
from contreg.formula.coding import Factor
from contreg.formula.diagnosis import common_unit, listed, quoted
from contreg.formula.table import Table
from contreg.formula.terms import Formula

_ID_WORDS = {"id", "no", "nr", "num", "number", "index", "idx", "row", "#"}
_ID_NAMES = {
    "sample",
    "sampleid",
    "samplename",
    "specimen",
    "subject",
    "obs",
    "scan",
    "run",
    "name",
}
_EDGE = 30  # Other columns stand before or after a spectrum, so only its ends are looked at.
_MOST_ROWS_WITH_TOTALS = 100_000  # A row of totals comes from a spreadsheet.


def notes_on(
    formula: Formula, eligible: Table, table: Table, factors: dict[int, Factor]
) -> tuple[str, ...]:
    """`eligible` has the rows of `table`, and those that were dropped for a missing value."""
    return (
        *_labels_beside_a_spectrum(formula, table),
        *_response_twice(formula, table),
        *_row_of_totals(formula, table),
        *_sparse_column(formula, eligible, table),
        *(note for j, factor in factors.items() if j >= 0 for note in _odd_levels(factor)),
    )


def _leave_out(name: str) -> str:
    return f"To leave it out, write `. - {quoted(name)}`; to keep it, name it in the formula."


def _labels_beside_a_spectrum(formula: Formula, table: Table) -> Iterator[str]:
    used = formula.right.used
    ends = (used if len(used) <= 2 * _EDGE else np.append(used[:_EDGE], used[-_EDGE:])).tolist()
    names = [table.names[j] for j in ends]
    # Channels end alike, but for their digits. If all the columns do, none is a label.
    if len(ends) < 10 or len(set(re.sub(r"[\d.]+", "", "\0".join(names)).split("\0"))) == 1:
        return
    axis = find_axis(names)
    if axis is None or not (axis.is_spectrum or len(axis.columns) > _EDGE):
        return
    for j in np.delete(ends, axis.columns).tolist():
        if j not in formula.named and _is_label(table.column(j)):
            yield (
                f"Column {table.names[j]!r} looks like a label for the samples, and is a predictor "
                f"beside the spectrum. {_leave_out(table.names[j])} If rows that share it are "
                f"replicates, pass groups={table.names[j]!r} instead."
            )


def _is_label(column: pd.Series) -> bool:
    name, distinct = str(column.name), column.nunique()
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|#", name)
    last_word = words[-1].lower() if words else ""
    called_so = last_word in _ID_WORDS or "".join(words).lower() in _ID_NAMES
    many = distinct > max(10, len(column) / 7)
    if column.dtype != float:
        return distinct > 2 and (called_so or many)
    values = column.dropna().to_numpy()
    if distinct <= 2 or np.any(values % 1):
        return False
    counts_up = many and np.isin(np.diff(values), (0, 1)).all()
    return called_so or bool(counts_up)


def _response_twice(formula: Formula, table: Table) -> Iterator[str]:
    for name in map(table.names.__getitem__, formula.left.used.tolist()):
        # These are what pandas and polars make of a heading that they have seen before.
        for twin in (f"{name}.1", f"{name}_duplicated_0"):
            j = table.position.get(twin)
            if j is not None and j not in formula.named and j in formula.right.used:
                yield (
                    f"Column {twin!r} is a predictor, and its name is what a second column headed "
                    f"{name!r} gets when a file is read. So the response may be predicting itself. "
                    + _leave_out(twin)
                )


def _row_of_totals(formula: Formula, table: Table) -> Iterator[str]:
    last = len(table) - 1 if table.rows is None else table.rows[-1]
    if not 3 <= last <= _MOST_ROWS_WITH_TOTALS:
        return
    agree, shares = [], []
    for j in [*formula.left.used[:2].tolist(), *formula.right.used[:6].tolist()]:
        # The totals also count any rows that the fit leaves out.
        values = table.plain_numbers(j)
        if values is not None and values[last] != 0:
            above = values[:last]
            total = above.sum(dtype=float, where=above == above)
            agree.append(abs(total - values[last]) <= 2e-3 * abs(values[last]))
            if agree[-1]:
                shares.append(np.nan_to_num(above / values[last]))
        if len(agree) == 3 and not any(agree):
            return
    if sum(agree) >= max(2, len(agree) / 2) and not _proportional(np.array(shares)):
        yield (
            f"The last row, {table.index[-1]}, is the total of the rows above it, and is fitted "
            "like them. If it is no observation, drop it, as with data.iloc[:-1]."
        )


def _proportional(shares: np.ndarray) -> bool:
    """`shares` is (columns, rows). Standards of 10, 20 and 30 add up, and so do their signals."""
    return bool(np.ptp(shares, axis=0).max() <= 0.05 * np.ptp(shares))


def _sparse_column(formula: Formula, eligible: Table, table: Table) -> Iterator[str]:
    if 2 * len(table) > len(eligible):
        return
    # Rows that lack the response are lost in any case.
    lost = ~np.isin(eligible.selected, table.selected) & ~eligible.gaps(formula.left.used)[0]
    if lost.sum() < len(table):
        return
    columns = np.setdiff1d(formula.right.used, list(formula.named))
    counts = eligible.where(lost).gap_counts(columns)
    # If many columns have these gaps, it is the rows that are empty.
    culprits = columns[counts >= len(table)]
    if 0 < len(culprits) <= max(3, len(columns) // 10) and len(culprits) < len(formula.right.used):
        name = table.names[columns[counts.argmax()]]
        yield (
            f"Column {name!r} is empty in {counts.max():,} of {len(eligible):,} rows, which are "
            f"dropped, so that only {len(table):,} are fitted. {_leave_out(name)} If its cells "
            "were merged in a spreadsheet, fill them in with ffill()."
        )


def _odd_levels(factor: Factor) -> Iterator[str]:
    """Look at the levels of a column that is a factor without C() having been asked for."""
    levels = [level for level in factor.levels or () if isinstance(level, str)]
    remedy = f"If they are meant as levels, write C({quoted(factor.label)})."
    spellings: dict[str, list[str]] = {}
    for level in levels:
        folded = unicodedata.normalize("NFKC", level).casefold()
        plain = re.sub(r"[\s\0\u200b\ufeff]", "", folded).rstrip(".")
        spellings.setdefault(plain, []).append(level)
    if alike := next((group for group in spellings.values() if len(group) > 1), None):
        yield (
            f"Column {factor.label!r} has levels that differ only in case, spaces, a final stop "
            f"or Unicode form: "
            f"{listed(alike)}. If they are one level, spell them alike. {remedy}"
        )
    elif not isinstance(factor.learned.values.dtype, pd.CategoricalDtype) and common_unit(levels):
        yield (
            f"Column {factor.label!r} holds numbers with a unit, such as {levels[0]!r}, and is "
            f"fitted as {len(levels):,} separate levels. For one slope, remove the unit and use "
            f"pd.to_numeric. {remedy}"
        )
