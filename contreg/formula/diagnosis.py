"""Errors that name the cause.

A file that was read with the wrong options shows up here as a missing column or as text
among numbers. These functions look at the data for the reason, once it is clear that the
fit cannot go on.
"""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from contreg.hints import closest, did_you_mean

_NUMBER = re.compile(r"\s*['<>=$€£(]?\s*[-+−]?[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?\s*[-%$€£)]?\s*")
_DATE = re.compile(r"\s*(\d{4}-\d\d-\d\d|\d\d?[./-]\d\d?[./-]\d{2,4})([ T].*)?")
_SEPARATORS = {";": 'sep=";"', "\t": r'sep="\t"', "|": 'sep="|"', ",": 'sep=","'}


def listed(names: Sequence[Any], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def quoted(name: Any) -> str:
    """Spell a column as a formula needs it."""
    return name if str(name).isidentifier() else f"`{name}`"


def no_such_column(absent: Sequence[str], names: list[str], top: pd.DataFrame) -> ValueError:
    """`top` has the first rows of the data, whose columns are called `names`."""
    hint = _misread(absent[0], names, top) or did_you_mean(absent[0], names).strip()
    near = closest(absent[0], names)
    if near is not None and not near.isidentifier():
        hint += f" In a formula, write it as {quoted(near)}."
    hint = hint or f"Its columns are {listed(names, 8)}."
    return ValueError(f"The data has no column {listed(absent)}. {hint}")


def _misread(name: str, names: list[str], top: pd.DataFrame) -> str:
    """Look for a column's name where read_csv may have left it."""
    if name in top.index.names:
        return "It is the index: use data.reset_index()."
    for separator, option in (_SEPARATORS | {" ": r'sep=r"\s+"'}).items():
        for header in names[:20]:
            parts = [part.strip(' "') for part in header.split(separator) if part]
            if len(parts) > 1 and name in parts and (separator != " " or len(names) == 1):
                return (
                    f"The header {header[:60]!r} was not split into columns: read the file with "
                    f'pd.read_csv(..., {option}), and decimal="," if it has decimal commas.'
                )
    for row in top.itertuples(name=None):
        if name in re.split(r"""[\s,;|'"()]+""", " ".join(map(str, row))):
            return (
                "That name is among the first rows, so the file has a title above its header: "
                "read it with pd.read_csv(..., skiprows=) and the number of lines to skip."
            )
    return ""


def text_fault(column: pd.Series) -> str:
    """Say why a column that is not numeric should not become a factor, if it should not."""
    name, kind = column.name, pd.api.types.infer_dtype(column)
    if isinstance(column.dtype, pd.CategoricalDtype) or kind == "boolean":
        return ""
    values = column.dropna().drop_duplicates().head(1000).tolist()
    words = [value for value in values if not _NUMBER.fullmatch(str(value))]
    dates = sum(bool(_DATE.fullmatch(str(value))) for value in values)
    if kind.startswith(("date", "time", "period")) or 2 * dates > len(values):
        return f"Column {name!r} holds dates or times. Convert it to a number, such as days."
    if kind == "complex":
        return f"Column {name!r} holds complex numbers. Split it into real columns."
    if 2 * len(words) > len(values) or not values:
        return ""
    if words:
        return (
            f"Column {name!r} holds numbers mixed with text: {listed(words, 3)}. If that marks "
            "a missing value, read the file with na_values= or use pd.to_numeric(..., "
            'errors="coerce"); if it is a row of units, totals or headings, drop the row.'
        )
    if commas := [value for value in values if "," in str(value)]:
        return (
            f"Column {name!r} holds numbers as text, such as {commas[0]!r}. Read the file with "
            'decimal="," (or thousands=",", if that is what the comma means).'
        )
    odd = [value for value in values if pd.isna(pd.to_numeric(value, errors="coerce"))]
    return (
        f"Column {name!r} holds numbers as text, such as {(odd or values)[0]!r}. "
        "Remove any marks and convert it with pd.to_numeric."
    )


def not_numbers(column: pd.Series) -> ValueError:
    return ValueError(
        text_fault(column)
        or f"Column {column.name!r} must hold numbers here, but holds values such as "
        f"{listed(column.dropna().head(1).tolist())}. Convert it, or leave it out."
    )


def check_factor(column: pd.Series, named: bool) -> None:
    """Refuse a column that would silently become one dummy variable for each value."""
    fault, name, distinct = text_fault(column), quoted(column.name), column.nunique()
    if not fault and not named and distinct > max(2, 0.9 * len(column)):
        fault = (
            f"Column {column.name!r} is a label: it has {distinct:,} different values in "
            f"{len(column):,} rows."
        )
    if fault:
        raise ValueError(
            f"{fault} To leave it out, write `- {name}`; to use it as a factor, C({name})."
        )
