"""The Jacobian on the principal axes, against differences of whole refits through the formula."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from cases import DATA, FORMULAS, METHODS, framed, gap, spread
from contreg import cpr, cr, lsrr, pls, ridge
from contreg.inference import jacobian


def derivatives(method, X, Y, intercept, **options):
    """Of the fitted values (q, n, q, n) and of the parameters (q terms, q n), in the responses."""

    def outcome(moved):
        fit = method(*framed(X, moved, intercept), **options)
        return np.append(fit.fittedvalues.to_numpy().T, fit.params.to_numpy().T)

    shifts = 1e-5 * np.eye(Y.size).reshape(-1, *Y.T.shape).mT
    both = np.column_stack([(outcome(Y + s) - outcome(Y - s)) / 2e-5 for s in shifts])
    return both[: Y.size].reshape(Y.T.shape * 2), both[Y.size :]


@pytest.mark.parametrize(
    ("name", "q", "p", "intercept"),
    [(name, 1, [4, 12][i % 2], i % 3 > 0) for i, name in enumerate(METHODS) if name != "criterion"]
    + [("criterion", 1, 3, True), ("pls", 2, 4, True), ("ridge", 2, 12, True)]
    + [("ols", 2, 4, False), ("below", 2, 3, True)],
)
def test_against_refits(name, q, p, intercept):
    rng, n = np.random.default_rng(p + q), 8
    (X, Y), w = spread(rng, n, p, q, condition=10), rng.uniform(0.5, 2, n)
    options = {"weights": w, "scale": True}
    fit = METHODS[name](*framed(X, Y, intercept), **options)
    of_fitted, of_params = derivatives(METHODS[name], X, Y, intercept, **options)

    spent = np.einsum("jiji->j", of_fitted)
    assert_allclose(fit.df_model, (spent - intercept).squeeze(), rtol=1e-4)
    table = fit.diagnostics()
    assert gap(table["leverage"], np.einsum("jiji->i", of_fitted) / q) < 1e-4

    errors = pd.DataFrame(fit.resid).to_numpy() * np.sqrt(w[:, None] / (n - spent))
    noise = np.kron(errors.T @ errors, np.diag(1 / w))
    covariance = of_params @ noise @ of_params.T
    assert gap(fit.cov_params(), covariance) < 1e-4
    assert gap(fit.bse.T, np.sqrt(np.diag(covariance))) < 1e-4
    of_residuals = np.eye(q * n) - of_fitted.reshape(q * n, -1)
    deviations = np.sqrt(np.diag(of_residuals @ noise @ of_residuals.T))
    expected = fit.resid.to_numpy().T.ravel() / deviations
    assert gap(table.filter(like="studentized").T, expected) < 1e-4


@pytest.mark.parametrize("seed", range(6))
def test_the_closed_form_equals_differences(seed):
    rng = np.random.default_rng(seed)
    data = framed(*spread(rng, 30, rng.choice([12, 60]), condition=1e3))
    for fit in [pls(*data, 6), cpr(*data, 1.7, 4), cr(*data, eta=0.01, ncomp=3), lsrr(*data, -1.5)]:
        assert (
            gap(jacobian.jacobian(fit.analysis.fit), jacobian.by_differences(fit.analysis.fit))
            < 1e-6
        )


def test_ridge_has_the_textbook_shrinkage_and_degrees_of_freedom():
    X = DATA["gasoline"].drop(columns="octane").to_numpy()
    lam = np.linalg.svd(X - X.mean(axis=0), compute_uv=False)[:59] ** 2
    fit = ridge(FORMULAS["gasoline"], DATA["gasoline"], 0.01)
    assert_allclose(fit.shrinkage, lam / (lam + 0.01))
    assert_allclose(fit.df_model, np.sum(lam / (lam + 0.01)))
    assert fit.shrinkage.index[[0, -1]].tolist() == [1, 59]


@pytest.mark.parametrize("unit", [1e-18, 1e18])
@pytest.mark.parametrize("name", ["below", "pls", "above"])
def test_the_unit_of_the_response_changes_nothing(name, unit):
    hald = DATA["hald"]
    plain, other = (METHODS[name]("y ~ .", hald.assign(y=hald["y"] * u)) for u in (1, unit))
    assert_allclose(other.bse / unit, plain.bse, rtol=1e-5)
    assert_allclose(
        other.predict(interval="prediction") / unit, plain.predict(interval="prediction")
    )


def test_an_interpolating_fit_takes_its_noise_from_held_out_errors():
    fit = cr(FORMULAS["gasoline"], DATA["gasoline"], gamma=0, ncomp=1)
    assert fit.df_resid == 0
    assert np.isnan([fit.sigma, fit.aic, fit.bic]).all()
    X = DATA["gasoline"].drop(columns="octane").to_numpy()
    norms = np.linalg.norm(np.linalg.pinv(X - X.mean(axis=0), rtol=1e-10), axis=1)
    assert_allclose(fit.bse.iloc[1:], fit.cv.rmsep.loc[0, 1] * norms, rtol=1e-6)


@pytest.mark.parametrize("name", ["below", "pls", "ridge"])
def test_constant_columns_leave_the_rest_alone(name):
    X, Y = spread(np.random.default_rng(0), 15, 4)
    plain = METHODS[name](*framed(X, Y))
    fit = METHODS[name](*framed(np.insert(X, 4, 14.62, 1), np.insert(Y, 1, 3.0, 1)))
    assert_allclose(fit.bse["y0"], [*plain.bse, np.nan], rtol=1e-5)
    assert_allclose(fit.bse["y1"][:-1], 0, atol=1e-12)
    assert_allclose(fit.predict(interval="prediction")["y0"], plain.predict(interval="prediction"))
    assert_allclose(fit.diagnostics()["studentized[y0]"], plain.diagnostics()["studentized"], 1e-5)
    assert np.isnan(fit.collinearity().vif["x4"])
    assert fit.vip["x4"] == 0


@pytest.mark.parametrize("scale_y", [False, True])
@pytest.mark.parametrize("deflate", [False, True])
@pytest.mark.parametrize(("p", "q"), [(7, 3), (30, 2), (5, 9)])
def test_the_derivative_of_joint_pls_is_that_by_differences(p, q, deflate, scale_y):
    X, Y = spread(np.random.default_rng(p), 20, p, q)
    fit = cr(
        *framed(X, Y * np.arange(1, q + 1)), 1, 4, deflate=deflate, scale_y=scale_y
    ).analysis.fit
    exact, rough = jacobian.jacobian(fit), jacobian.by_differences(fit)
    assert 0 < gap(exact, rough) < 1e-6
