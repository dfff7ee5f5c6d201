"""Where the answer is known: statsmodels, NIST, R and the values computed on Hald's data."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from statsmodels.stats.outliers_influence import variance_inflation_factor

from cases import DATA, FORMULAS, REFERENCE, framed, gap, spread
from contreg import cpr, cr, lsrr, pcr, pls, ridge

HALD = DATA["hald"]
LEAST_SQUARES = {
    "gamma": lambda *data, **more: cr(*data, gamma=0, ncomp=1, **more),
    "pls": lambda *data, **more: pls(*data, ncomp=4, **more),
    "pcr": lambda *data, **more: pcr(*data, ncomp=4, **more),
    "cpr": lambda *data, **more: cpr(*data, gamma=0.5, ncomp=4, **more),
    "ridge": lambda *data, **more: ridge(*data, delta=0, **more),
    "lsrr": lambda *data, **more: lsrr(*data, delta=0, **more),
}


@pytest.mark.parametrize("route", LEAST_SQUARES)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("intercept", [True, False])
def test_least_squares_equals_statsmodels(route, weighted, intercept):
    w = np.random.default_rng(0).uniform(0.2, 5, 13) if weighted else np.ones(13)
    X = HALD.drop(columns="y").to_numpy(float)
    X, y = sm.add_constant(X) if intercept else X, HALD["y"].to_numpy()
    peer = sm.WLS(y, X, w).fit()
    formula = "y ~ ." if intercept else "y ~ . - 1"
    fit = LEAST_SQUARES[route](formula, HALD, scale=weighted, weights=w if weighted else None)

    assert fit.is_least_squares
    for name in ["df_model", "df_resid", "aic", "bic", "bse", "tvalues", "pvalues"]:
        assert_allclose(getattr(fit, name), getattr(peer, name), rtol=1e-8, err_msg=name)
    assert_allclose(fit.sigma**2, peer.scale)
    assert_allclose(fit.cov_params(), peer.cov_params(), rtol=1e-8)
    assert_allclose(fit.conf_int(0.1), peer.conf_int(0.1), rtol=1e-8)
    for method in ["calibrated", "linear"]:
        for interval, obs in [("confidence", False), ("prediction", True)]:
            expected = peer.get_prediction(X, weights=w).conf_int(obs=obs, alpha=0.2)
            for rows in [{}, {"new": HALD, "weights": w}]:
                found = fit.predict(**rows, interval=interval, level=0.8, method=method)
                assert_allclose(found[["lower", "upper"]], expected, rtol=1e-9)

    influence = sm.OLS(y * np.sqrt(w), X * np.sqrt(w)[:, None]).fit().get_influence()
    table = fit.diagnostics()
    assert_allclose(table["leverage"], influence.hat_matrix_diag, rtol=1e-8)
    assert_allclose(table["studentized"], influence.resid_studentized_internal, rtol=1e-7)
    assert_allclose(table["cooks_d"], influence.cooks_distance[0], rtol=1e-7)


def test_several_responses_at_least_squares_are_separate_regressions():
    X, Y = spread(np.random.default_rng(0), 20, 4, q=2)
    fit = cr(*framed(X, Y), gamma=0, ncomp=2)
    peers = [sm.OLS(y, sm.add_constant(X)).fit() for y in Y.T]
    residuals = np.array([peer.resid for peer in peers])
    noise = residuals @ residuals.T / 15
    assert gap(fit.cov_params(), np.kron(noise, peers[0].normalized_cov_params)) < 1e-9
    for name, peer in zip(["y0", "y1"], peers, strict=True):
        assert_allclose(fit.pvalues[name], peer.pvalues, rtol=1e-7)
        assert_allclose(fit.conf_int()[name], peer.conf_int())
        expected = peer.get_prediction().conf_int(obs=True)
        assert_allclose(fit.predict(interval="prediction")[name][["lower", "upper"]], expected)
        assert_allclose(
            fit.diagnostics()[f"cooks_d[{name}]"], peer.get_influence().cooks_distance[0]
        )


def test_zero_factors_give_the_interval_of_a_mean():
    fit, peer = pls("y ~ .", HALD, 0), sm.OLS(HALD["y"], np.ones(13)).fit()
    assert fit.df_model == 0
    assert_allclose(fit.bse, [peer.bse.iloc[0], 0, 0, 0, 0])
    found = fit.predict(interval="prediction")[["lower", "upper"]]
    assert_allclose(found, peer.get_prediction().conf_int(obs=True))


@pytest.mark.parametrize("scale", [False, True])
def test_longley_has_the_certified_standard_errors(scale):
    certified = pd.read_csv(REFERENCE / "nist/certified_coefficients.csv")
    fit = cr(FORMULAS["longley"], DATA["longley"], gamma=0, ncomp=1, scale=scale)
    assert_allclose(fit.bse, certified.query("dataset == 'longley'")["std_error"], rtol=1e-10)


def test_jackknife_equals_r():
    table = pd.read_csv(REFERENCE / "r_jackknife.csv").query("not scale")
    assert set(table["data"]) == {"hald", "gasoline"}
    for (name, ncomp), rows in table.groupby(["data", "ncomp"]):
        fit = pls(FORMULAS[name], DATA[name], ncomp)
        variances = fit.std_errors("jackknife")[rows["term"]] ** 2
        assert_allclose(variances, rows["var_about_mean"], rtol=1e-7)


def test_the_values_on_hald():
    fit = pls("y ~ .", HALD, 2, scale=True)
    assert fit.vip.round(6).tolist() == [0.998122, 1.104994, 0.741201, 1.110568]
    spent = [round(fit.at(ncomp=k).df_model + 1, 2) for k in (1, 2, 3, 4)]
    assert spent == [2.79, 5.95, 4.01, 5.00]
    first = fit.at(gamma=0).predict(interval="prediction").iloc[0]
    assert first.round(4).tolist() == [78.4952, 71.4722, 85.5183]


@pytest.mark.parametrize("name", ["hald", "longley"])
@pytest.mark.parametrize("scale", [False, True])
def test_collinearity_equals_its_definitions(name, scale):
    fit = pls(FORMULAS[name], DATA[name], 1, scale=scale)
    X, found = DATA[name][fit.vip.index].to_numpy(float), fit.collinearity()
    design = sm.add_constant(X - X.mean(axis=0))
    expected = [variance_inflation_factor(design, j) for j in range(1, design.shape[1])]
    assert_allclose(found.vif, expected, rtol=1e-7)
    eigenvalues = np.linalg.eigvalsh(np.corrcoef(X.T))[::-1]
    assert_allclose(found.condition_indices, np.sqrt(eigenvalues[0] / eigenvalues))


@pytest.mark.parametrize(
    "fit",
    [
        pls("y ~ .", HALD, 2),
        ridge("y ~ .", HALD, 1e-3),
        cr(FORMULAS["gasoline"], DATA["gasoline"], gamma=0, ncomp=1),
        cr(FORMULAS["oliveoil"], DATA["oliveoil"], gamma=0, ncomp=2),
    ],
    ids=["pls", "ridge", "wide", "reduced rank"],
)
def test_other_fits_have_no_p_values(fit):
    assert not fit.is_least_squares
    assert not hasattr(fit, "tvalues")
    with pytest.raises(ValueError, match="biased.*conf_int"):
        _ = fit.pvalues


def test_a_response_that_misses_the_dropped_component_is_not_least_squares():
    data = pd.DataFrame({"a": [2, 2, -2, -2] * 2, "b": [1, -1] * 4})
    fit = pcr("y ~ .", data.assign(y=data["a"] + np.repeat([1, -1], 4)), 1)
    assert not fit.is_least_squares
    assert fit.shrinkage.tolist() == [1, 0]
