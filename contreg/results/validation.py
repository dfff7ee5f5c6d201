"""The labelled cross-validation of a result: `fit.cv`."""

from __future__ import annotations

import numpy as np
import pandas as pd

from contreg.formula import ModelFrame
from contreg.results.labels import Labelled, ReadOnly, by_response, ratio
from contreg.validation.tuning import Tuning


class CrossValidation(ReadOnly):
    """Held-out errors at every setting that was tried.

    Each table has a row for each value of gamma, delta or eta, and a column for each number of
    factors, always with 0. Several responses are pooled; ``fit.cv["name"]`` has one alone.
    In a default search PLS and PCR may run to more factors than the other rows, which are then NaN.
    """

    _tuning: Tuning
    _frame: ModelFrame
    _chosen: list[int]

    def __init__(self, tuning: Tuning, frame: ModelFrame, chosen: list[int] | None = None) -> None:
        chosen = list(range(tuning.problem.q)) if chosen is None else chosen
        self.__dict__.update(_tuning=tuning, _frame=frame, _chosen=chosen)

    def __getitem__(self, response: str) -> CrossValidation:
        """The same tables for one of several responses."""
        responses = list(self._frame.design.responses)
        if response not in responses:
            raise KeyError(f"{response!r} is not one of the responses, {', '.join(responses)}.")
        return CrossValidation(self._tuning, self._frame, [responses.index(response)])

    @property
    def _axis(self) -> pd.Index:
        parameter = self._tuning.request.parameter
        labels = self._tuning.labels if parameter.numeric else [parameter.name]
        return pd.Index(labels, name=parameter.name)

    @property
    def _msep(self) -> np.ndarray:
        return self._pool(self._tuning.surface.msep)

    def _pool(self, squares: np.ndarray) -> np.ndarray:
        """Of squared errors (..., q), one response's in its own units, or all pooled."""
        if len(self._chosen) == 1:
            return squares[..., self._chosen[0]]
        return self._tuning.problem.pool(squares)

    def _table(self, values: np.ndarray) -> pd.DataFrame:
        ncomps, searched = self._tuning.ncomps, self._tuning.request.searches_ncomp
        columns = np.union1d([0], ncomps) if searched else np.arange(ncomps[-1] + 1)
        return pd.DataFrame(values[:, columns], self._axis, pd.Index(columns, name="ncomp"))

    @property
    def msep(self) -> pd.DataFrame:
        """The mean squared error of prediction, over rows and responses."""
        return self._table(self._msep)

    @property
    def rmsep(self) -> pd.DataFrame:
        """The square root of the MSEP."""
        return self._table(np.sqrt(self._msep))

    @property
    def press(self) -> pd.DataFrame:
        """The sum of squared errors over rows and responses; with repeats, their mean."""
        study = self._tuning.study
        mass = study.problem.rows.weights[np.unique(study.splits.rows)].sum()
        return self._table(self._msep * mass * len(self._chosen))

    @property
    def q2(self) -> pd.DataFrame:
        """One minus the PRESS over that of the zero-factor model on the same folds."""
        return self._table(1 - ratio(self._msep, self._msep[:, :1]))

    @property
    def gcv(self) -> pd.Series:
        """For ridge, generalised cross-validation's estimate of the pooled MSEP."""
        errors = self._tuning.method.own_errors("gcv", self._tuning.problem)
        return pd.Series(errors, self._axis, name="gcv")

    @property
    def se(self) -> float:
        """The standard error of the chosen model's pooled MSEP."""
        return self._tuning.surface.standard_error(*self._tuning.choice)

    @property
    def chosen(self) -> pd.Series:
        """The chosen model's RMSEP, the standard error of that, and its Q²."""
        row, ncomp = self._tuning.choice
        rmsep, q2 = self.rmsep.iloc[row][ncomp], self.q2.iloc[row][ncomp]
        surface, shares = self._tuning.surface, self._pool(np.eye(self._tuning.problem.q))
        se = surface.squares_errors([(surface, row, ncomp)], shares[None, :, None])[0]
        return pd.Series({"rmsep": rmsep, "se": se / (2 * rmsep) if rmsep else 0.0, "q2": q2})

    @property
    def description(self) -> str:
        """How the rows were split."""
        return self._tuning.study.description

    @property
    def predictions(self) -> Labelled:
        """The chosen model's held-out predictions; averaged over repeats, NaN if never held out."""
        tuning, rows = self._tuning, self._tuning.study.splits.rows
        held, n = tuning.surface.held_out(*tuning.choice), tuning.problem.n
        sums = np.column_stack([np.bincount(rows, held[:, j], n) for j in self._chosen])
        values = ratio(sums, np.bincount(rows, minlength=n)[:, None])
        values += (tuning.problem.base_fit + tuning.problem.units.y_mean)[:, self._chosen]
        return by_response(values, self._frame.index, self._frame.design.responses[self._chosen])

    @property
    def folds(self) -> Labelled:
        """Each row's fold, from 0, or -1 if never held out. Repeats give a column each."""
        splits = self._tuning.study.splits
        folds = pd.Series(splits.owners)
        repeat = folds.groupby(splits.rows).cumcount().to_numpy()
        table = np.full((splits.n, repeat.max() + 1), -1)
        table[splits.rows, repeat] = folds
        if table.shape[1] == 1:
            return pd.Series(table[:, 0], self._frame.index, name="fold")
        return pd.DataFrame(table, self._frame.index).rename_axis(columns="repeat")

    def __repr__(self) -> str:
        return f"RMSEP by cross-validation: {self.description}\n{self.rmsep}"
