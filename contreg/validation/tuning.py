"""From what was asked for to one fit: lay out the grid, validate it, choose, and refit."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contreg.core import fit as fits
from contreg.core.method import Method
from contreg.core.methods import grids
from contreg.core.methods.ridge import Ridge
from contreg.validation import selection
from contreg.validation.selection import Select
from contreg.validation.study import Study
from contreg.validation.surface import Surface, cross_validate


@dataclass(frozen=True, eq=False)
class Request:
    """What to fit, in terms that hold for any data. A number is fixed, an array is searched."""

    method: Method  # its own values are ignored
    axis: str  # "gamma", "delta", "eta" or "criterion"
    values: float | np.ndarray | None  # on that axis; None for the default grid
    ncomp: int | np.ndarray | None
    select: Select = "one-se"

    @property
    def searches_values(self) -> bool:
        return not isinstance(self.values, float)

    @property
    def searches_ncomp(self) -> bool:
        return not isinstance(self.ncomp, int)


class Tuning:
    """A request carried out on a study. Each step runs when it is first needed."""

    def __init__(self, study: Study, request: Request) -> None:
        self.study, self.request, self.problem = study, request, study.problem

    @cached_property
    def method(self) -> Method:
        """The method with its whole grid."""
        request = self.request
        if request.values is None:
            return request.method.at(request.method.default_grid(self.problem))
        values = np.atleast_1d(request.values)
        if request.axis == "eta":
            values = grids.delta_of(values, self.problem.rough_spectrum.largest)
        elif request.axis == "delta" and np.any(values < 0):
            largest = self.problem.rough_spectrum.largest
            for delta in values[(values < 0) & (values > -largest * (1 - 1e-9))]:
                raise ValueError(
                    f"delta={delta:g} lies inside the spectrum: a negative delta must be at most "
                    f"minus the largest eigenvalue, {-largest:.7g}. Use that or less, a delta of "
                    "0 or more, or an eta between 0 and 1."
                )
        return request.method.at(values)

    @property
    def labels(self) -> np.ndarray:
        """The grid (G,) on the axis that the user chose."""
        values = self.request.values
        return self.method.values if values is None else np.atleast_1d(values)

    @cached_property
    def _validated(self) -> tuple[Surface, np.ndarray]:
        wanted = self.request.ncomp
        ceiling = int(min(self.problem.max_rank, self.method.max_ncomp(self.problem.q)))
        reach = self.method.first_guess() if wanted is None else int(np.max(wanted))
        while True:
            reach = min(reach, ceiling)
            surface = cross_validate(self.study, self.method, reach)
            if surface.rank < reach:
                ceiling = min(ceiling, self.problem.spectrum.rank)
            ncomps = np.arange(reach + 1) if wanted is None else np.unique(wanted)
            if ncomps[0] > ceiling:
                raise self._too_many(int(ncomps[0]))
            ncomps = ncomps[ncomps <= ceiling]
            # The default range grows until the minimum is well clear of its end.
            settled = wanted is not None or reach >= ceiling
            if settled or selection.minimum(surface.pooled, ncomps)[1] <= 0.75 * reach:
                return surface, ncomps
            reach *= 2

    @property
    def surface(self) -> Surface:
        return self._validated[0]

    @property
    def ncomps(self) -> np.ndarray:
        """The numbers of factors that may be chosen, rising and cut at the rank."""
        return self._validated[1]

    @cached_property
    def gcv(self) -> np.ndarray:
        """(G,) generalised cross-validation's mean squared errors."""
        if not isinstance(self.method, Ridge):
            raise ValueError(f"GCV is for ridge only, and this is {self.method.title.lower()}.")
        return self.method.gcv(self.problem)

    @cached_property
    def choice(self) -> tuple[int, int]:
        """The chosen row of the grid, and number of factors."""
        request = self.request
        if isinstance(request.ncomp, int) and not request.searches_values:
            return 0, request.ncomp
        if request.select == "gcv":
            return int(np.argmin(self.gcv)), 1
        if request.select == "min":
            return selection.minimum(self.surface.pooled, self.ncomps)
        return selection.one_standard_error(self.surface, self.ncomps)

    @cached_property
    def fit(self) -> fits.Fit:
        row, ncomp = self.choice
        method = self.method.at([self.method.values[row]])
        fit = fits.fit(self.problem, method, ncomp) if ncomp <= self.problem.max_rank else None
        if fit is None:
            raise self._too_many(ncomp)
        return fit

    def start(self) -> Tuning:
        """Do the work that can reveal a mistake in the request: the search, or else the fit."""
        request, q = self.request, self.problem.q
        if request.ncomp is not None and np.min(request.ncomp) > self.method.max_ncomp(q):
            limit = self.method.max_ncomp(q)
            name = self.method.special_case(q) if limit > 1 else self.method.title.lower()
            raise ValueError(
                f"ncomp={np.min(request.ncomp)} is too large: {name} with {q} "
                f"response{'s' * (q > 1)} has at most {limit} factor{'s' * (limit > 1)}. "
                f"Use ncomp={limit} or fewer."
            )
        searches = request.searches_values or request.searches_ncomp
        _ = self.surface if searches and request.select != "gcv" else self.fit
        return self

    def _too_many(self, ncomp: int) -> ValueError:
        problem, rank = self.problem, self.problem.spectrum.rank
        if rank == 0:
            return ValueError("No predictor varies, so there is nothing to regress on.")
        return ValueError(
            f"ncomp={ncomp} is too large: the {'centred ' * problem.intercept}predictors have rank "
            f"{rank} ({problem.n} rows, {problem.p} columns). Use ncomp={rank} or fewer."
        )
