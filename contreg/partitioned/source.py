"""A Dask frame with a formula and options: what is refused at once, and the design."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from contreg.formula import Design, ModelFrame, model_frame
from contreg.formula.piecewise import Reading
from contreg.formula.table import read
from contreg.options import Options
from contreg.partitioned import graphs
from contreg.partitioned.allotment import refused_folds
from contreg.partitioned.census import Census
from contreg.partitioned.passes import Intake
from contreg.schemes import scheme_of
from contreg.validation.folds import Folds, Splitter

Dealt = Literal["auto", "loo"] | Folds

_HEAD = 100  # rows that show what the terms are
_AGAIN_AND_AGAIN = {
    "keep": "keep ranks the predictors anew in each fold, by leaving out single rows",
    "robust": "robust=True reweights the rows in many rounds, in each fold",
}


@dataclass(frozen=True, eq=False)
class Survey:
    """Partitions with enough columns to say which rows take part."""

    intake: Intake
    parts: list[Any]

    def census(self) -> Census:
        merge = partial(Census.merged, self.intake.reading)
        return graphs.merged(merge, graphs.mapped(self.intake.census, self.parts))


@dataclass(frozen=True, eq=False)
class DaskSource:
    """The columns that a call needs, and a few of their rows."""

    formula: str
    options: Options
    data: Any  # the user's frame
    frame: Any  # the columns that are used, with one more for each option that is a series
    intake: Intake
    cv: Any  # a word, a number or `folds`; of no account if the intake has labels for it
    head: pd.DataFrame
    groups_are_repeats: bool = False  # whether the rows of a group are only copies of one

    @classmethod
    def of(cls, formula: str, data: Any, options: Options) -> DaskSource:
        _check(data, options)
        cv, given = dask_cv(options.cv), _roles(options)
        series = {role: value for role, value in given.items() if graphs.is_dask(value)}
        texts = {role: value for role, value in given.items() if role not in series}
        empty = graphs.empty_of(data)
        reading = Reading.of(formula, empty, texts, options.na_action, options.env)
        labels: dict[str, str] = {
            role: column_for(role) for role in series if role in ("groups", "cv")
        }
        if "groups" in texts:
            table = read(empty)
            labels["groups"] = table.names[table.locate([str(texts["groups"])])[0]]
        reading = reading.with_columns({role: column_for(role) for role in series})
        frame = data
        for role, value in series.items():
            frame = graphs.joined(frame, column_for(role), value, role)
        frame = graphs.narrowed(frame, [*reading.columns, *labels.values()])
        head = _head(graphs.partitions(frame), reading)
        reading.check_functions(read(head))
        intake = Intake(reading.with_keys(read(head)), labels)
        return cls(formula, options, data, frame, intake, cv, head)

    @cached_property
    def parts(self) -> list[Any]:
        return graphs.partitions(self.frame)

    def with_repeats_together(self) -> DaskSource:
        """The same, with a group for each distinct row."""
        column, used = column_for("groups"), self.intake.reading.term_columns
        frame = self.frame.assign(
            **{column: graphs.by_partition(partial(_hashes, used), self.frame)}
        )
        intake = replace(self.intake, labels={"groups": column})
        return replace(self, frame=frame, intake=intake, groups_are_repeats=True)

    def scheme(self, design: Design) -> Dealt:
        return _scheme(self.cv, design.classes is not None)

    def exactly(self) -> Survey:
        """A way to count the rows that reads all the columns."""
        return Survey(self.intake, self.parts)

    def cheaply(self) -> Survey:
        """One that reads those that pick, label or have levels. Gaps in others go unseen."""
        intake = replace(self.intake, reading=self.intake.reading.of_keys())
        frame = graphs.narrowed(self.frame, [*intake.reading.columns, *intake.labels.values()])
        return Survey(intake, graphs.partitions(frame))

    def model_of(self, census: Census) -> ModelFrame:
        """The ordinary frame of a few rows that have all the levels, and so the right design."""
        shown = self.head if census.witnesses is None else census.witnesses
        # A factor with a level for nearly every row is refused as a label, as it is in memory.
        count = len(shown) if census.witnesses is None else min(census.n, 2 * len(shown))
        while count in self.intake.reading.constant_lengths:
            count += 1
        headings, rows = graphs.empty_of(self.data).columns, np.arange(count)
        head = self.head.take(rows % len(self.head)).reset_index(drop=True)
        shown = shown.take(rows % len(shown)).reset_index(drop=True)
        whole = pd.concat([shown, head.drop(columns=shown.columns, errors="ignore")], axis=1)
        given = _roles(self.options)
        texts = {role: value for role, value in given.items() if not graphs.is_dask(value)}
        whole = whole.reindex(columns=headings, fill_value=0.0)
        return model_frame(self.formula, whole, **texts, env=self.options.env)


def column_for(role: str) -> str:
    """The name under which an option's series joins the frame."""
    return f"<{role}>"


def _hashes(names: set[str], part: pd.DataFrame) -> pd.Series:
    return graphs.row_hashes(graphs.narrowed(part, names))


def dask_cv(cv: Any) -> Any:
    """A user's `cv`, if it can be dealt on a Dask frame. A series of labels needs no dealing."""
    if graphs.is_dask(cv) and cv.ndim == 1:
        return "auto"
    if not isinstance(cv, str | Folds) and isinstance(cv, Iterable | Splitter):
        raise refused_folds(f"cv={cv!r:.40} names rows by their places in memory")
    if isinstance(scheme := _scheme(cv, False), Folds) and scheme.repeats > 1:
        raise refused_folds("Repeated folds would reduce all the rows once for each repeat")
    return cv


def _scheme(cv: Any, classifies: bool) -> Dealt:
    scheme = scheme_of(cv, np.asarray, np.empty(0, bool), classifies)
    assert isinstance(scheme, str | Folds)
    return scheme


def _roles(options: Options) -> dict[str, Any]:
    """The options that have a value for each row."""
    given = {role: getattr(options, role) for role in ("weights", "subset", "groups")}
    given["cv"] = options.cv if graphs.is_dask(options.cv) else None
    return {role: value for role, value in given.items() if value is not None}


def _check(data: Any, options: Options) -> None:
    if data.ndim != 2:
        raise TypeError("The data is a Dask series. Give the frame that has all the columns.")
    if options.na_action not in ("drop", "raise"):
        raise ValueError(f'na_action={options.na_action!r} must be "drop" or "raise".')
    for name, reason in _AGAIN_AND_AGAIN.items():
        if getattr(options, name) is not None and np.any(getattr(options, name)):
            raise ValueError(
                f"{reason}, so it would read a Dask frame again and again. Leave it out, or fit "
                "a sample in memory: data.sample(frac=...).compute()."
            )
    for role, value in _roles(options).items():
        if not np.isscalar(value) and not (graphs.is_dask(value) and value.ndim == 1):
            raise TypeError(
                f"{role} is a {type(value).__name__}, which cannot be matched to the partitions "
                "of a Dask frame. Give a column's name, or a Dask series."
            )


def _head(parts: list[Any], reading: Reading) -> pd.DataFrame:
    """The first rows that take part. A subset may leave none in many partitions."""
    found: list[pd.DataFrame] = []
    start = eligible = 0
    while start < len(parts) and sum(map(len, found)) < _HEAD:
        batch = parts[start : (start := 8 * start + 1)]
        rows, count = graphs.merged(_first, graphs.mapped(partial(_head_of, reading), batch))
        found, eligible = [*found, *rows], eligible + count
    if not found:
        cause = "the data is empty, or subset and weights exclude them all."
        if eligible:
            cause = (
                f"all {eligible:,} have a missing value. Leave out the columns with the most "
                "gaps, or fill them in."
            )
        raise ValueError(f"No rows are left: {cause}")
    return graphs.stacked(found).iloc[:_HEAD]


Heads = tuple[list[pd.DataFrame], int]  # with the number of eligible rows


def _head_of(reading: Reading, part: pd.DataFrame, partition: int) -> Heads:
    table, _, eligible = reading.kept(part)
    return [part.take(table.selected[:_HEAD])] if len(table) else [], eligible


def _first(heads: list[Heads]) -> Heads:
    frames = [frame for some, _ in heads for frame in some]
    return frames and [graphs.stacked(frames).iloc[:_HEAD]], sum(count for _, count in heads)
