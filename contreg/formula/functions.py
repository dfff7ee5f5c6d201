"""Every function that a formula can call without the user supplying it.

A saved model can name nothing else, so each entry must be pure: no files, no evaluation of
text, and no access to attributes by a name that comes from outside. A name with a space in it
cannot be typed in a formula.
"""

from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd
import patsy

from contreg.formula import aggregates, categories, kernels, pretreatments, splines, transforms
from contreg.formula.columns import as_array, clean
from contreg.formula.elementwise import COMPARISONS, OPERATORS, cellwise, ifelse, single_precision
from contreg.formula.rowwise import Function, floats, on_complete_rows, side_by_side

SUMMARY, ALONG_ROWS, REORDERED = "a summary", "along rows", "in order"
SINGLE_PRECISION, AS_FLOATS = "as float32", "as float64"


def _ufunc(ufunc: np.ufunc) -> Function:
    """Hide the arguments with which a ufunc writes into an array."""

    def call(*args: Any) -> Any:
        if len(args) != ufunc.nin:
            raise ValueError(f"{ufunc.__name__} takes {ufunc.nin} argument{'s' * (ufunc.nin > 1)}")
        return ufunc(*args)

    return cellwise(call)


def _on_array(function: Function, keeps_names: bool = False, first: int = 0) -> Function:
    def call(x: Any, *args: Any, **kwargs: Any) -> Any:
        values = function(floats(x), *args, **kwargs)
        if values.ndim == 1:
            return values
        names = x.columns if keeps_names else pd.RangeIndex(first, first + values.shape[1])
        return pd.DataFrame(values, columns=names, copy=False)

    return call


def _skipping_gaps(function: Function) -> Function:
    def call(*args: Any, **kwargs: Any) -> Any:
        return on_complete_rows(partial(function, **kwargs), args)

    return call


def _method(path: str) -> Function:
    def member(x: Any, *args: Any, **kwargs: Any) -> Any:
        found = reduce(getattr, path.split("."), x.copy())
        return found(*args, **kwargs) if callable(found) else found

    def call(x: Any, *args: Any, **kwargs: Any) -> Any:
        # pandas would make "nan" or False of a gap in a column. In a matrix it stays one cell.
        function = member if isinstance(x, pd.DataFrame) else _skipping_gaps(member)
        return function(x, *args, **kwargs)

    return call


def _log(x: Any, base: float | None = None) -> Any:
    return np.log(x) if base is None else np.log(x) / np.log(base)


def _round(x: Any, decimals: int = 0, digits: int | None = None) -> Any:
    return np.round(x, decimals if digits is None else digits)


def _extreme(keeping_gaps: Function, skipping_gaps: Function) -> Function:
    def call(*args: Any, na_rm: bool = False) -> Any:
        return reduce(skipping_gaps if na_rm else keeping_gaps, args)

    return cellwise(call)


def _row_sums(x: Any, na_rm: bool = False) -> np.ndarray:
    return (np.nansum if na_rm else np.sum)(floats(x), axis=1)


def _row_means(x: Any, na_rm: bool = False) -> np.ndarray:
    return _row_sums(x, na_rm) / (x.notna().sum(axis=1).to_numpy() if na_rm else x.shape[1])


def _isin(x: Any, values: Any) -> Any:
    return x.isin([values] if np.isscalar(values) else values)


def _span(first: float, last: float) -> np.ndarray:
    """R's first:last."""
    if np.ndim(first) or np.ndim(last):
        raise ValueError(
            "inside a call, a:b counts from one number to another. For a product, use *"
        )
    step = 1 if first <= last else -1
    return first + step * np.arange(int(abs(last - first)) + 1)


def _as_floats(x: Any) -> Any:
    return clean(as_array(x)) if isinstance(x, pd.Series) else x


_UFUNCS = """abs absolute sign sqrt cbrt square reciprocal exp exp2 expm1 log2 log10 log1p sin cos
    tan arcsin arccos arctan arctan2 sinh cosh tanh arcsinh arccosh arctanh floor ceil trunc rint
    power maximum minimum hypot deg2rad rad2deg"""
_R_NAMES = {"asin": "arcsin", "acos": "arccos", "atan": "arctan", "ceiling": "ceil"}
_METHODS = """abs round clip between map astype str.lower str.upper str.strip str.len
    str.startswith str.endswith dt.year dt.month dt.day dt.dayofyear dt.dayofweek dt.hour"""

_NUMPY: dict[str, Function] = {
    **{name: _ufunc(getattr(np, name)) for name in _UFUNCS.split()},
    "log": cellwise(_log),
    "round": cellwise(_round),
    "clip": cellwise(lambda x, a_min, a_max: np.clip(x, a_min, a_max)),
}

# These may give a value to a row that lacks one of their arguments.
_SEEING_GAPS: dict[str, Function] = {
    **dict.fromkeys(("ifelse", "where", "np.where"), ifelse),
    **dict.fromkeys(("is_na", ".isna", ".isnull", "np.isnan"), lambda x: pd.isna(x)),
    **dict.fromkeys((".notna", ".notnull"), lambda x: pd.notna(x)),
    ".fillna": lambda x, value: ifelse(pd.isna(x), value, x),
    ".where": lambda x, cond, other=np.nan: ifelse(cond, x, other),
    ".isin": _isin,
    "pmax": _extreme(np.maximum, np.fmax),
    "pmin": _extreme(np.minimum, np.fmin),
    "rowSums": _row_sums,
    "rowMeans": _row_means,
    ALONG_ROWS: _on_array(aggregates.along_rows),
}
SEE_GAPS = {*_SEEING_GAPS, "and", "or", SUMMARY}

# These may leave a row without a value on purpose. From any other, such as log, that is an error.
MAKE_GAPS = {".where", ".map", "cut"}

PRETREATMENTS: dict[str, Function] = {
    "snv": _on_array(pretreatments.snv, keeps_names=True),
    "msc": _on_array(pretreatments.msc, keeps_names=True),
    "emsc": _skipping_gaps(pretreatments.emsc),
    "detrend": _on_array(pretreatments.detrend, keeps_names=True),
    "normalize": _on_array(pretreatments.normalize, keeps_names=True),
    "savgol": _skipping_gaps(pretreatments.savgol),
}

FACTORS: dict[str, Function] = {
    "factor": categories.factor,
    "relevel": categories.relevel,
    "interaction": categories.interaction,
    "cut": categories.cut,
}

FUNCTIONS: dict[str, Function] = {
    **OPERATORS,
    **COMPARISONS,
    **_SEEING_GAPS,
    **PRETREATMENTS,
    **FACTORS,
    **_NUMPY,
    **{f"np.{name}": function for name, function in _NUMPY.items()},
    **{name: _NUMPY[same] for name, same in _R_NAMES.items()},
    **{f".{path}": _method(path) for path in _METHODS.split()},
    **dict.fromkeys(("scale", "center", "standardize"), _on_array(transforms.scale, True)),
    "I": lambda x: x,
    ":": _span,
    "cbind": lambda *columns: side_by_side(columns),
    "poly": _on_array(transforms.poly, first=1),
    "kernel": _on_array(kernels.kernel, first=1),
    "bs": _on_array(splines.bs),
    "ns": _on_array(splines.ns),
    "cr": _skipping_gaps(_on_array(patsy.cr)),
    "cc": _skipping_gaps(_on_array(patsy.cc)),
    "te": lambda *bases: patsy.te(*map(floats, bases)),
    SINGLE_PRECISION: single_precision,
    AS_FLOATS: _as_floats,
    REORDERED: lambda x, order: x.iloc[:, order],
}

# Called as (values, weights, ...) with the training rows, they give the keywords for FUNCTIONS.
LEARNERS: dict[str, Function] = {
    "scale": transforms.learn_scale,
    "center": transforms.learn_center,
    "standardize": transforms.learn_standardize,
    "poly": transforms.learn_poly,
    "bs": splines.learn_bs,
    "ns": splines.learn_ns,
    "cr": partial(splines.learn_cubic, False),
    "cc": partial(splines.learn_cubic, True),
    "msc": pretreatments.learn_msc,
    "emsc": pretreatments.learn_emsc,
    "kernel": kernels.learn_kernel,
    "cut": categories.learn_cut,
}
# These learn each column from the cells that it has. The others learn from complete rows.
LEARN_BY_COLUMN = {"scale", "center", "standardize", SUMMARY}

# These give keywords too, but from the headings or the levels, which no fold changes.
SETTLERS: dict[str, Function] = {
    "savgol": pretreatments.settle_savgol,
    "detrend": pretreatments.settle_places,
    "factor": categories.settle_factor,
    "relevel": categories.settle_relevel,
}
