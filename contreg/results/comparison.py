"""The result of `compare`: every method on the same folds."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from contreg.core.methods import grids
from contreg.core.parameter import eta_of
from contreg.results.labels import ReadOnly
from contreg.results.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Comparison(ReadOnly):
    """Each method's best setting and its cross-validated error.

    Errors at a chosen setting are optimistic, and more so for a method with more settings.
    `Result.nested_cv` measures that.
    """

    _fits: dict[Any, Result]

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
        return "OLS" not in self._fits

    @cached_property
    def _table(self) -> pd.DataFrame:
        rows = []
        for fit in self._fits.values():
            rmsep, se, q2 = fit.cv.chosen
            rows.append([fit.gamma, fit.delta, fit.eta, fit.ncomp, rmsep, se, q2])
        index = pd.Index(list(self._fits))
        index.names = ["formula", "method"] if self._of_formulas else ["method"]
        return pd.DataFrame(rows, index, ["gamma", "delta", "eta", "ncomp", "rmsep", "se", "q2"])

    @property
    def table(self) -> pd.DataFrame:
        """For each method: gamma, delta, eta, ncomp, the RMSEP with its standard error, and Q²."""
        return self._table.copy()

    @cached_property
    def _curves(self) -> pd.DataFrame:
        if self._of_formulas:
            raise ValueError("The curves belong to one formula. Call compare() with it alone.")
        spectrum = self["OLS"].analysis.problem.rough_spectrum
        near_zero = eta_of(grids.deltas(spectrum), spectrum.largest)
        etas = np.union1d(near_zero[near_zero < 0.2], np.arange(8, 41) / 40)
        ridge = self["ridge"].at(eta=etas[etas <= 0.5]).cv.rmsep[1]
        factors = self["CR"].at(eta=etas, ncomp=[1, 2, 3]).cv.rmsep.drop(columns=0)
        curves = factors.rename(columns="CR({})".format).rename_axis(columns=None)
        curves.insert(0, "ridge", ridge)
        return curves

    @property
    def curves(self) -> pd.DataFrame:
        """RMSEP against eta, with delta held fixed: ridge, LSRR = CR(1), CR(2) and CR(3)."""
        return self._curves.copy()

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the curves, with least squares as a line and the best PLS and PCR marked.

        For several formulas, draw each one's error under each method.
        """
        from contreg.plots import rivals

        if self._of_formulas:
            return rivals.plot_formulas(self.table, ax)
        return rivals.plot_curves(self.curves, self.table, ax)

    def __repr__(self) -> str:
        description = next(iter(self._fits.values())).cv.description
        table = self._table.to_string(float_format="{:.4g}".format, na_rep="-")
        return f"Methods compared on the same folds: {description}\n\n{table}"

    def _repr_html_(self) -> str:
        return self._table.to_html(float_format="{:.4g}".format, na_rep="-")
