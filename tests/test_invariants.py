"""What must hold for every method, on clean data and on awkward data."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest

from cases import DATA, METHODS, framed, gap, slopes, spread
from contreg import cpr, cr, lsrr, pcr, pls, ridge

HALD = DATA["hald"]
SEARCHES = [cr, pls, pcr, cpr, ridge, lsrr]


@pytest.fixture(params=METHODS)
def method(request):
    return METHODS[request.param]


@pytest.fixture(params=[(14, 4), (9, 12)], ids=["tall", "wide"])
def problem(request):
    X, Y = spread(np.random.default_rng(0), *request.param, condition=10)
    return 5 * X, Y


def same(a, b, tolerance=1e-6):
    return (
        gap(a.fittedvalues, b.fittedvalues) < tolerance and gap(a.cv.rmsep, b.cv.rmsep) < tolerance
    )


@pytest.mark.parametrize("scale", [False, True])
def test_the_parts_of_a_result_fit_together(method, problem, scale):
    formula, data = framed(*problem)
    fit, X = method(formula, data, scale=scale), data.drop(columns="y")
    assert gap(fit.params["Intercept"] + X @ fit.params[1:], fit.predict(data)) < 1e-12
    assert gap(fit.fittedvalues, fit.predict(data)) < 1e-12
    assert gap(fit.resid + fit.fittedvalues, data.y) < 1e-12
    assert gap(fit.std_params, fit.params[1:] * X.std()) < 1e-12
    assert fit.rsquared == pytest.approx(
        1 - np.sum(fit.resid**2) / np.sum((data.y - data.y.mean()) ** 2)
    )
    assert fit.explained["y"].iloc[-1] == pytest.approx(100 * fit.rsquared)
    Z = (X - X.mean()) / (X.std() if scale else 1)
    assert gap(Z @ fit.directions, fit.scores) < 1e-10 > gap(fit.transform(data), fit.scores)
    assert gap(fit.scores.corr(), np.eye(fit.ncomp)) < 1e-10
    assert (fit.scores.corrwith(data.y) >= 0).all()
    assert gap(fit.loadings.T, np.linalg.lstsq(fit.scores, Z, rcond=None)[0]) < 1e-10
    assert gap(fit.scores @ fit.y_loadings.T, fit.fittedvalues - data.y.mean()) < 1e-10


def test_order_and_rotation_change_nothing(method, problem):
    (X, Y), rng = problem, np.random.default_rng(1)
    formula, data = framed(X, Y)
    fit, shuffled = method(formula, data), method(formula, data.sample(frac=1, random_state=0))
    assert gap(shuffled.cv.predictions.sort_index(), fit.cv.predictions) < 1e-6
    assert same(fit, method(formula, data.iloc[:, ::-1]))
    assert same(fit, method(*framed(X @ np.linalg.qr(rng.normal(size=(X.shape[1],) * 2))[0], Y)))


@pytest.mark.parametrize("scale", [False, True])
def test_weights_count_rows(method, problem, scale):
    formula, data = framed(*problem)
    weights = np.resize([2, 1, 0, 3], len(data))
    repeated = data.loc[data.index.repeat(weights)]
    weighted = method(formula, data, weights=weights, scale=scale)
    plain = method(formula, repeated, groups=repeated.index.to_numpy(), scale=scale)
    assert gap(weighted.params, plain.params) < 1e-6
    assert gap(weighted.cv.press, plain.cv.press) < 1e-6
    assert gap(weighted.std_params, plain.std_params) < 1e-6


@pytest.mark.parametrize("scale", [False, True])
def test_a_constant_predictor(method, problem, scale):
    formula, data = framed(*problem)
    fit = method(formula, data.assign(constant=14.62), scale=scale)
    assert fit.params["constant"] == 0
    assert same(fit, method(formula, data, scale=scale))


@pytest.mark.parametrize("scale", [False, True])
def test_a_predictor_that_is_constant_in_one_fold(method, problem, scale):
    formula, data = framed(*problem)
    fit = method(formula, data.assign(rare=14.62 + (data.index == 0)), scale=scale)
    expected = method(formula, data[1:], scale=scale).predict(data[:1])
    assert gap(fit.cv.predictions[:1], expected) < 1e-6
    assert np.isfinite(fit.cv.rmsep).all(axis=None)


def test_a_constant_response_among_several(method, problem):
    X, Y = problem
    fit, alone = method(*framed(X, np.hstack([Y, 0 * Y + 0.7]))), method(*framed(X, Y))
    assert not fit.params["y1"][1:].any() and gap(fit.fittedvalues["y1"], 0 * Y + 0.7) < 1e-15
    assert gap(fit.params["y0"], alone.params) < 1e-6
    assert gap(fit.cv["y0"].rmsep, alone.cv.rmsep) < 1e-6


def test_a_missing_value_drops_its_row_alone(method, problem):
    formula, data = framed(*problem)
    extras = {"weights": 1.0 + data.index % 3, "cv": data.index % 4}
    fit = method(formula, data.assign(x1=data.x1.mask(data.index == 2)), **extras)
    kept = {name: np.delete(np.asarray(values), 2) for name, values in extras.items()}
    assert fit.nobs == len(data) - 1 and same(fit, method(formula, data.drop(index=2), **kept))


def test_results_copy_and_ignore_later_edits(method):
    data = HALD.astype(float)
    fit = method("y ~ .", data, scale=True)
    pd.testing.assert_frame_equal(data, HALD.astype(float))
    data.iloc[:, :] = 0.0
    params = fit.params
    params.iloc[:] = 0.0
    assert fit.params.all()
    for twin in (fit, copy.deepcopy(fit), pickle.loads(pickle.dumps(fit))):
        assert same(twin, method("y ~ .", HALD, scale=True), 1e-12)
    with pytest.raises(AttributeError, match="read-only"):
        fit.ncomp = 3


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize(("times", "plus", "shift"), [(1e-18, 0, 0), (1e18, 0, 0), (1, 1000, 1e8)])
def test_units_change_no_choice(search, times, plus, shift):
    changed = (HALD + shift).assign(y=HALD.y * times + plus)
    fit, plain = search("y ~ .", changed), search("y ~ .", HALD)
    assert (fit.gamma, fit.ncomp) == pytest.approx((plain.gamma, plain.ncomp))
    assert gap(slopes(fit), slopes(plain) * times) < 1e-8


@pytest.mark.parametrize("search", SEARCHES)
def test_the_unit_of_all_predictors_changes_no_choice(search):
    fit, plain = search("y ~ .", (HALD * 1e-9).assign(y=HALD.y)), search("y ~ .", HALD)
    assert fit.ncomp == plain.ncomp and gap(fit.fittedvalues, plain.fittedvalues) < 1e-8


def test_an_exactly_redundant_column():
    data = HALD.assign(total=HALD.x1 + HALD.x2)
    with pytest.raises(ValueError, match=r"ncomp=5 is too large.*rank 4 \(13 rows, 5 columns\)"):
        cr("y ~ .", data, 0.5, 5)
    with pytest.raises(ValueError, match="rank 4"):
        pls("y ~ .", data / 7 + 1e6, 5)
    for gamma in (0.3, 1, 5):
        assert (
            gap(cr("y ~ .", data, gamma, 4).fittedvalues, cr("y ~ .", HALD, 0, 1).fittedvalues)
            < 1e-10
        )
    assert pls("y ~ .", data, range(9)).cv.rmsep.columns.tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("rows", [2, 3, 8])
def test_few_rows(search, rows):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X, y = (
            rng.integers(3, size=(rows, [1, 3, 7, 20][seed])) + np.eye(rows, 1),
            rng.normal(size=rows),
        )
        X[0, 0] = 5
        fit = search(*framed(X, y), scale=bool(seed % 2))
        assert np.isfinite(fit.cv.rmsep).all(axis=None) and np.isfinite(fit.params).all()


def test_the_mean_can_win_on_noise():
    rng = np.random.default_rng(0)
    data = [framed(rng.normal(size=(30, 20)), rng.normal(size=30)) for _ in range(10)]
    fits = [(cr(formula, frame), frame) for formula, frame in data]
    for fit, _ in fits:
        errors = fit.cv.msep.min()
        assert (fit.ncomp == 0) == (errors[0] == errors.min())
    empty = [(fit, frame) for fit, frame in fits if fit.ncomp == 0]
    fit, frame = empty[0]
    assert not slopes(fit).any() and gap(fit.predict(frame), [frame.y.mean()] * 30) < 1e-12
    assert fit.scores.shape == (30, 0)


def test_through_the_origin_is_not_centred():
    expected = np.linalg.lstsq(HALD.drop(columns="y"), HALD.y, rcond=None)[0]
    for scale in (False, True):
        assert gap(cr("y ~ . - 1", HALD, 0, 1, scale=scale).params, expected) < 1e-10
