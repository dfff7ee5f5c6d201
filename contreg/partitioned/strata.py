"""How the classes are spread over the rows, which stratified folds must know beforehand."""

from __future__ import annotations

from functools import partial

import numpy as np
import pandas as pd

from contreg.formula import Design
from contreg.partitioned import graphs
from contreg.partitioned.allotment import Lookup
from contreg.partitioned.census import Census
from contreg.partitioned.passes import Intake
from contreg.partitioned.source import Survey
from contreg.validation.dealing import AT_ONCE


def class_counts(
    survey: Survey, census: Census, design: Design, groups: Lookup | None
) -> np.ndarray:
    """(units, q) the rows of each class in each group or row; for too many rows, in all of them."""
    starts = census.starts if census.n <= AT_ONCE else None
    each = partial(_counted, survey.intake, design, groups, starts)
    found = graphs.merged(_added, graphs.mapped(each, survey.parts))
    units = len(groups.known) if groups is not None else 1 if starts is None else census.n
    counts = np.zeros(units * design.left.width, np.int64)
    counts[found.index] = found
    return counts.reshape(units, -1)


def _counted(
    intake: Intake,
    design: Design,
    groups: Lookup | None,
    starts: np.ndarray | None,
    part: pd.DataFrame,
    partition: int,
) -> pd.Series:
    """The rows at each place of the flattened table."""
    table = intake.kept(part, partition).table
    places = design.left.build(table).argmax(axis=1) if len(table) else np.empty(0, int)
    if groups is not None:
        places += groups.codes(table) * design.left.width
    elif starts is not None:
        places += (starts[partition] + np.arange(len(table))) * design.left.width
    return pd.Series(places).value_counts(sort=False)


def _added(parts: list[pd.Series]) -> pd.Series:
    return pd.concat(parts).groupby(level=0, sort=False).sum()
