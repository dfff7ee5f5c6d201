"""The default intervals, and the diagnostics of predictors and rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from benchmarks import coverage
from cases import DATA, FORMULAS, METHODS, framed, slopes, spread
from contreg import cr, pcr, pls
from contreg.inference.heldout import optimism

HALD, GASOLINE = DATA["hald"], DATA["gasoline"]


def widths(fit, new=None, **options):
    table = fit.predict(new, **{"interval": "prediction"} | options).to_numpy()
    return table[:, 2::3] - table[:, 1::3]


@pytest.mark.filterwarnings("ignore:Far outside")
@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("data", ["hald", "gasoline", "oliveoil"])
def test_intervals_are_finite_and_widen_away_from_the_data(name, data):
    fit = METHODS[name](FORMULAS[data], DATA[data], cv=5)
    X = DATA[data][fit.vip.index]
    noise = np.random.default_rng(0).normal(size=X.shape[1]) * X.std()
    path = pd.DataFrame([X.mean() + step * noise for step in (0, 3, 30)])
    wide, narrow = widths(fit, path), widths(fit, path, interval="confidence")
    assert np.isfinite(wide).all()
    assert (np.diff(wide, axis=0) > 0).all() and (wide[2] > 1.5 * wide[0]).all()
    assert (narrow > 0).all() and (narrow < wide).all()
    assert (widths(fit, path, level=0.99) > wide).all()


@pytest.mark.parametrize(("p", "noise"), [(4, "t5"), (100, "plain")])
def test_coverage_after_choosing(p, noise):
    """A small run of the benchmark, with room for its Monte Carlo error of about 1 point."""
    rng, covered = np.random.default_rng(0), []
    for turn in range(40):
        frame = coverage.draw(rng, coverage.Case(20, p, noise, 0), turn % 3, 0.8).frame
        fit = cr("y ~ .", frame[:20], gamma=[0, 0.1, 0.5, 1], ncomp=range(4))
        limits = fit.predict(frame[20:], interval="prediction")
        covered.append(frame["y"][20:].between(limits["lower"], limits["upper"]).mean())
    assert 0.92 < np.mean(covered) < 0.98


@pytest.mark.parametrize(("n", "cv"), [(20, "loo"), (300, 10)])
def test_only_a_choice_is_optimistic(n, cv):
    data = framed(*np.split(np.random.default_rng(1).normal(size=(n, 9)), [8], axis=1))
    searched = pls(*data, range(1, 9), cv=cv, select="min")
    assert optimism(searched.analysis.tuning) > 1
    assert optimism(searched.at().analysis.tuning) == 1
    assert (widths(searched) > widths(searched.at())).all()


@pytest.mark.parametrize("p", [4, 30])
def test_the_unit_of_the_weights_changes_nothing(p):
    rng = np.random.default_rng(0)
    data, w = framed(*spread(rng, 20, p)), rng.uniform(1, 9, 20)
    one, other = (cr(*data, gamma=0.5, ncomp=2, weights=w * unit) for unit in (1, 1e-3))
    assert_allclose(widths(one), widths(other))
    assert_allclose(one.bse, other.bse, rtol=1e-5)
    pd.testing.assert_frame_equal(one.diagnostics(), other.diagnostics(), rtol=1e-4)


@pytest.mark.parametrize("method", ["calibrated", "linear", "jackknife+", "cv+"])
def test_missing_and_no_rows(method):
    fit, new = pls("y ~ .", HALD, 2), HALD[:3].set_axis(list("aab")).assign(x1=[7, None, 11])
    table = fit.predict(new, interval="prediction", level=0.8, method=method)
    assert table.index.equals(new.index)
    assert table.isna().sum(axis=1).tolist() == [0, 3, 0]
    assert fit.predict(new[:0], interval="prediction", level=0.8, method=method).shape == (0, 3)
    assert fit.diagnostics(new)["t2"].isna().tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"interval": "pred"}, "'pred'.*'prediction'"),
        ({"level": 95}, "level=95.*0.95"),
        ({"method": "bootstrap"}, "'bootstrap'.*'cv\\+'"),
        ({"weights": 0}, "positive"),
        ({"weights": [1, 2]}, "2 rows.*13"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        widths(pls("y ~ .", HALD, 2), **options)


def test_t2_and_q_equal_those_of_principal_components():
    train, new = GASOLINE[:50], GASOLINE[50:]
    fit, X = pcr("octane ~ .", train, 3), GASOLINE.drop(columns="octane").to_numpy()
    X = X - X[:50].mean(axis=0)
    _, d, axes = np.linalg.svd(X[:50], full_matrices=False)
    scores = X @ axes[:3].T
    table = pd.concat([fit.diagnostics(level=0.9), fit.diagnostics(new, level=0.9)])
    assert_allclose(table["t2"], 49 * np.sum((scores / d[:3]) ** 2, axis=1))
    assert_allclose(table["q"], np.sum((X - scores @ axes[:3]) ** 2, axis=1))
    limits = [49**2 / 50 * stats.beta.ppf(0.9, 1.5, 23), 3 * 2499 / 2350 * stats.f.ppf(0.9, 3, 47)]
    assert_allclose(table["t2_limit"].iloc[[0, -1]], limits)
    assert_allclose(table["resid"][50:], new["octane"] - fit.predict(new))
    without = fit.diagnostics(new.drop(columns="octane"))
    assert list(without)[6:] == ["leverage", "t2", "t2_limit", "q", "q_limit"]


def test_ordinary_rows_pass_the_limits_at_their_level():
    frame = coverage.draw(
        np.random.default_rng(0), coverage.Case(4000, 30, "plain", 0), 1, 0.9
    ).frame
    fit = pls("y ~ .", frame[:400], 3)
    for table in fit.diagnostics(level=0.9), fit.diagnostics(frame[400:], level=0.9):
        assert 0.86 < (table["t2"] < table["t2_limit"]).mean() < 0.94
        assert 0.86 < (table["q"] < table["q_limit"]).mean() < 0.94
        assert 0.9 < table["studentized"].std() < 1.1


def test_a_new_row_has_the_cooks_distance_that_it_would_have_if_added():
    before, after = (cr("y ~ .", rows, gamma=0, ncomp=1) for rows in (HALD[:12], HALD))
    found = before.diagnostics(HALD[12:])["cooks_d"].item() * before.sigma**2
    assert_allclose(found, after.diagnostics()["cooks_d"][12] * after.sigma**2)


def test_no_factors_and_all_factors():
    none, every = (pls("y ~ .", HALD, k) for k in (0, 4))
    assert_allclose(none.diagnostics()["leverage"], 1 / 13)
    assert none.vip.isna().all() and none.selectivity_ratio.isna().all()
    assert (none.shrinkage == 0).all() and (none.diagnostics()["t2"] == 0).all()
    assert (every.diagnostics()[["q", "q_limit"]] == 0).all(axis=None)


@pytest.mark.parametrize("name", METHODS)
def test_variables_follow_their_definitions(name):
    rng = np.random.default_rng(0)
    (X, Y), w = spread(rng, 15, 5, q=2), rng.integers(1, 4, 15)
    fit = METHODS[name](*framed(X, Y), weights=w)
    X, Y = np.repeat(X, w, axis=0), np.repeat(Y, w, axis=0)
    r2 = np.corrcoef(X.T, (X @ slopes(fit)).T)[:5, 5:] ** 2
    assert_allclose(fit.selectivity_ratio, r2 / (1 - r2))
    assert_allclose(np.mean(fit.vip**2), 1)
    assert_allclose(fit.vip, METHODS[name](*framed(X, Y)).vip, rtol=1e-6)
    X = X - X.mean(axis=0)
    axes = np.linalg.svd(X)[2]
    expected = axes @ slopes(fit) / (axes @ np.linalg.lstsq(X, Y)[0])
    assert_allclose(fit.shrinkage, expected, rtol=1e-6, atol=1e-9)


def test_halds_shares_sum_to_nearly_a_constant():
    (found,) = pls("y ~ .", HALD, 2).collinearity().dependencies
    assert found.coefficients.index.tolist() == ["x1", "x2", "x3", "x4"]
    assert_allclose(found.coefficients, 1, atol=0.03)
    total = HALD.drop(columns="y") @ found.coefficients
    assert_allclose([found.constant, found.spread], [total.mean(), total.std()])


def test_dependencies_are_told_apart():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(200, 6)), columns=list("yabdeg"))
    data = data.assign(c=data["a"] + 2 * data["b"] + 5, f=1000 * data["d"] + rng.normal(size=200))
    found = pls("y ~ .", data, 2).collinearity()
    exact, near = found.dependencies
    assert str(exact) == "a + 2 b - c = -5"
    assert near.coefficients.round(4).to_dict() == {"d": 1, "f": -0.001}
    assert set(found.vif.index[np.isinf(found.vif)]) == set("abc")
    assert found.vif["g"] < 1.1 and found.count == 2


def test_wide_data_has_no_dependency_worth_naming():
    found = pls("octane ~ .", GASOLINE, 2).collinearity()
    assert len(found.condition_indices) == 59 and np.isinf(found.vif).all()
    assert not found.dependencies and "none is named" in str(found)
