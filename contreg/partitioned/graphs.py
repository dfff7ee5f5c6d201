"""The few shapes of Dask graph that are needed. Dask is imported when one is first built."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from contreg.core.threads import blas_for

T = TypeVar("T")

Keyed = tuple[np.ndarray, np.ndarray]  # whole numbers (m,), and values (m, width)

FAN_IN = 8  # results that one task merges
_SHUFFLED = 1 << 21  # cells in a partition of a shuffle


def is_dask(data: Any) -> bool:
    """Whether this is a Dask frame or series. Whoever has one has imported Dask."""
    module = sys.modules.get("dask.dataframe")
    return module is not None and isinstance(data, module.DataFrame | module.Series)


def empty_of(frame: Any) -> pd.DataFrame:
    """A pandas frame with the same columns and types, and no rows."""
    from dask.dataframe.utils import make_meta

    return make_meta(frame)


def narrowed(frame: Any, names: Iterable[str]) -> Any:
    """The frame with only these of its columns, so that Dask reads no others."""
    wanted = set(names)
    return frame[[label for label in frame.columns if str(label) in wanted]]


def partitions(frame: Any) -> list[Any]:
    """The frame's partitions, which are the same whichever of its columns it has.

    Dask's full optimisation would join more of them, the fewer columns are read.
    """
    return list(frame.simplify().to_delayed(optimize_graph=False))


def _run(first: Any, shared: list[Callable[..., T]], *others: Any) -> T:
    """With one thread for BLAS, as Dask already runs a task on each core."""
    with blas_for(0):
        return shared[0](first, *others)


def _shared(function: Callable[..., Any]) -> Any:
    """A function that many tasks need, with all that it holds, goes to each worker once."""
    from dask import delayed

    return delayed([function], traverse=False, pure=False)


def mapped(function: Callable[[Any, int], Any], parts: Sequence[Any]) -> list[Any]:
    """A task for each part, which is given with its number."""
    from dask import delayed

    task, shared = delayed(_run, pure=False), _shared(function)
    return [task(part, shared, number) for number, part in enumerate(parts)]


def merged(merge: Callable[[list[T]], T], tasks: Sequence[Any], fan_in: int = FAN_IN) -> T:
    """Compute the tasks and merge their results, in a fixed order and in a tree."""
    from dask import delayed

    task, shared = delayed(_run, pure=False), _shared(merge)
    while True:
        runs = (list(tasks[start : start + fan_in]) for start in range(0, len(tasks), fan_in))
        tasks = [task(run, shared) for run in runs]
        if len(tasks) == 1:
            return tasks[0].compute()


def merged_lists(merge: Callable[[list[T]], T], tasks: Sequence[Any]) -> T | None:
    """The same for tasks that each give a list of results, which may be empty."""
    return next(iter(merged(partial(joined_and_merged, merge), tasks)), None)


def joined_and_merged(merge: Callable[[list[T]], T], lists: list[list[T]]) -> list[T]:
    values = [value for some in lists for value in some]
    return [merge(values)] if values else []


def _as_frame(tasks: Sequence[Any], empty: pd.DataFrame | pd.Series) -> Any:
    """The lazy frame or series of which the tasks give the partitions."""
    from dask.dataframe import from_delayed

    return from_delayed(list(tasks), meta=empty, verify_meta=False)


def by_partition(function: Callable[[pd.DataFrame], Any], frame: Any) -> Any:
    """The lazy result of a function that gives a row for each row, aligned with the frame."""
    empty = function(empty_of(frame))
    return frame.map_partitions(
        partial(_run, shared=[function]), meta=empty, enforce_metadata=False
    )


def by_number(function: Callable[[pd.DataFrame, int], Any], frame: Any, empty: Any) -> Any:
    """The same for a function that also takes the partition's number.

    Dask may have joined neighbours of `partitions` by then, and counts those as one.
    """
    each = partial(_numbered, function)
    return frame.map_partitions(each, meta=empty, enforce_metadata=False)


def _numbered(function: Callable, part: pd.DataFrame, partition_info: Any = None) -> Any:
    return _run(part, [function], partition_info["number"])


def joined(frame: Any, column: str, series: Any, what: str) -> Any:
    """The frame with a series as one more column.

    Dask would match any other series by a shuffle on the index, and files often repeat theirs.
    """
    from dask.dataframe import Index
    from dask.dataframe.dask_expr._expr import are_co_aligned

    if isinstance(series, Index):
        raise TypeError(f"{what} is a Dask index. Start from data.index.to_series().")
    is_sorted = frame.known_divisions and series.known_divisions
    if not (is_sorted or are_co_aligned(frame.expr, series.expr)):
        raise ValueError(
            f"{what} is a Dask series that was not computed from this frame, so there is no "
            "telling which row each value belongs to. Merge it into the frame by a key first."
        )
    return frame.assign(**{column: series})


def row_hashes(part: pd.DataFrame) -> pd.Series:
    """Alike for equal rows, whatever the types that their files give the numbers."""
    columns = {
        place: values.to_numpy(float, na_value=np.nan) + 0.0 if is_numeric_dtype(values) else values
        for place, (_, values) in enumerate(part.reset_index(drop=True).items())
    }
    table = pd.DataFrame(columns, pd.RangeIndex(len(part))).assign(constant=0)
    return pd.util.hash_pandas_object(table, index=False).set_axis(part.index)


def by_key(
    keyed: Callable[[Any, int], list[Keyed]],
    parts: Sequence[Any],
    shape: tuple[int, int],
    finish: Callable[[np.ndarray, np.ndarray], T],
    merge: Callable[[list[T]], T],
) -> T:
    """Shuffle the parts' keyed values, so that `finish` gets all those of a key together.

    `shape` bounds that of all the values. A shuffle costs the square of its partitions, so it gets
    no more than those need.
    """
    rows, width = shape
    count = min(len(parts), 1 + rows * (width + 1) // _SHUFFLED)
    frame = _as_frame(mapped(partial(_keyed_table, keyed, width), parts), _table([], width))
    met = partitions(frame.shuffle("key", ignore_index=True, npartitions=count))
    found = merged_lists(merge, mapped(partial(_finished, finish), met))
    assert found is not None
    return found


def _table(pieces: list[Keyed], width: int) -> pd.DataFrame:
    nothing = np.empty(0, np.int64), np.empty((0, width))
    keys, values = map(np.concatenate, zip(nothing, *pieces, strict=True))
    return pd.DataFrame(values, columns=list(map(str, range(width)))).assign(key=keys)


def _keyed_table(keyed: Callable, width: int, part: Any, partition: int) -> pd.DataFrame:
    return _table(keyed(part, partition), width)


def _finished(finish: Callable, table: pd.DataFrame, partition: int) -> list[Any]:
    keys, values = table["key"].to_numpy(), table.drop(columns="key").to_numpy()
    return [finish(keys, values)] if len(table) else []


def stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Join frames as `compute` does, which settles the order of unknown categories."""
    from dask.dataframe.dispatch import concat

    return concat(list(frames), uniform=True)
