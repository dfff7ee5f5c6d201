"""`side_by_side`: the coefficients and errors of several models, in a table for a paper."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from contreg.report import render
from contreg.report.tabulation import Figures, Format, Tabulation, significant
from contreg.results.calibration import Calibration
from contreg.results.holdout import squared_errors
from contreg.results.model import Model, predictor_of
from contreg.results.result import Result
from contreg.results.uncertainty import ErrorMethod, aliased

_MOST_ON_A_SCREEN = 40  # rows of coefficients
_COUNTS = ("Rows", "Test rows")
_FIGURES = ("Rows", "R²", "CV RMSEP", "Test rows", "Test RMSEP", "Test MSEP", "SE of test MSEP")
_ERROR_OF = "{} (std err)"


@dataclass(frozen=True)
class _Mixed(Figures):
    """A column whose rows are of different kinds, each with its format."""

    formats: tuple[Format, ...] = ()

    def cell(self, row: int) -> str:
        return self.blank if np.isnan(self.values[row]) else self.formats[row](self.values[row])


class SideBySide:
    """A column for each model, with its coefficients above its errors.

    It prints as text and shows as HTML in a notebook. Those show part of a long table; the LaTeX
    and the frame have every row.
    """

    def __init__(self, table: Tabulation, stubs: list[str]) -> None:
        self._table, self._stubs = table, stubs

    @property
    def frame(self) -> pd.DataFrame:
        """The figures. If responses differ, the columns are (response, model)."""
        return self._table.frame().rename_axis(index=None)

    def _page(self, whole: bool) -> Tabulation:
        table = replace(self._table, labels={"": self._stubs})
        terms, half = table.rule or 0, _MOST_ON_A_SCREEN // 4
        if whole or terms <= _MOST_ON_A_SCREEN:
            return table
        shown = [*range(half), None, *range(terms - half, len(self._stubs))]
        return replace(table, shown=shown, caption="Some rows are left out; frame has all")

    def as_text(self) -> str:
        """The table as it prints."""
        return render.text_table(self._page(whole=False))

    def as_html(self) -> str:
        """The table as an HTML fragment."""
        return render.html_table(self._page(whole=False))

    def as_latex(self) -> str:
        """The table as a LaTeX tabular that needs no package."""
        return render.latex_table(self._page(whole=True)) + "\n"

    __repr__ = as_text
    _repr_html_ = as_html


def side_by_side(
    fits: Mapping[Any, Model],
    test: Any = None,
    *,
    std_errors: ErrorMethod | None = None,
    decimals: int | None = None,
) -> SideBySide:
    """Set the coefficients and the errors of several models in columns.

    Parameters
    ----------
    fits : dict of named fits or loaded models
        A loaded model has no training rows, and so only its coefficients and test errors.
    test : DataFrame, optional
        Rows with their responses, on which each model is also judged.
    std_errors : {"linear", "hc3", "hac", "jackknife", "bootstrap"}, optional
        Put the standard errors by this method under the coefficients, in brackets.
    decimals : int, optional
        By default, each figure has four significant digits.

    Returns
    -------
    SideBySide
        It prints, and has ``as_text()``, ``as_html()``, ``as_latex()`` and ``frame``. A term that
        a model lacks, or cannot estimate, is blank.

    Examples
    --------
    >>> from contreg import datasets, ols, pls, side_by_side
    >>> hald = datasets.load("hald")
    >>> side_by_side({"two": ols("y ~ x1 + x2", hald), "PLS": pls("y ~ .", hald, 2)}, decimals=2)
                 two    PLS
    Intercept  52.58  ...
    """
    _check(fits, decimals)
    coefficients, figures = {}, {}
    for name, model in fits.items():
        title = " ".join(map(str, name)) if isinstance(name, tuple) else str(name)
        estimates, errors = _coefficients(model, std_errors), _figures(model, test)
        for response in estimates:
            coefficients[response, title] = estimates[response]
            figures[response, title] = errors[response]
    upper = pd.concat(coefficients, axis=1, sort=False)
    is_a_slope = upper.index.get_level_values(0) != "Intercept"
    upper = pd.concat([upper[~is_a_slope], upper[is_a_slope]])  # the first model may have none
    lower = pd.DataFrame(figures).reindex(_FIGURES).dropna(how="all")
    return _laid_out(upper, lower, significant if decimals is None else _rounded(decimals))


def _check(fits: Any, decimals: Any) -> None:
    if not isinstance(fits, Mapping) or not fits:
        raise TypeError("Give the fits in a dict, by name, such as {'OLS': one, 'PLS': other}.")
    for name, model in fits.items():
        if not isinstance(model, Model):
            raise TypeError(f"{name!r} is a {type(model).__name__}. Give fits, or loaded models.")
        if predictor_of(model).design.classes is not None:
            raise ValueError(
                f"{name!r} is a model of classes, and this table sets out squared errors. Use "
                "compare(), which also takes a dict of formulas."
            )
    if decimals is not None and not (isinstance(decimals, int | np.integer) and decimals >= 0):
        raise ValueError(f"decimals={decimals!r} is not a whole number of 0 or more.")


def _coefficients(model: Model, std_errors: ErrorMethod | None) -> pd.DataFrame:
    """A column for each response, on the index (term, whether the row is its standard error)."""
    estimates = pd.DataFrame(model.params)
    errors = estimates * np.nan  # a loaded model has none
    if isinstance(model, Result):
        estimates.loc[aliased(model.analysis)] = np.nan
        if std_errors is not None and model.analysis.screening is None:
            errors = pd.DataFrame(model.std_errors(std_errors))
    parts = [estimates] if std_errors is None else [estimates, errors]
    values = np.stack(parts, axis=1).reshape(-1, estimates.shape[1])
    index = pd.MultiIndex.from_product([estimates.index, [False, True][: len(parts)]])
    return pd.DataFrame(values, index, estimates.columns)


def _figures(model: Model, test: Any) -> pd.DataFrame:
    """Those of `_FIGURES` that the model has, with a column for each response."""
    responses, rows = predictor_of(model).design.responses, dict[str, Any]()
    if isinstance(model, Result):
        tuning = model.analysis.tuning
        rows["Rows"], rows["R²"] = model.nobs, model.rsquared
        rows["CV RMSEP"] = np.sqrt(tuning.surface.msep[tuning.choice])
    if isinstance(model, Calibration):
        rows["Rows"], rows["R²"] = model.nobs, model.rsquared
        rows["CV RMSEP"] = model.cv.rmsep_by_response
    if test is not None:
        squares = pd.DataFrame(squared_errors(model, test), columns=responses)
        rows["Test rows"], rows["Test RMSEP"] = squares.count(), np.sqrt(squares.mean())
        rows["Test MSEP"], rows["SE of test MSEP"] = squares.mean(), squares.sem()
    return pd.DataFrame(rows, responses, dtype=float).T


def _laid_out(upper: pd.DataFrame, lower: pd.DataFrame, number: Format) -> SideBySide:
    labels, stubs, formats = [], [], []
    for term, is_an_error in upper.index:
        labels.append(_ERROR_OF.format(term) if is_an_error else term)
        stubs.append("" if is_an_error else term)
        formats.append(_bracketed(number) if is_an_error else number)
    formats += ["{:,.0f}".format if name in _COUNTS else number for name in lower.index]
    several = upper.columns.get_level_values(0).nunique() > 1
    values = np.vstack([upper, lower])
    columns: list[Figures] = [
        _Mixed(name, column, group=response if several else "", blank="", formats=tuple(formats))
        for (response, name), column in zip(upper.columns, values.T, strict=True)
    ]
    table = Tabulation({"": [*labels, *lower.index]}, columns, range(len(values)), rule=len(upper))
    return SideBySide(table, [*stubs, *lower.index])


def _rounded(decimals: int) -> Format:
    return lambda value: f"{round(value, decimals) + 0.0:.{decimals}f}"  # no negative zero


def _bracketed(number: Format) -> Format:
    return lambda value: f"({number(value)})"
