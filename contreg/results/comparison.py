"""The result of `compare`: every method on the same folds."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from contreg.core.method import Method
from contreg.core.methods import grids
from contreg.core.methods.continuum import Continuum
from contreg.core.methods.fixed_delta import FixedDelta, LeastSquaresRidge
from contreg.core.methods.least_squares import LeastSquares
from contreg.core.methods.power import Power
from contreg.core.methods.ridge import Ridge
from contreg.core.parameter import eta_of
from contreg.inference import paired
from contreg.results.holdout import squared_errors
from contreg.results.labels import ReadOnly
from contreg.results.result import Result
from contreg.results.validation import CrossValidation
from contreg.validation.request import UNSET, Counts, Request, make_request
from contreg.validation.tuning import Tuning

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Each method, with the value of its parameter and its number of factors. None is searched.
METHODS: dict[str, tuple[Method, float | None, int | None]] = {
    "OLS": (LeastSquares(UNSET), 0.0, None),
    "ridge": (Ridge(UNSET), None, 1),
    "LSRR": (LeastSquaresRidge(UNSET), None, 1),
    "CR": (Continuum(UNSET), None, None),
    "CPR": (Power(UNSET), None, None),
    "PLS": (Continuum(UNSET), 1.0, None),
    "PCR": (Continuum(UNSET), np.inf, None),
}
_LEVEL = 0.05  # at which a model is called worse than the best


def request_for(name: str, select: str) -> Request:
    method, value, ncomp = METHODS[name]
    return make_request(method, None, value, ncomp, select)


class Comparison(ReadOnly):
    """Each method's best setting and its cross-validated error.

    Errors at a chosen setting are optimistic, and more so for a method with more settings.
    `Result.nested_cv` measures that.
    """

    _fits: dict[Any, Result]
    _change = "msep_change"

    def __init__(self, fits: dict[Any, Result]) -> None:
        self.__dict__.update(_fits=fits)

    @property
    def fits(self) -> dict[Any, Result]:
        """The fits by method, such as "PLS", or by (formula's name, method)."""
        return dict(self._fits)

    def __getitem__(self, key: Any) -> Result:
        return self._fits[key]

    @property
    def _of_formulas(self) -> bool:
        return isinstance(next(iter(self._fits)), tuple)

    @property
    def _index(self) -> pd.Index:
        names = ["formula", "method"] if self._of_formulas else ["method"]
        return pd.Index(list(self._fits)).set_names(names)

    @cached_property
    def _table(self) -> pd.DataFrame:
        # Unshrunk terms and offsets change the zero-factor model, and Q² needs one yardstick.
        rows, baseline = [], max(fit.cv.msep.iloc[0, 0] for fit in self._fits.values())
        for fit in self._fits.values():
            rmsep, se, _ = fit.cv.chosen
            q2 = 1 - rmsep**2 / baseline if baseline else np.nan
            rows.append([fit.gamma, fit.delta, fit.eta, fit.ncomp, rmsep, se, q2])
        columns = ["gamma", "delta", "eta", "ncomp", "rmsep", "se", "q2"]
        return pd.DataFrame(rows, self._index, columns)

    @property
    def table(self) -> pd.DataFrame:
        """For each method: gamma, delta, eta, ncomp, the RMSEP with its standard error, and Q².

        Q² is against the weakest zero-factor model of any of the formulas. Classes have their
        Brier score with its standard error, their accuracies and their AUC instead.
        """
        return self._table.copy()

    @cached_property
    def _paired(self) -> pd.DataFrame:
        tunings = [fit.analysis.tuning for fit in self._fits.values()]
        best = min(tunings, key=lambda tuning: paired.held_out_msep(tuning, tunings[0]))
        excesses = [paired.held_out_excess(tuning, best) for tuning in tunings]
        return verdicts(excesses, tunings.index(best)).set_axis(self._index)

    @property
    def paired(self) -> pd.DataFrame:
        """Whether each model is worse than the best, by a paired t test of the held-out errors.

        ``msep_change`` is its excess over the best, with ``se`` and the two-sided ``pvalue``.
        ``worse`` is whether that is below 0.05. The best model has no test.
        """
        return self._paired.rename(columns={"msep_change": self._change})

    @property
    def params(self) -> pd.DataFrame:
        """The coefficients, with a column for each model and, if there are several, response."""
        columns = {key: fit.params for key, fit in self._fits.items()}
        return pd.concat(columns, axis=1, sort=False, names=self._index.names)

    def evaluate(self, test: Any) -> pd.DataFrame:
        """Measure each model on a test set.

        Parameters
        ----------
        test : DataFrame
            Predictors and responses.

        Returns
        -------
        DataFrame
            A row for each model and, if there are several, response. It has the figures of
            `Result.evaluate`, and ``pvalue`` and ``worse`` as in `paired`, against the model that
            is best on the test rows that all of them can predict.
        """
        squares = np.array([squared_errors(fit, test) for fit in self._fits.values()])
        squares = squares[:, ~np.isnan(squares).any(axis=(0, 2))]
        if not squares.size:
            raise ValueError("The test set has no row that all of the models can predict.")
        figures = [pd.DataFrame(fit.evaluate(test)) for fit in self._fits.values()]
        tables = {}
        for response, losses in zip(figures[0], squares.transpose(2, 0, 1), strict=True):
            best = int(losses.mean(axis=1).argmin())
            tests = verdicts([paired.excess_on_rows(own, losses[best]) for own in losses], best)
            table = pd.DataFrame([own[response] for own in figures]).reset_index(drop=True)
            tables[response] = table.join(tests[["pvalue", "worse"]]).set_axis(self._index)
        return pd.concat(tables, names=["response"]) if len(tables) > 1 else tables[response]

    @cached_property
    def _curves(self) -> pd.DataFrame:
        if self._of_formulas:
            raise ValueError("The curves belong to one formula. Call compare() with it alone.")
        analysis = next(iter(self._fits.values())).analysis
        spectrum = analysis.problem.rough_spectrum
        near_zero = eta_of(grids.deltas(spectrum), spectrum.largest)
        etas = np.union1d(near_zero[near_zero < 0.2], np.arange(8, 41) / 40)

        def errors(method: Method, etas: np.ndarray, ncomp: Counts) -> pd.DataFrame:
            tuning = Tuning(analysis.study, make_request(method, "eta", etas, ncomp, "min"))
            return CrossValidation(tuning, analysis.frame).rmsep

        ridge = errors(Ridge(UNSET), etas[etas <= 0.5], 1)[1]
        factors = errors(FixedDelta(UNSET), etas, [1, 2, 3]).drop(columns=0)
        curves = factors.rename(columns="CR({})".format).rename_axis(columns=None)
        curves.insert(0, "ridge", ridge)
        return curves

    @property
    def curves(self) -> pd.DataFrame:
        """RMSEP against eta, with delta held fixed: ridge, LSRR = CR(1), CR(2) and CR(3)."""
        return self._curves.copy()

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the curves, with least squares as a line and the best PLS and PCR marked.

        For several formulas, or without those three methods, draw each model's error.
        """
        from contreg.plots import rivals

        if self._of_formulas:
            return rivals.plot_formulas(self.table, ax)
        if {"OLS", "PLS", "PCR"} <= self._fits.keys():
            return rivals.plot_curves(self.curves, self.table, ax)
        formula = next(iter(self._fits.values())).formula
        return rivals.plot_formulas(pd.concat({formula: self.table}), ax)

    @property
    def _shown(self) -> pd.DataFrame:
        pvalues, worse = self._paired["pvalue"], self._paired["worse"]
        words = np.select([pvalues.isna(), worse], ["best", "worse"], "")
        return self._table.assign(p=pvalues.map("{:.3f}".format, "ignore"), paired=words)

    def __repr__(self) -> str:
        description = next(iter(self._fits.values())).cv.description
        table = self._shown.to_string(float_format="{:.4g}".format, na_rep="-")
        return f"Methods compared on the same folds: {description}\n\n{table}"

    def _repr_html_(self) -> str:
        return self._shown.to_html(float_format="{:.4g}".format, na_rep="-")


def verdicts(excesses: list[paired.Excess], best: int) -> pd.DataFrame:
    rows = [[excess.mean, excess.se, excess.pvalue] for excess in excesses]
    table = pd.DataFrame(rows, columns=["msep_change", "se", "pvalue"])
    table.loc[best, ["se", "pvalue"]] = np.nan
    return table.assign(worse=table["pvalue"] < _LEVEL)
