"""What must be known of all the rows before any can be reduced: their number, levels and groups."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from contreg.formula.piecewise import Kept, Reading
from contreg.formula.table import read
from contreg.partitioned.graphs import stacked

_MOST_GROUPS = 5_000_000  # each worker holds all their labels


@dataclass(frozen=True, eq=False)
class Census:
    """The rows that take part, in some partitions that follow each other."""

    counts: tuple[int, ...]  # for each partition
    missing: int
    excluded: int
    witnesses: pd.DataFrame | None  # a row for each level of each factor; None without any rows
    levels: tuple[int, ...]  # how many each factor has
    # The rows and their weight for each combination of labels, in order of appearance.
    labelled: pd.DataFrame | None

    @classmethod
    def of(cls, reading: Reading, part: pd.DataFrame, kept: Kept, labels: dict[str, str]) -> Census:
        """`labels` has the column of each option that labels the rows."""
        table, found = kept.table, reading.witnesses(kept.table)
        labelled = None
        if labels and len(table):
            columns = {role: table.raw(table.position[name]) for role, name in labels.items()}
            labelled = _tally(pd.DataFrame(columns).assign(rows=1, weight=kept.weights))
        return cls(
            (len(table),),
            kept.eligible - len(table),
            len(part) - kept.eligible,
            _rows_at(part, found) if reading.keys and len(part) else None,
            tuple(map(len, found)),
            labelled,
        )

    @classmethod
    def merged(cls, reading: Reading, parts: Sequence[Census]) -> Census:
        witnesses, found = None, []
        if frames := [part.witnesses for part in parts if part.witnesses is not None]:
            witnesses = stacked(frames)
            found = reading.witnesses(read(witnesses))
            witnesses = _rows_at(witnesses, found)
        tallies = [part.labelled for part in parts if part.labelled is not None]
        return cls(
            tuple(count for part in parts for count in part.counts),
            sum(part.missing for part in parts),
            sum(part.excluded for part in parts),
            witnesses,
            tuple(map(len, found)),
            _tally(pd.concat(tallies)) if tallies else None,
        )

    @property
    def n(self) -> int:
        return sum(self.counts)

    @property
    def starts(self) -> np.ndarray:
        """(partitions + 1,) the position of each one's first row, and then n."""
        return np.cumsum([0, *self.counts])

    def agrees_with(self, other: Census) -> bool:
        """Whether both lead to the same design and the same folds."""
        if (self.counts, self.levels) != (other.counts, other.levels):
            return False
        if self.labelled is None or other.labelled is None:
            return self.labelled is other.labelled
        return self.labelled.equals(other.labelled)

    def sizes(self, role: str, of: str = "rows") -> pd.Series:
        """The rows, or their "weight", with each label of an option, in order of appearance."""
        assert self.labelled is not None
        unlabelled = self.labelled["rows"][self.labelled[role].isna()].sum()
        if unlabelled:
            raise ValueError(
                f"{role} is missing in {unlabelled:,} of {self.n:,} rows, so their fold is "
                "unknown. Give them a label, or leave them out with subset=."
            )
        return self.labelled.groupby(role, sort=False)[of].sum()


def _rows_at(frame: pd.DataFrame, positions: list[np.ndarray]) -> pd.DataFrame:
    return frame.take(np.unique(np.concatenate([np.empty(0, int), *positions])))


def _tally(labelled: pd.DataFrame) -> pd.DataFrame:
    roles = list(labelled.columns.drop(["rows", "weight"]))
    # A partition's categories are its own, and would keep its labels from meeting the others'.
    for role in roles:
        if isinstance(labelled[role].dtype, pd.CategoricalDtype):
            labelled = labelled.assign(**{role: np.asarray(labelled[role])})
    tally = labelled.groupby(roles, sort=False, dropna=False, as_index=False).sum()
    if len(tally) > _MOST_GROUPS:
        raise ValueError(
            f"{' and '.join(roles)} has at least {len(tally):,} labels, and on a Dask frame it may "
            f"have {_MOST_GROUPS:,}, as every worker holds them all. Merge them into larger "
            "groups, such as by the remainder of a number or of a hash."
        )
    return tally
