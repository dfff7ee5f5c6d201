"""The columns of a design that are no measurements, and so must not be judged as if they were.

The columns of a factor, of its interactions and of a curve such as `bs(x)` are large in a few rows
by construction. Those rows would look like outliers.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from contreg.formula.design import Design, Source
from contreg.formula.frame import ModelFrame
from contreg.formula.tree import Call, Column, Columns, columns_in


def shaped_columns(design: Design) -> np.ndarray:
    """The mask (p,) of the columns whose term has a factor, or a curve in one variable."""
    return _columns_with(design, _is_a_factor_or_a_curve)


def shaped_with_parts(design: Design) -> np.ndarray:
    """The same, with the columns of any term that is a part of those interactions.

    Beside a:f, the column of a is the slope in the first level, and no more a measurement.
    """
    mask = shaped_columns(design)
    terms = design.terms_of(np.flatnonzero(mask).tolist())
    parts = {part for term in terms if len(term.ingredients) > 1 for part in term.ingredients}
    for term in design.terms if parts else ():  # a spectrum has thousands of terms
        mask[term.columns] |= parts.issuperset(term.ingredients)
    return mask


def inputs_of_curves(frame: ModelFrame) -> np.ndarray:
    """(n, k) the numbers that the curves are made from. A curve's own columns hide a wild one."""
    design, names = frame.design, []
    for source in filter(_is_a_factor_or_a_curve, design.right.sources):
        # Under a function such as log, a value far out may be quite ordinary.
        if isinstance(source.node, Call) and source.levels is None:
            names += [arg.name for arg in source.node.args[:1] if isinstance(arg, Column)]
    columns = map(frame.column, names)
    numbers = [column for column in columns if column is not None and column.dtype.kind in "iuf"]
    return np.array(numbers, float).reshape(len(numbers), len(frame.Y)).T


def kernel_columns(design: Design) -> np.ndarray:
    """The mask (p,) of the columns of kernels, which have one unit."""
    return _columns_with(design, _is_a_kernel)


def _is_a_kernel(source: Source) -> bool:
    return source.label.startswith("kernel(")


def _is_a_factor_or_a_curve(source: Source) -> bool:
    if isinstance(source.node, Columns) or _is_a_kernel(source):
        return False
    is_a_curve = source.width > 1 and len(set(columns_in(source.node))) == 1
    return is_a_curve or source.levels is not None


def _columns_with(design: Design, test: Callable[[Source], bool]) -> np.ndarray:
    mask = np.zeros(len(design.predictors), bool)
    labels = {source.label for source in design.right.sources if test(source)}
    for term in design.terms if labels else ():
        mask[term.columns] = any(part.label in labels for part in term.ingredients)
    return mask
