"""From what was asked for to one fit: lay out the grid, validate it, choose, and refit."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from contreg.core import fit as fits
from contreg.core.method import Method
from contreg.core.problem import Problem
from contreg.validation import selection
from contreg.validation.request import Counts, Grid, Request, make_request, set_by, the_one_given
from contreg.validation.selection import Selection
from contreg.validation.study import Study
from contreg.validation.surface import Surface, cross_validate

_SLIGHT = 0.01  # of the MSEP


@dataclass(frozen=True, eq=False)
class Tuning:
    """A request carried out on a study. Each step runs when it is first needed."""

    study: Study
    request: Request

    @property
    def problem(self) -> Problem:
        return self.study.problem

    @cached_property
    def method(self) -> Method:
        """The method with its whole grid."""
        request = self.request
        if request.select in request.method.own_formulas:
            # The grid around the formula's value shows how good that is.
            grid = request.method.default_grid(self.problem)
            return request.method.at(np.union1d(grid, [self._own_value]))
        if request.values is None:
            return self.study.loss.worth_judging(request.method.default_search(self.problem))
        values = request.parameter.convert(np.atleast_1d(request.values), self.problem)
        return request.method.at(values)

    @property
    def _own_value(self) -> float:
        return self.request.method.own_value(self.request.select, self.problem)

    @property
    def labels(self) -> np.ndarray:
        """The grid (G,) in terms of the parameter that the user chose."""
        values = self.request.values
        return self.method.values if values is None else np.atleast_1d(values)

    @cached_property
    def _wanted(self) -> int | np.ndarray | None:
        """The numbers of factors that were asked for. Least squares takes one for each response."""
        if not self.request.is_least_squares:
            return self.request.ncomp
        problem = self.problem
        if not problem.max_rank and problem.units.projection.aside:
            return 0
        free = problem.q - 1 if self.study.classifies else problem.q  # indicators add up to 1
        return max(min(free, problem.rough_spectrum.rank), 1) if free > 1 else 1

    @cached_property
    def _validated(self) -> tuple[Surface, np.ndarray]:
        wanted = self._wanted
        ceiling = int(min(self.problem.max_rank, self.method.max_ncomp(self.problem.q)))
        reach = self.method.first_guess(self.problem.q) if wanted is None else int(np.max(wanted))
        while True:
            reach = min(reach, ceiling)
            surface = cross_validate(self.study, self.method, reach)
            if surface.rank < reach:
                ceiling = min(ceiling, self.problem.spectrum.rank)
            ncomps = np.arange(reach + 1) if wanted is None else np.unique(wanted)
            if ncomps[0] > ceiling:
                raise self._too_many(int(ncomps[0]))
            ncomps = ncomps[ncomps <= ceiling]
            if wanted is not None or reach >= ceiling:
                return surface, ncomps
            if self._is_settled(surface, ncomps):
                surface = self._with_landmarks_at_their_best(surface)
                return surface, np.arange(surface.msep.shape[1])
            # Each round starts from the first factor, so a last short one would be a waste.
            reach = 2 * reach if 3 * reach < ceiling else ceiling

    def _is_settled(self, surface: Surface, ncomps: np.ndarray) -> bool:
        """Whether the minimum is well clear of the end of the range.

        A grid has many near-equal fits, and doubling it is costly. So a gain that the rule would
        pass over is no reason, and neither is a slight one.
        """
        best = selection.minimum(surface.pooled, ncomps)
        if len(surface.pooled) == 1 or best[1] <= 0.75 * surface.reach:
            return best[1] <= 0.75 * surface.reach
        surplus = np.nanmin(surface.pooled[:, ncomps[ncomps <= 0.75 * surface.reach]])
        surplus -= surface.pooled[best]
        if surplus <= _SLIGHT * surface.pooled[best]:
            return True
        return self.request.select != "min" and surface.error_reaches(*best, surplus)

    def _with_landmarks_at_their_best(self, surface: Surface) -> Surface:
        """PLS and PCR may need many more factors than the grid. Let each go past its minimum."""
        if len(self.labels) == 1:
            return surface
        for value, _ in self.request.parameter.landmarks:
            alone = Tuning(self.study, replace(self.request, values=float(value)))
            if value not in self.labels or alone.method.is_least_squares:
                continue
            best = selection.minimum(alone.surface.pooled, alone.ncomps)[1]
            if best >= surface.reach:
                row, end = self.labels.tolist().index(value), min(best + 2, alone.ncomps[-1])
                surface = surface.extended(row, alone.surface, int(end))
        return surface

    @property
    def surface(self) -> Surface:
        return self._validated[0]

    @property
    def ncomps(self) -> np.ndarray:
        """The numbers of factors that may be chosen, rising and cut at the rank."""
        return self._validated[1]

    @cached_property
    def selection(self) -> Selection:
        request = self.request
        if not request.searches:
            assert isinstance(self._wanted, int)
            return Selection(0, self._wanted)
        if request.select in request.method.own_formulas:
            return Selection(self.labels.tolist().index(self._own_value), 1)
        if request.select in request.method.own_rules:
            errors = self.method.own_errors(request.select, self.problem)
            return Selection(int(np.argmin(errors)), 1)
        is_fine = request.values is None and self.method.on_the_continuum and self.problem.q == 1
        if request.select == "auto" and is_fine:
            return selection.one_factor_unless_beaten(self.surface, self.ncomps)
        return selection.RULES[request.select](self.surface, self.ncomps)

    @property
    def choice(self) -> tuple[int, int]:
        """The chosen row of the grid, and number of factors."""
        return self.selection.place

    def fit_at(self, row: int, ncomp: int) -> fits.Fit | None:
        """One of the grid's models on all rows. None if `ncomp` exceeds the rank."""
        return fits.fit(self.problem, self.method.at([self.method.values[row]]), ncomp)

    @cached_property
    def fit(self) -> fits.Fit:
        fit = self.fit_at(*self.choice)
        if fit is None:
            raise self._too_many(self.choice[1])
        return fit

    @cached_property
    def held_out_errors(self) -> np.ndarray:
        """The chosen model's errors (E, q) for each entry of the splits, as if at weight 1."""
        return self.problem.rows.weigh(self.surface.errors(*self.choice), self.study.splits.rows)

    def start(self) -> Tuning:
        """Do the work that can reveal a mistake in the request: the search, or else the fit."""
        request, q = self.request, self.problem.q
        limit = self.method.max_ncomp(q)
        if request.ncomp is not None and np.min(request.ncomp) > limit:
            name = self.method.special_case(q) if limit > 1 else self.method.title.lower()
            responses = "1 response" if q == 1 else f"{q} responses"
            factors = "1 factor" if limit == 1 else f"{limit} factors"
            raise ValueError(
                f"ncomp={np.min(request.ncomp)} is too large: {name} with {responses} has at "
                f"most {factors}. Use ncomp={limit} or fewer."
            )
        _ = self.surface if request.cross_validates else self.fit
        return self

    def at(self, settings: dict[str, Grid], ncomp: Counts) -> Tuning:
        """Another request on the same study. What is None stays as it was chosen here."""
        name, values = the_one_given(**settings)
        if name is None:
            name, values = self.request.parameter.name, self.labels[self.choice[0]]
        elif ncomp is None and not self.choice[1]:  # without factors, a new value would be idle
            ncomp = min(1, self.problem.max_rank)
        method, ncomp = set_by(self.method, name), self.choice[1] if ncomp is None else ncomp
        # A rule that cannot choose among the new values gives way to the default.
        select = self.request.select
        if select in method.own_formulas or (select == "one-se-delta" and name == "gamma"):
            select = "auto"
        request = make_request(method, name, values, ncomp, select)
        return Tuning(self.study, request).start()

    def _too_many(self, ncomp: int) -> ValueError:
        problem, rank = self.problem, self.problem.spectrum.rank
        if rank == 0:
            return ValueError("No predictor varies, so there is nothing to regress on.")
        kind = "centred predictors" if problem.units.projection.intercept else "predictors"
        return ValueError(
            f"ncomp={ncomp} is too large: the {kind} have rank {rank} ({problem.n} rows, "
            f"{problem.p} columns). Use ncomp={rank} or fewer."
        )
