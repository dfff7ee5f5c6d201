"""Numbers from elsewhere: stored reference fits, R, scikit-learn, statsmodels and NIST."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import Ridge, RidgeCV

from cases import DATA, FORMULAS, REFERENCE, SENSES, framed, gap, slopes, spread
from contreg import cpr, cr, pls, ridge

HALD, GASOLINE = DATA["hald"], DATA["gasoline"]


def grouped(file, keys):
    groups = pd.read_csv(REFERENCE / file).groupby(keys)
    return [pytest.param(*key, rows, id="-".join(map(str, key))) for key, rows in groups]


@pytest.mark.parametrize(
    ("data", "scale", "method", "gamma", "rows"),
    grouped("fits.csv", ["data", "scale", "method", "gamma"]),
)
def test_reference_fits(data, scale, method, gamma, rows):
    args = FORMULAS[data], DATA[data], gamma, rows.ncomp
    if method == "cpr":
        searched = cpr(*args, scale=scale)
    else:
        searched = cr(*args, scale=scale, deflate=method == "cr-deflate")
    for row in rows.itertuples():
        fit = searched.at(ncomp=row.ncomp)
        found = [
            slopes(fit)[0, 0],
            np.linalg.norm(slopes(fit)),
            fit.fittedvalues.to_numpy().flat[0],
            searched.cv.rmsep.loc[gamma, row.ncomp],
        ]
        expected = [row.first_slope, row.slope_norm, row.first_fitted, row.loo_rmsep]
        np.testing.assert_allclose(found, expected, rtol=1e-7)


def test_figure_1():
    figure = pd.read_csv(REFERENCE / "figure1.csv", index_col="eta")
    fit = cr("y ~ .", HALD, eta=figure.index, ncomp=[1, 2, 3, 4], scale="once")
    np.testing.assert_allclose(fit.cv.rmsep.loc[:, 1:], figure.loc[:, "cr1":], rtol=1e-7)
    deltas = [fit.at(eta=eta).delta for eta in figure.index]
    np.testing.assert_allclose(deltas, figure.delta, rtol=1e-7)
    expected = figure.ridge.dropna()
    found = ridge("y ~ .", HALD, eta=expected.index, scale="once").cv.rmsep[1]
    np.testing.assert_allclose(found, expected, rtol=1e-7)
    ends = cr("y ~ .", HALD, [1, np.inf], scale="once").cv.rmsep.loc[:, 1:].round(6)
    assert ends.loc[1].tolist() == [3.978003, 3.367860, 2.633844, 2.913451]
    assert ends.loc[np.inf].tolist() == [5.374759, 3.764597, 2.631727, 2.913451]


def test_values_on_scaled_hald():
    fit = pls("y ~ .", HALD, 2, scale=True)
    assert fit.params.round(6).tolist() == [85.402182, 1.272364, 0.281869, -0.132096, -0.383044]
    heavy = pls("y ~ .", HALD, 2, scale=True, weights=[2] + [1] * 12)
    assert heavy.params[1:].round(6).tolist() == [1.215075, 0.309373, -0.319614, -0.333435]
    deltas = [round(fit.at(gamma=gamma).delta, 6) for gamma in (0.25, 0.5, 2)]
    assert deltas == [8.818332, 26.703738, -53.636357]


def test_the_r_pls_manual():
    fit = pls("octane ~ .", GASOLINE[:50], 6)
    printed = [float(f"{value:.4g}") for value in fit.cv.rmsep.loc[1]]
    assert printed == [1.545, 1.357, 0.2966, 0.2524, 0.2476, 0.2398, 0.2319]
    tested = [round(fit.at(ncomp=k).evaluate(GASOLINE[50:])["rmsep"], 4) for k in range(7)]
    assert tested == [1.5369, 1.1696, 0.2445, 0.2341, 0.3287, 0.2780, 0.2703]
    assert fit.explained["X"][:4].round(2).tolist() == [78.17, 85.58, 93.41, 96.06]
    assert fit.explained["octane"][:4].round(2).tolist() == [29.39, 96.85, 97.89, 98.26]


def like_r(data, scale, method, ncomp):
    gamma = np.inf if method == "pcr" else 1
    deflate = method == "kernelpls"
    return cr(FORMULAS[data], DATA[data], gamma, ncomp, scale=scale, deflate=deflate)


@pytest.mark.parametrize(
    ("data", "scale", "method", "rows"), grouped("r_coefficients.csv", ["data", "scale", "method"])
)
def test_r_coefficients(data, scale, method, rows):
    for ncomp, part in rows.groupby("ncomp"):
        params = pd.DataFrame(like_r(data, scale, method, ncomp).params)
        found = [params.loc[row.term, row.response] for row in part.itertuples()]
        np.testing.assert_allclose(found, part.estimate, rtol=1e-7)


@pytest.mark.parametrize(
    ("data", "scale", "method", "rows"), grouped("r_curves.csv", ["data", "scale", "method"])
)
def test_r_curves(data, scale, method, rows):
    fit = like_r(data, scale, method, rows.ncomp.max())
    for response, part in rows.groupby("response"):
        np.testing.assert_allclose(fit.cv[response].rmsep.iloc[0], part.loo_rmsep, rtol=1e-7)
        np.testing.assert_allclose(fit.explained["X"], part.explained_x[1:], rtol=1e-7)
        np.testing.assert_allclose(fit.explained[response], part.explained_y[1:], rtol=1e-7)


@pytest.mark.parametrize(("data", "constant", "rows"), grouped("r_ridge.csv", ["data", "lambda"]))
def test_mass_lm_ridge(data, constant, rows):
    n = len(DATA[data])
    fit = ridge(FORMULAS[data], DATA[data], constant * (n - 1) / n, scale=True)
    np.testing.assert_allclose(fit.params[rows.term], rows.estimate, rtol=1e-7)
    # MASS leaves the intercept out of the degrees of freedom, and has no factor of n.
    squares = np.sum(fit.resid**2)
    spare = np.sqrt(squares / rows.gcv.iloc[0]) - 1
    assert fit.cv.gcv.iloc[0] == pytest.approx(n * squares / spare**2, rel=1e-7)


def test_scikit_learn_pls2():
    X, Y = DATA["oliveoil"].drop(columns=["sample", *SENSES]), DATA["oliveoil"][SENSES]
    theirs = PLSRegression(3, scale=False, tol=1e-28, max_iter=10_000).fit(X, Y)
    fit = pls(FORMULAS["oliveoil"], DATA["oliveoil"], 3, deflate=True)
    assert gap(fit.fittedvalues, theirs.predict(X)) < 1e-7
    assert gap(np.abs(fit.scores), np.abs(theirs.x_scores_)) < 1e-7
    assert gap(np.abs(fit.loadings), np.abs(theirs.x_loadings_)) < 1e-7


@pytest.mark.parametrize(("n", "p"), [(30, 6), (20, 50)])
def test_scikit_learn_ridge(n, p):
    rng = np.random.default_rng(0)
    (X, Y), weights, deltas = spread(rng, n, p), rng.uniform(0.1, 2, n), np.logspace(-5, 1, 30)
    theirs = Ridge(0.01).fit(X, Y[:, 0], weights)
    assert gap(slopes(ridge(*framed(X, Y), 0.01, weights=weights)), theirs.coef_) < 1e-9
    theirs, fit = (
        RidgeCV(deltas, store_cv_results=True).fit(X, Y[:, 0]),
        ridge(*framed(X, Y), deltas),
    )
    np.testing.assert_allclose(fit.cv.msep[1], theirs.cv_results_.mean(axis=0), rtol=1e-7)
    assert fit.delta == theirs.alpha_


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize(
    ("name", "certified"), grouped("nist/certified_coefficients.csv", ["dataset"])
)
def test_nist(name, certified, scale):
    if name == "longley":
        data = DATA[name].rename(columns={"TOTEMP": "y"})
    else:
        data = pd.read_csv(REFERENCE / "nist" / f"{name}.csv").astype(float)
        data = data.assign(**{f"x{k}": data.x**k for k in range(2, len(certified))})

    def digits(params):
        return -np.log10(np.abs(params.to_numpy() / certified.estimate - 1).max() + 1e-16)

    ours = digits(cr("y ~ .", data, 0, 1, scale=scale).params)
    theirs = digits(sm.OLS(data.y, sm.add_constant(data.drop(columns="y"))).fit().params)
    assert ours >= (6.5 if name == "filip" else min(10, theirs - 1))
