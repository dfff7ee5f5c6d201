"""The main pass: a digest of each fold, and a sample of the rows.

A row's fold goes by its position among those that take part, and its columns by the levels that
those have. Both are first taken from the few columns that are cheap to read. The pass takes its own
census as it goes, and if gaps in the other columns have changed that, it runs once more.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from contreg.core.digest import Digest
from contreg.core.scaling import looked_at
from contreg.formula import Design
from contreg.formula.classes import notes_on_classes
from contreg.formula.table import read
from contreg.limits import check_memory
from contreg.partitioned import graphs
from contreg.partitioned.allotment import Lookup, allot
from contreg.partitioned.census import Census
from contreg.partitioned.passes import Passes, Piece, Scan, mark_of
from contreg.partitioned.source import DaskSource, Survey
from contreg.partitioned.strata import class_counts
from contreg.validation.brier import is_judged

_SAMPLE, _SAMPLE_CELLS = 5000, 1 << 22  # the most that the plots get
_FIRST = 500  # rows that join the sample, to show whether neighbours repeat each other
_LARGEST = 1 << 30  # bytes of one set of summaries
_MERGED = 1 << 28  # bytes that one task merges, if the summaries allow


class Plan(NamedTuple):
    """The scan that a census calls for, and what is ambiguous about the data."""

    scan: Scan
    census: Census
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Yield:
    """What the main pass gets from some partitions that follow each other."""

    census: Census
    digests: dict[int, Digest]
    sample: list[Piece]
    trials: list[pd.DataFrame]  # a few rows as they were given, to try the user's functions on
    checksums: np.ndarray  # (partitions, 2, 2)
    marks: np.ndarray  # (partitions, 2)


@dataclass(frozen=True, eq=False)
class Digested:
    """All that the client knows of the rows, and the way back to them."""

    source: DaskSource
    passes: Passes
    census: Census
    digests: list[Digest]  # by fold
    gathered: Piece  # the sample, and the rows that are looked at for other purposes
    notes: tuple[str, ...]

    @property
    def design(self) -> Design:
        return self.passes.scan.design

    def at(self, positions: np.ndarray) -> Piece:
        """Some of the rows that were gathered."""
        return self.gathered.take(np.searchsorted(self.gathered.positions, positions))

    @cached_property
    def sample(self) -> Piece:
        """The same random rows, whatever the partitions."""
        return self.at(_sample(self.census.n, self.design))

    def column(self, series: pd.Series, rows: Piece) -> pd.Series:
        """The values of a Dask series with the frame's partitions, in some gathered rows."""
        parts, starts = graphs.partitions(series), self.passes.scan.allotment.starts
        places = np.split(rows.places, np.searchsorted(rows.positions, starts[1:-1]))
        return graphs.merged(graphs.stacked, graphs.mapped(partial(_taken, places), parts))


def _taken(places: list[np.ndarray], part: pd.Series, partition: int) -> pd.Series:
    return part.take(places[partition])


def _sample(n: int, design: Design) -> np.ndarray:
    size = min(n, _SAMPLE, max(_SAMPLE_CELLS // design.right.width, _FIRST))
    return np.sort(np.random.default_rng(0).choice(n, size, replace=False))


def _to_gather(n: int, design: Design) -> np.ndarray:
    spaced = np.arange(*looked_at(n).indices(n))
    return np.unique(np.concatenate([_sample(n, design), spaced, np.arange(min(n, _FIRST))]))


def digested(source: DaskSource) -> Digested:
    """Reduce the rows of a fit."""
    plan, cheap, exact = None, source.cheaply(), source.exactly()
    # Any fault may lie in a row that is dropped for a gap elsewhere. If not, it is met again.
    with suppress(ValueError):
        if len(cheap.parts) == len(exact.parts):
            plan = _planned(source, cheap, cheap.census())
    plan = plan or _planned(source, exact, exact.census())
    found = _main_pass(source, plan)
    if not found.census.agrees_with(plan.census):
        plan = _planned(source, exact, found.census)
        found = _main_pass(source, plan)
    return _checked(source, plan, found)


def digested_as(source: DaskSource, design: Design, census: Census | None = None) -> Digested:
    """Reduce the rows of a fit, or some of them, with its design and other folds."""
    survey = source.exactly()
    census = census or survey.census()
    plan = Plan(_scan(source, survey, census, design), census, ())
    return _checked(source, plan, _main_pass(source, plan))


def _planned(source: DaskSource, survey: Survey, census: Census) -> Plan:
    frame = source.model_of(census)
    scan, notes, left = _scan(source, survey, census, frame.design), frame.notes, frame.design.left
    if left.classes is not None and scan.class_counts is not None:
        # The witnesses are too few to say how large a class is.
        on_classes = partial(notes_on_classes, left.sources[0].label, left.classes)
        of_witnesses = set(on_classes(frame.Y.sum(axis=0)))
        notes = (*(n for n in notes if n not in of_witnesses), *on_classes(scan.class_counts))
    return Plan(scan, census, notes)


def _scan(source: DaskSource, survey: Survey, census: Census, design: Design) -> Scan:
    labels, seed = source.intake.labels, int(source.options.seed)
    groups = Lookup(labels["groups"], census.sizes("groups").index) if "groups" in labels else None
    classes = None if design.classes is None else class_counts(survey, census, design, groups)
    noun = "rows" if groups is None else "distinct rows" if source.groups_are_repeats else "groups"
    allotment = allot(source.scheme(design), census, labels, seed, groups, classes, noun)
    counts = None if classes is None else classes.sum(axis=0)
    return Scan(source.intake, design, allotment, groups, counts)


def _main_pass(source: DaskSource, plan: Plan) -> Yield:
    scan, census, _ = plan
    size = _size_of_summaries(scan, census.n)
    each = partial(_reduced, scan, _to_gather(census.n, scan.design))
    fan_in = min(max(_MERGED // size, 2), graphs.FAN_IN)
    return graphs.merged(partial(_merged, scan), graphs.mapped(each, source.parts), fan_in)


def _size_of_summaries(scan: Scan, n: int) -> int:
    """In bytes, unless that is too much."""
    folds, width = scan.allotment.count, scan.design.right.width + scan.design.left.width
    size = 8 * width * min(n, folds * width)
    what = f"The summaries of {folds} folds with {width:,} columns"
    remedy = "Use fewer columns, levels or folds."
    if size > _LARGEST:
        raise MemoryError(
            f"{what} would need {size / 1e9:,.1f} GB, and the limit is {_LARGEST / 1e9:.1f} GB, "
            f"as every worker holds several sets of them. {remedy}"
        )
    check_memory(6 * size, f"Fitting to {what.lower()}", remedy)
    return size


def _reduced(scan: Scan, wanted: np.ndarray, part: pd.DataFrame, partition: int) -> Yield:
    intake, kept = scan.intake, scan.intake.kept(part, partition)
    census, checksum = Census.of(intake.reading, part, kept, intake.labels), np.zeros((2, 2))
    digests, sample = [], []
    if intake.reading.has_functions and len(kept.table):
        intake.reading.check_functions(kept.table)
    for piece in scan.pieces_of(kept, partition) if scan.expects(kept, partition) else ():
        first, last = piece.positions[[0, -1]]
        own = wanted[slice(*np.searchsorted(wanted, [first, last + 1]))]
        if scan.class_counts is not None:
            judged = is_judged(piece.positions, piece.codes, scan.class_counts)
            own = np.union1d(own, piece.positions[judged])
        sample += [piece.take(own - first)] if len(own) else []
        digests.append(Digest.by_fold(piece.X, piece.Y, piece.weights, piece.folds))
        checksum += piece.checksum
    trials = [part.take(piece.places[:1]) for piece in sample if intake.reading.has_functions]
    return Yield(census, _by_fold(digests), sample, trials, checksum[None], mark_of(part)[None])


def _merged(scan: Scan, parts: Sequence[Yield]) -> Yield:
    sample = [piece for part in parts for piece in part.sample]
    return Yield(
        Census.merged(scan.intake.reading, [part.census for part in parts]),
        _by_fold([part.digests for part in parts]),
        sample and [Piece.joined(sample)],
        [trial for part in parts for trial in part.trials],
        np.vstack([part.checksums for part in parts]),
        np.vstack([part.marks for part in parts]),
    )


def _by_fold(parts: list[dict[int, Digest]]) -> dict[int, Digest]:
    folds = sorted({fold for part in parts for fold in part})
    return {f: Digest.merged([part[f] for part in parts if f in part]) for f in folds}


def _checked(source: DaskSource, plan: Plan, found: Yield) -> Digested:
    scan, census, notes = plan
    if not found.census.agrees_with(census):
        raise ValueError(
            "The Dask frame gave other rows, or another order, when it was read again. If it comes "
            "from a shuffle, a merge or a random draw, fix it first with data.persist(), or write "
            "it to Parquet."
        )
    if found.trials:  # a partition may have only one value of what a function is given
        source.intake.reading.check_functions(read(graphs.stacked(found.trials)))
    scan = replace(scan, checksums=found.checksums, marks=found.marks)
    passes = Passes(source.frame, source.parts, scan)
    digests = list(found.digests.values())
    # The formula has been read, so the caller's variables can be freed.
    source = replace(source, options=replace(source.options, env={}))
    return Digested(source, passes, found.census, digests, found.sample[0], notes)
