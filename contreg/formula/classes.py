"""A class as the response: which columns may be one, and what is doubtful about their labels.

The response matrix then has an indicator column for each class.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from contreg.formula import diagnosis
from contreg.formula.categories import levels_of
from contreg.formula.columns import Level, distinct_values, number_in

_GAP_MARKS = {"", "?", "-", ".", "n/a", "nan", "#n/a", "null"}


def check_labels(label: str, values: pd.Series, whole: pd.Series) -> None:
    """Refuse text that was meant as numbers. `whole` also has the rows that the fit leaves out."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return
    fault = diagnosis.text_fault(values) or _mostly_numbers(label, values)
    if fault:
        raise ValueError(
            f"The response {label!r} must be numeric, or name classes. "
            f"{diagnosis.text_fault(whole) or fault} If these are classes, write "
            f"factor({diagnosis.quoted(label)})."
        )


def _mostly_numbers(label: str, values: pd.Series) -> str:
    """A few rows can hold more different words than all the others hold different numbers."""
    counts = values.value_counts().head(1000)
    is_word = np.array([number_in(str(value)) is None for value in counts.index])
    if 2 * counts[is_word].sum() < counts.sum():
        words = diagnosis.listed(counts.index[is_word].tolist(), 3)
        return (
            f"Column {label!r} holds numbers mixed with text: {words}. If that marks a missing "
            'value, use pd.to_numeric(..., errors="coerce").'
        )
    if unit := diagnosis.common_unit(counts.index.tolist()):
        return (
            f"Column {label!r} holds numbers with the unit {unit!r}, such as {counts.index[0]!r}. "
            "Remove the unit and convert it with pd.to_numeric."
        )
    return ""


def classes_of(label: str, values: pd.Series, given: Any = None) -> tuple[Level, ...]:
    """Return the classes that occur, in the order given, a categorical's own, or sorted."""
    present = distinct_values(values).tolist()
    if len(present) < 2:
        raise ValueError(
            f"The response {label!r} has only the class {diagnosis.listed(present)} in the rows of "
            "the fit. Telling classes apart takes rows of at least two."
        )
    if len(present) > max(2 * len(values) / 3, 2):
        raise ValueError(
            f"The response {label!r} has {len(present):,} different values in {len(values):,} "
            "rows, so most classes would have a single row. Merge them, or use a numeric response."
        )
    return levels_of(values, given)


def check_model(label: str, responses: int, intercept: bool, offsets: bool) -> None:
    """Refuse what a formula for classes cannot have."""
    if responses > 1:
        raise ValueError(
            f"The response {label!r} names classes, so it must stand alone. Fit each response by "
            "itself, or combine several kinds of class with interaction(a, b)."
        )
    if not intercept:
        raise ValueError(
            f"The response {label!r} names classes, whose boundaries need an intercept. "
            "Leave out the - 1 or + 0."
        )
    if offsets:
        raise ValueError(
            f"The response {label!r} names classes, so there is no number to add an offset to. "
            "Use unshrunk() in its place."
        )


def notes_on_classes(label: str, classes: Sequence[Level], counts: np.ndarray) -> Iterator[str]:
    """`counts` has the number of rows in each class."""
    marks = [name for name in classes if str(name).strip().lower() in _GAP_MARKS]
    if marks:
        yield (
            f"The response {label!r} has the label {diagnosis.listed(marks)}, which is fitted as "
            "a class. If it marks a missing label, set it to NaN, and those rows are left out."
        )
    lone = [name for name, count in zip(classes, counts, strict=True) if count == 1]
    if lone:
        yield (
            f"The response {label!r} has only one row of {diagnosis.listed(lone)}. Such a row "
            "counts as wrong whenever it is held out. Merge the class with another, or drop it."
        )
