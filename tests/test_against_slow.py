"""Every fast route against the definitions, on seeded random problems."""

import numpy as np
import pandas as pd
import pytest

import slow
from benchmarks import spectra
from cases import framed, gap, slopes, splits_of, spread
from contreg import cpr, cr, pls, ridge
from contreg.core import observations, problem
from contreg.core.refit import job
from contreg.validation import surface

GAMMAS = [0, 1e-4, 0.01, 0.1, 0.3, 0.5, 0.9, 0.999, 1, 1, 1, 1.001, 1.3, 2, 5, 30, 1000, np.inf]


def check(fit, X, Y, tolerance=1e-6, **settings):
    assert gap(slopes(fit), slow.fit(X, Y, fit.ncomp, **settings).slopes[-1]) < tolerance
    held = slow.cross_validate(X, Y, fit.ncomp, splits_of(fit), **settings)
    assert gap(fit.cv.predictions - Y.mean(), held[-1] - Y.mean()) < tolerance
    squares = np.average((held - Y) ** 2, axis=1, weights=settings.get("weights")).mean(axis=1)
    np.testing.assert_allclose(fit.cv.rmsep.iloc[0], np.sqrt(squares), rtol=tolerance)


@pytest.mark.parametrize("seed", range(120))
def test_random_problem(seed):
    rng = np.random.default_rng(seed)
    n, p, q = rng.integers(8, 22), rng.integers(3, 24), rng.choice([1, 1, 2, 3])
    X, Y = spread(rng, n, p, q, condition=rng.choice([3, 1e2, 1e4, 1e6, 1e8]))
    intercept, ncomp = rng.random() < 0.85, min(6, n - 1, p)
    common = {
        "scale": bool(rng.random() < 0.3),
        "weights": rng.uniform(1, 3, n) if rng.random() < 0.3 else None,
    }
    kind, gamma = rng.choice(["cr"] * 5 + ["cpr", "ridge", "delta"]), rng.choice(GAMMAS)
    own = {"deflate": bool(rng.random() < 0.4)} if kind in ("cr", "delta") else {}
    args, cv = framed(X, Y, intercept), "loo" if rng.random() < 0.5 else 3
    if kind == "ridge":
        fit = ridge(*args, eta=rng.choice([0, 1e-9, 1e-4, 0.1, 0.45]), cv=cv, **common)
    elif kind == "delta":
        eta = rng.choice([0, 1e-9, 1e-4, 0.1, 0.45, 0.6, 0.99])
        ncomp = min(ncomp, q) if eta == 0 and q > 1 else ncomp
        fit = cr(*args, eta=eta, ncomp=ncomp, cv=cv, **own, **common)
    elif kind == "cpr":
        fit = cpr(*args, min(gamma, 1.5), ncomp, cv=cv, **common)
    else:
        ncomp = min(ncomp, q) if gamma == 0 and q > 1 else ncomp
        fit = cr(*args, gamma, ncomp, cv=cv, **own, **common)
    value = {"delta": fit.delta} if kind in ("ridge", "delta") else {"gamma": fit.gamma}
    method = "cr" if kind == "delta" else kind
    check(fit, X, Y, method=method, intercept=intercept, **value, **own, **common)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("gamma", [0.2, 1, 4])
@pytest.mark.parametrize(("n", "p"), [(20, 60), (90, 7)])
def test_large_means_cost_no_digits(n, p, gamma, scale):
    X, Y = spread(np.random.default_rng(n), n, p)
    shifted = X + 1e6 * X.std(axis=0)
    X = shifted - shifted[0]  # exactly the data that the shifted copy holds
    fit = cr(*framed(shifted, Y + 1e3), gamma, 4, scale=scale, cv=5)
    held = slow.cross_validate(X, Y, 4, splits_of(fit), gamma=gamma, scale=scale)
    assert gap(fit.cv.predictions - 1e3 - Y.mean(), held[-1] - Y.mean()) < 1e-9


@pytest.mark.parametrize("q", [1, 3])
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("condition", [30, 1e8])
@pytest.mark.parametrize(("n", "p"), [(24, 70), (150, 9), (40, 36)])
def test_routes_meant_for_large_data(monkeypatch, n, p, condition, scale, q):
    """Shrink every threshold, so that small data is treated as large."""
    monkeypatch.setattr(problem, "_CHEAP_SVD", 0)
    monkeypatch.setattr(observations, "_SLAB", 200)
    monkeypatch.setattr(job, "_CHUNK", 500)
    monkeypatch.setattr(surface, "_KEPT", 0)
    rng = np.random.default_rng(p)
    X, Y = spread(rng, n, p, q, condition)
    common = {"scale": scale, "weights": rng.uniform(1, 2, n)}
    for gamma, ncomp, deflate in [(1, 1, False), (1, 5, False), (1, 5, True), (0.3, 3, False)]:
        fit = cr(*framed(X, Y), gamma, ncomp, deflate=deflate, cv=4, **common)
        check(fit, X, Y, gamma=gamma, deflate=deflate, **common)


@pytest.mark.parametrize("condition", [10, 1e8])
@pytest.mark.parametrize(("n", "p"), [(14, 30), (30, 5)])
def test_repeated_rows_and_a_row_of_leverage_one(n, p, condition):
    X, Y = spread(np.random.default_rng(1), n, p, condition=condition)
    rest = np.arange(n) != 5
    X[1], X[:, 0] = X[2], ~rest
    cases = [(cr(*framed(X, Y), g, 3), {"gamma": g}) for g in (0, 0.3, 1, 2)]
    cases += [(ridge(*framed(X, Y), d), {"delta": d, "method": "ridge"}) for d in (0.0, 0.01)]
    for fit, settings in cases:
        held = slow.cross_validate(X, Y, fit.ncomp, splits_of(fit), **settings)[-1]
        # Without row 5 the first column is constant, and must count for exactly nothing.
        held[5] = slow.fit(X[rest, 1:], Y[rest], fit.ncomp, **settings).predict(X[5:6, 1:])[-1]
        assert gap(fit.cv.predictions, held) < 1e-6


def replicated(seed, apart):
    """Wide noise in which each row has a twin, this far from it."""
    rng = np.random.default_rng(seed)
    X, Y = rng.normal(size=(40, 1200)), rng.normal(size=(40, 1))
    X[20:] = X[:20] + apart * X[20:]
    return X, Y


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("cv", [5, "loo"])
@pytest.mark.parametrize("apart", [0, 1])
def test_wide_pls_stays_exact_after_it_has_converged(monkeypatch, apart, cv, seed):
    """Replicates leave a residual that no factor can fit, but rounding error in a kernel could."""
    monkeypatch.setattr(problem, "_CHEAP_SVD", 0)
    X, Y = replicated(seed, apart)
    for ncomp in (7, 9, 11, 16):
        check(pls(*framed(X, Y), ncomp, cv=cv), X, Y, gamma=1)


@pytest.mark.parametrize("cv", [5, "loo"])
@pytest.mark.parametrize("apart", [1e-7, 1e-6, 1e-4])
def test_pls_alone_agrees_with_pls_in_a_grid_on_nearly_repeated_rows(apart, cv):
    """A grid factorises each fold. The slow reference is no judge here: it keeps two digits."""
    X, Y = replicated(0, apart)
    for ncomp in (7, 9, 11, 16):
        alone, grid = (cr(*framed(X, Y), g, range(ncomp + 1), cv=cv) for g in (1, [1, np.inf]))
        np.testing.assert_allclose(alone.cv.rmsep.loc[1], grid.cv.rmsep.loc[1], rtol=1e-6)


def test_a_wild_row_does_not_spoil_wide_pls():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(40, 1200)), rng.normal(size=(40, 1))
    X[0] *= 100
    check(pls(*framed(X, Y), 20, cv=5), X, Y, gamma=1)


def test_a_grid_gives_what_its_values_give_alone():
    X, Y = spread(np.random.default_rng(2), 25, 40, condition=1e4)
    gammas = [2, 0, np.inf, 0.05, 1, 0.7, 50]
    alone = pd.concat(cr(*framed(X, Y), gamma, 6).cv.rmsep for gamma in gammas)
    np.testing.assert_allclose(cr(*framed(X, Y), gammas, range(7)).cv.rmsep, alone, rtol=1e-7)


@pytest.mark.parametrize("seed", range(12))
def test_no_optimiser_finds_a_better_direction(seed):
    rng = np.random.default_rng(seed)
    X, Y = spread(rng, 15, 6, q=1 + seed % 2, condition=1e3)
    gamma = [0.1, 0.3, 0.5, 0.8, 1.5, 6][seed // 2]
    directions = cr(*framed(X, Y), gamma, 3).directions.to_numpy().T
    for k, direction in enumerate(directions):
        rival = slow.best_criterion(X, Y, gamma, directions[:k])
        assert slow.criterion(X, Y, direction, gamma) >= rival - 1e-9


def test_an_outlier_in_y_does_not_spoil_its_own_fold():
    X, Y = spread(np.random.default_rng(3), 20, 6)
    wild = Y.copy()
    wild[4] = 1e7
    held = [pls(*framed(X, y), 3).cv.predictions.iloc[4] for y in (Y, wild)]
    assert held[1] == pytest.approx(held[0], rel=1e-9)


@pytest.mark.parametrize("deflate", [False, True])
@pytest.mark.parametrize("gamma", [0.05, 0.6, 1, 2.5])
@pytest.mark.parametrize(("n", "p", "q"), [(30, 12, 10), (24, 10, 40), (16, 30, 25), (40, 6, 50)])
def test_many_responses(n, p, q, gamma, deflate):
    X, Y = spread(np.random.default_rng(q), n, p, q, condition=1e3)
    check(cr(*framed(X, Y), gamma, 5, deflate=deflate, cv=3), X, Y, gamma=gamma, deflate=deflate)


@pytest.mark.parametrize("noise", [1e-3, 1e-4, 1e-5, 1e-7])
@pytest.mark.parametrize("cv", [4, "loo"])
def test_very_smooth_spectra(noise, cv):
    """Their kernels range from sound to useless, and must tell which they are."""
    data = spectra.simulate(80 if cv == 4 else 40, 150, noise)
    X, Y = data.to_numpy()[:, 1:], data.to_numpy()[:, :1]
    check(cr("y ~ .", data, 0, 1, cv=cv), X, Y, gamma=0)
    check(cr("y ~ .", data, 1e-3, 2, cv=cv, scale=True), X, Y, gamma=1e-3, scale=True)
