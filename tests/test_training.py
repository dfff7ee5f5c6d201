"""Training on some rows: what is projected out, what is learned, and what needs no rows at all."""

import pickle
import typing
from dataclasses import dataclass
from typing import ClassVar

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import contreg
import slow
from cases import DATA, METHODS, framed, gap, splits_of, spread
from contreg import cr, pls
from contreg.api import run
from contreg.core import fit as fits
from contreg.core.method import Method
from contreg.core.methods import factors
from contreg.core.methods.continuum import Continuum
from contreg.core.parameter import Parameter
from contreg.core.preparation import prepare
from contreg.core.projection import Projection
from contreg.core.scaling import Scaling
from contreg.core.training import Lesson, Trainer
from contreg.validation.study import Study
from contreg.validation.surface import cross_validate

HALD = DATA["hald"]
METHOD = Continuum(np.array([0.4]))


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("p", [7, 40])
def test_projecting_terms_out_is_the_two_step_fit(p, scale):
    rng = np.random.default_rng(p)
    (X, Y), weights = spread(rng, 25, p, 2), rng.uniform(1, 2, 25)
    problem = prepare(X.copy(), Y, weights, Projection(True, (0, 1), (2,)), Scaling(scale))
    F, root = np.column_stack([np.ones(25), X[:, :2]]), np.sqrt(weights)[:, None]
    of_x, of_y = (np.linalg.lstsq(F * root, A * root)[0] for A in (X[:, 3:], Y - X[:, 2:3]))
    left = X[:, 3:] - F @ of_x, Y - X[:, 2:3] - F @ of_y
    slopes = slow.fit(*left, 2, gamma=0.4, scale=scale, weights=weights).slopes[-1]
    expected = np.vstack([of_y - of_x @ slopes, [1, 1], slopes])
    assert gap(fits.fit(problem, METHOD, 2).params, expected) < 1e-9


def test_a_step_may_reweight_rows_and_pick_predictors():
    X, Y = spread(np.random.default_rng(0), 24, 9)

    def learn(rows, responses):
        best = np.sort(np.argsort(-np.abs(np.corrcoef(responses[rows, 0], X[rows].T)[0, 1:]))[:4])
        weights = 1 + 1 / (1 + np.abs(responses[:, 0] - np.median(responses[rows])))
        return Lesson(X[:, best], Projection(), np.asarray, list(map(str, best)), weights)

    study = Study(Trainer(prepare(X.copy(), Y), learn), np.arange(24) % 4)
    held = cross_validate(study, METHOD, 2).held_out(0, 2) + Y.mean()
    for fold in range(4):
        train, test = study.splits.train(fold), study.splits.test(fold)
        lesson = learn(train, Y)
        model = slow.fit(lesson.X[train], Y[train], 2, gamma=0.4, weights=lesson.weights[train])
        assert gap(held[6 * fold : 6 * fold + 6], model.predict(lesson.X[test])[-1]) < 1e-9


def plus_limits(refit, data, splits, new, level):
    """CV+ from its definition."""
    lower, upper = [], []
    for train, test in splits:
        model = refit(data.iloc[train])
        errors = np.abs(data["y"].iloc[test] - model.predict(data.iloc[test])).to_numpy()
        lower.append(model.predict(new).to_numpy() - errors[:, None])
        upper.append(model.predict(new).to_numpy() + errors[:, None])
    rank = int(np.ceil(level * (len(data) + 1)))
    return np.array([np.sort(np.vstack(lower), 0)[-rank], np.sort(np.vstack(upper), 0)[rank - 1]]).T


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("method", ["cv+", "jackknife+"])
def test_the_plus_intervals_relearn_the_terms(method, scale):
    def refit(rows):
        return pls("y ~ bs(x1, df=4) + poly(x2, 2)", rows, 2, cv=4, scale=scale)

    fit, new = refit(HALD), HALD.head(4) + 0.5
    splits = splits_of(fit) if method == "cv+" else slow.leave_one_out(13)
    for given, rows in [(new, new), (None, HALD)]:
        found = fit.predict(given, interval="prediction", method=method, level=0.8)
        assert gap(found[["lower", "upper"]], plus_limits(refit, HALD, splits, rows, 0.8)) < 1e-9


@pytest.mark.parametrize("decimals", [0, 12])
def test_cv_plus_on_many_rows_is_its_definition(decimals):
    rng = np.random.default_rng(0)
    formula, data = framed(
        rng.normal(size=(700, 2)).round(decimals), rng.normal(size=700).round(decimals)
    )
    fit, new = (
        pls(formula, data, 1, cv=3),
        data.head(50).assign(x0=lambda d: d.x0.where(d.index != 7)),
    )
    found = fit.predict(new, interval="prediction", method="cv+")[["lower", "upper"]]
    expected = plus_limits(lambda rows: pls(formula, rows, 1), data, splits_of(fit), new, 0.95)
    np.testing.assert_allclose(found, expected, rtol=1e-10)


@dataclass(frozen=True, eq=False)
class Capped(Method):
    """A whole method: PLS on eigenvalues that are cut off at a share of the largest."""

    parameters: ClassVar = (Parameter("cap", "κ", 0, 1, "0 to 1", ((1, "PLS"),)),)
    title = "Capped regression"

    def path(self, batch, ncomp):
        def rule(stage):
            capped = np.minimum(stage.lam, stage.values[:, None])[:, None]
            return factors.covariance_score(stage.residual, capped), np.full(len(capped), np.nan)

        return factors.extract(batch, self.values, ncomp, rule)

    def default_grid(self, problem):
        return np.geomspace(1e-3, 1, 7)


def test_a_method_is_one_class(tmp_path):
    def capped(cap=None, ncomp=None):
        return run("y ~ .", HALD, Capped(np.empty(0)), "cap", cap, ncomp, {"env": {}})

    fit = capped()
    assert fit.cv.rmsep.index.name == fit.trace().parameter == "cap"
    assert "best of 7 by cross-validation" in str(fit.summary())
    assert gap(fit.at(cap=1, ncomp=2).params, pls("y ~ .", HALD, 2).params) < 1e-10
    assert list(fit.nested_cv().choices) == ["cap", "ncomp"]
    assert np.isfinite(fit.conf_int()).all(axis=None) and (fit.bse > 0).all()
    plt.switch_backend("agg")
    assert fit.plot("surface").get_xlabel() == fit.plot("trace").get_xlabel() == "cap (κ)"
    assert len(fit.plot().axes) >= 4
    plt.close("all")
    fit.save(tmp_path / "model")
    for model in contreg.load(tmp_path / "model"), pickle.loads(pickle.dumps(fit)):
        pd.testing.assert_frame_equal(
            *(m.predict(HALD, interval="prediction") for m in (model, fit))
        )
    with pytest.raises(ValueError, match="cap=2 is out of range. Use a value from 0 to 1"):
        capped(2)
    with pytest.raises(ValueError, match="not set by gamma. Give cap"):
        fit.at(gamma=1)


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("p", [5, 30])
def test_scale_y_is_the_fit_to_standardised_responses(name, p):
    X, Y = spread(np.random.default_rng(p), 20, p, 3)
    Y, method = Y * [1, 1e3, 1e-3], METHODS[name]

    def by_hand(train, test):
        spreads = Y[train].std(axis=0, ddof=1)
        model = method(*framed(X[train], Y[train] / spreads))
        return model.predict(framed(X[test], Y[test])[1]).to_numpy() * spreads

    fit, rows = method(*framed(X, Y), scale_y=True, cv=4), np.arange(20)
    assert gap(fit.fittedvalues / Y.std(axis=0), by_hand(rows, rows) / Y.std(axis=0)) < 1e-7
    for train, test in splits_of(fit):
        found = fit.cv.predictions.iloc[test]
        assert gap(found / Y.std(axis=0), by_hand(train, test) / Y.std(axis=0)) < 1e-7


@pytest.mark.parametrize("function", [cr, pls, contreg.compare])
def test_the_annotations_can_be_read(function):
    assert typing.get_type_hints(function)["return"] in (contreg.Result, contreg.Comparison)


@pytest.mark.parametrize("method", [cr, pls, contreg.ridge])
def test_with_scale_y_no_unit_of_a_response_matters(method):
    X, Y = spread(np.random.default_rng(0), 30, 6, 3)
    fit, other = (method(*framed(X, Y * unit), scale_y=True) for unit in (1, [1e4, 1, 1e-3]))
    assert gap(other.params / [1e4, 1, 1e-3], fit.params) < 1e-6
    assert gap(other.cv.rmsep, fit.cv.rmsep) < 1e-6
    assert gap(other.cv["y0"].rmsep, 1e4 * fit.cv["y0"].rmsep) < 1e-6
    np.testing.assert_allclose(other.summary().factors, fit.summary().factors, rtol=1e-6)
    assert other.nested_cv(3).rmsep == pytest.approx(fit.nested_cv(3).rmsep)
