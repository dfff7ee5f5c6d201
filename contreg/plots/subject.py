"""What a plot is about: a result's public tables, narrowed by the user's options."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from contreg.core.rounding import EPS
from contreg.formula.tree import Columns
from contreg.plots.canvas import plain
from contreg.plots.scales import PredictorScale
from contreg.report import gathering
from contreg.report.facts import Choice, DataFacts
from contreg.report.wording import count, shorten
from contreg.results.result import Result


class PlotOptions(NamedTuple):
    """The keywords of `plot`; None where one was not given."""

    response: str | None = None
    factors: Any = None
    color: Any = None
    bands: bool | None = None
    standardize: bool | None = None
    along: str | None = None
    term: str | None = None
    new: Any = None
    row: Any = None

    def check(self, kind: str, takes: set[str]) -> None:
        """Refuse an option that this kind of plot would ignore."""
        for name, value in zip(self._fields, self, strict=True):
            if value is not None and name not in takes:
                raise ValueError(f"{name}= does nothing in the {kind} plot. Leave it out.")


def response_among(responses: pd.Index, wanted: str | None) -> str:
    """The response that was asked for, or else the first."""
    if wanted is not None and wanted not in list(responses):
        raise ValueError(
            f"response={wanted!r} is not in the fit. "
            f"Choose from {shorten(', '.join(map(repr, responses)), 200)}."
        )
    return responses[0] if wanted is None else wanted


@dataclass(frozen=True)
class Subject:
    """A fit, with the few things that its public tables do not tell."""

    fit: Result
    options: PlotOptions

    @cached_property
    def sample(self) -> DataFacts:
        return gathering.data_facts(self.fit.analysis)

    @cached_property
    def choice(self) -> Choice:
        return gathering.choice_of(self.fit.analysis.tuning, self.fit.analysis.fit)

    @cached_property
    def response(self) -> str:
        return response_among(self.sample.responses, self.options.response)

    @property
    def name(self) -> str:
        """The response's name, for an axis."""
        return plain(self.response)

    @property
    def several(self) -> bool:
        return len(self.sample.responses) > 1

    @property
    def of_response(self) -> str:
        """Words that tell which of several responses is meant."""
        return f" for {self.name}" if self.several else ""

    def one(self, table: pd.Series | pd.DataFrame) -> np.ndarray:
        """The response's part of a table that may have a part for each."""
        return (table[self.response] if self.several and table.ndim > 1 else table).to_numpy()

    @property
    def observed(self) -> np.ndarray:
        return self.one(self.fit.fittedvalues) + self.one(self.fit.resid)

    def is_rounding_error(self, errors: np.ndarray) -> bool:
        """Whether errors in the response are so small that a pattern in them means nothing."""
        observed = self.observed
        rounding = 1e-10 * np.ptp(observed) + 100 * EPS * np.abs(observed).max()
        return bool(np.nanmax(np.abs(errors)) <= rounding)

    @property
    def row_names(self) -> pd.Index:
        return self.fit.analysis.frame.index

    @cached_property
    def predictors(self) -> PredictorScale:
        # A line would pass over the channels that `keep` left out.
        joined = not self.sample.selection
        return PredictorScale(self.sample.predictors, self.fit.analysis.design.axis, joined)

    @property
    def standardized(self) -> bool:
        """Whether slopes are per standard deviation; by default, if the fit saw them so."""
        given = self.options.standardize
        return self.sample.scaling.scales if given is None else given

    @property
    def slope_label(self) -> str:
        return ("Slope per SD" if self.standardized else "Slope") + self.of_response

    def require_factors(self) -> None:
        """Refuse a model without factors."""
        if not self.fit.ncomp:
            raise ValueError(
                "This plot needs a factor, and the model has none. Plot fit.at(ncomp=2) instead."
            )

    def factors(self, available: int, default: int) -> list[int]:
        """The factors that were asked for, or else the first few."""
        self.require_factors()
        given = self.options.factors
        if given is None:
            return list(range(1, min(available, default) + 1))
        wanted = np.atleast_1d(given)
        if wanted.dtype.kind not in "iu" or wanted.ndim > 1 or not wanted.size or wanted.min() < 1:
            raise ValueError(f"factors={given!r} is not whole numbers from 1 up, such as (1, 2).")
        if wanted.max() > available:
            raise ValueError(
                f"factors={given!r} is out of range: the model has {count(available, 'factor')}. "
                f"Name only those, or fit with ncomp={wanted.max()}."
            )
        return list(dict.fromkeys(wanted.tolist()))

    @cached_property
    def colors(self) -> pd.Series | None:
        """The value by which to colour each row, named for the legend."""
        color = self.options.color
        if color is None:
            return None
        if isinstance(color, str):
            return self.variable(color)
        values = self.fit.analysis.frame.align(color, "color")
        return pd.Series(values, name=getattr(color, "name", None)).infer_objects()

    def variable(self, name: str) -> pd.Series:
        """A column of the data, for the rows of the fit."""
        if self._is_bare(name):
            return pd.Series(self._predictor(name), name=name)
        return pd.Series(self.fit.analysis.frame.align(name, "color"), name=name).infer_objects()

    @cached_property
    def contributions(self) -> pd.DataFrame:
        """What each term adds to the response's fitted values."""
        table = self.fit.predict(type="terms")
        return table[self.response] if self.several else table

    def _is_bare(self, name: str) -> bool:
        """Whether a column is a predictor as it stands. A pretreated channel keeps its name too."""
        nodes = (source.node for source in self.fit.analysis.design.right.sources)
        as_it_stands = any(isinstance(node, Columns) and name in node.names for node in nodes)
        return as_it_stands and name in self.sample.predictors

    def _predictor(self, name: str) -> np.ndarray:
        """A numeric predictor's values, which are held only once, and so centred."""
        analysis, j = self.fit.analysis, self.sample.predictors.get_loc(name)
        values = analysis.own_rows().centred[:, j] + analysis.problem.units.x_mean[j]
        size = np.abs(values).max() or 1.0
        return values.round(12 - int(np.log10(size))) + 0.0  # undo the rounding of that
