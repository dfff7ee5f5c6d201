"""Each fast route against the plain one, and that it is the one taken for its kind of data."""

import numpy as np
import pytest

import designs
from cases import gap, spread
from contreg.core import fit as fits
from contreg.core.methods.continuum import Continuum
from contreg.core.methods.ridge import Ridge
from contreg.core.preparation import prepare
from contreg.core.projection import Projection
from contreg.core.refit import engine, routes
from contreg.core.refit.job import Job
from contreg.core.refit.operators import Form, Products
from contreg.core.scaling import Scaling
from contreg.core.splits import Splits
from contreg.core.training import Trainer

GRID, PLS = Continuum(np.array([0.2, 1, 3, np.inf])), Continuum(np.ones(1))
RIDGE = Ridge(np.array([0, 1e-3, 1.0]))
PROJECTIONS = [Projection(), Projection(False), Projection(True, (0, 2), (1,))]

# The route, then the rows, predictors, condition and folds (0 for leave-one-out) that it is for.
KINDS = [
    ("krylov", PLS, 30, 8, 30, 0),
    ("krylov", PLS, 40, 300, 10, 4),
    ("krylov", PLS, 200, 9, 30, 4),
    ("ridge leverages", RIDGE, 30, 8, 1e3, 0),
    ("ridge leverages", RIDGE, 20, 50, 1e3, 0),
    ("downdate", GRID, 30, 8, 1e6, 0),
    ("downdate", GRID, 20, 50, 1e6, 0),
    ("gram", GRID, 60, 8, 30, 4),
    ("whitened gram", GRID, 60, 14, 1e6, 4),
    ("kernel", GRID, 20, 50, 30, 4),
    ("scores", GRID, 20, 50, 1e6, 4),
]


@pytest.fixture(autouse=True)
def fast_routes(monkeypatch, pytestconfig):
    monkeypatch.setattr(routes, "SHORTCUTS", pytestconfig.fast_routes[0])
    monkeypatch.setattr(routes, "REDUCTIONS", pytestconfig.fast_routes[1])


def make_job(X, Y, folds, predicts=True, projection=PROJECTIONS[0], weights=None, **scaling):
    labels = np.arange(len(X)) % (folds or len(X))
    problem = prepare(X.copy(), Y, weights, projection, Scaling(**scaling))
    return Job(Trainer(problem), Splits.from_labels(labels[None]), predicts)


def run(job, method, ncomp):
    """The values in the order of the folds, and the routes that made them."""
    values, taken = {}, set()
    for block in engine.refit(job, method, ncomp):
        sizes = job.splits.sizes[block.folds] if job.predicts else np.ones(len(block.folds), int)
        values |= dict(zip(block.folds, np.split(block.values, sizes.cumsum()), strict=False))
        taken |= block.routes
    return np.concatenate([values[fold] for fold in range(len(job.splits))]), taken


def run_plainly(monkeypatch, job, method, ncomp):
    with monkeypatch.context() as patch:
        patch.setattr(routes, "SHORTCUTS", ())
        patch.setattr(routes, "REDUCTIONS", ())
        values, taken = run(job, method, ncomp)
    assert taken == {"plain"}
    return values


def test_every_route_is_covered_here():
    assert {route.name for route in routes.SHORTCUTS + routes.REDUCTIONS} == {
        kind[0] for kind in KINDS
    }


@pytest.mark.parametrize("projection", PROJECTIONS, ids=["intercept", "none", "unshrunk"])
@pytest.mark.parametrize(("predicts", "q"), [(True, 1), (True, 2), (False, 1), (False, 2)])
@pytest.mark.parametrize(("route", "method", "n", "p", "condition", "folds"), KINDS)
def test_the_route_is_taken_and_agrees_with_the_plain_one(
    monkeypatch, route, method, n, p, condition, folds, predicts, q, projection
):
    rng = np.random.default_rng(n + p)
    X, Y = spread(rng, n, p, q, condition)
    X = X if projection.intercept else X - 0.99 * X.mean(axis=0)
    X[:, projection.aside] = rng.normal(3, size=(n, len(projection.aside)))
    weights = rng.uniform(0.3, 2, n) if q == 2 else None
    job = make_job(X, Y, folds, predicts, projection, weights, responses=q == 2)
    ncomp = 1 if method is RIDGE else 4
    values, taken = run(job, method, ncomp)
    assert taken == {route if predicts or method is not RIDGE else "downdate"}
    assert gap(values, run_plainly(monkeypatch, job, method, ncomp)) < 1e-7


@pytest.mark.parametrize("projection", PROJECTIONS, ids=["intercept", "none", "unshrunk"])
@pytest.mark.parametrize("scales", [False, True])
@pytest.mark.parametrize("form", Form)
def test_each_form_of_product(monkeypatch, form, scales, projection):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(1, size=(36, 9)), rng.normal(size=(36, 1))
    monkeypatch.setattr(Products, "of", lambda job, ncomp: Products(job, ncomp, form))
    scales &= form not in (Form.KERNEL, Form.DIAGONAL)  # which serve unscaled jobs only
    weights = rng.uniform(0.3, 2, 36)
    job = make_job(X, Y, 7, True, projection, weights, scales=scales, anew=scales)
    values, taken = run(job, PLS, 3)
    assert taken == {"krylov"}
    assert gap(values, run_plainly(monkeypatch, job, PLS, 3)) < 1e-9


@pytest.mark.parametrize("projection", PROJECTIONS, ids=["intercept", "none", "unshrunk"])
@pytest.mark.parametrize(("n", "p"), [(3000, 70), (100, 1200)])
def test_a_large_pls_fit_needs_no_decomposition(monkeypatch, n, p, projection):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(1, size=(n, p)) * rng.uniform(0.1, 1, p), rng.normal(size=(n, 2))
    problem = prepare(X, Y, None, projection, Scaling(responses=True))
    quick = fits.fit(problem, PLS, 5)
    assert "spectrum" not in vars(problem)
    monkeypatch.setattr(routes, "SHORTCUTS", ())
    assert gap(quick.params, fits.fit(problem, PLS, 5).params) < 1e-9


def test_rows_of_a_factor_are_not_downdated_wrongly():
    codes, y = np.repeat(np.arange(4), [3, 4, 3, 3]), np.arange(13.0) ** 2 % 7
    job = make_job(designs.dummies(codes), y[:, None], 0)
    held = run(job, Continuum(np.zeros(1)), 1)[0][:, 0, 1, 0] + y.mean()
    means_of_the_others = [
        (y[codes == c].sum() - v) / (sum(codes == c) - 1) for c, v in zip(codes, y, strict=True)
    ]
    assert held[5] == pytest.approx(5 / 3)
    assert gap(held, means_of_the_others) < 1e-12


@pytest.mark.parametrize("seed", range(91))  # each kind of design with each method
def test_held_out_predictions_are_those_of_explicit_refits(seed):
    design, worst = designs.worst_gap(seed, largest=120, checked=8)
    assert worst < 1e-6, design


def test_a_job_changes_nothing_that_it_is_given():
    X, Y = spread(np.random.default_rng(0), 200, 6)
    Y[3] = 1e7  # which sends one fold by the plain route
    job = make_job(X, Y, 4)
    arrays = [*vars(job.totals).values(), job.problem.gram, job.problem.rows.Z, job.problem.rows.Y]
    for array in arrays:
        array.flags.writeable = False
    gram, (first, taken) = job.problem.gram, run(job, GRID, 3)
    assert taken == {"gram", "plain"} and job.problem.gram is gram
    np.testing.assert_array_equal(run(job, GRID, 3)[0], first)
