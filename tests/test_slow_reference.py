"""The slow reference judges the package, so it is itself held to values obtained elsewhere."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import slow

ROOT = Path(__file__).parents[1]
FITS = pd.read_csv(ROOT / "tests/reference/fits.csv").groupby(["data", "method", "gamma"])
FIGURE1 = pd.read_csv(ROOT / "tests/reference/figure1.csv", index_col="eta")
RESPONSES = {
    "hald": ["y"],
    "gasoline": ["octane"],
    "oliveoil": ["yellow", "green", "brown", "glossy", "transp", "syrup"],
}
SETTINGS = {"cr": {}, "cr-deflate": {"deflate": True}, "cpr": {"method": "cpr"}}


def arrays(name):
    frame = pd.read_csv(ROOT / "data" / f"{name}.csv").select_dtypes("number")
    return frame.drop(columns=RESPONSES[name]).to_numpy(float), frame[RESPONSES[name]].to_numpy()


def loo_rmsep(X, Y, ncomp, **settings):
    predictions = slow.cross_validate(X, Y, ncomp, slow.leave_one_out(len(X)), **settings)
    return np.sqrt(np.mean((predictions - Y) ** 2, axis=(1, 2)))[1:]


@pytest.mark.parametrize(
    ("data", "method", "gamma"),
    [key for key in FITS.groups if key[2] in (0.5, 2) and key[0] != "gasoline"]
    + [("gasoline", "cr", 0.25), ("gasoline", "cpr", 1), ("hald", "cr", np.inf)],
)
def test_stored_fits(data, method, gamma):
    expected = FITS.get_group((data, method, gamma))
    X, Y = arrays(data)
    settings = {"gamma": gamma, "scale": expected["scale"].all(), **SETTINGS[method]}
    fit = slow.fit(X, Y, len(expected), **settings)
    assert_allclose(fit.slopes[1:, 0, 0], expected.first_slope, rtol=1e-7)
    assert_allclose(np.linalg.norm(fit.slopes[1:], axis=(1, 2)), expected.slope_norm, rtol=1e-7)
    assert_allclose(fit.predict(X)[1:, 0, 0], expected.first_fitted, rtol=1e-7)
    assert_allclose(loo_rmsep(X, Y, len(expected), **settings), expected.loo_rmsep, rtol=1e-7)


@pytest.mark.parametrize("eta", [0.001, 0.1, 0.6, 0.9])
def test_figure1(eta):
    row = FIGURE1.loc[eta]
    settings = {"delta": row.delta, "scale": "once"}
    assert_allclose(loo_rmsep(*arrays("hald"), 4, **settings), row["cr1":"cr4"], rtol=1e-7)
    if row.delta > 0:
        ridge = loo_rmsep(*arrays("hald"), 1, method="ridge", **settings)
        assert_allclose(ridge, row.ridge, rtol=1e-7)


@pytest.mark.parametrize("name", ["hald", "oliveoil"])
@pytest.mark.parametrize("gamma", [0.5, 3])
def test_a_general_optimiser_finds_the_same_maximum(name, gamma):
    X, Y = arrays(name)
    directions = slow.fit(X, Y, 3, gamma=gamma, scale=True).directions
    for k, direction in enumerate(directions):
        best = slow.best_criterion(X, Y, gamma, directions[:k], scale=True, starts=8)
        assert slow.criterion(X, Y, direction, gamma, scale=True) == pytest.approx(best, abs=1e-9)


@pytest.mark.parametrize(("gamma", "degrees"), [(0.4827798, 85.12), (0.4827799, 39.31)])
def test_the_direction_jumps_to_the_higher_of_two_maxima(gamma, degrees):
    (c,) = slow.fit(np.diag([10, 1]), [1, 3], 1, gamma=gamma, intercept=False).directions
    assert np.degrees(np.arctan2(c[1], c[0])) == pytest.approx(degrees, abs=0.005)


@pytest.mark.parametrize("overlap", [0, 1e-30, 1e-16, 1e-10])
def test_the_hard_case(overlap):
    X, y = np.diag([3, 1, 0.5]), [overlap, 1, 1]
    (c,) = slow.fit(X, y, 1, gamma=4, intercept=False).directions
    best = slow.best_criterion(X, y, 4, intercept=False, starts=8)
    assert slow.criterion(X, y, c, 4, intercept=False) == pytest.approx(best, abs=1e-9)


@pytest.mark.parametrize("gamma", [0, 1e-6])
def test_factors_past_least_squares_change_nothing(gamma):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(8, 20)), rng.normal(size=8)
    least_norm = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=1e-10)[0]
    assert_allclose(slow.fit(X, y, 10, gamma=gamma).slopes[4:, :, 0], [least_norm] * 7, rtol=1e-10)


def test_weights_repeat_rows():
    X, Y = arrays("hald")
    weights = np.arange(13) % 3
    weighted = slow.fit(X, Y, 3, gamma=0.5, scale=True, weights=weights)
    repeated = slow.fit(X.repeat(weights, 0), Y.repeat(weights, 0), 3, gamma=0.5, scale=True)
    assert_allclose(weighted.predict(X), repeated.predict(X), rtol=1e-10)


def exact_power_fits(d, y, gamma):
    """Yield the fitted values of PLS on diag(d ** gamma), in rational arithmetic."""
    d, y = (np.array([Fraction(value) for value in v]) for v in (d, y))
    left, scores = y, []
    for _ in d:
        t = d ** (2 * gamma) * left
        t = t - sum(s * (s @ t) / (s @ s) for s in scores)
        left = left - t * (t @ left) / (t @ t)
        scores.append(t)
        yield (y - left).astype(float)


@pytest.mark.parametrize(("method", "gamma"), [("cr", 1), ("cpr", 1), ("cpr", 8)])
def test_accuracy_at_condition_number_1e8(method, gamma):
    rng = np.random.default_rng(1)
    d, y = np.geomspace(1, 1e-8, 7), rng.normal(size=7)
    U, V = (np.linalg.qr(rng.normal(size=(rows, 7))).Q for rows in (20, 7))
    fit = slow.fit(U * d @ V.T, U @ y, 7, gamma=gamma, method=method, intercept=False)
    for slopes, fitted in zip(fit.slopes[1:, :, 0], exact_power_fits(d, y, gamma), strict=True):
        exact = V @ (fitted / d)
        assert np.linalg.norm(slopes - exact) < 1e-7 * np.linalg.norm(exact)
