"""Each claim of Sundberg (2002), "Continuum regression"."""

import numpy as np
import pytest

from cases import DATA, framed, gap, slopes, spread, with_moments
from contreg import compare, cpr, cr, lsrr, pcr, pls, ridge

HALD = DATA["hald"]
X, Y = spread(np.random.default_rng(0), 25, 6, q=3, condition=20)
X, Y = X - X.mean(axis=0), Y - Y.mean(axis=0)
y, S = Y[:, 0], X.T @ X


def regress_on(directions, responses):
    return directions @ np.linalg.lstsq(X @ directions, responses, rcond=None)[0]


@pytest.mark.parametrize("deflate", [False, True])
@pytest.mark.parametrize(("shift", "tolerance"), [(0, 1e-10), (1e-8, 1e-5)])
def test_the_three_limits(shift, tolerance, deflate):
    krylov = np.column_stack([X.T @ y, S @ X.T @ y])
    components = np.linalg.eigh(S)[1][:, -2:]
    large = 1 / shift if shift else np.inf
    for gamma, directions in [(shift, np.eye(6)), (1 + shift, krylov), (large, components)]:
        fit = cr(*framed(X, y), gamma, 2, deflate=deflate)
        assert gap(slopes(fit), regress_on(directions, y)) < tolerance


@pytest.mark.parametrize("gamma", [0.01, 0.4, 0.9, 1.2, 5])
def test_one_factor_is_ridge_times_a_constant(gamma):
    fit = cr(*framed(X, y), gamma, 1)
    shrunk = np.linalg.solve(S + fit.delta * np.eye(6), X.T @ y)
    assert gap(slopes(fit), shrunk / (1 - gamma)) < 1e-8
    assert (fit.delta > 0) if gamma < 1 else (fit.delta < -np.linalg.eigvalsh(S)[-1])
    same = lsrr(*framed(X, y), fit.delta)
    assert gap(same.params, fit.params) < 1e-8
    assert (same.gamma, same.eta) == pytest.approx((gamma, fit.eta))


@pytest.mark.parametrize(
    "criterion",
    [
        lambda r2, var: r2 + 20 * var,
        lambda r2, var: r2 * np.log1p(500 * var),
        lambda r2, var: r2**0.1 * np.exp(100 * var),
        lambda r2, var: min(r2, 30 * var),
    ],
)
def test_any_increasing_criterion_gives_a_ridge_direction(criterion):
    from scipy.optimize import minimize

    def loss(c):
        t = X @ c / np.linalg.norm(c)
        return -criterion((t @ y) ** 2 / (t @ t) / (y @ y), t @ t / 24)

    fit = cr(*framed(X, y), criterion=criterion, ncomp=1)
    c = fit.directions[1].to_numpy()
    shrunk = np.linalg.solve(S + fit.delta * np.eye(6), X.T @ y)
    assert abs(c @ shrunk) / np.linalg.norm(shrunk) == pytest.approx(1, abs=1e-10)
    starts = np.random.default_rng(0).normal(size=(6, 6))
    assert loss(c) <= min(minimize(loss, start).fun for start in starts) + 1e-7


@pytest.mark.parametrize("deflate", [False, True])
@pytest.mark.parametrize("gamma", [0, 0.3, 1, 4])
@pytest.mark.parametrize("responses", [y, Y])
def test_gamma_is_one_such_criterion(responses, gamma, deflate):
    args, common = framed(X, responses), {"ncomp": 3 if gamma else 1, "deflate": deflate, "cv": 3}
    own = cr(*args, criterion=lambda r2, var: r2 * var**gamma, **common)
    built_in = cr(*args, gamma, **common)
    assert gap(slopes(own), slopes(built_in)) < 1e-5
    assert gap(own.cv.rmsep, built_in.cv.rmsep) < 1e-5


@pytest.mark.parametrize("predictors", [X[:, :1], np.linalg.qr(X)[0]])
def test_one_factor_does_not_shrink_without_collinearity_but_ridge_does(predictors):
    args, least_squares = framed(predictors, y), np.linalg.lstsq(predictors, y, rcond=None)[0]
    for fit in (cr(*args, 0.5, 1), cr(*args, 3, 1), lsrr(*args, 0.5)):
        assert gap(slopes(fit), least_squares) < 1e-9
    assert np.all(np.abs(slopes(ridge(*args, 0.5))[:, 0]) < 0.7 * np.abs(least_squares))


@pytest.mark.parametrize("setting", [{"gamma": 0.3}, {"gamma": 7}, {"eta": 0.2}, {"eta": 0.9}])
def test_four_factors_on_hald_are_least_squares(setting):
    design = np.column_stack([np.ones(13), HALD.drop(columns="y")])
    expected = np.linalg.lstsq(design, HALD.y, rcond=None)[0]
    assert gap(cr("y ~ .", HALD, ncomp=4, scale=True, **setting).params, expected) < 1e-9


def test_one_factor_can_jump():
    trace = cr(*framed(*with_moments([100, 1], [10, 3])), 0.5, 1).trace()
    (jump,) = trace.jumps.itertuples()
    assert (round(jump.gamma, 8), jump.factor) == (0.48277985, 1)
    assert jump.angle == pytest.approx(85.12 - 39.31, abs=0.01)
    assert not trace.deltas[1].between(jump.delta_below, jump.delta_above, "neither").any()
    assert (trace.pieces == (trace.params.index > jump.gamma)).all()


def test_power_regression_differs_except_at_the_three_limits():
    def difference(gamma):
        return gap(*(slopes(method(*framed(X, y), gamma, 2)) for method in (cpr, cr)))

    assert max(map(difference, [0, 1, np.inf])) < 1e-10
    assert min(map(difference, [0.3, 2])) > 1e-2


def test_the_two_forms_differ_from_the_second_factor_on():
    def difference(ncomp):
        return gap(*(slopes(cr(*framed(X, y), 0.5, ncomp, deflate=d)) for d in (False, True)))

    assert difference(1) < 1e-10 < 1e-3 < difference(2)


def test_the_three_limits_of_joint_continuum_regression():
    least_squares = np.linalg.lstsq(X, Y, rcond=None)[0]
    axes = np.linalg.svd(X @ least_squares)[2][:2]
    assert gap(slopes(cr(*framed(X, Y), 0, 2)), least_squares @ axes.T @ axes) < 1e-10
    first = np.linalg.svd(X.T @ Y)[0][:, :1]
    loading = S @ first
    second = np.linalg.svd(X.T @ Y - loading @ np.linalg.pinv(loading) @ X.T @ Y)[0][:, :1]
    assert gap(slopes(pls(*framed(X, Y), 2)), regress_on(np.hstack([first, second]), Y)) < 1e-10
    assert gap(slopes(pcr(*framed(X, Y), 2)), regress_on(np.linalg.eigh(S)[1][:, -2:], Y)) < 1e-10


@pytest.mark.parametrize("gamma", [0, 0.5, 1, np.inf])
def test_only_least_squares_ignores_the_scale_of_a_predictor(gamma):
    def change(scale):
        frames = HALD, HALD.assign(x1=HALD.x1 * 100)
        return gap(*(cr("y ~ .", data, gamma, 1, scale=scale).fittedvalues for data in frames))

    assert change(scale=True) < 1e-10
    assert change(scale=False) > 0.01 if gamma else change(scale=False) < 1e-10


def test_on_hald_the_minima_are_alike_and_lsrr_is_the_less_sensitive():
    methods = compare("y ~ .", HALD, scale="once")
    minima = [*methods.curves.min(), *methods.table.rmsep[["PLS", "PCR"]]]
    assert max(minima) < 1.02 * min(minima) < 0.93 * methods.table.rmsep["OLS"]
    beyond = methods.curves.loc[0.01:0.5]
    assert (beyond["CR(1)"] < beyond["ridge"]).all()
    assert beyond["CR(1)"].max() < 4 < 15 < beyond["ridge"].max()
