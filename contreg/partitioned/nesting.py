"""Nested cross-validation on a Dask frame: each outer training set is reduced like a fit."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from contreg.core.problem import Problem
from contreg.core.scaling import Scaling
from contreg.inference.nested import ignores_order
from contreg.partitioned import graphs
from contreg.partitioned.judging import ScatteredStudy
from contreg.partitioned.passes import Passes
from contreg.partitioned.reduction import digested_as
from contreg.partitioned.source import DaskSource, column_for, dask_cv
from contreg.progress import track
from contreg.validation.folds import Folds
from contreg.validation.request import Request, within_reach
from contreg.validation.tuning import Tuning


@dataclass(frozen=True, eq=False)
class Inherited(Scaling):
    """The divisors that all rows gave, for some of them."""

    of_all_rows: np.ndarray = field(kw_only=True)

    def divisors(self, variances: np.ndarray) -> np.ndarray:
        return self.of_all_rows


def outer_folds(study: ScatteredStudy, cv: Any) -> tuple[DaskSource, Passes]:
    """The source with any column that the outer folds need, and the passes with those folds."""
    source, design = study.digested.source, study.digested.design
    if cv is None and ("cv" in source.intake.labels or not ignores_order(source.scheme(design))):
        return source, study.passes
    cv = min(10, study.unit_count) if cv is None else cv
    labels = {role: name for role, name in source.intake.labels.items() if role != "cv"}
    if graphs.is_dask(cv):
        labels["cv"] = column_for("outer cv")
        source = replace(source, frame=graphs.joined(source.frame, labels["cv"], cv, "cv"))
    outer = replace(source, intake=replace(source.intake, labels=labels), cv=dask_cv(cv))
    return source, digested_as(outer, design).passes


def searches(
    study: ScatteredStudy, request: Request, source: DaskSource, outer: Passes
) -> Iterator[Tuning]:
    """For each outer training set, its own tuning."""
    allotment, scaling = outer.scan.allotment, _scaling_within(study.problem)
    for fold in track(range(allotment.count), allotment.count, "Nested validation", study.progress):
        part = replace(source, intake=replace(source.intake, without=(allotment, fold)))
        census, scheme = part.exactly().census(), part.scheme(study.digested.design)
        if isinstance(scheme, Folds):
            units = census.n if study.units is None else len(census.sizes("groups"))
            part = replace(part, cv=replace(scheme, k=min(scheme.k, units)))
        if "cv" in part.intake.labels and len(census.sizes("cv")) < 2:
            raise ValueError(
                f"An outer training set lies within one of the model's {study.description}, so "
                "nothing can be chosen in it. Give nested_cv other folds, or fit with more folds."
            )
        inner = study.of(digested_as(part, study.digested.design, census), scaling)
        inner = replace(inner, progress=False, loss=study.loss, classifies=study.classifies)
        yield Tuning(inner.for_a_search(), within_reach(request, inner.problem))


def equations_about(x_mean: np.ndarray, inner: Tuning) -> np.ndarray:
    """(2, q, 1 + p) a training set's fit and its zero-factor model, for rows less this mean."""
    units, slopes = inner.problem.units, inner.fit.slopes.T
    both = units.equation(np.stack([slopes, 0 * slopes]))
    both[..., 0] += both[..., 1:] @ (x_mean - units.x_mean)
    return both


def _scaling_within(problem: Problem) -> Scaling:
    scaling = problem.scaling
    if scaling.decided_by is not None or scaling.anew or not scaling.scales:
        return scaling.decided_by or scaling
    return Inherited(True, responses=scaling.responses, of_all_rows=problem.units.x_scale)
