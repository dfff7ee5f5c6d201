"""The result of `calibrate`. As in `result`, each member labels a record, or hands over."""

from __future__ import annotations

import os
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NoReturn

import numpy as np
import pandas as pd

from contreg.results import reselection, saved
from contreg.results.blend import Blend, OuterErrors
from contreg.results.labels import Labelled, by_response, per_response
from contreg.results.reselection import NestedCV
from contreg.results.result import Result
from contreg.results.saved import Deployable
from contreg.results.stored import Stored
from contreg.schemes import scheme_for

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from contreg.report.averaging import CalibrationSummary

CalibrationKind = Literal[
    "overview", "pretreatments", "wavelengths", "prediction", "residuals", "coefficients",
    "spectra", "outliers", "contributions",
]  # fmt: skip


class Calibration(Deployable):
    """An average of many fits. It is read-only, and its error is worked out on first use."""

    blend: Blend

    def __init__(self, blend: Blend) -> None:
        super().__init__(blend)
        self.__dict__.update(blend=blend)

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_") or not hasattr(Result, name) or hasattr(Calibration, name):
            raise AttributeError(f"'Calibration' object has no attribute {name!r}")
        raise AttributeError(
            f"{name} is for a single fit, and this is an average of many, with no factors and no "
            "one setting. See members and summary(), call calibrate() again, or fit cr()."
        )

    @property
    def nobs(self) -> int:
        """The number of rows in the fit."""
        return len(self.blend.X)

    @property
    def fittedvalues(self) -> Labelled:
        """The predictions for the rows of the fit."""
        return self.blend.reference.by_row(self.blend.fitted)

    @property
    def resid(self) -> Labelled:
        """Observed minus fitted values. They are far smaller than the errors on new rows."""
        return self.blend.reference.by_row(self.blend.frame.Y - self.blend.fitted)

    @property
    def rsquared(self) -> float | pd.Series:
        """The share of each response's variation that the fit explains."""
        return per_response(self.blend.rsquared, self.blend.design.responses)

    @property
    def row_weights(self) -> pd.Series:
        """What `robust` left of each row's weight: from 1 for all of it to 0 for an outlier."""
        return self.blend.reference.row_weights

    @property
    def members(self) -> pd.DataFrame:
        """The fits that are averaged, the heaviest first; for several responses, each one's.

        ``view`` is the pretreatment, and for a spectrum ``first`` and ``last`` name the ends of
        the range. ``df`` is the effective degrees of freedom. ``rmsep`` is the minimum by which
        the fit was tuned and weighted, and so is too hopeful: `cv` has the error to report.
        """
        ensemble, design = self.blend.ensemble, self.blend.frame.design
        members, channels = ensemble.members, design.predictors[ensemble.bank.channels]
        labels: dict[str, Any] = {"view": [member.view for member in members]}
        if len(channels):
            start, stop = np.array([member.part or (0, len(channels)) for member in members]).T
            labels |= {"first": channels[start], "last": channels[stop - 1]}
        tables = {}
        for j, response in enumerate(design.responses):
            figures = {
                "weight": ensemble.weights[:, j],
                "rmsep": np.sqrt([member.msep[j] for member in members]),
                "df": [member.df[j] for member in members],
            }
            table = pd.DataFrame(labels | figures).rename_axis("member")
            tables[response] = table.sort_values("weight", ascending=False, kind="stable")
        return pd.concat(tables, names=["response"]) if len(tables) > 1 else tables.popitem()[1]

    @property
    def view_weights(self) -> Labelled:
        """The weight of each pretreatment, over all its ranges. The heaviest comes first."""
        ensemble = self.blend.ensemble
        views = pd.Index([member.view for member in ensemble.members], name="view")
        sums = pd.DataFrame(ensemble.weights, views).groupby("view", sort=False).sum()
        sums = sums.iloc[np.argsort(-sums.sum(axis=1).to_numpy(), kind="stable")]
        return by_response(sums.to_numpy(), sums.index, self.blend.design.responses)

    @property
    def channel_weights(self) -> Labelled:
        """Each channel's share of the weight, if a fit spreads its own evenly. They average 1."""
        ensemble, design = self.blend.ensemble, self.blend.frame.design
        channels = ensemble.bank.channels
        if not len(channels):
            raise ValueError(
                "Only the ranges of a spectrum give weight to channels, and this fit has none. "
                "See view_weights."
            )
        shares = np.zeros((len(channels), len(design.responses)))
        for member, weight in zip(ensemble.members, ensemble.weights, strict=True):
            start, stop = member.part or (0, len(channels))
            shares[start:stop] += weight * len(channels) / (stop - start)
        return by_response(shares, design.predictors[channels], design.responses)

    @cached_property
    def cv(self) -> NestedCV:
        """The error of the whole search: `rmsep`, `q2` and `predictions`. It costs ten fits."""
        return self._labelled(self.blend.outer)

    def nested_cv(self, cv: Any = None) -> NestedCV:
        """The same as `cv`, or on other outer folds.

        Parameters
        ----------
        cv : "loo", int, array, `folds` or scikit-learn splitter, optional
            They keep groups whole, and each costs about one fit.
        """
        if cv is None:
            return self.cv
        return self._labelled(self.blend.validate(scheme_for(cv, self.blend.frame)))

    def _labelled(self, outer: OuterErrors) -> NestedCV:
        reference, ensemble = self.blend.reference, self.blend.ensemble
        hopeful = np.sum(ensemble.weights * [member.msep for member in ensemble.members], axis=0)
        return reselection.labelled(
            reference,
            outer.splits,
            outer.description,
            outer.errors,
            outer.baseline,
            float(reference.problem.pool(hopeful)),
            pd.DataFrame({"view": outer.heaviest}),
        )

    def summary(self) -> CalibrationSummary:
        """How well the average predicts, and which pretreatments and ranges carry the weight.

        Returns
        -------
        CalibrationSummary
            It prints, shows as HTML in a notebook, and has ``as_latex()`` and ``tables``.
        """
        from contreg.report.averaging import summarise_calibration

        return summarise_calibration(self.blend, self.view_weights)

    def plot(
        self,
        kind: CalibrationKind | None = None,
        ax: Axes | None = None,
        *,
        response: str | None = None,
        color: Any = None,
        new: Any = None,
        row: Any = None,
    ) -> Axes | Figure:
        """Draw an overview of the calibration, or one kind of plot. Nothing calls ``show``.

        Parameters
        ----------
        kind : str, optional
            By default, an overview with the first four of these:

            - "pretreatments": the weight of each
            - "wavelengths": the weight along the spectrum; a table shows "coefficients" instead
            - "prediction": the predictions of the nested validation against observed values
            - "residuals": its errors against its predictions
            - "coefficients": the merged slopes, per standard deviation
            - "spectra": the predictors as the formula made them
            - "outliers", "contributions": the rows that `diagnostics` flags, and why
        ax : matplotlib Axes, optional
            Where to draw one kind. By default, a new figure.
        response : str, optional
            One of several responses. By default, the first.
        color : column name or array, optional
            A number or a label for each row, in plots that show the rows.
        new : DataFrame, optional
            A test set, or other rows to show, in "prediction", "outliers" and "contributions".
        row : label, optional
            The row that "contributions" shows. By default, the furthest.
        """
        from contreg.plots import averages

        return averages.plot(
            self, kind, ax, averages.PlotOptions(response, color=color, new=new, row=row)
        )

    def save(self, path: str | os.PathLike[str], *, intervals: bool = True) -> None:
        """Write a model that predicts on its own; `contreg.load` reads it.

        The file holds no pickle and no code. With ``nonlinear=True`` it holds the predictors of
        training rows, and a warning says so.

        Parameters
        ----------
        path : str or path
        intervals : bool
            Whether to keep what the intervals and `diagnostics` need, which takes the nested
            validation.
        """
        saved.write(path, Stored.of(self.blend, intervals, check=intervals))

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}; {len(self.blend.ensemble.members)} members>"
