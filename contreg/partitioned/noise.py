"""The size of the noise, where that takes the errors of single rows: each is one more pass."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NoReturn

import numpy as np

from contreg.core.digest import root_of
from contreg.core.spectrum import Spectrum, triangle
from contreg.core.splits import Splits
from contreg.core.units import Units
from contreg.inference import clustered, robust
from contreg.inference.band import typical_variance
from contreg.inference.linearised import Linearised, leverages_of
from contreg.inference.misses import Misses, ridge_leverages
from contreg.inference.variability import Sandwich, Variability
from contreg.partitioned.judging import ScatteredStudy, needs_rows
from contreg.partitioned.passes import FoldEquations, Passes, Piece
from contreg.validation.tuning import Tuning

Sources = tuple[np.ndarray, np.ndarray]  # as in `Sandwich`: the sources, and the blind directions


def study_of(tuning: Tuning) -> ScatteredStudy:
    assert isinstance(tuning.study, ScatteredStudy)
    return tuning.study


def chosen_equations(tuning: Tuning) -> FoldEquations:
    """Each fold's fit at the chosen setting."""
    return study_of(tuning).equations(tuning.fit.method, [tuning.choice[1]])


def own_equations(tuning: Tuning) -> FoldEquations:
    """The fit to all rows in the place of each fold's, whose errors are then its residuals."""
    count = study_of(tuning).passes.scan.allotment.count
    equation = tuning.fit.equation
    equations = np.broadcast_to(equation, (count, 1, *equation.shape))
    return FoldEquations(tuning.problem.units.x_mean, equations)


@dataclass(frozen=True, eq=False)
class RowView:
    """A piece's errors under some models, and its place on the axes. All is weighted."""

    units: Units
    spectrum: Spectrum
    models: FoldEquations

    def errors(self, piece: Piece) -> np.ndarray:
        """(m, q)"""
        return self.models.errors(piece)[:, 0] * np.sqrt(piece.weights)[:, None]

    def predictors(self, piece: Piece) -> tuple[np.ndarray, np.ndarray]:
        """Z (m, p) and Q (m, f)."""
        Z, Q = self.units.convert(piece.X - self.units.x_mean)
        root = np.sqrt(piece.weights)[:, None]
        return Z * root, Q * root

    def basis(self, piece: Piece) -> np.ndarray:
        """(m, f + r) its rows of the orthonormal [Q, U]."""
        Z, Q = self.predictors(piece)
        return np.hstack([Q, self.spectrum.coordinates(Z)])


@dataclass(frozen=True, eq=False)
class ScatteredMisses:
    """The `Misses` of all rows, which are added up piece by piece."""

    passes: Passes
    of_piece: Callable[[Piece], Misses]
    row_count: int
    unit_count: int

    @classmethod
    def of(cls, tuning: Tuning, spectrum: Spectrum, delta: float, in_part: bool) -> ScatteredMisses:
        study, problem = study_of(tuning), tuning.problem
        view = RowView(problem.units, spectrum, chosen_equations(tuning))
        together = None
        if study.keeps_repeats_together:
            together = study.digested.census.sizes("groups", "weight").to_numpy()
        of_piece = partial(_misses, view, delta, in_part, typical_variance(problem), together)
        return cls(study.passes, of_piece, problem.n, study.unit_count)

    def total(self, function: Callable[[Misses], np.ndarray]) -> np.ndarray:
        return self.passes.total(partial(_composed, function, self.of_piece))

    def squared_sums(self, function: Callable[[Misses], np.ndarray]) -> float:
        return float(self.passes.squared_sums(partial(_column, function, self.of_piece), 1)[0])


def _misses(
    view: RowView,
    delta: float,
    in_part: bool,
    typical: float,
    together: np.ndarray | None,
    piece: Piece,
) -> Misses:
    """If a row is left out with its copies, `together` has the weight of each such set."""
    (Z, Q), spectrum = view.predictors(piece), view.spectrum
    lengths = np.vecdot(Z, Z) if in_part else None
    left = spectrum.coordinates(Z)
    leverages = ridge_leverages(np.vecdot(Q, Q), left, spectrum.lam, delta, lengths)
    if together is not None:
        leverages *= together[piece.groups] / piece.weights
    squares = view.errors(piece) ** 2
    return Misses(squares, leverages, piece.weights * typical, piece.positions, piece.groups)


def _composed(outer: Callable, inner: Callable, piece: Piece) -> np.ndarray:
    return outer(inner(piece))


def _column(outer: Callable, inner: Callable, piece: Piece) -> np.ndarray:
    return outer(inner(piece))[:, None]


@dataclass(frozen=True, eq=False)
class ScatteredLinearised(Linearised):
    """Residuals have the data's cross products, so only what needs single rows differs."""

    def basis(self) -> NoReturn:
        raise needs_rows("Comparing two fits row by row")

    def _view(self, held_out: bool) -> RowView:
        models = (chosen_equations if held_out else own_equations)(self.tuning)
        return RowView(self.problem.units, self.problem.spectrum, models)

    def _held_out_root(self) -> np.ndarray:
        passes, errors = study_of(self.tuning).passes, self._view(held_out=True).errors
        return passes.merged(partial(_composed, triangle, errors), _root) / np.sqrt(self.problem.n)

    @cached_property
    def variability(self) -> Variability:
        study, problem = study_of(self.tuning), self.problem
        if not study.is_clustered:
            return self.independent
        view, size = (
            self._view(not self.is_least_squares),
            problem.projected + problem.spectrum.rank,
        )
        finish = partial(_of_groups, size, self.is_least_squares, self._has_rows_to_spare)
        found = study.passes.by_group(
            partial(_group_roots, view), size + problem.q, finish, _merged_sources
        )
        return clustered.sandwich(problem, self.jacobian, *found, study.unit_count)


@robust.hc3.register
def _hc3(linear: ScatteredLinearised) -> Sandwich:
    robust.require_residuals(linear)
    each = partial(_of_rows, linear._view(held_out=False), linear.jacobian)
    found = study_of(linear.tuning).passes.merged(each, _merged_sources)
    return Sandwich(linear.problem, linear.jacobian, linear.independent.dof, *found)


@robust.hac.register
def _hac(linear: ScatteredLinearised, lags: int) -> NoReturn:
    raise needs_rows("method='hac'", "Use method='hc3', or groups= with stretches of time.")


def _root(roots: list[np.ndarray]) -> np.ndarray:
    return root_of(np.vstack(roots))


def _merged_sources(parts: list[Sources]) -> Sources:
    """Only the cross products of the sources count, so a few can stand for them all."""
    sources, blind = map(np.concatenate, zip(*parts, strict=True))
    return root_of(sources.reshape(len(sources), -1)).reshape(-1, *sources.shape[1:]), blind


def _of_rows(view: RowView, jacobian: np.ndarray, piece: Piece) -> Sources:
    errors, basis = view.errors(piece), view.basis(piece)
    return _merged_sources([robust.hc3_sources(errors, basis, leverages_of(jacobian, basis))])


def _members(groups: np.ndarray) -> Splits:
    return Splits.from_labels(np.unique(groups, return_inverse=True)[1][None])


def _group_roots(view: RowView, piece: Piece) -> tuple[np.ndarray, np.ndarray]:
    """Rows of [basis, errors] with their groups. A large group's are replaced by their root."""
    rows, members = np.hstack([view.basis(piece), view.errors(piece)]), _members(piece.groups)
    stays = np.ones(len(rows), bool)
    for group in np.flatnonzero(members.sizes > 2 * rows.shape[1]).tolist():
        own = members.test(group)
        root = root_of(rows[own])
        rows[own[: len(root)]], stays[own[len(root) :]] = root, False
    return piece.groups[stays], rows[stays]


def _of_groups(
    size: int, is_least_squares: bool, has_rows_to_spare: bool, groups: np.ndarray, rows: np.ndarray
) -> Sources:
    batches = clustered.of_one_size(_members(groups), size)
    return _merged_sources(
        [
            clustered.sources_of(
                rows[own, size:], rows[own, :size], is_least_squares, has_rows_to_spare
            )
            for own in batches
        ]
    )
