"""The result of `compare` when the response is a class."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from contreg.inference import paired, performance
from contreg.results.classifying import refused, tested
from contreg.results.comparison import Comparison, verdicts

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class ClassComparison(Comparison):
    """Each method's best setting, with its held-out Brier score, accuracies and AUC.

    The paired tests are of the Brier score, and their column is ``brier_change``.
    """

    _fits: dict[Any, Any]
    _change = "brier_change"

    curves = refused("curves", "they show squared errors. See each fit's cv.brier.")

    @cached_property
    def _table(self) -> pd.DataFrame:
        rows = [
            {"gamma": fit.gamma, "delta": fit.delta, "ncomp": fit.ncomp, **fit.cv.chosen}
            for fit in self._fits.values()
        ]
        return pd.DataFrame(rows, self._index)

    @property
    def _shown(self) -> pd.DataFrame:
        return super()._shown.rename(columns={"balanced_accuracy": "balanced"})

    def evaluate(self, test: Any) -> pd.DataFrame:
        """Measure each model on a test set, and test its Brier score against the best one's."""
        found = [tested(fit, test) for fit in self._fits.values()]
        shared = np.all([codes >= 0 for _, codes in found], axis=0)
        if not shared.any():
            raise ValueError("The test set has no row that all of the models can predict.")
        losses = np.array([performance.brier_scores(p[shared], y[shared]) for p, y in found])
        best = int(losses.mean(axis=1).argmin())
        tests = verdicts([paired.excess_on_rows(own, losses[best]) for own in losses], best)
        table = pd.DataFrame([fit.evaluate(test).figures for fit in self._fits.values()])
        return table.join(tests[["pvalue", "worse"]]).set_axis(self._index)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each model's Brier score, give or take one standard error."""
        from contreg.plots import rivals

        table = self.table.rename(columns={"brier": "rmsep"})
        if not self._of_formulas:
            table = pd.concat({next(iter(self._fits.values())).formula: table})
        ax = rivals.plot_formulas(table, ax)
        ax.set_ylabel("Brier score ± one standard error")
        return ax
