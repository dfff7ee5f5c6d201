"""Learned steps: any object with scikit-learn's `fit` and `transform`, called in a formula.

The user's object is never fitted. A copy of it is, for the model and again for each fold.
"""

import inspect
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from contreg.formula.rowwise import has_headings, rows_with_gaps, side_by_side
from contreg.formula.scope import Borrowed


def is_step(value: Any) -> bool:
    """Whether this is a step, or the class of one."""
    return all(callable(getattr(value, name, None)) for name in ("fit", "transform"))


def clone(estimator: Any) -> Any:
    """Copy as scikit-learn's `clone` does, without needing scikit-learn."""
    own_way = getattr(estimator, "__sklearn_clone__", None)
    return deepcopy(estimator) if own_way is None else own_way()


@dataclass(frozen=True, eq=False)
class Step(Borrowed):
    """An unfitted `template`, and after `fit` the copy of it that transforms rows."""

    template: Any
    fitted: Any = None
    takes_arrays: bool = False  # Otherwise it is given a DataFrame, and so knows the headings.

    def fit(self, columns: list[Any], y: np.ndarray | None, weights: np.ndarray) -> "Step":
        """Fit a copy to the training rows; to the complete ones, if it refuses gaps."""
        X = _as_frame(columns)
        try:
            return self._fitted_to(X, y, weights)
        except ValueError:
            complete = ~rows_with_gaps([X])
            if complete.all() or not complete.any():
                raise
        X = X[complete].reset_index(drop=True)
        return self._fitted_to(X, None if y is None else y[complete], weights[complete])

    def _fitted_to(self, X: pd.DataFrame, y: np.ndarray | None, weights: np.ndarray) -> "Step":
        estimator, options = clone(self.template), {}
        parameters = inspect.signature(estimator.fit).parameters
        rows = np.arange(len(X))
        if np.any(weights != 1) and "sample_weight" in parameters:
            options["sample_weight"] = weights.copy()
        elif not np.any(weights % 1):
            rows = np.repeat(rows, weights.astype(int))
        # Taking the rows makes copies, which the step is free to overwrite.
        data = [self._argument(X.take(rows).reset_index(drop=True))]
        if y is not None and len(parameters) > 1:
            data.append(y[rows, 0] if y.shape[1] == 1 else y[rows])
        estimator.fit(*data, **options)
        return replace(self, fitted=estimator)

    def __call__(self, *columns: Any) -> Any:
        X = _as_frame(list(columns))
        result = self.fitted.transform(self._argument(X))
        result = result.toarray() if hasattr(result, "toarray") else result
        values = np.asarray(result)
        if values.shape[:1] != (len(X),) or values.ndim > 2:
            raise ValueError(f"its transform gave shape {values.shape} for {len(X)} rows")
        # One column stays one, and may be text. A selector's lone survivor keeps its name.
        if values.ndim == 1 or (values.shape[1] == X.shape[1] == 1 and columns[0].ndim == 1):
            return values.ravel()
        names = result.columns if has_headings(result) else self._names_out(X, values.shape[1])
        return pd.DataFrame(values.astype(float, copy=False), columns=names, copy=False)

    def _argument(self, X: pd.DataFrame) -> Any:
        return X.to_numpy(copy=True) if self.takes_arrays else X

    def _names_out(self, X: pd.DataFrame, width: int) -> Any:
        try:
            names = self.fitted.get_feature_names_out(X.columns.map(str).to_numpy(object))
        except (AttributeError, TypeError, ValueError):
            return None  # It does not say, or it is a pipeline with a part that does not.
        return pd.Index(names, dtype=object) if len(names) == len(set(names)) == width else None


def _as_frame(columns: list[Any]) -> pd.DataFrame:
    if any(isinstance(column, pd.DataFrame) for column in columns):
        return columns[0] if len(columns) == 1 else side_by_side(columns)
    frame = pd.concat(map(_without_na, columns), axis=1, ignore_index=True)
    names = [column.name for column in columns]
    distinct = None not in names and len(set(names)) == len(names)
    return frame.set_axis(names, axis=1) if distinct else frame


def _without_na(column: pd.Series) -> pd.Series:
    """Give numbers as floats and any gap as NaN, which is what steps look for."""
    if column.dtype.kind in "fiub":
        return pd.Series(column.to_numpy(float, na_value=np.nan))
    if column.dtype.kind in "mM":
        return column
    return pd.Series(np.where(column.isna(), np.nan, column.to_numpy(object)), dtype=object)
