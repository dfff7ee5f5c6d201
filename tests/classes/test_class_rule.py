"""The discriminant rule, against scikit-learn, its definition, and explicit refits."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn import datasets as toys
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from statsmodels.datasets import spector

from contreg import Result, cpr, cr, datasets, folds, lsrr, ols, pcr, pls, ridge
from contreg.validation import brier
from labelled import blobs, frame_of, predictors

WINE = datasets.load("wine")


def textbook(features, labels, new, priors, penalty=0.0):
    """Log-likelihoods plus log priors, with the pooled covariance of maximum likelihood."""
    means = features.groupby(labels.to_numpy()).mean()
    within = (features - means.loc[labels].to_numpy()).to_numpy()
    covariance = (within.T @ within + penalty * np.eye(within.shape[1])) / len(within)
    slopes = np.linalg.solve(covariance, means.T)
    return new.to_numpy() @ slopes - np.vecdot(means.to_numpy(), slopes.T) / 2 + np.log(priors)


@pytest.mark.parametrize("load", [toys.load_wine, toys.load_breast_cancer, toys.load_digits])
@pytest.mark.parametrize("uneven", [False, True])
def test_least_squares_gives_the_labels_of_scikit_learn(load, uneven):
    X, y = load(return_X_y=True)
    q, data = y.max() + 1, frame_of(X, y)
    priors = np.geomspace(1, 30, q) / np.geomspace(1, 30, q).sum() if uneven else None
    fit = cr("factor(y) ~ .", data[::2], gamma=0, ncomp=q - 1, priors=priors)
    expected = LinearDiscriminantAnalysis(priors=priors).fit(X[::2], y[::2]).predict(X[1::2])
    assert_array_equal(fit.predict(data[1::2]), expected)
    assert_array_equal(fit.predict(data[1::2], type="probability").idxmax(axis=1), expected)


@pytest.mark.parametrize("effect", [0.0, 0.3])
@pytest.mark.parametrize("method", [ols, lambda *given: ridge(*given, delta=0)])
def test_the_textbook_labels_stay_however_cold_the_probabilities(method, effect):
    data, new = blobs([40, 12, 8], 30, effect), blobs([300] * 3, 30, effect, seed=1)
    fit, priors = method("y ~ .", data), np.array([40, 12, 8]) / 60
    scores = textbook(predictors(data), data.y, predictors(new), priors)
    probabilities = fit.predict(new, type="probability")
    assert_array_equal(fit.predict(new), fit.classes[scores.argmax(axis=1)])
    assert_array_equal(fit.predict(new), probabilities.idxmax(axis=1))
    minority = fit.predict(new) != "a"
    assert probabilities[minority].max(axis=1).mean() < 0.7
    assert softmax(scores, axis=1)[minority].max(axis=1).mean() > 0.8


@pytest.mark.parametrize("effect", [0.0, 0.3])
def test_least_squares_on_many_rows_gives_the_textbook_probabilities(effect):
    data = blobs([900, 100], 3, effect)
    expected = softmax(textbook(predictors(data), data.y, predictors(data), [0.9, 0.1]), axis=1)
    assert_allclose(ols("y ~ .", data).predict(type="probability"), expected, atol=0.02)


@pytest.mark.parametrize("sizes", [[130, 60], [40, 12, 8]])
def test_least_squares_tempers_the_whole_posterior(sizes):
    data = blobs(sizes, 9, 0.25)
    fit = ols("y ~ .", data)
    found = np.diff(np.log(fit.predict(type="probability")))
    expected = np.diff(textbook(predictors(data), data.y, predictors(data), fit.priors.to_numpy()))
    assert 0.2 < fit._classifier.power < 1.2
    assert_allclose(found, fit._classifier.power * expected, atol=1e-5)
    for fold in range(10):
        train, test = data[fit.cv.folds != fold], data[fit.cv.folds == fold]
        scores = textbook(predictors(train), train.y, predictors(test), fit.priors.to_numpy())
        assert_array_equal(fit.cv.predictions[test.index], fit.classes[scores.argmax(axis=1)])


@pytest.mark.parametrize("method", [cr, ols, pls, ridge])
def test_a_small_weak_table_has_smooth_probabilities_that_at_repeats(method):
    grades = spector.load_pandas().data
    fit = method("factor(GRADE) ~ .", grades)
    found, table = fit.predict(type="probability"), fit.discriminant
    logs = table.iloc[0] + grades.drop(columns="GRADE") @ table.iloc[1:]
    assert_allclose(found, softmax(logs, axis=1), atol=1e-10)
    assert found[1].round(6).nunique() == len(grades)
    assert found[1].max() > 0.65
    assert_allclose(fit.at(ncomp=fit.ncomp).predict(type="probability"), found, atol=1e-8)


@pytest.mark.parametrize("scale", [False, True])
def test_pls_gives_the_scores_of_simpls_in_r(scale):
    table = pd.read_csv(Path(__file__).with_name("wine_scores.csv"), index_col="row")
    expected = table[table.pop("scale") == scale]
    scores = cr("cultivar ~ .", WINE, gamma=1, ncomp=4, scale=scale).scores
    found = (scores / np.linalg.norm(scores, axis=0)).loc[expected.index].to_numpy()
    assert_allclose(found * np.sign(found[0] * expected.iloc[0].to_numpy()), expected, atol=1e-9)


def is_tempered(fit, new, scores, priors):
    """The log odds are one positive multiple of the textbook's log-likelihood ratios."""
    found = np.log(fit.predict(new, type="probability").to_numpy() / priors)
    found, expected = (np.diff(logs, axis=1).ravel() for logs in (found, scores - np.log(priors)))
    multiple = found @ expected / (expected @ expected)
    return 0.1 < multiple < 10 and np.allclose(found, multiple * expected, atol=1e-4)


@pytest.mark.parametrize("gamma", [0.3, 1, 3, np.inf])
def test_the_rule_is_discriminant_analysis_of_factors_and_unshrunk_terms(gamma):
    data, priors = blobs([30, 20, 10], 12, 0.7), np.array([0.2, 0.3, 0.5])
    fit = cr("y ~ . + unshrunk(x0)", data, gamma, 3, priors=priors)
    features = fit.scores.assign(x0=data.x0)
    assert is_tempered(fit, data, textbook(features, data.y, features, priors), priors)


def test_ridge_is_penalised_discriminant_analysis():
    data, priors = blobs([30, 20, 10], 80, 0.4), np.array([3, 2, 1]) / 6
    new = blobs([10] * 3, 80, 0.4, seed=1)
    scores = textbook(predictors(data), data.y, predictors(new), priors, penalty=200)
    assert is_tempered(ridge("y ~ .", data, 200), new, scores, priors)


def test_a_middle_class_is_not_masked():
    rng, y = np.random.default_rng(0), np.repeat([0, 1, 2], 100)
    data = frame_of(5.0 * y[:, None] + rng.normal(size=(300, 2)), y)
    fit = pls("factor(y) ~ .", data, ncomp=1)
    indicators = fit.params.iloc[0] + predictors(data) @ fit.params.iloc[1:]
    assert (indicators.idxmax(axis=1)[y == 1] == 1).mean() < 0.2
    assert fit.cv.by_class.loc[1, "recall"] > 0.97


def test_the_discriminant_gives_the_probabilities():
    fit = pls("cultivar ~ .", WINE, priors="equal")
    table = fit.discriminant
    logs = table.iloc[0] + WINE.drop(columns="cultivar") @ table.iloc[1:]
    assert_allclose(softmax(logs, axis=1), fit.predict(type="probability"), atol=1e-10)
    assert_allclose(table.sum(axis=1), 0, atol=1e-10)


METHODS = {
    "cr": (cr, {"gamma": 0.4, "ncomp": 3}),
    "above": (cr, {"gamma": 2, "ncomp": 3}),
    "pls": (pls, {"ncomp": 3}),
    "nipals": (pls, {"ncomp": 3, "deflate": True}),
    "pcr": (pcr, {"ncomp": 4}),
    "cpr": (cpr, {"gamma": 0.5, "ncomp": 2}),
    "ridge": (ridge, {"delta": 9.0}),
    "lsrr": (lsrr, {"delta": 9.0}),
    "ols": (ols, {}),
}
SETTINGS = [
    ("y ~ .", [40, 25, 15], 5, {"cv": 3}),
    ("y ~ .", [6, 5, 4], 6, {"cv": "loo"}),
    ("y ~ . + unshrunk(x0)", [6, 5, 4], 40, {"cv": "loo", "weights": "w"}),
    ("y ~ . + unshrunk(x0)", [15, 12, 9], 50, {"cv": 3, "scale": True, "scale_y": True}),
    ("y ~ . + scale(x1):x2", [15, 12, 9], 8, {"cv": folds(2, repeats=2), "weights": "w"}),
    ("y ~ .", [15, 12, 9], 20, {"cv": 3, "keep": 6}),
]


@pytest.mark.parametrize(("formula", "sizes", "p", "options"), SETTINGS)
@pytest.mark.parametrize("name", METHODS)
def test_held_out_evidence_equals_explicit_refits(name, formula, sizes, p, options):
    (method, setting), data = METHODS[name], blobs(sizes, p, 0.8)
    if "weights" in options:
        data["w"] = np.resize([1, 2, 0.5], len(data))
    fit = method(formula, data, **setting, **options)
    splits, held = fit.analysis.study.splits, fit.cv._calibrated.held_out.values[0]
    for fold in range(3):
        train, test = data.iloc[splits.train(fold)], data.iloc[splits.test(fold)]
        refit = method(formula, train, **setting, **options | {"cv": 2}, priors=fit.priors)
        indicators = Result(refit.analysis).predict(test).to_numpy()
        expected = refit._classifier.evidence(indicators)
        assert_allclose(held[:, splits.owners == fold], expected, atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"priors": "equal"}, {"cv": folds(4, repeats=2)}])
def test_the_table_holds_the_score_of_the_held_out_probabilities(options):
    data = blobs([40, 25, 15], 8, 0.5)
    fit = cr("y ~ .", data, **options)
    for gamma, ncomp in [(0, 0), (0, 2), (1, 1), (np.inf, 5)]:
        other = cr("y ~ .", data, gamma, ncomp, **options)
        assert other.cv.chosen["brier"] == pytest.approx(fit.cv.brier.loc[gamma, ncomp], rel=1e-6)
    if "cv" not in options:
        losses = ((fit.cv.probabilities - pd.get_dummies(data.y)) ** 2).sum(axis=1)
        expected = losses.groupby(data.y).mean() @ fit.priors
        assert fit.cv.chosen["brier"] == pytest.approx(expected)


def test_a_surface_too_large_to_keep_gives_the_same(monkeypatch):
    expected = cr("cultivar ~ .", WINE, [0.1, 1])
    monkeypatch.setattr("contreg.validation.surface._KEPT", 10)
    fit = cr("cultivar ~ .", WINE, [0.1, 1])
    assert fit.analysis.tuning.surface.blocks is None
    assert_allclose(fit.cv.brier, expected.cv.brier, rtol=1e-6)
    assert_allclose(fit.cv.probabilities, expected.cv.probabilities, atol=1e-6)


def test_a_search_of_many_rows_judges_a_sample_and_reports_on_all(monkeypatch):
    data = blobs([9000, 2900, 100], 6, 0.5)
    fit = pls("y ~ .", data)
    panel = brier.Panel.of(fit.analysis.study, fit.priors.to_numpy())
    assert_allclose(np.bincount(fit.analysis.study.codes[panel.rows]), [1000, 1000, 100], rtol=0.05)
    assert fit.cv.confusion.sum(axis=1).tolist() == [9000, 2900, 100]
    sampled, error = fit.cv.brier, fit.analysis.tuning.surface.standard_error(0, fit.ncomp)
    monkeypatch.setattr(brier, "JUDGED", len(data))
    whole = pls("y ~ .", data, fit.ncomp)
    assert whole.cv.brier.iloc[0, -1] == pytest.approx(fit.cv.chosen["brier"], rel=0.01)
    assert abs(sampled.loc[1, fit.ncomp] - fit.cv.chosen["brier"]) < 3 * error
    assert fit.cv.se < error < 3 * fit.cv.se


@pytest.mark.parametrize("method", [cr, pls, ols])
def test_a_signal_too_faint_for_the_sample_is_found_in_all_rows(method):
    data = blobs([70_000, 30_000], 5, 0.0)
    data["x0"] += 0.06 * (data.y == "b")
    table = method("y ~ .", data).discriminant
    expected = LinearDiscriminantAnalysis().fit(predictors(data), data.y).coef_[0, 0]
    assert table.b["x0"] - table.a["x0"] == pytest.approx(expected, rel=0.15)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ .", {}),
        ("y ~ . + unshrunk(x1)", {"weights": "w", "priors": "equal"}),
        ("y ~ . - x1 + scale(x1)", {"weights": "w", "cv": folds(3, repeats=2)}),
        ("y ~ .", {"groups": np.arange(12_000) % 6}),
    ],
)
def test_the_sample_is_calibrated_as_all_rows_would_be(formula, options, monkeypatch):
    data = blobs([8000, 3500, 500], 4, 0.07)
    if "weights" in options:
        data["w"] = np.resize([1, 2, 0.5], len(data))
    sampled = pls(formula, data, 2, **options).cv._calibrated
    found, sample, whole = sampled.classifier.temperature, sampled._judged[1], sampled.held_out
    means = [
        [e.centred()[0] @ (e.weights * (e.codes == k)) for k in range(3)] for e in (sample, whole)
    ]
    assert_allclose(*means, atol=1e-3 * np.abs(means).max())
    monkeypatch.setattr(brier, "JUDGED", 10**6)
    error = np.sqrt(2 / sampled._judged[0].support.count)  # of the sample's variance
    expected = pls(formula, data, 2, **options)._classifier.temperature
    assert found == pytest.approx(expected, rel=3 * error)


@pytest.mark.parametrize("row", [0, 1, 2])
def test_a_wild_row_does_not_move_the_sample(row):
    data, new = blobs([6000, 6000], 4, 0.5), blobs([500, 500], 4, 0.5, seed=1)
    expected = ols("y ~ . - x0", data).evaluate(new).brier
    data.loc[row, "x0"] = 1e7
    assert ols("y ~ .", data).evaluate(new).brier == pytest.approx(expected, abs=0.01)


def test_many_rows_of_few_groups_are_no_evidence():
    rng, groups, gaps = np.random.default_rng(0), np.arange(8000) // 500, []
    for _ in range(5):
        X = rng.normal(size=(16, 30))[groups] + rng.normal(size=(8000, 30))
        fit = pls("factor(y) ~ .", frame_of(X, groups % 2), 2, groups=groups)
        gaps.append(np.abs(fit.predict(type="probability") - 0.5).mean(axis=None))
    assert np.median(gaps) < 0.01


def test_a_weight_of_two_is_a_repeated_row():
    data = blobs([20, 14, 10], 6, 0.7).assign(w=np.resize([1, 2, 0, 3], 44), f=np.arange(44) % 5)
    weighted = cr("y ~ . - f", data, 0.5, 2, weights="w", cv=data.f)
    copies = data.loc[data.index.repeat(data.w)].reset_index(drop=True)
    repeated = cr("y ~ . - f - w", copies, 0.5, 2, cv=copies.f)
    assert_allclose(*(f.predict(data, type="probability") for f in (weighted, repeated)), atol=1e-9)
    assert weighted.cv.auc == pytest.approx(repeated.cv.auc)
