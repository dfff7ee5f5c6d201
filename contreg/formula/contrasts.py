"""Linear hypotheses about named coefficients, such as "x1 = 2 * x2", as patsy reads them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from patsy import DesignInfo, PatsyError

from contreg.formula import diagnosis


def read_contrasts(hypothesis: Any, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return R (k, terms) and r (k,) of the hypothesis that R @ params = r.

    Examples
    --------
    >>> matrix, values = read_contrasts("a = 2 * b + 1", ["a", "b"])
    >>> matrix.tolist(), values.tolist()
    ([[1.0, -2.0]], [1.0])
    """
    try:
        constraint = DesignInfo(list(names)).linear_constraint(hypothesis)
    except (PatsyError, TypeError, ValueError) as error:
        fault = error.message if isinstance(error, PatsyError) else error
        raise ValueError(
            f"Cannot read the hypothesis {hypothesis!r:.200}: {fault}. Write equations such as "
            f"'a = b, c = 0' in the names of params ({diagnosis.listed(list(names))}), or give a "
            f"matrix with {len(names):,} columns."
        ) from None
    return constraint.coefs, constraint.constants[:, 0]


def contrast_label(row: np.ndarray, value: float, names: Sequence[str]) -> str:
    """Write one row of a hypothesis as an equation.

    Examples
    --------
    >>> contrast_label(np.array([1, -2]), 1, ["a", "b"])
    'a - 2 b = 1'
    """
    parts = []
    for j in np.flatnonzero(row).tolist():
        sign = "-" if row[j] < 0 else "+"
        multiple = "" if abs(row[j]) == 1 else f"{abs(row[j]):g} "
        parts.append(f"{sign} {multiple}{names[j]}")
    return f"{' '.join(parts).removeprefix('+ ')} = {value + 0.0:g}"
