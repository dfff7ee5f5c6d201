"""A table with a little of everything, in memory and in partitions."""

import itertools

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

dask.config.set(scheduler="synchronous")  # which is quickest for so few rows


def plant(n=600, seed=0):
    """Sorted by `site`, so most partitions lack most of its levels. `batch` is scattered."""
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(n, 2))
    X = latent @ rng.normal(size=(2, 4)) + 0.3 * rng.normal(size=(n, 4))
    data = pd.DataFrame(X * [1, 30, 0.02, 1] + [0, 500, 1, 9], columns=["a", "b", "c", "d"])
    site, batch = np.sort(rng.integers(3, size=n)), rng.integers(40, size=n)
    shared = rng.normal(size=40)[batch]
    return data.assign(
        y=X @ [1, -1, 0.5, 0] + site + shared + 2 * rng.normal(size=n),
        z=100 * (X[:, 1] + rng.normal(size=n)),
        site=np.array(["west", "east", "north"])[site],
        batch=[f"b{code}" for code in batch],
        w=rng.uniform(0.3, 3, n),
        fold=batch % 4,
    )


def cut(data, *places):
    """Partitions that start at these rows. A place that repeats gives an empty one."""
    ends = itertools.pairwise([0, *places, len(data)])
    return of_parts([data.iloc[start:stop] for start, stop in ends])


def of_parts(parts):
    meta = dd.utils.clear_known_categories(parts[0].iloc[:0])
    return dd.from_delayed(list(map(dask.delayed, parts)), meta=meta, verify_meta=False)


def computed(value):
    return value.compute() if dask.is_dask_collection(value) else value


def drawn(plot):
    """The coordinates of all points and lines."""
    parts = [np.empty(0)]
    for ax in plot.axes if isinstance(plot, Figure) else [plot]:
        parts += [line.get_xydata() for line in ax.lines]
        for many in ax.collections:
            parts += [many.get_offsets(), *getattr(many, "get_segments", list)()]
    return np.concatenate([np.ravel(np.asarray(part, float)) for part in parts])


def assert_same(found, expected, tolerance=1e-8):
    """Labels exactly, and numbers relative to the largest of their column."""
    found = computed(found)
    if isinstance(expected, pd.Series | pd.DataFrame):
        assert type(found) is type(expected)
        if expected.index.dtype.kind == "f":  # a grid that was worked out from the data
            np.testing.assert_allclose(found.index, expected.index, rtol=tolerance)
        else:
            assert list(found.index) == list(expected.index)
        found, expected = pd.DataFrame(found), pd.DataFrame(expected)
        assert list(found.columns) == list(expected.columns)
        for (_, own), (_, wanted) in zip(found.items(), expected.items(), strict=True):
            if wanted.dtype.kind == "f":
                assert_same(own.to_numpy(), wanted.to_numpy(), tolerance)
            else:
                assert own.fillna("").tolist() == wanted.fillna("").tolist()
    elif isinstance(expected, Axes | Figure):
        assert_same(drawn(found), drawn(expected), 1e-6)
    elif isinstance(expected, float | np.ndarray):
        size = np.max(np.abs(expected), initial=0, where=np.isfinite(expected))
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * size)
    else:
        assert str(found) == str(expected), f"{found}\n{expected}"


def assert_same_fit(found, expected):
    assert (found.nobs, found.ncomp, found.rank) == (expected.nobs, expected.ncomp, expected.rank)
    assert found.cv.description == expected.cv.description
    assert_same(found.std_params, expected.std_params)
    assert_same(found.params, expected.params)
    assert_same(found.cv.msep, expected.cv.msep)
