"""Intervals that allow for bias, aliasing, groups and weights."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from benchmarks import spectra
from cases import DATA, METHODS, framed, gap, spread
from contreg import cr, load, pls, ridge
from contreg.inference import band

HALD, FORMULA = DATA["hald"], "y ~ x1 + x2 + x3 + x4"


def covered(limits, truth):
    return (limits["lower"].to_numpy() <= truth) & (truth <= limits["upper"].to_numpy())


@pytest.mark.parametrize("name", METHODS)
def test_the_interval_is_that_of_least_squares_with_the_estimate_in_it(name):
    fit = METHODS[name](FORMULA, HALD)
    theirs = smf.ols(FORMULA, HALD).fit().conf_int(0.7)
    expected = [np.minimum(theirs[0], fit.params), np.maximum(theirs[1], fit.params)]
    assert_allclose(fit.conf_int(level=0.3).T, expected, rtol=1e-8)


@pytest.mark.parametrize("decay", [0, 1])
def test_slopes_and_means_of_wide_data_are_covered(decay):
    rng, slopes, means = np.random.default_rng(decay), [], []
    for _ in range(25):
        X, truth = rng.normal(size=(125, 60)) / np.arange(1, 61) ** decay, rng.normal(size=60)
        formula, data = framed(X, X @ truth + rng.normal(0, 0.5, 125))
        fit = pls(formula, data[:25], scale=False)
        slopes.append(covered(fit.conf_int()[1:], truth))
        means.append(covered(fit.predict(data[25:], interval="confidence"), X[25:] @ truth))
    assert min(np.mean(slopes), np.mean(means)) > 0.9


def test_the_summary_prints_no_interval_that_rests_on_a_prior():
    fit = pls(*framed(*spread(np.random.default_rng(0), 8, 12)), 2)
    assert list(fit.summary().coefficients) == ["coef", "std err"]
    assert "rests on a prior" in " ".join(str(fit.summary()).split())
    assert np.isfinite(fit.conf_int()).all(axis=None)


def test_a_mean_is_bounded_by_least_squares_and_by_the_prediction_interval(tmp_path):
    formula, data = framed(*spread(np.random.default_rng(0), 60, 4))
    fit = ridge(formula, data, eta=0.05)
    mean, new = (fit.predict(data, interval=kind) for kind in ("confidence", "prediction"))
    theirs = smf.ols("y ~ x0 + x1 + x2 + x3", data).fit().get_prediction(data).conf_int()
    assert_allclose(
        mean["lower"], np.maximum(np.minimum(theirs[:, 0], mean["fit"]), new["lower"]), rtol=1e-2
    )
    assert (mean["upper"] < new["upper"]).all()
    fit.save(tmp_path / "model")
    assert_allclose(load(tmp_path / "model").predict(data, interval="confidence"), mean)


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
def test_an_empty_cell_is_marked_and_the_rest_is_tested():
    cells = [(a, b) for a in "pqr" for b in "uvw" if (a, b) != ("r", "v")] * 3
    data = pd.DataFrame(cells, columns=["a", "b"]).assign(y=np.cos(np.arange(24.0) ** 2))
    fit, empty = cr("y ~ a * b", data, gamma=0), "a[T.r]:b[T.v]"
    theirs = smf.ols("y ~ a * b", data).fit()
    assert fit.estimable[~fit.estimable].index.tolist() == [empty]
    assert np.isnan([fit.bse[empty], fit.pvalues[empty], *fit.conf_int().loc[empty]]).all()
    assert_allclose(fit.pvalues.drop(empty), theirs.pvalues.drop(empty))
    assert f"{empty} aliased - - - - -" in " ".join(str(fit.summary()).split())


@pytest.mark.parametrize("unit", [1, 1e7])
def test_every_member_of_a_dependency_is_aliased(unit):
    fit = cr("y ~ .", HALD.assign(both=unit * (HALD.x1 + HALD.x2)), gamma=0)
    assert fit.estimable.tolist() == [True, False, False, True, True, False]
    assert_allclose(
        fit.pvalues.dropna(), smf.ols(FORMULA, HALD).fit().pvalues.drop(["x1", "x2"]), rtol=1e-6
    )


def grouped(rng, count=10):
    labels = np.repeat(np.arange(count), rng.integers(3, 9, count))
    (z, shared), (x, noise) = (
        rng.normal(size=(2, count))[:, labels],
        rng.normal(size=(2, len(labels))),
    )
    return pd.DataFrame({"y": x + shared + noise, "x": x, "z": z, "g": labels, "w": 1 + x**2})


@pytest.mark.parametrize("weights", [None, "w"])
def test_with_groups_least_squares_has_the_jackknife_over_them(weights):
    from scipy.stats import t

    data = grouped(np.random.default_rng(0))

    def params(rows):
        return smf.wls("y ~ x + z", rows, weights=rows.w if weights else 1).fit().params

    fit = cr("y ~ x + z", data, gamma=0, groups="g", weights=weights)
    shifts = np.array([params(data[data.g != g]) - params(data) for g in range(10)])
    assert_allclose(fit.cov_params(), 0.9 * shifts.T @ shifts)
    assert_allclose(fit.pvalues, 2 * t.sf(np.abs(fit.params / fit.bse), 9))
    assert "cluster-robust, for 10 groups" in " ".join(str(fit.summary()).split())


def test_a_null_group_level_predictor_is_seldom_found():
    rng = np.random.default_rng(0)
    fits = [pls("y ~ x + z", grouped(rng), 1, groups="g") for _ in range(150)]
    assert np.mean([covered(fit.conf_int(), 0)[2] for fit in fits]) > 0.91
    spread_of_z = np.std([fit.params["z"] for fit in fits])
    assert np.median([fit.bse["z"] for fit in fits]) == pytest.approx(spread_of_z, rel=0.25)


def test_what_one_group_determines_has_no_clustered_error():
    fit = cr("y ~ x + C(g)", grouped(np.random.default_rng(0)), gamma=0, groups="g")
    assert fit.bse.dropna().index.tolist() == ["x"]
    assert np.isfinite(fit.predict(interval="confidence")).all(axis=None)


def test_new_rows_bring_their_weights(tmp_path):
    data = HALD.assign(w=np.geomspace(0.001, 0.1, 13))
    fit, theirs = (
        cr(FORMULA, data, gamma=0, weights="w"),
        smf.wls(FORMULA, data, weights=data.w).fit(),
    )
    fit.save(tmp_path / "model")
    for model in fit, load(tmp_path / "model"):
        for new, given, weights in [
            (data, None, data.w),
            (HALD.assign(v=2.0), "v", np.full(13, 2.0)),
            (HALD, None, np.full(13, 1 / np.mean(1 / data.w))),
        ]:
            expected = theirs.get_prediction(data, weights=weights).conf_int(obs=True)
            found = model.predict(new, interval="prediction", weights=given)
            assert_allclose(found[["lower", "upper"]], expected)


@pytest.mark.parametrize("method", ["calibrated", "linear", "cv+"])
@pytest.mark.parametrize("name", ["ols", "pls"])
def test_the_unit_of_the_weights_changes_no_interval(name, method):
    def limits(unit, with_weights):
        data = HALD.assign(w=unit * np.geomspace(1, 30, 13))
        fit = METHODS[name](FORMULA, data, weights="w")
        new = data if with_weights else HALD
        return fit.predict(new, interval="prediction", method=method, level=0.9)

    for with_weights in True, False:
        assert gap(limits(1e-4, with_weights), limits(50, with_weights)) < 1e-9


def test_level_and_alpha():
    fit = pls(FORMULA, HALD, 2)
    for same in fit.conf_int(level=0.9), fit.conf_int(alpha=0.1):
        assert_allclose(same, fit.conf_int(0.1))
    assert_allclose(
        *(fit.predict(interval="prediction", **k) for k in ({"level": 0.9}, {"alpha": 0.1}))
    )
    with pytest.raises(ValueError, match="10% interval. Write level=0.9"):
        fit.conf_int(0.9)
    with pytest.raises(ValueError, match="only one"):
        fit.conf_int(level=0.9, alpha=0.1)


@pytest.mark.parametrize(("n", "p"), [(150, 300), (260, 220)])
def test_the_leading_axes_alone_give_nearly_the_same_intervals(monkeypatch, n, p):
    data = spectra.simulate(n + 200, p)

    def widths():
        limits = pls("y ~ .", data[:n], 15, cv=5).predict(data[n:], interval="prediction")
        return limits["upper"] - limits["lower"]

    whole = widths()
    monkeypatch.setattr(band, "_MANY_AXES", 100)
    assert 0 < np.abs(widths() / whole - 1).mean() < 0.1
