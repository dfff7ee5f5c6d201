"""The places where a plausible implementation goes wrong."""

import numpy as np
import pytest

import slow
from cases import DATA, framed, gap, slopes, splits_of, spread, with_moments
from contreg import cpr, cr, pcr

HALD = DATA["hald"]


def test_the_higher_of_two_local_maxima_on_hald():
    X = HALD.drop(columns="y")
    X, y = ((X - X.mean()) / X.std()).to_numpy(), HALD[["y"]].to_numpy()
    directions = cr("y ~ .", HALD, 0.5, 3, scale=True).directions.to_numpy().T
    rival = slow.best_criterion(X, y, 0.5, directions[:2])
    assert slow.criterion(X, y, directions[2], 0.5) == pytest.approx(rival, abs=1e-9)


@pytest.mark.parametrize(("gamma", "degrees"), [(0.48277984, 85.12), (0.48277986, 39.31)])
def test_either_side_of_a_jump(gamma, degrees):
    c = cr(*framed(*with_moments([100, 1], [10, 3])), gamma, 1).directions[1].to_numpy()
    assert np.degrees(np.arctan2(c[1], c[0])) == pytest.approx(degrees, abs=0.005)


@pytest.mark.parametrize("deflate", [False, True])
@pytest.mark.parametrize("top", [0, 1e-14, 1e-11, 1e-8, 1e-5, 1e-2])
@pytest.mark.parametrize("gamma", [1.5, 3, 100])
def test_the_hard_case(gamma, top, deflate):
    X, Y = with_moments([50, 9, 4, 2, 1], [top, 3, top, 1, 1])
    fit = cr(*framed(X, Y), gamma, 4, deflate=deflate)
    directions = fit.directions.to_numpy().T
    for k in range(1 if deflate else 4):
        rival = slow.best_criterion(X, Y, gamma, directions[:k])
        assert slow.criterion(X, Y, directions[k], gamma) >= rival - 1e-9
    if top >= 1e-11:  # otherwise two maximisers tie
        expected = slow.fit(X, Y, 4, gamma=gamma, deflate=deflate).slopes[-1]
        assert gap(slopes(fit), expected) < 1e-7


@pytest.mark.parametrize("gamma", [0.3, 1, 2, 8])
def test_tied_eigenvalues(gamma):
    X, Y = with_moments([9, 9, 4, 4, 4, 1], [1, 2, 0, 1, 3, 2])
    directions = cr(*framed(X, Y), gamma, 3).directions.to_numpy().T
    for k in range(3):
        rival = slow.best_criterion(X, Y, gamma, directions[:k])
        assert slow.criterion(X, Y, directions[k], gamma) >= rival - 1e-9


@pytest.mark.parametrize("gamma", [1.5, 2, 3, 6])
def test_two_responses_that_tie(gamma):
    X, Y = with_moments([4, 2, 1], [[1, 0], [0, 2], [0, 1]])
    direction = cr(*framed(X, Y), gamma, 1).directions[1].to_numpy()
    rival = slow.best_criterion(X, Y, gamma, np.empty((0, 3)))
    assert slow.criterion(X, Y, direction, gamma) >= rival - 1e-9


def test_factors_after_least_squares_change_nothing():
    fit = cr("octane ~ .", DATA["gasoline"], [0, 1e-6, 1e-3], range(41))
    errors = fit.cv.rmsep
    np.testing.assert_allclose(errors.loc[:, 12:], errors.loc[0, 1], rtol=1e-7)
    late = fit.at(gamma=1e-3, ncomp=40)
    assert gap(late.params, fit.at(gamma=0, ncomp=1).params) < 1e-9
    np.testing.assert_allclose(late.scores.corr(), np.eye(40), atol=1e-8)


@pytest.mark.parametrize(("n", "p"), [(40, 8), (12, 30), (3000, 70), (70, 3000)])
def test_the_fit_is_as_accurate_as_an_svd(n, p):
    X, _ = spread(np.random.default_rng(0), n, p, condition=1e7)
    X -= X.mean(axis=0)
    truth = np.linalg.svd(X, full_matrices=False)[2][: min(n - 1, p)].sum(axis=0)
    assert gap(slopes(cr(*framed(X, X @ truth), 0, 1)), truth) < 1e-7  # X'X would leave 1e-2


def test_a_predictor_in_tiny_units_is_not_lost():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, 3)), rng.normal(size=30)
    units = np.array([1e12, 1, 1e-12])
    plain, graded = (cr(*framed(A, y), 0, 1, cv=3) for A in (X, X * units))
    assert gap(slopes(graded)[:, 0] * units, slopes(plain)) < 1e-10
    assert gap(graded.cv.predictions, plain.cv.predictions) < 1e-8


@pytest.mark.parametrize("gamma", [1e3, 1e6, 1e11, 1e300])
@pytest.mark.parametrize("method", [cr, cpr])
def test_huge_gammas_approach_pcr(method, gamma):
    args = "octane ~ .", DATA["gasoline"]
    fit, limit = method(*args, gamma, 8), pcr(*args, 8)
    assert gap(slopes(fit), slopes(limit)) < 100 / gamma + 1e-9
    assert gap(fit.cv.rmsep, limit.cv.rmsep) < 100 / gamma + 1e-9


def test_power_regression_at_a_large_power_matches_exact_arithmetic():
    from fractions import Fraction

    eigenvalues, y = np.array([Fraction(k) for k in (100, 90, 40, 38, 9, 8, 1)]), np.ones(7, int)
    X, Y = with_moments(eigenvalues.astype(float), np.sqrt(eigenvalues.astype(float)))
    residual, scores = y * Fraction(1), []
    for _ in range(5):
        score = eigenvalues**40 * residual
        score = score - sum(t * (t @ score) / (t @ t) for t in scores)
        residual, scores = residual - score * (score @ y) / (score @ score), [*scores, score]
    expected = (y - residual).astype(float) / np.sqrt(eigenvalues.astype(float))
    assert gap(slopes(cpr(*framed(X, Y), 40, 5)), expected) < 1e-9


def test_a_fold_whose_spectrum_passes_delta_takes_the_limit():
    fit = cr("y ~ .", HALD, eta=0.999, ncomp=2, scale=True, cv=4)
    wide = cr("y ~ .", HALD, eta=1, ncomp=1, scale=True)
    assert gap(wide.params, pcr("y ~ .", HALD, 1, scale=True).params) < 1e-9
    X, Y = HALD.drop(columns="y").to_numpy(float), HALD[["y"]].to_numpy()
    held = slow.cross_validate(X, Y, 2, splits_of(fit), delta=fit.delta, scale=True)
    assert gap(fit.cv.predictions, held[-1]) < 1e-8

    X = np.random.default_rng(0).normal(size=(13, 4)) * 0.05 + X[:, :1]
    X[0] = X.mean(axis=0) + np.array([9, -9, 9, -9])  # without this row the rest are collinear
    X[:, 1:] *= 1e-3
    splitter = [(np.tile(np.arange(1, 13), 2), np.array([0]))]  # twice the rows, twice the spectrum
    fit = cr(*framed(X, Y), eta=0.9, ncomp=2, scale=True, cv=splitter)
    held = slow.cross_validate(X, Y, 2, splitter, delta=fit.delta, scale=True)
    assert fit.cv.predictions.iloc[0] == pytest.approx(held[-1, 0, 0], rel=1e-7)
