"""Errors that name the cause.

A file that was read with the wrong options shows up here as a missing column or as text
among numbers. These functions look at the data for the reason, once it is clear that the
fit cannot go on.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from contreg.formula.columns import distinct_values
from contreg.hints import closest, did_you_mean

_NUMBER = re.compile(r"\s*['<>=$€£(]?\s*[-+−]?[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?\s*[-%$€£)]?\s*")
_DATE = re.compile(r"\s*(\d{4}-\d\d-\d\d|\d\d?[./-]\d\d?[./-]\d{2,4})([ T].*)?")
# A whole number that runs into capitals, as in 4WD or 1A, is a code.
_MEASURE = re.compile(r"\s*(?!\d+[A-Z]+\s*$)[-+−]?\d[\d.,]*\s*([^\d\s.,][^\d]{0,7}?[23]?)\s*")
_MOST_SEARCHED = 100_000  # Rows in which a missing name is looked for.
_SEPARATORS = {";": 'sep=";"', "\t": r'sep="\t"', "|": 'sep="|"', ",": 'sep=","'}


def listed(names: Sequence[Any], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def quoted(name: Any) -> str:
    """Spell a column as a formula needs it."""
    return name if str(name).isidentifier() else f"`{name}`"


def is_unnamed(name: str) -> bool:
    return not name or name.startswith("Unnamed: ")


def no_such_column(
    absent: Sequence[str],
    names: list[str],
    top: pd.DataFrame,
    down: list[Any],
    texts: Iterable[tuple[str, Any]],
) -> ValueError:
    """Say where else the name is, if it is anywhere.

    The data's columns are called `names`. `top` has its first rows, with the columns' positions
    for headings, and `down` its whole index and first column. `texts` has the heading and the
    values of each column that may hold text.
    """
    name = absent[0]
    hint = (
        _in_headings(name, names, top)
        or _in_levels(name, texts)
        or _in_cells(name, names, top, down)
    )
    if not hint and (near := closest(name, names)) is not None:
        hint = did_you_mean(name, [near]).strip()
        if not near.isidentifier():
            hint += f" In a formula, write it as {quoted(near)}."
    hint = hint or f"Its columns are {listed(names, 8)}."
    return ValueError(f"The data has no column {listed(absent)}. {hint}")


def _in_headings(name: str, names: list[str], top: pd.DataFrame) -> str:
    if name in top.index.names:
        return "It is the index: use data.reset_index()."
    for header in names:
        if header.startswith("(") and repr(name) in header:
            return (
                f"Its headings have several levels, as in {header}. Keep one of them, with "
                "data.columns.get_level_values."
            )
    for separator, option in (_SEPARATORS | {" ": r'sep=r"\s+"'}).items():
        for header in names[:20]:
            parts = [part.strip(' "') for part in header.split(separator) if part]
            # One heading may well hold a space or a comma. A whole header holds many.
            most_headings = 1 if separator == " " else len(parts)
            if len(parts) > 1 and name in parts and len(names) <= most_headings:
                return (
                    f"The header {header[:60]!r} was not split into columns: read the file with "
                    f'pd.read_csv(..., {option}), and decimal="," if it has decimal commas.'
                )
    return ""


def _count(name: str, values: Any) -> int:
    return sum(str(value) == name for value in values[:_MOST_SEARCHED])


def _in_levels(name: str, texts: Iterable[tuple[str, Any]]) -> str:
    for heading, values in texts:
        if _count(name, values) > 1:
            return (
                f"That name is a level of column {heading!r}. Write it in quotes, as in "
                f"{quoted(heading)} == {name!r}, or use the column as a term."
            )
    return ""


def _in_cells(name: str, names: list[str], top: pd.DataFrame, down: list[Any]) -> str:
    # A title fills few cells of its line. A header that fills them all is a header.
    headed = sum(not is_unnamed(heading) for heading in names)
    under_a_title = headed == 1 or 2 * headed <= len(names) or top.index.nlevels > 1
    if not under_a_title:
        for place, labels in zip(("the index", f"column {names[0]!r}"), down, strict=False):
            if not isinstance(labels, pd.RangeIndex) and _count(name, labels) == 1:
                return (
                    f"That name is a value in {place}. If each row holds a variable, transpose "
                    "the frame, so that each column does."
                )
    occurs_once = _count(name, top.to_numpy(object).ravel()) == 1
    for label, *cells in top.itertuples(name=None):
        if occurs_once and name in map(str, cells) and headed > 1:
            return (
                f"That name is a value in row {label}. If that row holds the headings, as under "
                "a title or merged cells, give its line as header= when you read the file."
            )
        if under_a_title and name in re.split(
            r"""[\s,;|'"()]+""", " ".join(map(str, [label, *cells]))
        ):
            return (
                "That name is among the first rows, so a title or other lines precede the header: "
                "read it with pd.read_csv(..., skiprows=) and the number of lines to skip."
            )
    return ""


def no_heading(column: pd.Series, before: list[str]) -> ValueError:
    """`before` has the headings to the left of the column."""
    remedy = f"Give it a name, or write - {quoted(column.name)} in the formula."
    if not before and column.is_unique:
        seen = "and repeats no value. If it is a saved index, read the file with index_col=0."
    elif before:
        seen = f"and follows {before[-1]!r}, as when a heading spans merged cells."
    else:
        seen = "and is the first."
    return ValueError(f"Column {column.name!r} had no heading in its file, {seen} {remedy}")


def common_unit(cells: Sequence[Any]) -> str:
    """Return the unit of cells such as "21 °C", if there are several and most have the same."""
    matches = (_MEASURE.fullmatch(str(cell)) for cell in cells)
    units = Counter(match[1] for match in matches if match).most_common(1)
    unit, count = units[0] if units else ("", 0)
    return unit if count > max(1, 0.8 * len(cells)) else ""


def text_fault(column: pd.Series) -> str:
    """Say why a column that is not numeric should not become a factor, if it should not."""
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind == "b":
        return ""
    name, kind = column.name, pd.api.types.infer_dtype(column)
    if kind == "mixed" and isinstance(column.dropna().iloc[0], (list, dict, np.ndarray)):
        return f"Column {name!r} holds a list or a record in each cell. Spread it over columns."
    values = distinct_values(column)[:1000].tolist()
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
    if odd := [value for value in values if pd.isna(pd.to_numeric(value, errors="coerce"))]:
        return (
            f"Column {name!r} holds numbers as text, such as {odd[0]!r}. "
            "Remove any marks and convert it with pd.to_numeric."
        )
    return f"Column {name!r} holds numbers as text, such as {values[0]!r}. Use pd.to_numeric."


def not_numbers(column: pd.Series) -> ValueError:
    return ValueError(
        text_fault(column)
        or f"Column {column.name!r} must hold numbers here, but holds values such as "
        f"{listed(column.dropna().head(1).tolist())}. Convert it, or leave it out."
    )


def check_factor(column: pd.Series, named: bool, whole: Callable[[], pd.Series]) -> None:
    """Refuse a column that would silently become one dummy variable for each value.

    `whole` gives it with the rows that the fit leaves out, where the cause may be.
    """
    fault, name = text_fault(column), quoted(column.name)
    if fault:
        fault = text_fault(whole()) or fault
    elif not named and (distinct := len(distinct_values(column))) > max(2, 0.9 * len(column)):
        fault = (
            f"Column {column.name!r} is a label: it has {distinct:,} different values in "
            f"{len(column):,} rows."
        )
        if unit := common_unit(column.head(1000).tolist()):
            fault = (
                f"Column {column.name!r} holds numbers with the unit {unit!r}, such as "
                f"{column.iloc[0]!r}. Remove the unit and convert it with pd.to_numeric."
            )
        elif gaps := whole().isna().sum():
            fault += f" It is empty in {gaps:,} more."
    if fault:
        raise ValueError(
            f"{fault} To leave it out, write `- {name}`; to use it as a factor, C({name})."
        )
