"""What a plot is about: a result's public tables, narrowed by the user's options."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from contreg.report.canvas import plain
from contreg.report.facts import Choice, Sample
from contreg.report.scales import PredictorScale
from contreg.report.table import count, shorten

if TYPE_CHECKING:
    from contreg.results.result import Result


class Options(NamedTuple):
    """The keywords of `plot`; None where one was not given."""

    response: str | None
    factors: Any
    color: Any
    bands: bool | None
    standardize: bool | None


@dataclass(frozen=True)
class Subject:
    """A fit, with the few things that its public tables do not tell."""

    fit: Result
    sample: Sample
    choice: Callable[[], Choice]  # a call, because it needs the cross-validation
    x_squares: np.ndarray  # (p,) of the centred, perhaps scaled, predictors
    align: Callable[[Any, str], np.ndarray]
    options: Options

    @cached_property
    def response(self) -> str:
        """The response that was asked for, or else the first."""
        responses, wanted = self.sample.responses, self.options.response
        if wanted is not None and wanted not in list(responses):
            raise ValueError(
                f"response={wanted!r} is not in the fit. "
                f"Choose from {shorten(', '.join(map(repr, responses)), 200)}."
            )
        return responses[0] if wanted is None else wanted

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

    @cached_property
    def predictors(self) -> PredictorScale:
        return PredictorScale(self.sample.predictors)

    @property
    def standardized(self) -> bool:
        """Whether slopes are per standard deviation; by default, if the fit saw them so."""
        return self.sample.scaled if self.options.standardize is None else self.options.standardize

    @property
    def slope_label(self) -> str:
        return "Slope" + " per SD" * bool(self.standardized) + self.of_response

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
        name = color if isinstance(color, str) else getattr(color, "name", None)
        return pd.Series(self.align(color, "color"), name=name).infer_objects()
