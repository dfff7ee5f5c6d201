"""Stand-in rows never show: all that a fit offers is exact, lazy, of the sample, or refused."""

import inspect
import pickle
import subprocess
import sys
import typing

import dask
import dask.dataframe as dd
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler

import contreg
from contreg import Result, cr, folds, ols, pls
from contreg.partitioned import reduction
from contreg.results.result import Kind
from contreg.results.validation import CrossValidation
from plant import assert_same, computed, cut, of_parts, plant

PLANT, NEW = plant(240), plant(30, seed=1)
PARTS = cut(PLANT, 0, 100)
FORMULA = "y ~ a + b + c + site"
FITS = {
    "ols": lambda data: ols(FORMULA, data, weights="w", cv=3),
    "grouped ols": lambda data: ols("y ~ a + b + unshrunk(d)", data, groups="fold", cv=2),
    "joint": lambda data: pls("cbind(y, z) ~ a + b + c + d", data, [1, 2], groups="batch", cv=3),
}
CALLS = {
    "predict": [
        {},
        {"type": "terms"},
        {"interval": "prediction"},
        {"new": NEW, "interval": "confidence"},
        *({"new": NEW, "interval": "prediction", "method": m} for m in ("linear", "cv+")),
    ],
    "transform": [{"new": NEW}],
    "evaluate": [{"test": NEW}],
    "adjust": [{"new": NEW}],
    "at": [{"gamma": 2, "ncomp": 1}],
    "update": [{"formula": ". ~ . - a"}],
    "nested_cv": [{"cv": 2}],
    "diagnostics": [{}, {"new": NEW}],
    "std_errors": [{"method": m} for m in ("linear", "hc3", "hac", "jackknife", "bootstrap")],
    "t_test": [{"hypothesis": "a = b"}],
    "f_test": [{"hypothesis": "a = b"}],
    "save": [],  # these have tests of their own
    "plot": [],
}
FIGURES = {
    "adjust": lambda model: model.params,
    "selectivity_ratio": lambda ratio: ratio / (1 + ratio),  # its divisor may be nearly nothing
    "f_test": lambda test: np.array([test.fvalue, test.pvalue]),
}
REFUSED = {"permutation_test", "row_weights", "hac", "jackknife", "bootstrap", "cv+"}


def public(kind):
    return [name for name in dir(kind) if not name.startswith("_")]


def outcomes(owner, name):
    """A way to get each value of a member, and what it is asked for."""
    if not inspect.isfunction(getattr(Result, name, None)):
        return [(lambda: getattr(owner, name), name)]
    return [
        (lambda given=given: getattr(owner, name)(**given), given.get("method", name))
        for given in CALLS.get(name, [{}])
    ]


@pytest.mark.parametrize("model", FITS)
def test_every_member_is_as_in_memory_or_refused(model):
    found, expected = FITS[model](PARTS), FITS[model](PLANT)
    owners = [(found, expected, Result), (found.cv, expected.cv, CrossValidation)]
    for own, other, kind in owners:
        for name in public(kind):
            pairs = zip(outcomes(own, name), outcomes(other, name), strict=True)
            for (get, asked), (wanted, _) in pairs:
                if asked in REFUSED or (asked == "anova" and model == "joint"):
                    with pytest.raises(ValueError, match="Dask frame"):
                        get()
                    continue
                try:
                    value = wanted()
                except (ValueError, AttributeError) as error:
                    with pytest.raises(type(error)):
                        get()
                    continue
                if name == "diagnostics":  # those of a saved model
                    value = value.iloc[:, : value.columns.get_loc("leverage")]
                figures = FIGURES.get(name, lambda value: value)
                assert_same(figures(get()), figures(value))


def test_what_has_a_value_for_each_row_is_lazy():
    fit = FITS["ols"](PARTS)
    _ = fit.predict(NEW, interval="prediction"), fit.cv.rmsep
    with dask.config.set(scheduler=forbidden):
        values = [fit.fittedvalues, fit.resid, fit.scores, fit.cv.predictions, fit.cv.folds]
        values += [fit.diagnostics(), fit.predict(interval="prediction")]
    assert all(isinstance(value, dd.Series | dd.DataFrame) for value in values)


def forbidden(*_, **__):
    raise AssertionError("Something was computed.")


@pytest.fixture(scope="module")
def pair():
    plt.switch_backend("agg")
    return [cr(FORMULA, data, [0.5, 1], [2, 3], weights="w", cv=3) for data in (PARTS, PLANT)]


@pytest.mark.parametrize("kind", sorted(set(typing.get_args(Kind)) - {"kept"}))
def test_a_plot_of_few_rows_is_that_of_memory(kind, pair):
    options = {"color": "fold"} if kind in ("scores", "spectra") else {}
    assert_same(*(fit.plot(kind, **options) for fit in pair))
    plt.close("all")


def test_a_plot_of_many_rows_shows_real_ones_and_says_that_they_are_a_sample(monkeypatch, pair):
    monkeypatch.setattr(reduction, "_SAMPLE", 50)
    fit = pair[0].update()
    ax = fit.plot("scores", color=PARTS.d)
    assert "a sample of 50 of the 240 rows" in ax.child_axes[0].get_xlabel()
    shown = np.column_stack([ax.collections[0].get_offsets(), ax.collections[0].get_array()])
    real = np.column_stack([pair[1].scores[[1, 2]], PLANT.d])
    assert len(shown) == 50
    assert np.abs(shown[:, None] - real).max(axis=2).min(axis=1).max() < 1e-8
    assert "a sample of 50" in fit.plot().get_supxlabel()
    assert "sample" not in str([a.get_xlabel() for a in fit.plot("vip").child_axes])
    plt.close("all")


def test_a_fit_is_saved_pickled_and_set_beside_others(pair, tmp_path):
    found, expected = pair
    found.save(tmp_path / "model")
    for copy in (contreg.load(tmp_path / "model"), pickle.loads(pickle.dumps(found))):
        for interval in ("prediction", "confidence"):
            assert_same(*(fit.predict(NEW, interval=interval) for fit in (copy, expected)))
        assert_same(copy.diagnostics(NEW), expected.diagnostics(NEW).iloc[:, :9])
    assert_same(*(contreg.side_by_side({"a": fit, "b": expected}) for fit in pair))
    assert_same(expected.update(data=PARTS).params, found.update(data=PLANT).params)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ scale(a)", {}, r"scale\(a\) learns from the rows.*scale=True"),
        ("y ~ poly(a, 2)", {}, "raw=True"),
        ("y ~ bs(a, df=5)", {}, "knots="),
        ("y ~ bs(a, knots=[0])", {}, "lower_bound="),
        ("y ~ msc(cols(['a', 'b', 'c']))", {}, "reference="),
        ("y ~ cut(a, 3)", {}, "list of breaks"),
        ("I(y - y.mean()) ~ a", {}, "learns from the rows"),
        ("y ~ step(a)", {"env": {"step": StandardScaler()}}, "learns from the rows"),
        ("y ~ a", {"subset": "a > median(a)"}, "subset='a > median.a.' learns"),
        ("y ~ a", {"weights": "w / w.sum()"}, "weights=.* learns"),
        ("y ~ a + v", {"env": {"v": np.arange(240)}}, "outside the Dask frame"),
        ("y ~ I(a * v)", {"env": {"v": PARTS.b}}, "outside the Dask frame"),
        ("y ~ a + e", {}, "no column 'e'"),
        ("y ~ a", {"groups": "lot"}, "no column 'lot'"),
        ("y ~ a", {"keep": 1}, "keep ranks"),
        ("y ~ a", {"robust": True}, "robust=True reweights"),
        ("y ~ a", {"weights": PLANT.w}, "weights is a Series"),
        ("y ~ a", {"cv": KFold()}, "places in memory"),
        ("y ~ a", {"cv": np.arange(240) % 3}, "places in memory"),
        ("y ~ a", {"cv": folds(3, repeats=2)}, "Repeated folds"),
        ("y ~ a", {"cv": "some"}, "not understood"),
    ],
)
def test_refusals_come_before_anything_is_read(formula, options, message):
    with (
        dask.config.set(scheduler=forbidden),
        pytest.raises((ValueError, TypeError), match=message),
    ):
        cr(formula, PARTS, **options)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ I(a - middle(a))", {}, "learns from the rows"),
        ("y ~ centred(a)", {}, "depends on the other rows"),
        ("y ~ a + centred(part)", {}, "depends on the other rows"),
        ("y ~ .", {}, "'label' is a label: it has 239 different values in 239 rows"),
        ("y ~ a + gaps", {"na_action": "raise"}, "'gaps' is missing in row 200"),
        ("y ~ a", {"groups": "gaps"}, "groups is missing in 1 of 240 rows"),
        ("y ~ a", {"subset": "a > 99"}, "No rows are left"),
        ("y ~ a", {"weights": "a"}, "negative"),
        ("y ~ a", {"cv": folds(3, "stratified")}, "Stratified folds"),
        ("y ~ a", {"cv": 5, "groups": "site"}, "too many folds for 3 groups"),
        ("y ~ a", {"cv": "fold", "groups": "site"}, "group 'west' in several folds"),
        ("y ~ a + unshrunk(I(a == top))", {}, "only one fold"),
    ],
)
def test_faults_in_the_rows_are_named(formula, options, message):
    label, gaps = [f"row {chr(97 + i % 26)}{i}" for i in range(240)], PLANT.d.drop(200)
    data = cut(PLANT.assign(label=label, gaps=gaps, part=1.0 * (PLANT.index >= 100)), 100)
    env = {"middle": lambda x: x.median(), "centred": lambda x: x - x.mean(), "top": PLANT.a.max()}
    options = options | {"cv": data.fold} if options.get("cv") == "fold" else options
    with pytest.raises(ValueError, match=message):
        pls(formula, data, env=env, **options)


def test_too_many_columns_levels_or_folds_are_refused_with_their_number():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(40_000, 2)), columns=["y", "x"])
    data = cut(data.assign(g=np.arange(40_000) % 2000, h=np.arange(40_000) % 5000))
    with pytest.raises(MemoryError, match="10 folds with 4,000 columns would need 1.3 GB"):
        cr("y ~ x * C(g)", data)
    with pytest.raises(ValueError, match="at least 5,000 levels"):
        cr("y ~ x + C(h)", data)
    with pytest.raises(ValueError, match="40,000 folds"):
        cr("y ~ x", data, cv="loo")


def test_rows_that_change_between_passes_are_noticed():
    rows = [PLANT]
    data = dd.from_delayed([dask.delayed(lambda: rows[0])()], meta=PLANT.iloc[:0])
    fit = ols(FORMULA, data)
    rows[0] = PLANT.iloc[::-1]
    with pytest.raises(ValueError, match="no longer has the rows that were fitted"):
        computed(fit.resid)


def test_repeats_among_very_many_rows_get_a_warning(monkeypatch):
    monkeypatch.setattr("contreg.results.scattered.AT_ONCE", 100)
    with pytest.warns(UserWarning, match="exact repeats"):
        fit = pls(FORMULA, of_parts([PLANT, PLANT]))
    again = pls(FORMULA, pd.concat([PLANT, PLANT]), cv=fit.cv.folds.compute().to_numpy())
    assert_same(fit.cv.msep, again.cv.msep)


def test_what_needs_all_rows_at_once_says_so(pair):
    calls = [
        lambda: contreg.calibrate(FORMULA, PARTS),
        lambda: contreg.compare({"one": FORMULA}, PARTS),
        lambda: contreg.split(PARTS, FORMULA),
        lambda: pair[0].plot("outliers", new=PARTS),
        lambda: pair[1].adjust(PARTS),
        lambda: pair[1].anova(pair[0]),
        lambda: pair[1].predict(PARTS, interval="prediction", method="cv+"),
    ]
    for call in calls:
        with pytest.raises((TypeError, ValueError), match="Dask frame"):
            call()
    plt.close("all")
    with pytest.raises(TypeError, match="collect.*sink_parquet.*dask.dataframe.read_parquet"):
        cr("y ~ x", pl.LazyFrame({"y": [1, 2], "x": [3, 4]}))


def test_rows_in_memory_do_not_import_dask():
    code = (
        "import sys, contreg; data = contreg.datasets.load('hald');"
        "fit = contreg.pls('y ~ .', data); fit.predict(data), fit.evaluate(data);"
        "sys.exit('dask' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
