"""A fit to a Dask frame is the fit to its rows, however they are partitioned."""

from functools import partial

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import contreg
from cases import DATA, METHODS, framed, spread
from contreg import cr, folds, ols, pls, ridge
from contreg.core.digest import Digest, root_of
from contreg.partitioned import passes
from contreg.validation import dealing
from plant import assert_same, assert_same_fit, cut, of_parts, plant

PLANT = plant()
PARTS = cut(PLANT, 0, 1, 230, 230, 410, 600)
NUMBERS = "y ~ a + b + c + d"


def both(method, formula, data, parts=None, **options):
    parts = cut(data, len(data) // 3, len(data) // 2) if parts is None else parts
    found, expected = method(formula, parts, **options), method(formula, data, **options)
    assert_same_fit(found, expected)
    return found, expected


@pytest.mark.parametrize("name", METHODS)
def test_every_method(name):
    both(METHODS[name], NUMBERS, PLANT, PARTS, scale=True)


@pytest.mark.parametrize("seed", range(3))
def test_the_default_search_on_any_partitions(seed):
    rng = np.random.default_rng(seed)
    places = np.sort(rng.integers(len(PLANT), size=[0, 3, 11][seed]))
    with dask.config.set(scheduler="threads"):
        found, expected = both(cr, NUMBERS + " + site", PLANT, cut(PLANT, *places), seed=seed)
    assert_same(found.cv.folds, expected.cv.folds)
    assert_same(found.summary(), expected.summary())


@pytest.mark.parametrize(
    "formula",
    [
        "cbind(y, z) ~ . - batch - fold",
        "y ~ a * site + log(b) + I(c^2) + poly(d, 2, raw=True)",
        "y ~ a + b + c + unshrunk(site) + offset(d)",
        "y ~ a + b + site - 1",
        "y ~ a + relevel(site, 'north') + C(fold, Sum) + I(d > 9)",
        "y ~ b + interaction(site, factor(fold)) + cut(a, [-1, 0, 1])",
        "y ~ snv(cols(['a', 'c', 'd'])) + bs(b, knots=[500], lower_bound=300, upper_bound=700)",
        "y ~ a + shifted(b, STEPS)",
    ],
)
def test_formulas(formula):
    env = {"shifted": lambda x, steps: np.sqrt(x + steps[3]), "STEPS": np.arange(100.0)}
    found, expected = both(pls, formula, PLANT, PARTS, env=env)
    assert_same(found.bse, expected.bse)


@pytest.mark.parametrize(
    "options",
    [
        {"weights": "w", "scale": True},
        {"weights": "w * (a > -1)", "subset": "site != 'west'", "scale": "once"},
        {"groups": "batch", "select": "one-se"},
        {"groups": "fold", "cv": "loo", "scale_y": True},
        {"groups": "batch", "cv": folds(4, "consecutive")},
        {"cv": folds(7, "consecutive"), "scale": False},
        {"cv": folds(3, "interleaved")},
    ],
    ids=str,
)
def test_options(options, monkeypatch):
    monkeypatch.setattr("contreg.partitioned.graphs._SHUFFLED", 200)
    found, expected = both(pls, "cbind(y, z) ~ a + b + c + d", PLANT, PARTS, **options)
    assert_same(found.cv.folds, expected.cv.folds)
    assert_same(found.summary(), expected.summary())
    assert_same(found.cv["z"].chosen, expected.cv["z"].chosen)


def test_options_as_series():
    def fit(data):
        rows = {"weights": data.w**2, "subset": data.a > -1, "groups": data.batch}
        return ridge(NUMBERS, data, cv=data.fold * -2, **rows)

    found, expected = fit(PARTS), fit(PLANT)
    assert_same_fit(found, expected)
    assert_same(found.cv.folds, expected.cv.folds)
    assert_same(found.predict(interval="prediction"), expected.predict(interval="prediction"))


def test_gaps_change_the_folds_and_the_levels_as_they_do_in_memory():
    data = PLANT.assign(
        a=PLANT.a.mask(PLANT.index % 7 == 0),
        b=PLANT.b.mask((PLANT.site == "east") | (PLANT.index < 150)),
        batch=PLANT.batch.mask(PLANT.index == 7),
    )
    for options in ({}, {"groups": "batch"}):
        found, expected = both(pls, "y ~ a + b + site", data, cut(data, 100, 300), **options)
        assert "site[T.west]" in found.params and "site[T.north]" not in found.params
        assert_same(found.summary(), expected.summary())
        assert_same(found.resid, expected.resid)


@pytest.mark.parametrize("copies", [20, 200])
def test_exact_repeats_stay_in_one_fold(copies):
    data = pd.concat([PLANT[:300], PLANT[:copies].assign(w=1.0)], ignore_index=True)
    found, expected = both(pls, NUMBERS, data, weights="w", ncomp=[1, 2])
    assert found.cv.description == "10 random folds of 300 distinct rows"
    assert_same(found.summary(), expected.summary())
    assert_same(*(fit.predict(data, interval="prediction") for fit in (found, expected)))


def test_exact_repeats_with_a_column_of_text():
    data = pd.concat([PLANT[:200], PLANT[:50]], ignore_index=True)[["y", "a", "b", "site"]]
    found, expected = both(pls, "y ~ .", data)
    assert_same(found.cv.msep, expected.cv.msep)


def test_types_and_a_repeated_index():
    data = PLANT.assign(
        a=PLANT.a.astype("Float64").mask(PLANT.index % 50 == 0),
        b=PLANT.b.round().astype("Int64"),
        c=PLANT.c.astype("double[pyarrow]"),
        site=PLANT.site.astype("string[pyarrow]").mask(PLANT.index % 90 == 1),
        flag=(PLANT.d > 9).astype("boolean").mask(PLANT.index == 5),
    ).set_axis(np.arange(600) % 200)
    found, expected = both(pls, "y ~ a + b + c + site + flag", data)
    assert_same(found.fittedvalues, expected.fittedvalues)


def test_unknown_categories_come_in_the_order_that_compute_gives():
    pieces = [PLANT.iloc[:100], PLANT.iloc[100:450], PLANT.iloc[450:]]
    parts = of_parts([piece.astype({"site": "category", "batch": "category"}) for piece in pieces])
    found, _ = both(ols, "y ~ a + site", parts.compute(), parts, groups="batch")
    assert list(found.params.index) == ["Intercept", "site[T.east]", "site[T.north]", "a"]


def test_a_partition_is_reduced_piece_by_piece(monkeypatch):
    monkeypatch.setattr(passes, "_PIECE", 1)
    found, expected = both(pls, NUMBERS, PLANT, cut(PLANT, 10), weights="w", cv=5)
    assert_same(found.cv.predictions, expected.cv.predictions)


@pytest.mark.parametrize("name", ["gasoline", "oliveoil"])
def test_small_and_wide_data(name):
    data = DATA[name].iloc[:24, :40]
    formula = {"gasoline": "octane ~ .", "oliveoil": "cbind(yellow, green) ~ . - sample"}[name]
    found, expected = both(pls, formula, data)
    assert_same(found.summary(), expected.summary())
    assert_same(*(fit.predict(data, interval="prediction") for fit in (found, expected)))


@pytest.mark.parametrize("cv", ["auto", 2])
@pytest.mark.parametrize("places", [(), (1, 1, 5, 11), range(16)], ids=len)
def test_longley_keeps_ten_digits(places, cv):
    # NIST's certified values
    certified = [
        *(-3482258.63459582, 15.0618722713733, -0.358191792925910e-1, -2.02022980381683),
        *(-1.03322686717359, -0.511041056535807e-1, 1829.15146461355),
    ]
    fit = ols("TOTEMP ~ .", cut(DATA["longley"], *places), cv=cv)
    np.testing.assert_allclose(fit.params, certified, rtol=1e-10)


def test_large_means_sorted_rows_and_mixed_units_cost_no_digits():
    rng = np.random.default_rng(1)
    X = np.round(rng.normal(size=(40_000, 12)) * 1024) / 1024  # so that adding the mean is exact
    X[:, 0].sort()
    y = np.round((X @ rng.normal(size=12) + rng.normal(size=len(X))) * 1024) / 1024
    units = 2.0 ** np.linspace(-40, 40, 12).round()
    formula, data = framed((X + 2.0**36) * units, y + 2.0**36)
    fit, plain = ols(formula, cut(data, 100, 25_000), cv=3), ols(*framed(X, y), cv=3)
    np.testing.assert_allclose(fit.params[1:] * units, plain.params[1:], rtol=1e-11)
    np.testing.assert_allclose(fit.cv.msep, plain.cv.msep, rtol=1e-11)


@pytest.mark.parametrize("condition", [10, 1e3, 1e7])
def test_a_root_is_as_good_as_a_qr(condition):
    X = spread(np.random.default_rng(0), 3000, 25, condition=condition)[0]
    X = np.column_stack([X - X.mean(axis=0), np.zeros(len(X))])
    found, expected = (np.linalg.svd(A, compute_uv=False)[:25] for A in (root_of(X), X))
    np.testing.assert_allclose(found, expected, rtol=1e-8)


@pytest.mark.parametrize("kind", ["collinear", "aliased", "unlike"])
def test_folds_of_nearly_collinear_columns_keep_their_weakest_axes(kind):
    rng, labels = np.random.default_rng(0), np.arange(9000) % 3
    X, Y = spread(rng, 9000, 25, condition=1e7)
    if kind == "aliased":
        X[:, 0] = X[:, 1] - X[:, 2]
    if kind == "unlike":
        X[labels == 1] = spread(rng, 3000, 25, condition=1e7)[0]
    X -= X.mean(axis=0)
    for fold, digest in Digest.by_fold(X, Y, np.ones(9000), labels).items():
        rows = X[labels == fold] - X[labels == fold].mean(axis=0)
        found, expected = (np.linalg.svd(A, compute_uv=False) for A in (digest.root[:, :25], rows))
        np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-15 * expected[0])


def test_digests_merge_into_that_of_all_the_rows():
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=(50, 4)) + 5, rng.uniform(0.1, 2, 50)
    parts = Digest.by_fold(rows[:, :3], rows[:, 3:], weights, np.repeat([0, 2, 3], [1, 3, 46]))
    stand_ins, own = Digest.merged(list(parts.values())).stand_ins(np.zeros(4))
    assert len(stand_ins) == 5
    moments = partial(np.einsum, "i,ij,ik->jk")
    ones = partial(np.insert, obj=0, values=1, axis=1)
    found, expected = moments(own, *[ones(stand_ins)] * 2), moments(weights, *[ones(rows)] * 2)
    np.testing.assert_allclose(found, expected, rtol=1e-13)


def test_rounding_error_is_not_taken_for_a_predictor():
    t = np.random.default_rng(0).uniform(1, 1000, len(PLANT))
    a, d = PLANT.a.astype("float32"), PLANT.d.astype("float32")
    data = PLANT.assign(a=a, d=d, s=a + d, k=(t + 0.3) - t, o=(t + PLANT.c) - t - PLANT.c, one=7.0)
    found, _ = both(ols, "y ~ a + d + s + k + o + one", data, scale=True)
    assert found.rank == 2


def test_a_spectrum_beside_other_units_is_scaled_as_in_memory():
    rng = np.random.default_rng(0)
    bands = np.exp(-(((np.linspace(0, 1, 20) - rng.uniform(size=(4, 1))) / 0.3) ** 2))
    X = rng.normal(size=(1200, 4)) @ bands + 0.01 * rng.normal(size=(1200, 20))
    X = np.column_stack([X, 1000 * rng.normal(size=1200)])
    found, expected = both(pls, *framed(X, X[:, 3] + rng.normal(size=1200)))
    assert found.analysis.problem.scaling.channels.sum() == 20
    assert_same(found.summary(), expected.summary())


def test_many_rows_are_dealt_in_blocks_and_alike(monkeypatch):
    monkeypatch.setattr(dealing, "AT_ONCE", 500)
    monkeypatch.setattr("contreg.partitioned.allotment.AT_ONCE", 500)
    monkeypatch.setattr(dealing, "_BLOCK", 64)
    found, expected = both(pls, NUMBERS, PLANT, PARTS, seed=5)
    assert_same(found.cv.folds, expected.cv.folds)
    assert expected.cv.folds.value_counts().tolist() == [60] * 10
    assert 0.05 < np.mean(expected.cv.folds == np.arange(600) % 10) < 0.15


@pytest.mark.parametrize(
    "options", [{"weights": "w"}, {"groups": "batch", "scale": "once"}, {"cv": "fold"}], ids=str
)
def test_nested_cv(options):
    def nested(data):
        if "cv" in options:
            return pls(NUMBERS, data, cv=data.fold).nested_cv()
        outer = data.fold % 2 if "groups" in options else 3
        return pls(NUMBERS + " + unshrunk(site)", data, **options).nested_cv(outer)

    found, expected = nested(cut(PLANT, 250)), nested(PLANT)
    for name, value in vars(expected).items():
        assert_same(getattr(found, name), value)


def test_compare():
    methods = ["OLS", "ridge", "PLS"]
    found, expected = (contreg.compare(NUMBERS, data, methods=methods) for data in (PARTS, PLANT))
    assert_same(found.table, expected.table)
    assert_same(found.paired, expected.paired, 1e-6)  # differences of nearly equal errors
    assert_same(found.curves, expected.curves)


def test_the_default_search_reads_the_rows_once_if_a_bound_settles_the_choice(monkeypatch):
    data = plant(9000)
    expected = cr(NUMBERS + " + site", data)
    assert expected.analysis.tuning.selection.margin == "two SEs"
    with monkeypatch.context() as patch:
        patch.delattr(passes.Scan, "apply")  # through which every later pass goes
        found = cr(NUMBERS + " + site", cut(data, 4000))
        assert_same_fit(found, expected)
    assert_same(found.summary(), expected.summary())


def test_only_the_columns_of_the_formula_are_read(tmp_path, monkeypatch):
    for i, rows in enumerate(np.array_split(np.arange(600), 9)):
        PLANT.iloc[rows].to_parquet(tmp_path / f"{i}.parquet", index=False)
    from dask.dataframe.io.parquet.arrow import ArrowDatasetEngine as Engine

    read, original = [], Engine.read_partition.__func__

    def recording(cls, fs, pieces, columns, *args, **keywords):
        read.append(frozenset(columns))
        return original(cls, fs, pieces, columns, *args, **keywords)

    monkeypatch.setattr(Engine, "read_partition", classmethod(recording))
    data = dd.read_parquet(tmp_path)
    fit, _ = both(ols, "y ~ a + log(b) + site", PLANT, data, weights="w")
    every = frozenset(["y", "a", "b", "site", "w"])
    assert set(read) == {every, frozenset(["site", "w"])}
    assert read.count(every) == 9 + 9  # the first hundred rows, and one pass
    read.clear()
    predictions = fit.predict(data)
    assert not read
    assert isinstance(predictions.compute(), pd.Series)
    assert set(read) == {frozenset(["a", "b", "site"])}
