"""Every function that a formula can call without the user supplying it.

A saved model can name nothing else, so each entry must be pure: no files, no evaluation of
text, and no access to attributes by a name that comes from outside. Values with one entry
a row are Series or DataFrames; everything else is a constant.
"""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd
import patsy

from contreg.formula import diagnosis, transforms

Function = Callable[..., Any]


def per_row(value: Any) -> bool:
    return isinstance(value, (pd.Series, pd.DataFrame))


def floats(value: Any) -> Any:
    """Return the numbers in a column or matrix as an array."""
    if isinstance(value, pd.Series) and value.dtype.kind not in "fiub":
        raise diagnosis.not_numbers(value)
    return value.to_numpy(float) if per_row(value) else value


def _elementwise(function: Function, convert: Function = floats) -> Function:
    """Apply to columns and matrices; a column beside a matrix acts along the rows."""

    def call(*args: Any, **kwargs: Any) -> Any:
        matrix = next((arg for arg in args if isinstance(arg, pd.DataFrame)), None)
        if matrix is None:
            return function(*map(convert, args), **kwargs)
        arrays = [floats(a)[:, None] if isinstance(a, pd.Series) else floats(a) for a in args]
        return pd.DataFrame(function(*arrays, **kwargs), columns=matrix.columns, copy=False)

    return call


def _ufunc(ufunc: np.ufunc) -> Function:
    """Hide the arguments with which a ufunc writes into an array."""

    def call(*args: Any) -> Any:
        if len(args) != ufunc.nin:
            raise ValueError(f"{ufunc.__name__} takes {ufunc.nin} argument{'s' * (ufunc.nin > 1)}")
        return ufunc(*args)

    return _elementwise(call)


def _on_array(function: Function, keeps_names: bool = False, first: int = 0) -> Function:
    def call(x: Any, *args: Any, **kwargs: Any) -> Any:
        values = function(floats(x), *args, **kwargs)
        if values.ndim == 1:
            return values
        names = x.columns if keeps_names else pd.RangeIndex(first, first + values.shape[1])
        return pd.DataFrame(values, columns=names, copy=False)

    return call


def _truth(value: Any) -> np.ndarray:
    if np.asarray(value).dtype != bool and not np.isin(value, (0, 1)).all():
        raise ValueError("&, | and ! join conditions, such as x > 2, and not other values")
    return np.asarray(value, dtype=bool)


def _log(x: Any, base: float | None = None) -> Any:
    return np.log(x) if base is None else np.log(x) / np.log(base)


def _cbind(*columns: Any) -> pd.DataFrame:
    return pd.DataFrame(np.column_stack([floats(column) for column in columns]))


def _same(value: Any) -> Any:
    return value


def _method(path: str) -> Function:
    def call(x: Any, *args: Any, **kwargs: Any) -> Any:
        member = reduce(getattr, path.split("."), x.copy())
        return member(*args, **kwargs) if callable(member) else member

    return call


_ARITHMETIC = {
    "+": "add", "-": "sub", "*": "mul", "/": "truediv", "**": "pow", "%": "mod",
    "//": "floordiv", "negative": "neg",
}  # fmt: skip
_COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
_UFUNCS = """abs absolute sign sqrt cbrt square reciprocal exp exp2 expm1 log2 log10 log1p sin cos
    tan arcsin arccos arctan arctan2 sinh cosh tanh arcsinh arccosh arctanh floor ceil trunc rint
    power maximum minimum hypot deg2rad rad2deg"""
_R_NAMES = {"asin": "arcsin", "acos": "arccos", "atan": "arctan", "ceiling": "ceil"}
_R_NAMES |= {"pmax": "maximum", "pmin": "minimum"}
_METHODS = """abs round clip isin between where map astype notna str.lower str.upper str.strip
    str.len str.startswith str.endswith dt.year dt.month dt.day dt.dayofyear dt.dayofweek dt.hour"""

_NUMPY: dict[str, Function] = {
    **{name: _ufunc(getattr(np, name)) for name in _UFUNCS.split()},
    "log": _elementwise(_log),
    "round": _elementwise(lambda x, decimals=0: np.round(x, decimals)),
    "clip": _elementwise(lambda x, a_min, a_max: np.clip(x, a_min, a_max)),
    "where": _elementwise(lambda test, yes, no: np.where(_truth(test), yes, no), _same),
}

PRETREATMENTS = ("snv", "msc", "savgol")

FUNCTIONS: dict[str, Function] = {
    **{sign: _elementwise(getattr(operator, name)) for sign, name in _ARITHMETIC.items()},
    **{sign: _elementwise(getattr(operator, name), _same) for sign, name in _COMPARISONS.items()},
    "and": lambda a, b: _truth(a) & _truth(b),
    "or": lambda a, b: _truth(a) | _truth(b),
    "not": lambda a: ~_truth(a),
    **_NUMPY,
    **{f"np.{name}": function for name, function in _NUMPY.items()},
    **{name: _NUMPY[same] for name, same in _R_NAMES.items()},
    **{f".{path}": _method(path) for path in _METHODS.split()},
    "I": _same,
    "ifelse": _NUMPY["where"],
    "cbind": _cbind,
    "rowSums": lambda x: floats(x).sum(axis=1),
    "rowMeans": lambda x: floats(x).mean(axis=1),
    **dict.fromkeys(("scale", "center", "standardize"), _on_array(transforms.scale, True)),
    **{name: _on_array(getattr(transforms, name), True) for name in PRETREATMENTS},
    "poly": _on_array(transforms.poly, first=1),
    "bs": _on_array(transforms.bs),
    "cr": _on_array(patsy.cr),
    "cc": _on_array(patsy.cc),
    "te": lambda *bases: patsy.te(*map(floats, bases)),
}

LEARNERS: dict[str, Function] = {
    "scale": transforms.learn_scale,
    "center": transforms.learn_center,
    "standardize": transforms.learn_standardize,
    "poly": transforms.learn_poly,
    "bs": transforms.learn_bs,
    "cr": partial(transforms.learn_cubic, False),
    "cc": partial(transforms.learn_cubic, True),
    "msc": transforms.learn_msc,
}

_SUMMARIES: dict[str, Function] = {
    "mean": transforms.mean,
    "var": transforms.variance,
    "std": transforms.deviation,
    "sum": lambda x, w: w @ x,
    "min": lambda x, w: x.min(axis=0),
    "max": lambda x, w: x.max(axis=0),
    "median": lambda x, w: transforms.quantile(x, w),
    "quantile": transforms.quantile,
}

# Summaries of a column, called as (values, weights, ...). They are learned, never replayed.
SUMMARIES: dict[str, Function] = {
    **{prefix + name: f for name, f in _SUMMARIES.items() for prefix in ("", ".", "np.")},
    "sd": _SUMMARIES["std"],
    "np.std": partial(_SUMMARIES["std"], ddof=0),
    "np.var": partial(transforms.variance, ddof=0),
    "np.percentile": lambda x, w, q: transforms.quantile(x, w, np.divide(q, 100)),
}
